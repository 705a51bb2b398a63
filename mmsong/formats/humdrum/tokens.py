"""Single Humdrum tokens: notes, syllables, keys and chords."""

import html
import re

from mmsong.errors import MmsongError
from mmsong.formats.score.assembly import elide
from mmsong.formats.score.model import TICKS, Lyric
from mmsong.song import Key, parse_pitch
from mmsong.song.chords import NO_CHORD, QUALITIES, from_harte, quality_suffix

_RECIP = re.compile(r"([0-9]+)(?:%([0-9]+))?")
_PITCH = re.compile(r"([A-Ga-g])\1*")
_KEY = re.compile(r"\*([A-Ga-g])([#-]?):(?:[a-z]{3})?")


def parse_length(token: str) -> float:
    """Return a token's length in quarter notes, or 0: `4.` is 1.5, `12` a triplet eighth and `0` a breve."""
    match = _RECIP.search(token)
    if not match:
        return 0
    if len(match[0]) <= 9:
        whole = int(match[2] or 1) / int(match[1]) if int(match[1]) else 2 ** len(match[1])
        quarters = 4 * whole * (2 - 0.5 ** token.count("."))
        if quarters * TICKS >= 2:
            return quarters
    raise MmsongError(f"{token[:20]!r} has a length that cannot be played. Write one like 4, 8. or 12.")


def parse_sound(token: str) -> tuple[float, dict[int, str]]:
    """Read a note, rest or chord as its length in quarters (that of its first note), and each pitch's own token."""
    parts = [part for part in token.split() if "q" not in part.lower()]
    quarters = parse_length(parts[0]) if parts else 0
    notes = {}
    for part in parts:
        if "r" in part:
            continue
        match = _PITCH.search(part)
        if not match or not quarters:
            raise MmsongError(f"{token[:20]!r} is not a **kern note. It needs a length and a pitch, such as 4c#.")
        octaves = len(match[0]) - 1 if match[1].islower() else -len(match[0])
        pitch = parse_pitch(f"{match[1]}4") + 12 * octaves + part.count("#") - part.count("-")
        if not 0 <= pitch <= 127:
            raise MmsongError(f"the note {part[:20]} is out of range. Check its octave.")
        notes[pitch] = part
    return quarters, notes


def parse_word(token: str) -> Lyric | None:
    """Read a syllable of `**silbe` or `**text`. `|` and `_` extend the one before; brackets are editorial."""
    text = re.sub(r"[][{}|]", "", html.unescape(token)).strip("_ ")
    if not any(map(str.isalnum, text)):
        return Lyric(None) if token[0] in "|_-" else None
    return Lyric(elide(text.strip("-").split()), word_end=not text.endswith("-"))


def parse_key(token: str) -> Key | None:
    """Read a key: `*G:` is G major and `*e-:` is E flat minor. Return None for any other token."""
    match = _KEY.fullmatch(token)
    return Key.parse(match[1] + match[2].replace("-", "b") + "m" * match[1].islower()) if match else None


def read_chord(token: str, kind: str) -> str | None:
    """Spell a `**harte` or `**mxhm` chord as a lead sheet does. Return None if it is not a chord that we know."""
    if token == "none":
        return NO_CHORD
    if kind == "harte":
        return from_harte(token.replace("-", "b"))
    match = re.fullmatch(r"([A-G][#-]?) ([a-z0-9-]+)(/[A-G][#-]?)?", token)
    if not match or match[2] not in QUALITIES:
        return None
    return (match[1] + quality_suffix(match[2]) + (match[3] or "")).replace("-", "b")
