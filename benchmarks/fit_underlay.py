"""Fit the weights that put a draft's syllables on notes, on the open training songs that have words on their notes.

    python benchmarks/fit_underlay.py PREPARED -o mmsong/song/underlay_weights.json

An example is two lines and the notes from their start onwards. The model must choose each syllable's notes, and so also
where each line ends. Some songs are seen with shortened notes or without their metre, as a user's file may hold them.
"""

import argparse
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import pad

from mmsong import corpora
from mmsong.corpora import Record
from mmsong.song import alignment
from mmsong.song.transforms import map_notes

CORPORA = ("openewld", "lieder", "freehymns", "openhymnal", "pg-scores", "rockcorpus", "cantopop", "telemelody", "pjs")
SONGS, EXAMPLES_A_CORPUS, SYLLABLES, NOTES, LONGEST_RUN = 400, 1600, 24, 44, 8
EPOCHS, BATCH, PENALTY = 8, 128, 1e-3
_NEVER = -1e4


@dataclass(frozen=True)
class Example:
    """Feature names, and arrays padded to `SYLLABLES` and `NOTES`. `runs` are the true notes of each syllable."""

    syllables: list[list[str]]
    notes: list[list[str]]
    times: np.ndarray
    gaps: np.ndarray
    runs: list[int]


def examples(record: Record, count: int, rng: random.Random) -> Iterator[Example]:
    song, style = record.song, rng.choice(["same"] * 7 + ["detached"] * 2 + ["no metre"])
    if style == "detached":
        touch = rng.uniform(0.6, 0.95)
        song.lines = [map_notes(x, lambda n: replace(n, duration=1 + int(touch * n.duration))) for x in song.lines]
    song = replace(song, meters=[]) if style == "no metre" else song
    notes, firsts = song.notes, np.cumsum([0, *(len(line.notes) for line in song.lines)])
    unit, gaps = alignment.usual_time(notes), alignment.line_end_features(song, notes)
    for index in rng.sample(range(len(song.lines) - 1), min(count, len(song.lines) - 1)):
        lines, span = song.lines[index : index + 2], slice(firsts[index], firsts[index] + NOTES)
        runs = [len(syllable.notes) for line in lines for syllable in line.syllables]
        worded = all(syllable.text for line in lines for syllable in line.syllables)
        if worded and len(runs) <= SYLLABLES and sum(runs) <= NOTES and max(runs) <= LONGEST_RUN:
            own = notes[span]
            words = [
                x
                for pair in zip(lines, record.prosody[index:], strict=False)
                for x in alignment.syllable_features(*pair)
            ]
            times = np.pad(alignment.run_classes(own, unit, LONGEST_RUN)[2], ((0, 0), (0, NOTES - len(own))))
            ends = np.pad(gaps[span] - gaps[-1], (0, NOTES - len(own)))
            yield Example(words, alignment.note_features(song, own, unit), times, ends, runs)


def loss(weights: dict[str, torch.Tensor], batch: dict[str, torch.Tensor], last: int) -> torch.Tensor:
    """Return the mean negative log-likelihood of the true runs. Column `last` marks a line's last syllable."""
    syllables, notes, runs = batch["syllables"], batch["notes"], batch["runs"]
    rows, counts = torch.arange(len(runs)), torch.arange(LONGEST_RUN)[:, None]
    firsts = torch.arange(NOTES) - counts
    impossible = _NEVER * ((firsts < 0) | (notes.sum(2) == 0)[:, None])
    total, true, used = torch.full((len(runs), NOTES + 1), _NEVER), torch.zeros(len(runs)), torch.zeros_like(rows)
    total[:, 0], firsts = 0, firsts.clamp(min=0)
    for index in range(int((runs > 0).sum(1).max())):
        start, held, run = (syllables[:, index] @ weights[name] for name in ("start", "held", "run"))
        sums = (notes @ held[..., None])[..., 0].cumsum(1)
        ends = weights["line_end"] * syllables[:, index, last, None] * batch["gaps"]
        scores = ((notes @ start[..., None])[..., 0] - sums)[:, firsts] + (sums + ends)[:, None] + impossible
        scores = scores + run[:, counts.clamp(max=alignment.RUN_COUNTS - 1)] + run[rows[:, None, None], batch["times"]]
        real, used = runs[:, index] > 0, used + runs[:, index]
        true = true + real * scores[rows, runs[:, index] - 1, used - 1]
        total = torch.where(real[:, None], pad((total[:, firsts] + scores).logsumexp(1), (1, 0), value=_NEVER), total)
    return (total.logsumexp(1) - true).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments, rng, found = parser.parse_args(), random.Random(0), []
    for corpus in CORPORA:
        records = corpora.load(arguments.prepared, corpora=[corpus], split="train", open_only=True, accompaniment=False)
        usable = [x for x in records if x.song.has_words and x.song.has_melody]
        chosen = rng.sample(usable, min(SONGS, len(usable)))
        own = [x for record in chosen for x in examples(record, EXAMPLES_A_CORPUS // len(chosen), rng)]
        print(f"{corpus}: {len(own)} examples", flush=True)
        found += own
    names = {
        "syllable": sorted({name for x in found for row in x.syllables for name in row}),
        "note": sorted({name for x in found for row in x.notes for name in row}),
    }
    arrays = {
        "syllables": [
            alignment.one_hot((x.syllables + [[]] * SYLLABLES)[:SYLLABLES], names["syllable"]) for x in found
        ],
        "notes": [alignment.one_hot((x.notes + [[]] * NOTES)[:NOTES], names["note"]) for x in found],
        "runs": [(x.runs + [0] * SYLLABLES)[:SYLLABLES] for x in found],
        "times": [x.times for x in found],
        "gaps": [x.gaps.astype(np.float32) for x in found],
    }
    data = {name: torch.tensor(np.array(values)) for name, values in arrays.items()}
    width, classes = len(names["note"]), alignment.RUN_COUNTS + len(alignment.RUN_TIMES) + 1
    sizes = {"start": width, "held": width, "run": classes}
    weights = {name: torch.zeros(len(names["syllable"]), size, requires_grad=True) for name, size in sizes.items()}
    weights["line_end"] = torch.ones((), requires_grad=True)
    optimizer = torch.optim.Adam(weights.values(), lr=0.02)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, EPOCHS)
    torch.manual_seed(0)
    for epoch in range(EPOCHS):
        losses = []
        for rows in torch.randperm(len(found)).split(BATCH):
            value = loss(weights, {name: x[rows] for name, x in data.items()}, names["syllable"].index("left=0"))
            optimizer.zero_grad()
            (value + PENALTY * sum((weights[name] ** 2).sum() for name in sizes)).backward()
            optimizer.step()
            losses.append(value.item())
        schedule.step()
        print(f"epoch {epoch + 1}: {np.mean(losses):.3f} nats an example", flush=True)
    stored = names | {name: (x.detach().double().numpy().round(2) + 0.0).tolist() for name, x in weights.items()}
    arguments.output.write_text(json.dumps(stored, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
