"""The learned ranker, which predicts the mark that a reader would give a line: 0 unusable, 1 keepable, 2 good.

It is a ridge regression on what the lyric model computes as it reads the line with no melody and no syllable count:
its hidden states, and how likely it finds the words and a line break after them.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from mmsong.errors import MmsongError

RANKER_FILE = "ranker.json"


@dataclass(frozen=True)
class Reading:
    """How the model read a line. Each array has an item for each of its tokens, and a last one for its line break.

    `log_probs` are the tokens' own, and `states` (layers, tokens, width) the hidden states once each has been read.
    """

    log_probs: np.ndarray
    states: np.ndarray


def features(reading: Reading) -> np.ndarray:
    """Describe a line by a few figures of its likelihood, and then by hidden states."""
    words, end = reading.log_probs[:-1], reading.log_probs[-1]
    figures = [words.sum(), words.mean(), words.min(), words[-1], words[0], max(end, -12), np.exp(end), len(words)]
    states = reading.states / np.sqrt(np.square(reading.states).mean(-1, keepdims=True))
    return np.concatenate([figures, *states[:, :-1].mean(1), *states[:, -2], *states[:, -1]], dtype=np.float32)


@dataclass(frozen=True)
class Ranker:
    """A linear map from `features` to a mark. It holds only for the model and the language of its fit.

    `stock` has the stock phrases among the marked lines, as `stock.find` gives them.
    """

    language: str
    weights: np.ndarray
    bias: float
    stock: dict[str, float] = field(default_factory=dict)

    def marks(self, readings: Sequence[Reading]) -> list[float]:
        """Predict the mark of each line."""
        return (np.stack([features(reading) for reading in readings]) @ self.weights + self.bias).tolist()

    def to_bytes(self) -> bytes:
        """Serialise the ranker as JSON."""
        weights = [float(f"{weight:.4g}") for weight in self.weights]
        values = {"language": self.language, "bias": self.bias, "weights": weights, "stock": self.stock}
        return json.dumps(values, ensure_ascii=False, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Parse what `to_bytes` gave."""
        try:
            values = json.loads(data)
            stock = {phrase: float(share) for phrase, share in values.get("stock", {}).items()}
            return cls(str(values["language"]), np.array(values["weights"], np.float32), float(values["bias"]), stock)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise MmsongError(f"the lyric model's {RANKER_FILE} is damaged. Copy it again, or delete it.") from error
