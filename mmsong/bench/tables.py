"""Tables of results, and the bootstrap behind their intervals.

A cell pools what all the songs had to count. Its interval holds the middle 95% of that figure over songs drawn with
replacement, since the lines of one song are not independent.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mmsong.metrics.ratio import Ratio

RESAMPLES = 2000

Measures = Mapping[str, Ratio]
Scores = Mapping[str, Measures | None]
"""Each song's measures by its name; None where the system failed."""


@dataclass(frozen=True)
class Cell:
    """A figure and its interval; a single song gives no interval. `count` is how many things were counted."""

    value: float
    low: float | None = None
    high: float | None = None
    count: int | None = None


@dataclass(frozen=True)
class Row:
    """A row whose `kind` is system, floor, human, difference or published. `failed` songs count among `songs`."""

    label: str
    kind: str
    cells: dict[str, Cell]
    songs: int | None = None
    failed: int | None = None


@dataclass(frozen=True)
class Table:
    """A table of rows. `columns` maps each measure's key to its heading. `plot` is `bars`, `heat` or nothing."""

    key: str
    title: str
    note: str
    columns: Mapping[str, str]
    rows: list[Row] = field(default_factory=list)
    plot: str | None = None

    @property
    def filled(self) -> dict[str, str]:
        """The columns that some row has a figure in."""
        return {key: heading for key, heading in self.columns.items() if any(key in row.cells for row in self.rows)}

    @property
    def plotted(self) -> bool:
        """Whether it has a plot, and figures to draw in it."""
        return bool(self.plot and self.filled)


def draws(songs: int, resamples: int = RESAMPLES) -> np.ndarray:
    """Draw song indices (resamples, songs). The draws are fixed, so two rows of the same songs are paired."""
    return np.random.default_rng(0).integers(songs, size=(resamples, songs))


def cell(value: float, resampled: np.ndarray, songs: int, count: int | None = None) -> Cell:
    """Make a cell whose interval is the middle 95% of the resampled values that are not NaN."""
    defined = resampled[~np.isnan(resampled)]
    if songs < 2 or not len(defined):
        return Cell(float(value), count=count)
    low, high = np.percentile(defined, [2.5, 97.5]).tolist()
    return Cell(float(value), low, high, count)


def row(label: str, kind: str, scores: Scores, floor: Scores | None = None) -> Row:
    """Pool the songs' measures. With `floor`, a failed song takes the floor's figures, so giving up gains nothing."""
    measures = _filled(scores, floor)
    cells = {}
    for key in _keys(measures):
        ratios = [song.get(key, Ratio()) for song in measures]
        if count := sum(ratio.count for ratio in ratios):
            cells[key] = cell(*_pooled(ratios), sum(bool(ratio.count) for ratio in ratios), count)
    return Row(label, kind, cells, len(scores), sum(song is None for song in scores.values()))


def difference(label: str, first: Scores, second: Scores, floor: Scores | None = None) -> Row:
    """Subtract the second row from the first, over the songs that have a figure in both. The draws are paired."""
    names = [name for name in first if name in second]
    sides = [_filled({name: scores[name] for name in names}, floor) for scores in (first, second)]
    cells = {}
    for key in _keys(sides[0]):
        ratios = [(a.get(key, Ratio()), b.get(key, Ratio())) for a, b in zip(*sides, strict=True)]
        if pairs := [(a, b) for a, b in ratios if a.count and b.count]:
            (a, a_drawn), (b, b_drawn) = (_pooled(side) for side in zip(*pairs, strict=True))
            cells[key] = cell(a - b, a_drawn - b_drawn, len(pairs))
    return Row(label, "difference", cells, len(names), sum(first[x] is None or second[x] is None for x in names))


def published(label: str, **values: float) -> Row:
    """Make a row of figures from a paper."""
    return Row(label, "published", {key: Cell(value) for key, value in values.items()})


def _filled(scores: Scores, floor: Scores | None) -> list[Measures]:
    """Give each failed song the floor's figures, unless every song failed: such a row has no figures at all."""
    floor = floor if floor and any(song is not None for song in scores.values()) else {}
    return [floor.get(name) or {} if song is None else song for name, song in scores.items()]


def _keys(measures: Sequence[Measures]) -> list[str]:
    return list(dict.fromkeys(key for song in measures for key in song))


def _pooled(ratios: Sequence[Ratio]) -> tuple[float, np.ndarray]:
    totals, counts = np.array([(ratio.total, ratio.count) for ratio in ratios], dtype=float).T
    drawn = draws(len(ratios))
    with np.errstate(invalid="ignore"):
        return totals.sum() / counts.sum(), totals[drawn].sum(1) / counts[drawn].sum(1)
