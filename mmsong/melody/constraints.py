"""Decides which tokens may come next. The line can be finished whichever is drawn, so decoding never retries.

Times are in tokenizer steps from the first bar line. Pitches are transposed to the model's key.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from mmsong.tokenizers.remi_aligned import RemiAligned
from mmsong.tokenizers.remi_grammar import FOLLOWERS, Cursor, Kind

_NEVER = 2**40


@dataclass(frozen=True)
class TimeWindow:
    """The first and last step at which a line may start, and the step by which it must end.

    A line `among_kept` lines keeps to sixteenths, which the kept song's ticks can always express.
    """

    earliest: int
    latest: int
    deadline: int | None = None
    among_kept: bool = False


@dataclass(frozen=True)
class LineConstraints:
    """The hard constraints on one line.

    `rests[i]` is the longest rest before syllable i, and `melisma_rest` the longest within a syllable. `melisma` is the
    most notes of a syllable. With `closing` pitches, the last syllable has one note, on one of them. With `tidy`, notes
    start and end on sixteenths or eighth triplets, as the `window` must. A melisma then never repeats a pitch.
    """

    pitches: Sequence[int]
    window: TimeWindow
    rests: Sequence[int]
    melisma: int
    melisma_rest: int = 0
    closing: Sequence[int] = ()
    tidy: bool = False


@cache
def _known(tokenizer: RemiAligned, tidy: bool) -> dict[tuple[int, ...], list[int]]:
    """Return the cache of allowed ids that all masks with these settings share."""
    return {}


class TokenMask:
    """Narrows the tokenizer's grammar by a line's constraints. `first` is its first syllable's index in the song."""

    def __init__(self, tokenizer: RemiAligned, constraints: LineConstraints, first: int) -> None:
        self.tokenizer, self.constraints, self.first = tokenizer, constraints, first
        self.sixteenth = tokenizer.grid // 4
        self.shortest = self.sixteenth if constraints.tidy else 1
        self.deadline = _NEVER if constraints.window.deadline is None else constraints.window.deadline
        self.stop, self.known = first + len(constraints.rests), _known(tokenizer, constraints.tidy)
        self.pitches: dict[tuple[bool, int | None], list[int]] = {}

    def done(self, cursor: Cursor) -> bool:
        """Tell whether every syllable has its notes."""
        return cursor.syllable == self.stop

    def allowed(self, cursor: Cursor) -> list[int]:
        """Return the ids that may come next."""
        left = self.stop - cursor.syllable - 1
        if cursor.kind is Kind.BEAT:
            moves = self.constraints.tidy and cursor.melisma and len(self.constraints.pitches) > 1
            return self._pitches(not left, cursor.pitch if moves else None)
        rule: Callable[..., np.ndarray]
        rule, arguments = (
            (self._durations, self._ends(cursor, left))
            if cursor.kind is Kind.PITCH
            else (self._onsets, self._starts(cursor, left))
        )
        if (key := (cursor.kind, *arguments)) not in self.known:
            flags = np.isin(self.tokenizer.kinds, FOLLOWERS[cursor.kind]) & rule(*arguments)
            self.known[key] = np.flatnonzero(flags).tolist()
        return self.known[key]

    def _pitches(self, last: bool, barred: int | None) -> list[int]:
        if (last, barred) not in self.pitches:
            pitches = (last and self.constraints.closing) or self.constraints.pitches
            self.pitches[last, barred] = [self.tokenizer.id(Kind.PITCH, x) for x in pitches if x != barred]
        return self.pitches[last, barred]

    def _starts(self, cursor: Cursor, left: int) -> tuple[int, ...]:
        """Return the first and last step of this bar at which a note may start, and whether it may start later."""
        constraints, bar_end = self.constraints, cursor.bar_end
        if cursor.line_onset is None:
            low, high = constraints.window.earliest, constraints.window.latest
        elif cursor.melisma:
            full = cursor.melisma >= constraints.melisma or bool(constraints.closing and not left)
            low, high = cursor.end, -1 if full else cursor.end + constraints.melisma_rest
        else:
            in_triplet = constraints.tidy and (cursor.end - cursor.bar_start) % self.sixteenth
            low, high = cursor.end, cursor.end + (0 if in_triplet else constraints.rests[cursor.syllable - self.first])
        spare = self._triplet_time(cursor.end - cursor.bar_start) if cursor.melisma and constraints.tidy else 0
        high = min(high, self.deadline - (left + 1) * self.shortest - int(spare))
        later = high >= max(low, bar_end) and (self.tokenizer.true_bars or cursor.kind is not Kind.BAR)
        return low - cursor.bar_start, min(high, bar_end - 1) - cursor.bar_start, later

    def _triplet_time(self, steps: np.ndarray | int) -> np.ndarray:
        """Return the steps by which the triplets from each step to the next beat outlast as many sixteenths."""
        grid, third = self.tokenizer.grid, self.tokenizer.grid // 3
        return np.where(steps % self.sixteenth, -steps % grid // third * (third - self.sixteenth), 0)

    def _onsets(self, low: int, high: int, later: int) -> np.ndarray:
        kinds, values = self.tokenizer.kinds, self.tokenizer.values
        beats = (kinds == Kind.BEAT) & (values >= low) & (values <= high)
        if self.constraints.tidy:
            beats &= (values % self.sixteenth == 0) | (values == low)
        return beats | (kinds == Kind.ALIGN) | ((kinds == Kind.BAR) & bool(later))

    def _ends(self, cursor: Cursor, left: int) -> tuple[int, ...]:
        """Return the note's step within its quarter, its longest duration, and whether triplets are possible."""
        grid, last = self.tokenizer.grid, self.deadline - left * self.shortest
        if not self.tokenizer.true_bars:
            last = min(last, cursor.bar_end + cursor.bar_length - grid)  # No bar may pass without an onset.
        simple = cursor.bar_length % grid == 0 and not (cursor.meter and cursor.meter.compound)
        triplets = simple and grid % 3 == 0 and not self.constraints.window.among_kept
        return (
            (cursor.onset - cursor.bar_start) % grid,
            min(last - cursor.onset, self.tokenizer.durations[-1]),
            triplets,
        )

    def _durations(self, start: int, longest: int, triplets: int) -> np.ndarray:
        kinds, values = self.tokenizer.kinds, self.tokenizer.values
        durations = (kinds == Kind.DURATION) & (values <= longest)
        if not self.constraints.tidy:
            return durations
        straight = (start + values) % self.sixteenth == 0
        if not triplets or (start and start % self.sixteenth == 0):
            return durations & straight
        third = self.tokenizer.grid // 3
        in_time = ((start + values) % third == 0) & (values + self._triplet_time(start + values) <= longest)
        return durations & (in_time | (straight & (start % third > 0 or start == 0)))
