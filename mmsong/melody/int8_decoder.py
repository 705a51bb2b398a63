"""The melody decoder in int8, with a whole forward pass for several takes as one call to ONNX Runtime.

It spells out `network.Stack` and `network.Layer` as a graph, so a change to either belongs here too.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor, nn

from mmsong.melody.cache import KVCache
from mmsong.melody.network import MelodyNetwork, angles_at, sinusoids
from mmsong.modeling import quantization
from mmsong.modeling.graph import Graph, bind
from mmsong.modeling.quantization import int8_product, quantize_weight
from mmsong.modeling.threads import thread_count

_WEIGHTS_A_THREAD = 2**18
"""A graph has a thread for every so many weights of a square matrix, and one more. Less work is not worth sharing."""
_LARGE_CACHE = 2**22
"""From so many numbers in a full context, keys and values are in fp16. Fewer stay in the processor's cache anyway."""


def suits(model: MelodyNetwork) -> bool:
    """Tell whether a model gains by int8 where it lies, and has heads of a size that ONNX Runtime's attention takes."""
    square = model.decoder.get_parameter("layers.0.out.weight")
    return quantization.can_quantize(square) and model.decoder.head_size % 16 == 0


class Int8Decoder:
    """A model's quantised decoder. A graph serves a fixed number of takes, and is built when it is first needed."""

    def __init__(self, model: MelodyNetwork) -> None:
        self.model, self.threads = model, min(thread_count(), 1 + model.decoder.size**2 // _WEIGHTS_A_THREAD)
        numbers = 2 * model.config.num_hidden_layers * model.config.max_tokens * model.decoder.size
        self.cache_type = np.dtype(np.float16 if numbers >= _LARGE_CACHE else np.float32)
        layers = [x for x in (*model.decoder.modules(), model.head) if isinstance(x, nn.Linear)]
        self._weights = {layer: quantize_weight(layer.weight) for layer in layers}
        self._sessions: dict[tuple[int, int], Any] = {}

    def session(self, takes: int, threads: int) -> Any:
        """Return the session for so many takes. Their tokens lie end to end, and each has its own attention."""
        if (key := (takes, threads)) not in self._sessions:
            graph = Graph()
            self._sessions[key] = graph.session([self._forward(graph, takes)], threads, arena=True)
        return self._sessions[key]

    def _forward(self, graph: Graph, takes: int) -> str:
        """Add the nodes that take ids to log-probabilities (1, tokens, vocabulary)."""
        model, stack, add, heads = self.model, self.model.decoder, graph.add, self.model.config.num_attention_heads
        ids, positions, counts = (graph.input(name, np.int64) for name in ("ids", "positions", "counts"))
        added, kept = graph.input("added"), self.cache_type
        lengths = [[graph.input(f"{name} {take}", np.int32) for name in ("last", "length")] for take in range(takes)]

        def linear(x: str, layer: Any) -> str:
            return add("Add", int8_product(graph, x, self._weights[layer]), _array(layer.bias))

        def norm(x: str, layer: Any) -> str:
            return add("LayerNormalization", x, _array(layer.weight), _array(layer.bias), epsilon=layer.eps)

        def cast(x: str, dtype: DTypeLike) -> str:
            return x if kept == np.float32 else graph.cast(x, dtype)

        def split(x: str) -> list[str]:
            others = [f"{x} of {take}" for take in range(1, takes)]
            return [add("Split", x, counts, also=others, axis=1), *others] if others else [x]

        def attend(qkv: str, index: int, take: int) -> str:
            past = [graph.input(name, kept) for name in _cache_names(model, take)[2 * index : 2 * index + 2]]
            return add(
                "com.microsoft.GroupQueryAttention",
                *(qkv, "", "", *past, *lengths[take], *turns[take], masks[take]),
                also=[graph.output(f"new {name}", kept) for name in past],
                num_heads=heads,
                kv_num_heads=heads,
                do_rotary=int(stack.rotary),
            )

        masks = [cast(graph.input(f"mask {take}"), kept) for take in range(takes)]
        x = add("Gather", _array(model.token_embedding().weight * math.sqrt(stack.size)), ids)
        if stack.rotary:
            waves = graph.input("cos", kept), graph.input("sin", kept)
            turns = [(*waves, own) for own in split(positions)]
        else:
            x, turns = add("Add", x, add("Gather", graph.input("sinusoids"), positions)), [("", "", "")] * takes
        for index, layer in enumerate(stack.layers):
            x = add("Add", x, added)
            qkv = linear(norm(x, layer.norm1) if layer.pre_norm else x, layer.qkv)
            mixed = [attend(own, index, take) for take, own in enumerate(split(cast(qkv, kept)))]
            joined = cast(add("Concat", *mixed, axis=1) if takes > 1 else mixed[0], np.float32)
            x = add("Add", x, linear(joined, layer.out))
            fed = norm(x, layer.norm2 if layer.pre_norm else layer.norm1)
            inner = linear(add("Relu", linear(fed, layer.up)), layer.down)
            x = add("Add", x, inner) if layer.pre_norm else norm(add("Add", fed, inner), layer.norm2)
        return add("LogSoftmax", linear(norm(x, stack.norm) if model.config.pre_norm else x, model.head))


class Int8Step:
    """Runs one pass after another for up to `takes` takes, and keeps their caches bound in between.

    Graphs are built only for powers of two. A place that no take fills reads one idle token. The machine's threads
    are divided among the `batches` that run at once.
    """

    def __init__(self, decoder: Int8Decoder, takes: int, batches: int = 1) -> None:
        self._model, self._cache_type, width = decoder.model, decoder.cache_type, 1 << (takes - 1).bit_length()
        threads = max(1, min(decoder.threads, thread_count() // batches))
        self._session, self._idle = decoder.session(width, threads), KVCache(decoder.model)
        self._binding, self._output = self._session.io_binding(), self._session.get_outputs()[0].name
        self._stores: list[Tensor | None] = [None] * width
        self._room, self._vocabulary = 0, self._model.head.out_features
        self._counts, self._lengths = np.ones(width, np.int64), np.zeros((width, 2, 1), np.int32)
        bind(self._binding.bind_input, "counts", self._counts)
        for take, (last, length) in enumerate(self._lengths):
            bind(self._binding.bind_input, f"last {take}", last)
            bind(self._binding.bind_input, f"length {take}", length)

    def __call__(
        self, ids: np.ndarray, positions: np.ndarray, added: Tensor, takes: Sequence[tuple[KVCache, np.ndarray]]
    ) -> Callable[[], np.ndarray]:
        """Prepare a pass, as `backend.Step` describes. Running it releases the GIL."""
        feed = {"ids": ids, "positions": positions, "added": added.numpy()}
        if idle := len(self._stores) - len(takes):
            feed = {name: np.concatenate([x, np.zeros((idle, *x.shape[1:]), x.dtype)]) for name, x in feed.items()}
            takes = [*takes, *[(self._idle, np.zeros((1, 1), np.float32))] * idle]
        for take, (own, mask) in enumerate(takes):
            if own.store is not self._stores[take]:
                self._bind_store(take, own)
            self._counts[take], length = mask.shape
            self._lengths[take, :, 0] = length - 1, length
            feed[f"mask {take}"] = mask[None]
        feed = {name: np.ascontiguousarray(array[None]) for name, array in feed.items()}
        for name, array in feed.items():
            self._binding.bind_cpu_input(name, array)
        self._feed = feed  # The binding does not keep its arrays alive.
        scores = np.empty((1, len(ids) + idle, self._vocabulary), np.float32)
        bind(self._binding.bind_output, self._output, scores)

        def run() -> np.ndarray:
            self._session.run_with_iobinding(self._binding)
            return scores[0, : len(ids)]

        return run

    def _bind_store(self, take: int, own: KVCache) -> None:
        """Let attention write into a take's cache in place. A new cache, still empty, first gets the graph's type."""
        if own.store.numpy().dtype != self._cache_type:
            own.store = torch.empty_like(own.store, dtype=torch.float16)
        store, stack = own.store, self._model.decoder
        self._stores[take] = store
        for name, array in zip(_cache_names(self._model, take), store.flatten(0, 1).numpy(), strict=True):
            bind(self._binding.bind_input, name, array[None])
            bind(self._binding.bind_output, f"new {name}", array[None])
        if store.shape[3] > self._room:
            self._room = 1 << (store.shape[3] - 1).bit_length()
            size = stack.head_size if stack.rotary else stack.size
            for name, array in _waves(self._room, size, stack.rotary, self._cache_type).items():
                bind(self._binding.bind_input, name, array)


def _cache_names(model: MelodyNetwork, take: int) -> list[str]:
    """Name the inputs that hold a take's cache. Each is also an output, with `new` before it."""
    return [f"{kind} {take} {layer}" for layer in range(model.config.num_hidden_layers) for kind in ("keys", "values")]


@cache
def _waves(positions: int, size: int, rotary: bool, cache_type: np.dtype) -> dict[str, np.ndarray]:
    """Return the graph's tables of positions, by their inputs' names."""
    angles = angles_at(torch.arange(positions), size)
    if not rotary:
        return {"sinusoids": sinusoids(angles).numpy()}
    return {"cos": angles.cos().numpy().astype(cache_type), "sin": angles.sin().numpy().astype(cache_type)}


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()
