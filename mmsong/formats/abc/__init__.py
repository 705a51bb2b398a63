"""ABC 2.1, with the words of its `w:` lines."""

import logging
import re

from mmsong.errors import MmsongError
from mmsong.formats.abc.tune import Tune
from mmsong.formats.abc.verses import add_verses
from mmsong.formats.charset import decode
from mmsong.formats.options import ReadOptions
from mmsong.formats.score import perform
from mmsong.formats.score.performance import singers_of
from mmsong.song import Song
from mmsong.song.validation import MAX_NOTES, check_limit

logger = logging.getLogger(__name__)

_FIELD = re.compile(r"([A-Za-z+]):(.*)")
_NOTES = re.compile(r"[-A-Ga-gz0-9/,'^_=()<>\\\s]+")
_CHARSET = re.compile(rb"^(?:%%|I:)abc-charset +(iso-8859-[0-9]{1,2}|utf-8)", re.MULTILINE | re.IGNORECASE)
_COMMENT = re.compile(r"(?<!\\)%.*")
_Row = tuple[int, str, str]
"""A line's number, its field letter (empty for music), and its text."""


def read(data: bytes, options: ReadOptions) -> Song:
    """Read tune number `options.tune`, or else the first that has words under its notes, or else the first."""
    declared = _CHARSET.search(data)
    tune = parse(decode(data, options.encoding or (declared[1].decode() if declared else None)), options.tune)
    score = tune.score(options.track)
    left = (
        add_verses(singers_of(score.parts, options.track)[0], tune.text["W"], options.language)
        if "W" in tune.text
        else []
    )
    if left:
        score.metadata["other verses"] = "\n\n".join(left)
        logger.warning(
            "%d of the stanzas in W: lines do not fit the tune, so they are only in the metadata.", len(left)
        )
    song = perform(score, options).song
    if tune.lost:
        logger.warning("A w: line has more syllables than its music has notes. Left out: %d.", tune.lost)
    return song


def parse(text: str, wanted: int | None = None) -> Tune:
    """Parse the tune that `read` takes. Fields before the first `X:` hold for every tune."""
    header: list[_Row] = []
    tunes: list[list[_Row]] = []
    for row in _rows(text):
        if row[1] == "X":
            tunes.append([])
        (tunes[-1] if tunes else header).append(row)
    if any(letter == "K" for _, letter, _ in header):
        header, tunes = [], [header, *tunes]
    tunes = [rows for rows in tunes if any(letter == "K" for _, letter, _ in rows)]
    if not tunes:
        raise MmsongError("it has no K: line, so it holds no ABC tune. End the header with the key, such as K:G.")
    chosen = next((n for n, rows in enumerate(tunes) if any(letter == "w" for _, letter, _ in rows)), 0)
    if wanted is not None:
        if not 1 <= wanted <= len(tunes):
            raise MmsongError(f"there is no tune {wanted}. Give `tune=` a number from 1 to {len(tunes)}.")
        chosen = wanted - 1
    check_limit(sum(len(value) for _, _, value in header + tunes[chosen]), MAX_NOTES, "characters in its tune")
    tune = Tune(strict_lyrics=bool(re.match(r"%abc-2\.[1-9]", text)))
    for number, letter, value in header + tunes[chosen]:
        try:
            if letter:
                tune.field(letter, value)
            elif tune.in_body:
                tune.music(value)
            elif "|" in value:
                raise MmsongError("there is music before the K: line. End the header with the key, such as K:G.")
        except MmsongError as error:
            raise MmsongError(f"line {number}: {error}") from error
    if len(tunes) > 1 and wanted is None:
        title = tune.text.get("T", ["untitled"])[0]
        logger.warning(
            "The file has %d tunes; number %d (%s) was read. Choose another with `tune=`.",
            *(len(tunes), chosen + 1, title),
        )
    return tune


def _rows(text: str) -> list[_Row]:
    """Return the fields and lines of music, with continued fields joined, and without comments or prose.

    A blank line should end a tune, but pasted tunes are full of them. So what follows one is prose only
    until a line that has a bar line in it, or nothing but notes.
    """
    rows: list[tuple[int, str, list[str]]] = []
    last_field: tuple[int, str, list[str]] | None = None
    prose = typeset = False
    lines = text.splitlines()
    check_limit(len(lines), MAX_NOTES, "lines of text")
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith(("%%begin", "%%end")):
            typeset = line.startswith("%%begin")
        prose |= not line
        line = _COMMENT.sub("", "I:" + line[2:] if line.startswith("%%propagate") else line).strip()
        if not line or typeset:
            continue
        match = _FIELD.fullmatch(line)
        if not match or (match[2].startswith(("|", ":")) and match[1] in "ABCDEFGabcdefgz"):
            prose &= "|" not in line and not _NOTES.fullmatch(line)
            if not prose:
                rows.append((number, "", [line]))
        elif last_field and (match[1] == "+" or (match[1] == last_field[1] == "w" and last_field[2][-1][-1:] == "\\")):
            last_field[2][-1] = last_field[2][-1].removesuffix("\\")
            last_field[2].append(match[2].strip())
        else:
            prose &= match[1] not in "KV"
            last_field = number, match[1], [match[2].strip()]
            rows.append(last_field)
    return [(n, letter, " ".join(parts).removesuffix("\\" if letter else "")) for n, letter, parts in rows]
