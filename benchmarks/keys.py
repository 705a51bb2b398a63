"""How often the key is found in songs whose stated key is removed, and the fitting of the finder's tables.

    python benchmarks/keys.py PREPARED
    python benchmarks/keys.py PREPARED --fit mmsong/song/key_weights.json

Only songs in one key count. The lieder state a signature but no mode, so theirs is rule-labelled: that
whose tonic is the piano's last bass note. The floor is the major key on the melody's last note.
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from mmsong import Key, Song, corpora
from mmsong.song.key import KEYS, chord_notes, cues, find_key, parts

FITTED = {"freehymns": 0.3, "lieder": 0.3, "pop909": 0.3, "pdsa-tunes": 1, "rockcorpus": 3}
"""The weight of a song of each corpus. Rock songs are few, and the hardest."""
PENALTY = 0.5


def labelled(records: Iterable[corpora.Record]) -> Iterator[tuple[Song, Key]]:
    for record in records:
        song, others = record.song, parts(record.song)[1]
        if len(song.keys) != 1 or "key" in song.guessed:
            continue
        if record.corpus == "lieder" and others:
            last = max(note.onset for note in others)
            bass = min(note.pitch for note in others if note.end > last) % 12
            both = (Key(song.keys[0].fifths, minor) for minor in (False, True))
            yield from ((song, key) for key in both if key.tonic == bass)
        elif "mode" not in song.guessed:
            yield song, song.keys[0]


def fit(songs: Iterable[tuple[Song, Key, float]]) -> dict[str, list[list[float]]]:
    """Fit a softmax regression over the 24 keys, on each song with its accompaniment, with its chords, and alone."""
    rows, truths, counts = [], [], []
    for song, key, count in songs:
        (melody, others), half = parts(song), len(song.notes) // 2
        views = [cues(melody, []), cues(melody[:32], []), cues(melody[half:], [])]
        views += [cues(melody, others)] * bool(others)
        if chords := chord_notes(song):
            views += [
                cues(melody, [], chords),
                cues(melody[:half], [], [x for x in chords if x.onset < melody[half].onset]),
            ]
        rows += views
        truths += [12 * key.minor + key.tonic] * len(views)
        counts += [count] * len(views)
    names = sorted({name for row in rows for name in row})
    shares = np.array([[row.get(name, [0.0] * 12) for name in names] for row in rows], np.float32)
    turned = np.stack([np.roll(shares, -tonic, axis=2) for tonic in range(12)], 1).reshape(len(rows), 12, -1)
    truth, scale = np.eye(len(KEYS))[truths], np.array(counts)[:, None]

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = turned.reshape(-1, turned.shape[2]) @ weights.reshape(2, -1).T.astype(np.float32)
        logs = log_softmax(scores.reshape(-1, 12, 2).transpose(0, 2, 1).reshape(len(rows), -1).astype(float), axis=1)
        errors = (scale * (np.exp(logs) - truth)).reshape(-1, 2, 12).transpose(1, 0, 2).reshape(2, -1)
        gradient = (errors.astype(np.float32) @ turned.reshape(-1, turned.shape[2])).ravel()
        return PENALTY * weights @ weights - (scale * logs * truth).sum(), gradient + 2 * PENALTY * weights

    best = minimize(
        loss, np.zeros(2 * turned.shape[2]), jac=True, method="L-BFGS-B", options={"maxiter": 80}
    ).x.reshape(2, -1, 12)
    return {name: best[:, index].round(2).tolist() for index, name in enumerate(names)}


def accuracy(pairs: Iterable[tuple[Key, Key]]) -> str:
    return f"{np.mean([(a.tonic, a.minor) == (b.tonic, b.minor) for a, b in pairs]):.0%}"


def report(name: str, songs: list[tuple[Song, Key]]) -> None:
    unknown = [(replace(song, keys=[]), key) for song, key in songs]
    signed = [(replace(song, keys=[Key(key.fifths)], guessed={"mode"}), key) for song, key in songs]
    scores = [
        accuracy((find_key(song), key) for song, key in unknown),
        accuracy((find_key(replace(song, accompaniment=[], chords=[])), key) for song, key in unknown),
        accuracy((Key.from_tonic(song.notes[-1].pitch), key) for song, key in songs),
        accuracy((find_key(song), key) for song, key in signed),
        accuracy((Key(key.fifths), key) for _, key in songs),
    ]
    print(f"| {name} | {len(songs)} | {' | '.join(scores)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("--fit", type=Path, metavar="OUT", help="fit on the training songs, and save")
    args = parser.parse_args()
    if args.fit:
        records = corpora.load(args.prepared, corpora=FITTED, split="train", open_only=True)
        tables = fit((*pair, FITTED[x.corpus]) for x in records for pair in labelled([x]))
        args.fit.write_text(json.dumps(tables).replace('], "', '],\n "') + "\n")
        return
    print("| corpus | songs | key | key, melody alone | floor | mode, given the signature | always major |")
    print("|---|---|---|---|---|---|---|")
    for name in (*FITTED, "cantopop", "cocopops"):
        records = corpora.load(args.prepared, corpora=[name])
        report(name, list(labelled(x for x in records if x.split != "train" or name not in FITTED)))


if __name__ == "__main__":
    main()
