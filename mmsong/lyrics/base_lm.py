"""The causal language model under the lyric head: fetching one, making a new one, and finding its LoRA layers."""

import inspect
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, Cache
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from mmsong.errors import MmsongError
from mmsong.generation.hub import find
from mmsong.modeling.folder import quiet

TOKENIZER = "tokenizer.json"
_UNKNOWN = "\ufffd"


def load_model(name: str) -> Any:
    """Load the causal model of a folder or a hub id, in fp32 and without dropout."""
    folder = fetch(name)
    try:
        with quiet():
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        model, faults = loaded
        if faults["missing_keys"]:
            raise ValueError(f"it has no weights for {min(faults['missing_keys'])}")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise MmsongError(
            f"{name}: the language model cannot be loaded: {str(error).splitlines()[0].rstrip('.')}. "
            "Give a causal language model, and if its files are damaged, fetch them again."
        ) from error
    for layer in model.modules():
        if isinstance(layer, nn.Dropout):
            layer.p = 0.0
    return _fused(model).eval()


def build_model(settings: dict[str, Any]) -> Any:
    """Build a causal model with random weights, from the keys of a config that transformers knows."""
    # An `*_implementation` key can name a kernel on the hub, which is remote code.
    config = AutoConfig.for_model(**{key: value for key, value in settings.items() if "_implementation" not in key})
    return _fused(AutoModelForCausalLM.from_config(config, trust_remote_code=False))


def _fused(model: Any) -> Any:
    """Replace GPT-2's activation, which takes eight operations, by torch's fused one."""
    for name in [name for name, layer in model.named_modules() if isinstance(layer, NewGELUActivation)]:
        model.set_submodule(name, nn.GELU("tanh"))
    return model


def character_tokenizer(characters: Iterable[str]) -> bytes:
    """Build a tokenizer file with a token for each of these characters, and one for all others."""
    ids = {character: number for number, character in enumerate([_UNKNOWN, *sorted(set(characters) - {_UNKNOWN})])}
    tokenizer = Tokenizer(models.WordLevel(ids, _UNKNOWN))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated"), decoders.Fuse()
    return str(tokenizer.to_str()).encode()


def lora_shapes(model: Any) -> dict[str, list[int]]:
    """Return the (outputs, inputs) of each layer that takes LoRA, which is every linear layer but the output."""
    return {
        name: list(layer.weight.shape[:: -1 if isinstance(layer, Conv1D) else 1])
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear | Conv1D) and layer is not model.get_output_embeddings()
    }


def lora_config(model: Any, rank: int, under: str = "", **more: Any) -> Any:
    """Return peft's config for LoRA on those layers. `under` is the language model's name inside a larger model."""
    from peft import LoraConfig

    transposed = any(isinstance(layer, Conv1D) for layer in model.modules())
    targets = [under + name for name in lora_shapes(model)]
    return LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets, fan_in_fan_out=transposed, **more)


def read(model: Any, inputs: Tensor, positions: Tensor, seen: Tensor, past: Cache | None = None) -> Tensor:
    """Return the last hidden states (B, T, width) of embeddings. `seen` (B, T, keys) is the attention mask."""
    mask = torch.zeros_like(seen, dtype=inputs.dtype).masked_fill(~seen, torch.finfo(inputs.dtype).min)[:, None]
    caching = {_cache_argument(model.base_model.__class__): past, "use_cache": past is not None}
    output = model.base_model(inputs_embeds=inputs, position_ids=positions, attention_mask=mask, **caching)
    return output.last_hidden_state


@cache
def _cache_argument(kind: Any) -> str:
    """Return the keyword by which a model takes its KV cache, which differs among transformers' releases."""
    return "cache" if "cache" in inspect.signature(kind.forward).parameters else "past_key_values"


def fetch(name: str) -> Path:
    """Return the folder of a language model, which is downloaded if the cache lacks it."""
    needed = ("config.json", TOKENIZER, "model*.safetensors")
    folder = find(name, needed, ["model*.safetensors*"])
    if missing := [file.replace("*", "") for file in needed if not any(folder.glob(file))]:
        raise MmsongError(
            f"{name}: the language model has no {missing[0]}. Give one with a config, a {TOKENIZER} and safetensors "
            "weights; if its download was cut short, go online and try again."
        )
    return folder
