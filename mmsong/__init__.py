"""A melody for lyrics, and lyrics for a melody."""

from typing import TYPE_CHECKING

from mmsong import auto
from mmsong.errors import MmsongError
from mmsong.formats import read, write
from mmsong.lazy import lazy_names
from mmsong.song import Chord, Key, Line, Meter, Note, Song, Syllable, Tempo, Track

if TYPE_CHECKING:
    from mmsong.lyrics import LyricWriter
    from mmsong.melody import MelodyWriter
    from mmsong.songwriter import SongWriter

__version__ = "0.2.0"
__all__ = [
    "Chord",
    "Key",
    "Line",
    "LyricWriter",
    "MelodyWriter",
    "Meter",
    "MmsongError",
    "Note",
    "Song",
    "SongWriter",
    "Syllable",
    "Tempo",
    "Track",
    "read",
    "write",
]

auto.register()

__getattr__ = lazy_names(__name__, LyricWriter="lyrics", MelodyWriter="melody", SongWriter="songwriter")
