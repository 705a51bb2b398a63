"""What may come next in a line. To forbid a word somewhere, add it in `forbidden` or `Constraints.word_costs`.

Each word has a cost at each slot, which is infinite where it is forbidden. A token takes the lowest cost of the words
that it can lead to. Some word of one syllable is always allowed, so every hypothesis fills its line exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mmsong.lyrics.config import LyricDecoding
from mmsong.lyrics.inputs import Phrase
from mmsong.lyrics.lexicon import Costs, Spelling, Vocabulary


@dataclass(frozen=True)
class Hypothesis:
    """A partly written line: the slots that it fills, its finished words, and the next word's tokens (`piece`).

    `ids` are all its tokens, `commas` the counts of words after which it has one, and `cost` that of its words.
    `mark` is the learned ranker's, once it has one.
    """

    slot: int = 0
    words: tuple[int, ...] = ()
    piece: tuple[int, ...] = ()
    ids: tuple[int, ...] = ()
    commas: tuple[int, ...] = ()
    cost: float = 0.0
    score: float = 0.0
    mark: float = np.inf


def forbidden(vocabulary: Vocabulary, left: int, decoding: LyricDecoding) -> NDArray[np.bool_]:
    """Mark the words that cannot come next with `left` slots to fill: those too long, and those that end it badly."""
    return (vocabulary.syllables > left) | (
        vocabulary.dangling & (vocabulary.syllables == left) & decoding.line_endings
    )


@dataclass
class Constraints:
    """The token mask of one line, which is written from `first_slot` on. `costs` is `LineCosts.after`."""

    vocabulary: Vocabulary
    phrase: Phrase
    decoding: LyricDecoding
    costs: Callable[[tuple[int, ...], int], Costs]
    first_slot: int = 0

    def __post_init__(self) -> None:
        self._known: dict[tuple[int, ...], Costs] = {}

    def word_costs(self, words: tuple[int, ...], slot: int) -> Costs:
        """Return the cost of each word after `words`, which fill the line up to `slot`."""
        if words not in self._known:
            self._known[words] = costs = self.costs(words, slot)
            costs[self.vocabulary.blocked_after.get(words[-1], []) if words else []] = np.inf
            if words and self.vocabulary.syllables[words[-1]] == 1 and self.vocabulary.elided(words[:-1])[words[-1]]:
                costs[self.vocabulary.elided(words)] = np.inf  # No note takes a third word.
        return self._known[words]

    def token_costs(self, line: Hypothesis) -> Costs:
        """Return the cost of each next token, less what the hypothesis has already paid for its unfinished word."""
        vocabulary, spelling, costs = self.vocabulary, self._spelling(line), self.word_costs(line.words, line.slot)
        if not line.piece:
            return spelling.opening(costs)
        tokens = np.full(len(vocabulary.tokens), np.inf, dtype=np.float32)
        if (word := spelling.whole.get(line.piece)) is not None and costs[word] < np.inf:
            slot = self._slot_after(line, word)
            if slot == len(self.phrase):
                tokens[vocabulary.line_break] = costs[word]
            else:
                tokens = costs[word] + vocabulary.later.opening(self.word_costs((*line.words, word), slot))
                if vocabulary.spaced and not vocabulary.dangling[word]:
                    pause = 0 if self.phrase.rests[slot] else self.decoding.comma_without_rest
                    tokens[vocabulary.comma] = costs[word] + pause + self.decoding.tag * (slot == len(self.phrase) - 1)
        under, going_on = spelling.under[line.piece], dict[int, float]()
        for longer in under:
            for token in spelling.ids[longer][len(line.piece) :][:1]:
                going_on[token] = min(going_on.get(token, np.inf), costs[longer])
        tokens[list(going_on)] = list(going_on.values())
        return tokens - (costs[under] + spelling.detour[under] * (len(line.piece) == 1)).min()

    def advance(self, line: Hypothesis, token: int, score: float) -> Hypothesis:
        """Add a token and its score to a hypothesis."""
        vocabulary, spelling = self.vocabulary, self._spelling(line)
        ids, score = (*line.ids, token), line.score + score
        if (*line.piece, token) in spelling.under:
            return replace(line, ids=ids, score=score, piece=(*line.piece, token))
        word = spelling.whole[line.piece]
        return replace(
            line,
            ids=ids,
            score=score,
            words=(*line.words, word),
            slot=self._slot_after(line, word),
            cost=line.cost + float(self.word_costs(line.words, line.slot)[word]),
            piece=() if token in (vocabulary.comma, vocabulary.line_break) else (token,),
            commas=(*line.commas, len(line.words) + 1) if token == vocabulary.comma else line.commas,
        )

    def _slot_after(self, line: Hypothesis, word: int) -> int:
        return line.slot + int(self.vocabulary.syllables[word]) - int(self.vocabulary.elided(line.words)[word])

    def _spelling(self, line: Hypothesis) -> Spelling:
        return self.vocabulary.later if line.slot else self.vocabulary.first
