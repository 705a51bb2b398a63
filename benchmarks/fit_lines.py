"""Fit the line finder's weights on the open training songs whose lines are marked, but for the held-out half.

    python benchmarks/fit_lines.py PREPARED -o mmsong/song/line_weights.json

Each song is also seen as other files would hold it: without punctuation or capitals, played by hand,
legato, or with no metre. Otherwise the finder would count on cues that a user's file may lack.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from lines import CORPORA, has_marked_lines, held_out, line_ends, notes_alone, unmarked
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from mmsong import Line, Note, Song, Syllable, corpora, languages
from mmsong.song.boundary_features import BoundaryFeatures
from mmsong.song.phrases import LONGEST, closed_gaps

PIECE = 48
"""Songs are cut at true line ends into pieces of at most this many syllables, which are padded into one batch."""
PENALTY = 2.0
Floats = NDArray[np.float64]


def retyped(song: Song, rng: random.Random) -> Song:
    song, style = song.copy(), rng.choice(["same", "prose", "capitals only", "punctuation only", "bare"])
    for last, line in pairwise(song.lines):
        if style == "prose" and not last.text.endswith(tuple(".!?")) and line.syllables[0].text != "I":
            line.syllables[0].text = line.syllables[0].text.lower()
    for syllable in song.syllables:
        if style in ("capitals only", "bare"):
            syllable.text = syllable.text.rstrip(',.;:!?—"”’') or syllable.text
        if style in ("punctuation only", "bare"):
            syllable.text = syllable.text.lower()
    return song


def replayed(song: Song, rng: random.Random) -> Song:
    song, style = song.copy(), rng.choice(["same", "same", "legato", "by hand", "no metre"])
    following = {a.onset: b.onset for a, b in pairwise(song.notes)}
    touch = rng.uniform(0.5, 0.95)
    for line in song.lines:
        for syllable in line.syllables:
            for index, note in enumerate(syllable.notes):
                if style == "legato":
                    syllable.notes[index] = replace(note, duration=following.get(note.onset, note.end) - note.onset)
                elif style == "by hand":
                    late = min(note.duration // 4, rng.randrange(song.ticks_per_quarter // 12))
                    breath = rng.uniform(0.5, 1) if syllable is line.syllables[-1] else 1
                    duration = max(1, round((note.duration - late) * rng.uniform(touch, 1) * breath))
                    syllable.notes[index] = Note(note.onset + late, duration, note.pitch)
    return replace(song, meters=[]) if style == "no metre" else song


def words_alone(song: Song) -> Song:
    return replace(song, lines=[Line([Syllable(s.text, s.word_end) for s in line.syllables]) for line in song.lines])


def examples(songs: Iterable[Song]) -> dict[str, list[Song]]:
    """The songs to fit each kind of weights on. Hymns repeat their tune, so a few verses of each are enough."""
    rng, kinds = random.Random(0), defaultdict(list)
    for song in filter(has_marked_lines, songs):
        if song.style == "hymn":
            song = replace(song, lines=[line for section in song.sections[: rng.randint(1, 3)] for line in section])
        for variant in (song, replayed(retyped(song, rng), rng)):
            kinds["words"].append(variant)
            kinds["notes"].append(notes_alone(variant))
        kinds["text"].append(words_alone(retyped(song, rng)))
    return kinds


def pieces(song: Song) -> Iterator[list[int]]:
    """Runs of true line ends, leaving out any line that is too long to be found."""
    piece = [0]
    for start, stop in pairwise([0, *sorted(line_ends(song)), len(song.syllables)]):
        if stop - start > LONGEST or stop - piece[0] > PIECE:
            yield from [piece] * (len(piece) > 1)
            piece = [start]
        piece = [*piece, stop] if stop - start <= LONGEST else [stop]
    yield from [piece] * (len(piece) > 1)


@dataclass
class Batch:
    """Arrays of shape (piece, gap), and (piece, gap, syllables - 1) for the lines that end at a gap."""

    names: list[str]
    gaps: csr_matrix
    lines: NDArray[np.int16]
    allowed: NDArray[np.bool_]
    true: NDArray[np.bool_]
    sizes: NDArray[np.int64]


def encode(songs: list[Song]) -> Batch:
    ids: dict[str, int] = defaultdict(lambda: len(ids))
    rows: list[list[int]] = []
    lines, allowed, true, sizes = [], [], [], []
    for song in songs:
        syllables = unmarked(song).syllables
        cues = BoundaryFeatures(song, syllables, languages.rules(song.language))
        closed = set(closed_gaps(syllables)) - line_ends(song)
        for piece in pieces(song):
            first, size = piece[0], piece[-1] - piece[0]
            rows += [[ids[cue] for cue in cues.gaps[first + gap]] if 0 < gap < size else [] for gap in range(PIECE + 1)]
            lines.append(np.zeros((PIECE + 1, LONGEST, 2), np.int16))
            allowed.append(np.zeros((PIECE + 1, LONGEST), bool))
            true.append(np.zeros((PIECE + 1, LONGEST), bool))
            sizes.append(size)
            for stop in (stop for stop in range(first + 1, piece[-1] + 1) if stop not in closed):
                starts = range(stop - 1, max(first, stop - LONGEST) - 1, -1)
                lines[-1][stop - first, : len(starts)] = [[ids[cue] for cue in cues.line(x, stop)] for x in starts]
                allowed[-1][stop - first, : len(starts)] = True
            for start, stop in pairwise(piece):
                true[-1][stop - first, stop - start - 1] = True
    columns, pointers = [column for row in rows for column in row], np.cumsum([0, *map(len, rows)])
    gaps = csr_matrix((np.ones(len(columns)), columns, pointers), shape=(len(rows), len(ids)))
    return Batch(list(ids), gaps, np.array(lines), np.array(allowed), np.array(true), np.array(sizes))


def loss(weights: Floats, batch: Batch) -> tuple[float, Floats]:
    """The negative log-likelihood of the true lines plus a penalty, and its gradient, by forward and backward sums."""
    scores = weights[batch.lines[..., 0]] + weights[batch.lines[..., 1]]
    scores += (batch.gaps @ weights).reshape(-1, PIECE + 1, 1)
    odds, index = np.exp(scores) * batch.allowed, np.arange(len(scores))
    forward = np.zeros((len(scores), LONGEST + PIECE + 1))
    forward[:, LONGEST] = 1
    before = np.lib.stride_tricks.sliding_window_view(forward, LONGEST, axis=1)[:, : PIECE + 1, ::-1]
    for gap in range(1, PIECE + 1):
        forward[:, LONGEST + gap] = (before[:, gap] * odds[:, gap]).sum(1)
    total = forward[index, LONGEST + batch.sizes]
    backward = np.zeros_like(forward)
    backward[index, LONGEST + batch.sizes] = 1 / total
    for gap in range(PIECE, 0, -1):
        backward[:, gap : LONGEST + gap] += backward[:, [LONGEST + gap]] * odds[:, gap, ::-1]
    error = before * odds * backward[:, LONGEST:, None] - batch.true
    gradient = batch.gaps.T @ error.sum(2).ravel() + 2 * PENALTY * weights
    for cue in range(2):
        gradient += np.bincount(batch.lines[..., cue].ravel(), error.ravel(), len(weights))
    return np.log(total).sum() - scores[batch.true].sum() + PENALTY * weights @ weights, gradient


def fit(songs: Iterable[Song]) -> dict[str, dict[str, float]]:
    weights = {}
    for kind, group in examples(songs).items():
        batch = encode(group)
        best = minimize(loss, np.zeros(len(batch.names)), (batch,), "L-BFGS-B", True, options={"maxiter": 80})
        weights[kind] = {name: round(weight, 2) for name, weight in zip(batch.names, best.x, strict=True)}
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    records = corpora.load(args.prepared, corpora=CORPORA, split="train", open_only=True)
    weights = fit(record.song for record in records if not held_out(record))
    args.output.write_text(json.dumps(weights, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
