"""The torch side of what every model shares: its folder format, LoRA, int8 layers and the choice of device.

Only `folder` imports transformers, and it is imported when its classes are first used.
"""

from typing import TYPE_CHECKING

from mmsong.generation import SHIPPED
from mmsong.lazy import lazy_names
from mmsong.modeling.devices import pick_device
from mmsong.modeling.network import Network

if TYPE_CHECKING:
    from mmsong.modeling.folder import MmsongConfig, MmsongModel

__all__ = ["SHIPPED", "MmsongConfig", "MmsongModel", "Network", "pick_device"]

__getattr__ = lazy_names(__name__, MmsongConfig="folder", MmsongModel="folder")
