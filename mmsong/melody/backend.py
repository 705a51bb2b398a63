"""Runs the model's forward passes for several takes at once, each with its own KV cache.

A take is a `decoding.Job`. `run` batches the requests of all waiting takes into one pass.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from mmsong.generation.sampling import Answer, Choice, choose
from mmsong.languages.labels import labelled
from mmsong.melody.decoding import EVERYONE, DecodeRequest, Job
from mmsong.melody.inputs import lyric_inputs, melody_inputs, tokenize_melody
from mmsong.melody.network import Conditioning, MelodyNetwork
from mmsong.modeling.quantization import quantize_int8
from mmsong.modeling.threads import side_by_side, thread_count
from mmsong.song import Song
from mmsong.song.sections import match_lines

Result = TypeVar("Result")

MAX_BATCH = 16
"""The most takes in one pass. Each has a cache, so this bounds the memory."""
_SPARE = 2048
"""A cache's room for candidates, in tokens. Only a line that needs more makes it grow. Unused room is never touched."""
_SHARED_HEADS, _SHARED_TAKES = 2**19, 2**20
"""The least `_attention_work` for which a second thread is woken: in each layer for one take, or once for several."""
_QUERIES_A_READ = 4
"""How many queries' arithmetic takes as long as reading the keys once."""


class KVCache:
    """A take's keys and values. A token attends to the earlier tokens that share one of its owners.

    Each candidate is one bit of a token's owners, so a prefix that candidates share is stored and computed once.
    """

    def __init__(self, model: MelodyNetwork) -> None:
        config = model.config
        shape = config.num_hidden_layers, 2, config.num_attention_heads, config.max_tokens + _SPARE
        self.store = torch.empty(*shape, model.decoder.head_size, dtype=model.dtype, device=model.device)
        self.owners = np.zeros(0, dtype=np.int64)

    def __len__(self) -> int:
        return len(self.owners)

    def cut(self, length: int) -> None:
        """Keep only the first `length` tokens, which every candidate then owns."""
        self.owners = np.full(min(length, len(self)), EVERYONE)

    def extend(self, owners: Sequence[int]) -> list[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Add room for tokens. Return, for each layer, that room, all keys, all values and the attention mask."""
        start, self.owners = len(self), np.append(self.owners, owners)
        if len(self) > self.store.shape[3]:
            old = self.store
            self.store = old.new_empty(*old.shape[:3], 2 * len(self), old.shape[4])
            self.store[:, :, :, :start] = old[:, :, :, :start]
        hidden = self.owners[start:, None] & self.owners == 0
        hidden[:, start:] |= ~np.tri(len(owners), dtype=bool)
        mask = torch.from_numpy(np.where(hidden, np.float32(-np.inf), np.float32(0))).to(self.store)
        held = self.store.narrow(3, 0, len(self))
        rooms, (keys, values) = held.narrow(3, start, len(owners)), held.chunk(2, 1)
        return [(*layer, mask) for layer in zip(rooms.unbind(), keys.unbind(), values.unbind(), strict=True)]


@torch.inference_mode()
def int8_copy(model: MelodyNetwork) -> MelodyNetwork:
    """Return an int8 copy of the model for inference. It shares the weights that are not quantised."""
    copy = deepcopy(model, {id(shared): shared for shared in (*model.parameters(), model.tokenizer, model.config)})
    encoders = [copy.lyric_encoder.stack] if "meaning" in model.config.conditions else []
    # A pass has so few rows that waking a thread for each product would cost more than it saves.
    copy.set_submodule("head", quantize_int8(nn.ModuleList([copy.head, copy.decoder, *encoders]), threads=1)[0])
    return copy


@torch.inference_mode()
def condition(model: MelodyNetwork, words: Song, features: Song | None, without: Collection[str]) -> Conditioning:
    """Encode the meaning of each line of `words`, and the learned features of its counterpart in `features`."""
    lyrics = melodies = None
    if "meaning" in model.config.conditions and "meaning" not in without:
        vocabulary = model.vocabulary()
        lyrics = lyric_inputs([vocabulary.encode(line.text) for line in words.lines])
    if features:
        melody, matches = tokenize_melody(features, model.config), match_lines(words, labelled(features))
        melodies = melody_inputs([(melody, index) for index in matches], model.config)
    return model.condition(len(words.lines), lyrics, melodies)


@torch.inference_mode()
def run(
    model: MelodyNetwork, conditioning: Conditioning, jobs: Iterable[Job[Result]], temperature: float, top_p: float
) -> list[Result]:
    """Run the jobs to their ends, at most `MAX_BATCH` at a time, and return their results in order."""

    def answer(requests: list[DecodeRequest]) -> list[list[Answer]]:
        return _answers(_forward(model, conditioning, requests, helper), requests, temperature, top_p)

    with ThreadPoolExecutor(1) as helper:
        return _run(jobs, answer)


def _run(jobs: Iterable[Job[Result]], answer: Callable[[list[DecodeRequest]], list[list[Answer]]]) -> list[Result]:
    queue, results = enumerate(jobs), dict[int, Result]()
    replies: list[tuple[tuple[int, Job[Result]], Any]] = []
    while True:
        waiting, requests = [], []
        for (index, job), reply in chain(replies, zip(queue, repeat(None))):
            try:
                requests.append(job.send(reply))  # type: ignore[arg-type]
                waiting.append((index, job))
            except StopIteration as end:
                results[index] = end.value
            if len(waiting) == MAX_BATCH:
                break
        if not waiting:
            return [results[index] for index in sorted(results)]
        replies = list(zip(waiting, answer(requests), strict=True))


def _answers(scores: np.ndarray, requests: list[DecodeRequest], temperature: float, top_p: float) -> list[list[Answer]]:
    choices, points, first = list[Choice](), [], 0
    for request in requests:
        choices += [(first + row, allowed, draws) for row, allowed, draws in request.choices]
        points.append(request.rng.random(sum([draws for _, _, draws in request.choices])))
        first += len(request.owners)
    answers = iter(choose(scores, choices, np.concatenate(points), temperature, top_p))
    return [list(islice(answers, len(request.choices))) for request in requests]


def _forward(
    model: MelodyNetwork, conditioning: Conditioning, requests: list[DecodeRequest], helper: Executor
) -> np.ndarray:
    """Return the log-probabilities (tokens, vocabulary) after every token of the requests.

    If the work is large, the helper's thread takes half of the takes, or half of a lone take's heads.
    """
    work = _attention_work(model, requests) if conditioning.table.is_cpu and thread_count() > 1 else 0
    if len(requests) == 1:
        return _pass(model, conditioning, requests, helper if work >= _SHARED_HEADS else None)
    if work < _SHARED_TAKES:
        return _pass(model, conditioning, requests)
    halves = requests[: len(requests) // 2], requests[len(requests) // 2 :]
    return np.concatenate(side_by_side(helper, *(partial(_pass, model, conditioning, half) for half in halves)))


def _attention_work(model: MelodyNetwork, requests: list[DecodeRequest]) -> int:
    """Estimate the time of a layer's attention, as how many numbers of its keys could be read in that time."""
    return sum(len(x.cache) * (1 + len(x.owners) // _QUERIES_A_READ) for x in requests) * model.decoder.size


@torch.inference_mode()
def _pass(
    model: MelodyNetwork, conditioning: Conditioning, requests: list[DecodeRequest], helper: Executor | None = None
) -> np.ndarray:
    counts, device = [len(request.owners) for request in requests], conditioning.table.device
    layers = list(zip(*(request.cache.extend(request.owners) for request in requests), strict=True))

    def attend_one(q: Tensor, new: Tensor, views: tuple[Tensor, Tensor, Tensor, Tensor]) -> Tensor:
        room, keys, values, mask = views
        room.copy_(new)
        if not helper:
            return scaled_dot_product_attention(q, keys, values, mask)
        halves = zip(q.tensor_split(2, 1), keys.tensor_split(2, 1), values.tensor_split(2, 1), strict=True)
        return torch.cat(side_by_side(helper, *(partial(scaled_dot_product_attention, *x, mask) for x in halves)), 1)

    def attend(layer: int, q: Tensor, k: Tensor, v: Tensor, _: float) -> Tensor:
        if len(requests) == 1:
            return attend_one(q, torch.cat([k, v]), layers[layer][0])
        queries, new = (x.split_with_sizes(counts, 2) for x in (q, torch.cat([k, v])))
        return torch.cat(list(map(attend_one, queries, new, layers[layer])), 2)

    inputs = torch.from_numpy(np.concatenate([request.inputs for request in requests])).to(device)
    added = model.embed_conditions(conditioning, inputs[:, 5:], inputs[:, 2], inputs[:, 3:5])
    logits = model.logits(inputs[None, :, 0], added[None], inputs[:, 1], attend)[0]
    return logits.float().log_softmax(-1).cpu().numpy()
