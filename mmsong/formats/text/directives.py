"""ChordPro's directives, such as `{title: Moon}` and `{start_of_chorus}`."""

import re

from mmsong.formats.text.headers import parse_header, section_label
from mmsong.formats.text.rows import Header, Row

_DIRECTIVE = re.compile(r"\{ ?([A-Za-z_]+)(?:-\w+)? ?(?:[: ] ?(.*?))? ?\}")
_SHORT = {"t": "title", "st": "subtitle", "c": "comment", "ci": "comment", "cb": "comment", "highlight": "comment"}
_ENVIRONMENTS = {"v": "verse", "c": "chorus", "b": "bridge", "t": "tab", "g": "grid"}
_FACTS = "title artist composer lyricist album copyright key time tempo capo".split()
_UNSUNG = ("tab", "grid", "abc", "ly", "svg", "textblock")
_BARE = re.compile(r"new_\w+|column_break|colb|np|npp|ns|grid|no_grid|ng|g")


def _parse(line: str) -> tuple[str, str] | None:
    """Return a directive's full name and its argument."""
    found = _DIRECTIVE.fullmatch(line)
    if not found:
        return None
    name, value = found[1].lower(), found[2] or ""
    if short := re.fullmatch("([se])o([vcbtg])", name):
        name = f"{'start' if short[1] == 's' else 'end'}_of_{_ENVIRONMENTS[short[2]]}"
    name = _SHORT.get(name, name)
    known = name in (*_FACTS, "subtitle", "define", "meta") or re.match("start_of_|end_of_|comment", name)
    return (name, value) if known or ":" in line or _BARE.fullmatch(name) else None


def directive(line: str, number: int) -> list[Row] | None:
    """Read a directive as a header, a gap or a fact. Return None for any other line."""
    if not (parsed := _parse(line)):
        return None
    name, value = parsed
    if name.startswith("end_of_"):
        return [Row(number)]
    if (kind := name.removeprefix("start_of_")) != name and kind not in _UNSUNG:
        label = section_label(f"[{kind}]") or kind
        given = parse_header("[" + value.removeprefix("label=").strip('"') + "]")
        return [Row(number, header=given if given and given.named and given.label else Header(label))]
    if name == "chorus":
        return [Row(number, header=Header("chorus", again=True))]
    if name.startswith("comment") and (header := parse_header(f"[{value}]")) and header.named and header.label:
        return [Row(number, header=header)]
    return [Row(number, fact=(name if name in _FACTS else "directive", value))]


def unsung_blocks(lines: list[str]) -> set[int]:
    """Find the comments of a ChordPro file, and the lines inside its tablature and chord grids."""
    parsed = [_parse(line) for line in lines]
    found, inside = set(), False
    for index, name in enumerate([x[0] if x else "" for x in parsed] if any(parsed) else []):
        if name.startswith(("start_of_", "end_of_")):
            inside = name.removeprefix("start_of_") in _UNSUNG
        elif (inside and lines[index]) or lines[index].startswith("#"):
            found.add(index)
    return found
