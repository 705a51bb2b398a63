"""Songs that a measure should find poor. Their score is the floor that a system's score stands on.

Conventions
-----------
Each function returns a new song and leaves its arguments as they were.
"""

import random
from dataclasses import replace
from statistics import fmean

from mmsong.errors import MmsongError
from mmsong.metrics.views import require_notes, tune
from mmsong.song import Song
from mmsong.song.key import find_key
from mmsong.song.transforms import shift_key, shift_line


def in_key_of(reference: Song, estimate: Song) -> Song:
    """Transpose the estimate to the reference's scale, in the octave that brings the mean pitches nearest.

    The scale is the opening key signature's, so A minor goes with C major; an unknown key is found from the notes.
    Chords and accompaniment are left behind.
    """
    pitches = [note.pitch for note in tune(estimate)]
    gap = fmean(note.pitch for note in tune(reference)) - fmean(pitches)
    fifths = (reference.key or find_key(reference)).fifths - (estimate.key or find_key(estimate)).fifths
    shifts = [shift for shift in range(-min(pitches), 128 - max(pitches)) if (shift - 7 * fifths) % 12 == 0]
    if not shifts:
        raise MmsongError("the melody is too wide to transpose. Check that it is the vocal line (`track=`).")
    shift = min(shifts, key=lambda shift: abs(shift - gap))
    vocals = [] if estimate.has_melody else [track for track in estimate.accompaniment if track.vocal]
    tracks = [replace(track, notes=[replace(x, pitch=x.pitch + shift) for x in track.notes]) for track in vocals]
    lines, keys = [shift_line(line, shift) for line in estimate.lines], [shift_key(x, shift) for x in estimate.keys]
    return replace(estimate.copy(), lines=lines, keys=keys, accompaniment=tracks, chords=[], source=None)


def shift_words(song: Song, by: int = 1) -> Song:
    """Sing the words `by` syllables late. Those that no longer fit on the tune are dropped."""
    require_notes(song)
    if not 0 <= by < len(song.syllables):
        raise MmsongError(f"by is {by}; it must be from 0 to {len(song.syllables) - 1}, for this song.")
    shifted = replace(song.copy(), source=None)
    slots = iter([syllable.notes for syllable in shifted.syllables[by:]])
    for line in shifted.lines:
        line.syllables = [
            replace(syllable, notes=notes) for syllable, notes in zip(line.syllables, slots, strict=False)
        ]
    shifted.lines = [line for line in shifted.lines if line.syllables]
    return shifted


def shuffle_words(song: Song, seed: int) -> Song:
    """Shuffle each line's words, on the same notes if it has any."""
    generator = random.Random(seed)
    shuffled = replace(song.copy(), source=None)
    for line in shuffled.lines:
        slots, words = [syllable.notes for syllable in line.syllables], line.words
        line.syllables[-1].word_end = True
        generator.shuffle(words)
        syllables = [syllable for word in words for syllable in word]
        line.syllables = [replace(syllable, notes=notes) for syllable, notes in zip(syllables, slots, strict=True)]
    return shuffled
