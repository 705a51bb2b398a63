"""What both writers share, without torch: configs, hub lookup, adapters' metadata, the model registry and sampling."""

from mmsong.generation.adapter import Adapter, fingerprint
from mmsong.generation.arguments import checked
from mmsong.generation.config import ModelConfig
from mmsong.generation.hub import SHIPPED, HubOptions, Source
from mmsong.generation.registry import ModelRegistry, load_once
from mmsong.generation.writer import Progress, Writer, pick_seed

__all__ = [
    "SHIPPED",
    "Adapter",
    "HubOptions",
    "ModelConfig",
    "ModelRegistry",
    "Progress",
    "Source",
    "Writer",
    "checked",
    "fingerprint",
    "load_once",
    "pick_seed",
]
