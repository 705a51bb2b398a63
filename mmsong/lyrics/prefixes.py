"""Reads many wordings of one line with a language model, and each beginning that they share only once."""

from collections.abc import Iterable

import numpy as np
import torch

from mmsong.lyrics.backend import TreeKVCache
from mmsong.lyrics.inputs import Passage

Tokens = tuple[int, ...]


class PrefixTree(TreeKVCache):
    """Keeps every branch of a passage that it has read. `next` has the log-probabilities after each of them."""

    def begin(self, passage: Passage) -> None:
        """Make a passage the trunk, and forget all branches."""
        self.next: dict[Tokens, np.ndarray] = {(): self.start(passage)[0]}
        self._trunk_size, self._places = self.position, dict[Tokens, int]()

    @torch.no_grad()
    def read(self, rows: Iterable[Tokens]) -> None:
        """Read, in one pass, whatever is new in some rows of tokens."""
        prefixes = (row[:stop] for row in rows for stop in range(1, len(row) + 1))
        if not (new := [prefix for prefix in dict.fromkeys(prefixes) if prefix not in self._places]):
            return
        self._places |= {prefix: place for place, prefix in enumerate(new, self._trunk_size + len(self._places))}
        seen = np.zeros((len(new), self._trunk_size + len(self._places)), bool)
        seen[:, : self._trunk_size] = True
        for mask, prefix in zip(seen, new, strict=True):
            mask[[self._places[prefix[:stop]] for stop in range(1, len(prefix) + 1)]] = True
        shown, none = torch.tensor(seen, device=self.trunk.device), [-1] * len(new)
        self.position = self._trunk_size + max(map(len, new))
        states = self._read(self._embed([x[-1] for x in new]), self.inputs[none], shown.sum(1) - 1, shown)[0]
        self.next |= zip(new, self.backend.log_probs(states, self.biases[none]), strict=True)
        self.decoded += len(new)

    def loss(self, row: Tokens) -> float:
        """Return the nats of a row's tokens, as far as those before them have been read."""
        return -sum(float(self.next[row[:i]][token]) for i, token in enumerate(row) if row[:i] in self.next)
