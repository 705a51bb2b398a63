"""Telling a key signature that somebody chose from the empty one that programs write by default."""

from dataclasses import replace

from mmsong.song import Key, Song
from mmsong.song.key import find_key


def has_default_signature(song: Song) -> bool:
    """Tell whether the song's only signature is empty although its notes are in a key that needs one.

    A key on the tonic that the notes suggest must leave less than half as much of their time unexplained.
    """
    if [(key.fifths, key.minor) for key in song.keys] != [(0, False)]:
        return False
    time = pitch_class_times(song)

    def unexplained(key: Key) -> int:
        tones = key.scale | ({(key.tonic + 11) % 12} if key.minor else set())
        return sum(ticks for pitch, ticks in enumerate(time) if pitch not in tones)

    empty = min(unexplained(Key()), unexplained(Key(0, True)))
    tonic = find_key(replace(song, keys=[])).tonic if empty else 0
    return 2 * min(unexplained(Key.from_tonic(tonic, minor)) for minor in (False, True)) < empty


def pitch_class_times(song: Song) -> list[int]:
    """Sum the ticks for which each pitch class sounds, in all parts but the drums."""
    time = [0] * 12
    for notes in (song.notes, *(track.notes for track in song.accompaniment if not track.drums)):
        for note in notes:
            time[note.pitch % 12] += note.duration
    return time
