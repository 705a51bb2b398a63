"""The VQ-VAE's encoder, which turns a line's melody into learned features. Its decoder is the melody model."""

import math
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmsong.encoder import EncoderConfig, EncoderNetwork
from mmsong.melody.config import MelodyConfig

GROUP = 2
_AT_ONCE = 4096
_DECAY, _SMOOTHING, _DEAD = 0.995, 1e-4, 0.99


class Quantizer(nn.Module):
    """Snaps each pair of numbers in vectors (lines, size) to a shared codebook, and gives the commitment loss.

    The gradient is straight-through. In training, `seen` holds the last batch's pairs, and the trainer passes those of
    a whole step to `learn`. The first step's pairs become the codebook.
    """

    codebook: Tensor
    counts: Tensor
    sums: Tensor
    steps: Tensor

    def __init__(self, config: MelodyConfig) -> None:
        super().__init__()
        self.config = config
        self.seen: Tensor | None = None
        self.register_buffer("codebook", torch.randn(config.codebook_size, GROUP))
        self.register_buffer("counts", torch.ones(config.codebook_size))
        self.register_buffer("sums", torch.zeros(config.codebook_size, GROUP))
        self.register_buffer("steps", torch.zeros((), dtype=torch.long))

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        groups = vectors.reshape(-1, GROUP).float()
        if self.training:
            self.seen = groups.detach()
        codes = groups.detach() if self.training and not self.steps else self.codebook[self._nearest(groups.detach())]
        loss = self._commitment() * functional.mse_loss(groups, codes)
        return (groups + (codes - groups).detach()).reshape_as(vectors), loss

    def _nearest(self, groups: Tensor) -> Tensor:
        return torch.cat([torch.cdist(part, self.codebook).argmin(1) for part in groups.split(_AT_ONCE)])

    def _commitment(self) -> float:
        """Return the commitment weight: 0 before its start, then a ramp over the first half of each cycle."""
        step, cycle = int(self.steps) - self.config.commitment_start, self.config.commitment_cycle
        return 0.0 if step < 0 else self.config.commitment * (min(1.0, 2 * (step % cycle) / cycle) if cycle else 1.0)

    def _draw(self, groups: Tensor) -> Tensor:
        """Draw a pair of the batch for each codebook entry. A batch that is too small is tiled, with noise."""
        size = len(self.codebook)
        if len(groups) < size:
            groups = groups.repeat(math.ceil(size / len(groups)), 1)
            groups = groups + torch.randn_like(groups) * 0.01 / math.sqrt(GROUP)
        return groups[torch.randperm(len(groups))[:size]]

    def learn(self, groups: Tensor) -> None:
        """Update the codebook's moving averages from pairs (count, 2), and replace each unused entry by a pair."""
        if not self.steps:
            self.codebook.copy_(self.sums.copy_(self._draw(groups)))
        nearest = self._nearest(groups)
        counts = torch.bincount(nearest, minlength=len(self.codebook)).float()
        sums = torch.zeros_like(self.sums).index_add_(0, nearest, groups)
        self.counts.lerp_(counts, 1 - _DECAY)
        self.sums.lerp_(sums, 1 - _DECAY)
        total = self.counts.sum()
        smoothed = (self.counts + _SMOOTHING) / (total + len(counts) * _SMOOTHING) * total
        self.codebook.copy_(
            torch.where(self.counts[:, None] < _DEAD, self._draw(groups), self.sums / smoothed[:, None])
        )
        self.steps += 1


class TokenReader(nn.Module):
    """Encodes a line's REMI-Aligned tokens, as in the paper."""

    def __init__(self, tokens: nn.Embedding, encoder: nn.Module) -> None:
        super().__init__()
        self.tokens, self.encoder, self.pad = tokens, encoder, tokens.num_embeddings - 1

    def forward(self, ids: Tensor, _: Tensor) -> Tensor:
        return self.encoder(self.tokens(ids), ids != self.pad)


class SlotReader(nn.Module):
    """Encodes a line with the frozen shared encoder, as a row of slots spread evenly over its syllables.

    A slot describes its syllable's first and last note, so the decoder can look up the note that it is writing.
    """

    def __init__(self, config: MelodyConfig) -> None:
        super().__init__()
        self.encoder = EncoderNetwork(EncoderConfig(**config.encoder or {})).requires_grad_(False)
        width = 2 * self.encoder.config.hidden_size
        self.slot = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Linear(width, config.feature_size // config.feature_slots)
        )

    def train(self, mode: bool = True) -> Self:
        """Set the mode, but keep dropout off in the frozen encoder."""
        super().train(mode)
        self.encoder.eval()
        return self

    def forward(self, ids: Tensor, picks: Tensor) -> Tensor:
        with torch.no_grad():
            states = self.encoder(ids).last_hidden_state  # (lines, tuples, width)
        picked = states[torch.arange(len(ids), device=ids.device)[:, None, None], picks]  # (lines, slots, 2, width)
        return self.slot(picked.flatten(2)).flatten(1).tanh()


class FeatureEncoder(nn.Module):
    """Reads and quantises lines. It returns their features (lines, feature size) and the commitment loss."""

    def __init__(self, config: MelodyConfig, reader: TokenReader | SlotReader) -> None:
        super().__init__()
        self.reader, self.quantizer = reader, Quantizer(config)

    def train(self, mode: bool = True) -> Self:
        """Set the mode. A frozen feature encoder stays in evaluation mode, so that its codebook is not updated."""
        return super().train(mode and any(parameter.requires_grad for parameter in self.parameters()))

    def forward(self, ids: Tensor, picks: Tensor) -> tuple[Tensor, Tensor]:
        return self.quantizer(self.reader(ids, picks))
