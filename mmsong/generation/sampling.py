"""Temperature and nucleus (top-p) sampling. The nucleus keeps the id whose probability crosses `top_p`."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, chain

import numpy as np
from numpy.typing import ArrayLike

from mmsong.errors import MmsongError

Choice = tuple[int, list[int], int]
"""A row of logits, the ids that the constraints allow there, and how many times to draw among them (0 or more)."""
Answer = tuple[float, list[int]]
"""The negative log of the allowed ids' total probability, in nats, and the ids that were drawn."""


def check_sampling(temperature: float, top_p: float) -> None:
    """Refuse a temperature or a top-p that cannot be sampled with."""
    if not 0 <= temperature < math.inf:
        raise MmsongError(f"the temperature is {temperature}. Give 0 or more; about 1 is usual.")
    if not 0 < top_p <= 1:
        raise MmsongError(f"top-p is {top_p}. Give a number above 0, up to 1.")


def sample(logits: ArrayLike, temperature: float, top_p: float, uniform: Callable[[int], ArrayLike]) -> np.ndarray:
    """Draw one id for each row of `logits` (rows, vocabulary). An id at minus infinity is never drawn.

    `uniform(n)` gives n random numbers from 0 to 1, as `Generator.random` does. Temperature 0 takes the likeliest id.
    """
    scores = np.asarray(logits)
    if temperature < 1e-6:
        return scores.argmax(1)
    ids = (-scores).argsort(1)
    ranked = np.take_along_axis(scores, ids, 1).astype(float)
    return ids[range(len(ids)), _draw(ranked - ranked[:, :1], np.asarray(uniform(len(ids))), temperature, top_p)]


def choose(
    scores: np.ndarray, choices: Sequence[Choice], points: np.ndarray, temperature: float, top_p: float
) -> list[Answer]:
    """Sample among each choice's allowed ids, given log-probabilities (rows, vocabulary) and a random point a draw.

    Only the allowed ids are sorted. Sums run from left to right, so no answer depends on the other choices.
    """
    rows, allowed, draws = zip(*choices, strict=True)
    sizes, each = np.array([len(ids) for ids in allowed]), np.arange(len(choices))[:, None]
    real = np.arange(sizes.max()) < sizes[:, None]
    ids, ranked = np.zeros(real.shape, dtype=int), np.full(real.shape, np.inf)
    ids[real] = listed = np.fromiter(chain.from_iterable(allowed), int)
    ranked[real] = -scores[np.repeat(rows, sizes), listed]
    order = ranked.argsort(1, kind="stable")
    ids, ranked = ids[each, order], ranked[each, order]
    gaps = ranked[:, :1] - ranked
    penalties = ranked[:, 0] - np.log(np.exp(gaps).cumsum(1)[:, -1])

    drawing = np.repeat(each, draws)
    drawn = ids[drawing, _draw(gaps[drawing], points, temperature, top_p)].tolist()
    return [
        (penalty, drawn[stop - count : stop])
        for penalty, count, stop in zip(penalties.tolist(), draws, accumulate(draws), strict=True)
    ]


def _draw(gaps: np.ndarray, points: np.ndarray, temperature: float, top_p: float) -> np.ndarray:
    """Return the rank that each point picks. A row of `gaps` holds sorted logits, less the largest of them."""
    totals = np.exp(gaps / min(max(temperature, 1e-30), 1e6)).cumsum(1)
    nucleus = np.where(totals >= top_p * totals[:, -1:], totals, np.inf).min(1)
    return (totals < (points * nucleus)[:, None]).sum(1)
