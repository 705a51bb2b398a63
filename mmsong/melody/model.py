"""CSL-L2M (Chai and Wang, 2025): a causal decoder of REMI-Aligned tokens, steered by in-attention.

Shapes: T tokens, packed end to end with no padding; L lines; H the width.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel
from transformers.modeling_outputs import CausalLMOutput

from mmsong.errors import MmsongError
from mmsong.melody import vocabulary
from mmsong.melody.config import MelodyConfig
from mmsong.melody.embedding import ConditionEmbedding
from mmsong.melody.features import FeatureEncoder
from mmsong.melody.layers import Attend, LineEncoder, Stack, packed
from mmsong.modeling import MmsongModel
from mmsong.tokenizers.remi_aligned import RemiAligned
from mmsong.tokenizers.remi_grammar import Kind

IGNORED = -100
ANY_TIME = -1
"""A label that any `Bar` or `Beat` satisfies: a song of unknown metre must not teach bar positions."""


@dataclass(frozen=True)
class Conditioning:
    """What in-attention needs, worked out once for all the tokens of some lines."""

    table: Tensor  # (classes, H)
    lines: Tensor  # (L, H)
    slots: Tensor | None  # (L, slots + 1, slot size): the learned features, and an empty slot past the line's end
    commitment: Tensor | float


class MelodyModel(MmsongModel):
    """The sentence encoder, the conditions, the VQ-VAE's encoder and the decoder, each if its config asks for it."""

    config_class = MelodyConfig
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
        self.steer = ConditionEmbedding(config)
        self.decoder = Stack(config, width, config.num_hidden_layers)
        self.head = nn.Linear(width, size)
        if "meaning" in config.conditions:
            self.pieces = nn.Embedding(config.lyric_vocab_size, config.lyric_hidden_size)
            self.lyric_encoder = LineEncoder(config, config.lyric_hidden_size, config.lyric_layers, config.meaning_size)
            self.asset_names = (vocabulary.FILE,) if config.lyric_characters is None else ()
        self.has_features = "features" in config.conditions
        self.has_slots = self.has_features and config.feature_reader == "encoder"
        if self.has_features:
            self.feature_encoder = FeatureEncoder(config, size)
        if self.has_slots:
            self.slot_projection = nn.Linear(2 * config.feature_size // config.feature_slots, width, bias=False)
        self.post_init()

    def vocabulary(self) -> vocabulary.Vocabulary:
        """The lyric encoder's vocabulary."""
        return vocabulary.Vocabulary(self.assets.get(vocabulary.FILE), self.config.lyric_characters)

    def take_features(self, source: "MelodyModel") -> None:
        """Take a VQ-VAE's encoder and codebook, and freeze them."""
        try:
            self.feature_encoder.load_state_dict(source.feature_encoder.state_dict())
        except (AttributeError, RuntimeError) as error:
            raise MmsongError("both models need the `features` condition, and the same sizes for it.") from error
        self.feature_encoder.requires_grad_(False)

    def steering(
        self, count: int, lyrics: dict[str, Tensor] | None = None, melodies: dict[str, Tensor] | None = None
    ) -> Conditioning:
        """Read `count` lines. `lyrics` and `melodies` hold padded `ids` for those lines that `rows` names."""
        table = self.steer.table()
        lines, slots, commitment = table.new_zeros(count, self.config.hidden_size), None, 0.0
        if lyrics:
            ids, rows = (lyrics[key].to(self.device) for key in ("ids", "rows"))
            meanings = self.lyric_encoder(self.pieces(ids.clamp(min=0)), ids >= 0)
            lines = lines.index_add(0, rows, self.steer.meaning(meanings).to(lines.dtype))
        if melodies:
            ids, picks, rows = (melodies[key].to(self.device) for key in ("ids", "picks", "rows"))
            features, commitment = self.feature_encoder(ids, picks)
            lines = lines.index_add(0, rows, self.steer.features(features).to(lines.dtype))
            if self.has_slots:
                slots = features.new_zeros(count, features.shape[1]).index_add(0, rows, features)
                slots = functional.pad(slots.unflatten(1, (self.config.feature_slots, -1)), (0, 0, 0, 1))
        return Conditioning(table, lines, slots, commitment)

    def added(self, steering: Conditioning, conditions: Tensor, lines: Tensor, slots: Tensor) -> Tensor:
        """Each token's in-attention vector (T, H), from its conditions, its line (T) and its two slots (T, 2)."""
        added = self.steer.classes(conditions, steering.table) + functional.embedding(lines, steering.lines)
        if steering.slots is not None:
            indices = lines[:, None] * steering.slots.shape[1] + slots
            added = added + self.slot_projection(functional.embedding(indices, steering.slots.flatten(0, 1)).flatten(1))
        return added

    def logits(self, ids: Tensor, added: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """Ids (batch, time) to the next token's logits (batch, time, vocabulary)."""
        table = self.get_submodule("feature_encoder.reader.tokens" if self.config.shared_tokens else "tokens")
        return self.head(self.decoder(table(ids), positions, attend, added))

    def token_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Each label's loss in nats (T); 0 where it is `IGNORED`."""
        log_chances = logits.float().log_softmax(-1)
        losses = functional.nll_loss(log_chances, labels.where(labels >= 0, IGNORED), reduction="none")
        vague = (labels == ANY_TIME).nonzero()[:, 0]
        kinds = torch.as_tensor(self.tokenizer.kinds, device=logits.device)
        times = log_chances[vague][:, (kinds == Kind.BAR) | (kinds == Kind.BEAT)]
        return losses.index_add(0, vague, -times.logsumexp(-1))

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
    ) -> CausalLMOutput:
        """A batch from `batching.collate` to logits (T, vocabulary). `labels` are the next tokens."""
        steering = self.steering(int(lines.max()) + 1, lyrics, melodies)
        positions = torch.cat([torch.arange(length, device=self.device) for length in lengths])
        added = self.added(steering, conditions, lines, slots)
        logits: Any = self.logits(input_ids[None], added[None], positions, packed(lengths))[0]
        loss: Any = None
        if labels is not None:
            loss = self.token_losses(logits, labels).sum() / (labels != IGNORED).sum()
            loss = loss + steering.commitment * self.training
        return CausalLMOutput(loss=loss, logits=logits)


AutoConfig.register(MelodyConfig.model_type, MelodyConfig)
AutoModel.register(MelodyConfig, MelodyModel)
