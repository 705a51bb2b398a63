"""Teaches a lyric model a reader's marks while it learns from songs: to predict them, and to prefer the better lines.

A line's marked candidates are the branches of one passage. They are read as plain text for the ranker, and with the
count of syllables, as they are written, for the preference.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mmsong.lyrics import LyricModel
from mmsong.lyrics.inputs import IGNORED, Passage, Phrase
from mmsong.lyrics.marks import BETWEEN_LINES, Choice, first_picks, stock_phrases
from mmsong.lyrics.ranker import DEPTHS, FIGURES, Ranker, Reading, features

_HELD_OUT = 10
"""One topic in this many is kept for the report."""
_FIGURE_SCALE = 0.1
_ODDS_A_NAT = 0.25
"""The log-odds that a line has the better mark, for each nat by which it is likelier than another."""


@dataclass(frozen=True)
class Fork:
    """A choice, and its passage: the lines before, and then each candidate with an empty line after it."""

    choice: Choice
    passage: Passage


class MarkLearner(nn.Module):
    """Wraps `model`, which is `head` or holds it, and adds a ranker. `preference` weighs that loss."""

    def __init__(self, model: nn.Module, head: LyricModel, choices: Sequence[Choice], preference: float) -> None:
        super().__init__()
        self.model, self.preference = model, preference
        vars(self)["head"] = head  # Setting the attribute would list its weights twice.
        self.head: LyricModel
        forks = [self._fork(choice) for choice in choices]
        held_out = set(sorted({x.topic for x in choices}, key=lambda topic: zlib.crc32(topic.encode()))[::_HELD_OUT])
        self.learnt = [fork for fork in forks if fork.choice.topic not in held_out]
        self.held_out = [fork for fork in forks if fork.choice.topic in held_out]
        states = 3 * len(DEPTHS) * head.config.lm_shape[1]
        self.scale = nn.Buffer(torch.tensor([_FIGURE_SCALE] * FIGURES + [states**-0.5] * states))
        self.weights = nn.Parameter(torch.zeros(FIGURES + states))
        self.bias = float(np.mean([mark for fork in self.learnt for mark in fork.choice.marks.values()]))

    @property
    def device(self) -> torch.device:
        """The model's device."""
        return self.head.device

    def tokens(self) -> set[int]:
        """Return the ids that the candidates need."""
        return {token for fork in self.learnt for line in fork.passage.lines for token in line.ids}

    def draw(self, count: int, rng: np.random.Generator) -> list[Fork]:
        """Draw some lines' candidates for a training batch."""
        return [self.learnt[index] for index in rng.integers(len(self.learnt), size=count)]

    def collate(self, passages: Sequence[Passage], forks: Sequence[Fork]) -> dict[str, Any]:
        """Build a batch of some passages of songs, and then the forks: plain, and for the preference also cued."""
        forked = [replace(x.passage, cued=cued) for cued in (False, True)[: 1 + bool(self.preference)] for x in forks]
        batch: dict[str, Any] = self.head.collate([*passages, *forked])
        starts = (batch["positions"].flatten() == 1).nonzero()[len(passages) :, 0] - 1
        branches, ends, sizes = np.zeros(batch["labels"].numel(), int), list[int](), list[int]()
        for start, passage in zip(starts.tolist(), forked, strict=True):
            place = start + len(replace(passage, lines=passage.lines[: passage.given]))
            for line in passage.lines[passage.given :: 2]:
                sizes.append(len(line.ids))
                ends.append(place + len(line.heading + line.ids))
                branches[place : ends[-1] + 1], place = len(sizes), ends[-1] + 1
        batch["labels"] = batch["labels"].flatten().index_fill(0, self._tensor(ends), IGNORED).view_as(batch["labels"])
        marks = [(number, mark) for number, fork in enumerate(forks) for mark in fork.choice.marks.values()]
        return batch | {
            "branches": self._tensor(branches).view_as(batch["labels"]),
            "sizes": sizes,
            "marks": self._tensor(marks),
        }

    def forward(self, marks: Tensor | None = None, **batch: Any) -> Any:
        """Return the loss of a batch. `marks` has each candidate's fork and mark, if the batch is from `collate`."""
        if marks is None:
            return self.model(**batch)
        (fork, mark), (loss, readings) = marks.T, self.read(**batch)
        rivals = fork[:, None] == fork
        errors = self._marks(readings[: len(mark)]) - mark
        errors = errors - (1 - BETWEEN_LINES) * (errors * rivals).sum(1) / rivals.sum(1)
        loss = loss + errors.square().mean()
        if self.preference:
            nats = torch.stack([reading.log_probs.sum() for reading in readings[len(mark) :]])
            better = rivals & (mark[:, None] > mark)
            losses = functional.softplus(_ODDS_A_NAT * (nats - nats[:, None])) * better
            loss = loss + self.preference * losses.sum() / better.sum().clamp(min=1)
        return LyricModel.output_class(loss=loss)

    def read(self, sizes: list[int], **batch: Any) -> tuple[Tensor, list[Reading]]:
        """Return the mean loss of the songs in a batch without its `marks`, and a reading of each candidate."""
        logits, targets, inner = self.head.predict(**batch, depths=DEPTHS)
        losses = functional.cross_entropy(logits.float(), targets, reduction="none")
        scored, forked = batch["labels"] != IGNORED, batch["branches"] > 0
        states = torch.stack(inner)[:, (scored & forked).roll(1, 1)].split(sizes, 1)
        songs, candidates = losses.split([len(losses) - sum(sizes), sum(sizes)])
        return songs.mean(), [Reading(*each) for each in zip((-candidates).split(sizes), states, strict=True)]

    def ranker(self) -> Ranker:
        """Return the ranker that has been learnt."""
        phrases = stock_phrases([fork.choice for fork in (*self.learnt, *self.held_out)])
        return Ranker(self.head.config.language, (self.weights * self.scale).detach().cpu().numpy(), self.bias, phrases)

    @torch.no_grad()
    def report(self, at_once: int) -> dict[str, float]:
        """Return how the ranker's first picks fare on the held-out topics, reading so many lines at once."""
        predicted, likelihoods = list[float](), list[float]()
        for start in range(0, len(self.held_out), at_once):
            batch = self.collate([], self.held_out[start : start + at_once])
            count = len(batch.pop("marks"))
            readings = self.read(**batch)[1][:count]
            predicted += self._marks(readings).tolist()
            likelihoods += [float(reading.log_probs[:-1].sum()) for reading in readings]
        return first_picks([fork.choice for fork in self.held_out], np.array(predicted), np.array(likelihoods))

    def _fork(self, choice: Choice) -> Fork:
        passage, tokenizer = choice.passage(self.head), self.head.tokenizer
        *lines, empty = passage.lines
        for text in choice.marks:
            lines += [replace(tokenizer.line(text), heading=empty.heading), tokenizer.line("")]
        phrases = [Phrase.silent(max(1, line.sung[-1])) for line in lines]
        return Fork(choice, replace(passage, lines=lines, phrases=phrases, given=len(passage.lines) - 1))

    def _marks(self, readings: Sequence[Reading]) -> Tensor:
        return (features(readings) * self.weights * self.scale).sum(1) + self.bias

    def _tensor(self, values: Any) -> Tensor:
        return torch.tensor(values, device=self.device)
