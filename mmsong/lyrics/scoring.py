"""The likelihood of given words. Losses are in nats, over a line's tokens and its line break."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from mmsong.errors import MmsongError
from mmsong.lyrics.inputs import IGNORED, Passage, split
from mmsong.lyrics.model import LyricModel

_BATCH = 16


def line_losses(model: LyricModel, whole: Passage) -> list[tuple[float, int]]:
    """Return (nats, tokens) for each line, given the context that `context_starts` allows it."""
    return [loss for part in split(whole, model.config.context) for loss in passage_losses(model, [part])]


@torch.no_grad()
def passage_losses(model: LyricModel, passages: Sequence[Passage]) -> list[tuple[float, int]]:
    """Return (nats, tokens) for each line that is not `given`."""
    limit, losses = model.lm.config.max_position_embeddings, []
    if any(len(passage) > limit for passage in passages):
        raise MmsongError(f"a line is longer than the {limit} tokens that the language model reads. Split it.")
    for start in range(0, len(passages), _BATCH):
        some = passages[start : start + _BATCH]
        batch, sizes = model.collate(some), [len(line.ids) for x in some for line in x.lines[x.given :]]
        labels = batch["labels"][batch["labels"] != IGNORED]
        nats = functional.cross_entropy(model(**batch).logits, labels, reduction="none")
        losses += [(float(part.sum()), len(part)) for part in nats.split(sizes)]
    return losses
