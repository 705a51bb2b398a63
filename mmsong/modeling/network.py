"""The base of every network: a plain torch module that loads a model's folder without importing transformers.

That import takes seconds. A network is written once, as a `Network`, and a subclass of it and of `MmsongModel` is its
`PreTrainedModel`. Writers run the network, and make the subclass only for a caller who asks for it.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from mmsong.errors import MmsongError
from mmsong.generation import SHIPPED, Adapter, ModelConfig, Source
from mmsong.generation.registry import LOADING, find_model
from mmsong.modeling import lora
from mmsong.modeling.devices import pick_device


class Network(nn.Module):
    """A network with its config, and in `assets` the bytes of the files that `asset_names` lists.

    `model_name` locates its `PreTrainedModel`, as `module:Class`. `forward` returns an `output_class`.
    """

    config_class: type[ModelConfig]
    model_name: ClassVar[str]
    output_class: ClassVar[Callable[..., Any]] = SimpleNamespace
    asset_names: tuple[str, ...] = ()
    name_or_path: Any = ""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config: Any = config
        self.assets: dict[str, bytes] = {}

    @property
    def device(self) -> torch.device:
        """The device of its weights."""
        return next(self.parameters()).device

    @property
    def dtype(self) -> torch.dtype:
        """The type of its weights."""
        return next(self.parameters()).dtype

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Load a model's folder, in fp32. A missing, extra or misshapen tensor is an error."""
        with LOADING, torch.inference_mode(False), torch.random.fork_rng([]), loading(folder):
            network, weights = cls(cls.config_class.read(folder)), dict[str, Tensor]()
            for path in weight_files(folder):
                weights |= load_file(path)
            own = network.state_dict()
            check_weights(
                {
                    "missing": own.keys() - weights.keys(),
                    "unexpected": weights.keys() - own.keys(),
                    "mismatched": [name for name, x in weights.items() if x.shape != own.get(name, x).shape],
                }
            )
            network.load_state_dict(weights)
            network.assets = {name: (folder / name).read_bytes() for name in network.asset_names}
        network.name_or_path = str(folder)
        return network.eval()

    @classmethod
    def from_adapter(cls, adapter: Adapter | Source, source: Source | None = None, *, merge: bool = True) -> Self:
        """Load an adapter's base (see `Adapter.find_base`), and merge the adapter into it to give an ordinary model.

        Without `merge`, the base gets only the adapter's config and assets, and keeps its own weights.
        """
        adapter = adapter if isinstance(adapter, Adapter) else Adapter.read(adapter)
        with LOADING, torch.inference_mode(False), torch.random.fork_rng([]):
            base = cls.load(adapter.find_base(find_model(source) if source else None))
            return base._merged(adapter) if merge else base.configure(adapter)

    def _merged(self, adapter: Adapter) -> Self:
        if SHIPPED in adapter.folder.parents:
            return lora.merge_shipped(adapter, self)
        return self.as_model()._merged(adapter)

    def configure(self, adapter: Adapter) -> Self:
        """Take an adapter's config keys and assets, and return this model."""
        self.config.update(adapter.config)
        self.assets = self.assets | adapter.assets
        return self

    def adaptable(self) -> Self:
        """Return an equal model whose submodules include every layer that an adapter may change."""
        return self

    def on_device(self, name: str | None) -> Self:
        """Move the model to the named device; by default to CUDA if it is present."""
        return self.to(pick_device(name))

    def as_model(self) -> Any:
        """Return this network as a `PreTrainedModel`. The two share their layers, their config and their assets."""
        model_class = resolve_name(self.model_name)
        with LOADING, torch.device("meta"):
            model = model_class(self.config).train(self.training)
        model._modules, model._parameters, model._buffers = self._modules, self._parameters, self._buffers
        model.assets, self.config = self.assets, model.config
        model.name_or_path = model.config.name_or_path = self.name_or_path
        return model


def weight_files(folder: Path) -> list[Path]:
    """Return the files that transformers would load: the single one, or else the shards that the index names."""
    single, index = folder / "model.safetensors", folder / "model.safetensors.index.json"
    if single.exists() or not index.exists():
        return [single]
    return sorted({folder / name for name in dict(dict(json.loads(index.read_bytes())).get("weight_map", {})).values()})


def check_weights(faults: Mapping[str, Collection[Any]]) -> None:
    """Refuse weights that do not fit their config, given the names of the tensors that have each kind of fault."""
    for fault, names in faults.items():
        if names:
            raise MmsongError(f"its weights do not fit its config ({fault}: {min(names)})")


@contextmanager
def loading(source: Source, *others: type[Exception]) -> Iterator[None]:
    """Turn the errors of a damaged model folder, and any `others`, into one that names the cause and the cure."""
    expected: tuple[type[Exception], ...] = (OSError, ValueError, TypeError, SafetensorError, *others)
    try:
        yield
    except expected as error:
        cause = str(error)
        if isinstance(error, FileNotFoundError):  # safetensors does not name the file.
            cause = f"it has no {Path(error.filename or 'model.safetensors').name}"
        raise MmsongError(
            f"{source}: the model cannot be loaded: {cause.splitlines()[0].rstrip('.')}. "
            "Give the `model` folder of a training run, or leave it out to use the shipped one."
        ) from error
