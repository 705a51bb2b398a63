"""Digits as the words that are sung."""

import re
from dataclasses import dataclass

from mmsong.errors import MmsongError

CLOCK = re.compile(r"(?<![\d:])([01]?\d|2[0-4]):([0-5]\d)(?![\d:])")
"""A time of day. The groups are the hour and the minutes."""

_CHINESE_DIGITS = "零一二三四五六七八九"


@dataclass(frozen=True, slots=True)
class Numerals:
    """How a language writes numbers in digits, and the words that num2words does not supply.

    `ordinals` is a pattern for the endings of ordinals (`st|nd`). `thousands` and `point` are the separators.
    `hours` is the word between the hour and the minutes of a time such as 6:30.
    `years` says whether 1984 is read as a year, and `inflects` whether an ordinal keeps its ending (`3ten`).
    """

    ordinals: str
    thousands: str
    point: str
    point_word: str
    percent: str
    hours: str
    years: bool = True
    inflects: bool = False


def spell(text: str, code: str, style: Numerals) -> str:
    """Write the numbers of a text as words of a language: `21st` becomes `twenty-first`."""
    from num2words import num2words

    text = re.sub(r"(?<=\d)%", f" {style.percent}", text)
    text = CLOCK.sub(lambda x: f"{int(x[1])}" + f" {style.hours} {int(x[2])}" * bool(int(x[2])), text)

    def words(match: re.Match[str]) -> str:
        if match[0] == "3" and text[: match.start()].endswith("<"):  # A heart.
            return "3"
        digits = re.sub(r"\D", "", match["whole"])
        if len(digits) > 9 or (len(digits) > 1 and int(digits[0]) == 0):
            said = " ".join(num2words(int(digit), lang=code) for digit in digits)
        else:
            year = style.years and len(match["whole"]) == 4 and 1100 <= int(digits) < 2100
            said = num2words(
                int(digits), lang=code, to="ordinal" if match["ordinal"] else "year" if year else "cardinal"
            )
        if match["fraction"]:
            said = " ".join(
                [said, style.point_word, *(num2words(int(digit), lang=code) for digit in match["fraction"])]
            )
        if match["ordinal"] and style.inflects:
            said += match["ordinal"][2:]
        if match["plural"]:
            said = re.sub("y$", "ie", said) + "s"
        before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
        return " " * before.isalpha() + said.replace(",", "") + " " * after.isalpha()

    return re.sub(
        rf"(?P<whole>\d{{1,3}}(?:{re.escape(style.thousands)}\d{{3}})+(?!\d)|\d+)"
        rf"(?:{re.escape(style.point)}(?P<fraction>\d+)|(?P<ordinal>(?i:{style.ordinals}))\b|(?P<plural>['’]?s)\b)?",
        words,
        text,
    )


def refuse(text: str) -> str:
    """Return the text, unless it has digits: for a language in which we cannot say them."""
    if number := re.search(r"\d+", text):
        raise MmsongError(f"how {number[0]} is sung is not known in this language. Write it as words.")
    return text


def chinese(digits: str, *, year: bool = False) -> str:
    """Return a number in Chinese characters. Years, and long or zero-led numbers, are read digit by digit."""
    number = int(digits[:9])
    if (year and len(digits) == 4) or len(digits) > 8 or int(digits[0]) == 0:
        return "".join(_CHINESE_DIGITS[int(digit)] for digit in digits)

    def group(value: int) -> str:
        places = zip(f"{value:04}", ("千", "百", "十", ""), strict=True)
        said = "".join("零" if digit == "0" else _CHINESE_DIGITS[int(digit)] + unit for digit, unit in places)
        return re.sub("零+", "零", said).rstrip("零")

    said = (group(number // 10_000) + "万") * (number >= 10_000) + group(number % 10_000)
    return re.sub("^一十", "十", said.lstrip("零"))
