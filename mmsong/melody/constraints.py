"""Which tokens may come next. Whatever is drawn, the line can be finished, so there are no retries.

Times are in steps from the song's first bar line, and pitches are the model's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from mmsong.tokenizers.remi_aligned import RemiAligned
from mmsong.tokenizers.remi_grammar import FOLLOWERS, Cursor, Kind

_NEVER = 2**40


@dataclass(frozen=True)
class Limits:
    """What one line must keep to.

    Its first note starts from `earliest` to `latest`, and its last ends by `deadline`. `rests[i]` is the longest rest
    before syllable i, and `melisma_rest` within a syllable. `closing` pitches, if any, are for the last syllable,
    which then has one note. With `tidy`, notes start and end on sixteenths or on eighth triplets, as `earliest`,
    `latest` and `deadline` must; a line with a deadline keeps to sixteenths, and a melisma never repeats a pitch.
    """

    pitches: Sequence[int]
    earliest: int
    latest: int
    rests: Sequence[int]
    melisma: int
    melisma_rest: int = 0
    deadline: int | None = None
    closing: Sequence[int] = ()
    tidy: bool = False


@cache
def _known(tokenizer: RemiAligned, tidy: bool) -> dict[tuple[int, ...], list[int]]:
    """The situations that masks with these settings have met."""
    return {}


class Mask:
    """The grammar's table, narrowed by a line's limits. `first` is the song-wide index of its first syllable."""

    def __init__(self, tokenizer: RemiAligned, limits: Limits, first: int) -> None:
        self.tokenizer, self.limits, self.first = tokenizer, limits, first
        self.sixteenth = tokenizer.grid // 4
        self.shortest = self.sixteenth if limits.tidy else 1
        self.deadline = _NEVER if limits.deadline is None else limits.deadline
        self.stop, self.known = first + len(limits.rests), _known(tokenizer, limits.tidy)
        self.pitches: dict[tuple[bool, int | None], list[int]] = {}

    def done(self, cursor: Cursor) -> bool:
        """Whether every syllable has its notes."""
        return cursor.syllable == self.stop

    def allowed(self, cursor: Cursor) -> list[int]:
        """The ids that may come next. Lines meet the same few situations, so each is worked out once."""
        left = self.stop - cursor.syllable - 1
        if cursor.kind is Kind.BEAT:
            moves = self.limits.tidy and cursor.melisma and len(self.limits.pitches) > 1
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
            pitches = (last and self.limits.closing) or self.limits.pitches
            self.pitches[last, barred] = [self.tokenizer.id(Kind.PITCH, x) for x in pitches if x != barred]
        return self.pitches[last, barred]

    def _starts(self, cursor: Cursor, left: int) -> tuple[int, ...]:
        """The first and last step of this bar at which the next note may start, and whether it may start later."""
        limits, bar_end = self.limits, cursor.bar_end
        if cursor.line_onset is None:
            low, high = limits.earliest, limits.latest
        elif cursor.melisma:
            full = cursor.melisma >= limits.melisma or bool(limits.closing and not left)
            low, high = cursor.end, -1 if full else cursor.end + limits.melisma_rest
        else:
            in_triplet = limits.tidy and (cursor.end - cursor.bar_start) % self.sixteenth
            low, high = cursor.end, cursor.end + (0 if in_triplet else limits.rests[cursor.syllable - self.first])
        high = min(high, self.deadline - (left + 1) * self.shortest)
        later = high >= max(low, bar_end) and (self.tokenizer.true_bars or cursor.kind is not Kind.BAR)
        return low - cursor.bar_start, min(high, bar_end - 1) - cursor.bar_start, later

    def _onsets(self, low: int, high: int, later: int) -> np.ndarray:
        kinds, values = self.tokenizer.kinds, self.tokenizer.values
        beats = (kinds == Kind.BEAT) & (values >= low) & (values <= high)
        if self.limits.tidy:
            beats &= (values % self.sixteenth == 0) | (values == low)
        return beats | (kinds == Kind.ALIGN) | ((kinds == Kind.BAR) & bool(later))

    def _ends(self, cursor: Cursor, left: int) -> tuple[int, ...]:
        """The note's step in its quarter, its longest duration, and whether triplets are possible."""
        grid, last = self.tokenizer.grid, self.deadline - left * self.shortest
        if not self.tokenizer.true_bars:
            last = min(last, cursor.bar_end + cursor.bar_length - grid)  # No bar may pass without an onset.
        simple = cursor.bar_length % grid == 0 and not (cursor.meter and cursor.meter.compound)
        triplets = simple and grid % 3 == 0 and self.limits.deadline is None
        return (
            (cursor.onset - cursor.bar_start) % grid,
            min(last - cursor.onset, self.tokenizer.durations[-1]),
            triplets,
        )

    def _durations(self, start: int, longest: int, triplets: int) -> np.ndarray:
        kinds, values = self.tokenizer.kinds, self.tokenizer.values
        durations = (kinds == Kind.DURATION) & (values <= longest)
        if not self.limits.tidy:
            return durations
        straight = (start + values) % self.sixteenth == 0
        if not triplets or (start and start % self.sixteenth == 0):
            return durations & straight
        return durations & (((start + values) % (self.tokenizer.grid // 3) == 0) | (straight & (start == 0)))
