"""The MusicBERT-style encoder: Octuple ids in, a vector a note out."""

from mmsong.encoder.config import PRESETS, EncoderConfig
from mmsong.encoder.model import MaskedMusicModel, MusicEncoder

__all__ = ["PRESETS", "EncoderConfig", "MaskedMusicModel", "MusicEncoder"]
