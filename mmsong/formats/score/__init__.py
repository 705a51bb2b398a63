"""The score model that MusicXML, ABC and Humdrum are parsed into, and its performance as a `Song`."""

from mmsong.formats.score.assembly import add_changes, assemble, elide, new_chord
from mmsong.formats.score.model import LONG_SLUR, TICKS, Lyric, Measure, Part, Score, Signs, WrittenNote
from mmsong.formats.score.performance import perform, singers_of

__all__ = [
    "LONG_SLUR",
    "TICKS",
    "Lyric",
    "Measure",
    "Part",
    "Score",
    "Signs",
    "WrittenNote",
    "add_changes",
    "assemble",
    "elide",
    "new_chord",
    "perform",
    "singers_of",
]
