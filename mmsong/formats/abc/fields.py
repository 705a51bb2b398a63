"""The values of ABC's fields: text, keys, metres, lengths, tempos and the order of parts."""

import html
import re
import unicodedata
from dataclasses import dataclass

from mmsong.errors import MmsongError
from mmsong.song import Key, Meter
from mmsong.song.validation import MAX_LINES, check_limit

ACCIDENTALS = {"^^": 2, "^": 1, "=": 0, "_": -1, "__": -2}

_SHARPS = "FCGDAEB"
_MODES = {"lydian": 1, "major": 0, "ionian": 0, "mixolydian": -1, "dorian": -2, "minor": -3, "aeolian": -3}
_MODES |= {"phrygian": -4, "locrian": -5}
_TONIC = re.compile(r"([A-Ga-g])([#♯b♭]?)\s*((?i:(?:lyd|maj|ion|mix|dor|min|aeo|phr|loc)[a-z]*|m))?(?![\w=])")
_CLEF = re.compile(r"(?<!\S)(?:clef=)?(?:treble|alto|tenor|bass|perc|G|C|F)\d?([+-]8)?(?!\S)")
_NO_TONIC = re.compile(r"$|none\b|(?:treble|alto|tenor|bass|perc)|\w+=")
_ACCENTS = dict(
    zip("`'^~\"cuvHo=.;", "\u0300\u0301\u0302\u0303\u0308\u0327\u0306\u030c\u030b\u030a\u0304\u0307\u0328", strict=True)
)
_LETTERS = {"ss": "ß", "AE": "Æ", "ae": "æ", "OE": "Œ", "oe": "œ", "AA": "Å", "aa": "å", "/O": "Ø", "/o": "ø"}
_LETTERS |= {"DH": "Ð", "dh": "ð", "TH": "Þ", "th": "þ"}
_ESCAPE = re.compile(
    r"\\(?:u(?P<code>[0-9a-fA-F]{4})|U(?P<long>000[0-9a-fA-F]{5})|(?P<octal>[23][0-7]{2})"
    rf"|(?P<letter>{'|'.join(_LETTERS)})|(?P<accent>[`'^~\"cuvH=.;][A-Za-z]|o[AaUu])|(?P<plain>\W|_))|&#?\w{{1,8}};"
)


def unescape(text: str) -> str:
    """Turn mnemonics (`\\"o`), entities (`&ouml;`) and codes (`\\u00f6`) into characters."""
    return " ".join(_ESCAPE.sub(_character, text).split())


def _character(match: re.Match[str]) -> str:
    if code := match["code"] or match["long"]:
        return html.unescape(f"&#x{code};")
    if match["octal"]:
        return chr(int(match["octal"], 8))
    if accent := match["accent"]:
        letter = unicodedata.normalize("NFC", accent[1] + _ACCENTS[accent[0]])
        return letter if len(letter) == 1 else accent
    return _LETTERS.get(match["letter"]) or match["plain"] or html.unescape(match[0])


@dataclass(frozen=True, slots=True)
class Signature:
    """A `K:` field: the semitones that it adds to each letter, its key if it names one, and the mode if stated."""

    alters: dict[str, int]
    key: Key | None = None
    mode: str | None = None


def parse_key(value: str) -> Signature | None:
    """Parse a `K:` field; None if it only sets a clef. A church mode has the major or minor key on its tonic."""
    if value[:2] in ("HP", "Hp"):
        return Signature({"F": 1, "C": 1}, Key(3), "mixolydian")
    match = _TONIC.match(value)
    if not match:
        if not _NO_TONIC.match(value):
            raise MmsongError(f"K:{value[:40]} is not a key. Write one like K:G, K:Em or K:D dorian.")
        return Signature({}) if not value or value.startswith("none") else None
    name = (match[3] or "").lower()
    mode = next((mode for mode in _MODES if mode[:3] == ("min" if name == "m" else name[:3])), None)
    offset = _MODES[mode or "major"]
    fifths = _SHARPS.index(match[1].upper()) - 1 + offset + (0 if not match[2] else 7 if match[2] in "#♯" else -7)
    words = value[match.end() :].split()
    alters = {} if "exp" in words else {letter: (fifths - i + 6) // 7 for i, letter in enumerate(_SHARPS)}
    for word in words:
        if word[0] in "^=_":
            alters |= {
                letter.upper(): ACCIDENTALS[sign] for sign, letter in re.findall(r"(\^\^?|__?|=)([A-Ga-g])", word)
            }
    return Signature(alters, Key.parse(match[1] + match[2] + "m" * (offset < -1)), mode)


def parse_shifts(value: str) -> dict[str, int]:
    """Return the semitones by which each setting of a `K:` or `V:` field moves the sound."""
    shifts = {name: int(number) for name, number in re.findall(r"\b(octave|transpose)=([+-]?[0-9]{1,2})\b", value)}
    if "octave" in shifts:
        shifts["octave"] *= 12
    for clef in _CLEF.finditer(value):
        if len(clef[0]) > 1:
            shifts["clef"] = {"+8": 12, "-8": -12, None: 0}[clef[1]]
    return shifts


def parse_meter(value: str) -> Meter | None:
    """Parse an `M:` field; None for free metre. `(2+3)/8` is 5/8."""
    if value.lower() in ("", "none"):
        return None
    value = {"C": "4/4", "C|": "2/2"}.get(value.upper(), value)
    if match := re.fullmatch(r"\(?([0-9]{1,2}(?:\+[0-9]{1,2})+)\)?(/[0-9]+)", value.replace(" ", "")):
        value = f"{sum(map(int, match[1].split('+')))}{match[2]}"
    return Meter.parse(value[:40])


def parse_unit(value: str) -> float:
    """Parse an `L:` field into quarter notes."""
    match = re.fullmatch(r"([1-9][0-9]?)(?:\s*/\s*([1-9][0-9]{0,2}))?", value)
    if not match:
        raise MmsongError(f"L:{value[:40]} is not a note length. Write one like L:1/8.")
    return 4 * int(match[1]) / int(match[2] or 1)


def parse_tempo(value: str, unit: float) -> float | None:
    """Parse a `Q:` field into quarter notes a minute; None if it has only words. A bare number counts units."""
    beats, _, rate = re.sub(r'"[^"]*"', "", value).rpartition("=")
    number = re.search(r"(?<![0-9/])[0-9]{1,4}(?:[.,][0-9]{1,9})?(?![0-9/])", rate)
    if not number:
        return None
    quarters = sum(4 * int(a) / int(b) for a, b in re.findall(r"([0-9]{1,3})/([1-9][0-9]{0,2})", beats))
    if units := re.fullmatch(r"[CL]([1-9])", beats.strip()):
        quarters = unit * int(units[1])
    return float(number[0].replace(",", ".")) * (quarters or unit) or None


def parse_parts(value: str) -> str:
    """Expand a header's `P:` field into playing order: `A(BC)2` is `ABCBC`. A mere remark gives nothing."""
    if not re.fullmatch(r"[A-Z0-9(). ]+", value):
        return ""
    groups: list[list[str]] = [[]]
    total = 0
    for token in re.findall(r"[A-Z()]|[0-9]{1,9}", value):
        if token == "(":
            groups.append([])
        elif token == ")" and len(groups) > 1:
            inner = "".join(groups.pop())
            groups[-1].append(inner)
        elif token.isalpha():
            groups[-1].append(token)
            total += 1
        elif token.isdigit() and groups[-1]:
            total += len(groups[-1][-1]) * (int(token) - 1)
            check_limit(total, MAX_LINES, "parts to play")
            groups[-1][-1] *= int(token)
        check_limit(total, MAX_LINES, "parts to play")
    return "".join(map("".join, groups))
