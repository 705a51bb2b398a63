"""Any language that is written with a character a syllable."""

import re
import unicodedata
from collections.abc import Sequence

from mmsong import languages
from mmsong.languages import numbers
from mmsong.languages.base import Language, Prosody
from mmsong.languages.splitting import split_line
from mmsong.song import Syllable

CODES = "ko am ti chr ii vai cdo gan hak hsn lzh nan wuu".split()
"""Korean, Amharic, Tigrinya, Cherokee, Yi, Vai, and the Chinese languages that have no class of their own."""

_LATIN = "A-Za-z\u00c0-\u024f"
_PIECE = re.compile(rf"[\W_]*(?:([{_LATIN}]+(?:['’-][{_LATIN}]+)*)|[^\W_])[\W_]*")


class Syllabic(Language):
    """Spaces end words, and words in Latin letters are split as English. A subclass needs only `code` and `name`."""

    def __init__(self, code: str | None = None) -> None:
        if code:
            self.code = self.name = code

    def split(self, text: str) -> list[Syllable]:
        return split_line(text, _split_word, lambda run: list(map(Syllable, re.sub(r"\{.*?\}", "", run))))

    def analyse(self, syllables: Sequence[Syllable]) -> list[Prosody]:
        return [Prosody(rhyme=_rhyme(syllable.text)) for syllable in syllables]


def _split_word(text: str) -> list[Syllable]:
    syllables: list[Syllable] = []
    for piece in _PIECE.finditer(numbers.refuse(text)):
        syllables += languages.get("en").split(piece[0]) if piece[1] else [Syllable(piece[0].strip())]
    for syllable in syllables[:-1]:
        syllable.word_end = False
    return syllables


def _rhyme(text: str) -> str | None:
    """Take the rhyme from a Unicode name such as `HANGUL SYLLABLE RANG`. Any other character rhymes with itself."""
    letters = [letter for letter in unicodedata.normalize("NFC", text) if letter.isalpha()]
    if not letters:
        return None
    sound = re.search(r"(?:SYLLABLE|CHEROKEE LETTER) \w*?([AEIOU]\w*)$", unicodedata.name(letters[-1], ""))
    return (sound[1] if sound else letters[-1]).lower()
