"""What may come next in a line. Every word has a cost in nats at every slot, infinite where it cannot stand.

A token may be drawn only if it leads to a word that can, and some word of one syllable always can, so every
candidate fills its line exactly.
"""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from mmsong.lyrics.lexicon import run_hashes
from mmsong.lyrics.music import Phrase
from mmsong.lyrics.vocabulary import Costs, Spelling, Vocabulary
from mmsong.metrics.tones import agreement

LAST_RESORT = 40.0
"""The cost of what is done only if nothing else fits, such as a missed rhyme. It is finite, so a line always ends."""

_RECENT_LINES = 6
_STRESS_ON_BEAT, _STRESS_LEVEL, _STRESS_OFF_BEAT = -0.6, 1.5, 5.0
_WEAK_WORD_ON_BEAT, _REST_IN_WORD, _COMMA_WITHOUT_REST = 1.2, 2.0, 0.7
_WITH_TONES, _AGAINST_TONES = -0.2, 1.2
_TOPIC_PAIR = 4.0
_RECENT_WORD, _RECENT_OPENING, _RECENT_ENDING, _SAME_PAIR, _SAME_LINE_WORD = 1.5, 1.0, 4.0, 2.0, 3.0


@dataclass
class History:
    """What a song has said so far, as word numbers."""

    recent: deque[tuple[int, ...]] = field(default_factory=lambda: deque(maxlen=_RECENT_LINES))
    followers: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    endings: dict[tuple[int, ...], set[int]] = field(default_factory=lambda: defaultdict(set))

    def add(self, words: tuple[int, ...]) -> None:
        """Remember a line."""
        if words:
            self.recent.append(words)
            self.endings[words[:-1]].add(words[-1])
        for word, following in pairwise(words):
            self.followers[word].add(following)


@dataclass(frozen=True)
class Hypothesis:
    """A line in the making: its finished words, the slots filled, and the next word's tokens so far.

    `ids` are all its tokens, `commas` the counts of words after which it has one, and `cost` that of its words.
    """

    slot: int = 0
    words: tuple[int, ...] = ()
    piece: tuple[int, ...] = ()
    ids: tuple[int, ...] = ()
    commas: tuple[int, ...] = ()
    cost: float = 0.0
    score: float = 0.0


def fit_costs(vocabulary: Vocabulary, tune: Phrase, slot: int) -> Costs:
    """The cost of starting each word on a slot, by its stress and length alone."""
    by_shape = [_shape_cost(length, stress, tune, slot) for length, stress in vocabulary.shapes]
    costs = np.array(by_shape, dtype=np.float32)[vocabulary.shape]
    if tune.peaks[slot] == 2 and tune.strengths[slot] >= 4:
        costs[vocabulary.weak] += _WEAK_WORD_ON_BEAT
    costs[vocabulary.dangling & (vocabulary.syllables == len(tune) - slot)] = np.inf
    return costs


def last_costs(vocabulary: Vocabulary, tune: Phrase, first_slot: int = 0) -> Costs:
    """The same for each word as the last of a line."""
    costs = np.full(len(vocabulary.entries), np.inf, dtype=np.float32)
    for slot in range(max(first_slot, len(tune) - vocabulary.shapes[-1][0]), len(tune)):
        fits = vocabulary.syllables == len(tune) - slot
        costs[fits] = fit_costs(vocabulary, tune, slot)[fits]
    return costs


def _shape_cost(length: int, stress: int, tune: Phrase, slot: int) -> float:
    strengths = tune.strengths[slot : slot + length]
    if len(strengths) < length:
        return np.inf
    cost = _REST_IN_WORD * sum(tune.rests[slot + 1 : slot + length])
    if length == 1 or stress < 0 or not any(tune.strengths):
        return cost
    lead = strengths.pop(stress) - max(strengths)
    return cost + (_STRESS_ON_BEAT if lead > 0 else _STRESS_LEVEL if lead == 0 else _STRESS_OFF_BEAT)


class Rules:
    """The costs in one line, which is written from `first_slot` on.

    `anywhere` is what each word costs for the song's style and topic, and `ending` what it costs as the last word.
    A run of more than `longest_copy` words of a training line is a last resort. `pairs` are characters that make
    a word of the topic: the first gains in advance, and pays that back unless the second follows.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        tune: Phrase,
        history: History,
        anywhere: Costs,
        ending: Costs,
        language: str,
        longest_copy: int,
        first_slot: int = 0,
        pairs: Mapping[int, int] | None = None,
    ) -> None:
        self.vocabulary, self.tune, self.history, self.first_slot = vocabulary, tune, history, first_slot
        self.language, self.longest_copy = language, longest_copy
        anywhere, ending = anywhere.copy(), ending.copy()
        self.pairs = {a: b for a, b in (pairs or {}).items() if not any(b in line for line in history.recent)}
        anywhere[list(self.pairs)] -= _TOPIC_PAIR
        ending[list(self.pairs)] += _TOPIC_PAIR
        for line in history.recent:
            anywhere[list(line)] += _RECENT_WORD * vocabulary.content[list(line)]
            ending[line[-1]] += _RECENT_ENDING
        self.ending = anywhere + ending + last_costs(vocabulary, tune, first_slot)
        """The whole cost of each word as the last."""
        wanted = vocabulary.syllables[self.ending < self.ending.min() + LAST_RESORT / 2]
        self._by_slot = {}
        for slot in range(first_slot, len(tune)):
            left = len(tune) - slot - vocabulary.syllables
            costs = np.where(left == 0, self.ending, anywhere + fit_costs(vocabulary, tune, slot))
            costs[(left > 0) & (left < wanted.min(initial=len(tune)))] += LAST_RESORT  # No wanted ending would fit.
            self._by_slot[slot] = costs
        if not first_slot:
            np.add.at(self._by_slot[0], [line[0] for line in history.recent], _RECENT_OPENING)
        self._known: dict[tuple[int, ...], Costs] = {}

    def word_costs(self, words: tuple[int, ...], slot: int) -> Costs:
        """The cost of each word after `words`, which fill the line up to `slot`."""
        if words in self._known:
            return self._known[words]
        vocabulary, costs = self.vocabulary, self._by_slot[slot].copy()
        if words:
            costs[list(words)] += _SAME_LINE_WORD * np.where(
                vocabulary.content[list(words)], 1, 0.25 if vocabulary.spaced else 0.7
            )
            costs[list(self.history.followers.get(words[-1], ()))] += _SAME_PAIR
            costs[words[-1]] += LAST_RESORT if vocabulary.spaced or words[-2:] == words[-1:] * 2 else 0
            costs[vocabulary.blocked_after.get(words[-1], [])] = np.inf
            said = [a for a, b in pairwise(words) if self.pairs.get(a) == b]
            costs[said] += _TOPIC_PAIR
            if words[-1] in self.pairs and words[-1] not in said:
                costs += _TOPIC_PAIR
                costs[self.pairs[words[-1]]] -= _TOPIC_PAIR
            if tone := int(vocabulary.tone[words[-1]]):
                motion = np.sign([agreement(self.language, tone, to, self.tune.intervals[slot]) for to in range(10)])
                costs += np.array([0, _WITH_TONES, _AGAINST_TONES], np.float32)[motion][vocabulary.tone]
        if len(words) >= self.longest_copy:
            run = [*vocabulary.hashes[list(words[-self.longest_copy :]), None], vocabulary.hashes]
            costs[vocabulary.runs.among(run_hashes(run))] += 4 * LAST_RESORT
        for word in self.history.endings.get(words, ()):
            costs[word] += 2 * LAST_RESORT * (slot + vocabulary.syllables[word] == len(self.tune))
        self._known[words] = costs
        return costs

    def token_costs(self, draft: Hypothesis) -> Costs:
        """The cost of each token: that of the cheapest word that it leads to, less what the draft has paid for it."""
        vocabulary, spelling, costs = self.vocabulary, self._spelling(draft), self.word_costs(draft.words, draft.slot)
        if not draft.piece:
            return spelling.opening(costs)
        tokens = np.full(len(vocabulary.tokens), np.inf, dtype=np.float32)
        if (word := spelling.whole.get(draft.piece)) is not None and costs[word] < np.inf:
            slot = draft.slot + vocabulary.syllables[word]
            if slot == len(self.tune):
                tokens[vocabulary.line_break] = costs[word]
            else:
                tokens = costs[word] + vocabulary.later.opening(self.word_costs((*draft.words, word), slot))
                if vocabulary.spaced and not vocabulary.dangling[word]:
                    tokens[vocabulary.comma] = costs[word] + _COMMA_WITHOUT_REST * (not self.tune.rests[slot])
        under, going_on = spelling.under[draft.piece], dict[int, float]()
        for longer in under:
            for token in spelling.ids[longer][len(draft.piece) :][:1]:
                going_on[token] = min(going_on.get(token, np.inf), costs[longer])
        tokens[list(going_on)] = list(going_on.values())
        return tokens - costs[under].min()

    def advance(self, draft: Hypothesis, token: int, score: float) -> Hypothesis:
        """The draft after one more token."""
        vocabulary, spelling = self.vocabulary, self._spelling(draft)
        draft = replace(draft, ids=(*draft.ids, token), score=draft.score + score)
        if (*draft.piece, token) in spelling.under:
            return replace(draft, piece=(*draft.piece, token))
        word = spelling.whole[draft.piece]
        return replace(
            draft,
            words=(*draft.words, word),
            slot=draft.slot + int(vocabulary.syllables[word]),
            cost=draft.cost + float(self.word_costs(draft.words, draft.slot)[word]),
            piece=() if token in (vocabulary.comma, vocabulary.line_break) else (token,),
            commas=(*draft.commas, len(draft.words) + 1) if token == vocabulary.comma else draft.commas,
        )

    def _spelling(self, draft: Hypothesis) -> Spelling:
        return self.vocabulary.later if draft.slot else self.vocabulary.first
