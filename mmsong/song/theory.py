"""Pitches, keys and metres, and their usual spellings."""

import re
from dataclasses import dataclass

from mmsong.errors import MmsongError

_LINE_OF_FIFTHS = "FCGDAEB"
_PITCH_NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
_ALTER = {"": 0, "#": 1, "♯": 1, "b": -1, "♭": -1}


def _fifths_above_c(letter: str, accidental: str) -> int:
    return _LINE_OF_FIFTHS.index(letter.upper()) - 1 + 7 * _ALTER[accidental]


def pitch_name(pitch: int) -> str:
    """Return the name of a MIDI pitch: 60 is `C4`."""
    return f"{_PITCH_NAMES[pitch % 12]}{pitch // 12 - 1}"


def parse_pitch(name: str) -> int:
    """Return the MIDI pitch of a name such as `C4` or `F#3`."""
    match = re.fullmatch(r"([A-Ga-g])([#♯b♭]?)(-1|[0-9])", name.strip())
    if match:
        pitch = _fifths_above_c(match[1], "") * 7 % 12 + _ALTER[match[2]] + 12 * (int(match[3]) + 1)
        if 0 <= pitch <= 127:
            return pitch
    raise MmsongError(f"{name!r} is not a pitch. Write one like C4, F#3 or Bb4 (C4 is middle C).")


@dataclass(frozen=True, slots=True)
class Key:
    """A key from tick `onset` on. `fifths` is its signature: sharps above 0, flats below."""

    fifths: int = 0
    minor: bool = False
    onset: int = 0

    @classmethod
    def parse(cls, name: str, onset: int = 0) -> "Key":
        """Read `G`, `Em`, `Bb major` or `f# minor`. Beyond seven accidentals, the enharmonic key is taken."""
        match = re.fullmatch(r"([A-Ga-g])([#♯b♭]?)\s*(m|M|(?i:min|minor|maj|major))?", name.strip())
        if not match:
            raise MmsongError(f"{name!r} is not a key. Write one like G, Em, Bb or F#m.")
        mode = match[3] or "major"
        minor = mode == "m" or mode.lower().startswith("min")
        fifths = _fifths_above_c(match[1], match[2]) - 3 * minor
        return cls(fifths if abs(fifths) <= 7 else (fifths + 6) % 12 - 6, minor, onset)

    @classmethod
    def from_tonic(cls, tonic: int, minor: bool = False, onset: int = 0) -> "Key":
        """Return the key on a pitch class (0 is C), spelt with the fewest accidentals."""
        return cls((tonic * 7 - 3 * minor + 5) % 12 - 5, minor, onset)

    @property
    def tonic(self) -> int:
        """The tonic's pitch class: 0 is C."""
        return (self.fifths + 3 * self.minor) * 7 % 12

    @property
    def name(self) -> str:
        """The spelling that `parse` reads: `G`, `Bbm`."""
        sharps, letter = divmod(self.fifths + 3 * self.minor + 1, 7)
        return _LINE_OF_FIFTHS[letter] + "#" * sharps + "b" * -sharps + "m" * self.minor

    @property
    def scale(self) -> frozenset[int]:
        """The seven pitch classes of the signature."""
        return frozenset((self.fifths + step) * 7 % 12 for step in range(-1, 6))


@dataclass(frozen=True, slots=True)
class Meter:
    """A time signature. A bar starts at tick `onset`, even if that cuts the bar before it short."""

    numerator: int = 4
    denominator: int = 4
    onset: int = 0

    @classmethod
    def parse(cls, name: str) -> "Meter":
        """Read `3/4`."""
        match = re.fullmatch(r"([1-9][0-9]?)\s*/\s*(1|2|4|8|16|32|64)", name.strip())
        if not match:
            raise MmsongError(f"{name!r} is not a metre. Write one like 4/4, 3/4 or 6/8.")
        return cls(int(match[1]), int(match[2]))

    @property
    def name(self) -> str:
        """The spelling that `parse` reads."""
        return f"{self.numerator}/{self.denominator}"

    @property
    def compound(self) -> bool:
        """Whether a beat divides in three, as in 6/8."""
        return self.numerator > 3 and self.numerator % 3 == 0

    def bar_ticks(self, ticks_per_quarter: int) -> int:
        """Return the length of a full bar in ticks."""
        return max(1, 4 * ticks_per_quarter * self.numerator // self.denominator)

    def beat_ticks(self, ticks_per_quarter: int) -> int:
        """Return the length of a beat in ticks: a quarter in 3/4, a dotted quarter in 6/8."""
        return max(1, 4 * ticks_per_quarter * (3 if self.compound else 1) // self.denominator)

    def strength(self, position: int, ticks_per_quarter: int) -> int:
        """Return the metrical weight of a position, which is in ticks from the bar line.

        It is 5 on the downbeat, 4 mid-bar (with four or more beats), 3 on another beat, 2 on a beat's division, 1 on
        half of that, and 0 elsewhere.
        """
        bar, beat = self.bar_ticks(ticks_per_quarter), self.beat_ticks(ticks_per_quarter)
        parts = 3 if self.compound else 2
        if position % beat == 0:
            return 5 if position == 0 else 4 if 2 * position == bar and bar >= 4 * beat else 3
        return 2 if position * parts % beat == 0 else 1 if position * parts * 2 % beat == 0 else 0
