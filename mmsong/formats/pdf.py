"""A lead sheet to print."""

from mmsong.formats.engraving.printing import typeset
from mmsong.song import Song


def write(song: Song) -> bytes:
    """Return the lead sheet on A4 pages, with its fonts embedded."""
    return typeset(song, "pdf")
