"""Finds which notes each syllable is sung on, and where the lines of a lyric lie in a tune.

A syllable takes a run of notes. The run's score adds up a weight for each pair of a feature of the syllable, such as
`stress=1`, and a feature of its notes, such as `beat=5`. Dynamic programming finds the best runs.
`benchmarks/fit_underlay.py` fits the weights, as a semi-Markov conditional random field.
"""

import json
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from statistics import median
from typing import Protocol

import numpy as np

from mmsong.song.beats import heard_ticks
from mmsong.song.phrases import gap_scores
from mmsong.song.song import Line, Note, Song, Syllable

LONGEST_RUN = 24
"""The most notes that a syllable takes while lines are being placed."""
RUN_COUNTS, RUN_TIMES = 6, (0.6, 0.85, 1.2, 1.7, 2.4, 3.4, 4.8, 7.5)
"""A run's classes: its number of notes up to this many, and its time in the song's usual notes."""

_INTERVALS = (-4.5, -2.5, -0.5, 0.5, 2.5, 4.5)
_SPEEDS = (0.4, 0.6, 0.85, 1.2, 1.7, 2.4, 3.4)


class Marks(Protocol):
    """What the alignment reads of a syllable's `Prosody`."""

    @property
    def stress(self) -> int | None: ...

    @property
    def pos(self) -> str | None: ...


@dataclass(frozen=True)
class PlacementCosts:
    """Costs in nats that training songs cannot teach. The last two are by judgement, the rest tuned on validation."""

    line_end: float = 1.5  # a factor on the score of line ends, since a draft's syllable counts are less sure
    surplus_syllable: float = 3.0  # a syllable without a note of its own
    skipped_passage: float = 6.0  # notes without words before a line, or after the last
    skipped_note: float = 1.0
    trailing_note: float = 0.5  # a note after the last line
    found_line_end: float = -2.5  # a line ends where the line finder ended one
    old_line_end: float = -6.0  # or where the file did, or the finder if it found as many lines
    inside_old_melisma: float = 3.0  # a syllable starts where the file held one


def syllable_features(line: Line, prosody: Sequence[Marks] | None = None) -> list[list[str]]:
    """Name the features of each syllable of a line. Without `prosody`, those of stress are left out."""
    syllables, rows = line.syllables, []
    stresses = ["edge", *(x.stress for x in prosody or ()), "edge"]
    for index, syllable in enumerate(syllables):
        opens, left = not index or syllables[index - 1].word_end, len(syllables) - 1 - index
        word = ("inner", "last", "first", "whole")[2 * opens + syllable.word_end]
        names = ["any", f"word={word}", f"sung={min(index, 2)}", f"left={min(left, 3)}"]
        names += ["after a mark"] * (index > 0 and not syllables[index - 1].text[-1:].isalnum())
        names += ["before a mark"] * (left > 0 and not syllable.text[-1:].isalnum())
        if prosody and prosody[index].stress is not None:
            before, own, after = stresses[index : index + 3]
            names += [f"stress={own} {'whole' if word == 'whole' else 'part'}", f"before={before}", f"after={after}"]
            names += ["particle"] * (prosody[index].pos in ("DET", "ADP", "CCONJ", "PART"))
        rows.append(names)
    return rows


def usual_time(notes: Sequence[Note]) -> float:
    """Return the median ticks from one note to the next."""
    return median([b.onset - a.onset for a, b in pairwise(notes)] or [notes[0].duration])


def note_features(song: Song, notes: Sequence[Note], unit: float) -> list[list[str]]:
    """Name the features of each of some notes in a row. `song` gives the metre, and `unit` is its `usual_time`."""
    beats = [song.strength(tick) for tick in heard_ticks(song, [note.onset for note in notes])]
    times = [b.onset - a.onset for a, b in pairwise(notes)] + [notes[-1].duration]
    speeds, rows = [bisect(_SPEEDS, time / unit) for time in times], []
    for index, note in enumerate(notes):
        names = ["any", f"time={speeds[index]}"] + [f"beat={beats[index]}"] * bool(song.meters)
        if index:
            last = notes[index - 1]
            step, pace = bisect(_INTERVALS, note.pitch - last.pitch), _order(speeds[index], speeds[index - 1])
            rest = bisect((0.1, 0.45, 0.95), (note.onset - last.end) / song.ticks_per_quarter)
            names += [f"step={step}", f"rest={rest}", f"last time={speeds[index - 1]}", f"pace={pace}"]
            if song.meters:
                names += [f"last beat={beats[index - 1]}", f"{_order(beats[index], beats[index - 1])} beat {pace}"]
        if index + 1 < len(notes):
            names.append(f"next step={bisect(_INTERVALS[1:-1], notes[index + 1].pitch - note.pitch)}")
            names.append(f"next pace={_order(speeds[index + 1], speeds[index])}")
            names += [f"next beat {_order(beats[index + 1], beats[index])}"] * bool(song.meters)
        rows.append(names)
    return rows


def run_classes(notes: Sequence[Note], unit: float, longest: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the first note, count class and time class of each run, as arrays (notes in the run - 1, last note)."""
    counts, lasts = np.arange(longest)[:, None], np.arange(len(notes))
    onsets, ends = np.array([(note.onset, note.end) for note in notes]).T
    times = np.searchsorted(RUN_TIMES, (ends - onsets[(lasts - counts).clip(0)]) / unit)
    return lasts - counts, np.minimum(counts, RUN_COUNTS - 1), RUN_COUNTS + times


def line_end_features(song: Song, notes: Sequence[Note]) -> np.ndarray:
    """Return the line finder's score for the gap after each note. The last gap scores as a clear line end."""
    scores = np.array(gap_scores(song, [Syllable(notes=[note]) for note in notes])[1:])
    scores[-1] = np.percentile(scores, 95)
    return scores


def one_hot(rows: Sequence[Sequence[str]], names: Sequence[str] | np.ndarray) -> np.ndarray:
    """Turn lists of feature names into an array (rows, names). Unknown names are left out."""
    columns, table = {name: index for index, name in enumerate(names)}, np.zeros((len(rows), len(names)), np.float32)
    for target, row in zip(table, rows, strict=True):
        target[[columns[name] for name in row if name in columns]] = 1
    return table


class Aligner:
    """Scores syllables on some notes of a song."""

    def __init__(self, song: Song, notes: Sequence[Note], unit: float, longest: int) -> None:
        self.weights, self.size = _weights(), len(notes)
        self.notes = one_hot(note_features(song, notes, unit), self.weights["note"])
        self.firsts, self.counts, self.times = run_classes(notes, unit, min(longest, len(notes)))

    def extend(self, best: np.ndarray, syllable: np.ndarray, starts: np.ndarray | float) -> tuple[np.ndarray, ...]:
        """Add a syllable to `best`, the score for each number of notes used. Return the new scores and run lengths."""
        start, held, run = (syllable @ self.weights[name] for name in ("start", "held", "run"))
        total, firsts = np.cumsum(self.notes @ held), self.firsts.clip(0)
        opening = best[:-1] + self.notes @ start + starts - total
        scores = np.where(self.firsts < 0, -np.inf, opening[firsts] + total + run[self.counts] + run[self.times])
        return np.append(-np.inf, scores.max(0)), np.append(0, scores.argmax(0) + 1).astype(np.int16)


def align(
    song: Song, notes: Sequence[Note], features: Sequence[Sequence[str]], unit: float, held: Sequence[int] = ()
) -> tuple[list[int], float]:
    """Return how many notes each syllable of a line takes, and the score. `held` are ticks inside old melismas.

    Every note is sung. If there are more syllables than notes, those that are left over get none.
    """
    surplus, costs = len(features) - len(notes), PlacementCosts()
    aligner = Aligner(song, notes, unit, max(1, 1 - surplus))
    starts = -costs.inside_old_melisma * np.isin([note.onset for note in notes], held)
    best, steps = np.append(0, np.full(len(notes), -np.inf)), list[np.ndarray]()
    for syllable in one_hot(features, aligner.weights["syllable"]):
        scores, counts = aligner.extend(best, syllable, starts)
        if surplus > 0 and steps:
            scores, counts = np.maximum(scores, best), np.where(best > scores, 0, counts)
        best = scores
        steps.append(counts)
    taken, used = list[int](), len(notes)
    for counts in reversed(steps):
        taken.append(int(counts[used]))
        used -= taken[-1]
    return taken[::-1], float(best[-1])


def place_lines(
    song: Song, lines: Sequence[Sequence[Sequence[str]]], costs: PlacementCosts | None = None
) -> list[range]:
    """Return the indices in `song.notes` of each line's notes, given the `syllable_features` of the lines.

    Passages of the tune may stay without words. The song must have at least as many notes as there are lines.
    """
    notes, costs = song.notes, costs or PlacementCosts()
    aligner, used = Aligner(song, notes, usual_time(notes), LONGEST_RUN), np.arange(len(notes) + 1)
    gaps = line_end_features(song, notes)
    ends = np.append(0, costs.line_end * aligner.weights["line_end"] * (gaps - gaps[-1]))
    marked = song.has_words or "lines" not in song.guessed or len(song.lines) == len(lines)
    ends[np.cumsum([len(x.notes) for x in song.lines])] -= costs.old_line_end if marked else costs.found_line_end
    starts = -costs.inside_old_melisma * np.isin([note.onset for note in notes], held_ticks(song.lines))

    best, history = np.append(0, np.full(len(notes), -np.inf)), []
    for line in lines:
        leaving = best + costs.skipped_note * used
        furthest = np.maximum.accumulate(leaving)
        skipping = furthest - costs.skipped_note * used - costs.skipped_passage + ends.clip(max=0)
        origins = np.where(skipping > best, np.maximum.accumulate(np.where(leaving == furthest, used, 0)), used)
        best, steps = np.maximum(best, skipping), list[np.ndarray]()
        for syllable in one_hot(line, aligner.weights["syllable"]):
            scores, counts = aligner.extend(best, syllable, starts)
            sharing = best - (costs.surplus_syllable if steps else np.inf)
            best = np.maximum(scores, sharing)
            steps.append(np.where(sharing > scores, 0, counts).astype(np.int8))
        best = best + ends
        history.append((origins, steps))

    left = len(notes) - used
    stop, spans = int((best - costs.trailing_note * left - costs.skipped_passage * (left > 0)).argmax()), []
    for origins, steps in reversed(history):
        start = stop
        for counts in reversed(steps):
            start -= int(counts[start])
        spans.append(range(start, stop))
        stop = int(origins[start])
    return spans[::-1]


def held_ticks(lines: Sequence[Line]) -> list[int]:
    """Return the onsets of the notes that continue a syllable."""
    return [note.onset for line in lines for syllable in line.syllables for note in syllable.notes[1:]]


def _order(a: int, b: int) -> str:
    return "more" if a > b else "less" if a < b else "same"


@cache
def _weights() -> dict[str, np.ndarray]:
    stored = json.loads(files("mmsong.song").joinpath("underlay_weights.json").read_bytes())
    return {name: np.array(values) for name, values in stored.items()}
