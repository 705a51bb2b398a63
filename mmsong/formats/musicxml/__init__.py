"""MusicXML.

`parser` makes a `Score` of a file, which `formats.score` performs. Writing goes through `grid` (times that can be
notated), `rhythm` (note values), `staff` and `writer`. `reword` edits a song's own source.
"""

from mmsong.formats.musicxml.reader import read
from mmsong.formats.musicxml.reword import reword
from mmsong.formats.musicxml.writer import lead_sheet
from mmsong.song import Song

__all__ = ["lead_sheet", "read", "write"]


def write(song: Song) -> bytes:
    """Return the score that the song came from, if only its words have changed; otherwise a new lead sheet."""
    return reword(song) or lead_sheet(song)
