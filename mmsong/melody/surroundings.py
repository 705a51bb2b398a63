"""The conditions that depend on where in the song a token falls: its chord, its bar in the phrase, and its echo.

A line's *anchor* is the bar line nearest to its first note, and its *span* is the bars from there to the next line's
anchor. Its *echo* is an earlier line that it repeats or answers, moved by whole bars to lie over it. The model is
shown the echo's note at each moment, and learns how closely to follow it.

Times are in tokenizer steps, and pitches are transposed to the model's key.
"""

import math
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from statistics import fmean

from mmsong.melody.conditions import ABSENT, BAR_STEPS, class_of_pitch, clip, clock, time_of
from mmsong.song import Line, Note, Song
from mmsong.song.beats import anticipations
from mmsong.song.chords import parse_chord
from mmsong.tokenizers.remi_grammar import Cursor, Kind

_CHORD_TONES = ((0,), (4, 3, 5, 2), (7, 6, 8), (10, 11, 9))
"""The intervals that can be a chord's root, third, fifth and seventh, the likeliest first."""
_NO_CHORD = (ABSENT,) * len(_CHORD_TONES)
_ANSWER_COSTS = {2: 0.0, 1: 1.2, 4: 0.9, 3: 1.7}
"""The cost of answering the line so many lines back, in syllables of difference between the two lines."""
_REPEAT, _VARIANT = 0.9, 0.6
"""The least `likeness` at which a human line counts as a repeat, or as a variant, of an earlier one."""


class Relation(IntEnum):
    """How a line stands to its echo. The first two promise a likeness; the rest only say how far back the echo is."""

    REPEAT = 0
    VARIANT = 1
    ONE_BACK = 2
    TWO_BACK = 3
    THREE_BACK = 4
    FOUR_BACK = 5


@dataclass(frozen=True)
class Changes:
    """A song's chords: the step at which each starts, and its root, third, fifth and seventh as pitch classes.

    With `on_syllables`, as in a chord sheet, the onsets count syllables instead of steps.
    """

    onsets: Sequence[int] = ()
    tones: Sequence[tuple[int, ...]] = ()
    on_syllables: bool = False

    @classmethod
    def of(cls, song: Song, grid: int, shift: int) -> "Changes":
        """Read a song's chords at `grid` steps a quarter, transposed by `shift` semitones."""
        onsets = [round(chord.onset * grid / song.ticks_per_quarter) for chord in song.chords]
        return cls(onsets, [_tones(chord.symbol, shift) for chord in song.chords])

    def at(self, step: int) -> tuple[int, ...]:
        """Return the tones of the chord that sounds at a step. A tone that it lacks is `ABSENT`."""
        index = bisect_right(self.onsets, step)
        return self.tones[index - 1] if index else _NO_CHORD


@dataclass(frozen=True)
class Phrase:
    """Where a line lies: its anchor, the next line's anchor, and the anchor of its section's first line.

    `syncopation` is the share of its section's syllables that anticipate a beat.
    """

    anchor: int
    stop: int
    section: int
    syncopation: float


@dataclass(frozen=True)
class Surroundings:
    """What surrounds one line. `stop` is the number of syllables in the song up to the line's end."""

    stop: int
    changes: Changes = field(default_factory=Changes)
    phrase: Phrase | None = None
    echo: Line | None = None
    relation: Relation = Relation.REPEAT

    def conditions(self, cursor: Cursor) -> tuple[int, ...]:
        """Return the `clock`, `chord`, `bars` and `echo` conditions of the token that the cursor has just passed."""
        now, bar = time_of(cursor), cursor.bar_length
        if (moment := (now, cursor.syllable, bar)) not in self._moments:
            here, ahead = (cursor.syllable, 1) if self.changes.on_syllables else (now, cursor.grid)
            coming = self.changes.at(here + ahead)[:2]  # A note may anticipate the next chord.
            self._moments[moment] = *self.changes.at(here), *coming, *self._bars(cursor, now, bar)
        return clock(cursor, now, bar) + self._moments[moment] + self._echo(cursor, now, bar)

    @cached_property
    def _moments(self) -> dict[tuple[int, int, int], tuple[int, ...]]:
        """The `chord` and `bars` conditions found so far. Most tokens of most candidates share a few moments."""
        return {}

    def _bars(self, cursor: Cursor, now: int, bar: int) -> tuple[int, ...]:
        if not self.phrase:
            return (ABSENT,) * 5
        left, eighths = self.stop - cursor.syllable, (self.phrase.stop - now) * 2 // cursor.grid
        return (
            min((self.phrase.stop - self.phrase.anchor) // bar, 8),
            (now - self.phrase.section) // bar % 8,
            clip(eighths + 8, 56),
            clip(round(3 * math.log2(max(eighths, 1) / (left + 1))) + 6, 16),
            clip(round(20 * self.phrase.syncopation), 12),
        )

    @cached_property
    def _echo_notes(self) -> tuple[list[Note], list[int], list[int]]:
        """The echo's notes, their ends, and the number of its syllables that are left at each."""
        syllables = self.echo.syllables if self.echo else []
        notes = [note for syllable in syllables for note in syllable.notes]
        left = [len(syllables) - index for index, syllable in enumerate(syllables) for _ in syllable.notes]
        return notes, [note.end for note in notes], left

    def _echo(self, cursor: Cursor, now: int, bar: int) -> tuple[int, ...]:
        if not self.echo:
            return (ABSENT,) * 8
        (notes, ends, syllables_left), left = self._echo_notes, self.stop - cursor.syllable
        start = now if cursor.kind is Kind.BEAT and cursor.line_onset is None else cursor.line_onset
        if start is None:
            lag, drift = -((notes[0].onset - now) // bar) * bar, ABSENT
        else:
            lag, drift = (start - notes[0].onset + bar // 2) // bar * bar, ABSENT
            if cursor.line_onset is not None:
                sung = cursor.end - 1 if cursor.kind is Kind.BEAT else cursor.onset
                drift = clip(cursor.pitch - notes[min(bisect_right(ends, sung - lag), len(notes) - 1)].pitch + 7, 15)
        time = now - lag
        index = bisect_right(ends, time)
        if index == len(notes):
            return self.relation, drift, *(ABSENT,) * 6
        note = notes[index]
        return (
            self.relation,
            drift,
            class_of_pitch(note.pitch),
            clip(note.pitch - notes[index - 1].pitch + 12, 25) if index else ABSENT,
            (note.onset + lag - cursor.bar_start) % bar % BAR_STEPS,
            clip(-((time - note.onset) * 4 // cursor.grid) + 1 if note.onset >= time else 0, 18),
            min(note.end - max(note.onset, time), 96),
            clip(left - syllables_left[index] + 4, 9),
        )


def anchor(song: Song, line: Line) -> int:
    """Return the tick of the bar line that is nearest to a line's first note."""
    onset = line.notes[0].onset
    meter, position = song.locate(onset)
    bar = meter.bar_ticks(song.ticks_per_quarter)
    return onset - position + bar * (2 * position >= bar)


def syncopation(song: Song, lines: Sequence[Line]) -> float:
    """Return the share of some lines' syllables that anticipate a beat."""
    return fmean(early for line in lines for early in anticipations(song, line))


def find_answer(song: Song, index: int, skipped: Collection[int] = ()) -> tuple[int, Relation] | None:
    """Choose the recent line of its own section that a line is likeliest to answer. It needs only the words."""
    lines, costs = song.lines, {}
    for back in range(1, min(index, max(_ANSWER_COSTS)) + 1):
        if lines[index - back + 1].section_start:
            break
        if index - back not in skipped:
            costs[back] = _ANSWER_COSTS[back] + abs(len(lines[index].syllables) - len(lines[index - back].syllables))
    if not costs:
        return None
    back = min(costs, key=costs.__getitem__)
    return index - back, Relation(Relation.ONE_BACK + back - 1)


def measure_surroundings(song: Song, changes: Changes, words: Sequence[str]) -> list[Surroundings]:
    """Read each line's surroundings from a finished melody, whose lines have these `words`.

    A line echoes the most similar line of an earlier section or with the same words, if that is similar enough.
    """
    stop, found = 0, []
    anchors = [anchor(song, line) for line in song.lines]
    bar = song.locate(song.end)[0].bar_ticks(song.ticks_per_quarter)
    anchors.append(anchors[-1] + max(1, -((anchors[-1] - song.end) // bar)) * bar)
    shapes = [shape(line, at) for line, at in zip(song.lines, anchors, strict=False)]
    first, shares = 0, [share for lines in song.sections for share in [syncopation(song, lines)] * len(lines)]
    for index, line in enumerate(song.lines):
        stop, first = stop + len(line.syllables), index if line.section_start else first
        if not song.meters:
            found.append(Surroundings(stop))
            continue
        others = (other for other in range(index) if other < first or words[other] == words[index] != "")
        earlier = {other: likeness(shapes[index], shapes[other]) for other in others}
        source, alike = max(earlier.items(), key=lambda item: item[1], default=(0, 0.0))
        relation = Relation.REPEAT if alike >= _REPEAT else Relation.VARIANT
        echo = (source, relation) if alike >= _VARIANT else find_answer(song, index)
        phrase = Phrase(anchors[index], anchors[index + 1], anchors[first], shares[index])
        found.append(Surroundings(stop, changes, phrase, *((song.lines[echo[0]], echo[1]) if echo else ())))
    return found


def shape(line: Line, start: int) -> set[tuple[int, int]]:
    """Return a line's notes as pairs of the steps since `start` and the pitch."""
    return {(note.onset - start, note.pitch) for note in line.notes}


def likeness(first: set[tuple[int, int]], second: set[tuple[int, int]]) -> float:
    """Compare two shapes, from 0 to 1: the mean of the Dice coefficients of their onsets, and of their pairs."""
    onsets = {onset for onset, _ in first} & {onset for onset, _ in second}
    return (len(onsets) + len(first & second)) / (len(first) + len(second))


def _tones(symbol: str, shift: int) -> tuple[int, ...]:
    if not (chord := parse_chord(symbol)):
        return _NO_CHORD
    intervals = (next((x for x in options if x in chord.intervals), None) for options in _CHORD_TONES)
    return tuple(ABSENT if x is None else (chord.root + x + shift) % 12 for x in intervals)
