"""Lets transformers' Auto classes find our models after a bare `import mmsong`, which imports neither them nor torch.

transformers has no entry point for other packages' models. So once `AutoConfig` exists, a placeholder config is
registered for each of ours. Building one imports the model's module, which registers the real classes in its place.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_AUTO = "transformers.models.auto.configuration_auto"


def _register_placeholders(auto: ModuleType) -> None:
    def build(placeholder: Any, **values: Any) -> Any:
        import_module(f"{placeholder.model_type.replace('-', '.')}.model")
        return auto.AutoConfig.for_model(**values | {"model_type": placeholder.model_type})

    for name in ("mmsong-encoder", "mmsong-melody", "mmsong-lyrics"):
        auto.AutoConfig.register(name, type(name, (auto.PreTrainedConfig,), {"model_type": name, "__new__": build}))


class _Finder:
    """An import hook that calls `_register_placeholders` when `AutoConfig`'s module has been run."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == _AUTO else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register_placeholders(module)

            spec.loader.exec_module = execute_and_register
        return spec


def register() -> None:
    """Register with the Auto classes now, or when they are imported."""
    if _AUTO in sys.modules:
        _register_placeholders(sys.modules[_AUTO])
    else:
        sys.meta_path.insert(0, _Finder())
