"""Pitches as letters and accidentals, in a key."""

from bisect import bisect_right
from collections.abc import Sequence

from mmsong.song import Key
from mmsong.song.chords import note_name, place_of


def key_at(keys: Sequence[Key], tick: int) -> Key:
    """Return the key in force; C major before the first."""
    index = bisect_right(keys, tick, key=lambda key: key.onset)
    return keys[index - 1] if index else Key()


def spell(pitch: int, key: Key, following: int | None = None) -> tuple[str, int, int]:
    """Spell a pitch as step, alteration and octave. A chromatic note leans to a `following` neighbour."""
    lowest = -2 if key.minor else -4
    if following == pitch + 1:
        lowest = -1
    elif following == pitch - 1:
        lowest = -3 if key.minor else -5
    degree = (pitch * 7 - key.fifths - lowest) % 12 + lowest
    place = key.fifths + degree
    leading_note = key.minor and degree == 8
    if not -1 <= degree <= 5 and not leading_note:
        place += 12 * (place < -8) - 12 * (place > 12)
    alter = (place + 1) // 7
    return note_name(place)[0], alter, (pitch - alter) // 12 - 1


def signature_alter(step: str, key: Key) -> int:
    """Return what the key signature does to a step: 1 for a sharp and -1 for a flat."""
    return (key.fifths + 5 - place_of(step)) // 7
