"""The small network that scores a syllable on a run of notes. `benchmarks/fit_underlay.py` fits its weights.

Convolutions turn each note and its neighbours into three vectors: for starting a syllable, continuing one and ending
one. A syllable has three such vectors too, and a run's score adds up their products. The network also says, from the
notes alone, how likely each note is to continue a syllable and to end a line.
"""

import json
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from statistics import median
from typing import Any, Protocol

import numpy as np

from mmsong.song.beats import heard_ticks, rounded
from mmsong.song.phrases import gap_scores
from mmsong.song.song import Line, Note, Song, Syllable

RUN_COUNTS, RUN_TIMES = 6, (0.6, 0.85, 1.2, 1.7, 2.4, 3.4, 4.8, 7.5)
"""A run's classes: its number of notes up to this many, and its time in the song's usual notes."""
RANK = 16
"""The length of each vector."""
DILATIONS = (1, 1, 2)
CONTEXT = sum(DILATIONS)
"""The notes on either side that the convolutions read."""

_INTERVALS = (-7.5, -4.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 4.5, 7.5)
_SPEEDS = (0.3, 0.4, 0.6, 0.85, 1.2, 1.7, 2.4, 3.4, 5.5)
_SECONDS = (0.1, 0.14, 0.19, 0.26, 0.36, 0.5, 0.75, 1.2)
_RESTS = (0.1, 0.3, 0.55, 1.1, 2.1)
_CALLS = frozenset("o oh ooh oo ah aah yeah whoa woah hey ho mm mmm hmm ach 啊 呀 哦 喔 噢".split())

Features = Sequence[Sequence[str]]
"""The names of the features of each of some syllables, or notes."""


class Marks(Protocol):
    """What the network reads of a syllable's `Prosody`."""

    @property
    def stress(self) -> int | None: ...

    @property
    def tone(self) -> int | None: ...

    @property
    def pos(self) -> str | None: ...


def syllable_features(line: Line, prosody: Sequence[Marks] | None = None, language: str | None = None) -> Features:
    """Name the features of each syllable of a line. Those of stress need `prosody`, and tones need `language` too."""
    syllables, rows = line.syllables, []
    for index, syllable in enumerate(syllables):
        opens, left = not index or syllables[index - 1].word_end, len(syllables) - 1 - index
        word = ("inner", "last", "first", "whole")[2 * opens + syllable.word_end]
        letters = "".join(filter(str.isalpha, syllable.text.lower()))
        names = ["any", f"word={word}", f"sung={min(index, 2)}", f"left={min(left, 3)}", f"language={language}"]
        names += ["after a mark"] * (index > 0 and not syllables[index - 1].text[-1:].isalnum())
        names += ["before a mark"] * (left > 0 and not syllable.text[-1:].isalnum())
        names += ["call"] * (word == "whole" and letters in _CALLS)
        if letters.isascii():
            names += [f"letters={min(len(letters), 6)}", f"open={letters.endswith(tuple('aiouyw'))}"]
        for place, other in (("last", index - 1), ("own", index), ("next", index + 1)):
            if prosody and 0 <= other < len(syllables):
                marks, whole = prosody[other], f" {word == 'whole'}" * (other == index)
                names += [f"{place} stress={marks.stress}{whole}", f"{place} word={marks.pos}"]
                names += [f"{place} tone={marks.tone} {language}"] * (marks.tone is not None)
        rows.append(names)
    return rows


def usual_time(notes: Sequence[Note]) -> float:
    """Return the median ticks from one note to the next."""
    return median([b.onset - a.onset for a, b in pairwise(notes)] or [notes[0].duration])


def note_features(song: Song, notes: Sequence[Note], unit: float) -> Features:
    """Name the features of each of some notes in a row. `song` gives the metre, and `unit` is its `usual_time`."""
    heard, quarter, rows = heard_ticks(song, [note.onset for note in notes]), song.ticks_per_quarter, []
    stops = [*(note.onset for note in notes[1:]), notes[-1].end]
    for index, (note, stop) in enumerate(zip(notes, stops, strict=True)):
        seconds = song.seconds(note.end) - song.seconds(note.onset)
        names = [
            "any",
            f"time={bisect(_SPEEDS, (stop - note.onset) / unit)}",
            f"length={bisect(_SPEEDS, note.duration / unit)}",
            f"quarters={bisect(_SPEEDS, 2 * (stop - note.onset) / quarter)}",
            f"seconds={bisect(_SECONDS, seconds)}",
        ]
        if song.meters:
            written = rounded(song, note.onset)
            names += [f"beat={song.strength(heard[index])}", f"written={song.strength(written)}"]
            names += ["early"] * (heard[index] > written) + ["compound"] * song.locate(written)[0].compound
        if index:
            last = notes[index - 1]
            names.append(f"step={bisect(_INTERVALS, note.pitch - last.pitch)}")
            names.append(f"rest={bisect(_RESTS, (note.onset - last.end) / quarter)}")
            names.append(f"pace={bisect(_SPEEDS[1:-1], (stop - note.onset) / max(1, note.onset - last.onset))}")
        if index > 1:
            names.append(f"two steps={bisect(_INTERVALS[2:-2], note.pitch - notes[index - 2].pitch)}")
        rows.append(names)
    return rows


def gap_features(song: Song, notes: Sequence[Note]) -> np.ndarray:
    """Return the line finder's score for the gap after each note. The last gap scores as a clear line end."""
    scores = np.array(gap_scores(song, [Syllable(notes=[note]) for note in notes])[1:], np.float32)
    scores[-1] = np.percentile(scores, 95)
    return scores


def run_times(notes: Sequence[Note], unit: float, longest: int) -> np.ndarray:
    """Return the class of each run's time, as an array (notes in the run - 1, last note)."""
    onsets, ends = np.array([(note.onset, note.end) for note in notes]).T
    firsts = np.arange(len(notes)) - np.arange(longest)[:, None]
    return RUN_COUNTS + np.searchsorted(RUN_TIMES, (ends - onsets[firsts.clip(0)]) / unit)


def one_hot(rows: Features, columns: Mapping[str, int]) -> np.ndarray:
    """Turn lists of feature names into an array (rows, columns). Unknown names are left out."""
    table = np.zeros((len(rows), len(columns)), np.uint8)
    for target, row in zip(table, rows, strict=True):
        target[[columns[name] for name in row if name in columns]] = 1
    return table


def read_notes(weights: Mapping[str, Any], notes: Any, dropout: Callable[[Any], Any] = lambda x: x) -> Any:
    """Run notes (..., CONTEXT + notes + CONTEXT, features), in numpy or torch, to (..., notes, 3 * RANK + 2).

    After the three vectors come the logits of continuing a syllable and of ending a line.
    """
    states = notes @ weights["note_in"]
    for (before, own, after), gap in zip(weights["note_layers"], DILATIONS, strict=True):
        inputs = dropout(states)
        mixed = inputs[..., : -2 * gap, :] @ before + inputs[..., gap:-gap, :] @ own + inputs[..., 2 * gap :, :] @ after
        states = states[..., gap:-gap, :] + mixed.clip(0)
    return dropout(states) @ weights["note_out"]


def read_syllables(weights: Mapping[str, Any], syllables: Any, dropout: Callable[[Any], Any] = lambda x: x) -> Any:
    """Run syllables (..., features), in numpy or torch, to their three vectors and a score for each class of run."""
    return dropout((syllables @ weights["syllable_in"]).clip(0)) @ weights["syllable_out"]


@dataclass(frozen=True)
class UnderlayModel:
    """The weights of a few networks, whose scores are averaged, and the column of each feature."""

    networks: Sequence[Mapping[str, np.ndarray]]
    note_columns: Mapping[str, int]
    syllable_columns: Mapping[str, int]

    @property
    def gap(self) -> float:
        """The weight of `gap_features` in the logit of ending a line."""
        return float(np.mean([weights["gap"] for weights in self.networks]))

    def notes(self, features: Features) -> np.ndarray:
        """Return each network's `read_notes` for some notes with silence around them, as (notes, networks, outputs)."""
        padded = np.pad(one_hot(features, self.note_columns), ((CONTEXT, CONTEXT), (0, 0)))
        return np.stack([read_notes(weights, padded) for weights in self.networks], 1)

    def syllables(self, features: Features) -> np.ndarray:
        """Return each network's `read_syllables`, as (syllables, networks, outputs)."""
        table = one_hot(features, self.syllable_columns)
        return np.stack([read_syllables(weights, table) for weights in self.networks], 1)


@cache
def shipped_model() -> UnderlayModel:
    """Load the weights that come with the package."""
    from safetensors.numpy import load

    arrays = load(files("mmsong.song").joinpath("underlay.safetensors").read_bytes())
    names = json.loads(arrays.pop("features").tobytes())
    notes, syllables = ({name: index for index, name in enumerate(names[kind])} for kind in ("note", "syllable"))
    networks = [
        dict(zip(arrays, own, strict=True))
        for own in zip(*(x.astype(np.float32) for x in arrays.values()), strict=True)
    ]
    return UnderlayModel(networks, notes, syllables)
