"""The torch side of what every model shares: its folder format, LoRA, int8 layers and the choice of device."""

from mmsong.generation import SHIPPED
from mmsong.modeling.devices import pick_device
from mmsong.modeling.folder import MmsongConfig, MmsongModel

__all__ = ["SHIPPED", "MmsongConfig", "MmsongModel", "pick_device"]
