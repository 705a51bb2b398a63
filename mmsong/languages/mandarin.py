"""Mandarin: tones and rhymes from pypinyin."""

import re
from functools import lru_cache

from mmsong.languages.alphabetic import unaccented
from mmsong.languages.base import Prosody, words_of
from mmsong.languages.chinese import Chinese, simplified
from mmsong.languages.polyphones import read_in_context

# The thirteen rhyme classes of sung verse (十三辙), each named after its first final.
_RHYMES = {
    final: finals.split()[0]
    for finals in (
        "a ia ua",
        "o e uo io",
        "ie ve ê",
        "i v er",
        "u",
        "ai uai",
        "ei uei",
        "ao iao",
        "ou iou",
        "an ian uan van",
        "en in uen vn",
        "ang iang uang",
        "eng ing ueng ong iong",
    )
    for final in finals.split()
}

# One syllable of pinyin. No vowel follows it directly, so `jinan` is ji-nan and `xi'an` needs its apostrophe.
_PINYIN = re.compile(
    "(?:er|[jqx](?:i(?:ang|ong|a[no]?|ng?|[eu])?|[uv](?:an|[en])?)|y(?:[aio]ng|[ai]n|ao|ou|u(?:an|[en])?|[aeio])|"
    "w(?:[ae]ng?|[ae]i|[aou])|[bpmdtnl]i(?:ang|a[no]?|ng?|[eu])?|[nl][uv]e|[nl]v|(?:[zcs]h?|r)i|"
    "(?:[zcs]h?|[dtnlgkhr])(?:ong|u(?:ang?|ai?|[ion]))|(?:[zcs]h?|[bpmfdtnlgkhr])?(?:[ae]ng?|[ae]i|ao|ou|[ae])|"
    "(?:[zcs]h?|[bpmfdtnlgkhr])u|[bpmfl]?o)(?:[1-5]'?|'|(?![aeiou]))"
)

# ReLyMe (Zhang et al., 2022): the good, acceptable and poor intervals from a row's tone to a column's. Its code has
# -4 to 3 as good from the neutral tone to the third, which is wider than acceptable; that is read as -4 to -3.
# fmt: off
_RELYME = (
    (((0, 1), (-1, 2), (-3, 4)), ((-5, -4), (-8, -3), (-10, -1)), ((-7, -6), (-12, -5), (-14, -2)),
     ((-4, -3), (-6, 1), (-8, 3)), ((-7, -6), (-12, -3), (-14, -1))),
    (((2, 3), (2, 5), (1, 7)), ((-2, -1), (-3, 1), (-5, 3)), ((-4, -3), (-6, 1), (-8, 3)),
     ((1, 2), (-1, 3), (-3, 6)), ((-4, -3), (-6, 1), (-8, 3))),
    (((4, 5), (3, 9), (1, 10)), ((1, 2), (-1, 2), (-3, 5)), ((-4, -3), (-6, 1), (-8, 3)),
     ((3, 4), (0, 7), (-2, 8)), ((1, 2), (-1, 3), (-3, 5))),
    (((-1, 0), (-2, 2), (-4, 4)), ((-4, -3), (-7, -1), (-9, 1)), ((-7, -6), (-12, -3), (-14, 0)),
     ((-6, -3), (-7, 1), (-12, 3)), ((-7, -6), (-12, -3), (-14, 0))),
    (((2, 3), (2, 5), (1, 7)), ((1, 2), (-1, 3), (-3, 6)), ((-4, -3), (-6, 1), (-8, 3)),
     ((2, 3), (2, 5), (1, 7)), ((2, 3), (2, 5), (1, 7))),
)
# fmt: on


class Mandarin(Chinese):
    """Tones are the dictionary's, 1 to 4 and 5 for neutral, with no sandhi. The whole line picks a reading."""

    code = "zh"
    name = "Mandarin"
    example = "重{chong2}"
    # The pitch on which a tone starts orders the tones as ReLyMe's table does. The neutral tone has no height.
    tone_heights = {1: 5, 2: 3, 3: 2, 4: 5}
    tone_intervals = _RELYME
    tone_weight = 0.15  # Mandarin pop often moves against the tones.
    bad_endings = words_of("与 與 或 但 而 把 从 從 很")
    judged_endings = words_of("与 與 或 但 而 把 从 從 很")

    def read(self, text: str) -> list[str | None]:
        from pypinyin import Style, lazy_pinyin

        readings: list[str | None] = []
        # A run of characters that have no reading comes back as one item.
        for item in lazy_pinyin(simplified(text), Style.TONE3, errors=lambda run: "-" * len(run)):
            readings += [None] * len(item) if item.startswith("-") else [item]
        in_context = read_in_context(simplified(text))
        return [in_context.get(place, reading) for place, reading in enumerate(readings)]

    def sound(self, reading: str) -> tuple[int, str] | None:
        return _sound(reading.lower())

    def cut(self, word: str) -> list[str] | None:
        spans = [match.span() for match in _PINYIN.finditer(unaccented(word.lower()))]
        return [word[a:b] for a, b in spans] if sum(b - a for a, b in spans) == len(word) else None

    def end_rhyme(self, prosody: Prosody) -> str:
        return "" if prosody.tone == 5 else super().end_rhyme(prosody)


@lru_cache(maxsize=10_000)
def _sound(reading: str) -> tuple[int, str] | None:
    from pypinyin.contrib.tone_convert import to_finals, to_tone3

    match = re.fullmatch("([a-zê]+)([0-5]?)", reading if reading.isascii() else to_tone3(reading))
    if match is None:
        return None
    rhyme = "en" if match[1] in ("n", "ng", "m", "hm", "hng") else _RHYMES.get(to_finals(match[1]))
    return (int(match[2] or 0) or 5, rhyme) if rhyme else None
