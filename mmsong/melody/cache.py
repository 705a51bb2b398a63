"""A take's KV cache, which its candidates share as a tree."""

from collections.abc import Sequence

import numpy as np
import torch

from mmsong.melody.network import MelodyNetwork

EVERYONE = -1
"""The owners of a token that all candidates share. Other tokens have a bit for each of up to 63 candidates."""

_SPARE = 2048
"""A cache's room for candidates, in tokens. Only a line that needs more makes it grow. Unused room is never touched."""
_SEEN, _HIDDEN = np.float32(0), np.float32(-30_000)  # Both fit in fp16.


class KVCache:
    """A take's keys and values. A token attends to the earlier tokens that share one of its owners.

    Each candidate is one bit of a token's owners, so a prefix that candidates share is stored and computed once.
    `store` is (layers, keys or values, heads, room, head size). On a GPU, its first pass gives it its memory.
    """

    def __init__(self, model: MelodyNetwork) -> None:
        config = model.config
        shape = config.num_hidden_layers, 2, config.num_attention_heads, config.max_tokens + _SPARE
        device = "meta" if model.device.type == "cuda" else model.device
        self.store = torch.empty(*shape, model.decoder.head_size, dtype=model.dtype, device=device)
        self.owners = np.zeros(0, dtype=np.int64)

    def __len__(self) -> int:
        return len(self.owners)

    def cut(self, length: int) -> None:
        """Keep only the first `length` tokens, which every candidate then owns."""
        self.owners = np.full(min(length, len(self)), EVERYONE)

    def keep(self, length: int, places: np.ndarray) -> None:
        """Keep only the first `length` tokens and those at some later `places`, which move up to follow them."""
        if (places != np.arange(length, length + len(places))).any():
            moved = self.store.index_select(3, torch.from_numpy(places).to(self.store.device))
            self.store[:, :, :, length : length + len(places)] = moved
        self.cut(length + len(places))

    def extend(self, owners: Sequence[int]) -> np.ndarray:
        """Add room for tokens, and return the mask (new tokens, all tokens) that is added to their attention scores.

        The mask hides other candidates' tokens. Attention itself must hide the later ones.
        """
        start, self.owners = len(self), np.concatenate([self.owners, owners])
        if len(self) > self.store.shape[3]:
            old = self.store
            self.store = old.new_empty(*old.shape[:3], 2 * len(self), old.shape[4])
            self.store[:, :, :, :start] = old[:, :, :, :start]
        return np.where(self.owners[start:, None] & self.owners, _SEEN, _HIDDEN)
