"""What languages share that are written in words of letters."""

import re
import unicodedata
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from mmsong.errors import MmsongError
from mmsong.languages import numbers
from mmsong.languages.base import Language, Prosody
from mmsong.languages.splitting import split_line
from mmsong.song import Syllable
from mmsong.song.scripts import UNSPACED

LONGEST_WORD = 100
"""In letters. A longer run is refused when split, and analysed as several words."""

_LETTER = f"[^\\W\\d_{UNSPACED}]"
_APOSTROPHES = str.maketrans(dict.fromkeys("’‘ʼ´`′", "'"))
_PARTS_WORDS = re.compile(r"[\s,;!?—–―…，。]|--|\.\.")
_BARE = {"æ": "e", "œ": "e", "ø": "o", "ß": "s"}
_RANK = {1: 3, 2: 2, 0: 1, None: 0}


@dataclass(frozen=True, slots=True)
class Word:
    """A word's syllables: the index of the letter where each starts, that of its vowel, and any stress."""

    starts: tuple[int, ...]
    vowels: tuple[int, ...]
    stresses: tuple[int, ...]
    rhyme: str | None = None

    def cut(self, text: str) -> list[str]:
        """Return the syllables of the word as `text` spells it."""
        return [text[start:stop] for start, stop in pairwise((*self.starts, len(text)))]


@dataclass(slots=True)
class Token:
    """A word in a line: its letters, and for each of them the index of the syllable that holds it."""

    text: str
    slots: list[int] = field(default_factory=list)


def fold(text: str) -> str:
    """Lower case with plain apostrophes, and as long as `text`."""
    return text.translate(_APOSTROPHES).replace("İ", "i").lower()


def unaccented(text: str) -> str:
    """Return the text without accents, and as long as it was."""
    return text if text.isascii() else "".join(_BARE.get(x) or unicodedata.normalize("NFKD", x)[0] for x in text)


def alphabet(letter: str) -> str:
    """Return the first word of a letter's name in Unicode, such as `LATIN`."""
    return unicodedata.name(letter, "").partition(" ")[0]


def word_pattern(marks: str = "") -> re.Pattern[str]:
    """Compile the pattern that finds the words of a folded text. `marks` may follow a letter within a word."""
    later = f"'?{_LETTER}" + f"|[{marks}]" * bool(marks)
    return re.compile(f"{_LETTER}(?:{later}){{0,{LONGEST_WORD}}}(?:(?<=...in)')?")


def by_part_of_speech(**words: str) -> dict[str, str]:
    """Return the part of speech of each word or tag, from a text that lists them for each part."""
    return {word: pos for pos, text in words.items() for word in text.split()}


class Alphabetic(Language):
    """A language that only has to say how one word is sung, and what each word of a line is."""

    ampersand: str
    """The word that `&` stands for."""
    numerals: numbers.Numerals | None = None
    alphabets: tuple[str, ...] = ("LATIN",)
    words = word_pattern()

    @abstractmethod
    def word(self, text: str, tag: str | None = None) -> Word:
        """Return how a word in lower case is sung. It has at least one syllable."""

    @abstractmethod
    def tag(self, words: tuple[str, ...]) -> Sequence[tuple[str | None, str | None]]:
        """`Prosody.pos` and `Prosody.tag` for each word of a line."""

    def spell_numbers(self, text: str) -> str:
        """Write the digits of a text as words. A language without `numerals` refuses them."""
        return numbers.spell(text, self.code, self.numerals) if self.numerals else numbers.refuse(text)

    def is_word(self, text: str) -> bool:
        """Tell whether a dictionary has this word, so that hyphens inside it only mark its syllables."""
        return False

    def elides(self, word: str, following: str) -> bool:
        """Tell whether a word's last syllable shares a note with the next word's first. Both keep their marks."""
        return False

    def split(self, text: str) -> list[Syllable]:
        return split_line(text, self.split_word, lambda run: [Syllable(character) for character in run], self.elides)

    def split_word(self, text: str) -> list[Syllable]:
        """Return the syllables of what stands between two spaces. Empty if it is all punctuation."""
        if len(text) > LONGEST_WORD:
            raise MmsongError(f"{text[:20]!r}... has over {LONGEST_WORD} characters and no space. Split it into words.")
        text = self.ampersand if text == "&" else self.spell_numbers(text) if re.search(r"\d", text) else text
        folded = fold(text)
        if any(letter.isalpha() and alphabet(letter) not in self.alphabets for letter in unaccented(folded)):
            raise MmsongError(
                f"{text!r} is not in the {' or '.join(map(str.title, self.alphabets))} alphabet. "
                "Mark its syllables with bars, like fi|re or day|."
            )
        words = list(self.words.finditer(folded))
        joined = "".join(word[0] for word in words)
        hyphenated = (
            len(words) > 1 and "-" in text and self.is_word(joined) and len(words) >= len(self.word(joined).starts)
        )
        syllables: list[Syllable] = []
        for word in words:
            lead = text[: word.start()] if not syllables else ""
            starts = (0,) if hyphenated else self.word(word[0]).starts
            syllables += [
                Syllable(text[word.start() + a : word.start() + b], False) for a, b in pairwise((*starts, len(word[0])))
            ]
            syllables[-len(starts)].text = lead + syllables[-len(starts)].text
            following = self.words.search(folded, word.end())
            gap = text[word.end() : following.start() if following else None]
            syllables[-1].text += gap.rstrip()
            syllables[-1].word_end = not following or bool(_PARTS_WORDS.search(gap))
        return syllables

    def analyse(self, syllables: Sequence[Syllable]) -> list[Prosody]:
        tokens = self.tokens(syllables)
        result = [Prosody()] * len(syllables)
        for token, (pos, tag) in zip(tokens, self.tag(tuple(token.text for token in tokens)), strict=True):
            word = self.word(fold(token.text), tag)
            for slot, stress in _stresses(word, token.slots).items():
                rhyme = word.rhyme if slot == token.slots[-1] else None
                # Of two words on one note, the more stressed speaks for it.
                if _RANK[stress] >= _RANK[result[slot].stress]:
                    result[slot] = Prosody(stress, None, pos, tag, rhyme)
        return result

    def tokens(self, syllables: Sequence[Syllable]) -> list[Token]:
        """Group the letters of a line's syllables into words."""
        text, slots = "", []
        for index, syllable in enumerate(syllables):
            piece = unicodedata.normalize("NFC", syllable.text).translate(_APOSTROPHES) + " " * syllable.word_end
            text += piece
            slots += [index] * len(piece)
        tokens: list[Token] = []
        for chunk in re.finditer(r"\S+", text):
            parts = [Token(m[0], slots[m.start() : m.end()]) for m in self.words.finditer(text, *chunk.span())]
            if len(parts) > 1 and "-" in chunk[0] and self.is_word(fold(joined := "".join(x.text for x in parts))):
                parts = [Token(joined, [slot for part in parts for slot in part.slots])]
            tokens += parts
        return tokens


def _stresses(word: Word, slots: list[int]) -> dict[int, int | None]:
    """Return the stress of each syllable that a score gave the word: that of the vowel which it holds."""
    if not word.stresses:
        return dict.fromkeys(slots)
    stresses: dict[int, int | None] = dict.fromkeys(slots, 0)
    if len(stresses) == len(word.stresses):
        return dict(zip(stresses, word.stresses, strict=True))
    for vowel, stress in zip(word.vowels, word.stresses, strict=True):
        stresses[slots[vowel]] = max(stresses[slots[vowel]], stress, key=_RANK.__getitem__)
    return stresses
