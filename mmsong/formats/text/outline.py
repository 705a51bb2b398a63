"""From rows to a title and sections: what can only be told from the page as a whole."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from mmsong.formats.text.chords import attach_chords
from mmsong.formats.text.kinds import find_rows
from mmsong.formats.text.rows import Header, Row
from mmsong.formats.text.title import with_title
from mmsong.song.validation import MAX_LINES, check_limit

_NUMBERED = re.compile(r"[(（]?([1-9]\d{0,2})(?:([.)）、]|: ) ?| )(?=[^\d\s])")
_SUNG_AGAIN = ("chorus", "prechorus", "postchorus", "bridge")


@dataclass(slots=True)
class Section:
    """A header, if there was one, and its rows of words. `spaced` says that a blank line came between them.

    `number` is the header's line in the file.
    """

    header: Header | None = None
    rows: list[Row] = field(default_factory=list)
    spaced: bool = False
    number: int = 0

    @property
    def label(self) -> str | None:
        """What kind of section it is, if known."""
        return self.header.label if self.header else None


@dataclass(slots=True)
class Outline:
    """The sections in singing order, with repeats written out; and the rows that are facts, not words.

    A title that was told only from its place and look is the fact `heading`.
    """

    sections: list[Section]
    facts: list[Row]


def outline(text: str) -> Outline:
    """Return the structure of a lyric file. No language is needed for it."""
    found = find_rows(text)
    rows = _with_directions(_without_numbers(_without_bullets(_single_spaced(attach_chords(found)))))
    rows = with_title(rows)
    facts = [row for row in rows if row.fact]
    facts += [Row(row.number, fact=(kind, "")) for row in found for kind in row.trimmed]
    sections = _unrolled(_sections([row for row in rows if not row.fact]), facts)
    return Outline(sections, facts)


def _single_spaced(rows: list[Row]) -> list[Row]:
    """Drop the blank line that text from a web page often has after every line. Longer gaps still part sections."""
    crowded = any(not a.gap and not b.gap and not a.fact for a, b in pairwise(rows))
    if crowded or sum(bool(row.words) for row in rows) < 4:
        return rows
    return [row for before, row in pairwise([Row(0), *rows]) if not row.gap or before.gap]


def _with_directions(rows: list[Row]) -> list[Row]:
    """Make a direction of each tag, such as `[Big harmonies]`, that stands inside a named section or just above one."""
    result: list[Row] = []
    seen: set[str | None] = set()
    parted = any(a.gap and b.header and b.header.named for a, b in pairwise(rows))
    inside = fresh = empty = False
    for row, following in pairwise([*rows, Row(0)]):
        header = row.header
        above = following.header and following.header.named
        if header and not header.named and (above or fresh or (inside and (empty or parted))):
            row = Row(row.number, fact=("direction", header.label or ""))
        elif header:
            sung = header.label not in ("intro", "interlude")
            inside, empty, fresh = header.named, True, header.named and sung and header.label not in seen
            seen.add(header.label)
        elif row.words:
            fresh = empty = False
        elif row.gap:
            inside = False
        result.append(row)
    return result


def _without_bullets(rows: list[Row]) -> list[Row]:
    sung = [row for row in rows if row.words]
    if len(sung) < 2 or 4 * sum(not row.literal and bool(re.match("[-*•>] ", row.words)) for row in sung) < 3 * len(
        sung
    ):
        return rows
    return [row if row.literal else replace(row, words=re.sub("^[-*•>] ", "", row.words)) for row in rows]


def _without_numbers(rows: list[Row]) -> list[Row]:
    """`2. Words` opens a verse, unless every line is numbered. `2 Words` does so only in a series from 1."""
    found = {i: match for i, row in enumerate(rows) if not row.literal and (match := _NUMBERED.match(row.words))}
    sung = sum(bool(row.words) for row in rows)
    every = len(found) > 2 and 4 * len(found) > 3 * sung
    bare = [i for i, match in found.items() if not match[2] and (every or not i or not rows[i - 1].words)]
    series = len(bare) > 1 and [int(found[i][1]) for i in bare] == list(range(1, len(bare) + 1))
    numbered = {i for i, match in found.items() if match[2]} | set(bare if series else ())
    result: list[Row] = []
    for i, row in enumerate(rows):
        if i in numbered and not every and not (result and result[-1].header):
            result.append(Row(row.number, header=Header("verse", found[i][1])))
        result.append(replace(row, words=row.words[found[i].end() :]) if i in numbered else row)
    return result


def _sections(rows: list[Row]) -> list[Section]:
    sections = [Section()]
    for row in rows:
        last = sections[-1]
        if row.header:
            sections.append(Section(row.header, number=row.number))
        elif row.words:
            last.rows += [row, *[replace(row, chart=replace(row.chart, lead_in=()))] * (row.times - 1)]
        elif row.times > 1:
            last = last if last.rows or last.header or len(sections) == 1 else sections[-2]
            last.header = replace(last.header or Header(None), times=row.times)
        elif last.rows:
            sections.append(Section())
        else:
            last.spaced = True
    return sections


def _unrolled(sections: list[Section], facts: list[Row]) -> list[Section]:
    """Return the sections as sung. A header with no words stands for the last section that had its name.

    A header that labels nothing, or has a label of its own, is added to `facts`.
    """
    sung: list[Section] = []
    earlier: dict[tuple[str | None, str], Section] = {}
    lines = 0
    tight = any(section.header and section.rows and not section.spaced for section in sections)
    played = tight or all(section.label != "verse" for section in sections)
    for section in sections:
        header = section.header or Header(None)
        same = earlier.get((header.label, header.number))
        if same is None and (header.label in _SUNG_AGAIN or header.again):
            same = earlier.get((header.label, "last"))
        same = None if header.label == "interlude" and not header.again else same
        # A blank line under a header ends it, unless this file puts one under its headers anyway.
        ended = same and header.label in _SUNG_AGAIN and not same.spaced
        ended = ended or header.again or header.label == "interlude"
        ended = section.spaced and (ended or (tight and not header.named) or (header.label == "intro" and played))
        if header.label and (ended or not section.rows):
            parts = [*([_again(same)] * header.times if same else ()), Section(None, section.rows)]
            missing = header.again or header.label == "chorus"
            facts += [Row(section.number, fact=("missing" if missing else "empty", header.label))] * (not same)
        else:
            parts = [section, *[_again(section)] * (header.times - 1)]
            facts += [Row(section.number, fact=("label", header.label or ""))] * (not header.named)
            if section.rows:
                earlier[header.label, header.number] = earlier[header.label, "last"] = section
        lines += sum(len(part.rows) for part in parts)
        check_limit(lines, MAX_LINES, "lines")
        sung += [part for part in parts if part.rows]
    return sung


def _again(section: Section) -> Section:
    """Return a section as it is repeated, without the introduction that led into it."""
    first = [replace(row, chart=replace(row.chart, lead_in=())) for row in section.rows[:1]]
    return replace(section, rows=first + section.rows[1:])
