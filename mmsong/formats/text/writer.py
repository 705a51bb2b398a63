"""A song's words as a lyric file that reads back to the same syllables, readings and sections.

The words are left as clean as that allows: a mark is written only where reading without it would go wrong.
"""

import re
import textwrap
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import accumulate, product

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats import credits
from mmsong.formats.text.chords import chords_above, chords_on_syllables
from mmsong.formats.text.guitar import chord_row
from mmsong.formats.text.kinds import find_rows
from mmsong.formats.text.outline import outline
from mmsong.formats.text.reader import guess_language
from mmsong.formats.text.rows import Header, Row
from mmsong.formats.text.splits import WORD, Splits, apply_splits, barred
from mmsong.formats.text.words import hyphens_as_bars, speaker
from mmsong.languages.alphabetic import fold
from mmsong.languages.splitting import spell_out
from mmsong.song import SECTIONS, Line, Song, Syllable
from mmsong.song.scripts import CJK, UNSPACED

_Block = tuple[str | None, list[str]]


def write(song: Song) -> bytes:
    """Return the words as UTF-8, with any chords above them. Notes without words are left out."""
    sections = sung_sections(song)
    code = song.language or languages.detect(song.text)
    language = languages.get(code) if code and languages.knows(code) else None
    splits = _splits([line for lines in sections for line in lines], language) if language else {}
    blocks = [
        (lines[0].section, [_spell(line, language, splits) if language else line.text for line in lines])
        for lines in sections
    ]
    head = [f"[Title: {one_line(song.title)}]"] if song.title else []
    head += [f"[{label}: {text}]" for label, text in credits.labelled_credits(song.metadata).items()]
    if language and guess_language([row for _, rows in blocks for row in rows]) != language.code:
        head.append(f"[Language: {language.code}]")
    entries = " ".join(barred(word, cuts) for word, cuts in sorted(splits.items()))
    foot = [f"[Syllables: {part}]" for part in textwrap.wrap(entries, 100, break_long_words=False)]
    charts = chords_on_syllables([line for lines in sections for line in lines], song)
    for form, strictness in product(("{}", "{} |", None), range(3)):  # A lone `A` or `Em` may pass for a word.
        page = _page(head, blocks, foot, strictness, charts, form)
        if _reads_back(page, blocks, language):
            break
    return page.encode()


def _reads_back(page: str, blocks: list[_Block], language: languages.Language | None) -> bool:
    sections = outline(page).sections
    rows = [row for section in sections for row in section.rows]
    same = [(section.label, [row.words for row in section.rows]) for section in sections] == blocks
    return same and (not language or hyphens_as_bars(rows, language) == rows)


def sung_sections(song: Song) -> list[list[Line]]:
    """Return the song's sections, with only the syllables that have text."""
    if not song.has_words:
        raise MmsongError("the song has no words, and this format holds nothing else. Choose another, such as .mid.")
    sections = (
        [replace(line, syllables=[x for x in line.syllables if x.text]) for line in lines if line.text]
        for lines in song.sections
    )
    return [lines for lines in sections if lines]


def one_line(text: str) -> str:
    """Return the text with each run of spaces and line breaks as one space."""
    return " ".join(text.split())


def protect(row: str) -> str:
    """Return the row, with a backslash in front if it would be read as anything but words."""
    plain = find_rows(row) == [Row(1, row)] and not speaker(row) and not chord_row(row)
    return row if plain else "\\" + row


def _page(
    head: list[str], blocks: list[_Block], foot: list[str], strictness: int, charts: list[Line], form: str | None
) -> str:
    """Lay out a page. `strictness` 1 rules out a title, numbering and double spacing, and 2 escapes every line.

    `charts` are the lines with their chords, which are written in a `form`, or not at all.
    """
    parts, lines = [head], iter(charts)
    for label, rows in blocks:
        header = [_header(label)] if label or strictness else []
        rows = ["\\" + row if strictness > row[0].isalpha() else protect(row) for row in rows]
        parts.append(header + [x for row in rows for x in (chords_above(next(lines), row, form) if form else [row])])
    return "\n\n".join("\n".join(part) for part in [*parts, foot] if part) + "\n"


def _header(label: str | None) -> str:
    header = f"[{label.title() if label in SECTIONS and label else one_line(label or '')}]"
    return header if find_rows(header) == [Row(1, header=Header(label or None))] else f"[Section: {header[1:]}"


def _splits(lines: list[Line], language: languages.Language) -> Splits:
    """Return the words that the song mostly splits otherwise than we would."""
    seen: defaultdict[str, Counter[tuple[int, ...]]] = defaultdict(Counter)
    for word in (word for line in lines for word in line.words):
        if match := WORD.fullmatch("".join(syllable.text for syllable in word)):
            cuts = tuple(end - match.start(1) for end in accumulate(len(syllable.text) for syllable in word[:-1]))
            if all(0 < cut < len(match[1]) for cut in cuts):
                seen[fold(match[1])][cuts] += 1
    usual = {word: counts.most_common(1)[0][0] for word, counts in seen.items()}
    return {
        word: cuts
        for word, cuts in usual.items()
        if not _reads_as(word, language.split(barred(word, cuts)), language, {})
    }


def _spell(line: Line, language: languages.Language, splits: Splits) -> str:
    if _reads_as(line.text, line.syllables, language, splits):
        return one_line(line.text)
    words = []
    for word in line.words:
        plain = "".join(x.text + (f"{{{x.reading}}}" if x.reading else "") for x in word)
        words.append(plain if _reads_as(plain, word, language, splits) else spell_out(word))
    spaced = "".join(text + " " * (1 + word[-1].space_after) for text, word in zip(words, line.words, strict=True))
    text = one_line(re.sub(f"(?<=[{UNSPACED}}}]) (?=[{UNSPACED}])", "", spaced))
    return text if _reads_as(text, line.syllables, language, splits) else " ".join(map(spell_out, line.words))


def _reads_as(text: str, syllables: list[Syllable], language: languages.Language, splits: Splits) -> bool:
    try:
        return _sound(language.split(apply_splits(text, splits))) == _sound(syllables)
    except MmsongError:
        return False


def _sound(syllables: list[Syllable]) -> list[tuple[str, str | None, bool]]:
    """Return what must survive. Chinese and Japanese are written without their word ends."""
    return [
        (one_line(x.text), x.reading, x.word_end or x is syllables[-1] or bool(CJK.search(x.text))) for x in syllables
    ]
