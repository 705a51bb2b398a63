"""Converting a performance from seconds to ticks, given its annotated beats."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

QUARTER = 480

_GRIDS = {4: 0.0, 3: 0.03, 6: 0.06, 8: 0.08}
"""Divisions of a beat, and the error (in beats) that each must save to be preferred over sixteenths."""


class Beats:
    """A clock that counts beats, running on at the usual tempo before the first and after the last."""

    def __init__(self, seconds: Sequence[float]) -> None:
        self.period = float(np.median(np.diff(seconds)))
        reach = 10_000
        self._seconds = [seconds[0] - reach * self.period, *seconds, seconds[-1] + reach * self.period]
        self._counts = [-reach, *range(len(seconds)), len(seconds) - 1 + reach]

    def at(self, seconds: Sequence[float]) -> list[float]:
        """Return the beat position of each time in seconds. The first annotated beat is 0."""
        return list(np.interp(seconds, self._seconds, self._counts).tolist())


def quantise(onsets: Sequence[float], ends: Sequence[float]) -> list[tuple[int, int]]:
    """Return the first and last tick of notes that are timed in beats. A note keeps at least one step.

    Each beat takes the plainest division that fits its onsets, so triplets survive, and never mix with
    sixteenths inside one beat.
    """
    by_beat = defaultdict(set)
    for onset in onsets:
        by_beat[int(onset // 1)].add(round(onset % 1, 2))
    grids = {beat: _division(places) for beat, places in by_beat.items()}

    def step(beat: float) -> int:
        return QUARTER // grids.get(int(beat // 1), 4)

    def snap(beat: float) -> int:
        return round(beat * QUARTER / step(beat)) * step(beat)

    starts = [snap(onset) for onset in onsets]
    return [(start, max(snap(end), start + step(start / QUARTER))) for start, end in zip(starts, ends, strict=True)]


def _division(places: set[float]) -> int:
    def cost(parts: int) -> float:
        return _GRIDS[parts] + max(abs(place - round(place * parts) / parts) for place in places)

    return min(_GRIDS, key=cost)
