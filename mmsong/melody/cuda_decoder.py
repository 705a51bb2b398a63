"""The melody decoder on a GPU, with a whole forward pass for several takes as one CUDA graph.

A pass is hundreds of small kernels, which take longer to launch than to run. A graph launches them all at once, but
its shapes and addresses are fixed. So the takes share one block of keys and values, and each pass is padded to one of
a few shapes. All but the capture also runs on a CPU.
"""

import gc
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from mmsong.melody.cache import EVERYONE, KVCache
from mmsong.melody.network import Conditioning, MelodyNetwork
from mmsong.modeling.devices import has_bf16

_WIDTHS = (8, 32, 128)
"""The numbers of new tokens that each take is padded to. A pass with more is run in parts."""
_SHORTEST, _SPARE = 512, 1024
"""The fewest keys that attention reads, and a new block's room beyond the context, in tokens."""
_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""The attention kernels allowed. cuDNN's is left out, since it compiles a plan for each shape."""
_RUNNING = threading.Lock()
"""Held during a pass. A process can capture only one graph at a time, and a pass sets torch's choice of kernels."""


class CudaDecoder:
    """A copy of a model's decoder. It keeps its blocks and their graphs from one call to the next.

    Products, keys and values are in `dtype`, by default bfloat16 where the device has it. Norms and the residual
    stream are in fp32. Without `graphs`, or off a GPU, each kernel is launched from Python.
    """

    @torch.inference_mode(False)
    def __init__(self, model: MelodyNetwork, dtype: torch.dtype | None = None, *, graphs: bool = True) -> None:
        self.device, self.graphs = model.device, graphs and model.device.type == "cuda"
        self.dtype = dtype or (torch.bfloat16 if has_bf16(self.device) else torch.float32)
        # A graph holds addresses, so it reads no weight that the model's owner could move.
        shared = {id(x): x for x in (*model.parameters(), model.tokenizer, model.config)}
        for weight in _decoding_layers(model).parameters():
            del shared[id(weight)]
        self.model = deepcopy(model, shared)
        for layer in _decoding_layers(self.model).requires_grad_(False).eval().float().modules():
            if isinstance(layer, nn.Linear):
                layer.to(self.dtype)
        self.idle: dict[int, _Block] = {}

    def step(self, takes: int) -> "CudaStep":
        """Return a step for up to so many takes. It has a block to itself, until nothing refers to it."""
        slots = _power_of_two(takes)
        block = self.idle.pop(slots, None) or _Block(self, slots)
        step = CudaStep(block)
        weakref.finalize(step, self.idle.__setitem__, slots, block)
        return step


def on_host(conditioning: Conditioning) -> Conditioning:
    """Move conditioning to the CPU, where a pass's condition vectors are summed, to be sent with its other inputs."""
    slots = None if conditioning.slots is None else conditioning.slots.cpu()
    return replace(conditioning, table=conditioning.table.cpu(), lines=conditioning.lines.cpu(), slots=slots)


class CudaStep:
    """Runs one pass after another. Each take has a slot of the block, which becomes its cache's `store`."""

    def __init__(self, block: "_Block") -> None:
        self._block, self._caches = block, list[KVCache]()

    def __call__(
        self, ids: np.ndarray, positions: np.ndarray, added: Tensor, takes: Sequence[tuple[KVCache, np.ndarray]]
    ) -> Callable[[], np.ndarray]:
        """Prepare a pass, as `backend.Step` describes. `added` is on the CPU."""
        counts, firsts, first = np.zeros(self._block.slots, int), np.zeros(self._block.slots, int), 0
        for cache, mask in takes:
            slot = self._slot(cache, len(mask), takes)
            counts[slot], firsts[slot], first = len(mask), first, first + len(mask)
        owners, vectors = [cache.owners for cache in self._caches], added.float().numpy()
        starts = np.array([*map(len, owners), *[0] * (len(counts) - len(owners))]) - counts

        def run() -> np.ndarray:
            scores = np.empty((len(ids), self._block.model.head.out_features), np.float32)
            for done in range(0, counts.max(), _WIDTHS[-1]):
                width = next((x for x in _WIDTHS if x >= counts.max() - done), _WIDTHS[-1])
                real = (np.arange(done, done + width) < counts[:, None]).nonzero()
                rows, begun = firsts[real[0]] + done + real[1], starts + counts.clip(max=done)
                with _RUNNING:
                    shape = self._block.shape(width, int(begun.max()) + width)
                    feed = shape.feed
                    feed.ids[real], feed.positions[real], feed.added[real] = ids[rows], positions[rows], vectors[rows]
                    feed.starts[:], feed.owners[:] = begun, EVERYONE
                    for row, own in zip(feed.owners, owners, strict=False):
                        row[: len(own)] = own[: len(row)]
                    scores[rows] = self._block.run(shape)[real]
            for slot, cache in enumerate(self._caches):  # The block may have grown, and so may a cache.
                cache.store = self._block.store[:, :, slot]
            return scores

        return run

    def _slot(self, cache: KVCache, new: int, takes: Sequence[tuple[KVCache, np.ndarray]]) -> int:
        """Return a take's slot. A new take gets a free one, or else that of a take which has left the batch."""
        if cache not in self._caches:
            assert len(cache) == new, "a take's keys and values are in the step that read its first tokens"
            if len(self._caches) < self._block.slots:
                self._caches.append(cache)
            else:
                present = [own for own, _ in takes]
                self._caches[next(slot for slot, old in enumerate(self._caches) if old not in present)] = cache
        return self._caches.index(cache)


class _Inputs(NamedTuple):
    """A pass's inputs, as tensors or arrays. `starts` counts the tokens that each slot has before the new ones."""

    added: Any  # (slots, width, H)
    ids: Any  # (slots, width)
    positions: Any  # (slots, width)
    owners: Any  # (slots, length)
    starts: Any  # (slots)


class _Shape:
    """The buffers for passes of one padded shape, and their graph. The inputs share a buffer, to go in one copy."""

    @torch.inference_mode(False)
    def __init__(self, model: MelodyNetwork, device: torch.device, slots: int, width: int, length: int) -> None:
        shapes = (slots, width, model.decoder.size // 2), (slots, width), (slots, width), (slots, length), (slots,)
        sizes, pinned = [int(np.prod(shape)) for shape in shapes], device.type == "cuda"

        def parts(buffer: Tensor) -> list[Tensor]:
            added, *integers = (part.view(shape) for part, shape in zip(buffer.split(sizes), shapes, strict=True))
            return [added.view(torch.float32), *integers]

        self.sent = torch.zeros(sum(sizes), dtype=torch.int64, device="cpu", pin_memory=pinned)
        self.received = torch.empty_like(self.sent, device=device)
        self.feed, self.inputs = _Inputs(*(x.numpy() for x in parts(self.sent))), _Inputs(*parts(self.received))
        self.scores = torch.empty(slots, width, model.head.out_features, dtype=torch.float32, device=device)
        self.fetched = torch.empty(self.scores.shape, dtype=torch.float32, device="cpu", pin_memory=pinned)
        self.graph: torch.cuda.CUDAGraph | None = None


class _Block:
    """The keys and values of `slots` takes, and the graphs that read and write them.

    `store` is (layers, keys or values, slots, heads, room, head size). Padding follows a take's real tokens, so none of
    them sees it, and later ones overwrite it. It sees itself, so no row of attention is empty.
    """

    def __init__(self, decoder: CudaDecoder, slots: int) -> None:
        self.model, self.slots, self._graphs = decoder.model, slots, decoder.graphs
        config = self.model.config
        shape = config.num_hidden_layers, 2, slots, config.num_attention_heads, 0, self.model.decoder.head_size
        self.store = torch.empty(shape, dtype=decoder.dtype, device=decoder.device)
        self.shapes: dict[tuple[int, int], _Shape] = {}
        self._stream = torch.cuda.Stream(decoder.device) if self._graphs else None

    def shape(self, width: int, keys: int) -> _Shape:
        """Return the buffers for `width` new tokens a take, with attention over at least so many keys."""
        length = max(_SHORTEST, _power_of_two(keys))
        if length > self.store.shape[4]:
            self._grow(max(length, _power_of_two(self.model.config.max_tokens + _SPARE)))
        if (width, length) not in self.shapes:
            self.shapes[width, length] = _Shape(self.model, self.store.device, self.slots, width, length)
        return self.shapes[width, length]

    def run(self, shape: _Shape) -> np.ndarray:
        """Run the pass in a shape's `feed`. The log-probabilities (slots, width, vocabulary) last until the next."""
        shape.received.copy_(shape.sent, non_blocking=True)
        if self._graphs:
            with torch.cuda.device(self.store.device):
                shape.graph = shape.graph or self._capture(shape)
                shape.graph.replay()
        else:
            self._forward(shape)
        return shape.fetched.copy_(shape.scores).numpy()

    @torch.inference_mode(False)
    def _grow(self, room: int) -> None:
        """Move to a larger store, and drop the graphs of the old one. It starts at zero, since no mask hides a NaN."""
        old = self.store
        self.shapes.clear()
        self.store = torch.zeros(*old.shape[:4], room, old.shape[5], dtype=old.dtype, device=old.device)
        self.store[..., : old.shape[4], :] = old

    @torch.inference_mode(False)  # The first capture makes tensors for torch's generator, which later ones write to.
    def _capture(self, shape: _Shape) -> torch.cuda.CUDAGraph:
        """Record a pass, after one to warm up on the same stream. Running a pass twice writes the same keys twice.

        The block's graphs share their scratch memory, since each leaves its result outside it.
        """
        assert self._stream
        graph, pool = torch.cuda.CUDAGraph(), next((x.graph.pool() for x in self.shapes.values() if x.graph), None)
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            self._forward(shape)
        torch.cuda.current_stream().wait_stream(self._stream)
        recording = torch.cuda.graph(graph, pool=pool, stream=self._stream, capture_error_mode="thread_local")
        with _no_collection(), recording:
            self._forward(shape)
        return graph

    def _forward(self, shape: _Shape) -> None:
        """Take `inputs` to `scores`. Nothing here may wait for the device, copy to it, or depend on a value there."""
        (added, ids, positions, owners, starts), store = shape.inputs, self.store
        (slots, width), length = ids.shape, owners.shape[1]
        keys = torch.arange(length, device=store.device)
        places = starts[:, None] + keys[:width]
        hidden = ((owners.gather(1, places)[:, :, None] & owners[:, None]) == 0) | (keys > places[:, :, None])
        mask = torch.zeros_like(hidden, dtype=store.dtype).masked_fill_(hidden, -torch.inf)[:, None]
        index = places[:, None, :, None].expand(-1, store.shape[3], -1, store.shape[5])

        def attend(layer: int, q: Tensor, k: Tensor, v: Tensor, _: float) -> Tensor:
            q, k, v = (x[0].unflatten(1, (slots, width)).transpose(0, 1) for x in (q, k, v))
            k, v = (store[layer, kind].scatter_(2, index, new)[:, :, :length] for kind, new in enumerate((k, v)))
            return scaled_dot_product_attention(q, k, v, mask).transpose(0, 1).flatten(1, 2)[None]

        lower = torch.autocast(store.device.type, torch.bfloat16, store.dtype == torch.bfloat16, cache_enabled=False)
        with lower, sdpa_kernel(_KERNELS):
            logits = self.model.logits(ids.view(1, -1), added.flatten(0, 1)[None], positions.flatten(), attend)
        shape.scores.copy_(logits.view(slots, width, -1).log_softmax(-1, dtype=torch.float32))


def _decoding_layers(model: MelodyNetwork) -> nn.Module:
    return nn.ModuleList([model.token_embedding(), model.decoder, model.head])


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


@contextmanager
def _no_collection() -> Iterator[None]:
    """Pause the garbage collector. Freeing an old writer's graph would end a capture."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
