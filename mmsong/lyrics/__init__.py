"""The lyric head, which writes words for a melody. `LyricModel` imports transformers, so it loads when first used."""

from typing import TYPE_CHECKING

from mmsong.lazy import lazy_names
from mmsong.lyrics.config import DECODINGS, LyricConfig, LyricDecoding
from mmsong.lyrics.writer import LyricWriter

if TYPE_CHECKING:
    from mmsong.lyrics.model import LyricModel

__all__ = ["DECODINGS", "LyricConfig", "LyricDecoding", "LyricModel", "LyricWriter"]

__getattr__ = lazy_names(__name__, LyricModel="model")
