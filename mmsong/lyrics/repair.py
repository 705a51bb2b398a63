"""Finds the smallest change of words that makes a line fit its tune.

A beam search reads the line from left to right. It keeps each word, drops it, contracts it or swaps it for a synonym,
and may first add words that the lyric model expects there. A wording costs its edits, its loss under the model, and
each syllable by which it misses the tune.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple

import numpy as np

from mmsong.lyrics.backend import Backend
from mmsong.lyrics.inputs import Passage, Phrase, context_starts
from mmsong.lyrics.lexicon import Vocabulary
from mmsong.lyrics.misfits import Misfit, Rewording
from mmsong.lyrics.prefixes import PrefixTree, Tokens
from mmsong.lyrics.rewordings import Edit, EditCosts, Words, is_negation
from mmsong.lyrics.tokenizer import plain
from mmsong.song import Line, Song

_NEAR_MISS_LANGUAGES = ("en",)
"""Lines that can be sung are mended only in these. The German model takes sound verse for broken, too few Spanish songs
have a tune to try it on, and Chinese sings melismas too freely to tell a near miss."""
_LONGEST_PHRASE = 3
"""The most words that one synonym replaces."""
_CONTRACTIONS, _SECOND_TOKEN = 20, 2.0
"""New words have one token, but for the commonest contractions. The loss of their second is first guessed, in nats."""


@dataclass(frozen=True)
class RepairCosts:
    """Costs in nats, and the size of the search. They were tuned on validation songs."""

    edits: EditCosts = field(default_factory=EditCosts)
    miscount: float = 1.0  # each syllable more or fewer than the notes suggest
    needless: float = 1.5  # by which a wording, with its edits, must beat a line that can be sung as it is
    better_fit: float = 0.5  # the share of its better fit that counts towards that
    seam: float = 2.0  # a factor on the loss that a word gains when the one before it must go
    sound_seam: float = 3.0  # the most loss that it gains in a line that still reads well
    clash: float = 0.5  # a factor on the cost of a wording's clashes, divided notes and new melismas
    synonym: float = 3.0  # beside the loss of the model's answer when it is asked for one
    least_synonym: float = 0.05  # the lowest probability of that answer
    beam: int = 3  # wordings kept for each number of syllables
    margin: float = 6.0  # by which a wording may trail the best
    proposals: int = 12  # words tried in a gap
    slack: float = 1.0  # by which one of them may trail the line's own next word
    finalists: int = 5


@dataclass(frozen=True, order=True)
class Wording:
    """The start of a line, as the model reads it. `size` counts the whole line's syllables, if the rest stays.

    `seams` is the loss, in nats, that words gained when those before them were dropped, as "stores" in "going stores".
    """

    size: int
    text: str = ""
    tokens: Tokens = ()
    edits: tuple[Edit, ...] = field(default=(), compare=False)
    seams: float = field(default=0.0, compare=False)


class Finalist(NamedTuple):
    """A whole wording, with its loss and edits in nats, and the cost of how it sits on the notes."""

    loss: float
    wording: Wording
    line: Line
    unfitness: float


class WordRepair:
    """Rewords lines with a lyric model. `reword` is a `misfits.Repair`."""

    def __init__(self, backend: Backend, vocabulary: Vocabulary, costs: RepairCosts | None = None) -> None:
        self.model, self.vocabulary, self.costs = backend.model, vocabulary, costs or RepairCosts()
        whole = Backend(self.model, lm=backend.lm)
        self.tree, self.thesaurus = PrefixTree(whole), PrefixTree(whole)
        entries, edits = vocabulary.entries, self.costs.edits
        allowed = [n for n, x in enumerate(entries) if not is_negation(x.text, vocabulary.language.negations)]
        longer = sorted((n for n in allowed if "'" in entries[n].text[1:-1]), key=lambda n: -entries[n].uses)
        short = [n for n in allowed if len(vocabulary.later.ids[n]) == 1]
        self.words = np.unique(short + longer[:_CONTRACTIONS]).astype(int)
        self.first, self.later = (vocabulary.tokens[x.first[self.words]] for x in (vocabulary.first, vocabulary.later))
        self.new_words = np.where(vocabulary.content[self.words], edits.new_content_word, edits.new_function_word)
        self.guessed = _SECOND_TOKEN * np.array([len(vocabulary.later.ids[n]) > 1 for n in self.words])
        whole_first = [len(vocabulary.first.ids[n]) <= len(vocabulary.later.ids[n]) for n in self.words]
        self.guessed_first = np.where(whole_first, self.guessed, math.inf)

    def reword(self, misfit: Misfit) -> Rewording | None:
        """Return the cheapest wording that fits, or None. A line that can be sung stays, unless one reads better."""
        if not (misfit.forced or self.vocabulary.language.code in _NEAR_MISS_LANGUAGES):
            return None
        words = Words(misfit.line, self.vocabulary, self.costs.edits)
        wordings = self.wordings(misfit, words)
        if not misfit.forced:
            return self._mended(misfit, words, wordings)
        finalists = self._finalists(misfit, words, wordings)
        return next((Rewording(x.line, self.costs.sound_seam - x.wording.seams) for x in finalists), None)

    def _mended(self, misfit: Misfit, words: Words, wordings: list[tuple[float, Wording]]) -> Rewording:
        own, costs = min(loss for loss, wording in wordings if not wording.edits), self.costs
        gain = own - min(loss for loss, _ in wordings)
        bar = own - costs.needless + costs.better_fit * self._unfitness(misfit, misfit.line)
        finalists = self._finalists(misfit, words, [(loss, x) for loss, x in wordings if loss < own])
        better = [x for x in finalists if x.loss + costs.better_fit * x.unfitness < bar]
        return Rewording(better[0].line if better else misfit.line, gain)

    def _finalists(self, misfit: Misfit, words: Words, wordings: list[tuple[float, Wording]]) -> list[Finalist]:
        """Lay the best few wordings on the notes, and return those that fit, the cheapest first."""
        ranked = sorted(wordings, key=lambda item: item[0] + self._miscount(misfit, item[1].size))
        lines = [(loss, x, words.edited(x.edits)) for loss, x in ranked[: self.costs.finalists]]
        fitting = [Finalist(*x, self._unfitness(misfit, x[2])) for x in lines if len(x[2].syllables) in misfit.counts]
        return sorted(fitting, key=lambda x: x.loss + x.unfitness)

    def _unfitness(self, misfit: Misfit, line: Line) -> float:
        return float(self._miscount(misfit, len(line.syllables)) + self.costs.clash * misfit.cost(line))

    def wordings(self, misfit: Misfit, words: Words) -> list[tuple[float, Wording]]:
        """Return the whole wordings that the search ends with, each with its loss and the cost of its edits."""
        self.tree.begin(self._context(misfit))
        start, edits = Wording(len(misfit.line.syllables)), defaultdict(list)
        allowed = words.drops(known_only=not misfit.forced)
        for edit in (*allowed, *words.contractions(), *self._synonyms(words)) if misfit.forced else allowed:
            if misfit.wants(edit.gain):
                edits[edit.start].append(edit)
        own_losses = self._own_losses(start, words) if misfit.forced else [math.inf] * (len(words) + 1)
        reached, left = defaultdict(list, {0: [start]}), start.size
        for index, word in enumerate(words.shown):
            beam = self._pruned(misfit, reached[index], left)
            for old, edit in product(beam, edits[index]):
                reached[edit.stop].append(self._grown(old, edit.text, edit))
            beam += self._insertions(misfit, beam, index, word) if beam and misfit.wants(1) else []
            for old in beam:
                new = self._grown(old, word)
                reached[index + 1].append(_seamed(new, index, self._next_loss(old, new) - own_losses[index]))
            left -= len(words.words[index])
        ends = self._pruned(misfit, [x for x in reached[len(words)] if x.size in misfit.counts], 0)
        ends = [_seamed(x, len(words), self._end_loss(x) - own_losses[-1]) for x in ends]
        return [(self._loss(x) + self._end_loss(x), x) for x in ends]

    def _context(self, misfit: Misfit) -> Passage:
        """Encode the lines before the misfit, and a line break. Most of that is the same as for the last line."""
        lines = [*(x for x in misfit.before if x.text), misfit.line]
        start = context_starts([len(x.syllables) for x in lines], self.model.config.context)[-1]
        whole = self.model.passage(Song(lines[start:], self.vocabulary.language.code), None)
        last = replace(whole.lines[-1], ids=whole.lines[-1].ids[:1], sung=[0])
        return replace(whole, lines=[*whole.lines[:-1], last], cued=False)

    def _loss(self, wording: Wording) -> float:
        edits = sum(edit.cost for edit in wording.edits)
        return self.tree.loss(wording.tokens) + edits + self.costs.seam * wording.seams

    def _own_losses(self, start: Wording, words: Words) -> list[float]:
        """Return the `_next_loss` of each word in the unchanged line, and then its `_end_loss`."""
        own = list(accumulate(words.shown, self._grown, initial=start))
        self.tree.read(wording.tokens for wording in own)
        return [*(self._next_loss(old, new) for old, new in pairwise(own)), self._end_loss(own[-1])]

    def _next_loss(self, old: Wording, new: Wording) -> float:
        """Return the loss of the first token that `new` adds to `old`."""
        return self.tree.loss(new.tokens[: len(old.tokens) + 1]) - self.tree.loss(old.tokens)

    def _end_loss(self, wording: Wording) -> float:
        return -float(self.tree.next[wording.tokens][self.model.tokenizer.line_break])

    def _miscount(self, misfit: Misfit, size: Any) -> Any:
        """Return the cost of a number of syllables, or of each in an array."""
        return self.costs.miscount * abs(size - misfit.expected)

    def _score(self, misfit: Misfit, wording: Wording) -> float:
        return self._loss(wording) + self._miscount(misfit, wording.size)

    def _grown(self, old: Wording, word: str, edit: Edit | None = None) -> Wording:
        text, size = f"{old.text} {word}", old.size + (edit.gain if edit else 0)
        tokens = self.model.tokenizer.spell([plain(text)], first=True)[0] if plain(text) else ()
        return Wording(size, text, tuple(tokens), (*old.edits, edit) if edit else old.edits, old.seams)

    def _pruned(self, misfit: Misfit, wordings: list[Wording], left: int) -> list[Wording]:
        """Keep and read the best wordings of each size. `left` syllables of the line are still to come.

        The unchanged line is always kept. If the line must change, so is a wording of each size on the way to a fit.
        """
        scored = [(self._score(misfit, x), x) for x in wordings if x.size - left <= misfit.counts[-1]]
        scored.sort(key=lambda item: item[0])
        by_size, size = defaultdict[int, dict[Tokens | None, Wording]](dict), len(misfit.line.syllables)
        on_the_way = range(min(size, misfit.counts[-1] - 1), max(size, misfit.counts.start + 1) + 1)
        for score, wording in scored:
            kept = by_size[wording.size]
            needed = not wording.edits or (misfit.forced and not kept and wording.size in on_the_way)
            if needed or (len(kept) < self.costs.beam and score < scored[0][0] + self.costs.margin):
                kept.setdefault(wording.tokens if wording.edits else None, wording)
        beam = [wording for kept in by_size.values() for wording in kept.values()]
        self.tree.read(wording.tokens for wording in beam)
        return beam

    def _insertions(self, misfit: Misfit, beam: list[Wording], gap: int, word: str) -> list[Wording]:
        """Add one word or more to the wordings, before `word`, where that could beat going straight on."""
        found, sizes, costs = list[Wording](), self.vocabulary.syllables[self.words], self.costs
        best = min(self._score(misfit, self._grown(x, word)) for x in beam) + costs.slack
        lacking = misfit.counts.start - len(misfit.line.syllables)
        for depth in range(2 + max(0, lacking) // len(misfit.line.words)):
            options = []
            for old in beam:
                log_probs = self.tree.next[old.tokens]
                losses = (
                    self.guessed - log_probs[self.later] if old.tokens else self.guessed_first - log_probs[self.first]
                )
                scores = self._loss(old) + losses + self.new_words + self._miscount(misfit, old.size + sizes)
                scores[old.size + sizes > misfit.counts[-1]] = math.inf
                for rank, number in enumerate(np.argsort(scores)[: costs.proposals]):
                    needed = old.size < misfit.counts.start and rank < 2
                    options += [(not needed, scores[number], number, old)] * bool(needed or scores[number] < best)
            options.sort(key=lambda option: option[:2])
            beam = []
            for _, _, number, old in options[: costs.proposals // (1 + bool(depth)) + 2 * max(0, lacking)]:
                text = self.vocabulary.entries[self.words[number]].text
                beam.append(self._grown(old, text, Edit(gap, gap, text, int(sizes[number]), self.new_words[number])))
            self.tree.read(wording.tokens for wording in beam)
            found += beam
        return found

    def _synonyms(self, words: Words) -> Iterator[Edit]:
        """Ask the model for a word that means what a word or a short phrase does, by showing it examples."""
        tokenizer, costs = self.model.tokenizer, self.costs
        if not (examples := self.vocabulary.language.synonyms):
            return
        prompt = "\n".join(f"{phrase} = {word}" for phrase, word in examples.items())
        self.thesaurus.begin(
            Passage(tokenizer.base.encode(prompt).ids, [tokenizer.line("")], [Phrase.silent(1)], cued=False)
        )
        spans = [
            (start, stop)
            for start in range(len(words))
            for stop in range(start + 1, min(start + _LONGEST_PHRASE, len(words)) + 1)
            if max(words.weights[start:stop]) < costs.edits.negation
        ]
        rows = [tuple(x) for x in tokenizer.after("a\n", [f"{' '.join(words.texts[a:b])} =" for a, b in spans])]
        self.thesaurus.read(rows)
        for (start, stop), row in zip(spans, rows, strict=True):
            losses = np.where(self.guessed, math.inf, -self.thesaurus.next[row][self.later])
            for number in np.flatnonzero(losses < -math.log(costs.least_synonym)):
                text = self.vocabulary.entries[self.words[number]].text
                if text.lower() not in words.texts[start:stop]:
                    yield words.edit(start, stop, text, costs.synonym + float(losses[number]))


def _seamed(wording: Wording, index: int, added_loss: float) -> Wording:
    """Count the loss that word `index` has gained as a seam, if it follows a dropped word inside the line."""
    if not wording.edits or (wording.edits[-1].stop, wording.edits[-1].text) != (index, ""):
        return wording
    opens = sum(edit.stop - edit.start for edit in wording.edits) == index and not any(x.text for x in wording.edits)
    return wording if opens else replace(wording, seams=wording.seams + max(0, added_loss))
