"""LoRA through peft, for either head: attaching, saving, loading and merging an adapter's weights.

peft takes a second or two to import, so it is imported only when an adapter is trained, or a user's is loaded.
"""

import json
import shutil
import warnings
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as serialize

from mmsong.errors import MmsongError
from mmsong.generation.adapter import BASE, FILE, FORMAT_VERSION, WEIGHTS, Adapter, unloadable

if TYPE_CHECKING:
    from peft import LoraConfig, PeftModel

    from mmsong.modeling.folder import MmsongModel
    from mmsong.modeling.network import Network

Base = TypeVar("Base", bound="Network")


def attach(adapter: Adapter, base: "MmsongModel", lora: "LoraConfig") -> "PeftModel":
    """Wrap a base in untrained LoRA weights, with the adapter's config and assets. `base` itself is changed."""
    from peft import get_peft_model

    return cast("PeftModel", get_peft_model(cast(Any, base.adaptable().configure(adapter)), lora))


def load(adapter: Adapter, base: "MmsongModel") -> "PeftModel":
    """Wrap a base in the adapter's trained weights. A missing, extra or misshapen tensor is an error."""
    from peft import LoraConfig, set_peft_model_state_dict

    try:
        stored = json.loads((adapter.folder / "adapter_config.json").read_bytes())
        with warnings.catch_warnings(action="ignore"):  # peft remarks on the base's name, and on newer keys.
            # `megatron_config` would make peft import a module that the file names.
            lora = LoraConfig.from_peft_type(**{**stored, "peft_type": "LORA", "megatron_config": None})
            model = attach(adapter, base, lora)
        weights = load_file(adapter.folder / WEIGHTS)
        shapes = [{(name, tensor.shape) for name, tensor in each.items()} for each in (weights, _weights(model))]
        if odd := shapes[0] ^ shapes[1]:
            raise MmsongError(f"its weights do not fit its config ({min(odd)[0]})")
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise unloadable(adapter.folder, error) from error
    set_peft_model_state_dict(model, {name: tensor.float() for name, tensor in weights.items()})
    return model.eval()


@torch.no_grad()
def merge_shipped(adapter: Adapter, base: Base) -> Base:
    """Merge a shipped adapter into its base as peft would, without importing it. `base` itself is changed.

    It covers what those adapters hold: plain LoRA pairs, whole tensors, and rows of an embedding.
    """
    stored = json.loads((adapter.folder / "adapter_config.json").read_bytes())
    weights = load_file(adapter.folder / WEIGHTS)
    weights = {name.removeprefix("base_model.model."): tensor.float() for name, tensor in weights.items()}
    own = base.configure(adapter).state_dict()
    for name, tensor in weights.items():
        if (layer := name.removesuffix(".lora_A.weight")) != name:
            own[f"{layer}.weight"] += weights[f"{layer}.lora_B.weight"] @ tensor * (stored["lora_alpha"] / stored["r"])
        elif (table := name.removesuffix(".token_adapter.trainable_tokens_delta")) != name:
            own[f"{table}.weight"][stored["trainable_token_indices"][table]] = tensor
        elif not name.endswith(".lora_B.weight"):
            own[name].copy_(tensor)
    return base


def save(adapter: Adapter, model: "PeftModel", folder: Path, base: Path | None) -> Adapter:
    """Write the adapter's folder, for a model from `attach`. A copy of the `base` folder is kept inside it."""
    folder.mkdir(parents=True, exist_ok=True)
    lora = model.peft_config["default"].to_dict() | {"base_model_name_or_path": None, "inference_mode": True}
    ours = {"format_version": FORMAT_VERSION, **asdict(adapter), "assets": sorted(adapter.assets)}
    del ours["folder"]
    for name, values in (("adapter_config.json", lora), (FILE, ours)):
        (folder / name).write_text(json.dumps(values, indent=2, default=sorted) + "\n", "utf-8")
    weights = {name: tensor.detach().half().cpu().contiguous() for name, tensor in _weights(model).items()}
    for name, data in {WEIGHTS: serialize(weights, {"format": "pt"}), **adapter.assets}.items():
        (folder / name).write_bytes(data)
    if base:
        (folder / BASE).mkdir(exist_ok=True)
        for path in filter(Path.is_file, base.iterdir()):
            if path.suffix in (".json", ".safetensors", ".model") or path.name == "README.md":
                shutil.copyfile(path, folder / BASE / path.name)
    return replace(adapter, folder=folder)


def _weights(model: "PeftModel") -> Mapping[str, torch.Tensor]:
    from peft import get_peft_model_state_dict

    return get_peft_model_state_dict(model, save_embedding_layers=False)
