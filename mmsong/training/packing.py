"""Batches filled to a budget of tokens. Batch i depends only on the seed and on i, so a run can resume."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from torch.utils.data import Dataset

from mmsong.training.examples import Example, sizes
from mmsong.training.task import Task

T = TypeVar("T")
_OPEN_BATCHES = 8


def pack(examples: Iterable[Example[T]], budget: int) -> Iterator[list[T]]:
    """Put each example in the first of the latest batches that has room. One over the budget goes alone."""
    batches: list[list[T]] = []
    room: list[int] = []
    for example in examples:
        index = next((i for i, left in enumerate(room) if left >= example.tokens), len(room))
        if index == len(room):
            batches.append([])
            room.append(budget)
        batches[index].append(example.content)
        room[index] -= example.tokens
        if len(room) > _OPEN_BATCHES:
            del room[0]
            yield batches.pop(0)
    yield from batches


class TrainingBatches(Dataset[dict[str, Any]]):
    """`count` numbered batches from shuffled passes over a task's examples. They must be read in order."""

    def __init__(self, task: Task[Any], count: int) -> None:
        self.task, self.count = task, count
        self.plan = enumerate(self._passes())

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> dict[str, Any]:
        members = next(batch for number, batch in self.plan if number == index)
        rng = np.random.default_rng([self.task.recipe.train.seed, 1, index])
        return {"index": index, "batch": self.task.collate([self.task.train[i].content for i in members], rng)}

    def _passes(self) -> Iterator[list[int]]:
        settings, (tokens, weights) = self.task.recipe.train, sizes(self.task.train)
        for number in itertools.count():
            rng = np.random.default_rng([settings.seed, 0, number])
            order = rng.permutation(np.repeat(np.arange(len(tokens)), (weights + rng.random(len(tokens))).astype(int)))
            yield from pack((Example(int(i), tokens[i]) for i in order), settings.batch_tokens)


def evaluation_batches(task: Task[T], examples: Iterable[Example[T]]) -> Iterator[dict[str, Any]]:
    """Yield batches that hold every example once, with no augmentation."""
    return (task.collate(contents, None) for contents in pack(examples, task.recipe.train.batch_tokens))
