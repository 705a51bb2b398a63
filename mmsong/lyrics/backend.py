"""A language model reading several continuations of one text at once.

They all lie in one sequence, and a mask lets each see the shared text and its own tokens. So the text's keys and
values are held once, and a continuation can be forked for nothing.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import DynamicCache

from mmsong.errors import MmsongError
from mmsong.lyrics import base_lm
from mmsong.lyrics.inputs import Passage, describe
from mmsong.lyrics.model import LyricModel
from mmsong.lyrics.music import Phrase
from mmsong.lyrics.scoring import passage_batch

_MORE_SLOTS = 5


class TreeKVCache:
    """`lm` computes what the model's own language model does. `decoded` counts the tokens that branches have read."""

    def __init__(self, model: LyricModel, lm: Any) -> None:
        self.model, self.lm, self.cache = model, lm, DynamicCache()
        self.trunk = torch.zeros(0, model.config.lm_shape[1], device=model.device)
        self.decoded = 0

    def start(self, passage: Passage) -> Tensor:
        """Read a passage, less what it shares with the last one, and drop all branches. Gives its last state.

        `inputs` and `biases` become those of its last line's cues, by the count of sung syllables.
        """
        batch = passage_batch(self.model, [passage])
        inputs, biases = self.model.cue_table(batch["slots"], batch["around"], batch["left"])
        count = len(passage.phrases[-1]) + 1
        self.inputs, self.biases = inputs[-count:], biases[-count:]
        vectors = (self.model.embed(self.lm, batch["input_ids"], batch["prefix"]) + inputs[batch["cue_rows"]])[0]
        both = min(len(self.trunk), len(vectors) - 1)
        shared = int(torch.isclose(self.trunk[:both], vectors[:both], atol=1e-5).all(1).cumprod(0).sum())
        if not shared:
            self.cache = DynamicCache()
        elif extra := self.cache.get_seq_length() - shared:
            self.cache.crop(-extra)
        self.trunk, self.position = vectors, len(vectors)
        places = torch.arange(len(vectors), device=vectors.device)
        self.seen = torch.ones(1, len(vectors), dtype=torch.bool, device=vectors.device)
        return self._read(vectors[shared:], places[shared:], places[shared:, None] >= places)[-1:]

    def grow(self, parents: Sequence[int], ids: Sequence[int], sung: Sequence[int] | None = None) -> Tensor:
        """The states of new branches, each one token longer than a branch of the last call. No `sung`, no cue."""
        device = self.trunk.device
        vectors = self.lm.get_input_embeddings()(torch.tensor(ids, device=device))
        if sung is not None:
            vectors = vectors + self.inputs[list(sung)]
        self.seen = functional.pad(self.seen[list(parents)], (0, len(ids)))
        self.seen[:, -len(ids) :].fill_diagonal_(True)
        self.position, self.decoded = self.position + 1, self.decoded + len(ids)
        return self._read(vectors, torch.full((len(ids),), self.position - 1, device=device), self.seen)

    def read_lines(self, rows: Sequence[list[int]], sung: Sequence[list[int]]) -> Tensor:
        """The states after each token of some ways to go on from the passage, in one pass. It follows `start`.

        The last token of each is told that the line has more slots, so that its state shows if it would end anyway.
        """
        device, sizes = self.trunk.device, torch.tensor([len(row) for row in rows])
        unfinished = {name: tensor.to(device) for name, tensor in describe([Phrase.silent(_MORE_SLOTS)]).items()}
        cues = self.inputs[list(chain(*sung))]
        cues[sizes.cumsum(0) - 1] = self.model.cue_table(**unfinished)[0][1]
        vectors = self.lm.get_input_embeddings()(torch.tensor(list(chain(*rows)), device=device)) + cues
        owners = torch.repeat_interleave(sizes).to(device)
        seen = functional.pad((owners[:, None] == owners).tril(), (self.position, 0), value=True)
        positions = seen.sum(1) - 1
        self.position = int(positions.max()) + 1
        return self._read(vectors, positions, seen)

    def _read(self, vectors: Tensor, positions: Tensor, seen: Tensor) -> Tensor:
        if self.position > (limit := self.lm.config.max_position_embeddings):
            raise MmsongError(
                f"the text is longer than the {limit} tokens that the language model reads. "
                "Shorten --about or --start, or lower `context` in the model's config."
            )
        return base_lm.read(self.lm, vectors[None], positions[None], seen[None], self.cache)[0]
