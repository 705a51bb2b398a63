"""A song's lines, one after another: each reads those before it, and keeps to the rhymes and the chorus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from mmsong import languages
from mmsong.languages.chinese import Chinese, runs_together
from mmsong.lyrics import rhyme, topic
from mmsong.lyrics.backend import TreeKVCache
from mmsong.lyrics.constraints import LAST_RESORT, History, Rules
from mmsong.lyrics.decoding import Decoder, Sampling
from mmsong.lyrics.inputs import Passage, context_starts
from mmsong.lyrics.music import Phrase
from mmsong.lyrics.text import WORD, plain
from mmsong.lyrics.tune import clauses, put, returns
from mmsong.lyrics.vocabulary import Costs
from mmsong.song import Line, Song


@dataclass(frozen=True)
class LyricRequest:
    """What is asked of a lyric. Without `music`, the model and its rules know only each line's syllable count."""

    style: str
    about: str | None
    scheme: str
    music: bool
    sampling: Sampling


class LyricPipeline:
    """Fills the empty slots of a song's lines in place. The model writes *clauses*: lines, or parts of long ones."""

    def __init__(self, decoder: Decoder, song: Song, brief: LyricRequest) -> None:
        self.decoder, self.song, self.brief, model = decoder, song, brief, decoder.model
        self.language, self.tree, self.history = model.config.language, TreeKVCache(model, decoder.lm), History()
        parts = [clauses(line.syllables) for line in song.lines]
        self.clauses = [clause for line in parts for clause in line]
        self.firsts = [0, *accumulate(map(len, parts))]
        silent = [Phrase.silent(len(clause.syllables)) for clause in self.clauses]
        self.tunes = model.phrases(replace(song, lines=self.clauses)) if brief.music else silent
        self.starts = context_starts([len(tune) for tune in self.tunes], model.config.context)
        prompt = model.speller.ids(model.config.prompt(brief.style, brief.about))
        self.opening = Passage(prompt, [], [], model.prefix(song) if brief.music else None)
        self.anywhere = topic.word_costs(decoder, brief.style, brief.about)
        self.pairs = topic.pairs(decoder.vocabulary, brief.about, self.language)
        self.scheme = rhyme.Scheme(brief.scheme, song, decoder.vocabulary, self.language, self.anywhere)

    def write(self, targets: Sequence[int], progress: Callable[[int, int], None]) -> None:
        """Finish some lines, counted from 0. A chorus among them gets its words back from another among them."""
        lines, wanted = self.song.lines, set(targets)
        copies = {a: b for a, b in returns(self.song).items() if {a, b} <= wanted and not lines[a].text}
        for index, line in enumerate(lines):
            if index not in wanted or line.syllables[-1].text:
                self.scheme.settle(index)
                self.history.add(self._known(line))
        endings = [self.tunes[stop - 1] for stop in self.firsts[1:]]
        for done, index in enumerate(targets, 1):
            if not lines[index].syllables[-1].text:
                *inner, last = range(self.firsts[index], self.firsts[index + 1])
                for number in inner:
                    self._finish(number, np.zeros_like(self.anywhere), end="." if self._spaced else "，")
                self._finish(last, self.scheme.costs(index, endings), aim=bool(self.scheme.wanted(index)))
                if not self._spaced:
                    languages.get(self.language).mark_words(lines[index].syllables)
                self.scheme.settle(index)
            for copy in (copy for copy, source in copies.items() if source == index):
                put(lines[index].syllables, lines[copy].syllables)
                self.scheme.settle(copy)
            progress(done, len(targets))

    @property
    def _spaced(self) -> bool:
        return self.decoder.vocabulary.spaced

    def _finish(self, number: int, ending: Costs, *, aim: bool = False, end: str = "") -> None:
        vocabulary, model, slots = self.decoder.vocabulary, self.decoder.model, self.clauses[number].syllables
        given = [replace(slot) for slot in slots if slot.text]
        if len(given) == len(slots):
            return
        read = [i for i in range(self.starts[number], number) if self.clauses[i].text] + [number]
        lines = [model.speller.line(self.clauses[i].text) for i in read]
        passage = replace(self.opening, lines=lines, phrases=[self.tunes[i] for i in read])
        copy, tune = model.config.longest_copy, self.tunes[number]
        rules = Rules(
            vocabulary, tune, self.history, self.anywhere, ending, self.language, copy, len(given), self.pairs
        )
        drafts = self.decoder.drafts(self.tree, passage, rules, self.brief.sampling, aim=aim)
        options = [(x, vocabulary.syllables_of(x.words, x.commas, first=not given)) for x in drafts]
        close = (x for x in options if x[0].score > drafts[0].score - LAST_RESORT / 2)
        _, syllables = next((x for x in close if self._reads_so(Line(given + x[1]), x[0].words[-1])), options[0])
        syllables[-1].text += end
        put(syllables, slots[len(given) :])
        self.history.add(self._known(self.clauses[number]))

    def _reads_so(self, line: Line, last: int) -> bool:
        """Whether a reader of the whole line finds the syllables and the rhyme that its words have alone.

        In Chinese, only that reading shows whether its words are whole, and whether the last needs another.
        """
        language, alone = languages.get(self.language), self.decoder.vocabulary.entries[last].rhyme
        marks = language.analyse(language.split(line.text))
        faulty = isinstance(language, Chinese) and (
            marks[-1].pos in ("CCONJ", "ADP", "ADV") or runs_together(line.text)
        )
        return len(marks) == len(line.syllables) and alone in ("", marks[-1].rhyme) and not faulty

    def _known(self, line: Line) -> tuple[int, ...]:
        number = self.decoder.vocabulary.number
        return tuple(number[word] for word in WORD.findall(plain(line.text).lower()) if word in number)
