"""The plain ways of doing the work, which ours is timed against."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mmsong.bench.speed.timing import seconds
from mmsong.melody import MelodyModel
from mmsong.melody.network import packed
from mmsong.modeling.devices import has_bf16

_PREFIXES = 6


@torch.inference_mode()
def uncached(model: MelodyModel, tokens: int) -> float:
    """Estimate the seconds to decode without a KV cache, from a parabola through the times of a few prefixes."""

    def read(length: int) -> None:
        positions = torch.arange(length, device=model.device)
        added = torch.zeros(1, length, model.config.hidden_size, device=model.device)
        model.logits(0 * positions[None], added, positions, packed([length]))[0, -1].cpu()

    lengths = np.linspace(1, tokens, _PREFIXES).astype(int).tolist()
    times = [min(seconds(partial(read, length)) for _ in range(2)) for length in lengths]
    return float(np.polyval(np.polyfit(lengths, times, 2), np.arange(1, tokens + 1)).sum())


class Padded(nn.Module):
    """An embedding, torch's own layers and a head, of the sizes and dropout of a melody model's decoder alone."""

    def __init__(self, like: MelodyModel) -> None:
        super().__init__()
        config, size = like.config, len(like.tokenizer.vocabulary)
        shape = config.hidden_size, config.num_attention_heads, config.intermediate_size, config.dropout
        self.tokens, self.head = nn.Embedding(size, config.hidden_size), nn.Linear(config.hidden_size, size)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(*shape, batch_first=True, norm_first=config.pre_norm)
            for _ in range(config.num_hidden_layers)
        )

    def forward(self, songs: Tensor, length: int) -> Tensor:
        """Return the loss of songs (songs, tokens), each padded to `length`."""
        x = self.tokens(functional.pad(songs, (0, length - songs.shape[1])))
        mask = nn.Transformer.generate_square_subsequent_mask(length)
        for layer in self.layers:
            x = layer(x, mask, is_causal=True)
        return functional.cross_entropy(self.head(x)[:, : songs.shape[1] - 1].flatten(0, 1), songs[:, 1:].flatten())


def stepper(model: nn.Module, loss: Callable[[], Tensor]) -> Callable[[], float]:
    """Make a timer of one AdamW step, in the precision that `mmsong train` would pick."""
    optimizer = torch.optim.AdamW([x for x in model.train().parameters() if x.requires_grad], fused=True)

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16(torch.device("cpu"))):
            value = loss()
        value.backward()
        optimizer.step()
        optimizer.zero_grad()

    return partial(seconds, step)


@torch.inference_mode()
def generate(model: Any, rows: int, tokens: int) -> float:
    """Time a token of transformers' `generate`, sampling `rows` continuations of a one-token prompt."""
    prompt = torch.zeros(rows, 1, dtype=torch.long)
    settings = {"do_sample": True, "min_new_tokens": tokens, "max_new_tokens": tokens, "pad_token_id": 0}
    return seconds(partial(model.generate, prompt, attention_mask=prompt + 1, **settings)) / (rows * tokens)
