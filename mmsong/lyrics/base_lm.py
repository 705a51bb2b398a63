"""The causal language model under the lyric head: fetching one, making a new one, and finding its LoRA layers."""

import inspect
import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download, try_to_load_from_cache
from safetensors import SafetensorError
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, Cache
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from mmsong.errors import MmsongError
from mmsong.modeling.folder import quiet

logger = logging.getLogger(__name__)

TOKENIZER = "tokenizer.json"
_UNKNOWN = "\ufffd"


def load_model(name: str) -> Any:
    """The causal model of a folder or a hub id, in fp32 and without dropout."""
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
    """A causal model with random weights, from the keys of a config that transformers knows."""
    # An `*_implementation` key can name a kernel on the hub, which is remote code.
    config = AutoConfig.for_model(**{key: value for key, value in settings.items() if "_implementation" not in key})
    return _fused(AutoModelForCausalLM.from_config(config, trust_remote_code=False))


def _fused(model: Any) -> Any:
    """GPT-2 spells its activation out in eight operations. torch has the same function as one."""
    for name in [name for name, layer in model.named_modules() if isinstance(layer, NewGELUActivation)]:
        model.set_submodule(name, nn.GELU("tanh"))
    return model


def character_tokenizer(characters: Iterable[str]) -> bytes:
    """The file of a tokenizer with a token for each of these characters, and one for all others."""
    ids = {character: number for number, character in enumerate([_UNKNOWN, *sorted(set(characters) - {_UNKNOWN})])}
    tokenizer = Tokenizer(models.WordLevel(ids, _UNKNOWN))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated"), decoders.Fuse()
    return str(tokenizer.to_str()).encode()


def projections(model: Any) -> dict[str, Any]:
    """The layers that take LoRA, by name: every linear one but the output."""
    found = {name: layer for name, layer in model.named_modules() if isinstance(layer, nn.Linear | Conv1D)}
    return {name: layer for name, layer in found.items() if layer is not model.get_output_embeddings()}


def matrix(layer: Any) -> Tensor:
    """A view of a linear layer's weights as (outputs, inputs)."""
    return layer.weight.T if isinstance(layer, Conv1D) else layer.weight


def read(model: Any, inputs: Tensor, positions: Tensor, seen: Tensor, past: Cache | None = None) -> Tensor:
    """The last states (B, T, width) for input vectors. Each sees the keys that `seen` (B, T, keys) marks."""
    mask = torch.zeros_like(seen, dtype=inputs.dtype).masked_fill(~seen, torch.finfo(inputs.dtype).min)[:, None]
    caching = {_cache_argument(model.base_model.__class__): past, "use_cache": past is not None}
    output = model.base_model(inputs_embeds=inputs, position_ids=positions, attention_mask=mask, **caching)
    return output.last_hidden_state


@cache
def _cache_argument(kind: Any) -> str:
    """The name under which a model takes its key/value cache, which differs among transformers' releases."""
    return "cache" if "cache" in inspect.signature(kind.forward).parameters else "past_key_values"


def fetch(name: str) -> Path:
    """A language model's folder. The hub is asked only while the cache lacks a file."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if folder.parent != Path() and folder.parent.exists():  # A mistyped local path is not sent to the hub.
            raise MmsongError(f"{name}: there is no such folder. Give a language model's folder or hub id.")
        try:
            cached = [try_to_load_from_cache(name, file) for file in ("config.json", TOKENIZER, "model.safetensors")]
            if all(isinstance(path, str) for path in cached):
                return Path(str(cached[0])).parent
            logger.info("fetching %s from the Hugging Face hub, unless it is in the cache", name)
            folder = Path(snapshot_download(name, allow_patterns=["config.json", TOKENIZER, "model*.safetensors*"]))
        except Exception as error:  # The hub's errors share no base class with those of its HTTP client.
            raise MmsongError(
                f"the lyric writer needs the language model {name}, which is not on this machine and could not be "
                "fetched from the Hugging Face hub. Check the name, and go online for the first run, with "
                "HF_HUB_OFFLINE unset; or point HF_HOME at a copy of a cache that holds it."
            ) from error
    for file in ("config.json", TOKENIZER, "model*.safetensors"):
        if not any(folder.glob(file)):
            raise MmsongError(
                f"{name}: the language model has no {file.replace('*', '')}. Give one with a config, a "
                f"{TOKENIZER} and safetensors weights; if its download was cut short, go online and try again."
            )
    return folder
