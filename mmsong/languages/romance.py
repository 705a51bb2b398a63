"""What Spanish, Italian and Portuguese share: syllables and stress from the spelling, and elision between words."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import ClassVar

from mmsong.languages.alphabetic import Alphabetic, Word, fold, unaccented

Span = tuple[int, int]

_WEAK = ("DET", "PRON", "ADP", "CCONJ", "SCONJ")


class Romance(Alphabetic):
    """A language whose spelling shows its syllables. Parts of speech are known for function words; the rest are `X`.

    A word's last vowel shares a note with the next word's first (synalepha), unless both are stressed or a
    sentence ends between them. Words rhyme from the stressed vowel on, and assonance is their near rhyme.
    """

    function_words: ClassVar[Mapping[str, str]]
    """The part of speech of each function word."""
    onsets: ClassVar[str]
    """A pattern for the groups of consonant letters that can open a syllable."""
    sounds: ClassVar[Sequence[tuple[str, str]]]
    """Replacements that give endings which sound alike one spelling."""
    falling: ClassVar[tuple[str, ...]]
    """The pairs of closed vowels in which the first carries the syllable."""
    vowel_opening: ClassVar[str] = "h?[aeiou]"
    """A pattern for the start of a word that opens with a vowel sound, without accents."""

    @abstractmethod
    def nuclei(self, text: str) -> list[Span]:
        """Return where the vowels of each syllable of a word start and stop."""

    @abstractmethod
    def stressed(self, text: str, nuclei: list[Span]) -> int:
        """Return the index of the stressed syllable of a word that has two or more. It may be negative."""

    def peak(self, vowels: str) -> int:
        """Return the index of the vowel that carries a diphthong: the accented or open one, if any."""
        found = re.search("[áéíóúàèìòùâêôãõ]", vowels) or re.search("[aeo]", vowels)
        return found.start() if found else 0 if vowels in self.falling else len(vowels) - 1

    @lru_cache(maxsize=200_000)  # noqa: B019  (A language lives as long as the process.)
    def word(self, text: str, tag: str | None = None) -> Word:
        nuclei = self.nuclei(text) or [(0, 1)]
        onset, starts = re.compile(f"(?:{self.onsets}|[^'])'?h?$"), [0]
        for (_, low), (high, _) in pairwise(nuclei):
            found = onset.search(text, low, high)
            starts.append(found.start() if found else high)
        vowels = tuple(start + self.peak(text[start:stop]) for start, stop in nuclei)
        main = self.stressed(text, nuclei) % len(nuclei) if len(nuclei) > 1 else 0
        weak = len(nuclei) == 1 and self.function_words.get(text) in _WEAK
        rhyme = text[vowels[main] :]
        for spelling, sound in self.sounds:
            rhyme = re.sub(spelling, sound, rhyme)
        stresses = tuple(int(i == main and not weak) for i in range(len(nuclei)))
        return Word(tuple(starts), vowels, stresses, unaccented(rhyme))

    def elides(self, word: str, following: str) -> bool:
        ending, opening = self.words.findall(fold(word)), self.words.findall(fold(following))
        if not ending or not opening or re.search(r"[.;:!?…—]\W*$", word):
            return False
        if not re.search("(?:[aeiou]h?|^y)$", unaccented(ending[-1])) or re.search("[aeo]i$|[aeo]u$", ending[-1]):
            return False
        stressed = self.word(ending[-1]).stresses[-1] and self.word(opening[0]).stresses[0]
        return not stressed and bool(re.match(self.vowel_opening, unaccented(opening[0])))

    def tag(self, words: tuple[str, ...]) -> Sequence[tuple[str, None]]:
        return [(self.function_words.get(fold(word), "X"), None) for word in words]

    def near_rhyme(self, rhyme: str) -> str:
        """Keep the stressed vowel and the last syllable's vowel: `casa` goes with `alma` and `lágrima`."""
        later = re.findall("(?<=.)(?:[aeo]|(?<![aeiou])[iu](?![aeiou]))", rhyme)
        return rhyme[:1] + "".join(later[-1:])


def vowel_groups(text: str, vowel: str, apart: str) -> list[Span]:
    """Find runs of the pattern `vowel`, and cut them wherever the zero-width pattern `apart` matches."""
    cuts = {match.start() for match in re.finditer(apart, text)}
    spans: list[Span] = []
    for match in re.finditer(vowel, text):
        if spans and spans[-1][1] == match.start() and match.start() not in cuts:
            spans[-1] = (spans[-1][0], match.end())
        else:
            spans.append(match.span())
    return spans


def accented(text: str, nuclei: list[Span], letters: str) -> int | None:
    """Return the index of the last syllable that has one of these letters, or None."""
    return max((i for i, (start, stop) in enumerate(nuclei) if set(text[start:stop]) & set(letters)), default=None)
