"""Lines, note lengths and sections for a melody whose source gives little more than its onsets."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mmsong.formats.infer_missing import complete
from mmsong.song import Song

_SHORT_LINE, _LONG_LINE = 4, 12
"""In syllables."""
_LONGEST_GAP = 6
"""Beats. A longer wait after a note is an instrumental passage, and does not lengthen the note."""


def phrased(song: Song, headers: Sequence[tuple[int, str]]) -> Song:
    """Return the song cut into lines, with sung note lengths and with sections.

    `headers` gives each section's first tick and label, in order. Singers come in before a section's first bar and
    finish after its last, so a line belongs to the section that holds its middle.
    """
    _sustain(song, legato_beats=1)
    song = complete(replace(song, guessed=song.guessed | {"lines"}))
    ticks, previous = [tick for tick, _ in headers], None
    for line in song.lines if headers else ():
        index = max(0, bisect(ticks, (line.notes[0].onset + line.notes[-1].end) // 2) - 1)
        line.section, line.section_start, previous = headers[index][1], index != previous, index
    _join_short_lines(song)
    _sustain(song, legato_beats=2)
    return song


def _join_short_lines(song: Song) -> None:
    """Join a short line to its neighbour, across the shortest waits first, while the two fit in two bars.

    Without words or rests to go by, the line finder also cuts at the pauses within a sung line.
    """
    waits = {id(b): b.notes[0].onset - a.notes[-1].onset for a, b in pairwise(song.lines) if not b.section_start}
    for mark in sorted(waits, key=waits.__getitem__):
        index = [*map(id, song.lines)].index(mark)
        first, second = song.lines[index - 1 : index + 1]
        counts = len(first.syllables), len(second.syllables)
        bar = song.locate(first.notes[0].onset)[0].bar_ticks(song.ticks_per_quarter)
        fits = second.notes[-1].onset - first.notes[0].onset < 2 * bar and waits[mark] <= bar // 2
        if fits and min(counts) <= _SHORT_LINE and sum(counts) <= _LONG_LINE:
            first.syllables += song.lines.pop(index).syllables


def _sustain(song: Song, legato_beats: int) -> None:
    """Lengthen the notes in place.

    A note is held to the next if that is in its line and at most `legato_beats` away, or in its word. Any other
    note lasts to the first beat past the middle of the gap, and leaves half a beat for a breath where it can.
    """
    places = [(line, x, index) for line in song.lines for x in line.syllables for index in range(len(x.notes))]
    for (line, syllable, index), following in pairwise([*places, None]):  # type: ignore[misc]
        note = syllable.notes[index]
        meter, position = song.locate(note.onset)
        beat = meter.beat_ticks(song.ticks_per_quarter)
        gap = following[1].notes[following[2]].onset - note.onset if following else _LONGEST_GAP * beat
        joined = index + 1 < len(syllable.notes) or not syllable.word_end
        if following and following[0] is line and gap <= (_LONGEST_GAP if joined else legato_beats) * beat:
            length = gap
        else:
            half = min(gap, _LONGEST_GAP * beat) // 2
            breath = beat // (3 if meter.compound else 2)
            length = min(half + -(position + half) % beat, gap - breath) if gap >= 2 * breath else gap
        syllable.notes[index] = replace(note, duration=max(note.duration, length))
