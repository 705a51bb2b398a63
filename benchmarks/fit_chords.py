"""Fit the harmoniser's weights on the open training songs, and count their chord qualities.

    python benchmarks/fit_chords.py PREPARED mmsong/arrange/chord_weights.json

The hymns and pg-scores have no chord symbols, so their chords are rule-labelled from their accompaniment.
`mmsong bench arrange` measures the result.
"""

import argparse
import json
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmsong import Song, corpora
from mmsong.arrange.features import STATES, Features, accompaniment_fit, extract, find_slots
from mmsong.arrange.form import find_form
from mmsong.arrange.model import IDIOMS, potentials
from mmsong.song.chords import parse_chord

SOURCES = {
    "rockcorpus": 999,
    "pop909-structure": 300,
    "openewld": 999,
    "pdsa-tunes": 999,
    "pg-scores": 120,
    "freehymns": 150,
}
"""The most songs that are taken from each corpus."""
WINDOW = 48
"""Songs are cut into sequences of this many slots, so that they make one batch."""
MOST_WINDOWS = {"rock": 9, "mandopop": 2, "standard": 2, "folk": 1, "hymn": 1}
SHARED_PENALTY = {"tones": 3, "context": 30, "degrees": 1, "moves": 3, "intervals": 1, "stay": 1}
IDIOM_PENALTY = {"tones": 30, "degrees": 3, "moves": 15, "intervals": 5, "stay": 3}
"""L2 penalties. Three times as much did no better on rockcorpus songs that the fit had left out."""


@dataclass
class Example:
    """A song's features, and each slot's true state (-1 for none) and chord quality."""

    idiom: str
    features: Features
    states: np.ndarray
    qualities: list[str | None]


def example(song: Song, idiom: str) -> Example:
    """Label each slot from the first sung bar to the last with the chord that sounds a third of the way in."""
    form = find_form(song, song.notes[-1].end)
    slots = find_slots(song, form)
    fit = accompaniment_fit(song, slots)
    states, qualities = np.where(fit.any(axis=1), fit.argmax(axis=1), -1), [None] * len(fit)
    onsets = [chord.onset for chord in song.chords]
    for slot, key in enumerate(slots.keys if onsets else ()):
        index = bisect(onsets, (2 * slots.edges[slot] + slots.edges[slot + 1]) / 3) - 1
        harmony = parse_chord(song.chords[index].symbol) if index >= 0 else None
        states[slot] = -1
        if harmony:
            degree, tones = (harmony.root - key.tonic) % 12, harmony.intervals
            minor = 3 in tones or (4 not in tones and (harmony.root + 4) % 12 not in key.scale)
            states[slot], qualities[slot] = degree + 12 * minor, harmony.quality
    kept = (slots.bars >= form.first) & (states >= 0)
    features = Features(*(array[kept] for array in astuple(extract(song, form, slots))))
    return Example(idiom, features, states[kept], [x for x, keep in zip(qualities, kept, strict=True) if keep])


def examples(folder: Path) -> Iterator[Example]:
    """Yield the training songs. Of hymns that share a tune, one is taken."""
    for name, most in SOURCES.items():
        records = corpora.load(folder, corpora=[name], split="train", open_only=True)
        songs = list({x.song.metadata.get("tune", x.id): x.song for x in records}.values())
        for song in songs[:: max(1, len(songs) // most)][:most]:
            found = example(song, "mandopop" if song.style == "pop" else song.style)
            if len(found.states) >= 8:
                yield found


def batch(songs: Iterable[Example], most: int) -> tuple[Features, torch.Tensor, torch.Tensor]:
    """Return the padded features, states and mask of each song's first windows."""
    windows = [
        [array[start : start + WINDOW] for array in (*astuple(x.features), x.states, np.ones(len(x.states)))]
        for x in songs
        for start in range(0, len(x.states), WINDOW)[:most]
    ]
    *arrays, states, mask = (
        torch.nn.utils.rnn.pad_sequence([torch.tensor(x.astype("f4") if x.dtype == float else x) for x in column], True)
        for column in zip(*windows, strict=True)
    )
    return Features(*arrays), states, mask


def loss(
    weights: dict[str, torch.Tensor], features: Features, states: torch.Tensor, mask: torch.Tensor
) -> torch.Tensor:
    """Return the negative log-likelihood of the true chords, by the forward algorithm."""
    chords, moves, stay = potentials(weights, features)
    before, after = states[:, :-1], states[:, 1:]
    steps = moves[features.minor[:, 1:], before, after] + stay[:, 1:] * (before == after)
    total = -(chords.gather(2, states[..., None])[..., 0] * mask).sum() - (steps * mask[:, 1:]).sum()
    table, forward = moves.exp(), None
    extra = table.diagonal(dim1=1, dim2=2)[features.minor] * stay.expm1()[..., None]
    for emitted, kept, minor, used in zip(
        *(x.unbind(1) for x in (chords.exp(), extra, features.minor, mask)), strict=True
    ):
        if forward is not None:
            emitted = emitted * (
                torch.where(minor[:, None] > 0, forward @ table[1], forward @ table[0]) + forward * kept
            )
        scale = emitted.sum(1, keepdim=True)
        forward, total = emitted / scale, total + (scale[:, 0].log() * used).sum()
    return total


def fit(songs: list[Example]) -> dict[str, dict[str, Any]]:
    """Fit the shared weights and each idiom's own together, with L-BFGS."""
    first = songs[0].features
    shapes = {"tones": (first.tones.shape[1] // 12, 2, 12), "context": (first.context.shape[1], STATES)}
    shapes |= {
        "degrees": (2, STATES),
        "moves": (2, STATES, STATES),
        "intervals": (2, 2, 12),
        "stay": first.stay.shape[1:],
    }
    penalties = {"shared": SHARED_PENALTY} | dict.fromkeys(IDIOMS, IDIOM_PENALTY)
    sets = {name: {x: torch.zeros(shapes[x], requires_grad=True) for x in own} for name, own in penalties.items()}
    batches = {idiom: batch((x for x in songs if x.idiom == idiom), MOST_WINDOWS[idiom]) for idiom in IDIOMS}
    tensors = [tensor for own in sets.values() for tensor in own.values()]
    optimiser = torch.optim.LBFGS(tensors, max_iter=100, history_size=20, line_search_fn="strong_wolfe")

    def objective() -> torch.Tensor:
        optimiser.zero_grad()
        total = sum(penalties[name][x] * tensor.square().sum() for name in sets for x, tensor in sets[name].items())
        for idiom in IDIOMS:
            total = total + loss({x: sets["shared"][x] + sets[idiom].get(x, 0) for x in shapes}, *batches[idiom])
        (total / 1e4).backward()
        return total.detach() / 1e4

    optimiser.step(objective)
    return {name: {x: tensor.double().round(decimals=2).tolist() for x, tensor in sets[name].items()} for name in sets}


def qualities(songs: list[Example]) -> dict[str, str]:
    """Return the commonest quality of each state for which that is not its plain triad. The tonic stays plain."""
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for song in songs:
        for state, quality in set(zip(song.states.tolist(), song.qualities, strict=True)):
            counts[state][quality] += quality is not None
    common = {state: count.most_common(1)[0] for state, count in sorted(counts.items()) if state % 12}
    return {
        str(state): quality for state, (quality, n) in common.items() if n >= 4 and quality not in ("major", "minor")
    }


def learn(songs: list[Example]) -> str:
    """Return the weights' file."""
    by_mode = {
        x: [[s for s in songs if s.idiom == x and s.features.minor[0] == mode] for mode in (0, 1)] for x in IDIOMS
    }
    learnt = {"qualities": {x: list(map(qualities, by_mode[x])) for x in IDIOMS}}
    text = json.dumps({**learnt, "weights": fit(songs)}, separators=(",", ":"))
    return text.replace("-0.0,", "0,").replace(']],"', ']],\n"').replace('},"', '},\n"') + "\n"


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.write_text(learn(list(examples(arguments.prepared))))


if __name__ == "__main__":
    main()
