"""The score model that MusicXML, ABC and Humdrum are parsed into, and its performance as a `Song`."""

from mmsong.formats.score.performance import perform

__all__ = ["perform"]
