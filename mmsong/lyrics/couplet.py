"""The search over a couplet: two lines that must rhyme, and any line between them. Lines are counted from 0.

Few natural lines end on any one rhyme. So the closing line may rhyme with any good candidate for the opening line,
which then takes that line's place. The ranker reads the lines after it again, to see whether they still follow.
"""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mmsong.lyrics.lexicon import Costs

if TYPE_CHECKING:
    from mmsong.lyrics.pipeline import Candidate, LyricPipeline

_FURTHEST = 2
"""The most lines from the opening line to the closing one."""
_REREAD = 4
"""How many closing lines are read again after each other opening line."""


class Couplet:
    """The lines from `first` to `last`, of which the last is still to be written."""

    def __init__(self, pipeline: "LyricPipeline", first: int, last: int) -> None:
        self.pipeline, self.first, self.last, decoding = pipeline, first, last, pipeline.decoding
        by_sound: dict[int, Candidate] = {}
        for candidate in (found := pipeline.candidates[first]):
            if candidate.hypothesis.score >= found[0].hypothesis.score - decoding.runner_up:
                by_sound.setdefault(int(pipeline.vocabulary.rhyme[candidate.hypothesis.words[-1]]), candidate)
        self.openers = list(by_sound.values())[: None if decoding.openers else 1]
        gaps = np.array([found[0].hypothesis.score - x.hypothesis.score for x in self.openers], np.float32)
        self.prices = (decoding.other_opener + gaps / 2) * (np.arange(len(gaps)) > 0)
        self.costs = np.stack([pipeline.scheme.closing([x.line]) for x in self.openers]) + self.prices[:, None]

    @classmethod
    def closed_by(cls, pipeline: "LyricPipeline", last: int) -> "Couplet | None":
        """Return the couplet that a line closes, or None unless its opening line is one that can still be changed."""
        scheme, first, repeats = pipeline.scheme, pipeline.scheme.leader(last), pipeline.request.repeats
        if first is None or not 0 < last - first <= _FURTHEST or not pipeline.decoder.is_ranked:
            return None
        searched = all(index in pipeline.candidates for index in range(first, last))
        short = pipeline.firsts[last + 1] - pipeline.firsts[first] == last + 1 - first
        alone = scheme.partners(last) == [first] and scheme.partners(first) == [last]
        echoed = any(source == first and pipeline.song.lines[index].text for index, source in repeats.items())
        return cls(pipeline, first, last) if searched and short and alone and not echoed else None

    @property
    def ending(self) -> Costs:
        """Each word's cost as the last of the closing line."""
        return self.costs.min(0).astype(np.float32)

    def choose(self, closers: list["Candidate"]) -> None:
        """Write the best of some closing lines, which come best first, and the opening line that it rhymes with."""
        pipeline, groups = self.pipeline, defaultdict[int, list["Candidate"]](list)
        for closer in closers:
            groups[int(self.costs[:, closer.hypothesis.words[-1]].argmin())].append(closer)
        others = [number for number in groups if number][: pipeline.decoding.openers]
        middle = range(self.first + 1, self.last)
        versions = [[self.openers[0]], *(pipeline.candidates[index] for index in middle), groups[0]]
        found = [versions] if groups[0] else []
        for number in others:
            pipeline.put(self.first, self.openers[number])
            between = [[self._reread(index, pipeline.candidates[index][:1], 0)[0]] for index in middle]
            endings = self._reread(self.last, groups[number][:_REREAD], float(self.prices[number]))
            found.append([[self.openers[number]], *between, endings])
        opener, *later = max(found, key=lambda lines: sum(line[0].hypothesis.score for line in lines))
        rest = [x for x in pipeline.candidates[self.first] if x is not opener[0]]
        for index, candidates in enumerate([opener + rest, *later], self.first):
            pipeline.choose(index, candidates)

    def _reread(self, index: int, candidates: list["Candidate"], refund: float) -> list["Candidate"]:
        """Score candidates for a line after the words that now stand before it, and return them best first."""
        marks, worth = self.pipeline.marks(index, candidates), self.pipeline.decoding.ranker
        scored = [
            replace(x, hypothesis=replace(old, mark=mark, score=old.score + refund + worth * (mark - old.mark)))
            for x, mark, old in zip(candidates, marks, (x.hypothesis for x in candidates), strict=True)
        ]
        return sorted(scored, key=lambda x: -x.hypothesis.score)
