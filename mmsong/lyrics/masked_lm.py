"""Runs BERT, a masked language model, from left to right.

Each token is followed by a `[MASK]` at the next position, which sees the text so far and which nothing else sees. Its
state predicts the next token, as it did in pre-training. The sequence and the KV cache are thus twice as long.
"""

import json
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

MASK = "[MASK]"


def masked_settings(folder: Path) -> dict[str, Any]:
    """Return the keyword with which a folder's BERT loads as a decoder, or none for any other model."""
    settings = json.loads((folder / "config.json").read_bytes())
    if settings.get("model_type") != "bert":
        return {}
    from transformers import BertConfig

    mask = Tokenizer.from_file(str(folder / "tokenizer.json")).token_to_id(MASK)
    return {
        "config": BertConfig(
            **settings | {"is_decoder": True, "mask_token_id": mask, "attention_probs_dropout_prob": 0.0}
        )
    }


def is_masked(model: Any) -> bool:
    """Tell whether a language model is a BERT."""
    return model.config.model_type == "bert"


def with_masks(model: Any, inputs: Tensor, cues: Tensor, positions: Tensor, seen: Tensor) -> tuple[Tensor, ...]:
    """Interleave cued embeddings (B, T, width) with masks that have the same cues. Widen positions and attention."""
    masks = model.get_input_embeddings().weight[model.config.mask_token_id] + cues
    length, keys = seen.shape[1:]
    wider = seen.new_zeros(len(seen), 2 * length, 2 * keys)
    wider[:, :, ::2] = seen.repeat_interleave(2, 1)
    wider[:, 1::2, 2 * (keys - length) + 1 :: 2] = torch.eye(length, dtype=torch.bool, device=seen.device)
    inputs = torch.stack([inputs, masks], 2).flatten(1, 2)
    return inputs, torch.stack([positions, positions + 1], 2).flatten(1), wider
