"""The MusicBERT-style encoder: Octuple ids in, a vector a note out. Only `model` imports transformers."""

from typing import TYPE_CHECKING

from mmsong.encoder.config import PRESETS, EncoderConfig
from mmsong.encoder.network import EncoderNetwork
from mmsong.lazy import lazy_names

if TYPE_CHECKING:
    from mmsong.encoder.model import MaskedMusicModel, MusicEncoder

__all__ = ["PRESETS", "EncoderConfig", "EncoderNetwork", "MaskedMusicModel", "MusicEncoder"]

__getattr__ = lazy_names(__name__, MaskedMusicModel="model", MusicEncoder="model")
