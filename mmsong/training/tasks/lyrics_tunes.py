"""Lends a real melody to each line of a lyric that has none, so that such lyrics teach the model to hear a tune."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from mmsong import languages
from mmsong.languages.base import Prosody
from mmsong.lyrics.inputs import Phrase
from mmsong.song import Line

# What a syllable gains on a slot that is stronger than both of its neighbours, and loses on one weaker than both.
# These and the next three are log-odds that were set by hand.
_STRESSED, _UNSTRESSED, _CONTENT_WORD, _FUNCTION_WORD = 1.5, -1.0, 0.6, -0.6
_REST_IN_WORD, _REST_AT_COMMA, _WITH_TONES = -2.5, 1.5, 0.7


class TuneLibrary:
    """Phrases by their count of slots. A line draws one of its length, the likelier the better its words fit."""

    def __init__(self, phrases: Iterable[Phrase], language: str) -> None:
        self.language, self.rng = languages.get(language), np.random.default_rng(0)
        self.phrases: dict[int, list[Phrase]] = defaultdict(list)
        for phrase in {(*x.strengths, *x.intervals): x for x in phrases}.values():
            self.phrases[len(phrase)].append(phrase)
        self.tables = {
            size: np.array([[np.subtract(x.peaks, 1), x.rests, np.sign(x.intervals)] for x in found])
            for size, found in self.phrases.items()
        }

    def lend(self, line: Line) -> Phrase:
        """Draw a phrase for a line. It is silent if the library has none of that length."""
        if (size := len(line.syllables)) not in self.tables:
            return Phrase.silent(size)
        odds = (self.tables[size] * self._wishes(line, self.language.analyse(line.syllables))).sum((1, 2))
        return self.phrases[size][int(np.argmax(odds + self.rng.gumbel(size=len(odds))))]

    def _wishes(self, line: Line, prosody: Sequence[Prosody]) -> np.ndarray:
        """Return what each syllable gains from a strong beat, from a rest before it, and from a step up to it."""
        wishes, heights = np.zeros((3, len(prosody))), self.language.tone_heights
        for index, (syllable, own) in enumerate(zip(line.syllables, prosody, strict=True)):
            before, tone = line.syllables[index - 1], prosody[index - 1].tone or 0
            if own.stress is not None:
                alone = syllable.word_end and (not index or before.word_end)
                gains = (_FUNCTION_WORD, _CONTENT_WORD) if alone else (_UNSTRESSED, _STRESSED)
                wishes[0, index] = gains[own.stress == 1]
            if index:
                wishes[1, index] = _REST_AT_COMMA * before.text.endswith(",") if before.word_end else _REST_IN_WORD
                if own.tone and {tone, own.tone} <= heights.keys():
                    wishes[2, index] = _WITH_TONES * np.sign(heights[own.tone] - heights[tone])
        return wishes
