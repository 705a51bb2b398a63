"""The learned ranker, which predicts the mark that a reader would give a line: 0 unusable, 1 keepable, 2 good.

It is a linear map of what the lyric model computes as it reads the line with no melody and no syllable count:
its hidden states, and how likely it finds the words and a line break after them.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from mmsong.errors import MmsongError
from mmsong.modeling.threads import one_torch_thread

RANKER_FILE = "ranker.json"
DEPTHS = (0.625, 0.75)
"""The layers whose states the ranker reads, as shares of the depth. Of seven tried, these predicted marks best."""
FIGURES = 8
"""How many of the first features are figures of likelihood."""


@dataclass(frozen=True)
class Reading:
    """How the model read a line. Each array has an item for each of its tokens, and a last one for its line break.

    `log_probs` are the tokens' own, and `states` (layers, tokens, width) the hidden states once each has been read.
    They are numpy arrays in writing, and tensors in training.
    """

    log_probs: Any
    states: Any


def features(readings: Sequence[Reading]) -> Tensor:
    """Describe each line by a few figures of its likelihood, and then by hidden states."""
    log_probs = pad_sequence([torch.as_tensor(x.log_probs) for x in readings], True).float()
    states = pad_sequence([torch.as_tensor(x.states).transpose(0, 1) for x in readings], True).float()
    states = functional.rms_norm(states, states.shape[-1:], eps=1e-12).flatten(2)
    count = torch.tensor([len(x.log_probs) - 1 for x in readings], device=states.device)
    rows, places = (torch.arange(size, device=states.device) for size in log_probs.shape)
    is_word = places < count[:, None]
    words, end = log_probs * is_word, log_probs[rows, count]
    likelihood = [words.sum(1), words.sum(1) / count, words.amin(1), words[rows, count - 1], words[:, 0]]
    figures = torch.stack([*likelihood, end.clamp(min=-12), end.exp(), count], 1)
    mean = (states * is_word[..., None]).sum(1) / count[:, None]
    return torch.cat([figures, mean, states[rows, count - 1], states[rows, count]], 1)


@dataclass(frozen=True)
class Ranker:
    """A linear map from `features` to a mark. It holds only for the model and the language of its fit.

    `stock` has the stock phrases among the marked lines, as `stock.find` gives them.
    """

    language: str
    weights: np.ndarray
    bias: float
    stock: dict[str, float] = field(default_factory=dict)

    @one_torch_thread()
    def marks(self, readings: Sequence[Reading]) -> list[float]:
        """Predict the mark of each line."""
        return (features(readings).numpy() @ self.weights + self.bias).tolist()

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
