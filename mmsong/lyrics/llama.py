"""Runs a Llama or Granite language model in int8, with a whole forward pass as one call to ONNX Runtime.

Its weights are merged and quantised a matrix at a time, straight from their files, and are then cached on disk.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from mmsong import __version__
from mmsong.lyrics import base_lm
from mmsong.lyrics.network import LyricNetwork
from mmsong.modeling import quantization
from mmsong.modeling.cache import Arrays, cached
from mmsong.modeling.graph import Graph
from mmsong.modeling.quantization import Int8Linear, Int8Weight, int8_products, quantize_weight
from mmsong.modeling.threads import thread_count

_EMBEDDINGS = "model.embed_tokens.weight"
_FORMAT = 1
"""Raise this when `_quantized` changes, so that cached weights are made anew."""
_FIRST_ROOM = 512
"""The tokens that a new KV cache has room for."""


def load(model: LyricNetwork, depths: Sequence[float]) -> "Int8Llama | None":
    """Return the model's language model with its LoRA merged, or None if transformers must run it.

    `depths` are the inner states that `read` can return. Damaged or unexpected files give None too, so that
    `base_lm.load_model` says what is wrong with them.
    """
    if model.device.type != "cpu":
        return None
    if settings := model.config.lm_config:
        if not (config := _plain(settings)):
            return None
        weights = model.lm.state_dict()
        return Int8Llama(config, _quantized(config, lambda x: weights[x].float()), weights.__getitem__, model, depths)
    folder = base_lm.fetch(str(model.config.language_model))
    with suppress(OSError, ValueError, KeyError, TypeError, SafetensorError):
        return _from_files(model, folder, depths)
    return None


def _from_files(model: LyricNetwork, folder: Path, depths: Sequence[float]) -> "Int8Llama | None":
    if not (config := _plain(json.loads((folder / "config.json").read_bytes()))):
        return None
    paths = sorted(folder.glob("model*.safetensors"))
    files = {name: path for path in paths for name in safe_open(path, "pt").keys()}  # noqa: SIM118
    stored, tuned = partial(_stored, files), {f"{name}.weight" for name in model.config.lora_shapes}
    linear = {name for name in files if name.endswith(("_proj.weight", "_linear.weight"))}
    if list(stored(_EMBEDDINGS).shape) != model.config.lm_shape or (tuned and tuned != linear):
        return None
    compute = partial(_quantized, config, lambda name: model.merged_weight(name, stored(name)))
    return Int8Llama(config, cached(_key(model, [folder / "config.json", *paths]), compute), stored, model, depths)


@dataclass(frozen=True)
class LlamaConfig:
    """The keys of a `config.json` that `Int8Llama` needs. Those with defaults are Granite's."""

    model_type: str
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    head_dim: int
    max_position_embeddings: int
    rms_norm_eps: float
    rope_theta: float
    tie_word_embeddings: bool
    attention_multiplier: float | None = None
    embedding_multiplier: float = 1
    residual_multiplier: float = 1
    logits_scaling: float = 1


def _plain(settings: dict[str, Any]) -> LlamaConfig | None:
    """Read a config, unless it leaves a key to transformers, has what the graph lacks, or is too small for int8."""
    if (kind := settings["model_type"]) not in ("llama", "granite", "granitemoehybrid"):
        return None
    rope = settings.get("rope_scaling") or settings.get("rope_parameters") or {"rope_type": "default"}
    values = settings | rope
    values["head_dim"] = values.get("head_dim") or values["hidden_size"] // values["num_attention_heads"]
    names = [field.name for field in fields(LlamaConfig) if kind != "llama" or field.default is MISSING]
    extras = ("attention_bias", "mlp_bias", "num_local_experts", "quantization_config")
    plain = (
        all(values.get(name) is not None for name in names)
        and not any(map(values.get, extras))
        and set(values.get("layer_types") or ()) <= {"attention", "full_attention"}
        and (kind != "granitemoehybrid" or values.get("position_embedding_type") == "rope")
        and (values.get("rope_type"), values.get("hidden_act")) == ("default", "silu")
        and values["head_dim"] % 16 == 0
        and values["hidden_size"] ** 2 >= quantization.SMALLEST
        and quantization.has_int8()
    )
    return LlamaConfig(**{name: values[name] for name in names}) if plain else None


def _stored(files: Mapping[str, Path], name: str) -> Tensor:
    """Map one tensor from its file. Its pages leave the process's memory with it."""
    with safe_open(files[name], "pt") as file:
        return file.get_tensor(name)


def _key(model: LyricNetwork, files: Sequence[Path]) -> Iterator[bytes]:
    """Yield all that the quantised weights depend on. A large file is known by its place, size and times."""
    yield f"{__version__} {_FORMAT} {quantization.weight_limit()} {quantization.BLOCK}".encode()
    for path, stat in ((path.resolve(), path.stat()) for path in files):
        yield ascii((str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode()
    for name, weight in model.lora.state_dict().items():
        yield name.encode() + weight.float().numpy().tobytes()


@torch.no_grad()
def _quantized(config: LlamaConfig, weight: Callable[[str], Tensor]) -> Arrays:
    """Return each layer's norms and int8 matrices. Queries, keys and values share a matrix."""
    arrays, gain = {"norm": weight("model.norm.weight").numpy()}, config.residual_multiplier
    for layer in range(config.num_hidden_layers):

        def own(name: str, layer: int = layer) -> Tensor:
            return weight(f"model.layers.{layer}.{name}.weight")

        if config.model_type == "granitemoehybrid":
            (gate, up), down = own("shared_mlp.input_linear").chunk(2), own("shared_mlp.output_linear")
        else:
            gate, up, down = (own(f"mlp.{name}_proj") for name in ("gate", "up", "down"))
        *qkv, out = (own(f"self_attn.{name}_proj") for name in "qkvo")
        for name, matrix in {"qkv": torch.cat(qkv), "out": out, "gate": gate, "up": up, "down": down}.items():
            arrays[f"{layer}.{name}"], scales = quantize_weight(matrix, rotated=True)
            arrays[f"{layer}.{name}.scales"] = scales * np.float32(gain if name in ("out", "down") else 1)
        for name in ("input_layernorm", "post_attention_layernorm"):
            arrays[f"{layer}.{name}"] = own(name).numpy()
    return arrays


class Int8Llama:
    """A language model for decoding. It has those methods of a transformers model that `backend` calls."""

    def __init__(
        self,
        config: LlamaConfig,
        arrays: Arrays,
        stored: Callable[[str], Tensor],
        model: LyricNetwork,
        depths: Sequence[float],
    ) -> None:
        self.config, self._inputs = config, _Embeddings(stored(_EMBEDDINGS))
        self._outputs = _OutputLayer(self._inputs.weight if config.tie_word_embeddings else stored("lm_head.weight"))
        graph, layers = Graph(), config.num_hidden_layers
        states = _forward(graph, config, arrays, base_lm.cued_layers(layers, model.config.deep_cues))
        self.states = {depth: states[base_lm.layer_at(layers, depth)] for depth in (1.0, *depths)}
        self.session = graph.session(
            [*(f"new {name}" for name in _cache_names(layers)), *dict.fromkeys(self.states.values())],
            thread_count(),
            arena=True,
        )

    def get_input_embeddings(self) -> nn.Module:
        """Return the table of token embeddings."""
        return self._inputs

    def get_output_embeddings(self) -> nn.Module:
        """Return the output layer, for every token."""
        return self._outputs

    def read(
        self,
        inputs: Tensor,
        cues: Tensor,
        positions: Tensor,
        seen: Tensor,
        past: "KVCache",
        depths: Sequence[float],
    ) -> list[Tensor]:
        """Do what `base_lm.read` does, for a batch of one."""
        first, *deeper = np.split(cues.numpy(), cues.shape[-1] // inputs.shape[-1], -1)
        binding = past.extend(inputs.shape[1])
        feed = {
            "x": inputs.numpy() + first,
            "positions": positions.numpy(),
            "mask": np.where(seen.numpy()[None], np.float32(0), np.finfo(np.float32).min),
            "last": np.array([past.length - 1], np.int32),
            "length": np.array([past.length], np.int32),
        } | {f"cue {number}": cue for number, cue in enumerate(deeper)}
        feed = {name: np.ascontiguousarray(array) for name, array in feed.items()}
        for name, array in feed.items():
            binding.bind_cpu_input(name, array)
        states = {name: np.empty_like(feed["x"]) for name in self.states.values()}
        for name, array in states.items():
            _bind(binding.bind_output, name, array)
        self.session.run_with_iobinding(binding)
        return [torch.from_numpy(states[self.states[depth]]) for depth in (1.0, *depths)]


class KVCache:
    """The keys and values of one text, which attention writes in place. Its methods are named as transformers' are."""

    def __init__(self, lm: Int8Llama) -> None:
        config, self._binding, self.length = lm.config, lm.session.io_binding(), 0
        self._names, size = _cache_names(config.num_hidden_layers), config.head_dim
        self._store = np.zeros((len(self._names), 1, config.num_key_value_heads, 0, size), np.float32)
        self._frequencies = config.rope_theta ** -(np.arange(0, size, 2) / size)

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
            angles = np.arange(room)[:, None] * self._frequencies
            self._turns = {"cos": np.cos(angles).astype(np.float32), "sin": np.sin(angles).astype(np.float32)}
            for name, array in (*zip(self._names, self._store, strict=True), *self._turns.items()):
                _bind(self._binding.bind_input, name, array)
            for name, array in zip(self._names, self._store, strict=True):
                _bind(self._binding.bind_output, f"new {name}", array)
        return self._binding


def _bind(bind: Callable[..., None], name: str, array: np.ndarray) -> None:
    """Give ONNX Runtime the memory of a contiguous fp32 array, which must outlive the runs that use it."""
    bind(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)


def _cache_names(layers: int) -> list[str]:
    return [f"{kind} {layer}" for layer in range(layers) for kind in ("keys", "values")]


def _forward(graph: Graph, config: LlamaConfig, arrays: Arrays, cued_layers: Sequence[int]) -> list[str]:
    """Add the model's nodes. Return the name of each layer's input, and then that of the normalised last state."""
    add, states = graph.add, []

    def linear(x: str, *names: str) -> list[str]:
        weights = [Int8Weight(arrays[name], arrays[f"{name}.scales"]) for name in names]
        return int8_products(graph, x, weights, rotated=True)

    def norm(x: str, name: str) -> str:
        return add("SimplifiedLayerNormalization", x, arrays[name], epsilon=float(config.rms_norm_eps))

    x = add("Mul", graph.input("x"), np.float32(config.embedding_multiplier))
    lengths = graph.input("last", np.int32), graph.input("length", np.int32)
    places = graph.input("cos"), graph.input("sin"), graph.input("positions", np.int64), graph.input("mask")
    caches = [graph.input(name) for name in _cache_names(config.num_hidden_layers)]
    for layer in range(config.num_hidden_layers):
        states.append(x)
        for cue in (graph.input(f"cue {number}") for number, cued in enumerate(cued_layers) if cued == layer):
            x = add("Add", x, add("Mul", cue, add("ReduceMean", add("Abs", x), axes=[-1])))
        past = caches[2 * layer : 2 * layer + 2]
        mixed = add(
            "com.microsoft.GroupQueryAttention",
            *(*linear(norm(x, f"{layer}.input_layernorm"), f"{layer}.qkv"), "", "", *past, *lengths, *places),
            also=[f"new {name}" for name in past],
            num_heads=config.num_attention_heads,
            kv_num_heads=config.num_key_value_heads,
            do_rotary=1,
            scale=float(config.attention_multiplier or config.head_dim**-0.5),
        )
        x = add("Add", x, *linear(mixed, f"{layer}.out"))
        gate, up = linear(norm(x, f"{layer}.post_attention_layernorm"), f"{layer}.gate", f"{layer}.up")
        x = add("Add", x, *linear(add("Mul", add("com.microsoft.QuickGelu", gate, alpha=1.0), up), f"{layer}.down"))
    return [*states, norm(x, "norm")]


class _Embeddings(nn.Module):
    """Token embeddings that stay in their file and its precision, since a song reads few of them."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids].float()


class _OutputLayer(nn.Module):
    """The output layer, which is quantised when it is first used. Writing needs only some of its rows."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight, None

    def forward(self, states: Tensor) -> Tensor:
        return self._layer(states)

    @cached_property
    def _layer(self) -> Int8Linear:
        return Int8Linear(self.weight.float(), rotated=True)
