"""The search for one line: hypotheses are sampled a token at a time under the constraints, and then reranked."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mmsong.generation.sampling import sample
from mmsong.lyrics.backend import Backend, TreeKVCache
from mmsong.lyrics.config import LyricDecoding
from mmsong.lyrics.constraints import Constraints, Hypothesis
from mmsong.lyrics.inputs import Passage
from mmsong.lyrics.lexicon import Costs, Vocabulary


class Decoder:
    """Searches for the lines of one song. `uniform(n)` gives n random numbers from 0 to 1."""

    def __init__(
        self, backend: Backend, vocabulary: Vocabulary, decoding: LyricDecoding, uniform: Callable[[int], np.ndarray]
    ) -> None:
        self.vocabulary, self.decoding, self.uniform = vocabulary, decoding, uniform
        self.model, self.tree = backend.model, TreeKVCache(backend)

    def search(self, passage: Passage, constraints: Constraints, aim: Costs | None = None) -> list[Hypothesis]:
        """Return ways to finish the passage's last line, best first. With `aim`, each heads for a word cheap in it."""
        found: list[Hypothesis] = []
        for _ in range(self.decoding.rounds):
            distinct = {line.ids: line for line in self.sample(passage, constraints, aim)}
            ranked = self._rerank(passage, constraints, list(distinct.values())[: self.decoding.reranked])
            found += [line for line, _ in ranked]
            if max(ranked, key=lambda x: x[0].score)[1] > self.decoding.poor_ending or not self.decoding.temperature:
                break
        return sorted(found, key=lambda line: -line.score)

    def sample(self, passage: Passage, constraints: Constraints, aim: Costs | None) -> list[Hypothesis]:
        """Sample whole lines, best first. One that falls far behind is replaced by a copy of a better one."""
        decoding, opening, slots = self.decoding, passage.lines[-1].ids[1:], len(constraints.phrase)
        log_probs, finished = self.tree.start(passage), list[Hypothesis]()
        lines, rows = [Hypothesis(constraints.first_slot)], [0] * decoding.candidates
        if aim is not None and self.model.config.hints and not opening:
            (lines, log_probs), rows = self._hint(aim), list(range(decoding.candidates))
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
                return sorted(finished, key=lambda line: -line.score)
            branches = list(dict.fromkeys(live))
            rows, lines = [branches.index(x) for x in live], [line for _, line in branches]
            ids = [self.vocabulary.tokens[list(line.ids)].tolist() for line in lines]
            sung = [min(count, slots) for count in self.model.tokenizer.sung([opening + row for row in ids])]
            log_probs = self.tree.grow([row for row, _ in branches], [row[-1] for row in ids], sung)

    def _rerank(
        self, passage: Passage, constraints: Constraints, lines: list[Hypothesis]
    ) -> list[tuple[Hypothesis, float]]:
        """Return each line with its final score, and the part of that which is for its ending.

        A hint makes a forced rhyme look likely, and the count of slots makes any line look finished. So the lines are
        read again with no hint, and with no end in sight. A comma is then likely only after a whole phrase.
        """
        vocabulary, decoding, opening = self.vocabulary, self.decoding, passage.lines[-1].ids[1:]
        rows = [vocabulary.tokens[list(line.ids[:-1])].tolist() for line in lines]
        counts = (self.model.tokenizer.sung([opening + row[: stop + 1] for stop in range(len(row))]) for row in rows)
        sung = [[min(count, len(constraints.phrase)) for count in row] for row in counts]
        first, ranked = self.tree.start(passage), []
        for line, later in zip(lines, self.tree.read_lines(rows, sung), strict=True):
            nats = np.vstack([first, later[:-1]])[range(len(later)), line.ids[:-1]]
            pause = np.logaddexp(*later[-1, [vocabulary.comma, vocabulary.line_break]]) * vocabulary.spaced
            ending = float(nats[-len(vocabulary.later.ids[line.words[-1]]) :].sum() + decoding.pause * pause)
            score = decoding.likelihood * float(nats.sum()) + decoding.ending * ending - line.cost
            ranked.append((replace(line, score=score), ending))
        return ranked

    def _hint(self, aim: Costs) -> tuple[list[Hypothesis], np.ndarray]:
        """Draw a last word for each hypothesis and show it to the model. Return them, and the first log-probs."""
        tokenizer, count = self.model.tokenizer, self.decoding.candidates
        allowed = self.tree.grow([0], [tokenizer.hint]) - self.vocabulary.later.opening(aim)
        picks = sample(allowed.repeat(count, 0), self.decoding.hint_temperature, 1.0, self.uniform)
        self.tree.grow([0] * count, self.vocabulary.tokens[picks].tolist())
        lines = [Hypothesis(score=self.decoding.fluency * float(allowed[0, pick])) for pick in picks]
        return lines, self.tree.grow(range(count), [tokenizer.line_break] * count, [0] * count)

    def _resample(self, live: Sequence[tuple[int, Hypothesis]]) -> list[tuple[int, Hypothesis]]:
        standings = [line.score + self.decoding.nats_per_slot * line.slot for _, line in live]
        ranked = [i for i in np.argsort(standings)[::-1] if standings[i] >= max(standings) - self.decoding.max_lag]
        return [live[ranked[place % len(ranked)]] for place in range(len(live))]
