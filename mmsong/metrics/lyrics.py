"""The form of a lyric: its fit to the tune's syllables, its rhymes, and how much it repeats itself.

Conventions
-----------
These measure the text as a reader gets it. It is split again by the song's language, so a system gains nothing by
forcing a word onto too few or too many notes. Words are compared as `views.tokens` gives them: no case or punctuation,
and Chinese and Japanese by the character. Every measure gives a `Ratio`, which is empty if there is nothing to count.
Counting syllables and rhymes in words of no known language is an error.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.languages.base import Language
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import tokens
from mmsong.song import Line, Song

_RHYME_REACH = 3  # Lines, so that both rhymes of ABBA are heard.

_Ending = tuple[str, str | None]
"""A line's last word, and its rhyme."""


def exact_syllables(reference: Song, estimate: Song) -> Ratio:
    """Return the share of lines whose text has as many syllables as the reference's line has slots.

    The reference is the melody that the words were written for. A line that only one song has is a miss.
    """
    counts = [len(_language(estimate).split(line.text)) if line.text else 0 for line in estimate.lines]
    return Ratio.of(a == b for a, b in zip_longest((len(line.syllables) for line in reference.lines), counts))


def rhyme(song: Song) -> Ratio:
    """Return the share of lines that rhyme with one at most three lines away. A word does not rhyme with itself."""
    endings = [_ending(song, line) for line in song.lines if line.text]
    return Ratio.of(
        any(_rhymes(ending, other) for other in endings[max(0, index - _RHYME_REACH) : index + _RHYME_REACH + 1])
        for index, ending in enumerate(endings)
    )


def rhyme_scheme(song: Song, scheme: str, *, near: bool = False) -> Ratio:
    """Return the share of the rhymes that a scheme such as `ABAB` asks for that are there.

    The scheme starts afresh, with new rhymes, when it runs out and in each section. A line must rhyme with the last
    one that has its letter, and not by the same word. `X` or `-` is a free line. With `near`, the language's near
    rhymes count too.
    """
    letters = scheme.replace(" ", "").upper()
    if not re.fullmatch("[A-Z-]+", letters):
        raise MmsongError(f"{scheme!r} is not a rhyme scheme. Write a letter for each line, such as ABAB.")
    kept = []
    for section in song.sections:
        for start in range(0, len(section), len(letters)):
            latest: dict[str, _Ending] = {}
            for letter, line in zip(letters, section[start : start + len(letters)], strict=False):
                word, sound = _ending(song, line)
                ending = word, _language(song).near_rhyme(sound) if near and sound else sound
                if letter in latest and letter not in "X-":
                    kept.append(_rhymes(latest[letter], ending))
                latest[letter] = ending
    return Ratio.of(kept)


def repeated_lines(song: Song, *, chorus: bool = True) -> Ratio:
    """Return the share of lines that have the words of an earlier line. Without `chorus`, its lines are left out."""
    lines = _lines(replace(song, lines=[line for line in song.lines if chorus or line.section != "chorus"]))
    return Ratio(len(lines) - len(set(lines)), len(lines))


def distinct_ngrams(*songs: Song, n: int = 2) -> Ratio:
    """Return the different runs of `n` words inside lines, as a share of all such runs.

    Give several songs at once to catch a system that writes the same thing every time. The share falls as the text
    grows, so compare texts of like length.
    """
    if n < 1:
        raise MmsongError(f"n is {n}; it must be 1 or more.")
    runs = [line[start : start + n] for song in songs for line in _lines(song) for start in range(len(line) - n + 1)]
    return Ratio(len(set(runs)), len(runs))


def shared_phrases(songs: Sequence[Song]) -> list[Ratio]:
    """Return, for each song, the share of its different phrases that another of the songs also has.

    A phrase is three words of a line, or four characters in a language without spaces. The share grows with the number
    of songs, so compare collections of like size.
    """
    phrases = []
    for song in songs:
        n = 3 if languages.rules(song.language).spaced else 4
        phrases.append({line[start : start + n] for line in _lines(song) for start in range(len(line) - n + 1)})
    uses = Counter(chain(*phrases))
    return [Ratio.of(uses[phrase] > 1 for phrase in own) for own in phrases]


def dangling_ends(song: Song) -> Ratio:
    """Return the share of lines that end on a word that needs another, such as "the", "and" or "of".

    The words are a fixed list for each language; without one, as for Japanese, the ratio is empty.
    """
    dangling = languages.rules(song.language).judged_endings
    if not dangling:
        return Ratio()
    last_words = (tokens("".join(syllable.text for syllable in line.words[-1])) for line in song.lines if line.text)
    return Ratio.of("".join(word) in dangling for word in last_words)


class LineEndings:
    """The words on which some human songs end their lines: a judge of endings that no decoder consults."""

    def __init__(self, songs: Iterable[Song]) -> None:
        lines = [line for song in songs for line in set(_lines(song))]
        self._uses, self._ends = Counter(chain(*lines)), Counter(line[-1] for line in lines)

    def unusual(self, song: Song, without: Song | None = None) -> Ratio:
        """Return the share of lines whose last word the songs use five times or more, but never to end a line.

        `without` is one of the songs, to be left out of the counts.
        """
        own = LineEndings([without] if without else [])
        last_words = [line[-1] for line in _lines(song)]
        return Ratio.of(self._uses[x] - own._uses[x] >= 5 and self._ends[x] == own._ends[x] for x in last_words)


def _lines(song: Song) -> list[tuple[str, ...]]:
    return [words for line in song.lines if (words := tuple(tokens(line.text)))]


def _language(song: Song) -> Language:
    code = song.language or languages.detect(song.text)
    if code is None:
        raise MmsongError("the language of the words is not known. Set it with `language=`.")
    return languages.get(code)


def _ending(song: Song, line: Line) -> _Ending:
    words = tokens(line.text)
    if not words:
        return "", None
    language = _language(song)
    # The song's own readings overrule the dictionary's.
    syllables = line.syllables if line.syllables[-1].reading else language.split(line.text)
    return words[-1], language.analyse(syllables)[-1].rhyme if syllables else None


def _rhymes(first: _Ending, second: _Ending) -> bool:
    return first[0] != second[0] and first[1] is not None and first[1] == second[1]
