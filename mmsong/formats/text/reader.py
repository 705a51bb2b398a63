"""Lyric text to a song without a melody."""

import logging
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats import ultrastar
from mmsong.formats.charset import decode
from mmsong.formats.options import ReadOptions
from mmsong.formats.text.chords import place_chords
from mmsong.formats.text.kinds import LEFT_OUT
from mmsong.formats.text.outline import outline
from mmsong.formats.text.rows import Row, count_words
from mmsong.formats.text.splits import Splits, apply_splits, parse_splits
from mmsong.formats.text.words import hyphens_as_bars, without_hyphens
from mmsong.song import Key, Line, Meter, Song, Syllable, Tempo
from mmsong.song.validation import MAX_SYLLABLES, check_limit

MAX_TEXT_BYTES = 4 * 2**20

logger = logging.getLogger(__name__)

_DOCUMENTS = {
    b"{\\rtf": "an RTF",
    b"%PDF": "a PDF",
    b"PK\3\4": "a Word or zip",
    b"\xd0\xcf\x11": "a Word",
    b"MThd": "a MIDI",
}
_EMPTY = "there are no words to sing in it. Write the lyrics, a line a line."
_CREDITS = ("artist", "lyricist", "composer", "writer", "album", "copyright", "capo")


def read(data: bytes, options: ReadOptions) -> Song:
    """Read a lyric file, subtitles or a chord sheet. An UltraStar song, which is also `.txt`, has notes too."""
    for signature, kind in _DOCUMENTS.items():
        if data.startswith(signature):
            raise MmsongError(f"this is {kind} file, not plain text. Save the lyrics as plain text, or rename it.")
    check_limit(len(data), MAX_TEXT_BYTES, "bytes of text")
    text = decode(data, options.encoding)
    return ultrastar.parse(text, options) if ultrastar.is_ultrastar(text) else parse(text, options.language)


def parse(text: str, language: str | None = None) -> Song:
    """Parse a lyric into a song without notes. The language is detected unless it is given, here or in the text."""
    check_limit(len(text), MAX_TEXT_BYTES, "characters")
    page = outline(text)
    song = Song()
    splits = _take_facts(page.facts, song)
    rows = [row for section in page.sections for row in section.rows]
    check_limit(sum(count_words(row.words) for row in rows), MAX_SYLLABLES, "syllables")
    if not rows:
        raise MmsongError(_EMPTY)
    if language is None and song.language is None:
        song.language = _detected([row.words for row in rows])
        song.guessed.add("language")
    splitter = languages.get(language or song.language or "")
    song.language = splitter.code
    done: dict[str, list[Syllable]] = {}
    barred, chord = iter(hyphens_as_bars(rows, splitter)), None
    for section in page.sections:
        opened = len(song.lines)
        for row in islice(barred, len(section.rows)):
            if row.words not in done:
                try:
                    done[row.words] = splitter.split(apply_splits(row.words, splits))
                except MmsongError as error:
                    raise MmsongError(f"line {row.number}: {error}") from error
            if syllables := [replace(syllable, notes=[]) for syllable in done[row.words]]:
                song.lines.append(Line(syllables, section.label, len(song.lines) == opened))
                chord = place_chords(song.lines[-1], row.chart, chord)
    if not song.lines:
        raise MmsongError(_EMPTY)
    check_limit(len(song.syllables), MAX_SYLLABLES, "syllables")
    return song


def _take_facts(facts: list[Row], song: Song) -> Splits:
    """Put the title, the language, the credits and the key into the song, and say which lines are not sung."""
    splits: Splits = {}
    unsung: defaultdict[str, set[int]] = defaultdict(set)
    for row in facts:
        kind, value = row.fact or ("", "")
        if kind in ("title", "heading"):
            song.title = song.title or value or None
        if kind == "heading":
            logger.info("Took line %d, %r, as the title. To have it sung, put a \\ in front of it.", row.number, value)
        elif kind == "label":
            logger.info("Took line %d, %r, as the name of a section.", row.number, value)
        elif kind == "missing":
            message = "Line %d asks for the %s, but no words above it have that header. Put [%s] above them."
            logger.warning(message, row.number, value, value.title())
        elif kind == "language":
            song.language = value or None
        elif kind == "syllables":
            splits |= parse_splits(value)
        elif kind in _CREDITS:
            unsung["playing" if kind == "capo" else "credit"].add(row.number)
            song.metadata = ({kind: value} if value else {}) | song.metadata
        elif kind in ("key", "tempo", "time"):
            unsung["playing"].add(row.number)
            _take_setting(kind, value, song)
        elif kind in LEFT_OUT:
            unsung[kind].add(row.number)
    for kind, numbers in unsung.items():
        listed = ", ".join(map(str, sorted(numbers)[:10])) + ", ..." * (len(numbers) > 10)
        logger.info("Not sung: %s on line %s. To sing a whole line, put a \\ in front of it.", LEFT_OUT[kind], listed)
    return splits


def _take_setting(kind: str, value: str, song: Song) -> None:
    """Keep the first key, tempo or metre that a sheet states, if it is a usable one."""
    with suppress(ValueError):
        if kind == "key" and not song.keys:
            song.keys = [Key.parse(re.sub("^([#b])([A-G])", r"\2\1", value))]
        elif kind == "tempo" and not song.tempos and 20 <= float(value) <= 400:
            song.tempos = [Tempo(float(value))]
        elif kind == "time" and not song.meters and re.fullmatch("[1-9][0-2]?/[248]", value):
            song.meters = [Meter(*map(int, value.split("/")))]


def guess_language(lines: list[str], *, notice: bool = False) -> str | None:
    """Return the language of lines that may hold the user's marks and readings."""
    text = "\n".join(lines)
    for code, language in languages.built_in().items():
        if language.telltale_readings and re.search(rf"[{{ ]{language.telltale_readings}\}}", text):
            return code
    if 4 * text.count("-") > count_words(text):  # Words that are typed in syllables.
        text = without_hyphens(text)
    return languages.detect(re.sub(r"\||\{[a-zü1-5 ]+\}", "", text), notice=notice) or (
        "en" if re.search(r"\d|\|", text) else None
    )


def _detected(lines: list[str]) -> str:
    code = guess_language(lines, notice=True)
    if code is None:
        raise MmsongError(_EMPTY)
    if not languages.knows(code):
        raise MmsongError(
            f"the words seem to be in the language {code!r}, which is not known. "
            "If they are in another, say which with `language=`. To add this one, see docs/new-languages.md."
        )
    return code
