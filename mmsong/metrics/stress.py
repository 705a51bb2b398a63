"""Whether words sit well on their rhythm.

Conventions
-----------
A syllable has the metrical weight of the place where it is heard, as `mmsong.song.beats` defines it, so a stress that
anticipates a beat is no fault. Every measure gives a `Ratio`, which is empty for a song without words. The two that
need bar lines are also empty if the metre is unknown. Words without notes are an error. Pass `prosody` to save
analysing the song again.

Stress fit alone can be gamed, by writing only monosyllables, so report `polysyllables` and `weak_words_on_downbeats`
beside it.
"""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from mmsong.languages.base import Prosody
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import Analysis, analysed, require_notes
from mmsong.song import Song, Syllable
from mmsong.song.beats import heard_weights

DOWNBEAT = 5
"""The metrical weight of a bar's first beat."""


class Placed(NamedTuple):
    """A syllable, its prosody, and the metrical weight at which it is heard."""

    syllable: Syllable
    prosody: Prosody
    weight: int


def word_fit(weights: Sequence[int], main: int) -> float:
    """Score how a word's stress meets the beat, from the beat weight of each of its syllables (two or more).

    The score is 1 if syllable `main` (from 0) has the greatest weight, 0.5 if it ties for that, and 0 otherwise. The
    metrics and both decoders use this one definition.
    """
    lead = weights[main] - max(weight for index, weight in enumerate(weights) if index != main)
    return 1.0 if lead > 0 else 0.5 if lead == 0 else 0.0


def stress_fit(song: Song, prosody: Analysis | None = None) -> Ratio:
    """Return the share of words of two or more syllables whose main stress has the word's strongest place.

    A tie for the strongest counts half. Words without a main stress, as in Chinese, are not counted.
    """
    fits = (stress_of(word) for line in placed_words(song, prosody) for word in line)
    return Ratio.of(fit for fit in fits if fit is not None)


def weak_words_on_downbeats(song: Song, prosody: Analysis | None = None) -> Ratio:
    """Return the share of articles and prepositions that are heard on a downbeat.

    They are the unstressed words of one syllable that the language tags `DET` or `ADP`.
    """
    weak = (word[0] for line in placed_words(song, prosody) for word in line if is_weak(word))
    return Ratio.of(x.weight == DOWNBEAT for x in weak)


def polysyllables(song: Song) -> Ratio:
    """Return the share of words that have two or more syllables. It needs no notes."""
    return Ratio.of(len(word) > 1 for word in _words(song))


def rests_inside_words(song: Song) -> Ratio:
    """Return the share of words of two or more syllables that a rest of an eighth or more breaks."""
    require_notes(song)
    words = ([note for syllable in word for note in syllable.notes] for word in _words(song) if len(word) > 1)
    return Ratio.of(any(2 * (b.onset - a.end) >= song.ticks_per_quarter for a, b in pairwise(notes)) for notes in words)


def _words(song: Song) -> list[list[Syllable]]:
    return [word for line in song.lines for word in line.words if any(syllable.text for syllable in word)]


def placed_words(song: Song, prosody: Analysis | None = None) -> list[list[list[Placed]]]:
    """Return each line's words as lists of placed syllables. There are no lines if the metre is unknown."""
    require_notes(song)
    if not song.meters:
        return []
    lines = []
    for line, pairs in zip(song.lines, analysed(song, prosody), strict=True):
        placed = (Placed(*pair, weight) for pair, weight in zip(pairs, heard_weights(song, line), strict=True))
        lines.append([list(islice(placed, len(word))) for word in line.words])
    return lines


def stress_of(word: Sequence[Placed]) -> float | None:
    """Return a word's `word_fit`, or None if it has one syllable or no main stress."""
    stresses = [x.prosody.stress for x in word]
    return word_fit([x.weight for x in word], stresses.index(1)) if len(word) > 1 and 1 in stresses else None


def is_weak(word: Sequence[Placed]) -> bool:
    """Say whether a word is an unstressed article or preposition of one syllable."""
    return len(word) == 1 and word[0].prosody.pos in ("DET", "ADP") and not word[0].prosody.stress
