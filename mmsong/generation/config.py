"""The base of every model's config: a plain dataclass, which `modeling.MmsongConfig` joins to transformers."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from mmsong.errors import MmsongError

FORMAT_VERSION = 1


@dataclass(kw_only=True)
class ModelConfig:
    """The keys of a model's `config.json`. A subclass sets `model_type`, and must not define `__post_init__`."""

    model_type: ClassVar[str]
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a model folder's config. A config of another model type or of a newer format is refused."""
        stored = json.loads((folder / "config.json").read_bytes())
        if (found := stored.get("model_type") if isinstance(stored, dict) else None) != cls.model_type:
            raise MmsongError(f"it is of type {found!r}, not {cls.model_type!r}")
        if stored.get("format_version") != FORMAT_VERSION:
            raise MmsongError(f"its format version is {stored.get('format_version')}, which needs a newer mmsong")
        return cls(**{name: stored[name] for name in cls.own_types() if name in stored})

    @classmethod
    def own_types(cls) -> dict[str, Any]:
        """Return the type of each key that this model adds to those of every config."""
        return {item.name: item.type for item in fields(cls) if item.name != "format_version"}

    def own_settings(self) -> dict[str, Any]:
        """Return the values of the keys in `own_types`."""
        return {name: getattr(self, name) for name in self.own_types()}

    def update(self, config_dict: dict[str, Any]) -> None:
        """Set several keys."""
        for name, value in config_dict.items():
            setattr(self, name, value)
