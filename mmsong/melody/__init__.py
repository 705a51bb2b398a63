"""Lyrics to melody: the CSL-L2M model, its planner and its decoding. The configs import without torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmsong.melody.config import MelodyConfig, MelodyDecoding

if TYPE_CHECKING:
    from mmsong.melody.model import MelodyModel
    from mmsong.melody.writer import MelodyWriter

__all__ = ["MelodyConfig", "MelodyDecoding", "MelodyModel", "MelodyWriter"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.{name.removeprefix('Melody').lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
