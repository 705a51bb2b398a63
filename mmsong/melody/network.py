"""CSL-L2M (Chai and Wang, 2025): a causal decoder of REMI-Aligned tokens, conditioned by in-attention.

In-attention adds a token's condition vector to the hidden state before every layer. In shapes, T is the number of
tokens, packed end to end without padding, L the number of lines and H the hidden size.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mmsong.errors import MmsongError
from mmsong.melody import inputs, vocabulary, vqvae
from mmsong.melody.conditions import ABSENT, COLUMN, select
from mmsong.melody.config import MelodyConfig
from mmsong.modeling import Network
from mmsong.tokenizers.remi_aligned import RemiAligned
from mmsong.tokenizers.remi_grammar import Kind

IGNORED = -100
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]
"""An attention function of (layer, queries, keys, values, dropout), with tensors (batch, heads, time, head size)."""


def angles_at(positions: Tensor, size: int) -> Tensor:
    """Return the angles (time, size / 2) that encode positions, in radians."""
    steps = torch.arange(0, size, 2, device=positions.device)
    return positions[:, None] * torch.exp(steps * (-math.log(10_000) / size))


def sinusoids(angles: Tensor) -> Tensor:
    """Return the vectors (time, size) that a model without rotary positions adds to its tokens."""
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, -1), sin).to(x.dtype)


class Layer(nn.Module):
    """A transformer layer, pre-norm or post-norm. `int8_decoder` repeats it and `Stack` as a graph."""

    def __init__(self, config: MelodyConfig, size: int) -> None:
        super().__init__()
        inner = config.intermediate_size * size // config.hidden_size
        self.heads, self.pre_norm = config.num_attention_heads, config.pre_norm
        self.qkv, self.out = nn.Linear(size, 3 * size), nn.Linear(size, size)
        self.up, self.down = nn.Linear(size, inner), nn.Linear(inner, size)
        self.norm1, self.norm2 = nn.LayerNorm(size), nn.LayerNorm(size)
        self.dropout, self.inner_dropout = config.dropout, config.inner_dropout

    def forward(self, x: Tensor, attend: Callable[..., Tensor], rotation: tuple[Tensor, Tensor] | None) -> Tensor:
        qkv = self.qkv(self.norm1(x) if self.pre_norm else x)
        qk, v = qkv.view(*x.shape[:2], 3 * self.heads, -1).split_with_sizes([2 * self.heads, self.heads], 2)
        q, k = (_rotate(qk, *rotation) if rotation else qk).transpose(1, 2).chunk(2, 1)  # (batch, heads, time, size)
        mixed = attend(q, k, v.transpose(1, 2), self.inner_dropout * self.training)
        x = x + self._drop(self.out(mixed.transpose(1, 2).flatten(2)), self.dropout)
        if self.pre_norm:
            return x + self._feed(self.norm2(x))
        x = self.norm1(x)
        return self.norm2(x + self._feed(x))

    def _feed(self, x: Tensor) -> Tensor:
        return self._drop(self.down(self._drop(self.up(x).relu(), self.inner_dropout)), self.dropout)

    def _drop(self, x: Tensor, share: float) -> Tensor:
        return functional.dropout(x, share) if self.training else x


class Stack(nn.Module):
    """Runs layers over embedded tokens (batch, time, size). The caller's `attend` decides which tokens see which."""

    def __init__(self, config: MelodyConfig, size: int, depth: int) -> None:
        super().__init__()
        self.size, self.head_size, self.rotary = size, size // config.num_attention_heads, config.rotary
        self.drop = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config, size) for _ in range(depth))
        self.norm = nn.LayerNorm(size) if config.pre_norm else nn.Identity()

    def forward(self, embedded: Tensor, positions: Tensor, attend: Attend, added: Tensor | None = None) -> Tensor:
        x = self.drop(embedded * math.sqrt(self.size))
        angles = angles_at(positions, self.head_size if self.rotary else self.size)
        if not self.rotary:
            x = x + sinusoids(angles).to(x.dtype)
        rotation = None
        if self.rotary:  # Dimension i of a head is rotated with dimension i + size / 2.
            both = torch.cat([-angles, angles], 1)[:, None]  # (time, 1, head size)
            rotation = both.cos(), both.sin()
        for index, layer in enumerate(self.layers):
            x = layer(x if added is None else x + added, partial(attend, index), rotation)
        return self.norm(x)


class LineEncoder(nn.Module):
    """Encodes each padded line bidirectionally, and projects the state at position 0."""

    def __init__(self, config: MelodyConfig, size: int, depth: int, output_size: int) -> None:
        super().__init__()
        self.stack, self.output = Stack(config, size, depth), nn.Linear(size, output_size)

    def forward(self, embedded: Tensor, real: Tensor) -> Tensor:
        def attend(_: int, q: Tensor, k: Tensor, v: Tensor, dropout: float) -> Tensor:
            return functional.scaled_dot_product_attention(q, k, v, real[:, None, None], dropout)

        positions = torch.arange(real.shape[1], device=real.device)
        return self.output(self.stack(embedded, positions, attend)[:, 0])


def packed(lengths: Sequence[int]) -> Attend:
    """Return causal attention within each of several sequences that are packed end to end."""

    def attend(_: int, q: Tensor, k: Tensor, v: Tensor, dropout: float) -> Tensor:
        parts = zip(*(x.split(list(lengths), 2) for x in (q, k, v)), strict=True)
        if q.dtype == torch.bfloat16 and q.device.type == "cpu" and not dropout:
            return torch.cat([_causal_by_products(*part) for part in parts], 2)
        causal = partial(functional.scaled_dot_product_attention, dropout_p=dropout, is_causal=True)
        return torch.cat([causal(*part) for part in parts], 2)

    return attend


def _causal_by_products(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Compute causal attention as two matrix products. In bfloat16 on a CPU, torch's own kernel takes twice as long."""
    length = q.shape[2]
    q, k, v = (functional.pad(x[0], (0, 0, 0, -length % 32)) for x in (q, k, v))  # A kernel is compiled for each size.
    mask = q.new_full((q.shape[1],) * 2, -torch.inf).triu(1)
    return (torch.baddbmm(mask, q, k.mT, alpha=q.shape[2] ** -0.5).softmax(-1) @ v)[None, :, :length]


class ConditionEmbedding(nn.Module):
    """The paper's projection W c, where c joins the line's meaning, the class embeddings and the learned features.

    W is linear, so each table is projected once, and a token's vector is a sum of rows. An absent condition adds zero.
    """

    def __init__(self, config: MelodyConfig) -> None:
        super().__init__()
        self.rows = select(config.conditions)
        self.meaning_size = config.meaning_size * ("meaning" in config.conditions or any(r.summed for r in self.rows))
        self.feature_size = config.feature_size * (config.has_features)
        self.tables = nn.ModuleDict(
            {
                row.name: nn.Embedding(
                    config.knots if row.ordered and config.knots else row.classes,
                    config.meaning_size if row.summed else config.condition_size,
                )
                for row in self.rows
            }
        )
        firsts = np.cumsum([0, *(row.classes + 1 for row in self.rows[:-1])])
        self._lookup = np.array([COLUMN[row.name] for row in self.rows]), firsts - ABSENT
        joined = {row.name: config.condition_size for row in self.rows if not row.summed}
        widths = {"meaning": self.meaning_size, **joined, "features": self.feature_size}
        stops = zip(widths.items(), accumulate(widths.values()), strict=True)
        self.columns = {name: slice(stop - width, stop) for (name, width), stop in stops if width}
        self.projection = nn.Linear(sum(widths.values()), config.hidden_size, bias=False)

    def table(self) -> Tensor:
        """Project every class of every condition, as (classes, H). Each condition's first row is for `ABSENT`."""
        weight = self.projection.weight
        parts = [weight.new_zeros(0, len(weight))]
        for row in self.rows:
            vectors = cast(Tensor, self.tables[row.name].weight)  # Under an adapter, this is not a parameter.
            knots, width = vectors.shape
            if knots != row.classes:
                vectors = functional.interpolate(vectors.T[None], row.classes, mode="linear", align_corners=True)[0].T
            columns = self.columns["meaning" if row.summed else row.name]
            parts.append(functional.pad(vectors * math.sqrt(width) @ weight[:, columns].T, (0, 0, 1, 0)))
        return torch.cat(parts)

    def classes(self, conditions: Tensor, table: Tensor) -> Tensor:
        """Embed class numbers (T, all conditions) as vectors (T, H)."""
        if not self.rows:
            return table.new_zeros(len(conditions), table.shape[1])
        columns, offsets = (torch.from_numpy(x).to(table.device) for x in self._lookup)
        return functional.embedding_bag(conditions.index_select(1, columns) + offsets, table, mode="sum")

    def meaning(self, vectors: Tensor) -> Tensor:
        """Project the lines' meanings (L, meaning size) to (L, H)."""
        return vectors @ self.projection.weight[:, self.columns["meaning"]].T

    def features(self, vectors: Tensor) -> Tensor:
        """Project the lines' learned features (L, feature size) to (L, H)."""
        return vectors @ self.projection.weight[:, self.columns["features"]].T


@dataclass(frozen=True)
class Conditioning:
    """The parts of the condition vectors that are computed once for all the tokens of some lines."""

    table: Tensor  # (classes, H)
    lines: Tensor  # (L, H)
    slots: Tensor | None  # (L, slots + 1, slot size): the learned features, and an empty slot past the line's end
    commitment: Tensor | float


class MelodyNetwork(Network):
    """The decoder and its condition embedding, with a lyric encoder and a VQ-VAE encoder if the config asks."""

    config_class, model_name = MelodyConfig, "mmsong.melody.model:MelodyModel"
    config: MelodyConfig

    def __init__(self, config: MelodyConfig) -> None:
        super().__init__(config)
        if config.feature_reader not in ("encoder", "tokens"):
            raise MmsongError(f"feature_reader is {config.feature_reader!r}. Use encoder or tokens.")
        if any(size % (2 * config.num_attention_heads) for size in (config.hidden_size, config.lyric_hidden_size)):
            raise MmsongError("hidden_size and lyric_hidden_size must be multiples of twice num_attention_heads.")
        self.tokenizer = RemiAligned.preset(config.tokenizer)
        size, width = len(self.tokenizer.vocabulary), config.hidden_size
        if not config.shared_tokens:
            self.tokens = nn.Embedding(size, width)
        self.steer = ConditionEmbedding(config)  # Stored weights have this name.
        self.decoder = Stack(config, width, config.num_hidden_layers)
        self.head = nn.Linear(width, size)
        if "meaning" in config.conditions:
            self.pieces = nn.Embedding(config.lyric_vocab_size, config.lyric_hidden_size)
            self.lyric_encoder = LineEncoder(config, config.lyric_hidden_size, config.lyric_layers, config.meaning_size)
            self.asset_names = (vocabulary.FILE,) if config.lyric_characters is None else ()
        if config.has_slots:
            self.feature_encoder = vqvae.FeatureEncoder(config, vqvae.SlotReader(config))
            self.slot_projection = nn.Linear(2 * config.feature_size // config.feature_slots, width, bias=False)
        elif config.has_features:
            encoder = LineEncoder(config, width, config.num_hidden_layers, config.feature_size)
            self.feature_encoder = vqvae.FeatureEncoder(config, vqvae.TokenReader(nn.Embedding(size, width), encoder))

    def vocabulary(self) -> vocabulary.Vocabulary:
        """Return the lyric encoder's vocabulary."""
        return vocabulary.Vocabulary(self.assets.get(vocabulary.FILE), self.config.lyric_characters)

    def take_weights(self, source: "MelodyNetwork") -> None:
        """Take the weights of a model that has some of these conditions. The others start out changing nothing."""
        ours, theirs = self.steer.columns, source.steer.columns
        if lost := theirs.keys() - ours.keys():
            raise MmsongError(f"the model to start from has the condition {min(lost)}. Add it to model.conditions.")
        projection = torch.zeros_like(self.steer.projection.weight)
        for name, columns in theirs.items():
            projection[:, ours[name]] = source.steer.projection.weight[:, columns].detach()
        self.load_state_dict(source.state_dict() | {"steer.projection.weight": projection}, strict=False)
        self.assets = {**source.assets}

    def take_features(self, source: "MelodyNetwork") -> None:
        """Take a VQ-VAE's encoder and codebook, and freeze them."""
        try:
            self.feature_encoder.load_state_dict(source.feature_encoder.state_dict())
        except (AttributeError, RuntimeError) as error:
            raise MmsongError("both models need the `features` condition, and the same sizes for it.") from error
        self.feature_encoder.requires_grad_(False)

    def collate(self, windows: Sequence[inputs.Window]) -> dict[str, Any]:
        """Pack windows into the arguments of `forward`, as tensors on the CPU."""
        return _as_tensors(inputs.collate(windows, self.config))

    def condition(
        self,
        count: int,
        lyrics: dict[str, Any] | None = None,
        melodies: dict[str, Any] | None = None,
        table: Tensor | None = None,
    ) -> Conditioning:
        """Encode `count` lines. `lyrics` and `melodies` hold padded `ids` for the lines that their `rows` list.

        `table` is that of `ConditionEmbedding`, if the caller has it already.
        """
        table = self.steer.table() if table is None else table
        lines, slots, commitment = table.new_zeros(count, self.config.hidden_size), None, 0.0
        if lyrics:
            ids, rows = (torch.as_tensor(lyrics[key], device=self.device) for key in ("ids", "rows"))
            meanings = self.lyric_encoder(self.pieces(ids.clamp(min=0)), ids >= 0)
            lines = lines.index_add(0, rows, self.steer.meaning(meanings).to(lines.dtype))
        if melodies:
            ids, picks, rows = (torch.as_tensor(melodies[key], device=self.device) for key in ("ids", "picks", "rows"))
            features, commitment = self.feature_encoder(ids, picks)
            lines = lines.index_add(0, rows, self.steer.features(features).to(lines.dtype))
            if self.config.has_slots:
                slots = features.new_zeros(count, features.shape[1]).index_add(0, rows, features)
                slots = functional.pad(slots.unflatten(1, (self.config.feature_slots, -1)), (0, 0, 0, 1))
        return Conditioning(table, lines, slots, commitment)

    def embed_conditions(self, conditioning: Conditioning, conditions: Tensor, lines: Tensor, slots: Tensor) -> Tensor:
        """Return each token's condition vector (T, H), from its classes, its line (T) and its two slots (T, 2)."""
        added = self.steer.classes(conditions, conditioning.table) + functional.embedding(lines, conditioning.lines)
        if conditioning.slots is not None:
            indices = lines[:, None] * conditioning.slots.shape[1] + slots
            added = added + self.slot_projection(
                functional.embedding(indices, conditioning.slots.flatten(0, 1)).flatten(1)
            )
        return added

    def token_embedding(self) -> Any:
        """Return the module that embeds the decoder's tokens."""
        return self.get_submodule("feature_encoder.reader.tokens" if self.config.shared_tokens else "tokens")

    def logits(self, ids: Tensor, added: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """Return next-token logits (batch, time, vocabulary) for ids (batch, time) and their condition vectors."""
        return self.head(self.decoder(self.token_embedding()(ids), positions, attend, added))

    def token_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Return each label's loss in nats (T), or 0 where it is `IGNORED`."""
        log_probs = logits.float().log_softmax(-1)
        losses = functional.nll_loss(log_probs, labels.where(labels >= 0, IGNORED), reduction="none")
        untimed = (labels == inputs.ANY_TIME).nonzero()[:, 0]
        kinds = torch.as_tensor(self.tokenizer.kinds, device=logits.device)
        times = log_probs[untimed][:, (kinds == Kind.BAR) | (kinds == Kind.BEAT)]
        return losses.index_add(0, untimed, -times.logsumexp(-1))

    def forward(
        self,
        input_ids: Tensor,
        conditions: Tensor,
        lines: Tensor,
        slots: Tensor,
        lengths: list[int],
        lyrics: dict[str, Tensor] | None = None,
        melodies: dict[str, Tensor] | None = None,
        labels: Tensor | None = None,
    ) -> Any:
        """Return the logits (T, vocabulary) of a batch from `collate`. `labels` are the next tokens."""
        conditioning = self.condition(int(lines.max()) + 1, lyrics, melodies)
        positions = torch.cat([torch.arange(length, device=self.device) for length in lengths])
        added = self.embed_conditions(conditioning, conditions, lines, slots)
        logits = self.logits(input_ids[None], added[None], positions, packed(lengths))[0]
        loss = None
        if labels is not None:
            loss = self.token_losses(logits, labels).sum() / (labels != IGNORED).sum()
            loss = loss + conditioning.commitment * self.training
        return self.output_class(loss=loss, logits=logits)


def _as_tensors(batch: Any) -> Any:
    if isinstance(batch, dict):
        return {name: _as_tensors(value) for name, value in batch.items()}
    return torch.as_tensor(batch).long() if isinstance(batch, np.ndarray) else batch
