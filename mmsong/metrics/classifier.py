"""Whether a small classifier can tell written melodies from human ones, by their rhythm and their intervals.

Conventions
-----------
The features describe a passage of four lines by its onsets and pitches. They ignore the lengths of notes, which
transcribers record in different ways, and also the key, the tempo and the words. The classifier is a ridge regression
on standardised features. It is cross-validated by song: each pair of a human and a written song is judged by a
classifier fitted to all the other pairs, from the mean score of its passages. Chance is 0.5.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mmsong.errors import MmsongError
from mmsong.metrics import idiom
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import require_notes
from mmsong.song import Song, beats

FEWEST_SONGS = 4
_PASSAGE = 4
_PENALTY = 10.0
_WEIGHTS = ("off the grid", "on sixteenths", "on off-beats", "on weak beats", "at mid-bar", "on downbeats")
_STEPS = ("sixteenths", "eighths", "dotted eighths", "quarters", "dotted quarters", "longer steps")
_STEP_EDGES = (0, 0.3, 0.6, 0.9, 1.1, 1.9, np.inf)
"""In quarters, from one syllable to the next."""
_INTERVALS = ("leaps down", "thirds down", "steps down", "repeated pitches", "steps up", "thirds up", "leaps up")
_INTERVAL_EDGES = (-np.inf, -4.5, -2.5, -0.5, 0.5, 2.5, 4.5, np.inf)
"""In semitones."""


def features(song: Song) -> dict[str, float]:
    """Describe a passage by name. Most features are shares of its syllables, steps or intervals."""
    require_notes(song)
    weights = [song.strength(beats.rounded(song, x.notes[0].onset)) for x in song.syllables]
    steps = [b.notes[0].onset - a.notes[0].onset for line in song.lines for a, b in pairwise(line.syllables)]
    intervals = [b.pitch - a.pitch for line in song.lines for a, b in pairwise(line.notes)]
    histograms = {
        _WEIGHTS: np.histogram(weights, range(7)),
        _STEPS: np.histogram(np.divide(steps, song.ticks_per_quarter), _STEP_EDGES),
        _INTERVALS: np.histogram(intervals, _INTERVAL_EDGES),
    }
    return {
        **{
            name: count / max(1, counts.sum())
            for names, (counts, _) in histograms.items()
            for name, count in zip(names, counts, strict=True)
        },
        "anticipating": idiom.anticipating(song).value,
        "rhythm echo": idiom.rhythm_echo(song).value,
        "even steps": Ratio.of(a == b for a, b in pairwise(steps)).value,
        "melismas": Ratio.of(len(x.notes) > 1 for x in song.syllables).value,
        "range": float(np.ptp([note.pitch for note in song.notes])),
    }


def told_apart(human: Sequence[Song], written: Sequence[Song]) -> list[Ratio]:
    """Return, for each pair of a human song and a written one, how many of the two the classifier labels rightly."""
    values, labels, pairs = _passages(human, written)
    right = []
    for pair in range(len(human)):
        scores = values @ _fit(values[pairs != pair], labels[pairs != pair])
        right.append(Ratio.of((scores[(pairs == pair) & (labels == x)].mean() > 0) == (x > 0) for x in (-1, 1)))
    return right


def giveaways(human: Sequence[Song], written: Sequence[Song]) -> dict[str, float]:
    """Return each feature's mean in the written songs less that in the human ones, in standard deviations."""
    values, labels, _ = _passages(human, written)
    gaps = values[labels > 0].mean(0) - values[labels < 0].mean(0)
    return dict(sorted(zip(features(human[0]), gaps.tolist(), strict=False), key=lambda item: -abs(item[1])))


def _passages(human: Sequence[Song], written: Sequence[Song]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each passage's standardised features followed by a 1, its label (1 if written), and its pair's index."""
    if len(human) != len(written) or len(human) < FEWEST_SONGS:
        raise MmsongError(f"the classifier needs as many written songs as human ones, and {FEWEST_SONGS} or more.")
    rows = [
        (label, pair, *features(replace(song, lines=song.lines[start : start + _PASSAGE])).values())
        for label, songs in ((-1, human), (1, written))
        for pair, song in enumerate(songs)
        for start in range(0, max(1, len(song.lines) - 1), _PASSAGE)
    ]
    table = np.nan_to_num(np.array(rows))
    values = (table[:, 2:] - table[:, 2:].mean(0)) / (table[:, 2:].std(0) + 1e-9)
    return np.column_stack([values, np.ones(len(values))]), table[:, 0], table[:, 1]


def _fit(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.linalg.solve(values.T @ values + _PENALTY * np.eye(values.shape[1]), values.T @ labels)
