"""Lyric text to a song without a melody."""

import logging
import re
from dataclasses import replace

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.options import ReadOptions
from mmsong.formats.text.outline import Outline, outline
from mmsong.formats.text.splits import Splits, apply_splits, parse_splits
from mmsong.song import Line, Song, Syllable
from mmsong.song.scripts import UNSPACED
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
_CREDITS = ("artist", "lyricist", "composer", "writer", "album", "copyright")


def read(data: bytes, options: ReadOptions) -> Song:
    """Read a `.txt` file."""
    for signature, kind in _DOCUMENTS.items():
        if data.startswith(signature):
            raise MmsongError(f"this is {kind} file, not plain text. Save the lyrics as plain text, or rename it.")
    check_limit(len(data), MAX_TEXT_BYTES, "bytes of text")
    return parse(decode(data, options.encoding), options.language)


def parse(text: str, language: str | None = None) -> Song:
    """Parse a lyric into a song without notes. The language is detected unless it is given, here or in the text."""
    check_limit(len(text), MAX_TEXT_BYTES, "characters")
    page = outline(text)
    song = Song()
    splits = _take_facts(page, song)
    rows = [row for section in page.sections for row in section.rows]
    at_least = sum(len(re.findall(rf"[{UNSPACED}]|[^\W_{UNSPACED}][^\s{UNSPACED}]*", row.words)) for row in rows)
    check_limit(at_least, MAX_SYLLABLES, "syllables")
    if not rows:
        raise MmsongError(_EMPTY)
    if language is None and song.language is None:
        song.language = _detected([row.words for row in rows])
        song.guessed.add("language")
    splitter = languages.get(language or song.language or "")
    song.language = splitter.code
    done: dict[str, list[Syllable]] = {}
    for section in page.sections:
        opened = len(song.lines)
        for row in section.rows:
            if row.words not in done:
                try:
                    done[row.words] = splitter.split(apply_splits(row.words, splits))
                except MmsongError as error:
                    raise MmsongError(f"line {row.number}: {error}") from error
            if syllables := [replace(syllable, notes=[]) for syllable in done[row.words]]:
                song.lines.append(Line(syllables, section.label, len(song.lines) == opened))
    if not song.lines:
        raise MmsongError(_EMPTY)
    check_limit(len(song.syllables), MAX_SYLLABLES, "syllables")
    return song


def _take_facts(page: Outline, song: Song) -> Splits:
    """Put the title, the language and the credits into the song, and say which rows are not sung."""
    splits: Splits = {}
    unsung = []
    for row in page.facts:
        kind, value = row.fact or ("", "")
        if kind == "heading":
            logger.info("Took line %d, %r, as the title. To have it sung, put a \\ in front of it.", row.number, value)
        elif kind not in ("title", "language", "syllables", "tool"):
            unsung.append(row.number)
        if kind in ("title", "heading"):
            song.title = song.title or value or None
        elif kind == "language":
            song.language = value or None
        elif kind == "syllables":
            splits |= parse_splits(value)
        elif kind in _CREDITS and value:
            song.metadata.setdefault(kind, value)
    if unsung:
        listed = ", ".join(map(str, unsung[:10])) + ", ..." * (len(unsung) > 10)
        logger.info(
            "Left out credits, chords or a translation on line %s. To sing one, put a \\ in front of it.", listed
        )
    return splits


def guess_language(lines: list[str]) -> str | None:
    """Return the language of lines that may hold the user's marks. A reading in Jyutping says Cantonese."""
    text = "\n".join(lines)
    if re.search(r"\{(?:[a-z]+[1-6] )*[a-z]+(?:6|[ptkm][1-6])\}", text):
        return "yue"
    return languages.detect(re.sub(r"\||\{[a-zü1-5 ]+\}", "", text)) or ("en" if re.search(r"\d|\|", text) else None)


def _detected(lines: list[str]) -> str:
    code = guess_language(lines)
    if code is None:
        raise MmsongError(_EMPTY)
    if not languages.knows(code):
        raise MmsongError(
            f"the words seem to be in the language {code!r}, which is not known. "
            "If they are in another, say which with `language=`. To add this one, see docs/new-languages.md."
        )
    return code
