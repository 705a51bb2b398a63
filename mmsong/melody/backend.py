"""Runs the model's forward passes for several takes at once, each with its own KV cache.

A take is a `decoding.Job`. `Backend.run` batches the requests of waiting takes into one pass.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from itertools import chain, islice, repeat
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from mmsong.generation.sampling import Answer, Choice, choose
from mmsong.languages.labels import labelled
from mmsong.melody.cache import KVCache
from mmsong.melody.cuda_decoder import CudaDecoder, on_host
from mmsong.melody.decoding import DecodeRequest, Job
from mmsong.melody.inputs import lyric_inputs, melody_inputs, tokenize_melody
from mmsong.melody.int8_decoder import Int8Decoder, Int8Step, suits
from mmsong.melody.network import Conditioning, MelodyNetwork
from mmsong.modeling.quantization import quantize_int8
from mmsong.modeling.threads import thread_count
from mmsong.song import Song
from mmsong.song.sections import match_lines

Result = TypeVar("Result")
Pass = Callable[[], np.ndarray]
"""A prepared forward pass, which returns the log-probabilities (tokens, vocabulary) after each of its tokens."""
Step = Callable[[np.ndarray, np.ndarray, Tensor, Sequence[tuple[KVCache, np.ndarray]]], Pass]
"""Prepares a pass from its tokens' ids, positions and condition vectors, and each take's extended cache and mask."""

MAX_BATCH = 16
"""The most takes that are written at once. Each has a cache, so this bounds the memory."""


class Backend:
    """A model made ready for decoding. `decoder` runs its passes where int8 suits it, `cuda` on a GPU, and else torch.

    `model` is a copy with an int8 lyric encoder, which shares all other weights.
    """

    @torch.inference_mode()
    def __init__(self, model: MelodyNetwork) -> None:
        self.model = deepcopy(model, {id(x): x for x in (*model.parameters(), model.tokenizer, model.config)})
        self.decoder = Int8Decoder(model) if suits(model) else None
        self.cuda = CudaDecoder(model) if model.device.type == "cuda" else None
        if self.cuda and model.config.has_slots:  # See `on_host`.
            self.model.slot_projection = deepcopy(model.slot_projection).cpu()
        self._table = model.steer.table() if self.decoder else None  # Like the int8 weights, it is made once.
        if "meaning" in model.config.conditions:
            self._vocabulary = model.vocabulary()
            quantize_int8(self.model.lyric_encoder.stack)

    @torch.inference_mode()
    def condition(self, words: Song, features: Song | None, without: Collection[str]) -> Conditioning:
        """Encode the meaning of each line of `words`, and the learned features of its counterpart in `features`."""
        config, lyrics, melodies = self.model.config, None, None
        if "meaning" in config.conditions and "meaning" not in without:
            lyrics = lyric_inputs([self._vocabulary.encode(line.text) for line in words.lines])
        if features:
            melody, matches = tokenize_melody(features, config), match_lines(words, labelled(features))
            melodies = melody_inputs([(melody, index) for index in matches], config)
        return self.model.condition(len(words.lines), lyrics, melodies, self._table)

    def step(self, takes: int, batches: int = 1) -> Step:
        """Return a step for up to so many takes, as one of `batches` that run at once. It serves one pass at a time."""
        if self.cuda:
            return self.cuda.step(takes)
        return Int8Step(self.decoder, takes, batches) if self.decoder else partial(_torch_step, self.model)

    @torch.inference_mode()
    def run(
        self, conditioning: Conditioning, jobs: Iterable[Job[Result]], temperature: float, top_p: float
    ) -> list[Result]:
        """Run the jobs to their ends, at most `MAX_BATCH` at a time, and return their results in order.

        Enough takes form two batches. Their passes run on other threads, and this one samples and judges for whichever
        is ready. Callbacks and messages thus stay on the caller's thread.
        """
        conditioning = on_host(conditioning) if self.cuda else conditioning
        jobs, results = list(jobs), dict[int, Result]()
        queue, count = enumerate(jobs), min(len(jobs), MAX_BATCH)
        halved = self.decoder and thread_count() > 1 and count >= 2 * self.decoder.threads
        sizes = (count - count // 2, count // 2) if halved else (count,)

        def passes(size: int) -> Generator[Pass, Any, None]:
            step, replies = self.step(size, len(sizes)), list[Any]()
            while waiting := list(islice(_resumed(chain(replies, zip(queue, repeat(None))), results), size)):
                takes, requests = zip(*waiting, strict=True)
                scores = yield _prepare(self.model, conditioning, step, requests)
                replies = list(zip(takes, _answers(scores, requests, temperature, top_p), strict=True))

        _side_by_side([passes(size) for size in sizes])
        return [results[index] for index in sorted(results)]


def _resumed(replies: Iterable[Any], results: dict[int, Any]) -> Iterator[tuple[Any, DecodeRequest]]:
    """Send each numbered job its reply. Yield it with its next request or, if it ends, add to the `results`."""
    for (index, job), reply in replies:
        try:
            yield (index, job), job.send(reply)
        except StopIteration as end:
            results[index] = end.value


def _side_by_side(batches: Sequence[Generator[Pass, Any, None]]) -> None:
    """Run each pass that the batches yield, and send them its result. While several are left, helpers run them."""
    ready, left = SimpleQueue[tuple[Generator[Pass, Any, None], Callable[[], Any]]](), len(batches)

    def report(batch: Generator[Pass, Any, None], done: Future[np.ndarray]) -> None:
        ready.put((batch, done.result))

    for batch in batches:
        ready.put((batch, lambda: None))
    with ThreadPoolExecutor(left) as helpers:
        while left:
            batch, result = ready.get()
            try:
                prepared = batch.send(result())
            except StopIteration:
                left -= 1
                continue
            if left > 1:
                helpers.submit(prepared).add_done_callback(partial(report, batch))
            else:
                ready.put((batch, prepared))


def _answers(
    scores: np.ndarray, requests: Sequence[DecodeRequest], temperature: float, top_p: float
) -> list[list[Answer]]:
    choices, points, first = list[Choice](), [], 0
    for request in requests:
        choices += [(first + row, allowed, draws) for row, allowed, draws in request.choices]
        points.append(request.rng.random(sum([draws for _, _, draws in request.choices])))
        first += len(request.owners)
    answers = iter(choose(scores, choices, np.concatenate(points), temperature, top_p))
    return [list(islice(answers, len(request.choices))) for request in requests]


def _prepare(model: MelodyNetwork, conditioning: Conditioning, step: Step, requests: Sequence[DecodeRequest]) -> Pass:
    rows = np.concatenate([request.inputs for request in requests], dtype=np.int64)
    parts = (torch.from_numpy(x).to(conditioning.table.device) for x in (rows[:, 5:], rows[:, 2], rows[:, 3:5]))
    takes = [(request.cache, request.cache.extend(request.owners)) for request in requests]
    return step(rows[:, 0], rows[:, 1], model.embed_conditions(conditioning, *parts), takes)


def _torch_step(
    model: MelodyNetwork,
    ids: np.ndarray,
    positions: np.ndarray,
    added: Tensor,
    takes: Sequence[tuple[KVCache, np.ndarray]],
) -> Pass:
    """Prepare a pass through the model's own layers, on its device and in its precision."""
    counts, stores = [len(mask) for _, mask in takes], [cache.store[:, :, :, : len(cache)] for cache, _ in takes]
    masks = [torch.from_numpy(mask == 0).tril(mask.shape[1] - len(mask)).to(added.device) for _, mask in takes]

    def attend(layer: int, q: Tensor, k: Tensor, v: Tensor, _: float) -> Tensor:
        mixed = []
        for store, mask, own, new in zip(
            stores, masks, q.split(counts, 2), torch.cat([k, v]).split(counts, 2), strict=True
        ):
            store[layer, :, :, -len(mask) :] = new
            mixed.append(scaled_dot_product_attention(own, store[layer, :1], store[layer, 1:], mask))
        return torch.cat(mixed, 2)

    tokens, places = (torch.from_numpy(x).to(added.device) for x in (ids, positions))
    return lambda: model.logits(tokens[None], added[None], places, attend)[0].float().log_softmax(-1).cpu().numpy()
