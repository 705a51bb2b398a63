"""English that is sung letter by letter: initialisms such as `DJ`, and the `a.m.` of a time of day."""

import re

from mmsong.languages.base import words_of
from mmsong.languages.english.lexicon import entries

# Initialisms that the lexicon has as words, or that could be pronounced as one.
_INITIALISMS = words_of("usa uk eu un fbi cia vip ufo atm suv dna abc ymca nyc ny ac ai iou pa nba mia er id la us omg")
_ALSO_WORDS = words_of("la us un er pa ai mia id")
_HUMMED = re.compile(r"h*m+h*m*|s+h+|p+s+t+|[bgp]r{2,}|z{2,}|t?sk|p+f+t*|n+|mrs?|ms|dr|st")
_SAYABLE = re.compile(r"(?:(?:[^aeiou][hlrw]?|s[^aeiou])?[aeiouy]+(?:([^aeiou])\1*|[lnrs][^aeiou]|[^aeiou][sh])?)+")
"""Matches letters that can be said as a word, such as `WOAH` or `LUV`."""
_CAPITALS = re.compile(r"(?<![\w'’|{])([A-Za-z]{2,5})((?:['’]?s)?)(?![\w'’|}])")
_TIME = re.compile(
    r"(?i)(?<![\w:|.,])(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))? ?([ap])(?:m\b|\. ?m\b\.?)(?!\|)|"
    r"(?<![\w:|])([01]?\d|2[0-4]):([0-5]\d)(?![\w:|])"
)
NAMES = dict(zip("aeiouy", ("day", "see", "eye", "oh", "you", "why"), strict=True))
"""A word that rhymes with the name of each vowel letter. The lexicon has the consonants' names."""


def mark_letters(line: str) -> str:
    """Write a line's times of day as words, and put syllable bars between the letters of its initialisms."""
    line = _TIME.sub(_time, line)
    shouted = line.isupper() and " " in line.strip()

    def letters(match: re.Match[str]) -> str:
        word, plural = match.groups()
        if word[:-1].isupper() and word[-1] == "s":
            word, plural = word[:-1], "s"
        if not _is_initialism(word, line, shouted=shouted):
            return match[0]
        return "|".join("dou|ble-|U" if letter in "Ww" else letter for letter in word) + plural

    return _CAPITALS.sub(letters, line)


def _is_initialism(word: str, line: str, *, shouted: bool) -> bool:
    key = word.lower()
    if not re.search("[aeiouy]", key):
        return not _HUMMED.fullmatch(key) and (word.isupper() or (key not in entries() and "w" not in key))
    if key in _ALSO_WORDS:
        repeated = len(re.findall(rf"(?i)\b{key}\b", line)) > 1
        return word.isupper() and not shouted and not repeated and (key != "us" or "the us" in line.lower())
    unsayable = (
        word.isupper() and not shouted and len(word) < 5 and key not in entries() and not _SAYABLE.fullmatch(key)
    )
    return key in _INITIALISMS or unsayable


def _time(match: re.Match[str]) -> str:
    hour, minutes, half = int(match[1] or match[4]), int(match[2] or match[5] or 0), match[3]
    said = f"{hour} {'oh ' * (minutes < 10)}{minutes}" if minutes else f"{hour}" + " o'clock" * (not half)
    return f"{said} {half.upper()}|M" if half else said
