"""The encoder's sizes."""

from dataclasses import dataclass
from typing import Any, Self

from mmsong.errors import MmsongError
from mmsong.generation import ModelConfig

PRESETS = {
    "tiny": (2, 128),
    "mini": (4, 256),
    "small": (4, 512),
    "medium": (8, 512),
    "base": (12, 768),
    "large": (24, 1024),
}
"""MusicBERT's sizes, as (layers, width). Each has a head for every 64 of width, and a feed-forward 4 times as wide."""


@dataclass(kw_only=True)
class EncoderConfig(ModelConfig):
    """The defaults are MusicBERT small. `max_positions` is the most tuples in a sequence."""

    model_type = "mmsong-encoder"

    num_hidden_layers: int = 4
    hidden_size: int = 512
    num_attention_heads: int = 8
    intermediate_size: int = 2048
    max_positions: int = 8192
    dropout: float = 0.1
    initializer_range: float = 0.02

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """Return one of `PRESETS`, with any keys changed."""
        if name not in PRESETS:
            raise MmsongError(f"there is no encoder size {name!r}. Use one of {', '.join(PRESETS)}.")
        layers, width = PRESETS[name]
        sizes = {"num_attention_heads": width // 64, "intermediate_size": 4 * width}
        return cls(**{"num_hidden_layers": layers, "hidden_size": width, **sizes, **changes})
