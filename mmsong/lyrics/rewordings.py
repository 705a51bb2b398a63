"""The edits that a line's words allow, what each costs, and how they are made without losing marks or capitals."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from mmsong.lyrics.lexicon import Vocabulary
from mmsong.lyrics.tokenizer import WORD, capital, plain
from mmsong.song import Line, Syllable

KEY_WORDS = ("NOUN", "PROPN", "VERB", "NUM", "X")
_EDGES = re.compile(r"([^\w'’]*)(.*?)([^\w'’]*)", re.DOTALL)


@dataclass(frozen=True)
class EditCosts:
    """The costs of edits in nats. Dropping a word costs by its kind. They were tuned on validation songs."""

    contraction: float = 1.0  # "I am" for "I'm", or the reverse
    function_word: float = 1.0
    adverb: float = 0.5  # or an interjection
    adjective: float = 1.0
    key_word: float = 6.0  # a noun, a verb or a number
    negation: float = 25.0  # dropping or adding one
    last_word: float = 15.0  # any edit that changes the rhyme
    new_function_word: float = 0.0
    new_content_word: float = 0.5
    rarity: float = 0.7  # the share of a dropped word's unigram loss that is added, so that rare words stay


@dataclass(frozen=True)
class Edit:
    """The replacement of the words from `start` up to `stop` by a text, which has `gain` more syllables."""

    start: int
    stop: int
    text: str
    gain: int
    cost: float


class Words:
    """A line's words. `texts` are those without their marks, and `shown` has them as a language model reads them."""

    def __init__(self, line: Line, vocabulary: Vocabulary, costs: EditCosts) -> None:
        self.words, self.vocabulary, self.language, self.costs = line.words, vocabulary, vocabulary.language, costs
        self._total_uses = sum(entry.uses + 1 for entry in vocabulary.entries)
        self.prosody = self.language.analyse(line.syllables)
        self.texts, self.shown = [_core(word).lower() for word in self.words], [Line(word).text for word in self.words]
        self.shown[0] = self._uncapitalised(self.shown[0])
        ends = accumulate(map(len, self.words))
        self.weights = [
            self._weight(text, self.prosody[end - 1].pos) for text, end in zip(self.texts, ends, strict=True)
        ]

    def __len__(self) -> int:
        return len(self.words)

    def drops(self, *, known_only: bool = False) -> Iterator[Edit]:
        """Yield each way to drop a word, or the first or last character of a Chinese one.

        With `known_only`, words outside the lexicon stay. A model finds names and dialect unlikely, but they are meant.
        """
        for start, text in enumerate(self.texts):
            if known_only and text not in self.vocabulary.number:
                continue
            yield self.edit(start, start + 1, "", self.weights[start])
            if not self.vocabulary.spaced and len(text) > 1:
                yield from (self.edit(start, start + 1, x, self.weights[start] / 2) for x in (text[1:], text[:-1]))

    def contractions(self) -> Iterator[Edit]:
        """Yield each way to contract or expand a phrase."""
        for start in range(len(self)):
            for pair in self.language.contractions.items():
                for old, new in (pair, pair[::-1]):
                    if self.texts[start : start + len(old.split())] == old.lower().split():
                        yield self.edit(start, start + len(old.split()), new, self.costs.contraction)

    def edit(self, start: int, stop: int, text: str, cost: float) -> Edit:
        """Describe an edit, and add to its cost for the rhyme and the rare words that it loses."""
        new, old = self.language.split(text) if text else [], " ".join(self.texts[start:stop])
        if stop == len(self) and not (new and self.language.analyse(new)[-1].rhyme == self.prosody[-1].rhyme):
            cost += self.costs.last_word
        cost += self.costs.rarity * (self._rarity(old) - self._rarity(text))
        return Edit(start, stop, text, len(new) - sum(map(len, self.words[start:stop])), cost)

    def edited(self, edits: Sequence[Edit]) -> Line:
        """Make some edits, which are in order and leave a word or more. Marks stay, and so does a first capital."""
        words = [[replace(x) for x in word] for word in self.words]
        words[0][0].text = self._uncapitalised(words[0][0].text)
        for edit in reversed(edits):
            new = Line(self.language.split(edit.text) if edit.text else []).words
            gone, head, tail = words[edit.start : edit.stop], words[: edit.start], words[edit.stop :]
            if gone:
                _move_marks(gone, new, head, tail)
            words = head + new + tail
        if _core(self.words[0])[:1].isupper():
            opening, letters, closing = _parts(words[0][0].text)
            words[0][0].text = opening + capital(letters) + closing
        return Line([syllable for word in words for syllable in word])

    def _uncapitalised(self, text: str) -> str:
        """Spell the start of the line's first word as the lexicon has it inside a line."""
        number = self.vocabulary.number.get(self.texts[0])
        if number is None or not (first := _parts(text)[1][:1]):
            return text
        return text.replace(first, self.vocabulary.entries[number].text[0], 1) if first.isupper() else text

    def _rarity(self, text: str) -> float:
        """Return the unigram loss of some words, in nats."""
        numbers = map(self.vocabulary.number.get, WORD.findall(plain(text).lower()))
        uses = np.array([0 if number is None else self.vocabulary.entries[number].uses for number in numbers])
        return float(np.log(self._total_uses / (uses + 1)).sum())

    def _weight(self, word: str, pos: str | None) -> float:
        """Return the cost of dropping a word. Without a part of speech, the lexicon decides."""
        costs, number = self.costs, self.vocabulary.number.get(word)
        if is_negation(word, self.language.negations):
            return costs.negation
        if pos is None:
            return costs.key_word if number is None or self.vocabulary.content[number] else costs.function_word
        by_pos = {"ADV": costs.adverb, "INTJ": costs.adverb, "ADJ": costs.adjective}
        return costs.key_word if pos in KEY_WORDS else by_pos.get(pos, costs.function_word)


def is_negation(word: str, pattern: str | None) -> bool:
    """Tell whether a word matches a language's `negations`."""
    return bool(pattern and re.fullmatch(pattern, word.lower()))


def _move_marks(*parts: list[list[Syllable]]) -> None:
    """Hand the opening and closing marks of the words that are gone to the new ones, or else to their neighbours."""
    gone, new, head, tail = ([syllable for word in part for syllable in word] for part in parts)
    opening, closing = _parts(gone[0].text)[0], _parts(gone[-1].text)[2]
    if new or not (opening and closing):
        for syllable in (new or tail)[:1]:
            syllable.text = opening + syllable.text
        for syllable in (new or head)[-1:]:
            own = _parts(syllable.text)[2]
            syllable.text = syllable.text if own and tail else syllable.text.rstrip(",;:" * bool(closing)) + closing
            syllable.space_after |= gone[-1].space_after


def _parts(text: str) -> tuple[str, ...]:
    """Split a text into its opening marks, its letters and its closing marks."""
    match = _EDGES.fullmatch(text)
    return match.groups() if match else ("", text, "")


def _core(word: list[Syllable]) -> str:
    return _parts(Line(word).text)[1].replace("’", "'")
