"""Runs a language model in int8, with a whole forward pass (see `architectures`) as one call to ONNX Runtime.

Its weights are merged and quantised a matrix at a time, straight from their files, and are then cached on disk.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from mmsong import __version__
from mmsong.lyrics import base_lm
from mmsong.lyrics.architectures import Architecture, LayerGraph, read_architecture
from mmsong.lyrics.masked_lm import MASK
from mmsong.lyrics.network import LyricNetwork
from mmsong.modeling import quantization
from mmsong.modeling.cache import Arrays, cached
from mmsong.modeling.graph import bind
from mmsong.modeling.network import weight_files
from mmsong.modeling.quantization import Int8Linear, Int8Weight, quantize_weight
from mmsong.modeling.threads import thread_count

Stored = Callable[[str], Tensor]
"""A function that gives a language model's tensor by its name."""

_FORMAT = 2
"""Raise this when what `_quantized` returns changes, so that cached weights are made anew."""
_FIRST_ROOM = 512
"""The tokens that a new KV cache has room for."""


def load(model: LyricNetwork, depths: Sequence[float]) -> "Int8LM | None":
    """Return the model's language model with its LoRA merged, or None if transformers must run it.

    `depths` are the inner states that it can return. Damaged or unexpected files give None too, so that
    `base_lm.load_model` says what is wrong with them.
    """
    if model.device.type != "cpu" or not quantization.has_int8():
        return None
    if model.config.lm_config:
        config, own = read_architecture(model.lm.config.to_dict()), model.lm.state_dict().__getitem__
        return Int8LM(config, own, _quantized(config, own, model), model.config.deep_cues, depths) if config else None
    folder = base_lm.fetch(str(model.config.language_model))
    mask = {"mask_token_id": model.tokenizer.base.token_to_id(MASK)}
    with suppress(OSError, ValueError, KeyError, TypeError, SafetensorError):
        if config := read_architecture(json.loads((folder / "config.json").read_bytes()) | mask):
            paths = weight_files(folder)
            stored = partial(_stored, _index(paths))
            if list(stored(config.embeddings).shape) == model.config.lm_shape:
                key = _key(model, [folder / "config.json", *paths])
                arrays = cached(key, partial(_quantized, config, stored, model))
                return Int8LM(config, stored, arrays, model.config.deep_cues, depths)
    return None


def _index(paths: Sequence[Path]) -> dict[str, tuple[Path, str]]:
    """Map each tensor's name to its file and its name there. BERT's norms have their old names, gamma and beta."""
    places = [(path, name) for path in paths for name in safe_open(path, "pt").keys()]  # noqa: SIM118
    return {name.replace(".gamma", ".weight").replace(".beta", ".bias"): (path, name) for path, name in places}


def _stored(index: Mapping[str, tuple[Path, str]], name: str) -> Tensor:
    """Map one tensor from its file. Its pages leave the process's memory with it."""
    path, key = index[name]
    with safe_open(path, "pt") as file:
        return file.get_tensor(key)


def _key(model: LyricNetwork, files: Sequence[Path]) -> Iterator[bytes]:
    """Yield all that the quantised weights depend on. A large file is known by its place, size and times."""
    yield f"{__version__} {_FORMAT} {quantization.weight_limit()} {quantization.BLOCK}".encode()
    for path, stat in ((path.resolve(), path.stat()) for path in files):
        yield ascii((str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode()
    for name, weight in model.lora.state_dict().items():
        yield name.encode() + weight.float().numpy().tobytes()


def _quantized(config: Architecture, stored: Stored, model: LyricNetwork) -> Arrays:
    """Merge and quantise each matrix that the graph asks for. It is named by its layers, with spaces between."""
    arrays: Arrays = {}

    def matrix(names: Sequence[str]) -> Int8Weight:
        parts = [model.merged_weight(name, stored(f"{name}.weight")) for name in names]
        weight = quantize_weight(torch.cat(parts), rotated=True)
        arrays[" ".join(names)], arrays[" ".join([*names, "scales"])] = weight
        return weight

    LayerGraph(config, stored, matrix)
    if model.config.lora_shapes and {*model.config.lora_shapes, "scales"} != set(" ".join(arrays).split()):
        raise ValueError("the LoRA weights are for other layers")
    return arrays


class Int8LM:
    """A language model for decoding. It has those methods of a transformers model that `backend` calls."""

    def __init__(
        self, config: Architecture, stored: Stored, arrays: Arrays, deep_cues: int, depths: Sequence[float]
    ) -> None:
        self.config, self._inputs, layers = config, _Embeddings(stored(config.embeddings)), config.num_hidden_layers
        weight = self._inputs.weight
        with suppress(KeyError) if config.tie_word_embeddings else nullcontext():
            weight = stored(config.output_weight)
        self._outputs = _OutputLayer(weight, stored(config.output_bias).float() if config.output_bias else None)

        def matrix(names: Sequence[str]) -> Int8Weight:
            return Int8Weight(arrays[" ".join(names)], arrays[" ".join([*names, "scales"])])

        graph = LayerGraph(config, stored, matrix, base_lm.cued_layers(layers, deep_cues))
        self._states = {depth: graph.states[base_lm.layer_at(layers, depth)] for depth in (1.0, *depths)}
        outputs = [*(f"new {name}" for name in config.cache_names), *dict.fromkeys(self._states.values())]
        # Without VNNI a product takes so long that waking a thread costs little, and spinning stalls on a busy machine.
        has_vnni = quantization.weight_limit() == np.iinfo(np.int8).max
        self.session = graph.session(outputs, thread_count(), arena=True, spin=has_vnni)

    def get_input_embeddings(self) -> nn.Module:
        """Return the table of token embeddings."""
        return self._inputs

    def get_output_embeddings(self) -> nn.Module:
        """Return the output layer, for every token."""
        return self._outputs

    def run_layers(
        self,
        inputs: Tensor,
        cues: Sequence[Tensor],
        positions: Tensor,
        seen: Tensor,
        past: "KVCache",
        depths: Sequence[float],
    ) -> list[Tensor]:
        """Run the layers for `base_lm.read`, on a batch of one."""
        binding = past.extend(inputs.shape[1])
        feed = {
            "x": inputs.numpy(),
            "positions": positions.numpy(),
            "mask": np.where(seen.numpy()[None], np.float32(0), np.finfo(np.float32).min),
            "last": np.array([past.length - 1], np.int32),
            "length": np.array([past.length], np.int32),
        } | {f"cue {number}": cue.numpy() for number, cue in enumerate(cues)}
        feed = {name: np.ascontiguousarray(array) for name, array in feed.items()}
        for name, array in feed.items():
            binding.bind_cpu_input(name, array)
        states = {name: np.empty_like(feed["x"]) for name in self._states.values()}
        for name, array in states.items():
            bind(binding.bind_output, name, array)
        self.session.run_with_iobinding(binding)
        return [torch.from_numpy(states[self._states[depth]]) for depth in (1.0, *depths)]


class KVCache:
    """The keys and values of one text, which attention writes in place. Its methods are named as transformers' are."""

    def __init__(self, lm: Int8LM) -> None:
        self._config, self._binding, self.length = (config := lm.config), lm.session.io_binding(), 0
        self._store = np.zeros((len(config.cache_names), 1, config.num_key_value_heads, 0, config.head_dim), np.float32)

    def get_seq_length(self) -> int:
        """Return the number of tokens that it holds."""
        return self.length

    def crop(self, tokens: int) -> None:
        """Drop the last `-tokens` tokens."""
        self.length += tokens

    def extend(self, tokens: int) -> Any:
        """Make room for more tokens, and return the binding through which a forward pass reaches the cache."""
        held, self.length = self.length, self.length + tokens
        if self.length > self._store.shape[3]:
            old, room = self._store, max(_FIRST_ROOM, 3 * self.length // 2)
            self._store = np.zeros((*old.shape[:3], room, old.shape[4]), np.float32)
            self._store[:, :, :, :held] = old[:, :, :, :held]
            for name, array in zip(self._config.cache_names, self._store, strict=True):
                bind(self._binding.bind_input, name, array)
                bind(self._binding.bind_output, f"new {name}", array)
            if theta := self._config.rope_theta:
                angles = np.arange(room)[:, None] * float(theta) ** -np.linspace(0, 1, old.shape[4] // 2, False)
                self._turns = np.array([np.cos(angles), np.sin(angles)], np.float32)
                for name, array in zip(("cos", "sin"), self._turns, strict=True):
                    bind(self._binding.bind_input, name, array)
        return self._binding


class _Embeddings(nn.Module):
    """Token embeddings that stay in their file and its precision, since a song reads few of them."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids].float()


class _OutputLayer(nn.Module):
    """The output layer, which is quantised when it is first used. Writing needs only some of its rows."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, states: Tensor) -> Tensor:
        return self._layer(states)

    @cached_property
    def _layer(self) -> Int8Linear:
        return Int8Linear(self.weight, self.bias, rotated=True)
