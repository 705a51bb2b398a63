"""Checks that a `Song` is valid, and within the size limits that guard against broken files."""

import math
from collections.abc import Sequence
from itertools import pairwise

from mmsong.errors import MmsongError
from mmsong.song.song import Chord, Note, Song, Tempo
from mmsong.song.theory import Key, Meter

MAX_FILE_BYTES = 64 * 2**20
"""The largest file that is read, and the largest score inside an `.mxl`."""
MAX_NOTES = 500_000
"""Melody and accompaniment together, with repeats unrolled."""
MAX_LINES = 10_000
MAX_SYLLABLES = 100_000
MAX_QUARTERS = 200_000
"""The length of a song, in quarter notes."""


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse a song that has more than `limit` of something."""
    if count > limit:
        raise MmsongError(f"it has more than {limit:,} {what}, which is the limit. Split it into songs.")


def validate(song: Song) -> None:
    """Raise `MmsongError` at the first rule of `Song` that is broken."""
    if not 1 <= song.ticks_per_quarter <= 32767:
        raise MmsongError(f"ticks_per_quarter is {song.ticks_per_quarter}; it must be from 1 to 32767.")
    check_limit(len(song.lines), MAX_LINES, "lines")
    check_limit(len(song.syllables), MAX_SYLLABLES, "syllables")
    check_limit(len(song.notes) + sum(len(track.notes) for track in song.accompaniment), MAX_NOTES, "notes")
    _check_lines(song)
    for track in song.accompaniment:
        for note in track.notes:
            _check_note(note, f"track {track.name!r}")
    for program in (song.program, *(track.program for track in song.accompaniment)):
        if not 0 <= program <= 127:
            raise MmsongError(f"a program is {program}; it must be from 0 to 127.")
    check_limit(song.end // song.ticks_per_quarter, MAX_QUARTERS, "quarter notes of time")
    _check_changes(song)


def _check_note(note: Note, where: str) -> None:
    if note.onset < 0 or note.duration < 1 or not 0 <= note.pitch <= 127 or not 1 <= note.velocity <= 127:
        raise MmsongError(
            f"{where} has {note}. A note needs an onset from 0, a duration from 1, "
            "a pitch from 0 to 127 and a velocity from 1 to 127."
        )


def _check_lines(song: Song) -> None:
    has_melody, end = song.has_melody, 0
    for number, line in enumerate(song.lines, 1):
        if not line.syllables:
            raise MmsongError(f"line {number} has no syllables. Remove it.")
        for syllable in line.syllables:
            if not syllable.notes and (has_melody or not syllable.text):
                raise MmsongError(f"line {number}: the syllable {syllable.text!r} has no note. Give it one.")
            if syllable.text != syllable.text.strip() or len(syllable.text.splitlines()) > 1:
                raise MmsongError(
                    f"line {number}: the syllable {syllable.text!r} has a line break, or a space at an end. "
                    "Mark a word's end with word_end."
                )
            for note in syllable.notes:
                _check_note(note, f"line {number}")
                if note.onset < end:
                    raise MmsongError(
                        f"line {number}: the note at tick {note.onset} starts before the one before it ends. "
                        "A melody has one note at a time."
                    )
                end = note.end


def _check_changes(song: Song) -> None:
    changes: dict[str, Sequence[Meter | Key | Tempo | Chord]] = {
        "meters": song.meters,
        "keys": song.keys,
        "tempos": song.tempos,
        "chords": song.chords,
    }
    for name, items in changes.items():
        if any(a >= b for a, b in pairwise([-1, *(item.onset for item in items)])):
            raise MmsongError(f"the onsets of {name} must rise, from 0 on.")
        if items:
            check_limit(items[-1].onset // song.ticks_per_quarter, MAX_QUARTERS, "quarter notes of time")
    if song.meters and song.meters[0].onset:
        raise MmsongError("the first metre must have onset 0.")
    for meter in song.meters:
        if not 1 <= meter.numerator <= 255 or meter.denominator not in (1, 2, 4, 8, 16, 32, 64, 128):
            raise MmsongError(f"the metre {meter.name} needs 1 to 255 beats, over a power of two up to 128.")
    if any(abs(key.fifths) > 7 for key in song.keys):
        raise MmsongError("a key has more than seven sharps or flats. Use its enharmonic equivalent.")
    if not all(math.isfinite(tempo.bpm) and tempo.bpm > 0 for tempo in song.tempos):
        raise MmsongError("a tempo must be a number above 0.")
