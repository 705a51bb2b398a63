"""Finds the smallest change of words that gives a line a number of syllables that its tune can carry.

A beam search applies one edit at a time: it contracts or expands a phrase, drops words, inserts a word that the lyric
model expects, or swaps a word for a near one. A wording costs its edits plus its loss under the model.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from mmsong.lyrics.backend import Backend, TreeKVCache
from mmsong.lyrics.lexicon import Vocabulary
from mmsong.lyrics.tokenizer import WORD, capital, plain
from mmsong.song import Line, Song, Syllable

_EDGES = re.compile(r"([^\w'’]*)(.*?)([^\w'’]*)", re.DOTALL)


@dataclass(frozen=True)
class RepairCosts:
    """The costs of edits in nats, and the size of the search. They were set by reading repairs of validation songs."""

    contraction: float = 0.5  # "I am" for "I'm", or the reverse
    function_word: float = 1.5  # dropping or inserting one
    adverb: float = 3.0  # or an interjection
    adjective: float = 4.5
    key_word: float = 7.0  # a noun, a verb or a number
    negation: float = 25.0
    last_word: float = 15.0  # any edit that changes the rhyme
    swap: float = 3.0  # a word for one with the same embedding; the cost rises to `key_word` at `least_cosine`
    least_cosine: float = 0.55
    rarity: float = 0.7  # the share of a word's unigram loss that is waived, so that rare words are not the first to go
    syllable_to_go: float = 2.5  # the estimate for each syllable that an unfinished wording is still out by
    beam: int = 2
    scored: int = 24  # wordings that the model reads in a round
    proposals: int = 3  # words tried in a gap, or in the place of a word


@dataclass(frozen=True)
class _Wording:
    line: Line
    edits: float = 0.0


class WordRepair:
    """Rewords lines with a lyric model. `reword` is a `draft.Repair`."""

    def __init__(self, backend: Backend, vocabulary: Vocabulary, costs: RepairCosts | None = None) -> None:
        self.model, self.vocabulary, self.language = backend.model, vocabulary, vocabulary.language
        self.tree, self.costs = TreeKVCache(Backend(self.model, lm=backend.lm)), costs or RepairCosts()
        self.words = np.flatnonzero([len(ids) == 1 for ids in vocabulary.later.ids])  # those of one token
        self.ids = vocabulary.tokens[vocabulary.later.first[self.words]]
        self.total_uses = sum(entry.uses + 1 for entry in vocabulary.entries)

    def reword(self, song: Song, line: Line, counts: range, misfit: Callable[[Line], float]) -> Line | None:
        """Return the cheapest wording of a line that follows `song` and has one of `counts` syllables, or None."""
        context = [x for x in song.lines[-2:] if x.text]
        whole = self.model.passage(Song([*context, line], self.language.code), None)
        self.passage = replace(
            whole,
            lines=[*whole.lines[:-1], replace(whole.lines[-1], ids=whole.lines[-1].ids[:1], sung=[0])],
            cued=False,
        )

        def out_by(wording: _Wording) -> int:
            size = len(wording.line.syllables)
            return max(counts.start - size, size - counts[-1], 0)

        def estimate(wording: _Wording) -> float:
            return wording.edits + self.costs.syllable_to_go * out_by(wording)

        frontier, finished = [_Wording(line)], list[tuple[float, Line]]()
        while frontier:
            longer = len(line.syllables) < counts.start
            grown = (x for old in frontier for x in self._edits(old, longer=longer) if out_by(x) < out_by(old))
            distinct = {x.line.text: x for x in sorted(grown, key=estimate, reverse=True)}
            wordings = sorted(distinct.values(), key=estimate)[: self.costs.scored]
            scores = np.add(self._losses([x.line for x in wordings]), [estimate(x) for x in wordings])
            ranked = [(float(scores[index]), wordings[index]) for index in scores.argsort()]
            finished += [(score + misfit(x.line), x.line) for score, x in ranked if not out_by(x)]
            best = min((score for score, _ in finished), default=math.inf)
            frontier = [x for score, x in ranked if out_by(x) and score < best][: self.costs.beam]
        return min(finished, key=lambda item: item[0])[1] if finished else None

    def _read(self, lines: Sequence[Line]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Yield each line's tokens with its line break, and the log-probabilities before each of them."""
        encoded = [self.model.tokenizer.line(line.text).ids for line in lines]
        for start in range(0, len(lines), 12):
            rows = [ids[1:] or ids for ids in encoded[start : start + 12]]
            read = self.tree.read_lines(self.passage, rows, [[-1] * len(row) for row in rows])
            yield from (([*row, encoded[0][0]], log_probs) for row, log_probs in zip(rows, read, strict=True))

    def _losses(self, lines: Sequence[Line]) -> list[float]:
        losses = []
        for line, (ids, log_probs) in zip(lines, self._read(lines), strict=True):
            numbers = map(self.vocabulary.number.get, WORD.findall(plain(line.text).lower()))
            uses = np.array([0 if x is None else self.vocabulary.entries[x].uses for x in numbers])
            rarity = np.log(self.total_uses / (uses + 1)).sum()
            losses.append(-log_probs[range(len(ids)), ids].sum() - self.costs.rarity * rarity)
        return losses

    def _edits(self, old: _Wording, *, longer: bool) -> Iterator[_Wording]:
        """Yield the wordings that are one edit away. Only a line that must be `longer` gains words."""
        words, costs, prosody = old.line.words, self.costs, self.language.analyse(old.line.syllables)
        texts, ends = [_core(word).lower() for word in words], list(accumulate(map(len, words)))
        weights = [self._weight(text, prosody[end - 1].pos) for text, end in zip(texts, ends, strict=True)]
        edits = list[tuple[int, int, str, float]]()  # the words from and up to, their replacement, and its cost
        for start, text in enumerate(texts):
            for stop in range(start + 1, min(start + 3, len(words)) + 1):
                phrase = " ".join(texts[start:stop])
                edits += [(start, stop, "", sum(weights[start:stop]))] * (stop - start < len(words))
                for pair in self.language.contractions.items():
                    edits += [(start, stop, b, costs.contraction) for a, b in (pair, pair[::-1]) if a.lower() == phrase]
            if not self.vocabulary.spaced and len(text) > 1:
                edits += [(start, start + 1, part, weights[start] / 2) for part in (text[1:], text[:-1])]
            elif costs.adverb <= weights[start] < costs.negation:
                edits += [(start, start + 1, *swap) for swap in self._near(text, len(words[start]), longer=longer)]
        if longer:
            edits += [(gap, gap, text, cost) for gap, text, cost in self._insertions(old.line)]
        for start, stop, text, cost in edits:
            line = self._replaced(words, start, stop, text)
            if stop == len(words) and self._rhyme(line) != prosody[-1].rhyme:
                cost += costs.last_word
            yield _Wording(line, old.edits + cost)

    def _rhyme(self, line: Line) -> str | None:
        return self.language.analyse(line.syllables)[-1].rhyme

    def _weight(self, word: str, pos: str | None) -> float:
        """Return the cost of dropping or inserting a word. Without a part of speech, the lexicon decides."""
        costs, number = self.costs, self.vocabulary.number.get(word)
        if self.language.negations and re.fullmatch(self.language.negations, word):
            return costs.negation
        if pos is None:
            return costs.key_word if number is None or self.vocabulary.content[number] else costs.function_word
        by_pos = {"ADV": costs.adverb, "INTJ": costs.adverb, "ADJ": costs.adjective}
        return costs.key_word if pos in ("NOUN", "PROPN", "VERB", "NUM", "X") else by_pos.get(pos, costs.function_word)

    def _insertions(self, line: Line) -> Iterator[tuple[int, str, float]]:
        """Yield a gap before each word, with each of the words that the model most expects there and its cost."""
        [(_, log_probs)], words = self._read([line]), line.words
        first = self.vocabulary.tokens[self.vocabulary.first.first[self.words]]
        for gap in range(len(words)):
            row = len(self.model.tokenizer.line(Line([x for word in words[:gap] for x in word]).text).ids) - 1
            likeliest = self.words[np.argsort(-log_probs[row, self.ids if gap else first])[: self.costs.proposals + 1]]
            for text in (self.vocabulary.entries[number].text for number in likeliest):
                if text.lower() != _core(words[gap]).lower():
                    pos = self.language.analyse(self.language.split(text))[-1].pos
                    yield gap, text, self._weight(text.lower(), pos)

    @cached_property
    def _embeddings(self) -> np.ndarray:
        vectors = self.tree.lm.get_input_embeddings().weight.detach()[self.ids].float().cpu().numpy()
        vectors = vectors - vectors.mean(0)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def _near(self, word: str, size: int, *, longer: bool) -> Iterator[tuple[str, float]]:
        """Yield the longer or the shorter words whose embeddings are nearest to a word's, each with its cost."""
        costs, sizes = self.costs, self.vocabulary.syllables[self.words]
        for row in np.flatnonzero(self.words == self.vocabulary.number.get(word, -1)):
            cosines = self._embeddings @ self._embeddings[row] * (sizes > size if longer else sizes < size)
            for other in np.argsort(-cosines)[: costs.proposals]:
                text, far = (
                    self.vocabulary.entries[self.words[other]].text,
                    (1 - cosines[other]) / (1 - costs.least_cosine),
                )
                inflected = text.lower()[:3] == word[:3]
                if far <= 1 and not inflected and self._weight(text.lower(), None) < costs.negation:
                    yield text, costs.swap + (costs.key_word - costs.swap) * float(far)

    def _replaced(self, words: list[list[Syllable]], start: int, stop: int, text: str) -> Line:
        """Put `text` in the place of some words. Their opening and closing marks stay, and so does a first capital."""
        head, gone, tail = (
            [replace(x) for word in part for x in word] for part in (words[:start], words[start:stop], words[stop:])
        )
        new, first = self.language.split(text) if text else [], _core(words[0])
        if not start and first[:1].isupper():
            if not gone and (number := self.vocabulary.number.get(first.lower())) is not None:
                tail[0].text = tail[0].text.replace(first[0], self.vocabulary.entries[number].text[0], 1)
            (new or tail)[0].text = capital((new or tail)[0].text)
        if gone:
            opening, closing = _parts(gone[0].text)[0], _parts(gone[-1].text)[2]
            if new or not (opening and closing):
                for syllable in (new or tail)[:1]:
                    syllable.text = opening + syllable.text
                for syllable in (new or head)[-1:]:
                    syllable.text += "" if _parts(syllable.text)[2] and tail else closing
                    syllable.space_after |= gone[-1].space_after
        return Line(head + new + tail)


def _parts(text: str) -> tuple[str, ...]:
    """Split a text into its opening marks, its letters and its closing marks."""
    match = _EDGES.fullmatch(text)
    return match.groups() if match else ("", text, "")


def _core(word: list[Syllable]) -> str:
    return _parts(Line(word).text)[1].replace("’", "'")
