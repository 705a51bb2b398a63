"""Writes a song line by line. Each line follows those before it, and keeps to the rhyme scheme and the chorus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from mmsong.lyrics import rhyme, topic
from mmsong.lyrics.constraints import Constraints
from mmsong.lyrics.costs import LineCosts
from mmsong.lyrics.decoding import Decoder
from mmsong.lyrics.inputs import Passage, Phrase, context_starts
from mmsong.lyrics.lexicon import Costs
from mmsong.lyrics.tokenizer import WORD, plain
from mmsong.lyrics.tune import clauses, put
from mmsong.song import Line, Song
from mmsong.song.sections import word_sources


@dataclass(frozen=True)
class LyricRequest:
    """What is asked of a lyric. Without `music`, the model and the costs know only each line's syllable count."""

    style: str
    about: str | None
    scheme: str
    music: bool


class LyricPipeline:
    """Fills the empty slots of a song in place. The model writes *clauses*, which are lines or parts of long lines."""

    def __init__(self, decoder: Decoder, song: Song, request: LyricRequest) -> None:
        self.decoder, self.song, self.vocabulary, model = decoder, song, decoder.vocabulary, decoder.model
        self.language, self.history = self.vocabulary.language, list[tuple[int, ...]]()
        parts = [clauses(line.syllables) for line in song.lines]
        self.clauses = [clause for line in parts for clause in line]
        self.firsts = [0, *accumulate(map(len, parts))]
        silent = [Phrase.silent(len(clause.syllables)) for clause in self.clauses]
        self.phrases = model.phrases(replace(song, lines=self.clauses)) if request.music else silent
        self.starts = context_starts([len(phrase) for phrase in self.phrases], model.config.context)
        prompt = model.tokenizer.ids(model.config.prompt(request.style, request.about))
        self.opening = Passage(prompt, [], [], model.prefix(song) if request.music else None)
        self.anywhere = topic.word_costs(decoder, request.style, request.about)
        self.pairs = topic.pairs(self.vocabulary, request.about)
        self.scheme = rhyme.Scheme(request.scheme, song, self.vocabulary, decoder.decoding, self.anywhere)

    def write(self, targets: Sequence[int], line_done: Callable[[int], None]) -> None:
        """Write some lines, counted from 0. A chorus line among them repeats the words of another among them."""
        lines, wanted = self.song.lines, set(targets)
        copies = {a: b for a, b in word_sources(self.song).items() if {a, b} <= wanted and not lines[a].text}
        for index, line in enumerate(lines):
            if index not in wanted or line.syllables[-1].text:
                self.scheme.settle(index)
                self.history.append(self._words(line))
        endings = [self.phrases[stop - 1] for stop in self.firsts[1:]]
        for index in targets:
            if not lines[index].syllables[-1].text:
                *inner, last = range(self.firsts[index], self.firsts[index + 1])
                for number in inner:
                    self._finish(number, np.zeros_like(self.anywhere), end=self.language.clause_end)
                self._finish(last, self.scheme.costs(index, endings), aim=bool(self.scheme.wanted(index)))
                self.language.mark_words(lines[index].syllables)
                self.scheme.settle(index)
            for copy in (copy for copy, source in copies.items() if source == index):
                put(lines[index].syllables, lines[copy].syllables)
                self.scheme.settle(copy)
            line_done(len(targets))

    def _finish(self, number: int, ending: Costs, *, aim: bool = False, end: str = "") -> None:
        vocabulary, model, decoding = self.vocabulary, self.decoder.model, self.decoder.decoding
        slots, phrase = self.clauses[number].syllables, self.phrases[number]
        given = [replace(slot) for slot in slots if slot.text]
        if len(given) == len(slots):
            return
        read = [i for i in range(self.starts[number], number) if self.clauses[i].text] + [number]
        lines = [model.tokenizer.line(self.clauses[i].text) for i in read]
        passage = replace(self.opening, lines=lines, phrases=[self.phrases[i] for i in read])
        copy, first = model.config.longest_copy, len(given)
        costs = LineCosts(vocabulary, phrase, decoding, self.history, self.anywhere, ending, copy, first, self.pairs)
        constraints = Constraints(vocabulary, phrase, decoding, costs.after, first)
        found = self.decoder.search(passage, constraints, costs.ending if aim else None)
        options = [(x, vocabulary.syllables_of(x.words, x.commas, first=not given)) for x in found]
        close = (x for x in options if x[0].score > found[0].score - decoding.last_resort / 2)
        _, syllables = next((x for x in close if self._reads_well(Line(given + x[1]), x[0].words[-1])), options[0])
        syllables[-1].text += end
        put(syllables, slots[first:])
        self.history.append(self._words(self.clauses[number]))

    def _reads_well(self, line: Line, last: int) -> bool:
        """Check that the whole line has the syllables and the rhyme that its words have alone, and no other fault."""
        prosody, alone = self.language.analyse(self.language.split(line.text)), self.vocabulary.entries[last].rhyme
        same = len(prosody) == len(line.syllables) and alone in ("", prosody[-1].rhyme)
        return same and not self.language.reads_badly(line.text, prosody)

    def _words(self, line: Line) -> tuple[int, ...]:
        number = self.vocabulary.number
        return tuple(number[word] for word in WORD.findall(plain(line.text).lower()) if word in number)
