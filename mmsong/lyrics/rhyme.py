"""Rhyme schemes: which lines must rhyme, and what each word costs as the last of one. Lines are counted from 0."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics.config import LyricDecoding
from mmsong.lyrics.costs import last_costs
from mmsong.lyrics.inputs import Phrase
from mmsong.lyrics.lexicon import Costs, Vocabulary
from mmsong.lyrics.tokenizer import WORD, plain
from mmsong.song import Line, Song, Syllable

DEFAULT = "ABCB"
_LEFT_OVER = ("", "B", "AA", "XAA")
"""The default for the lines of a section that do not fill a round of four. A single one joins the round before."""


def letters(scheme: str) -> str:
    """Normalise a typed scheme (`abab`, `A-B-A-B`, `ABAB CC`) to capitals. X marks a line that need not rhyme."""
    found = re.sub("-" if re.fullmatch(r"\w(-\w)+", scheme) else r"[\s,/]", "", scheme).upper()
    if found in ("NONE", "FREE", "NO", "OFF"):
        return "X"
    if not re.fullmatch("[A-Z-]+", found):
        raise MmsongError(f"{scheme!r} is not a rhyme scheme. Write a letter for each line, such as ABAB, or none.")
    return found.replace("-", "X")


def groups(scheme: str | None, song: Song) -> list[list[int]]:
    """List the sets of lines that must rhyme. A scheme starts afresh when it runs out, and in each section.

    None stands for `DEFAULT`, which also rhymes the last lines of a section of any length.
    """
    found, first = defaultdict[tuple[int, int, str], list[int]](list), 0
    for section in song.sections:
        size, pattern = len(section), scheme or DEFAULT
        places = [(place // len(pattern), pattern[place % len(pattern)]) for place in range(size)]
        if not scheme:
            places[size - size % 4 :] = [(size // 4 - (size % 4 == 1), letter) for letter in _LEFT_OVER[size % 4]]
        for index, place in enumerate(places, first):
            found[first, *place].append(index)
        first += size
    return [group for (*_, letter), group in found.items() if letter != "X" and len(group) > 1]


def sound(line: Line, language: str) -> str | None:
    """Return the rhyme of a line's last word, as it is read in that line."""
    return _sound(tuple((x.text, x.word_end, x.reading) for x in line.syllables if x.text), language)


def rhymes(first: Line, second: Line, language: str) -> bool:
    """Tell whether two lines end in a perfect or a near rhyme. A word does not rhyme with itself."""
    a, b, near = sound(first, language), sound(second, language), languages.get(language).near_rhyme
    return bool(a and b and near(a) == near(b) and _last_word(first) != _last_word(second))


class Scheme:
    """The rhymes of a song that is being written. `repeats` maps a line to the one whose words it will get."""

    def __init__(
        self,
        scheme: str | None,
        song: Song,
        repeats: Mapping[int, int],
        vocabulary: Vocabulary,
        decoding: LyricDecoding,
        anywhere: Costs,
    ) -> None:
        self.lines, self.vocabulary, self.decoding, self.repeats = song.lines, vocabulary, decoding, repeats
        self.groups = {index: group for group in groups(scheme, song) for index in group}
        self._appeal = np.sqrt(vocabulary.ends + 0.01) * np.exp(-anywhere)
        unusual = decoding.unusual_rhyme / np.sqrt(1 + vocabulary.ends)
        self._unusual = (unusual + decoding.function_rhyme * ~vocabulary.content).astype(np.float32)

    def partners(self, index: int) -> list[int]:
        """Return the lines that must rhyme with one, nearest first. A repeat stands for the line that it repeats."""
        nearest = sorted(self.groups.get(index, ()), key=lambda other: abs(other - index))
        return [x for x in dict.fromkeys(map(self._source, nearest)) if x != self._source(index)]

    def leader(self, index: int) -> int | None:
        """Return the written line whose rhyme a line must take, or None if it may choose."""
        return next(filter(self._sound, self.partners(index)), None)

    def missed(self, index: int) -> int | None:
        """Return a written line that a line should rhyme with, if it rhymes with none of them."""
        partners, code = [x for x in self.partners(index) if self.lines[x].text], self.vocabulary.language.code
        met = any(rhymes(self.lines[index], self.lines[other], code) for other in partners)
        return partners[0] if partners and not met else None

    def costs(self, index: int, endings: Sequence[Phrase]) -> Costs:
        """Return each word's cost as the last of a line. `endings` has the melody of each line's last clause."""
        vocabulary, decoding, partners = self.vocabulary, self.decoding, self.partners(index)
        if (leader := self.leader(index)) is not None:
            return self.closing([self.lines[x] for x in (leader, *partners)])
        if not (waiting := [other for other in partners if not self.lines[other].syllables[-1].text]):
            return np.zeros_like(self._unusual)
        by_sound = np.zeros(len(vocabulary.near_rhymes), np.float32)
        for other in self.groups:
            near = vocabulary.near_rhymes.get(vocabulary.language.near_rhyme(self._sound(other)), 0)
            cost = decoding.last_resort if abs(other - index) <= decoding.recent_lines else decoding.reused_rhyme
            by_sound[near] = max(by_sound[near], cost)
        by_sound[0] = 2 * decoding.last_resort
        scarcity = np.max([self._scarcity(endings[other], len(waiting)) for other in waiting], axis=0)
        return scarcity + by_sound[vocabulary.near_rhyme] + self._unusual

    def _source(self, index: int) -> int:
        return self.repeats.get(index, index)

    def _sound(self, index: int) -> str:
        line = self.lines[index]
        return (sound(line, self.vocabulary.language.code) or "") if line.syllables[-1].text else ""

    def closing(self, lines: Sequence[Line]) -> Costs:
        """Return the cost of each word as a rhyme for the first of some lines. It must not be the last word of any."""
        vocabulary, decoding = self.vocabulary, self.decoding
        wanted, used_words = sound(lines[0], vocabulary.language.code) or "", set(map(_last_word, lines))
        near = vocabulary.near_rhyme == vocabulary.near_rhymes.get(vocabulary.language.near_rhyme(wanted), -1)
        costs = np.where(near, decoding.near_rhyme, decoding.last_resort).astype(np.float32)
        costs[vocabulary.rhyme == vocabulary.rhymes.get(wanted, -1)] = 0
        for word in np.flatnonzero(near):
            text = vocabulary.entries[word].syllables.lower()
            for used in used_words:
                same = used.endswith(text.rpartition("|")[2]) and (len(used) > len(text) + 1 or "|" in text)
                costs[word] += (
                    decoding.last_resort if text.replace("|", "") == used else decoding.identical_rhyme * same
                )
        return costs + self._unusual

    def _scarcity(self, phrase: Phrase, needed: int) -> Costs:
        """Return the cost of ending on each word, by how few of its rhymes suit the topic and the end of a phrase."""
        vocabulary, decoding = self.vocabulary, self.decoding
        fits = np.exp(-np.maximum(last_costs(vocabulary, phrase, decoding), 0))

        def others(values: np.ndarray, sounds: np.ndarray) -> np.ndarray:
            return np.bincount(sounds, values)[sounds] - values

        perfect, near = (others(self._appeal * fits, sounds) for sounds in (vocabulary.rhyme, vocabulary.near_rhyme))
        appeal = (perfect + np.exp(-decoding.near_rhyme) * (near - perfect)) / needed
        costs = decoding.few_rhymes * np.log(decoding.enough_rhymes / appeal.clip(1e-3, decoding.enough_rhymes))
        too_few = others((fits > 0.2) & (self._appeal > 0), vocabulary.near_rhyme) < needed
        return (costs + decoding.last_resort * too_few).astype(np.float32)


@lru_cache(maxsize=4096)
def _sound(syllables: tuple[tuple[str, bool, str | None], ...], language: str) -> str | None:
    line = [Syllable(text, word_end, reading=reading) for text, word_end, reading in syllables]
    return languages.get(language).analyse(line)[-1].rhyme if line else None


def _last_word(line: Line) -> str:
    return "".join(WORD.findall(plain(line.text))[-1:]).lower()
