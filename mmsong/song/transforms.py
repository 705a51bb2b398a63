"""Moves the parts of a song in pitch and in time."""

from collections.abc import Callable
from dataclasses import replace

from mmsong.song.song import Line, Note
from mmsong.song.theory import Key


def map_notes(line: Line, change: Callable[[Note], Note]) -> Line:
    """Return a copy of a line with `change` applied to each note."""
    return replace(line, syllables=[replace(x, notes=list(map(change, x.notes))) for x in line.syllables])


def shift_line(line: Line, semitones: int = 0, ticks: int = 0) -> Line:
    """Return a copy of a line, moved in pitch and in time. Pitches are clipped to MIDI's range."""
    return map_notes(line, lambda x: replace(x, onset=x.onset + ticks, pitch=min(max(x.pitch + semitones, 0), 127)))


def shift_key(key: Key, semitones: int) -> Key:
    """Transpose a key, and spell it with the fewest accidentals."""
    return Key.from_tonic((key.tonic + semitones) % 12, key.minor, key.onset)
