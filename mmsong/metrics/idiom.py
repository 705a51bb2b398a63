"""What marks a melody's idiom: syncopation, hooks, regular form, and how it sits on its chords.

Conventions
-----------
None of these is better when higher: compare with human songs of the style. `mmsong.song.beats` defines anticipation.
Every measure gives a `Ratio`. Those that need bar lines are empty if the metre is unknown. Words without notes are an
error.
"""

import math
from bisect import bisect_right
from itertools import pairwise

import numpy as np

from mmsong.metrics.ratio import Ratio
from mmsong.metrics.views import require_notes
from mmsong.song import Line, Song, beats
from mmsong.song.chords import parse_chord
from mmsong.song.labels import wording

_CLOSE_VARIANT = 0.75
"""The share of its pitches, and of its steps' lengths, that a line must keep to have the same tune."""
_REGULAR = (4, 8, 12, 16)
_INTERLUDE = 2
"""A silence of more bars than this is taken for an instrumental passage."""


def on_beat(song: Song) -> Ratio:
    """Return the share of syllables that start on a beat."""
    onsets = (syllable.notes[0].onset for line in _barred(song) for syllable in line.syllables)
    return Ratio.of(song.strength(beats.rounded(song, onset)) >= beats.BEAT for onset in onsets)


def anticipating(song: Song) -> Ratio:
    """Return the share of syllables that anticipate a beat."""
    return Ratio.of(early for line in _barred(song) for early in beats.anticipations(song, line))


def repeats_keep_tune(song: Song, *, within_sections: bool = False) -> Ratio:
    """Return the share of repeated lines that have the tune, or a close variant, of an earlier line with their words.

    A variant may be transposed, and keeps three quarters of the syllables' pitches and of the steps' lengths, to within
    a sixteenth. Lines of under three syllables are not counted. `within_sections` looks only inside each section.
    """
    require_notes(song)
    kept = []
    for lines in song.sections if within_sections else [song.lines]:
        earlier: dict[tuple[str, int], list[Line]] = {}
        for line in lines:
            if len(line.syllables) > 2 and (words := wording(line)):
                same = earlier.setdefault((words, len(line.syllables)), [])
                kept += [any(_same_tune(song, line, other) for other in same)] * bool(same)
                same.append(line)
    return Ratio.of(kept)


def rhythm_echo(song: Song) -> Ratio:
    """Measure how far a line answers the rhythm of one of the two before it, from 0 to 1.

    A rhythm is the set of its syllables' times from the bar line nearest to its start. The measure is the Jaccard index
    with the more similar of the two lines. A line that repeats the words of either is not counted.
    """
    lines, scores = _barred(song), []
    rhythms = [_rhythm(song, line) for line in lines]
    for index in range(1, len(lines)):
        before = range(max(0, index - 2), index)
        if not lines[index].text or all(wording(lines[other]) != wording(lines[index]) for other in before):
            scores.append(max(len(rhythms[index] & rhythms[x]) / len(rhythms[index] | rhythms[x]) for x in before))
    return Ratio.of(scores)


def regular_sections(song: Song) -> Ratio:
    """Return the share of sections that last 4, 8, 12 or 16 bars. The last section has no known end, and is left out.

    A section runs from the bar line nearest to its first note to that of the next section; for an entry within an
    eighth of a bar of mid-bar, either bar line will do. If more than two silent bars follow it, it may end within two
    bars of its last note.
    """
    if not _barred(song):
        return Ratio()
    bars = list(song.bars())
    edges = [bar.onset for bar in bars] + [bars[-1].onset + bars[-1].duration]
    ticks = [(lines[0].notes[0].onset, lines[-1].notes[-1].end) for lines in song.sections]
    regular = []
    for (start, end), (following, _) in pairwise(np.interp(ticks, edges, range(len(edges))).tolist()):
        stops = _bar_lines(following)
        if following - end > _INTERLUDE:
            stops |= set(range(round(end), math.floor(end + _INTERLUDE) + 1))
        regular.append(any(stop - first in _REGULAR for stop in stops for first in _bar_lines(start)))
    return Ratio.of(regular)


def chord_tones(song: Song) -> Ratio:
    """Return the share of prominent notes that belong to the chord under them. It is empty without chords.

    A note is prominent if it is heard on the downbeat or the middle of the bar, or lasts a beat or more. A note that
    anticipates a beat takes that beat's chord.
    """
    changes, fits = [chord.onset for chord in song.chords], []
    for line in _barred(song):
        for note, tick in zip(line.notes, beats.heard_ticks(song, [x.onset for x in line.notes]), strict=True):
            long = note.duration >= song.locate(tick)[0].beat_ticks(song.ticks_per_quarter)
            index = bisect_right(changes, tick) - 1
            harmony = parse_chord(song.chords[index].symbol) if index >= 0 else None
            if harmony and (long or song.strength(tick) >= beats.STRONG_BEAT):
                fits.append(note.pitch % 12 in harmony.pitch_classes)
    return Ratio.of(fits)


def _barred(song: Song) -> list[Line]:
    """Return the lines of a song that has a melody, or none if its metre is unknown."""
    require_notes(song)
    return song.lines if song.meters else []


def _same_tune(song: Song, first: Line, second: Line) -> bool:
    notes = np.array([[(x.notes[0].onset, x.notes[0].pitch) for x in line.syllables] for line in (first, second)])
    delays, shifts = (notes[0] - notes[1]).T
    pitches = np.unique(shifts, return_counts=True)[1].max() / len(shifts)
    steps = np.mean(4 * np.abs(np.diff(delays)) <= song.ticks_per_quarter)
    return bool(min(pitches, steps) >= _CLOSE_VARIANT)


def _rhythm(song: Song, line: Line) -> set[int]:
    ticks = [beats.rounded(song, syllable.notes[0].onset) for syllable in line.syllables]
    meter, position = song.locate(ticks[0])
    bar = meter.bar_ticks(song.ticks_per_quarter)
    return {tick - ticks[0] + position - bar * (2 * position >= bar) for tick in ticks}


def _bar_lines(place: float) -> set[int]:
    """Return the bar lines that an entry, counted in bars, may belong to."""
    return {math.floor(place + 0.375), math.floor(place + 0.625)}
