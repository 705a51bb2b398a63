"""What each word costs in a line, in nats: for its stress and tone, for repeating the song, and for copying.

The weights are fields of `LyricDecoding`. `rhyme` and `topic` add the costs of rhyme and of subject.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from mmsong.lyrics import stock
from mmsong.lyrics.config import LyricDecoding
from mmsong.lyrics.constraints import forbidden
from mmsong.lyrics.inputs import Phrase
from mmsong.lyrics.lexicon import Costs, Vocabulary, ngram_hashes
from mmsong.metrics.stress import word_fit
from mmsong.metrics.tones import agreement


def fit_costs(vocabulary: Vocabulary, phrase: Phrase, slot: int, decoding: LyricDecoding) -> Costs:
    """Return the cost of starting each word on a slot, by its stress and its length."""

    def shape_cost(length: int, stress: int) -> float:
        cost, strengths = decoding.rest_in_word * sum(phrase.rests[slot + 1 : slot + length]), phrase.strengths[slot:]
        if 1 < length <= len(strengths) and stress >= 0 and any(phrase.strengths):
            cost += decoding.stress[int(2 * word_fit(strengths[:length], stress))]
        return cost

    costs = np.array([shape_cost(*shape) for shape in vocabulary.shapes], np.float32)[vocabulary.shape]
    if phrase.peaks[slot] == 2 and phrase.strengths[slot] >= 4:
        costs[vocabulary.weak] += decoding.weak_word_on_beat
    costs[forbidden(vocabulary, len(phrase) - slot, decoding)] = np.inf
    return costs


def last_costs(vocabulary: Vocabulary, phrase: Phrase, decoding: LyricDecoding, first_slot: int = 0) -> Costs:
    """Return each word's `fit_costs` as the last word of the line."""
    costs = np.full(len(vocabulary.entries), np.inf, dtype=np.float32)
    for slot in range(max(first_slot, len(phrase) - vocabulary.shapes[-1][0]), len(phrase)):
        fits = vocabulary.syllables == len(phrase) - slot
        costs[fits] = fit_costs(vocabulary, phrase, slot, decoding)[fits]
    return costs


class LineCosts:
    """The word costs of one line, which is written from `first_slot` on, among the lines of `history`.

    The nearest of those comes last. `anywhere` is each word's cost for the style and the topic, and `ending` its cost
    as the last word. `pairs` maps characters of the topic to the next in their word: the first gets the bonus, and
    repays it unless the next follows. `phrases` has the costs of stock phrases.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        phrase: Phrase,
        decoding: LyricDecoding,
        history: Sequence[tuple[int, ...]],
        anywhere: Costs,
        ending: Costs,
        longest_copy: int,
        first_slot: int = 0,
        pairs: Mapping[int, int] | None = None,
        phrases: stock.Continuations | None = None,
    ) -> None:
        self.vocabulary, self.phrase, self.decoding, self.longest_copy = vocabulary, phrase, decoding, longest_copy
        self.history, self.phrases = [line for line in history if line], phrases or {}
        anywhere, ending, recent = anywhere.copy(), ending.copy(), self.history[::-1][: decoding.recent_lines]
        self.pairs = {a: b for a, b in (pairs or {}).items() if not any(b in line for line in recent)}
        anywhere[list(self.pairs)] -= decoding.topic_pair
        ending[list(self.pairs)] += decoding.topic_pair
        for line in recent:
            anywhere[list(line)] += decoding.recent_word * vocabulary.content[list(line)]
            ending[line[-1]] += decoding.recent_ending
        ending += anywhere + last_costs(vocabulary, phrase, decoding, first_slot)
        wanted = vocabulary.syllables[ending < ending.min() + decoding.last_resort / 2]
        self._by_slot = {}
        for slot in range(first_slot, len(phrase)):
            left = len(phrase) - slot - vocabulary.syllables
            costs = np.where(left == 0, ending, anywhere + fit_costs(vocabulary, phrase, slot, decoding))
            costs[(left > 0) & (left < wanted.min(initial=len(phrase)))] += decoding.last_resort  # No rhyme would fit.
            self._by_slot[slot] = costs
        if not first_slot:
            np.add.at(self._by_slot[0], [line[0] for line in recent], decoding.recent_opening)

    def after(self, words: tuple[int, ...], slot: int) -> Costs:
        """Return the cost of each word after `words`, which fill the line up to `slot`."""
        vocabulary, decoding, costs = self.vocabulary, self.decoding, self._by_slot[slot].copy()
        if words:
            last, twice, elided = words[-1], decoding.word_twice, vocabulary.elided(words)
            costs[elided] = self._by_slot[slot - 1][elided]
            costs[list(words)] += np.where(vocabulary.content[list(words)], twice[0], twice[2 - vocabulary.spaced])
            costs[[b for line in self.history for a, b in pairwise(line) if a == last]] += decoding.repeated_pair
            costs[last] += decoding.last_resort if vocabulary.spaced or words[-2:] == (last, last) else 0
            said = [a for a, b in pairwise(words) if self.pairs.get(a) == b]
            costs[said] += decoding.topic_pair
            if last in self.pairs and last not in said:
                costs += decoding.topic_pair
                costs[self.pairs[last]] -= decoding.topic_pair
            if tone := int(vocabulary.tone[last]):
                code, interval = vocabulary.language.code, self.phrase.intervals[slot]
                motion = np.sign([agreement(code, tone, to, interval) for to in range(10)])
                costs += np.array([0, *decoding.tones], np.float32)[motion][vocabulary.tone]
        if usual := self.phrases.get(words[1 - stock.LENGTH :]):
            costs[list(usual)] += list(usual.values())
        if len(words) >= self.longest_copy:
            run = [*vocabulary.hashes[list(words[-self.longest_copy :]), None], vocabulary.hashes]
            costs[vocabulary.runs.among(ngram_hashes(run))] += 4 * decoding.last_resort
        for word in {line[-1] for line in self.history if line[:-1] == words}:
            costs[word] += 2 * decoding.last_resort * (slot + vocabulary.syllables[word] == len(self.phrase))
        return costs
