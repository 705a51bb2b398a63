"""The search for one line: hypotheses are sampled a token at a time under the constraints, and then reranked."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from mmsong.generation.sampling import sample
from mmsong.lyrics import stock
from mmsong.lyrics.backend import Backend, TreeKVCache
from mmsong.lyrics.config import LyricDecoding
from mmsong.lyrics.constraints import Constraints, Hypothesis
from mmsong.lyrics.inputs import Passage
from mmsong.lyrics.lexicon import Vocabulary
from mmsong.lyrics.ranker import Ranker
from mmsong.lyrics.tokenizer import EncodedLine


class Decoder:
    """Searches for the lines of one song. `uniform(n)` gives n random numbers from 0 to 1."""

    def __init__(
        self, backend: Backend, vocabulary: Vocabulary, decoding: LyricDecoding, uniform: Callable[[int], np.ndarray]
    ) -> None:
        self.vocabulary, self.decoding, self.uniform = vocabulary, decoding, uniform
        self.model, self.tree, self.reader = backend.model, TreeKVCache(backend), TreeKVCache(backend)
        shares = self.model.ranker.stock if self.model.ranker else {}
        self.stock = stock.continuations(vocabulary, shares, decoding.stock_phrase, decoding.rare_phrase)

    @property
    def is_ranked(self) -> bool:
        """Whether a learned ranker marks the lines."""
        return bool(self.model.ranker and self.decoding.ranker)

    def marks(self, passage: Passage, lines: Sequence[Hypothesis]) -> list[float]:
        """Return the learned ranker's mark for each way to finish the passage's last line."""
        return cast(Ranker, self.model.ranker).marks(self.reader.read_plainly(passage, self._rows(lines)))

    def search(
        self, passage: Passage, constraints: Constraints, count: int, rounds: int, following: Sequence[EncodedLine]
    ) -> list[Hypothesis]:
        """Return ways to finish the passage's last line, best first.

        Each of at most `rounds` rounds samples `count` hypotheses. The best few are also scored by how they lead into
        the `following` lines.
        """
        decoding, found = self.decoding, dict[tuple[int, ...], tuple[Hypothesis, bool]]()
        rank = self._rank_by_marks if self.is_ranked else self._rank_by_likelihood
        for _ in range(rounds):
            new = {x.words: x for x in self.sample(passage, constraints, count) if x.words not in found}
            if lines := list(new.values())[: decoding.reranked]:
                for line, good in rank(passage, lines):
                    found[line.words] = replace(line, score=line.score - line.cost), good
            if max(found.values(), key=lambda x: x[0].score)[1] or not decoding.temperature:
                break
        lines = _best_first(line for line, _ in found.values())
        leads = self._leads(passage, lines[: max(1, decoding.finalists)], following)
        leads += [min(leads)] * (len(lines) - len(leads))
        return _best_first(
            replace(line, score=line.score + decoding.next_line * lead) for line, lead in zip(lines, leads, strict=True)
        )

    def sample(self, passage: Passage, constraints: Constraints, count: int) -> list[Hypothesis]:
        """Sample whole lines, best first. One that falls far behind is replaced by a copy of a better one."""
        decoding, opening, slots = self.decoding, passage.lines[-1].ids[1:], len(constraints.phrase)
        log_probs, finished = self.tree.start(passage), list[Hypothesis]()
        lines, rows = [Hypothesis(constraints.first_slot)], [0] * count
        while True:
            allowed = log_probs - np.stack([constraints.token_costs(line) for line in lines])
            tokens = (-allowed).argpartition(min(decoding.top_k, allowed.shape[1]) - 1)[:, : decoding.top_k]
            allowed = np.take_along_axis(allowed, tokens, 1)
            picks = sample(allowed[rows], decoding.temperature, decoding.top_p, self.uniform)
            kept = (1 - decoding.fluency) * np.logaddexp.reduce(allowed, 1)
            scores = kept[rows] + decoding.fluency * allowed[rows, picks]
            grown = [
                (row, constraints.advance(lines[row], token, score))
                for row, token, score in zip(rows, tokens[rows, picks].tolist(), scores.tolist(), strict=True)
            ]
            finished += [line for _, line in grown if line.slot == slots]
            if not (live := self._resample([(row, line) for row, line in grown if line.slot < slots])):
                return _best_first(finished)
            branches = list(dict.fromkeys(live))
            rows, lines = [branches.index(x) for x in live], [line for _, line in branches]
            ids = [self.vocabulary.tokens[list(line.ids)].tolist() for line in lines]
            sung = [min(count, slots) for count in self.model.tokenizer.sung([opening + row for row in ids])]
            log_probs = self.tree.grow([row for row, _ in branches], [row[-1] for row in ids], sung)

    def _rank_by_marks(self, passage: Passage, lines: list[Hypothesis]) -> list[tuple[Hypothesis, bool]]:
        """Score each line by the learned ranker, and say whether it is good enough."""
        return [
            (replace(line, score=self.decoding.ranker * mark, mark=mark), mark > self.decoding.poor_mark)
            for line, mark in zip(lines, self.marks(passage, lines), strict=True)
        ]

    def _rank_by_likelihood(self, passage: Passage, lines: list[Hypothesis]) -> list[tuple[Hypothesis, bool]]:
        """Score each line by its likelihood and its ending, and say whether that ending is good enough.

        The count of slots makes any line look finished, so the lines are read again with no end in sight. A comma is
        then likely only after a whole phrase.
        """
        vocabulary, decoding, opening = self.vocabulary, self.decoding, passage.lines[-1].ids[1:]
        rows = [row[:-1] for row in self._rows(lines)]
        sung = [self.model.tokenizer.sung([opening + row[: stop + 1] for stop in range(len(row))]) for row in rows]
        ranked = []
        for line, log_probs in zip(lines, self.tree.read_lines(passage, rows, sung, unfinished=True), strict=True):
            nats = log_probs[range(len(line.ids) - 1), line.ids[:-1]]
            pause = np.logaddexp(*log_probs[-1, [vocabulary.comma, vocabulary.line_break]]) * vocabulary.spaced
            ending = float(nats[-len(vocabulary.later.ids[line.words[-1]]) :].sum() + decoding.pause * pause)
            score = decoding.likelihood * float(nats.sum()) + decoding.ending * ending
            ranked.append((replace(line, score=score), ending > decoding.poor_ending))
        return ranked

    def _leads(self, passage: Passage, lines: list[Hypothesis], following: Sequence[EncodedLine]) -> list[float]:
        """Return the log-likelihood of the `following` lines after each line."""
        if not (after := [token for line in following for token in line.heading + line.ids][1:]):
            return [0.0] * len(lines)
        readings = self.reader.read_plainly(passage, [row + after for row in self._rows(lines)])
        return [float(reading.log_probs[-len(after) :].sum()) for reading in readings]

    def _rows(self, lines: Sequence[Hypothesis]) -> list[list[int]]:
        return [self.vocabulary.tokens[list(line.ids)].tolist() for line in lines]

    def _resample(self, live: Sequence[tuple[int, Hypothesis]]) -> list[tuple[int, Hypothesis]]:
        standings = [line.score + self.decoding.nats_per_slot * line.slot for _, line in live]
        ranked = [i for i in np.argsort(standings)[::-1] if standings[i] >= max(standings) - self.decoding.max_lag]
        return [live[ranked[place % len(ranked)]] for place in range(len(live))]


def _best_first(lines: Iterable[Hypothesis]) -> list[Hypothesis]:
    return sorted(lines, key=lambda line: -line.score)
