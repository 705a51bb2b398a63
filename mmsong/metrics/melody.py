"""What a melody is like by itself: its range, its leaps, and muspy's measures of scale and groove.

Conventions
-----------
Only the sung notes count, melisma included, and never the accompaniment. A song without them is an error. A measure
that is undefined for a song is NaN, or an empty `Ratio`. None is better when higher: compare with human songs.
"""

import math
from bisect import bisect_right
from itertools import pairwise

from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import require_notes
from mmsong.song import Note, Song

_STEPS_PER_QUARTER = 24  # muspy's default. Groove consistency rises with the resolution, so it must be fixed.


def pitch_range(song: Song) -> int:
    """Return the semitones from the lowest note to the highest."""
    require_notes(song)
    pitches = [note.pitch for note in song.notes]
    return max(pitches) - min(pitches)


def leaps(song: Song, semitones: int = 5) -> Ratio:
    """Return the share of intervals inside lines that span at least `semitones`: a fourth, by default."""
    require_notes(song)
    return Ratio.of(abs(b.pitch - a.pitch) >= semitones for line in song.lines for a, b in pairwise(line.notes))


def scale_consistency(song: Song) -> float:
    """Return the share of notes in the major or natural minor scale that holds most of them."""
    require_notes(song)
    return _muspy("scale_consistency", song.notes)


def pitch_class_entropy(song: Song) -> float:
    """Return the entropy of the notes' pitch classes, in bits."""
    require_notes(song)
    return abs(_muspy("pitch_class_entropy", song.notes))


def groove_consistency(song: Song) -> float:
    """Return the share of places in the bar, 24 to a quarter, where neighbouring bars agree on an onset.

    It runs from the bar of the first onset to that of the last, and is NaN if those are one bar, if the metre is
    unknown, or if it changes among them. Most places are empty, so any melody scores near 1.
    """
    require_notes(song)
    bars = list(song.bars())
    starts = [bar.onset for bar in bars]
    placed = [(bisect_right(starts, note.onset) - 1, note) for note in song.notes]
    first, last = placed[0][0], placed[-1][0]
    lengths = {bar.meter.bar_ticks(_STEPS_PER_QUARTER) for bar in bars[first : last + 1]}
    if not song.meters or len(lengths) > 1:
        return math.nan
    length = lengths.pop()
    steps = {
        (number - first) * length + round((note.onset - starts[number]) * _STEPS_PER_QUARTER / song.ticks_per_quarter)
        for number, note in placed
    }
    # The notes have no length, since muspy counts one more bar if a note ends on the last bar line.
    return _muspy("groove_consistency", [Note(step, 0, 60) for step in sorted(steps)], length)


def _muspy(metric: str, notes: list[Note], *arguments: int) -> float:
    import muspy

    track = muspy.Track(notes=[muspy.Note(note.onset, note.pitch, note.duration) for note in notes])
    return float(getattr(muspy, metric)(muspy.Music(resolution=_STEPS_PER_QUARTER, tracks=[track]), *arguments))
