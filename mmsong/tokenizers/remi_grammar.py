"""REMI-Aligned's grammar, and a cursor that tracks the time and the note while tokens are read."""

from dataclasses import dataclass, fields
from enum import IntEnum
from operator import attrgetter

from mmsong.song import Meter


class Kind(IntEnum):
    """The kinds of token. `PAD` also stands for "before the first token"."""

    PAD = 0
    SEQ = 1
    BAR = 2
    METER = 3
    BEAT = 4
    PITCH = 5
    DURATION = 6
    ALIGN = 7
    EOS = 8


FOLLOWERS: dict[Kind, tuple[Kind, ...]] = {
    Kind.PAD: (Kind.SEQ,),
    Kind.SEQ: (Kind.BAR, Kind.BEAT, Kind.EOS),
    Kind.BAR: (Kind.BAR, Kind.METER, Kind.BEAT, Kind.SEQ),
    Kind.METER: (Kind.BAR, Kind.BEAT),
    Kind.BEAT: (Kind.PITCH, Kind.BAR),
    Kind.PITCH: (Kind.DURATION,),
    Kind.DURATION: (Kind.DURATION, Kind.ALIGN, Kind.BAR, Kind.BEAT),
    Kind.ALIGN: (Kind.SEQ, Kind.BAR, Kind.BEAT),
    Kind.EOS: (),
}
"""The decoder refuses anything else, and the sampling mask narrows this table further."""


@dataclass(slots=True)
class Cursor:
    """The state after some tokens. Times are in steps from the first bar line.

    `onset`, `end` and `pitch` are the latest note's; `previous_pitch` is the one before. `syllable` counts the
    `ALIGN`s so far, `melisma` the notes since the last one, and `line_onset` is None until a line's first note.
    """

    grid: int
    meter: Meter | None = None
    kind: Kind = Kind.PAD
    bars: int = 0
    bar_start: int = 0
    onset: int = 0
    end: int = 0
    duration: int = 0
    pitch: int = 0
    previous_pitch: int = 0
    syllable: int = 0
    melisma: int = 0
    line_onset: int | None = None

    @property
    def bar_length(self) -> int:
        """The steps in a bar. An unknown metre counts as 4/4."""
        return self.meter.bar_ticks(self.grid) if self.meter else 4 * self.grid

    @property
    def bar_end(self) -> int:
        """Where the next bar starts."""
        return self.bar_start + self.bar_length

    def copy(self) -> "Cursor":
        """Return an independent copy."""
        return Cursor(*_STATE(self))

    def advance(self, kind: Kind, value: int) -> None:
        """Move past one token."""
        if kind is Kind.BEAT:
            self.onset = self.bar_start + value
        elif kind is Kind.PITCH:
            self.previous_pitch, self.pitch = self.pitch, value
            self.melisma += 1
            if self.line_onset is None:
                self.line_onset = self.onset
        elif kind is Kind.DURATION:
            self.end = (self.end if self.kind is Kind.DURATION else self.onset) + value
            self.duration = self.end - self.onset
        elif kind is Kind.ALIGN:
            self.syllable += 1
            self.melisma = 0
        elif kind is Kind.BAR:
            if self.bars:
                self.bar_start = self.onset if self.kind is Kind.BEAT else self.bar_end
            self.bars += 1
        elif kind is Kind.SEQ:
            self.line_onset = None
        self.kind = kind


_STATE = attrgetter(*(field.name for field in fields(Cursor)))
