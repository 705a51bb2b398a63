"""The likelihood of given words. Losses are in nats, over a line's tokens and its line break."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from mmsong.errors import MmsongError
from mmsong.lyrics.backend import TreeKVCache
from mmsong.lyrics.inputs import IGNORED, Passage, split
from mmsong.lyrics.network import LyricNetwork
from mmsong.lyrics.tokenizer import EncodedLine

_BATCH = 16


@torch.no_grad()
def line_losses(model: LyricNetwork, whole: Passage) -> list[tuple[float, int]]:
    """Return (nats, tokens) for each line, given the context that `context_starts` allows it."""
    losses = []
    for part in split(whole, model.config.context):
        _check_length(model.lm, len(part))
        batch, sizes = model.collate([part]), [len(line.ids) for line in part.lines[part.given :]]
        labels = batch["labels"][batch["labels"] != IGNORED]
        nats = functional.cross_entropy(model(**batch).logits, labels, reduction="none")
        losses += [(float(line.sum()), len(line)) for line in nats.split(sizes)]
    return losses


def candidate_losses(tree: TreeKVCache, passage: Passage, lines: Sequence[EncodedLine]) -> list[tuple[float, int]]:
    """Return (nats, tokens) for each of `lines` in the place of the passage's last, which is empty."""
    losses = []
    for start in range(0, len(lines), _BATCH):
        some = lines[start : start + _BATCH]
        _check_length(tree.lm, len(passage) + max(len(line.ids) for line in some))
        read = tree.read_lines(passage, [x.ids[1:] or x.ids for x in some], [x.sung[1:] or x.sung for x in some])
        for line, log_probs in zip(some, read, strict=True):
            losses.append((-float(log_probs[range(len(line.ids)), [*line.ids[1:], line.ids[0]]].sum()), len(line.ids)))
    return losses


def _check_length(lm: Any, tokens: int) -> None:
    if tokens >= (limit := lm.config.max_position_embeddings):
        raise MmsongError(f"a line is longer than the {limit} tokens that the language model reads. Split it.")
