"""Finds the lines of a song whose file marks none.

Each way of cutting a stretch into lines is scored by the weights of its `boundary_features`: those of every gap
that ends a line, and those of every line's length. Dynamic programming finds the best in linear time.
`benchmarks/fit_lines.py` fits the weights, as a semi-Markov conditional random field.
"""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby, pairwise

from mmsong.song.boundary_features import BoundaryFeatures, WordRules
from mmsong.song.song import Line, Song, Syllable

LONGEST = 24
"""The most syllables in a line that is found."""

_INSIDE_WORD = -1000.0
_PASSAGE = 4
"""This many notes without words, such as an introduction, are not part of a line of words."""


def find_lines(song: Song, language: WordRules | None = None) -> Song:
    """Return a copy of the song with each line split into singable ones. `language` adds features from the words.

    Its own line ends are kept, except around a few stray notes without words.
    """
    song = song.copy()
    song.lines = [
        Line(stretch[start:stop], line.section, line.section_start and stretch[start] is line.syllables[0])
        for line in _without_strays(song)
        for stretch in _stretches(line.syllables)
        for start, stop in pairwise(_best_cuts(song, stretch, language))
    ]
    return song


def _without_strays(song: Song) -> list[Line]:
    lines: list[Line] = []
    for section in song.sections:
        worded = any(line.text for line in section)
        strays = [worded and len(line.syllables) < _PASSAGE and not line.text for line in section]
        for index, line in enumerate(section):
            if index and (strays[index - 1] or strays[index]):
                lines[-1].syllables += line.syllables
            else:
                lines.append(Line([*line.syllables], line.section, line.section_start))
    return lines


def _stretches(syllables: list[Syllable]) -> list[list[Syllable]]:
    """Cut a line before and after each passage without words that does not fall inside a word."""
    cuts, start = {0, len(syllables)}, 0
    for worded, run in groupby(bool(syllable.text) for syllable in syllables):
        stop = start + len(list(run))
        if not worded and stop - start >= _PASSAGE and (not start or syllables[start - 1].word_end):
            cuts |= {start, stop}
        start = stop
    return [syllables[start:stop] for start, stop in pairwise(sorted(cuts))]


def _awkwardness(syllables: int) -> float:
    """Penalise lines of one or two syllables, and lines too long for one breath."""
    return 2.0 * (syllables <= 2) + 0.8 * max(0, syllables - 14)


def closed_gaps(syllables: Sequence[Syllable]) -> list[int]:
    """Return the gaps inside words or before a wordless note, or none if the file marks hardly any word ends."""
    closed, last = [], None
    for gap, (syllable, following) in enumerate(pairwise(syllables), 1):
        last = syllable if syllable.text else last
        if last and not (last.word_end and following.text):
            closed.append(gap)
    return closed if len(closed) < max(LONGEST / 2, 0.94 * len(syllables) - 1) else []


@cache
def _weights() -> dict[str, dict[str, float]]:
    return dict(json.loads(files("mmsong.song").joinpath("line_weights.json").read_bytes()))


def gap_scores(song: Song, syllables: Sequence[Syllable]) -> list[float]:
    """Score each gap of a stretch, from before its first syllable to after its last, as a place to end a line."""
    return _gap_scores(BoundaryFeatures(song, syllables, None))


def _gap_scores(features: BoundaryFeatures) -> list[float]:
    weights = _weights()[features.kind]
    return [sum(weights.get(name, 0.0) for name in names) for names in features.gaps]


def _best_cuts(song: Song, syllables: Sequence[Syllable], language: WordRules | None) -> list[int]:
    features = BoundaryFeatures(song, syllables, language)
    weight = _weights()[features.kind].get
    gaps = _gap_scores(features)
    for gap in closed_gaps(syllables):
        gaps[gap] = _INSIDE_WORD
    best = [(0.0, 0)]  # For each gap: the best score of the lines before it, and where the last of them starts.
    for stop in range(1, len(syllables) + 1):
        choices = []
        for start in range(max(0, stop - LONGEST), stop):
            count, bars = features.line(start, stop)
            score = gaps[stop] + weight(count, 0.0) + weight(bars, 0.0) - _awkwardness(stop - start)
            choices.append((best[start][0] + score, start))
        best.append(max(choices))
    cuts = [len(syllables)]
    while cuts[-1]:
        cuts.append(best[cuts[-1]][1])
    return cuts[::-1]
