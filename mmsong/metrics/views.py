"""A song as the measures see it: its tune, its words, and what its language knows of each syllable."""

import re
import unicodedata
from collections.abc import Sequence

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.languages.base import Prosody
from mmsong.song import Note, Song, Syllable
from mmsong.song.scripts import UNSPACED

Analysis = Sequence[Sequence[Prosody]]
"""What `languages.analyse` gives, and a prepared `Record` holds: a `Prosody` for each syllable of each line."""

_LETTERS = rf"[^\W_{UNSPACED}]+"
_TOKEN = re.compile(rf"[{UNSPACED}]|{_LETTERS}(?:'{_LETTERS})*")


def has_tune(song: Song) -> bool:
    """Say whether `tune` has notes to give."""
    return song.has_melody or any(track.vocal and track.notes for track in song.accompaniment)


def tune(song: Song) -> list[Note]:
    """Return the melody's notes, or the vocal track's if the words are not aligned. A song with neither is an error."""
    if not has_tune(song):
        raise MmsongError("there is no melody to measure. Give a song with notes, not words alone.")
    notes = song.notes or [note for track in song.accompaniment if track.vocal for note in track.notes]
    return sorted(notes, key=lambda note: note.onset)


def require_notes(song: Song) -> None:
    """Refuse a song whose syllables have no notes."""
    if not song.has_melody:
        raise MmsongError("this measure needs the notes of each line, and the song has none. Give one with a melody.")


def tokens(text: str) -> list[str]:
    """Split text into words in lower case, without punctuation. In Chinese and Japanese each character is one."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))


def analysed(song: Song, prosody: Analysis | None) -> list[list[tuple[Syllable, Prosody]]]:
    """Pair each line's syllables with their prosody, which the song's language supplies if none is given."""
    if prosody is None:
        prosody = languages.analyse(song)
    if [len(line) for line in prosody] != [len(line.syllables) for line in song.lines]:
        raise MmsongError("prosody needs an entry for each syllable of each line. Give this song's, or leave it out.")
    return [list(zip(line.syllables, marks, strict=True)) for line, marks in zip(song.lines, prosody, strict=True)]
