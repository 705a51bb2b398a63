"""The lyric head, which writes words for a melody."""

from mmsong.lyrics.config import DECODINGS, LyricConfig, LyricDecoding
from mmsong.lyrics.model import LyricModel
from mmsong.lyrics.writer import LyricWriter

__all__ = ["DECODINGS", "LyricConfig", "LyricDecoding", "LyricModel", "LyricWriter"]
