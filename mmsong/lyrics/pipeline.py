"""Writes a song line by line. Each line follows those before it, and keeps to the rhyme scheme and the chorus."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

import numpy as np

from mmsong.lyrics import rhyme, topic
from mmsong.lyrics.constraints import Constraints, Hypothesis
from mmsong.lyrics.costs import LineCosts
from mmsong.lyrics.couplet import Couplet
from mmsong.lyrics.decoding import Decoder
from mmsong.lyrics.inputs import Passage, Phrase, context_starts
from mmsong.lyrics.lexicon import Costs
from mmsong.lyrics.tokenizer import WORD, plain
from mmsong.lyrics.tune import clauses, put
from mmsong.song import Line, Song

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LyricRequest:
    """What is asked of a lyric. `scheme` is None for the default, and `repeats` is what `form.repeats` gives.

    Without `music`, the model and the costs know only each line's syllable count.
    """

    style: str
    about: str | None
    scheme: str | None
    music: bool
    repeats: Mapping[int, int]


@dataclass(frozen=True)
class Candidate:
    """A way to finish a clause: all of the clause's syllables, and the hypothesis that gave them."""

    line: Line
    hypothesis: Hypothesis


class LyricPipeline:
    """Fills the empty slots of a song in place. The model writes *clauses*, which are lines or parts of long lines.

    `candidates` has, for each line that was searched, the ways to end it, with the chosen one first.
    """

    def __init__(self, decoder: Decoder, song: Song, request: LyricRequest) -> None:
        self.decoder, self.song, self.request, model = decoder, song, request, decoder.model
        self.vocabulary, self.decoding, self.language = (
            decoder.vocabulary,
            decoder.decoding,
            decoder.vocabulary.language,
        )
        parts = [clauses(line.syllables) for line in song.lines]
        self.clauses = [clause for line in parts for clause in line]
        self.firsts = [0, *accumulate(map(len, parts))]
        self.headings = dict(zip(self.firsts, model.config.headings_of(song), strict=False))
        silent = [Phrase.silent(len(clause.syllables)) for clause in self.clauses]
        self.phrases = model.phrases(replace(song, lines=self.clauses)) if request.music else silent
        self.starts = context_starts([len(phrase) for phrase in self.phrases], model.config.context)
        prompt = model.tokenizer.ids(model.config.prompt(request.style, request.about))
        self.opening = Passage(prompt, [], [], model.prefix(song) if request.music else None)
        self.anywhere = topic.word_costs(decoder, request.style, request.about)
        self.pairs = topic.pairs(self.vocabulary, request.about)
        self.scheme = rhyme.Scheme(request.scheme, song, request.repeats, self.vocabulary, self.decoding, self.anywhere)
        self.given = [line.text for line in song.lines]
        self.candidates: dict[int, list[Candidate]] = {}
        self._words = cache(self._known_words)

    def write(self, targets: Sequence[int], line_done: Callable[[int], None]) -> None:
        """Write the lines among `targets`, counted from 0, that are still unfinished. Report any missed rhyme."""
        for index in targets:
            if not self.song.lines[index].syllables[-1].text:
                self._write_line(index)
            line_done(len(targets))
        missed = ((index, self.scheme.missed(index)) for index in targets if index not in self.request.repeats)
        for first, second in sorted({(min(a, b) + 1, max(a, b) + 1) for a, b in missed if b is not None}):
            logger.warning("lines %d and %d do not rhyme. Try again with `lines=` for one of them", first, second)

    def choose(self, index: int, candidates: list[Candidate]) -> None:
        """End a line with the first of its candidates, and remember them all."""
        self.candidates[index] = candidates
        self.put(index, candidates[0])

    def put(self, index: int, candidate: Candidate) -> None:
        """End a line with a candidate."""
        put(candidate.line.syllables, self.clauses[self.firsts[index + 1] - 1].syllables)
        self.language.mark_words(self.song.lines[index].syllables)

    def marks(self, index: int, candidates: Sequence[Candidate]) -> list[float]:
        """Return the ranker's marks for ways to end a line, after the words that now stand before it."""
        passage = self._passage(self.firsts[index + 1] - 1, self.given[index])
        return self.decoder.marks(passage, [candidate.hypothesis for candidate in candidates])

    def _write_line(self, index: int) -> None:
        if (source := self.request.repeats.get(index)) is not None:
            put(self.song.lines[source].syllables, self.song.lines[index].syllables)
            return
        *inner, last = range(self.firsts[index], self.firsts[index + 1])
        free, closing = np.zeros_like(self.anywhere), self.scheme.leader(index) is not None
        for number in (number for number in inner if not self.clauses[number].syllables[-1].text):
            put(self._search(number, free)[0].line.syllables, self.clauses[number].syllables)
            self.clauses[number].syllables[-1].text += self.language.clause_end
        opening = [replace(slot) for slot in self.clauses[last].syllables]
        if couplet := Couplet.closed_by(self, index):
            couplet.choose(self._search(last, couplet.ending, closing=True))
        else:
            ending = self.scheme.costs(index, [self.phrases[stop - 1] for stop in self.firsts[1:]])
            self.choose(index, self._search(last, ending, closing=closing))
        best = (rhymed := self.candidates[index])[0].hypothesis
        if closing and not self.request.scheme and best.mark < self.decoding.poor_rhyme:
            put(opening, self.clauses[last].syllables)
            unrhymed = self._search(last, free)
            self.choose(
                index, unrhymed if unrhymed[0].hypothesis.score > best.score + self.decoding.missed_rhyme else rhymed
            )

    def _passage(self, number: int, opening: str) -> Passage:
        """Return what the model reads before it writes the rest of a clause that has an `opening`."""
        texts = {i: self.clauses[i].text for i in range(self.starts[number], number) if self.clauses[i].text}
        texts[number] = opening
        lines = [self.decoder.model.tokenizer.line(text, self.headings.get(i, "")) for i, text in texts.items()]
        return replace(self.opening, lines=lines, phrases=[self.phrases[i] for i in texts])

    def _search(self, number: int, ending: Costs, *, closing: bool = False) -> list[Candidate]:
        """Return ways to finish a clause, best first, without those that `_reads_well` refuses if any are left."""
        vocabulary, model, decoding, phrase = self.vocabulary, self.decoder.model, self.decoding, self.phrases[number]
        given = [replace(slot) for slot in self.clauses[number].syllables if slot.text]
        others = sorted((i for i in range(len(self.clauses)) if i != number), key=lambda i: -abs(i - number))
        history, copy = [self._words(self.clauses[i].text) for i in others], model.config.longest_copy
        pairs, stock = self.pairs, self.decoder.stock
        costs = LineCosts(vocabulary, phrase, decoding, history, self.anywhere, ending, copy, len(given), pairs, stock)
        constraints = Constraints(vocabulary, phrase, decoding, costs.after, len(given))
        following = [
            model.tokenizer.line(clause.text, self.headings.get(number + 1, ""))
            for clause in self.clauses[number + 1 : number + 2]
            if clause.text
        ]
        count = decoding.rhyme_candidates if closing else decoding.candidates
        rounds = 1 if following and not self.request.scheme else decoding.rounds
        passage = self._passage(number, self.clauses[number].text)
        found = self.decoder.search(passage, constraints, count, rounds, following)
        options = [
            Candidate(Line(given + vocabulary.syllables_of(x.words, x.commas, first=not given)), x) for x in found
        ]
        close = (x for x in options if x.hypothesis.score > found[0].score - decoding.last_resort / 2)
        return list(filter(self._reads_well, close)) or options[:1]

    def _reads_well(self, candidate: Candidate) -> bool:
        """Check that the whole line has the syllables and the rhyme that its words have alone, and no other fault."""
        line, alone = candidate.line, self.vocabulary.entries[candidate.hypothesis.words[-1]].rhyme
        prosody = self.language.analyse(self.language.split(line.text))
        same = len(prosody) == len(line.syllables) and alone in ("", prosody[-1].rhyme)
        return same and not self.language.reads_badly(line.text, prosody)

    def _known_words(self, text: str) -> tuple[int, ...]:
        number = self.vocabulary.number
        return tuple(number[word] for word in WORD.findall(plain(text).lower()) if word in number)
