"""Ticks to seconds, for many ticks at once."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmsong.song import Song


def seconds(song: Song, ticks: ArrayLike) -> NDArray[np.float64]:
    """Return `Song.seconds` of each tick, in an array of the same shape."""
    last = np.max(ticks)
    changes = [tempo for tempo in song.tempos if tempo.onset < last]
    edges = np.array([0, *(tempo.onset for tempo in changes), last])
    pace = np.array([60 / bpm for bpm in (120, *(tempo.bpm for tempo in changes))]) / song.ticks_per_quarter
    return np.interp(np.asarray(ticks), edges, np.concatenate([[0], np.cumsum(np.diff(edges) * pace)]))
