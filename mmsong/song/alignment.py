"""Finds which notes each syllable of a line is sung on.

A syllable takes a run of notes, and `underlay_model` scores each run. Dynamic programming gives every run its
probability, and then picks the runs with which most syllables are expected to be right.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np

from mmsong.song.song import Note, Song
from mmsong.song.underlay_model import CONTEXT, RANK, RUN_COUNTS, Features, note_features, run_times, shipped_model

INSIDE_OLD_MELISMA = 3.0
"""The cost, in nats, of starting a syllable where the file held one. It was set by judgement."""


class Aligner:
    """Scores syllables on some notes in a row, which lie among a song's. `held` are ticks inside old melismas.

    Runs are arrays (notes in the run - 1, last note), of up to `longest` notes. From the notes alone, `continues` and
    `closes` are each note's logits of continuing a syllable and of ending a line.
    """

    def __init__(self, song: Song, notes: Sequence[Note], unit: float, longest: int, held: Sequence[int] = ()) -> None:
        every, self.model, longest = song.notes, shipped_model(), min(longest, len(notes))
        first, stop = (bisect_left(every, tick, key=lambda x: x.onset) for tick in (notes[0].onset, notes[-1].end))
        before, after = every[max(0, first - CONTEXT - 2) : first], every[stop : stop + CONTEXT + 1]
        states = self.model.notes(note_features(song, [*before, *notes, *after], unit))[len(before) :][: len(notes)]
        by_kind = states[..., : 3 * RANK].reshape(len(notes), -1, 3, RANK).transpose(2, 0, 1, 3)
        self.vectors, self.closes = by_kind.reshape(3, len(notes), -1) / states.shape[1], states[..., -1].mean(1)
        self.continues = states[..., -2].mean(1) + INSIDE_OLD_MELISMA * np.isin([note.onset for note in notes], held)
        self.firsts, self.times = np.arange(len(notes)) - np.arange(longest)[:, None], run_times(notes, unit, longest)

    def runs(self, syllable: np.ndarray) -> np.ndarray:
        """Score every run for a row of `UnderlayModel.syllables`."""
        own = syllable[:, : 3 * RANK].reshape(-1, 3, RANK).transpose(1, 0, 2).reshape(3, -1, 1)
        start, held, end = (self.vectors @ own)[..., 0]
        classes, sums = syllable[:, 3 * RANK :].mean(0), np.cumsum(held - np.logaddexp(0, -self.continues))
        opening, counts = start - np.logaddexp(0, self.continues) - sums, np.arange(len(self.firsts))
        scores = (
            opening[self.firsts] + sums + end + classes[counts.clip(max=RUN_COUNTS - 1), None] + classes[self.times]
        )
        return np.where(self.firsts < 0, -np.inf, scores)

    def extend(self, best: np.ndarray, runs: np.ndarray, surplus: float = np.inf) -> tuple[np.ndarray, np.ndarray]:
        """Add a syllable to `best`, the score for each number of notes used. Return the new scores and run lengths.

        At the cost of `surplus`, the syllable takes no note.
        """
        scores = best[self.firsts] + runs
        own, counts = np.append(-np.inf, scores.max(0)), np.append(0, scores.argmax(0) + 1)
        return np.maximum(own, best - surplus), np.where(best - surplus > own, 0, counts).astype(np.int16)

    def best(self, syllables: Iterable[np.ndarray], surplus: float = np.inf) -> tuple[list[int], float]:
        """Return the length of each syllable's run on the best path through all the notes, and that path's score."""
        best, steps = self.nothing_sung(), list[np.ndarray]()
        for runs in syllables:
            best, counts = self.extend(best, runs, surplus if steps else np.inf)
            steps.append(counts)
        taken, used = list[int](), len(best) - 1
        for counts in reversed(steps):
            taken.append(int(counts[used]))
            used -= taken[-1]
        return taken[::-1], float(best[-1])

    def chances(self, syllables: np.ndarray) -> Iterable[np.ndarray]:
        """Yield the probability of each run for each syllable, given that they take all the notes between them."""
        forward, backward = [self.nothing_sung()], [self.nothing_sung()[::-1]]
        for early, late in zip(syllables, syllables[::-1], strict=True):
            forward.append(np.append(-np.inf, np.logaddexp.reduce(forward[-1][self.firsts] + self.runs(early))))
            backward.append(np.full_like(forward[0], -np.inf))
            np.logaddexp.at(backward[-1], self.firsts, self.runs(late) + backward[-2][1:])
        for syllable, before, after in zip(syllables, forward, backward[-2::-1], strict=False):
            scores = before[self.firsts] + self.runs(syllable) + after[1:] - forward[-1][-1]
            yield np.where(self.firsts < 0, -np.inf, np.exp(scores))

    def nothing_sung(self) -> np.ndarray:
        """Return the score for each number of notes used, before the first syllable."""
        return np.append(0, np.full(len(self.closes), -np.inf))


def align(song: Song, notes: Sequence[Note], features: Features, unit: float, held: Sequence[int] = ()) -> list[int]:
    """Return how many notes each syllable of a line takes. There must be a note for each, and every note is sung."""
    if len(notes) == len(features):
        return [1] * len(notes)
    aligner = Aligner(song, notes, unit, 1 + len(notes) - len(features), held)
    return aligner.best(aligner.chances(aligner.model.syllables(features)))[0]


def setting_score(song: Song, notes: Sequence[Note], features: Features, unit: float) -> float:
    """Score at least as many syllables as notes, a note each. Those that suit no note are left out."""
    aligner = Aligner(song, notes, unit, 1)
    return aligner.best(map(aligner.runs, aligner.model.syllables(features)), surplus=0)[1]
