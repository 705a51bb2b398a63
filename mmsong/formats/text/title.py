"""Telling a title, and the artist's name under it, from the first sung lines."""

import re
from itertools import pairwise
from statistics import median

from mmsong.formats.text.rows import Row, is_all, is_name

_MARKED_TITLE = re.compile(r"#+ ?(.+?)[ #]*|《(.+)》.*|\*\*(.+)\*\*")
_SENTENCE_ENDS = (",", ";", ".", "，", "。", "；", "、")


def with_title(rows: list[Row]) -> list[Row]:
    """Return the rows, with a title on top and the name under it turned into facts."""
    first = next((i for i, row in enumerate(rows) if row.words or row.header), len(rows))
    stop = next((i for i in range(first, len(rows)) if not rows[i].words), len(rows))
    top = [row.words for row in rows[first:stop]]
    later = [row.words for row in rows[first + 1 :] if row.words]
    if not top or not later or rows[first].literal:
        return rows
    if given := next((row.fact[1] for row in rows if row.fact and row.fact[0] in ("title", "heading")), None):
        # LRC files often show "Title - Artist" as their first line.
        shown = Row(rows[first].number, fact=("credit", top[0]))
        return [*rows[:first], shown, *rows[first + 1 :]] if given in top[0] and " - " in top[0] else rows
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
        any(_is_ad_lib(row) or row.endswith("!") or is_all("ad_lib", row.split()[0]) for row in top)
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
    if row.endswith(_SENTENCE_ENDS) or len(row) > 60 or _is_ad_lib(row):
        return False
    after = next(other for other in rest if not other.gap)
    if after.fact and after.kind not in ("translation", "direction", "singer", "scrap"):
        return True
    short = len(row) <= 0.6 * median(map(len, body))
    quoted = any(row.lower() in line.lower() and len(line) > len(row) + 1 for line in body)
    named = " - " in row or row[0] + row[-1] in ('""', "“”")
    apart = after.header or (rest[0].gap and any(a.words and b.words for a, b in pairwise(rest)))
    return bool(apart) and (_stands_out(row, body) or short or quoted or named)


def _is_ad_lib(row: str) -> bool:
    """Tell whether a line is called out, as `Ooh, yeah` is and the title `Oh Susanna` is not."""
    words = row.split()
    called = re.search(r"[,!?…(]|\.\.", row) or is_all("ad_lib", words[-1])
    called = called or (words[0].lower() not in ("la", "o", "na", "da") and is_all("ad_lib", words[0]))
    return is_all("ad_lib", row) or (bool(called) and not is_name(row)) or row[0] + row[-1] == "()"
