"""Whether two lines keep the same pattern: across two songs (a round trip), or inside one (a repeated line).

Conventions
-----------
A pattern has an item for each syllable, or for each step from a syllable to the next of its line, taken at their
first notes. Times are rounded to a 24th of a quarter. Two patterns are compared place by place, with no alignment,
so that an iambic line gets no credit for a trochaic one. A place that only one of them has is a miss.

Two songs are compared line by line, and a line that only one has is all misses. Every measure gives a `Ratio` of
places, which is empty if there are none. A measure of the tune is an error for a song without notes. Chance agreement
is high, so report an unrelated song's score too.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, zip_longest

from mmsong import languages
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import require_notes, tokens
from mmsong.song import Song

_STEPS_PER_QUARTER = 24
_Pattern = Sequence[int | None]


def stress_similarity(reference: Song, estimate: Song) -> Ratio:
    """Return the share of syllables that agree in being stressed or not; in Chinese, in their tone."""
    return _between(reference, estimate, _stresses)


def rhythm_similarity(reference: Song, estimate: Song) -> Ratio:
    """Return the share of steps that take the same time."""
    return _between(reference, estimate, _rhythms)


def contour_similarity(reference: Song, estimate: Song) -> Ratio:
    """Return the share of steps that agree in going up, going down or staying."""
    return _between(reference, estimate, _contours)


def pitch_repetition(song: Song) -> Ratio:
    """Return the share of steps, in lines whose words were sung before, that keep their first interval."""
    return _within(song, _intervals(song))


def rhythm_repetition(song: Song) -> Ratio:
    """Return the share of steps, in lines whose words were sung before, that keep their first length."""
    return _within(song, _rhythms(song))


def _between(reference: Song, estimate: Song, patterns: Callable[[Song], Sequence[_Pattern]]) -> Ratio:
    return _agreement(zip_longest(patterns(reference), patterns(estimate), fillvalue=()))


def _within(song: Song, patterns: Sequence[_Pattern]) -> Ratio:
    first: dict[tuple[str, ...], _Pattern] = {}
    pairs = []
    for line, pattern in zip(song.lines, patterns, strict=True):
        words = tuple(tokens(line.text))
        if words in first:
            pairs.append((first[words], pattern))
        elif words:
            first[words] = pattern
    return _agreement(pairs)


def _agreement(pairs: Iterable[tuple[_Pattern, _Pattern]]) -> Ratio:
    """Count the places where the patterns agree. A place where neither has an item is left out."""
    places = (place for first, second in pairs for place in zip_longest(first, second))
    return Ratio.of(a == b for a, b in places if a is not None or b is not None)


def _stresses(song: Song) -> list[_Pattern]:
    return [
        [marks.tone if marks.tone or marks.stress is None else min(marks.stress, 1) for marks in line]
        for line in languages.analyse(song)
    ]


def _rhythms(song: Song) -> list[list[int]]:
    require_notes(song)
    scale = _STEPS_PER_QUARTER / song.ticks_per_quarter
    return [
        [round((b.notes[0].onset - a.notes[0].onset) * scale) for a, b in pairwise(line.syllables)]
        for line in song.lines
    ]


def _intervals(song: Song) -> list[list[int]]:
    require_notes(song)
    return [[b.notes[0].pitch - a.notes[0].pitch for a, b in pairwise(line.syllables)] for line in song.lines]


def _contours(song: Song) -> list[list[int]]:
    return [[(step > 0) - (step < 0) for step in line] for line in _intervals(song)]
