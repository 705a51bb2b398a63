"""From rows to a title and sections: what can only be told from the page as a whole."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median

from mmsong.formats.text.headers import Header
from mmsong.formats.text.rows import Row, find_rows, is_name
from mmsong.song.validation import MAX_LINES, check_limit

_NUMBERED = re.compile(r"[(（]?([1-9]\d{0,2})(?:([.)）、]|: ) ?| )(?=[^\d\s])")
_MARKED_TITLE = re.compile(r"#+ ?(.+?)[ #]*|《(.+)》.*|\*\*(.+)\*\*")
_SENTENCE_ENDS = (",", ";", ".", "，", "。", "；", "、")
_SUNG_AGAIN = ("chorus", "prechorus", "postchorus", "bridge")


@dataclass(slots=True)
class Section:
    """A header, if there was one, and its rows of words. `spaced` says that a blank line came between them."""

    header: Header | None = None
    rows: list[Row] = field(default_factory=list)
    spaced: bool = False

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
    rows = _without_numbers(_without_bullets(_single_spaced(find_rows(text))))
    rows = _with_title(rows)
    return Outline(_unrolled(_sections([row for row in rows if not row.fact])), [row for row in rows if row.fact])


def _single_spaced(rows: list[Row]) -> list[Row]:
    """Text from a web page often has a blank line after every line. Only longer gaps then part sections."""
    crowded = any(not a.gap and not b.gap and not a.fact for a, b in pairwise(rows))
    if crowded or sum(bool(row.words) for row in rows) < 4:
        return rows
    return [row for before, row in pairwise([Row(0), *rows]) if not row.gap or before.gap]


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


def _with_title(rows: list[Row]) -> list[Row]:
    """Return the rows, with a title on top and the name under it turned into facts."""
    first = next((i for i, row in enumerate(rows) if row.words or row.header), len(rows))
    stop = next((i for i in range(first, len(rows)) if not rows[i].words), len(rows))
    top = [row.words for row in rows[first:stop]]
    later = [row.words for row in rows[first + 1 :] if row.words]
    if not top or not later or rows[first].literal:
        return rows
    if given := next((row.fact[1] for row in rows if row.fact and row.fact[0] == "title"), None):
        # LRC files often show "Title - Artist" as their first line.
        return [*rows[:first], *rows[first + 1 :]] if given in top[0] and " - " in top[0] else rows
    marked = _MARKED_TITLE.fullmatch(top[0])
    marked = None if _MARKED_TITLE.fullmatch(later[0]) else marked
    artist = _artist(top, later[1:]) if len(top) > 1 and len(later) > 1 and not rows[first + 1].literal else None
    if not (marked or artist or (len(top) == 1 and _looks_like_title(top[0], later, rows[stop:]))):
        return rows
    title = next(filter(None, marked.groups())) if marked else top[0].strip('"“”')
    facts = [Row(rows[first].number, fact=("heading", title))]
    facts += [Row(rows[first + 1].number, fact=("artist", artist))] if artist else []
    return [*rows[:first], *facts, *rows[first + len(facts) :]]


def _artist(top: list[str], body: list[str]) -> str | None:
    """Return the name on the second line, if the first two are a title and a name."""
    if top[1].startswith("by ") and is_name(top[1][3:]) and is_name(top[0].strip("#* ")):
        return top[1][3:]
    called = (
        any(re.match(r"(?i)(?:oh?|hey|ah)\b|.*!$", row) for row in top)
        or top[0].split()[0] == top[1].split()[0] != "The"
    )
    if len(top) == 2 and not called and all(_stands_out(row, body) and not row.endswith(_SENTENCE_ENDS) for row in top):
        return re.sub("^(?:By |[-–—] ?)", "", top[1])
    return None


def _stands_out(row: str, body: list[str]) -> bool:
    """Tell whether it has capitals that the lyric's lines do not."""
    return (is_name(row) and 2 * sum(map(is_name, body)) < len(body)) or (row.isupper() and not body[0].isupper())


def _looks_like_title(row: str, body: list[str], rest: list[Row]) -> bool:
    """Tell whether a first line that stands alone is a title. Without another sign of that, it is sung."""
    if row.endswith(_SENTENCE_ENDS) or len(row) > 60:
        return False
    after = next(other for other in rest if not other.gap)
    if after.fact and after.fact[0] not in ("chords", "translation"):
        return True
    short = len(row) <= 0.6 * median(map(len, body))
    quoted = any(row.lower() in line.lower() and len(line) > len(row) + 1 for line in body)
    named = " - " in row or row[0] + row[-1] in ('""', "“”")
    apart = after.header or (rest[0].gap and any(a.words and b.words for a, b in pairwise(rest)))
    return bool(apart) and (_stands_out(row, body) or short or quoted or named)


def _sections(rows: list[Row]) -> list[Section]:
    sections = [Section()]
    for row in rows:
        last = sections[-1]
        if row.header:
            sections.append(Section(row.header))
        elif row.words:
            last.rows += [row] * row.times
        elif row.times > 1:
            last = last if last.rows or last.header or len(sections) == 1 else sections[-2]
            last.header = replace(last.header or Header(None), times=row.times)
        elif last.rows:
            sections.append(Section())
        else:
            last.spaced = True
    return sections


def _unrolled(sections: list[Section]) -> list[Section]:
    """Return the sections as sung. A header with no words stands for the last section that had its name."""
    sung: list[Section] = []
    earlier: dict[tuple[str | None, str], Section] = {}
    lines = 0
    for section in sections:
        header = section.header or Header(None)
        same = earlier.get((header.label, header.number))
        if same is None and (header.label in _SUNG_AGAIN or header.again):
            same = earlier.get((header.label, "last"))
        # A blank line under a header ends it, unless this file puts one under its headers anyway.
        ended = same and section.spaced and (header.again or (header.label in _SUNG_AGAIN and not same.spaced))
        if same and header.label and (ended or not section.rows):
            parts = [same] * header.times + [Section(None, section.rows)]
        else:
            parts = [section] * header.times
            if section.rows:
                earlier[header.label, header.number] = earlier[header.label, "last"] = section
        lines += sum(len(part.rows) for part in parts)
        check_limit(lines, MAX_LINES, "lines")
        sung += [part for part in parts if part.rows]
    return sung
