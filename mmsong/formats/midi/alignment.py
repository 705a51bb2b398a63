"""Matching the ticks of lyrics to the onsets of notes.

Karaoke lyrics are often tapped in by hand, or set a little early on purpose, so a match allows for one
steady lag and some scatter around it.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import median_low
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Fit:
    """`lag` is in ticks, from lyric to note. `hit` is the share of lyrics on a note; `cover`, of notes with a lyric."""

    lag: int = 0
    hit: float = 0
    cover: float = 0

    @property
    def score(self) -> float:
        """Their harmonic mean, in which a lyric without a note counts for more than a note without a lyric."""
        return 3 * self.hit * self.cover / (self.hit + 2 * self.cover) if self.hit else 0.0


_worth = attrgetter("worth")


class _Chain(NamedTuple):
    """A run of pairs that ends with `lyric` on `note`."""

    worth: float
    note: int
    lyric: int
    before: "_Chain | None"


def nearest(onsets: Sequence[int], tick: int) -> int:
    """Return the index of the onset nearest to a tick."""
    index = bisect_left(onsets, tick)
    return index - (index == len(onsets) or (index > 0 and tick - onsets[index - 1] <= onsets[index] - tick))


def fit(ticks: Sequence[int], onsets: Sequence[int], quarter: int, lag: int | None = None) -> Fit:
    """Measure how well sorted lyrics sit on sorted notes. Within a 32nd is a hit, and beyond a 16th a miss.

    Notes more than two quarters outside the lyrics' span, such as an introduction, count a quarter as much.
    """
    if not ticks or not onsets:
        return Fit()
    if lag is None:
        lag = median_low(onsets[nearest(onsets, tick)] - tick for tick in ticks)
        lag = lag if abs(lag) <= quarter / 2 else 0
    credit: dict[int, float] = {}
    for tick in ticks:
        index = nearest(onsets, tick + lag)
        distance = abs(onsets[index] - tick - lag) / quarter
        credit[index] = max(credit.get(index, 0), min(1, 2 - 8 * distance))
    inside = bisect_left(onsets, ticks[-1] + 2 * quarter) - bisect_left(onsets, ticks[0] - 2 * quarter)
    hits = sum(credit.values())
    return Fit(lag, hits / len(ticks), hits / (inside + (len(onsets) - inside) / 4))


def pair(ticks: Sequence[int], onsets: Sequence[int], quarter: int) -> list[int | None]:
    """Give each lyric the index of a note of its own, or None, keeping their order and minimising the distances.

    A lyric is less than a quarter note from its note. Time is linear, as each tries only the five nearest.
    """
    chains = {-1: _Chain(0.0, -1, -1, None)}  # The best that ends on each note still in reach, and on any before.
    for number, tick in enumerate(ticks if onsets else ()):
        middle = nearest(onsets, tick)
        first = max(0, middle - 2)
        settled = max((chain for chain in chains.values() if chain.note < first), key=_worth)
        chains = {settled.note: settled} | {note: chain for note, chain in chains.items() if note >= first}
        for index in reversed(range(first, min(len(onsets), middle + 3))):
            before = max((chain for chain in chains.values() if chain.note < index), key=_worth)
            gain = 1 - (abs(onsets[index] - tick) / quarter) ** 0.5
            if gain > 0 and (index not in chains or before.worth + gain > chains[index].worth):
                chains[index] = _Chain(before.worth + gain, index, number, before)
    notes: list[int | None] = [None] * len(ticks)
    last = max(chains.values(), key=_worth)
    while last.before:
        notes[last.lyric], last = last.note, last.before
    return notes
