"""Which pitches play a chord: on a piano, on a guitar and in the bass. Pitches are MIDI numbers."""

from functools import lru_cache
from itertools import pairwise, product

from mmsong.song.chords import Harmony

_STRINGS = (40, 45, 50, 55, 59, 64)
_LOWEST_CLOSE = 52
"""Close chords below this E sound muddy."""


def essential_tones(chord: Harmony, most: int) -> list[int]:
    """Return at most so many pitch classes. A full chord loses its fifth, then its root, then its inner extensions."""
    intervals = list(chord.intervals)
    for spare in (7, 0, *intervals[-2:3:-1]):
        if len(intervals) > most and spare in intervals:
            intervals.remove(spare)
    return list(dict.fromkeys((chord.root + interval) % 12 for interval in intervals[:most])) or [chord.root]


def piano_voicing(chord: Harmony, previous: tuple[int, ...], top: int) -> tuple[int, ...]:
    """Return the right hand's close voicing that moves least from the previous one, with its top note near `top`."""
    tones = essential_tones(chord, 4 if len(chord.intervals) > 4 else 3)
    pitches = [pitch for pitch in range(_LOWEST_CLOSE, top + 12) if pitch % 12 in tones]

    def cost(voicing: tuple[int, ...]) -> float:
        motion = sum(min(abs(pitch - before) for before in previous) for pitch in voicing) if previous else 0
        semitones = sum(b - a == 1 for a, b in pairwise(voicing[-2:]))
        return motion + 0.15 * (voicing[-1] - top) ** 2 + 6 * semitones

    size = max(3, len(tones))
    return min((tuple(pitches[start : start + size]) for start in range(len(pitches) - size + 1)), key=cost)


@lru_cache(maxsize=1024)
def guitar_voicing(chord: Harmony) -> tuple[int, ...]:
    """Return the pitches, low to high, of the easiest shape in standard tuning that has the chord's bass lowest.

    A shape has no muted string above its bass. It spans at most three frets, and needs at most four fingers, of
    which one may be a barre.
    """
    for needed in range(4, 0, -1):
        shapes = [
            shape
            for position, muted in product(range(1, 11), range(3))
            for shape in _shapes(chord, _STRINGS[muted:], position)
            if {pitch % 12 for pitch in _pitches(shape)} >= set(essential_tones(chord, needed)) and _fingers(shape) <= 4
        ]
        if shapes:
            return _pitches(min(shapes, key=_difficulty))
    return (nearest_pitch(chord.bass, 45), *piano_voicing(chord, (), 66))


def _shapes(chord: Harmony, strings: tuple[int, ...], position: int) -> list[tuple[int, ...]]:
    """List the frets for each string that give chord tones. Open strings are used only near the nut."""
    frets = [*[0] * (position <= 2), *range(position, position + 3)]
    upper = {(chord.root + interval) % 12 for interval in chord.intervals}
    allowed = [{chord.bass}, *[upper] * (len(strings) - 1)]
    return list(product(*([x for x in frets if (s + x) % 12 in ok] for s, ok in zip(strings, allowed, strict=True))))


def _pitches(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted({string + fret for string, fret in zip(_STRINGS[-len(shape) :], shape, strict=True)}))


def _difficulty(shape: tuple[int, ...]) -> float:
    """Prefer low frets, few fingers and many strings. Reaching up from the bass around open strings is awkward."""
    awkward = 0 in shape and 0 < shape[0] <= max(shape) - 2
    return 1.5 * max(shape) + 0.5 * _fingers(shape) - 0.8 * len(shape) + 2 * awkward


def _fingers(shape: tuple[int, ...]) -> int:
    """Count the fingers. A barre takes one, and is possible only without open strings."""
    return sum(fret > min(shape) for fret in shape) + (min(shape) > 0)


def nearest_pitch(pitch_class: int, target: float) -> int:
    """Return the pitch of a class that is nearest to a target."""
    return pitch_class + 12 * round((target - pitch_class) / 12)


def alternate_bass(chord: Harmony) -> int:
    """Return the pitch class that alternates with the bass: the chord's fifth, or its root under a slash chord."""
    fifth = next((interval for interval in (7, 6, 8) if interval in chord.intervals), 0)
    return chord.root if chord.bass != chord.root else (chord.root + fifth) % 12
