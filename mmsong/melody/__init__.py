"""Lyrics to melody: the CSL-L2M model, its planner and its decoding. The configs import without torch."""

from typing import TYPE_CHECKING

from mmsong.lazy import lazy_names
from mmsong.melody.config import MelodyConfig, MelodyDecoding

if TYPE_CHECKING:
    from mmsong.melody.model import MelodyModel
    from mmsong.melody.writer import MelodyWriter

__all__ = ["MelodyConfig", "MelodyDecoding", "MelodyModel", "MelodyWriter"]

__getattr__ = lazy_names(__name__, MelodyModel="model", MelodyWriter="writer")
