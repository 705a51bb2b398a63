"""A score's title and credits, and the miscellaneous fields that hold what MusicXML has no place for."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mmsong.formats.credits import RIGHTS, credit_lines, read_credits
from mmsong.formats.musicxml.document import Element, add, legal, put, remove
from mmsong.formats.score.model import Score
from mmsong.song import Line, Song

_FIELD = "mmsong-"
_METADATA = f"{_FIELD}metadata-"
_FIELDS = "identification/miscellaneous/miscellaneous-field"
_CREATORS = ("composer", "lyricist", "arranger", "translator", "writer", "artist")
_CREDITS = {role: f"identification/creator[@type='{role}']" for role in _CREATORS}
_CREDITS["lyricist"] += " | identification/creator[@type='poet']"
_CREDITS["rights"] = "identification/rights[not(@type='copyright')]"
_CREDITS["copyright"] = "identification/rights[@type='copyright']"
_TITLES = ("movement-title", "work/work-title", "credit[credit-type='title']/credit-words")
LABELS = ("language", "emotion", "style")


def read_header(song: Song, root: Element) -> None:
    """Set a song's title, metadata and labels. A credit that is only printed counts too."""
    song.title = next((title for path in _TITLES if (title := (root.findtext(path) or "").strip())), None)
    song.metadata = read_credits(line for words in root.iterfind("credit/credit-words") for line in _lines(words))
    for role in ("composer", "lyricist"):
        if role not in song.metadata and (printed := root.findtext(f"credit[credit-type='{role}']/credit-words")):
            song.metadata[role] = printed
    song.metadata |= {name: x.text for name in _CREDITS for x in _credits(root, name)[:1] if x.text}
    for element in root.iterfind(_FIELDS):
        name = element.get("name") or ""
        if name.startswith(_METADATA):
            song.metadata[name.removeprefix(_METADATA)] = element.text or ""
        elif name.startswith(_FIELD) and name.removeprefix(_FIELD) in LABELS:
            setattr(song, name.removeprefix(_FIELD), element.text)


def _lines(words: Element) -> list[str]:
    return (words.text or "").splitlines()


def _credits(root: Element, name: str) -> list[Element]:
    found = root.xpath(_CREDITS[name]) if name in _CREDITS else []
    return [element for element in found if isinstance(element, Element)] if isinstance(found, list) else []


def read_layout(score: Score, root: Element) -> None:
    """Read the lines and the rows of translations that an edit stored. Damaged fields are ignored."""
    if (rows := root.findtext(f"{_FIELDS}[@name='{_FIELD}translations']")) is not None:
        score.translations = {int(row) for row in re.findall(r"[0-9]{1,4}", rows)}
    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        lines = json.loads(root.findtext(f"{_FIELDS}[@name='{_FIELD}lines']") or "[]")
        score.lines = {int(tick): (str(label) if label else None, bool(opens)) for tick, label, opens in lines}


def write_header(song: Song, root: Element) -> None:
    """Open an empty score with a song's title, metadata and labels."""
    set_title(root, song.title, None)
    add(put(put(root, "identification"), "encoding"), "software", "mmsong")
    for name in LABELS:
        set_field(root, name, getattr(song, name))
    for name, text in song.metadata.items():
        set_metadata(root, name, text, None)


def set_title(root: Element, title: str | None, old: str | None) -> None:
    """Change the title wherever the old one stands, or remove it with None."""
    places = [
        x
        for path in (*_TITLES[:2], "credit/credit-words")
        for x in root.iterfind(path)
        if (x.text or "").strip() == old
    ]
    for element in places:
        element.text = None
    if title and not any(element.tag != "credit-words" for element in places):
        places.append(put(put(root, "work"), "work-title"))
    for element in places if title else ():
        element.text = legal(title)


def set_metadata(root: Element, name: str, text: str | None, old: str | None) -> None:
    """Change one entry of the metadata, or remove it with None. A printed credit for the `old` value goes with it."""
    for credit in _credits(root, name):
        remove(credit)
    if text and name in _CREDITS:
        element = put(put(root, "identification"), "rights" if name in RIGHTS else "creator", text, new=True)
        element.attrib.update({} if name == "rights" else {"type": name})
    set_field(root, f"metadata-{name}", None if text and name in _CREDITS else text)
    for credit in root.findall("credit") if old and name in _CREDITS else ():
        for words in credit.findall("credit-words"):
            kept = list(
                _reprinted(
                    _lines(words),
                    name,
                    old or "",
                    text,
                    (credit.findtext("credit-type") or "").replace("poet", "lyricist"),
                )
            )
            if kept != _lines(words):
                words.text = legal("\n".join(kept))
                if not kept:
                    remove(words)
                    if credit.find("credit-words") is None:
                        remove(credit)


def _reprinted(lines: list[str], role: str, old: str, new: str | None, kind: str) -> Iterator[str]:
    """Yield the lines of a printed credit, with one role's name replaced or left out."""
    for line in lines:
        found = read_credits([line])
        if not new and role in ("lyricist", "writer") and (role in found or "writer" in found):
            composer = found.get("composer") or found.get("writer")
            yield from credit_lines({"composer": composer})
        elif role in found or (
            not found and (kind == role or (not kind and old in line and (role in RIGHTS or "©" not in line)))
        ):
            yield from [line.replace(old, new) if old in line else new] if new else []
        else:
            yield line


def set_program(root: Element, part: Element, program: int) -> None:
    """Change a part's General MIDI instrument."""
    for header in (x for x in root.iterfind("part-list/score-part") if x.get("id") == part.get("id")):
        if (midi := header.find("midi-instrument")) is None:
            if (instrument := header.find("score-instrument")) is None:
                add(instrument := add(header, "score-instrument", id=f"{part.get('id')}-I1"), "instrument-name")
            midi = add(header, "midi-instrument", id=instrument.get("id"))
        put(midi, "midi-program", program + 1)


def set_lines(root: Element, lines: Sequence[Line] | None) -> None:
    """Store the tick at which each line starts, with its section, or remove them with None."""
    starts = [[line.notes[0].onset, line.section, line.section_start] for line in lines or ()]
    set_field(root, "lines", json.dumps(starts, separators=(",", ":")) if starts else None)


def set_field(root: Element, name: str, text: str | None) -> None:
    """Set one of our fields, or remove it with None."""
    for old in root.findall(_FIELDS):
        if old.get("name") == _FIELD + name:
            remove(old)
    if text is not None:
        add(put(put(root, "identification"), "miscellaneous"), "miscellaneous-field", text, name=_FIELD + name)
