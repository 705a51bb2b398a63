"""MusicXML.

`parser` makes a `Score` of a file, which `formats.score` performs. Writing goes through `grid` (times that can be
notated), `rhythm` (note values), `staff` and `writer`. `editing` changes a song's own source.
"""

from mmsong.formats.edits import edited_or_new
from mmsong.formats.musicxml.editing import edit_source, lost_markings
from mmsong.formats.musicxml.reader import read
from mmsong.formats.musicxml.writer import lead_sheet
from mmsong.song import Song

__all__ = ["lead_sheet", "read", "write"]


def write(song: Song) -> bytes:
    """Write the song's changes into the score that it came from, or else write a new lead sheet."""
    source = song.source
    if source is None or source.format not in ("musicxml", "mxl"):
        return lead_sheet(song)
    return edited_or_new(
        lambda: edit_source(song, source.data, source.where),
        lambda: lead_sheet(song),
        lambda new: lost_markings(source.data, source.where.encoding, new),
    )
