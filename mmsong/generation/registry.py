"""Which model serves which language, and loading each model only once.

The shipped models are found by their folders' names under `pretrained/`:

    HEAD                      the default model
    HEAD-LANGUAGE             the model for a language, such as `lyrics-zh`
    HEAD-BASE                 a model that `source` picks by name, as "gpt2" would pick `lyrics-gpt2`
    adapters/HEAD-LANGUAGE    the adapter for a language, on whichever shipped model has its base's hash
"""

import threading
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, Unpack, cast

from mmsong.generation.adapter import Adapter
from mmsong.generation.hub import SHIPPED, HubOptions, Source, find

Model = TypeVar("Model")
Function = TypeVar("Function", bound=Callable[..., Any])

LOADING = threading.RLock()
"""Held while any model loads, since transformers changes process-wide state meanwhile."""


def load_once(load: Function) -> Function:
    """Cache a function of hashable positional arguments. Threads that call it at once share one result."""
    loaded: dict[tuple[Any, ...], Any] = {}

    @wraps(load)
    def cached(*arguments: Any) -> Any:
        if arguments not in loaded:
            with LOADING:
                if arguments not in loaded:
                    loaded[arguments] = load(*arguments)
        return loaded[arguments]

    return cast(Function, cached)


def find_model(source: Source, **hub: Unpack[HubOptions]) -> Path:
    """Return the local folder of one of our models, given a path or a hub id of the form `owner/name`."""
    return find(
        source if "/" in str(source) else Path(source), ["config.json", "*.safetensors"], ["*.json", "*.model"], **hub
    )


class ModelRegistry(Generic[Model]):
    """A base model, and the models and adapters that replace it for some languages. Each loads on first use.

    `adapter` is the user's adapter, if any. An adapter is merged into a copy of its base, so `base` never changes.
    """

    def __init__(self, base: Model, adapter: Adapter | None = None, shipped: dict[str, Path] | None = None) -> None:
        self.base: Model = cast(Any, base).eval()
        self.adapter, self._shipped = adapter, shipped or {}
        self._cached = load_once(self._load)

    @classmethod
    def load(
        cls,
        head: str,
        model_class: Any,
        source: Source | None = None,
        adapter: Source | None = None,
        device: str | None = None,
        **hub: Unpack[HubOptions],
    ) -> Self:
        """Load the model at `source`. The default is the adapter's base, or without an adapter the shipped models."""
        named = {path.name.removeprefix(f"{head}-"): path for path in sorted(SHIPPED.glob(f"{head}-*"))}
        if isinstance(source, str) and source in named and not Path(source, "config.json").exists():
            source = named[source]
        folder = find_model(source, **hub) if source else None
        given = Adapter.read(adapter, head) if adapter else None
        base = model_class.load(given.find_base(folder) if given else folder or SHIPPED / head)
        shipped = {}
        if not (source or adapter):
            read = model_class.config_class.read
            shipped = {name: path for name, path in named.items() if getattr(read(path), "language", None) == name}
            shipped |= {x.name.removeprefix(f"{head}-"): x for x in sorted(SHIPPED.glob(f"adapters/{head}-*"))}
        return cls(base.on_device(device), given, shipped)

    @property
    def languages(self) -> tuple[str, ...]:
        """The languages that its models were trained on: the adapter's, the base's, and then the shipped ones."""
        config = cast(Any, self.base).config
        known = getattr(config, "languages", None) or [config.language]
        return tuple(dict.fromkeys([*([self.adapter.language] if self.adapter else []), *known, *self._shipped]))

    def get(self, language: str | None, *, merge: bool = True) -> Model:
        """Return the model for a language code, or `base` if the language has no model or adapter of its own.

        Without `merge`, an adapter gives only its config and assets, which is quick, and its weights are left out.
        """
        if self.adapter and language == self.adapter.language:
            return self._cached(self.adapter.folder, merge)
        if not (folder := self._shipped.get(language or "")):
            return self.base
        return self._cached(folder, merge or folder.parent == SHIPPED)

    def _load(self, folder: Path, merge: bool) -> Model:
        base: Any = self.base
        if self.adapter:
            model = base.from_adapter(self.adapter, base.name_or_path, merge=merge)
        elif folder.parent == SHIPPED:
            model = base.load(folder)
        else:
            model = base.from_adapter(Adapter.read(folder), merge=merge)
        return model.to(base.device).eval()
