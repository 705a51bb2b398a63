"""Finding a song's key from its notes, with a linear model.

Each feature is a pitch-class profile, such as each class's share of the melody's time. A key's score is the dot product
of the profiles, rotated to its tonic, with its mode's weights. `benchmarks/keys.py` fits the weights.
"""

import json
import math
from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from mmsong.song.song import Note, Song
from mmsong.song.theory import Key

KEYS = tuple(Key.from_tonic(tonic, minor) for minor in (False, True) for tonic in range(12))


def find_key(song: Song) -> Key:
    """Return the main key, or C major without notes. With `mode` in `guessed`, the opening signature is kept."""
    return find_keys(song)[0]


def find_keys(song: Song) -> list[Key]:
    """Return each key signature as major or minor if `mode` is in `guessed`, and otherwise the one main key."""
    melody, others = parts(song)
    if not (song.keys and "mode" in song.guessed):
        return [_best(KEYS, melody, others)]
    changes = [key.onset for key in song.keys[1:]]
    spans: list[tuple[list[Note], list[Note]]] = [([], []) for _ in song.keys]
    for part, notes in enumerate((melody, others)):
        for note in notes:
            spans[bisect(changes, note.onset)][part].append(note)
    return [
        _best([key, Key(key.fifths, not key.minor, key.onset)], *span)
        for key, span in zip(song.keys, spans, strict=True)
    ]


def parts(song: Song) -> tuple[list[Note], list[Note]]:
    """Return the melody, and all other pitched notes."""
    tracks = [track for track in song.accompaniment if not track.drums]
    melody = song.notes or [note for track in tracks if track.vocal for note in track.notes]
    others = [note for track in tracks if song.has_melody or not track.vocal for note in track.notes]
    return melody, others


def cues(melody: Sequence[Note], others: Sequence[Note]) -> dict[str, list[float]]:
    """Return the pitch-class profiles, from C up. Without a melody the other notes stand in for it."""
    melody = melody or others
    if not melody:
        return {}
    usual = sorted(note.duration for note in melody)[len(melody) // 2]
    found = {
        "melody": _shares(melody),
        "long notes": _shares(note for note in melody if note.duration > 1.5 * usual),
        "first note": _shares([min(melody, key=lambda note: note.onset)]),
        "last note": _shares([max(melody, key=lambda note: note.onset)]),
    }
    if len(others) < len(melody) / 2:
        return {f"{name} alone": shares for name, shares in found.items()}
    low = sorted(note.pitch for note in others)[len(others) // 5]
    first, last = min(note.onset for note in others), max(note.onset for note in others)
    return found | {
        "accompaniment": _shares(others),
        "bass": _shares(note for note in others if note.pitch <= low),
        "first bass": _lowest(note for note in others if note.onset <= first + 2 * usual),
        "last bass": _lowest(note for note in others if note.end > last - usual),
    }


def _shares(notes: Iterable[Note]) -> list[float]:
    """Return the square root of each pitch class's share of the time, so that a rare class still counts."""
    time = [0] * 12
    for note in notes:
        time[note.pitch % 12] += note.duration
    return [math.sqrt(ticks / (sum(time) or 1)) for ticks in time]


def _lowest(notes: Iterable[Note]) -> list[float]:
    return _shares([min(notes, key=lambda note: note.pitch)])


@cache
def _tables() -> dict[str, list[list[float]]]:
    return dict(json.loads(files("mmsong.song").joinpath("key_weights.json").read_bytes()))


def _best(keys: Sequence[Key], melody: Sequence[Note], others: Sequence[Note]) -> Key:
    found = cues(melody, others)

    def score(key: Key) -> float:
        return sum(
            weight * shares[(key.tonic + degree) % 12]
            for name, shares in found.items()
            for degree, weight in enumerate(_tables()[name][key.minor])
        )

    return max(keys, key=score)
