"""Any language that has hyphenation patterns.

Patterns alone miss syllables, since printers do not part one letter from a word (`a·mo·re`). So vowels give the count,
and the patterns say where to cut, and which neighbouring vowels are sung apart.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from mmsong.errors import MmsongError
from mmsong.files import data_home
from mmsong.languages.alphabetic import Alphabetic, Word, alphabet, fold, unaccented, word_pattern

_MARKS = "".join(x for x in map(chr, range(0x300, 0x1100)) if unicodedata.category(x).startswith("M"))
_WITH_VOWELS = ("LATIN", "CYRILLIC", "GREEK")
_VOWELS = "aeiouyıə" + "аеиоуыэюяієәөү" + "αεηιουω"
_STRESS = dict.fromkeys("cs et fi hu is lv sk".split(), 0) | dict.fromkeys("eo pl sw zu".split(), -2)
"""The stressed syllable, in languages where it is nearly always the same."""
_SYLLABIC = {"cs": "rlĺŕ", "sk": "rlĺŕ", "hr": "r", "sl": "r", "sr": "rр"}
"""Consonants that carry a syllable where no vowel is beside them: `srd·ce`."""
_APART = (
    dict.fromkeys("be bg eo hr hu ru sl sr uk".split(), "..")
    | dict.fromkeys("ca gl".split(), "[aeoàáèéìíòóùúïü][aeoàáèéìíòóùúï]")
    | {"pl": "[^i][^u]"}
)
"""Neighbouring vowels that are two syllables, though the patterns may not part them."""


def patterns_of(code: str) -> Path | None:
    """Return a language's file of patterns: the user's own, else pyphen's."""
    import pyphen

    own = data_home() / "languages" / f"hyph_{code}.dic"
    return own if own.is_file() else pyphen.LANGUAGES.get(code)


class Hyphenated(Alphabetic):
    """It knows no part of speech, and stress only where that is fixed. A subclass needs only `code` and `name`.

    Without patterns, a run of vowels is a syllable.
    """

    ampersand = "&"
    words = word_pattern(_MARKS)

    def __init__(self, code: str | None = None, patterns: Path | None = None) -> None:
        import pyphen

        if code:
            self.code = self.name = code
        path = patterns or patterns_of(self.code)
        try:
            self.patterns = pyphen.Pyphen(path, left=1, right=1) if path else None
        except (OSError, ValueError, LookupError) as error:
            raise MmsongError(
                f"{path}: its patterns cannot be read ({error}). "
                "Its first line must name its encoding, such as UTF-8, and each later line hold one pattern."
            ) from error
        if self.patterns:
            letters = set("".join(self.patterns.hd.patterns))
            self.alphabets = tuple(sorted({"LATIN", *map(alphabet, filter(str.isalpha, letters))}))
        else:
            self.alphabets = _WITH_VOWELS

    def stress(self, syllables: list[str]) -> int | None:
        """Return the index, such as 0 or -2, of the stressed one of two or more syllables. None if it is unknown."""
        return _STRESS.get(self.code)

    def word(self, text: str, tag: str | None = None) -> Word:
        cuts = list(map(int, self.patterns.positions(text))) if self.patterns else []
        if nuclei := self._nuclei(text, cuts):
            starts = [0]
            for (_, low), (high, _) in pairwise(nuclei):
                onset = max(low, high - 1 - (text[high - 1] in "'ьъ"))
                starts.append(next((cut for cut in reversed(cuts) if low <= cut <= onset), onset))
            vowels = [start for start, _ in nuclei]
        elif alphabet(text[0]) in _WITH_VOWELS:
            starts = vowels = [0]
        else:
            starts = vowels = [0, *(cut for cut in cuts if text[cut] not in _MARKS)]
        pieces = [text[a:b] for a, b in pairwise((*starts, len(text)))]
        main = self.stress(pieces) if len(pieces) > 1 else None
        stresses = () if main is None else tuple(int(i == main % len(pieces)) for i in range(len(pieces)))
        # A last vowel by itself is too little for a rhyme: `amore` goes with `cuore`, not with `sole`.
        last = -2 if len(nuclei) > 1 and nuclei[-1][1] == len(text) and stresses[-1:] != (1,) else -1
        rhyme = text[nuclei[last][1] - 1 :] if nuclei else pieces[-1]
        return Word(tuple(starts), tuple(vowels), stresses, unaccented(rhyme))

    def _nuclei(self, text: str, cuts: list[int]) -> list[tuple[int, int]]:
        """Return where each syllable's vowels start and stop."""
        sung = [bare in _VOWELS and letter not in "йў" for letter, bare in zip(text, unaccented(text), strict=True)]
        for i, letter in enumerate(text):
            if letter in _SYLLABIC.get(self.code, "") and i and not any(sung[i - 1 : i + 2]):
                sung[i] = True
            elif letter == "y" and sung[i + 1 : i + 2] == [True] and (not i or sung[i - 1] or self.code == "hu"):
                sung[i] = False
        apart, nuclei = _APART.get(self.code), list[tuple[int, int]]()
        for i in (i for i, vowel in enumerate(sung) if vowel):
            if i and sung[i - 1] and i not in cuts and not (apart and re.match(apart, text[i - 1 : i + 1])):
                nuclei[-1] = (nuclei[-1][0], i + 1)
            else:
                nuclei.append((i, i + 1))
        return nuclei

    def elides(self, word: str, following: str) -> bool:
        """Join a word without a vowel, such as Russian `в`, to the next word's first note."""
        letters = "".join(filter(str.isalpha, fold(word)))
        return len(letters) == 1 and alphabet(letters) in _WITH_VOWELS and not self._nuclei(letters, [])

    def tag(self, words: tuple[str, ...]) -> Sequence[tuple[str | None, str | None]]:
        return [(None, None)] * len(words)


load = cache(Hyphenated)
