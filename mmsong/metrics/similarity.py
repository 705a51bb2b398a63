"""How near one melody is to another: PD, DD and MD as SongMASS (Sheng et al., 2021) defines them.

Conventions
-----------
A melody is a list of notes and rests, from its first note to its last. Lengths are floored to sixteenths and capped
at 33 quarters; a note lasts at least one sixteenth, and a shorter rest is dropped. Words, lines, metre and tempo play
no part. Nothing is transposed, so PD depends on key and octave: see `floors.in_key_of`.

PD and DD run from 0 to 1, and higher is nearer. MD is in semitones, and lower is nearer. Over many songs, take the
plain mean. A song without a melody is an error.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mmsong.errors import MmsongError
from mmsong.metrics.views import tune
from mmsong.song import Song

MAX_EIGHTHS = 20_000
"""The longest melody that MD takes, over an hour at 120 bpm: its cost is the product of the two lengths."""

_REST = 128
_LONGEST = 33 * 4


def pitch_distribution(reference: Song, estimate: Song) -> float:
    """Return PD: the overlap of the two histograms of pitch, with the rest as one more pitch."""
    return _overlap(_items(reference)[0], _items(estimate)[0])


def duration_distribution(reference: Song, estimate: Song) -> float:
    """Return DD: the overlap of the two histograms of length, rests included."""
    return _overlap(_items(reference)[1], _items(estimate)[1])


def melody_distance(reference: Song, estimate: Song) -> float:
    """Return MD: the cost of warping one pitch curve onto the other, for each eighth of the estimate.

    Each curve is sampled every eighth, holds its pitch through rests, and is centred on its own mean. A melody
    shorter than an eighth is an error.
    """
    curve = _curve(estimate)
    return _warp(_curve(reference), curve) / len(curve)


def scores(reference: Song, estimate: Song) -> dict[str, float]:
    """Return all three as papers print them: `pd` and `dd` in percent, and `md`."""
    return {
        "pd": 100 * pitch_distribution(reference, estimate),
        "dd": 100 * duration_distribution(reference, estimate),
        "md": melody_distance(reference, estimate),
    }


def check(song: Song) -> None:
    """Raise the error that `scores` would raise because of this song."""
    _curve(song)


def _items(song: Song) -> tuple[list[int], list[int]]:
    """Return the pitches, and the lengths in sixteenths, of the notes and rests."""
    notes = tune(song)
    rests = [0, *((b.onset - a.end) * 4 // song.ticks_per_quarter for a, b in pairwise(notes))]
    items = []
    for rest, note in zip(rests, notes, strict=True):
        if rest > 0:
            items.append((_REST, rest))
        items.append((note.pitch, max(1, note.duration * 4 // song.ticks_per_quarter)))
    return [pitch for pitch, _ in items], [min(length, _LONGEST) for _, length in items]


def _overlap(first: Sequence[int], second: Sequence[int]) -> float:
    a, b = Counter(first), Counter(second)
    return sum(min(a[key] * len(second), b[key] * len(first)) for key in a) / (len(first) * len(second))


def _curve(song: Song) -> NDArray[np.float64]:
    pitches, lengths = _items(song)
    eighths = sum(lengths) // 2
    if not 1 <= eighths <= MAX_EIGHTHS:
        raise MmsongError(f"the melody lasts {eighths:,} eighths, and MD takes 1 to {MAX_EIGHTHS:,}. Give one song.")
    held = [pitches[index - 1] if pitch == _REST else pitch for index, pitch in enumerate(pitches)]
    curve = np.repeat(np.array(held, dtype=np.float64), lengths)[: 2 * eighths : 2]
    return curve - curve.mean()


def _warp(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """Return the total cost of unconstrained dynamic time warping, a row at a time.

    A path enters a row at some column and then runs along it, so each cell is a running minimum over the entries.
    """
    rows, columns = sorted((first, second), key=len)
    above = np.full(len(columns) + 1, np.inf)
    above[0] = 0
    for value in rows:
        cost = np.abs(columns - value)
        along = cost.cumsum()
        entry = np.minimum(above[:-1], above[1:]) + cost
        above[0], above[1:] = np.inf, along + np.minimum.accumulate(entry - along)
    return float(above[-1])
