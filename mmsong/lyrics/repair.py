"""Finds the smallest change of words that makes a line fit its tune.

A beam search reads the line from left to right. It keeps each word, drops it, contracts it or swaps it for a synonym,
and may first add words that the lyric model expects there. A wording costs its edits, its loss under the model, and
each syllable by which it misses the tune.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from mmsong.lyrics.backend import Backend
from mmsong.lyrics.draft import Misfit
from mmsong.lyrics.inputs import Passage, Phrase, context_starts
from mmsong.lyrics.lexicon import Vocabulary
from mmsong.lyrics.prefixes import PrefixTree, Tokens
from mmsong.lyrics.rewordings import Edit, EditCosts, Words, is_negation
from mmsong.lyrics.tokenizer import plain
from mmsong.song import Line, Song

_LONGEST_PHRASE = 3
"""The most words that one synonym replaces."""
_CONTRACTIONS, _SECOND_TOKEN = 20, 2.0
"""New words have one token, but for the commonest contractions. The loss of their second is first guessed, in nats."""


@dataclass(frozen=True)
class RepairCosts:
    """Costs in nats, and the size of the search. They were tuned on validation songs."""

    edits: EditCosts = field(default_factory=EditCosts)
    miscount: float = 1.0  # each syllable more or fewer than the notes suggest
    needless: float = 1.0  # by which a wording, with its edits, must read better than a line that can be sung as it is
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
    """The start of a line, as the model reads it. `size` counts the whole line's syllables, if the rest stays."""

    size: int
    text: str = ""
    tokens: Tokens = ()
    edits: tuple[Edit, ...] = field(default=(), compare=False)


class WordRepair:
    """Rewords lines with a lyric model. `reword` is a `draft.Repair`."""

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

    def reword(self, misfit: Misfit) -> Line | None:
        """Return the cheapest wording that fits, or None. A line that can be sung stays, unless one reads better."""
        if not (misfit.forced or self.vocabulary.spaced):  # Chinese sings melismas too freely to tell a near miss.
            return None
        words, costs = Words(misfit.line, self.vocabulary, self.costs.edits), self.costs
        wordings = self.wordings(misfit, words)
        if not misfit.forced:
            own = min(loss for loss, wording in wordings if not wording.edits) - costs.needless - misfit.doubt
            wordings = [(loss, wording) for loss, wording in wordings if loss < own]
        ranked = []
        for score, wording in sorted((x + self._miscount(misfit, y.size), y) for x, y in wordings)[: costs.finalists]:
            if len((line := words.edited(wording.edits)).syllables) in misfit.counts:
                ranked.append((score + costs.clash * misfit.cost(line), line))
        return min(ranked, key=lambda item: item[0])[1] if ranked else None

    def wordings(self, misfit: Misfit, words: Words) -> list[tuple[float, Wording]]:
        """Return the whole wordings that the search ends with, each with its loss and the cost of its edits."""
        self.tree.begin(self._context(misfit))
        start, edits = Wording(len(misfit.line.syllables)), defaultdict(list)
        for edit in (*words.drops(), *words.contractions(), *self._synonyms(words)) if misfit.forced else words.drops():
            if misfit.wants(edit.gain):
                edits[edit.start].append(edit)
        reached, left = defaultdict(list, {0: [start]}), start.size
        for index, word in enumerate(words.shown):
            beam = self._pruned(misfit, reached[index], left)
            for old, edit in product(beam, edits[index]):
                reached[edit.stop].append(self._grown(old, edit.text, edit))
            beam += self._insertions(misfit, beam, index, word) if beam and misfit.wants(1) else []
            reached[index + 1] += [self._grown(old, word) for old in beam]
            left -= len(words.words[index])
        ends = self._pruned(misfit, [x for x in reached[len(words)] if x.size in misfit.counts], 0)
        line_break = self.model.tokenizer.line_break
        return [(self._loss(x) - float(self.tree.next[x.tokens][line_break]), x) for x in ends]

    def _context(self, misfit: Misfit) -> Passage:
        """Encode the lines before the misfit, and a line break. Most of that is the same as for the last line."""
        lines = [*(x for x in misfit.before if x.text), misfit.line]
        start = context_starts([len(x.syllables) for x in lines], self.model.config.context)[-1]
        whole = self.model.passage(Song(lines[start:], self.vocabulary.language.code), None)
        last = replace(whole.lines[-1], ids=whole.lines[-1].ids[:1], sung=[0])
        return replace(whole, lines=[*whole.lines[:-1], last], cued=False)

    def _loss(self, wording: Wording) -> float:
        return self.tree.loss(wording.tokens) + sum(edit.cost for edit in wording.edits)

    def _miscount(self, misfit: Misfit, size: Any) -> Any:
        """Return the cost of a number of syllables, or of each in an array."""
        return self.costs.miscount * abs(size - misfit.expected)

    def _score(self, misfit: Misfit, wording: Wording) -> float:
        return self._loss(wording) + self._miscount(misfit, wording.size)

    def _grown(self, old: Wording, word: str, edit: Edit | None = None) -> Wording:
        text, size = f"{old.text} {word}", old.size + (edit.gain if edit else 0)
        tokens = self.model.tokenizer.spell([plain(text)], first=True)[0] if plain(text) else ()
        return Wording(size, text, tuple(tokens), (*old.edits, edit) if edit else old.edits)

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
