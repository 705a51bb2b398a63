"""The transformers side of a model: its folder holds `config.json`, safetensors weights and any vocabulary files."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, Self, cast

import torch
from huggingface_hub.errors import StrictDataclassError
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import logging as transformers_logging

from mmsong.errors import MmsongError
from mmsong.generation import Adapter, HubOptions, ModelConfig, Source
from mmsong.generation.registry import LOADING, find_model
from mmsong.modeling import lora
from mmsong.modeling.network import Network, check_weights, loading


class MmsongConfig(ModelConfig, PreTrainedConfig):
    """Makes a plain config a transformers one: `class HfMelodyConfig(MelodyConfig, MmsongConfig)`."""

    @classmethod
    def own_types(cls) -> dict[str, Any]:
        """Return the plain config's keys and types, without those of transformers."""
        inherited = {item.name for item in fields(MmsongConfig)}
        return {name: hint for name, hint in super().own_types().items() if name not in inherited}


class MmsongModel(Network, PreTrainedModel):
    """The base of every model. It loads strictly, from safetensors only, and in fp32 unless `dtype` is given.

    Its `assets` are saved and loaded with the weights.
    """

    config_class: type[MmsongConfig]
    accepts_loss_kwargs = False  # Trainer then passes `forward` nothing but the batch.

    def __init__(self, config: ModelConfig) -> None:
        """Take a plain config, which is copied into a `config_class`, or a transformers one."""
        own = config if isinstance(config, MmsongConfig) else self.config_class(**config.own_settings())
        PreTrainedModel.__init__(self, own)
        self.assets = {}

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Write the model's folder."""
        with quiet():
            super().save_pretrained(save_directory, *args, **kwargs)
        for weights in Path(save_directory).glob("*.safetensors"):
            shutil.copymode(Path(save_directory, "config.json"), weights)  # safetensors makes it private.
        for name, data in self.assets.items():
            Path(save_directory, name).write_bytes(data)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Source, *args: Any, **kwargs: Any) -> Self:  # type: ignore[override]
        """Load a folder or a hub id, with transformers' keywords. A missing, extra or misshapen tensor is an error.

        With `ignore_mismatched_sizes=True`, misshapen tensors are initialised anew, as in transformers.
        """
        source = pretrained_model_name_or_path
        folder = find_model(source, **{key: kwargs.pop(key) for key in HubOptions.__annotations__ if key in kwargs})
        faults = ["missing", "unexpected", *(() if kwargs.get("ignore_mismatched_sizes") else ["mismatched"])]
        forced: dict[str, Any] = {"use_safetensors": True, "output_loading_info": True, "ignore_mismatched_sizes": True}
        defaults: dict[str, Any] = {} if "torch_dtype" in kwargs else {"dtype": torch.float32}
        with loading(source, StrictDataclassError):
            cls.config_class.read(folder)
            with quiet():
                model, info = cast(Any, super().from_pretrained(folder, *args, **defaults | kwargs | forced))
            check_weights({fault: info[f"{fault}_keys"] for fault in faults})
            model.assets = {name: (folder / name).read_bytes() for name in model.asset_names}
        return cast(Self, (model, info) if kwargs.get("output_loading_info") else model)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Load a model's folder through transformers."""
        return cls.from_pretrained(folder)

    def as_model(self) -> Self:
        """Return this model, which is a `PreTrainedModel` already."""
        return self

    def _merged(self, adapter: Adapter) -> Self:
        return lora.load(adapter, self).merge_and_unload().eval()


def check_new_folder(folder: Path) -> None:
    """Refuse a path that is a file, or a folder with anything in it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MmsongError(f"{folder}: this exists already. Choose a new folder.")


def save_new(model: MmsongModel, folder: Path, card_from: Path | None = None) -> None:
    """Write a model as a new folder, whole or not at all, with the card, recipe and report found in `card_from`."""
    check_new_folder(folder)
    try:
        folder.resolve().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.resolve().parent, prefix=".") as scratch:
            model.save_pretrained(partial := Path(scratch, "model"))
            for name in ("README.md", "recipe.yaml", "report.json"):
                if card_from and (card_from / name).exists():
                    shutil.copyfile(card_from / name, partial / name)
            partial.replace(folder.resolve())
    except OSError as error:
        raise MmsongError(f"{folder}: cannot be written ({error.strerror}). Choose another place.") from error


@contextmanager
def quiet() -> Iterator[None]:
    """Hide transformers' own reports and progress bars during a load or a save, and let only one run at a time."""
    with LOADING:
        verbosity, bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        try:
            yield
        finally:
            transformers_logging.set_verbosity(verbosity)
            if bars:
                transformers_logging.enable_progress_bar()
