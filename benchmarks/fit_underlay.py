"""Fit the network that puts a draft's syllables on notes, on the open training songs that have words on their notes.

    python benchmarks/fit_underlay.py PREPARED -o mmsong/song/underlay.safetensors

It is a semi-Markov conditional random field. An example is two lines and the notes from their start onwards. The
network must choose each syllable's notes, both when it is told where the second line ends and when it is not. Songs
are also seen with shortened notes, at other tempos, and without their metre or prosody, as a user may give them.
"""

import argparse
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch.nn import functional

from mmsong import corpora
from mmsong.corpora import Record
from mmsong.song import Tempo
from mmsong.song import underlay_model as model
from mmsong.song.transforms import map_notes
from mmsong.song.underlay_model import CONTEXT, RANK, RUN_COUNTS

CORPORA = {  # The most songs, the most lines of each, how many renderings of each, and the examples in an epoch.
    "rockcorpus": (100, 100, 3, 3500),
    "openewld": (300, 60, 2, 2500),
    "lieder": (700, 24, 1, 4000),
    "freehymns": (500, 12, 1, 2500),
    "openhymnal": (250, 12, 1, 1000),
    "pg-scores": (250, 16, 1, 1000),
    "cantopop": (100, 100, 2, 2000),
    "telemelody": (100, 100, 2, 2500),
    "pjs": (100, 100, 1, 200),
}
SYLLABLES, NOTES, LONGEST_RUN, NOTES_BEYOND = 26, 40, 7, 5
NETWORKS, WIDTH, EPOCHS, BATCH, RATE, DECAY, DROPOUT = 3, 48, 10, 96, 6e-3, 0.1, 0.15
_NEVER = -1e4


@dataclass
class Rendering:
    """A song as the network reads it. `runs` are the true numbers of notes of each line's syllables."""

    syllables: list[list[str]]
    notes: list[list[str]]
    times: np.ndarray
    gaps: np.ndarray
    runs: list[list[int]]
    worded: list[bool]


def rendering(record: Record, lines: int, rng: random.Random) -> Rendering:
    song = replace(record.song, lines=record.song.lines[:lines])
    style, speed = rng.choice(["same"] * 15 + ["detached"] * 3 + ["no metre"] * 2), rng.uniform(0.8, 1.25)
    if style == "detached":
        touch = rng.uniform(0.6, 0.95)
        song.lines = [map_notes(x, lambda n: replace(n, duration=1 + int(touch * n.duration))) for x in song.lines]
    song.meters = [] if style == "no metre" else song.meters
    song.tempos = [replace(tempo, bpm=tempo.bpm * speed) for tempo in song.tempos or [Tempo(120)]]
    notes, unit = song.notes, model.usual_time(song.notes)
    words = [
        model.syllable_features(line, *((prosody, song.language) if rng.random() > 0.07 else ()))
        for line, prosody in zip(song.lines, record.prosody, strict=False)
    ]
    return Rendering(
        [list(row) for line in words for row in line],
        [list(row) for row in model.note_features(song, notes, unit)],
        model.run_times(notes, unit, LONGEST_RUN).T,
        model.gap_features(song, notes),
        [[len(syllable.notes) for syllable in line.syllables] for line in song.lines],
        [all(syllable.text for syllable in line.syllables) for line in song.lines],
    )


def renderings(prepared: Path, rng: random.Random) -> dict[str, list[Rendering]]:
    found = {}
    for corpus, (songs, lines, copies, _) in CORPORA.items():
        records = corpora.load(prepared, corpora=[corpus], split="train", open_only=True, accompaniment=False)
        usable = [x for x in records if x.song.has_words and x.song.has_melody]
        found[corpus] = [rendering(x, lines, rng) for x in rng.sample(usable, min(songs, len(usable))) * copies]
    return found


def examples(song: Rendering, columns: dict[str, dict[str, int]]) -> Iterator[dict[str, torch.Tensor]]:
    """Yield each pair of lines, as views of the song's arrays."""
    notes = functional.pad(torch.tensor(model.one_hot(song.notes, columns["note"])), (0, 0, CONTEXT, CONTEXT))
    words = torch.tensor(model.one_hot(song.syllables, columns["syllable"]))
    runs = torch.tensor([count for line in song.runs for count in line])
    firsts, openings = (np.cumsum([0, *map(size, song.runs)]) for size in (sum, len))
    held, ends = torch.ones(len(song.notes)), torch.zeros(len(song.notes))
    held[runs.cumsum(0) - runs], ends[firsts[1:] - 1] = 0, 1
    by_note = {"times": torch.tensor(song.times), "gaps": torch.tensor(song.gaps), "held": held, "ends": ends}
    for index in range(len(song.runs) - 1):
        own, first, stop = slice(openings[index], openings[index + 2]), firsts[index], firsts[index + 2]
        small = len(runs[own]) <= SYLLABLES and stop - first <= NOTES and runs[own].max() <= LONGEST_RUN
        if small and all(song.worded[index : index + 2]):
            window = notes[first : stop + NOTES_BEYOND + 2 * CONTEXT]
            example = {"syllables": words[own], "runs": runs[own], "notes": window}
            yield example | {name: values[first : stop + NOTES_BEYOND] for name, values in by_note.items()}


def loss(weights: dict[str, torch.Tensor], batch: dict[str, torch.Tensor], last: int) -> torch.Tensor:
    """Return the mean negative log-likelihood of the true runs. Column `last` marks a line's last syllable."""
    runs, real, dropout = batch["runs"], batch["times"][..., 0] > 0, partial(functional.dropout, p=DROPOUT)
    *notes, alone = model.read_notes(weights, batch["notes"].float(), dropout).split(RANK, -1)
    *words, classes = model.read_syllables(weights, batch["syllables"].float(), dropout).split(RANK, -1)
    continues, closes = alone[..., 0], alone[..., 1] + weights["gap"] * batch["gaps"]
    start, held, end = (a @ b.mT for a, b in zip(words, notes, strict=True))  # (batch, syllables, notes)
    start = start + functional.logsigmoid(-continues)[:, None]
    sums = (held + functional.logsigmoid(continues)[:, None]).cumsum(2)
    end = end + sums + weights["line_end"] * batch["syllables"][..., last, None] * closes[:, None]

    size, counts = real.shape[1], torch.arange(LONGEST_RUN).flip(0)
    times = functional.one_hot(batch["times"].flip(2), classes.shape[2]).float().flatten(1, 2)
    lengths = (classes @ times.mT).unflatten(2, (size, -1)) + classes[:, :, None, counts.clamp(max=RUN_COUNTS - 1)]

    def by_run(values: torch.Tensor) -> torch.Tensor:
        """Give each run, by its last note and from the longest to the shortest, the value of its first note."""
        return functional.pad(values, (LONGEST_RUN - 1, 0), value=_NEVER).unfold(-1, LONGEST_RUN, 1)

    scores = by_run(start - sums) + (end + _NEVER * ~real[:, None])[..., None] + lengths
    places = ((runs.cumsum(1) - 1) * LONGEST_RUN + LONGEST_RUN - runs.clamp(min=1))[..., None]
    true = scores.flatten(2).gather(2, places)[..., 0] * (runs > 0)
    total = functional.pad(torch.zeros(len(runs), 1), (0, size), value=_NEVER)
    for own, present in zip(scores.unbind(1), (runs > 0).unbind(1), strict=True):
        following = functional.pad((by_run(total[:, :-1]) + own).logsumexp(2), (1, 0), value=_NEVER)
        total = torch.where(present[:, None], following, total)
    told, untold = total.gather(1, runs.sum(1, keepdim=True))[:, 0] - true.sum(1), total.logsumexp(1) - true.sum(1)
    guesses = functional.binary_cross_entropy_with_logits(continues, batch["held"], reduction="none")
    guesses = guesses + functional.binary_cross_entropy_with_logits(closes, batch["ends"], reduction="none")
    # Adding a constant to a syllable's scores changes no choice here, but it would when notes may be left out.
    drift = (true * (1 - batch["syllables"][..., last])).square().sum(1)
    return (told + 0.5 * untold + 0.3 * (guesses * real).sum(1) + 0.005 * drift).mean()


def fit(songs: dict[str, list[Rendering]]) -> dict[str, np.ndarray]:
    """Return the networks' weights, stacked, and the names of their features."""
    everything = [song for own in songs.values() for song in own]
    names = {
        "note": sorted({name for song in everything for row in song.notes for name in row}),
        "syllable": sorted({name for song in everything for row in song.syllables for name in row}),
    }
    columns = {kind: {name: index for index, name in enumerate(own)} for kind, own in names.items()}
    pools = {corpus: [x for song in own for x in examples(song, columns)] for corpus, own in songs.items()}
    networks = [fit_network(pools, columns, seed) for seed in range(NETWORKS)]
    stored = {name: np.stack([weights[name] for weights in networks]) for name in networks[0]}
    return stored | {"features": np.frombuffer(json.dumps(names).encode(), np.uint8)}


def fit_network(
    pools: dict[str, list[dict[str, torch.Tensor]]], columns: dict[str, dict[str, int]], seed: int
) -> dict[str, np.ndarray]:
    rng = random.Random(seed)
    torch.manual_seed(seed)
    weights = {
        "note_in": 0.15 * torch.randn(len(columns["note"]), WIDTH),
        "note_layers": 0.05 * torch.randn(len(model.DILATIONS), 3, WIDTH, WIDTH),
        "note_out": 0.03 * torch.randn(WIDTH, 3 * RANK + 2),
        "syllable_in": 0.15 * torch.randn(len(columns["syllable"]), WIDTH),
        "syllable_out": 0.03 * torch.randn(WIDTH, 3 * RANK + RUN_COUNTS + len(model.RUN_TIMES) + 1),
        "gap": torch.tensor([0.5]),
        "line_end": torch.tensor([0.7]),
    }
    sizes = {corpus: min(CORPORA[corpus][3], len(pool)) for corpus, pool in pools.items()}
    optimizer = torch.optim.AdamW([x.requires_grad_() for x in weights.values()], RATE, weight_decay=DECAY)
    steps = EPOCHS * -(-sum(sizes.values()) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, steps, pct_start=0.1, anneal_strategy="linear")
    for epoch in range(EPOCHS):
        chosen = [x for corpus, pool in pools.items() for x in rng.sample(pool, sizes[corpus])]
        chosen.sort(key=lambda x: len(x["gaps"]) + 3 * rng.random())
        batches, losses = [chosen[start : start + BATCH] for start in range(0, len(chosen), BATCH)], []
        for rows in rng.sample(batches, len(batches)):
            batch = {name: torch.nn.utils.rnn.pad_sequence([x[name] for x in rows], True) for name in rows[0]}
            value = loss(weights, batch, columns["syllable"]["left=0"])
            optimizer.zero_grad()
            value.backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 5)
            optimizer.step()
            schedule.step()
            losses.append(value.item())
        print(f"epoch {epoch + 1}: {np.mean(losses):.3f} nats an example", flush=True)
    return {name: values.detach().half().numpy() for name, values in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    save_file(fit(renderings(arguments.prepared, random.Random(0))), arguments.output)


if __name__ == "__main__":
    main()
