"""The likelihood of given words. Losses are in nats, over a line's tokens and its line break."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import torch
from torch.nn import functional

from mmsong.errors import MmsongError
from mmsong.lyrics.inputs import IGNORED, Passage, context_starts
from mmsong.lyrics.model import LyricModel

_BATCH = 16


def line_losses(model: LyricModel, whole: Passage) -> list[tuple[float, int]]:
    """Return (nats, tokens) for each line, given the context that `context_starts` allows it."""
    starts, passages = context_starts([len(tune) for tune in whole.phrases], model.config.context), []
    for start, group in groupby(range(len(starts)), starts.__getitem__):
        indices = list(group)
        part = slice(start, indices[-1] + 1)
        passages.append(replace(whole, lines=whole.lines[part], phrases=whole.phrases[part], given=indices[0] - start))
    return [loss for passage in passages for loss in passage_losses(model, [passage])]


@torch.no_grad()
def passage_losses(model: LyricModel, passages: Sequence[Passage]) -> list[tuple[float, int]]:
    """Return (nats, tokens) for each line that is not `given`."""
    limit, losses = model.lm.config.max_position_embeddings, []
    if any(len(passage) > limit for passage in passages):
        raise MmsongError(f"a line is longer than the {limit} tokens that the language model reads. Split it.")
    for start in range(0, len(passages), _BATCH):
        some = passages[start : start + _BATCH]
        batch, sizes = model.batch(some), [len(line.ids) for x in some for line in x.lines[x.given :]]
        labels = batch["labels"][batch["labels"] != IGNORED]
        nats = functional.cross_entropy(model(**batch).logits, labels, reduction="none")
        losses += [(float(part.sum()), len(part)) for part in nats.split(sizes)]
    return losses
