"""A melody for lyrics, and lyrics for a melody."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmsong import auto
from mmsong.errors import MmsongError
from mmsong.formats import read, write
from mmsong.song import Chord, Key, Line, Meter, Note, Song, Syllable, Tempo, Track

if TYPE_CHECKING:
    from mmsong.lyrics import LyricWriter
    from mmsong.melody import MelodyWriter
    from mmsong.songwriter import SongWriter

__version__ = "0.1.0"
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

_NEED_TORCH = {"LyricWriter": "mmsong.lyrics", "MelodyWriter": "mmsong.melody", "SongWriter": "mmsong.songwriter"}


def __getattr__(name: str) -> Any:
    if name in _NEED_TORCH:
        return getattr(import_module(_NEED_TORCH[name]), name)
    raise AttributeError(f"module 'mmsong' has no attribute {name!r}")
