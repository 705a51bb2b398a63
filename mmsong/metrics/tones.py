"""Whether a melody follows the tones of its words, in Mandarin and Cantonese.

Conventions
-----------
A transition is two neighbouring syllables of a line that both have a tone. Its interval runs from the last note of
the first to the first note of the second. Tones are the dictionary's, without sandhi. Every measure gives a `Ratio`,
which is empty in a language that it does not cover. Words without notes are an error. Pass `prosody` to save
analysing the song again.

A melody on one pitch has no contrary motion, so report `parallel_motion` beside it.
"""

from collections.abc import Sequence
from itertools import pairwise

from mmsong import languages
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import Analysis, analysed, require_notes
from mmsong.song import Song

_GRADES = (1.0, 0.5, 0.2)


def tone_fit(song: Song, prosody: Analysis | None = None) -> Ratio:
    """Return the mean grade of Mandarin transitions by ReLyMe's table: 1 good, 0.5 acceptable, 0.2 poor, else 0."""
    require_notes(song)
    if not (table := languages.rules(song.language).tone_intervals):
        return Ratio()
    return Ratio.of(_grade(table[a - 1][b - 1], interval) for a, b, interval in _transitions(song, prosody))


def contrary_motion(song: Song, prosody: Analysis | None = None) -> Ratio:
    """Return the share of rises and falls of tone on which the melody goes the other way."""
    return Ratio.of(way < 0 for way in _agreements(song, prosody))


def parallel_motion(song: Song, prosody: Analysis | None = None) -> Ratio:
    """Return the share of rises and falls of tone on which the melody goes the same way."""
    return Ratio.of(way > 0 for way in _agreements(song, prosody))


def agreement(language: str, first: int, second: int, interval: int) -> int:
    """Return a number above 0 if an interval follows two tones, below 0 if it opposes them, and otherwise 0."""
    heights = languages.rules(language).tone_heights
    return (heights[second] - heights[first]) * interval if first in heights and second in heights else 0


def _grade(ranges: Sequence[tuple[int, int]], interval: int) -> float:
    return next((grade for grade, (low, high) in zip(_GRADES, ranges, strict=True) if low <= interval <= high), 0.0)


def _transitions(song: Song, prosody: Analysis | None) -> list[tuple[int, int, int]]:
    """List each transition's first tone, second tone and interval in semitones."""
    return [
        (first.tone, second.tone, b.notes[0].pitch - a.notes[-1].pitch)
        for line in analysed(song, prosody)
        for (a, first), (b, second) in pairwise(line)
        if first.tone and second.tone
    ]


def _agreements(song: Song, prosody: Analysis | None) -> list[int]:
    """List the `agreement` of each transition on which the height of the tone changes."""
    require_notes(song)
    heights = languages.rules(song.language).tone_heights
    if not heights:
        return []
    return [
        agreement(song.language or "", first, second, interval)
        for first, second, interval in _transitions(song, prosody)
        if first in heights and second in heights and heights[first] != heights[second]
    ]
