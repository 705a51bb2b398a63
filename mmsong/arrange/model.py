"""The harmoniser's model: a linear-chain conditional random field over the 24 triads, and its decoder.

Its weights are a shared set plus a set for each idiom. `benchmarks/fit_chords.py` fits them.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from mmsong import languages
from mmsong.arrange.features import MINOR, ROOTS, Features

IDIOMS = {
    "rock": ("rock", "blues", "punk", "soul", "r&b"),
    "mandopop": ("mandopop", "cantopop", "guofeng"),
    "standard": ("standard", "jazz", "swing", "musical"),
    "folk": ("folk", "country", "bluegrass", "children", "lullaby", "shanty"),
    "hymn": ("hymn", "art", "classical", "gospel", "anthem", "carol"),
}
"""The idioms that the model has learnt, each with the words in a style's name that choose it."""
POP = {"rock": 0.5, "mandopop": 0.5}
"""The blend for any other style. No open corpus has chords for Western pop, which lies between these two."""

Weights = Mapping[str, Any]
"""Arrays by name: NumPy's when harmonising, and torch's while fitting."""


def blend(style: str | None, language: str | None = None) -> dict[str, float]:
    """Return each idiom's share of a style. A language may have its own idiom for pop."""
    words = (style or "").lower().replace("'s", "").split()
    named = next((idiom for word in reversed(words) for idiom, names in IDIOMS.items() if word in names), None)
    idiom = named or languages.rules(language).pop_idiom
    return {idiom: 1} if idiom else POP


@cache
def learnt() -> dict[str, Any]:
    """Load the fitted `weights` and `qualities`."""
    return dict(json.loads(files("mmsong.arrange").joinpath("chord_weights.json").read_bytes()))


def weights_for(shares: Mapping[str, float]) -> Weights:
    """Add the idioms' weights, in their shares, to the shared ones."""
    sets = learnt()["weights"]
    return {
        name: np.array(shared) + sum(share * np.array(sets[x].get(name, 0)) for x, share in shares.items())
        for name, shared in sets["shared"].items()
    }


def potentials(weights: Weights, features: Features) -> tuple[Any, Any, Any]:
    """Return the scores of each chord in each slot, of each move in each mode, and of staying put in each slot.

    Their shapes are (slots, 24), (2, 24, 24) and (slots,). The features may have a leading batch dimension.
    """
    above_root = (np.arange(12)[:, None] - ROOTS) % 12
    tones = weights["tones"][:, MINOR[None], above_root].reshape(-1, len(ROOTS))
    chords = features.tones @ tones + features.context @ weights["context"]
    chords = chords + weights["degrees"][features.minor]
    moves = weights["moves"] + weights["intervals"][MINOR[:, None], MINOR[None], (ROOTS - ROOTS[:, None]) % 12]
    return chords, moves, features.stay @ weights["stay"]


def posteriors(chords: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return each chord's probability in each slot. `steps` scores the moves into each slot: (slots, 24, 24)."""
    emitted, moves = np.exp(chords - chords.max(axis=1, keepdims=True)), np.exp(steps)
    forward, backward = emitted.copy(), np.ones_like(emitted)
    for slot in range(1, len(chords)):
        forward[slot] *= forward[slot - 1] @ moves[slot]
        forward[slot] /= forward[slot].sum()
        backward[-slot - 1] = moves[-slot] @ (emitted[-slot] * backward[-slot])
        backward[-slot - 1] /= backward[-slot - 1].sum()
    both = forward * backward
    return np.asarray(both / both.sum(axis=1, keepdims=True))


def viterbi(chords: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the sequence of chords with the highest total score."""
    best, came_from = chords[0], np.zeros(chords.shape, int)
    for slot in range(1, len(chords)):
        ways = best[:, None] + steps[slot]
        came_from[slot], best = ways.argmax(axis=0), ways.max(axis=0) + chords[slot]
    path = [int(best.argmax())]
    for slot in range(len(chords) - 1, 0, -1):
        path.append(came_from[slot, path[-1]])
    return np.array(path[::-1])
