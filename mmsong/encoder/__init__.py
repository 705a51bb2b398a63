"""The MusicBERT-style encoder: Octuple ids in, a vector a note out. Only `model` imports transformers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmsong.encoder.config import PRESETS, EncoderConfig
from mmsong.encoder.network import EncoderNetwork

if TYPE_CHECKING:
    from mmsong.encoder.model import MaskedMusicModel, MusicEncoder

__all__ = ["PRESETS", "EncoderConfig", "EncoderNetwork", "MaskedMusicModel", "MusicEncoder"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.model"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
