"""Rhyme schemes: which lines must rhyme, and what each word costs as the last of one."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics.config import LyricDecoding
from mmsong.lyrics.costs import last_costs
from mmsong.lyrics.inputs import Phrase
from mmsong.lyrics.lexicon import Costs, Vocabulary
from mmsong.lyrics.tokenizer import WORD, plain
from mmsong.song import Line, Song

DEFAULT = "ABCB"


def letters(scheme: str) -> str:
    """Normalise a typed scheme (`abab`, `A-B-A-B`, `ABAB CC`) to capitals. X marks a line that need not rhyme."""
    found = re.sub("-" if re.fullmatch(r"\w(-\w)+", scheme) else r"[\s,/]", "", scheme).upper()
    if found in ("NONE", "FREE", "NO", "OFF"):
        return "X"
    if not re.fullmatch("[A-Z-]+", found):
        raise MmsongError(f"{scheme!r} is not a rhyme scheme. Write a letter for each line, such as ABAB, or none.")
    return found.replace("-", "X")


def sound(line: Line, language: str) -> str | None:
    """Return the rhyme of a line's last word, as it is read in that line."""
    syllables = [syllable for syllable in line.syllables if syllable.text]
    return languages.get(language).analyse(syllables)[-1].rhyme if syllables else None


class Scheme:
    """A scheme over a song whose lines are being written. It starts afresh when it runs out, and in each section."""

    def __init__(
        self, scheme: str, song: Song, vocabulary: Vocabulary, decoding: LyricDecoding, anywhere: Costs
    ) -> None:
        self.lines, self.vocabulary, self.decoding, self.anywhere = song.lines, vocabulary, decoding, anywhere
        self.places: list[tuple[int, str]] = []
        """Each line's round of the scheme, and its letter."""
        for section in song.sections:
            first = self.places[-1][0] + 1 if self.places else 0
            self.places += [(first + i // len(scheme), scheme[i % len(scheme)]) for i in range(len(section))]
        self.groups: dict[tuple[int, str], list[int]] = defaultdict(list)
        for index, place in enumerate(self.places):
            if place[1] != "X":
                self.groups[place].append(index)
        self.sounds: dict[int, int] = {}
        """The rhyme of each line that has its words."""
        self._appeal = np.sqrt(vocabulary.ends + 0.01)
        unusual = decoding.unusual_rhyme / np.sqrt(1 + vocabulary.ends)
        self._unusual = (unusual + decoding.function_rhyme * ~vocabulary.content).astype(np.float32)

    def settle(self, index: int) -> None:
        """Record the rhyme of a line that has its words."""
        if self.partners(index):
            key = sound(self.lines[index], self.vocabulary.language.code)
            self.sounds[index] = self.vocabulary.rhymes.get(key or "", 0)

    def partners(self, index: int) -> list[int]:
        """Return the other lines that must rhyme with one."""
        return [other for other in self.groups.get(self.places[index], ()) if other != index]

    def wanted(self, index: int) -> int:
        """Return the rhyme that a line must have, or 0 if it may choose."""
        nearest = sorted(self.partners(index), key=lambda other: abs(other - index))
        return next(filter(None, map(self.sounds.get, nearest)), 0)

    def costs(self, index: int, endings: Sequence[Phrase]) -> Costs:
        """Return each word's cost as the last of a line. `endings` has the melody of each line's last clause."""
        vocabulary, decoding, partners = self.vocabulary, self.decoding, self.partners(index)
        costs = np.zeros(len(vocabulary.entries), np.float32)
        if wanted := self.wanted(index):
            costs[vocabulary.rhyme != wanted] = decoding.last_resort
            for other in filter(self.sounds.__contains__, partners):
                used = "".join(WORD.findall(plain(self.lines[other].text))[-1:]).lower()
                for word in np.flatnonzero(vocabulary.rhyme == wanted):
                    text = vocabulary.entries[word].syllables.lower()
                    same = used.endswith(text.rpartition("|")[2]) and (len(used) > len(text) + 1 or "|" in text)
                    itself = text.replace("|", "") == used
                    costs[word] += decoding.last_resort if itself else decoding.identical_rhyme * same
        elif waiting := [other for other in partners if other not in self.sounds]:
            costs = np.max([self._scarcity(endings[other], len(waiting)) for other in waiting], axis=0)
            by_sound = np.zeros(len(vocabulary.rhymes), np.float32)
            for other, used_sound in self.sounds.items():
                near = abs(self.places[other][0] - self.places[index][0]) <= 1
                by_sound[used_sound] = max(
                    by_sound[used_sound], decoding.last_resort if near else decoding.reused_rhyme
                )
            by_sound[0] = 2 * decoding.last_resort
            costs += by_sound[vocabulary.rhyme]
        return costs + self._unusual if partners else costs

    def _scarcity(self, tune: Phrase, needed: int) -> Costs:
        """Return the cost of ending on each word, by how few of its rhymes would fit the end of another line."""
        rhyme, decoding = self.vocabulary.rhyme, self.decoding
        fits = np.exp(-np.maximum(last_costs(self.vocabulary, tune, decoding), 0)) * (self.anywhere < np.inf)
        appeal, usable = self._appeal * fits, fits > 0.2
        others = (np.bincount(rhyme, appeal)[rhyme] - appeal) / needed
        costs = decoding.few_rhymes * np.log(decoding.enough_rhymes / others.clip(1e-3, decoding.enough_rhymes))
        return costs.astype(np.float32) + decoding.last_resort * (np.bincount(rhyme, usable)[rhyme] - usable < needed)
