"""MusicBERT's network (Zeng et al., 2021). Shapes: B sequences, N tuples, H the width."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from mmsong.encoder.config import EncoderConfig
from mmsong.errors import MmsongError
from mmsong.modeling import Network
from mmsong.tokenizers.octuple import PAD, SIZES, VOCABULARY_SIZE

FIELDS = len(SIZES)


class Layer(nn.Module):
    """A post-norm transformer layer. Its parts have the names that they have in MusicBERT's checkpoints."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.heads = config.num_attention_heads
        self.self_attn = nn.ModuleDict({f"{name}_proj": nn.Linear(width, width) for name in ("q", "k", "v", "out")})
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, config.intermediate_size)
        self.fc2 = nn.Linear(config.intermediate_size, width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        """Transform states (B, N, H). Only tuples that are `present` (B, N) are attended to."""
        query, key, value = (
            self.self_attn[f"{name}_proj"](states).unflatten(-1, (self.heads, -1)).transpose(1, 2) for name in "qkv"
        )
        mixed = functional.scaled_dot_product_attention(
            query, key, value, attn_mask=present[:, None, None], dropout_p=self.dropout.p * self.training
        )
        mixed = self.self_attn["out_proj"](mixed.transpose(1, 2).flatten(2))
        states = self.self_attn_layer_norm(states + self.dropout(mixed))
        return self.final_layer_norm(states + self.dropout(self.fc2(functional.gelu(self.fc1(states)))))


class EncoderNetwork(Network):
    """Maps Octuple ids to a vector for each tuple."""

    config_class, model_name = EncoderConfig, "mmsong.encoder.model:MusicEncoder"

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.embed_tokens = nn.Embedding(VOCABULARY_SIZE, width, padding_idx=PAD)
        self.downsampling = nn.Linear(FIELDS * width, width)
        self.embed_positions = nn.Embedding(config.max_positions + PAD + 1, width, padding_idx=PAD)
        self.emb_layer_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.num_hidden_layers))

    def forward(self, input_ids: Tensor) -> Any:
        """Map ids (B, N, 8) to `last_hidden_state` (B, N, H). A tuple whose first id is `PAD` is padding."""
        if input_ids.shape[1] > self.config.max_positions:
            raise MmsongError(
                f"the sequence has {input_ids.shape[1]} tuples, and this encoder reads {self.config.max_positions}. "
                "Cut it with octuple.windows."
            )
        present = input_ids[..., 0] != PAD
        positions = present.cumsum(1) * present + PAD  # The first tuple has row 2.
        states = self.downsampling(self.embed_tokens(input_ids).flatten(2)) + self.embed_positions(positions)
        states = self.dropout(self.emb_layer_norm(states)) * present[..., None]
        for layer in self.layers:
            states = layer(states, present)
        return self.output_class(last_hidden_state=states)
