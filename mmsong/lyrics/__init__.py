"""The lyric head, which writes words for a melody. `LyricModel` imports transformers, so it loads when first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmsong.lyrics.config import DECODINGS, LyricConfig, LyricDecoding
from mmsong.lyrics.writer import LyricWriter

if TYPE_CHECKING:
    from mmsong.lyrics.model import LyricModel

__all__ = ["DECODINGS", "LyricConfig", "LyricDecoding", "LyricModel", "LyricWriter"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.model"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
