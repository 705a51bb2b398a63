"""The torch side of what every model shares: its folder format, LoRA, int8 layers and the choice of device.

Only `folder` imports transformers, and it is imported when its classes are first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmsong.generation import SHIPPED
from mmsong.modeling.devices import pick_device
from mmsong.modeling.network import Network

if TYPE_CHECKING:
    from mmsong.modeling.folder import MmsongConfig, MmsongModel

__all__ = ["SHIPPED", "MmsongConfig", "MmsongModel", "Network", "pick_device"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.folder"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
