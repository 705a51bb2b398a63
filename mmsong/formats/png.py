"""A lead sheet to show on a screen."""

from mmsong.formats.engraving.printing import typeset
from mmsong.song import Song


def write(song: Song) -> bytes:
    """Return the lead sheet as one picture, as wide as A4 and as long as the song."""
    return typeset(song, "png")
