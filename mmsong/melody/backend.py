"""The decoder's passes over several takes at once.

A take is a `Job`: a generator that yields the tokens it needs read, and is sent the ids that were drawn.
`run` gives every waiting take's tokens to the model in one pass, so the takes share its weights and nothing else.
"""

from collections.abc import Generator, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mmsong.melody.choosing import Answer, Choice, choose
from mmsong.melody.model import Conditioning, MelodyModel
from mmsong.modeling.quantization import quantize_int8

Result = TypeVar("Result")

SIDE_BY_SIDE = 16
"""The most takes in one pass. Each has a cache, so this bounds the memory."""
EVERYONE = -1
"""The owner of a token that all candidates have. Other owners have a bit for each of up to 63 candidates."""


class Cache:
    """A take's keys and values, as a tree: a token sees those before it that share one of its owners.

    So candidates hold what they have in common once, and one product serves them all.
    """

    def __init__(self, model: MelodyModel) -> None:
        config = model.config
        shape = (config.num_hidden_layers, 2, config.num_attention_heads, 0, model.decoder.head_size)
        self.store = torch.empty(shape, dtype=model.dtype, device=model.device)
        self.owners = np.zeros(0, dtype=np.int64)

    def __len__(self) -> int:
        return len(self.owners)

    def cut(self, length: int) -> None:
        """Forget all but the first tokens."""
        self.owners = self.owners[:length]

    def extend(self, owners: Sequence[int]) -> list[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """Make room for tokens. For each layer: that room, all the keys, all the values, and the attention mask."""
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


@dataclass(frozen=True)
class DecodeRequest:
    """Tokens for a cache, and what to draw. `inputs` has each one's id, position, line, two slots and conditions."""

    cache: Cache
    owners: list[int]
    inputs: np.ndarray
    choices: list[Choice]
    rng: np.random.Generator


Job = Generator[DecodeRequest, list[Answer], Result]


def accelerated(model: MelodyModel) -> MelodyModel:
    """A twin of a model for decoding. It shares the weights that `accelerate` leaves alone."""
    twin = deepcopy(model, {id(shared): shared for shared in (*model.parameters(), model.tokenizer, model.config)})
    twin.set_submodule("head", quantize_int8(nn.ModuleList([twin.decoder, twin.head]))[1])
    return twin


def run(
    model: MelodyModel, steering: Conditioning, jobs: Iterable[Job[Result]], temperature: float, top_p: float
) -> list[Result]:
    """What each job returns. When one ends, the next takes its place."""
    queue, results = enumerate(jobs), dict[int, Result]()
    replies: list[tuple[tuple[int, Job[Result]], Any]] = []
    while True:
        waiting, readings = [], []
        for (index, job), reply in chain(replies, zip(queue, repeat(None))):
            try:
                readings.append(job.send(reply))  # type: ignore[arg-type]
                waiting.append((index, job))
            except StopIteration as end:
                results[index] = end.value
            if len(waiting) == SIDE_BY_SIDE:
                break
        if not waiting:
            return [results[index] for index in sorted(results)]
        answers = _answers(_read(model, steering, readings), readings, temperature, top_p)
        replies = list(zip(waiting, answers, strict=True))


def _answers(scores: np.ndarray, readings: list[DecodeRequest], temperature: float, top_p: float) -> list[list[Answer]]:
    choices, points, first = list[Choice](), [], 0
    for reading in readings:
        choices += [(first + row, allowed, draws) for row, allowed, draws in reading.choices]
        points.append(reading.rng.random(sum([draws for _, _, draws in reading.choices])))
        first += len(reading.owners)
    answers = iter(choose(scores, choices, np.concatenate(points), temperature, top_p))
    return [list(islice(answers, len(reading.choices))) for reading in readings]


def _read(model: MelodyModel, steering: Conditioning, readings: list[DecodeRequest]) -> np.ndarray:
    """The log-probabilities (tokens, vocabulary) after every token of every reading, and some spare rows."""
    counts = [len(reading.owners) for reading in readings]
    # An int8 kernel is compiled for each number of rows, so a few spare rows keep to eight numbers an octave.
    spare = -sum(counts) % 2 ** max(0, sum(counts).bit_length() - 4)
    layers = list(zip(*(reading.cache.extend(reading.owners) for reading in readings), strict=True))

    def attend(layer: int, q: Tensor, k: Tensor, v: Tensor, _: float) -> Tensor:
        asking, news = (x.split_with_sizes([*counts, spare], 2) for x in (q, torch.cat([k, v])))
        mixed = []
        for queries, new, (room, keys, values, mask) in zip(asking, news, layers[layer], strict=False):
            room.copy_(new)
            mixed.append(functional.scaled_dot_product_attention(queries, keys, values, mask))
        return torch.cat([*mixed, asking[-1]], 2)

    rows = np.concatenate([*(reading.inputs for reading in readings), readings[0].inputs[[0] * spare]])
    inputs = torch.from_numpy(rows).to(steering.table.device)
    added = model.added(steering, inputs[:, 5:], inputs[:, 2], inputs[:, 3:5])
    logits = model.logits(inputs[None, :, 0], added[None], inputs[:, 1], attend)[0]
    return logits.float().log_softmax(-1).cpu().numpy()
