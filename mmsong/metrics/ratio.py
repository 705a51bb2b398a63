"""`Ratio`, the result of most measures: a total over a count, kept apart so that songs can be pooled.

Conventions
-----------
A measure with nothing to count, such as stress fit in a song of monosyllables, gives the empty `Ratio()`. Its value
is NaN and it adds nothing to a pool, so it can pass for neither a good score nor a bad one.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ratio:
    """`total` over `count`. Adding two pools what they counted."""

    total: float = 0.0
    count: int = 0

    @classmethod
    def of(cls, scores: Iterable[float]) -> "Ratio":
        """Return the mean of some scores, or the share of some truths. A NaN is not counted."""
        counted = [score for score in scores if not math.isnan(score)]
        return cls(math.fsum(counted), len(counted))

    @property
    def value(self) -> float:
        """The quotient; NaN if nothing was counted."""
        return self.total / self.count if self.count else math.nan

    def __add__(self, other: "Ratio") -> "Ratio":
        return Ratio(self.total + other.total, self.count + other.count)


def pool(ratios: Iterable[Ratio]) -> Ratio:
    """Add up the ratios of many songs, so that each song weighs as much as its count.

    For an equal weight a song, use `Ratio.of(ratio.value for ratio in ratios)`.
    """
    return sum(ratios, Ratio())
