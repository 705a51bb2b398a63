"""The emotion labels, and a rule that finds the sections of a song that comes without them."""

from collections import Counter
from itertools import groupby

import numpy as np

from mmsong.song.song import Line, Song

EMOTIONS = ("neutral", "negative", "positive")


def wording(line: Line) -> str:
    """Return a line's words without case, spaces or punctuation, so that a line equals its repeat."""
    return "".join(filter(str.isalnum, line.text.lower()))


def find_sections(song: Song) -> list[str]:
    """Label each run of two or more lines that all recur as `chorus`, and the other lines as `verse`.

    Lines are compared by their words or, without words, by their pitches. Pop songs repeat verses too, so where most
    lines of a melody recur, a chorus must also lie higher than the song's mean pitch.
    """
    marks = [wording(line) or tuple(note.pitch for note in line.notes) for line in song.lines]
    counts = Counter(marks)
    chorus = np.array([counts[mark] > 1 for mark in marks])
    if song.has_melody and all(line.notes for line in song.lines) and chorus.mean() > 0.6:
        heights = np.array([np.mean([note.pitch for note in line.notes]) for line in song.lines])
        chorus &= np.convolve(np.pad(heights - heights.mean(), 1), np.ones(3), "valid") > 0
    runs = [list(run) for _, run in groupby(chorus)]
    return ["chorus" if flag and len(run) > 1 else "verse" for run in runs for flag in run]
