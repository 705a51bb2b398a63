"""Cantonese: six tones and rhymes from Jyutping, as ToJyutping gives it."""

import re
from collections.abc import Sequence

from mmsong.languages.base import words_of
from mmsong.languages.chinese import Chinese

_JYUTPING = re.compile("(?:[gk]w|ng|[bpmfdtnlgkhwzcsj])??((?:aa|oe|eo|yu|[aeiou])(?:ng|[iumnptk])?|m|ng)([1-6])")


class Cantonese(Chinese):
    """Syllables that end in p, t or k have tones 1, 3 and 6. Syllables rhyme if they have the same final."""

    code = "yue"
    name = "Cantonese"
    example = "重{cung4}"
    telltale_readings = "[a-z]+(?:6|[ptkm][1-6])"
    tone_heights = {1: 5, 2: 5, 3: 3, 4: 1, 5: 3, 6: 2}  # Cantonese songs set the pitch on which a tone ends.
    tone_weight = 1.0  # A word that is sung against its tones is heard as another word.
    tone_offset = 4
    bad_endings = words_of("与 與 或 但 而 把 从 從 很 喺")
    judged_endings = words_of("与 與 或 但 而 把 从 從 很 喺")

    def read(self, text: str) -> list[str | None]:
        from ToJyutping import get_jyutping_list

        return [reading and reading.split()[-1] for _, reading in get_jyutping_list(text)]

    def sound(self, reading: str) -> tuple[int, str] | None:
        match = _JYUTPING.fullmatch(reading.lower())
        return (int(match[2]), match[1]) if match else None

    def cut(self, word: str) -> list[str] | None:
        pieces = re.findall("[A-Za-z]+[1-6]", word)
        return pieces if "".join(pieces) == word and all(map(self.sound, pieces)) else None

    def recognises(self, words: Sequence[str]) -> bool:
        return super().recognises(words) and any(re.search("6|[ptkm][1-5]|aa|oe|eo|^j[aeouy]", x) for x in words)
