"""Training examples, and a disk-backed sequence of them."""

import pickle
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, overload

import numpy as np

from mmsong.errors import MmsongError

T = TypeVar("T")


@dataclass(frozen=True)
class Example(Generic[T]):
    """A training example, its length in tokens, and how often an epoch sees it (0.5 means every other epoch)."""

    content: T
    tokens: int
    weight: float = 1.0


class Stored(Sequence[Example[T]]):
    """Examples in a temporary file in `folder`, deleted with this object. Each takes 24 bytes of memory.

    `tokens` and `weights` are arrays, and `weights` may be changed in place. It reads only pickles that it wrote.
    """

    def __init__(self, examples: Iterable[Example[T]], folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder, suffix=".partial")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets, tokens, weights = array("q", [0]), array("q"), array("d")
        for example in examples:
            try:
                self._file.write(pickle.dumps(example.content, pickle.HIGHEST_PROTOCOL))
                self._file.flush()
            except OSError as error:
                raise MmsongError(
                    f"{folder}: the examples cannot be kept here ({error.strerror}). Give another output=FOLDER."
                ) from error
            self._offsets.append(self._file.tell())
            tokens.append(example.tokens)
            weights.append(example.weight)
        self.tokens, self.weights = np.array(tokens), np.array(weights)

    def __len__(self) -> int:
        return len(self.tokens)

    @overload
    def __getitem__(self, index: int) -> Example[T]: ...

    @overload
    def __getitem__(self, index: slice) -> list[Example[T]]: ...

    def __getitem__(self, index: int | slice) -> Example[T] | list[Example[T]]:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[i] for i in place]
        self._file.seek(self._offsets[place])
        content = pickle.loads(self._file.read(self._offsets[place + 1] - self._offsets[place]))
        return Example(content, int(self.tokens[place]), float(self.weights[place]))


def sizes(examples: Sequence[Example[Any]]) -> tuple[np.ndarray, np.ndarray]:
    """Return every example's token count and weight, without reading from disk."""
    if isinstance(examples, Stored):
        return examples.tokens, examples.weights
    return np.array([example.tokens for example in examples]), np.array([example.weight for example in examples])


def thinned(examples: Sequence[Example[T]], tokens: int) -> Sequence[Example[T]]:
    """Return evenly spaced examples that together hold at most about `tokens` tokens."""
    return examples[:: 1 + int(sizes(examples)[0].sum()) // tokens]
