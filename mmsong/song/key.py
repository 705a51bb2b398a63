"""Finding a song's key from its notes and chord symbols, with a linear model.

Each feature is a pitch-class profile, such as each class's share of the melody's time. A key's score is the dot product
of the profiles, rotated to its tonic, with its mode's weights. `benchmarks/keys.py` fits the weights.
"""

import json
import math
from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import pairwise

from mmsong.song.chords import parse_chord
from mmsong.song.song import Note, Song
from mmsong.song.theory import Key

KEYS = tuple(Key.from_tonic(tonic, minor) for minor in (False, True) for tonic in range(12))
_FEWEST_CHORDS = 4


def find_key(song: Song) -> Key:
    """Return the main key, or C major without notes. With `mode` in `guessed`, the opening signature is kept."""
    return find_keys(song)[0]


def find_keys(song: Song) -> list[Key]:
    """Return each key signature as major or minor if `mode` is in `guessed`, and otherwise the one main key."""
    melody, others = parts(song)
    if not (song.keys and "mode" in song.guessed):
        return [_best(KEYS, cues(melody, others, chord_notes(song)))]
    changes = [key.onset for key in song.keys[1:]]
    spans: list[list[list[Note]]] = [[[], [], []] for _ in song.keys]
    for part, notes in enumerate((melody, others, chord_notes(song))):
        for note in notes:
            spans[bisect(changes, note.onset)][part].append(note)
    return [
        _best([key, Key(key.fifths, not key.minor, key.onset)], cues(*span))
        for key, span in zip(song.keys, spans, strict=True)
    ]


def chord_notes(song: Song) -> list[Note]:
    """Return a note for each chord symbol. Its pitch is the root's class, plus 12 if the chord is minor."""
    ends = [*(chord.onset for chord in song.chords[1:]), song.end]
    parsed = ((chord.onset, end, parse_chord(chord.symbol)) for chord, end in zip(song.chords, ends, strict=False))
    return [Note(onset, max(1, end - onset), x.root + 12 * (3 in x.intervals)) for onset, end, x in parsed if x]


def parts(song: Song) -> tuple[list[Note], list[Note]]:
    """Return the melody, and all other pitched notes."""
    tracks = [track for track in song.accompaniment if not track.drums]
    melody = song.notes or [note for track in tracks if track.vocal for note in track.notes]
    others = [note for track in tracks if song.has_melody or not track.vocal for note in track.notes]
    return melody, others


def cues(melody: Sequence[Note], others: Sequence[Note], chords: Sequence[Note] = ()) -> dict[str, list[float]]:
    """Return the pitch-class profiles, from C up. Without a melody the other notes stand in for it."""
    melody = melody or others
    if not melody:
        return {}
    usual = sorted(note.duration for note in melody)[len(melody) // 2]
    steps = list(pairwise(melody))
    wait = sorted(b.onset - a.onset for a, b in steps)[len(steps) // 2] if steps else 0
    found = {
        "phrase ends": _shares(replace(a, duration=1) for a, b in steps if b.onset - a.onset > 3 * wait),
        "falls": _shares(b for a, b in steps if 1 <= a.pitch - b.pitch <= 3),
        "rises": _shares(b for a, b in steps if 1 <= b.pitch - a.pitch <= 3),
        "leaps": _shares(b for a, b in steps if b.pitch - a.pitch in (5, -7)),
        "melody": _shares(melody),
        "long notes": _shares(note for note in melody if note.duration > 1.5 * usual),
        "first note": _shares([min(melody, key=lambda note: note.onset)]),
        "last note": _shares([max(melody, key=lambda note: note.onset)]),
    }
    if len(chords) >= _FEWEST_CHORDS:
        opening = [chord for chord in chords if chord.end > melody[0].onset + 4 * usual][:1]
        found["major chords"], found["minor chords"] = (_shares(chords, minor) for minor in (False, True))
        found["first major"], found["first minor"] = (_shares(opening, minor) for minor in (False, True))
        found["chord changes"] = _shares(replace(chord, duration=1) for chord in chords)
        found["last chord"] = _shares(chords[-1:])
        return {f"{name} with chords": shares for name, shares in found.items()}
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


def _shares(notes: Iterable[Note], minor: bool | None = None) -> list[float]:
    """Return the square root of each pitch class's share of the time, so that a rare class still counts.

    For `chord_notes`, `minor` picks the chords whose shares are returned.
    """
    time, total = [0] * 12, 0
    for note in notes:
        time[note.pitch % 12] += note.duration * (minor in (None, note.pitch >= 12))
        total += note.duration
    return [math.sqrt(ticks / (total or 1)) for ticks in time]


def _lowest(notes: Iterable[Note]) -> list[float]:
    return _shares([min(notes, key=lambda note: note.pitch)])


@cache
def _tables() -> dict[str, list[list[float]]]:
    return dict(json.loads(files("mmsong.song").joinpath("key_weights.json").read_bytes()))


def _best(keys: Sequence[Key], found: dict[str, list[float]]) -> Key:
    def score(key: Key) -> float:
        return sum(
            weight * shares[(key.tonic + degree) % 12]
            for name, shares in found.items()
            for degree, weight in enumerate(_tables()[name][key.minor])
        )

    return max(keys, key=score)
