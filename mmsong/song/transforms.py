"""Moves a song, or its parts, in pitch and in time."""

import logging
from collections.abc import Callable
from dataclasses import replace

from mmsong.errors import MmsongError
from mmsong.song.chords import sheet_symbols, shift_chord, transpose_chord
from mmsong.song.song import Chord, Line, Note, Song
from mmsong.song.theory import Key

logger = logging.getLogger(__name__)


def map_notes(line: Line, change: Callable[[Note], Note]) -> Line:
    """Return a copy of a line with `change` applied to each note."""
    return replace(line, syllables=[replace(x, notes=list(map(change, x.notes))) for x in line.syllables])


def map_sheet(line: Line, change: Callable[[str], str]) -> Line:
    """Return a copy of a line with `change` applied to each of a chord sheet's symbols."""
    syllables = [replace(x, chords=tuple(map(change, x.chords))) for x in line.syllables]
    return replace(line, syllables=syllables, lead_in=tuple(map(change, line.lead_in)))


def shift_line(line: Line, semitones: int = 0, ticks: int = 0) -> Line:
    """Return a copy of a line, moved in pitch and in time. Pitches are clipped to MIDI's range."""
    return map_notes(line, lambda x: replace(x, onset=x.onset + ticks, pitch=min(max(x.pitch + semitones, 0), 127)))


def shift_key(key: Key, semitones: int) -> Key:
    """Transpose a key, and spell it with the fewest accidentals."""
    return Key.from_tonic((key.tonic + semitones) % 12, key.minor, key.onset)


def transpose(song: Song, semitones: int | None = None, *, key: str | None = None) -> Song:
    """Return a copy of the song with its tune, chords, accompaniment and keys transposed. Drums stay as they are.

    Give either `semitones`, which may be negative, or the `key` that the song should open in, such as "A" or "F#m".
    A key is reached by the shorter way, up or down.
    """
    if (semitones is None) == (key is None):
        raise MmsongError("give either the semitones to move by or the `key=` to move to, but not both.")
    song = song.copy()
    tracks = [track for track in song.accompaniment if not track.drums]
    pitches = [note.pitch for notes in (song.notes, *(track.notes for track in tracks)) for note in notes]
    if not (pitches or song.chords or sheet_symbols(song)):
        raise MmsongError("there is nothing to transpose. Give a song with notes or chords.")
    old = song.key or Key()
    if semitones is None:
        new = _target_key(song, Key.parse(str(key)))
        semitones = ((new.fifths - old.fifths) * 7 + 6) % 12 - 6
        song.keys[0] = replace(old, minor=new.minor)
    else:
        new = shift_key(old, semitones) if semitones % 12 else old
    if pitches and not 0 <= min(pitches) + semitones <= max(pitches) + semitones <= 127:
        room = f"{-min(pitches)} to {127 - max(pitches)}"
        raise MmsongError(f"a move of {semitones} semitones takes notes out of MIDI's range. Give one from {room}.")

    def fifths(key: Key) -> int:
        """Count the steps on the line of fifths that move a key, without going past seven accidentals."""
        moved = key.fifths + new.fifths - old.fifths
        return (moved if abs(moved) <= 7 else (moved + 6) % 12 - 6) - key.fifths

    def move(chord: Chord) -> str:
        if not song.keys:
            return transpose_chord(chord.symbol, semitones)
        return shift_chord(chord.symbol, fifths(next((x for x in song.keys[::-1] if x.onset <= chord.onset), old)))

    song.lines = [map_sheet(shift_line(line, semitones), lambda x: move(Chord(x))) for line in song.lines]
    for track in tracks:
        track.notes = [replace(note, pitch=note.pitch + semitones) for note in track.notes]
    song.chords = [replace(chord, symbol=move(chord)) for chord in song.chords]
    if song.keys:
        logger.info("moved by %+d semitones, from %s to %s", semitones, old.name, new.name)
    song.keys = [replace(x, fifths=x.fifths + fifths(x)) for x in song.keys]
    return song


def _target_key(song: Song, wanted: Key) -> Key:
    """Check that transposing can reach a key. A mode that was only guessed gives way to the wanted one."""
    if not song.key:
        raise MmsongError("the song's key is not known. Give the semitones to move by instead of `key=`.")
    if wanted.minor != song.key.minor and not song.guessed & {"key", "mode"}:
        parallel, relative = Key.from_tonic(wanted.tonic, song.key.minor), replace(wanted, minor=song.key.minor)
        raise MmsongError(
            f"the song is in {song.key.name}, and transposing cannot change its mode. "
            f'Give `key="{parallel.name}"` for the same tonic, or `key="{relative.name}"` for the same signature.'
        )
    return wanted
