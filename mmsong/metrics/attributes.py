"""The twelve attributes of a line's melody that CSL-L2M (Chai and Wang, 2025) uses as controls.

Conventions
-----------
The values are the authors' own, quirks included. Time is in steps of a 64th note; an onset and a duration are each
rounded by themselves, a duration to at least one step. Melisma notes count as notes, intervals stay inside the line,
and nothing is weighted by duration.

======  =====================================================================================================
PM      mean pitch
PV      standard deviation of the pitches
PR      highest pitch minus lowest
DMM     share of intervals that rise
AA      share of intervals of 0, 3, 4, 7 or 10 to 14 semitones
CM      share of intervals of one semitone
DM      mean duration
DV      standard deviation of the durations
DR      longest duration minus shortest
MCD     share of notes that are eighths
ND      notes a step, from the first onset to the last; bars in which no note starts are left out of that span
Align   syllables a note: 1 means no melisma
======  =====================================================================================================

A line of one note has 0 for the three interval shares, and its own duration as the span of ND.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mmsong.errors import MmsongError
from mmsong.song import Line, Song

NAMES = ("PM", "PV", "PR", "DMM", "AA", "CM", "DM", "DV", "DR", "MCD", "ND", "Align")
STEPS_PER_QUARTER = 16

_EIGHTH = STEPS_PER_QUARTER // 2
_ARPEGGIO = frozenset({0, 3, 4, 7, 10, 11, 12, 13, 14})


def line_attributes(song: Song) -> NDArray[np.float64]:
    """Return the raw values, shaped (lines, 12), in the order of `NAMES`. A line without notes is an error."""
    if not all(line.notes for line in song.lines):
        raise MmsongError("line attributes describe a melody, and this song has none. Give one with notes.")
    return np.array([_attributes(song, line) for line in song.lines], dtype=np.float64).reshape(-1, len(NAMES))


def _attributes(song: Song, line: Line) -> list[float]:
    notes = line.notes
    pitches = np.array([note.pitch for note in notes])
    durations = np.array([max(1, _steps(song, note.duration)) for note in notes])
    intervals = [b.pitch - a.pitch for a, b in pairwise(notes)]
    moves = max(1, len(intervals))
    span = sum(_distance(song, a.onset, b.onset) for a, b in pairwise(notes)) or durations.sum()
    return [
        pitches.mean(),
        pitches.std(),
        np.ptp(pitches),
        sum(interval > 0 for interval in intervals) / moves,
        sum(abs(interval) in _ARPEGGIO for interval in intervals) / moves,
        sum(abs(interval) == 1 for interval in intervals) / moves,
        durations.mean(),
        durations.std(),
        np.ptp(durations),
        np.mean(durations == _EIGHTH),
        len(notes) / span,
        len(line.syllables) / len(notes),
    ]


def _steps(song: Song, ticks: int) -> int:
    return round(ticks * STEPS_PER_QUARTER / song.ticks_per_quarter)


def _distance(song: Song, earlier: int, later: int) -> int:
    """Return the steps from one onset to the next, less the whole bars between them."""
    start, end = _steps(song, earlier), _steps(song, later)
    meter, position = song.locate(round(start * song.ticks_per_quarter / STEPS_PER_QUARTER))
    bar = meter.bar_ticks(STEPS_PER_QUARTER)
    empty_bars = max(0, (_steps(song, position) + end - start) // bar - 1)
    return end - start - empty_bars * bar
