"""Constrained decoding: candidates for a line are sampled a token at a time, and ranked.

A candidate's score is mostly how little the rules had to bend it, and partly how likely it is. One that falls far
behind the others is replaced by a fork of a leader. The best are then judged again, with weight on how they end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from mmsong.lyrics.backend import TreeKVCache
from mmsong.lyrics.constraints import Hypothesis, Rules
from mmsong.lyrics.inputs import Passage
from mmsong.lyrics.model import LyricModel
from mmsong.lyrics.vocabulary import Vocabulary
from mmsong.modeling import sample
from mmsong.modeling.quantization import quantize_int8

CANDIDATES = 16
_CHOICES = 200
"""Only this many of the likeliest allowed tokens are sampled from."""
_FLUENCY = 0.35
"""The weight of a candidate's likelihood in its score while it grows."""
_BEHIND, _NATS_A_SLOT = 3.0, 1.3
"""How far behind a candidate may fall, after allowing each the usual loss for the slots that it has filled."""
_HINT_TEMPERATURE = 1.2
_JUDGED = 10
_LIKELIHOOD, _ENDING, _CLOSING = 0.5, 0.6, 1.5
"""Weights in the final score: of a line's likelihood, of its ending, and within that, of its sounding finished."""
_ROUNDS, _POOR_ENDING = 3, -9.5


@dataclass(frozen=True)
class Sampling:
    """How tokens are drawn."""

    temperature: float
    top_p: float
    generator: torch.Generator


class Decoder:
    """A model made ready for writing: its words, and a quick copy of its language model with logits for those only."""

    def __init__(self, model: LyricModel) -> None:
        self.model, self.vocabulary = model, Vocabulary(model.wordbook, model.speller)
        self.lm, tokens = model.merged_lm(), torch.from_numpy(self.vocabulary.tokens)
        whole, head = self.lm.get_output_embeddings(), nn.Linear(1, 1)
        weight = whole.weight.detach()[tokens]
        head.weight = nn.Parameter(weight - weight.mean(0))  # The same probabilities, from numbers that round better.
        head.bias = None if whole.bias is None else nn.Parameter(whole.bias.detach()[tokens])  # type: ignore[assignment]
        head.out_features, head.in_features = weight.shape
        self.head = quantize_int8(nn.ModuleDict({"lm_head": head}))["lm_head"]
        quantize_int8(self.lm.base_model)
        self.classes = torch.tensor(model.wordbook.classes)[tokens].long() if model.cues else torch.zeros_like(tokens)

    @torch.no_grad()
    def drafts(
        self, tree: TreeKVCache, passage: Passage, rules: Rules, sampling: Sampling, *, aim: bool
    ) -> list[Hypothesis]:
        """Ways to finish the passage's last line, best first. If none ends well, it tries again."""
        found: list[Hypothesis] = []
        for _ in range(_ROUNDS):
            sampled = self._sample(tree, passage, rules, sampling, aim=aim)
            judged = self._judge(tree, passage, rules, list({x.ids: x for x in sampled}.values())[:_JUDGED])
            found += [replace(draft, score=score) for draft, score, _ in judged]
            if max(judged, key=lambda x: x[1])[2] > _POOR_ENDING or sampling.temperature == 0:
                break
        return sorted(found, key=lambda draft: -draft.score)

    def _sample(
        self, tree: TreeKVCache, passage: Passage, rules: Rules, sampling: Sampling, *, aim: bool
    ) -> list[Hypothesis]:
        """Finished candidates, best first. With `aim`, each is first told a word to end on."""
        opening, slots = passage.lines[-1].ids[1:], len(rules.tune)
        states, sung = tree.start(passage), [rules.first_slot]
        drafts, rows, finished = [Hypothesis(rules.first_slot)], [0] * CANDIDATES, list[Hypothesis]()
        if aim and self.model.config.hints and not opening:
            drafts, states = self._aim(tree, rules, sampling)
            rows, sung = list(range(CANDIDATES)), [0] * CANDIDATES
        while True:
            chances = self._chances(states, tree.biases[sung])
            costs = torch.from_numpy(np.stack([rules.token_costs(draft) for draft in drafts]))
            allowed, tokens = (chances - costs).topk(min(_CHOICES, costs.shape[1]))
            scores = (1 - _FLUENCY) * allowed.logsumexp(-1, keepdim=True) + _FLUENCY * allowed
            picks = sample(allowed[rows], sampling.temperature, sampling.top_p, sampling.generator).tolist()
            grown = [
                (row, rules.advance(drafts[row], int(tokens[row, pick]), float(scores[row, pick])))
                for row, pick in zip(rows, picks, strict=True)
            ]
            finished += [draft for _, draft in grown if draft.slot == slots]
            if not (live := _resampled([(row, draft) for row, draft in grown if draft.slot < slots])):
                return sorted(finished, key=lambda draft: -draft.score)
            branches = list(dict.fromkeys(live))
            rows, drafts = [branches.index(x) for x in live], [draft for _, draft in branches]
            ids = [self.vocabulary.tokens[list(draft.ids)].tolist() for draft in drafts]
            sung = [min(count, slots) for count in self.model.speller.sung([opening + row for row in ids])]
            states = tree.grow([row for row, _ in branches], [row[-1] for row in ids], sung)

    def _judge(
        self, tree: TreeKVCache, passage: Passage, rules: Rules, drafts: list[Hypothesis]
    ) -> list[tuple[Hypothesis, float, float]]:
        """Each draft with its final score, and the part of that which is for its ending.

        A hint makes a forced rhyme look likely, and the count of slots makes any line look finished. So the drafts are
        read again without the one, and at their end without the other: there, a comma is likely only after a phrase.
        """
        vocabulary, opening = self.vocabulary, passage.lines[-1].ids[1:]
        rows = [vocabulary.tokens[list(draft.ids[:-1])].tolist() for draft in drafts]
        counts = (self.model.speller.sung([opening + row[: stop + 1] for stop in range(len(row))]) for row in rows)
        sung = [[min(count, len(rules.tune)) for count in row] for row in counts]
        first = self._chances(tree.start(passage), tree.biases[[rules.first_slot]])
        biases = tree.biases[list(chain(*sung))]
        biases[np.cumsum([len(row) for row in rows]) - 1] = 0
        later = self._chances(tree.read_lines(rows, sung), biases).split([len(row) for row in rows])
        judged = []
        for draft, chances in zip(drafts, later, strict=True):
            nats = torch.cat([first, chances[:-1]])[range(len(chances)), draft.ids[:-1]]
            closing = chances[-1, [vocabulary.comma, vocabulary.line_break]].logsumexp(0) * vocabulary.spaced
            ending = float(nats[-len(vocabulary.later.ids[draft.words[-1]]) :].sum() + _CLOSING * closing)
            judged.append((draft, _LIKELIHOOD * float(nats.sum()) + _ENDING * ending - draft.cost, ending))
        return judged

    def _aim(self, tree: TreeKVCache, rules: Rules, sampling: Sampling) -> tuple[list[Hypothesis], Tensor]:
        """Write a hint for each candidate: a word that may end the line. Gives the states at the line's start."""
        speller, everyone = self.model.speller, range(CANDIDATES)
        chances = self._chances(tree.grow([0], [speller.hint]), tree.biases[:1] * 0)[0]
        allowed = chances - torch.from_numpy(self.vocabulary.later.opening(rules.ending))
        picks = sample(allowed.expand(CANDIDATES, -1), _HINT_TEMPERATURE, 1.0, sampling.generator)
        tree.grow([0] * CANDIDATES, self.vocabulary.tokens[picks].tolist())
        drafts = [replace(Hypothesis(), score=_FLUENCY * float(allowed[pick])) for pick in picks]
        return drafts, tree.grow(everyone, [speller.line_break] * CANDIDATES, [0] * CANDIDATES)

    def _chances(self, states: Tensor, biases: Tensor) -> Tensor:
        return (self.head(states).float().cpu() + biases.cpu()[:, self.classes]).log_softmax(-1)


def _resampled(live: Sequence[tuple[int, Hypothesis]]) -> list[tuple[int, Hypothesis]]:
    """The candidates, with the best in turn standing in for those that are far behind."""
    standings = [draft.score + _NATS_A_SLOT * draft.slot for _, draft in live]
    ranked = [i for i in np.argsort(standings)[::-1] if standings[i] >= max(standings) - _BEHIND]
    return [live[ranked[place % len(ranked)]] for place in range(len(live))]
