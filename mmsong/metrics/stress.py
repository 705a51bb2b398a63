"""Whether words sit well on their rhythm.

Conventions
-----------
A syllable's place is its first note's onset, and the weight of a place is `Song.strength`. Every measure gives a
`Ratio`, which is empty for a song without words. The two that need bar lines are also empty if the metre is unknown.
Words without notes are an error. Pass `prosody` to save analysing the song again.

Stress fit alone can be gamed, by writing only monosyllables, so report `polysyllables` and `weak_words_on_downbeats`
beside it.
"""

from collections.abc import Sequence
from itertools import pairwise

from mmsong.languages.base import Prosody
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import Analysis, analysed, require_notes
from mmsong.song import Song, Syllable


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
    fits = []
    for word in _placed_words(song, prosody):
        stresses = [marks.stress for _, marks in word]
        if len(word) > 1 and 1 in stresses:
            fits.append(word_fit([song.strength(syllable.notes[0].onset) for syllable, _ in word], stresses.index(1)))
    return Ratio.of(fits)


def weak_words_on_downbeats(song: Song, prosody: Analysis | None = None) -> Ratio:
    """Return the share of articles and prepositions that start a bar.

    They are the unstressed words of one syllable that the language tags `DET` or `ADP`.
    """
    monosyllables = (word[0] for word in _placed_words(song, prosody) if len(word) == 1)
    return Ratio.of(
        song.locate(syllable.notes[0].onset)[1] == 0
        for syllable, marks in monosyllables
        if marks.pos in ("DET", "ADP") and not marks.stress
    )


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


def _placed_words(song: Song, prosody: Analysis | None) -> list[list[tuple[Syllable, Prosody]]]:
    """Return the words with their prosody; none if the metre is unknown."""
    require_notes(song)
    if not song.meters:
        return []
    syllables = (pair for line in analysed(song, prosody) for pair in line)
    return [[next(syllables) for _ in word] for line in song.lines for word in line.words]
