"""OctupleMIDI, with MusicBERT's own ids (Zeng et al., 2021): eight fields a note, all tracks merged.

A *value* is a field's number, and an *id* is its place in the one vocabulary that the fields share. `encode` gives
the values of a whole song, however long; `windows` cuts them into id sequences that the encoder can read.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmsong.errors import MmsongError
from mmsong.song import Line, Meter, Note, Song, Syllable, Tempo, Track
from mmsong.tokenizers.base import Tokenizer

Integers = NDArray[np.int64]

SIZES = {
    "bar": 256,
    "position": 128,
    "instrument": 129,
    "pitch": 256,
    "duration": 128,
    "velocity": 32,
    "meter": 254,
    "tempo": 49,
}
"""The fields in order, and how many values each has."""
BAR, POSITION, INSTRUMENT, PITCH, DURATION, VELOCITY, METER, TEMPO = range(8)
START, PAD, END, UNKNOWN = range(4)
FIRST_IDS = np.cumsum([4, *SIZES.values()])[:-1]
MASK = 4 + sum(SIZES.values())
VOCABULARY_SIZE = MASK + 1
STEPS_PER_QUARTER = 16
DRUMS = 128
"""The instrument of a drum track, and what is added to its pitches."""
MAX_NOTES = 1000
"""The most notes in one window."""

_DURATIONS = [16 * (2**tier - 1) + step * 2**tier for tier in range(8) for step in range(16)]
_METERS = [(numerator, 2**power) for power in range(7) for numerator in range(1, 2 * 2**power + 1)]


@dataclass(frozen=True)
class Octuple(Tokenizer):
    """The tokenizer for a song of up to 256 bars. For a longer one, use `encode` and `windows` of this module."""

    @property
    def vocabulary(self) -> list[str]:
        """The tokens in id order."""
        fields = [f"{name.title()}_{value}" for name, size in SIZES.items() for value in range(size)]
        return ["START", "PAD", "END", "UNKNOWN", *fields, "MASK"]

    def encode(self, song: Song) -> list[list[int]]:
        """Return eight ids for each note, between a start tuple and an end tuple."""
        values = encode(song).values
        if not len(values) or values[-1, BAR] >= SIZES["bar"]:
            raise MmsongError("the song must have notes, in at most 256 bars. Cut a longer one with octuple.windows.")
        return next(windows(values, len(values))).ids.tolist()

    def decode(self, ids: ArrayLike) -> Song:
        """Return a song with a track for each instrument. Ids mark no melody, so only a single voice becomes one."""
        rows = np.asarray(ids)
        values = rows[rows[:, BAR] > UNKNOWN] - FIRST_IDS
        solo = len(set(values[:, INSTRUMENT])) == 1 and len(np.unique(values[:, :INSTRUMENT], axis=0)) == len(values)
        return decode(Tuples(values, np.arange(len(values) * solo)))


@dataclass(frozen=True)
class Tuples:
    """A song's notes as sorted rows of eight values, in which bar numbers may pass 255.

    `melody[i]` is the row of `song.notes[i]`.
    """

    values: Integers
    melody: Integers


@dataclass(frozen=True)
class Window:
    """Rows `start` to `stop` as ids, between a start and an end tuple, with bars counted from `first_bar`."""

    start: int
    stop: int
    first_bar: int
    ids: Integers

    @property
    def values(self) -> Integers:
        """The rows that it was made from."""
        values = self.ids[1:-1] - FIRST_IDS
        values[:, BAR] += self.first_bar
        return values


def encode_duration(steps: Integers) -> Integers:
    """Return the bins of durations. Bins double in width after every sixteen, and the last takes all that is longer."""
    return np.searchsorted(_DURATIONS, steps, side="right") - 1


def decode_duration(value: int) -> int:
    """Return the shortest duration in a bin, in steps."""
    return _DURATIONS[value]


def encode_meter(meter: Meter) -> int:
    """Return the value of a metre. A bar of more than two whole notes is cut into equal parts."""
    numerator, denominator = meter.numerator, meter.denominator
    while denominator > 64:
        numerator, denominator = (numerator + 1) // 2, denominator // 2
    while numerator > 2 * denominator:
        numerator //= next(factor for factor in range(2, numerator + 1) if numerator % factor == 0)
    return 2 * (denominator - 1) + numerator - 1


def encode_tempo(bpm: float) -> int:
    """Return the value of a tempo: twelve to a doubling, from 16 to 256 quarter notes a minute."""
    return round(12 * math.log2(min(max(bpm, 16), 256) / 16))


def encode(song: Song) -> Tuples:
    """Return a row for every note of the melody and the accompaniment. The defaults are 4/4 and 120 bpm."""

    def step(tick: int) -> int:
        return round(tick * STEPS_PER_QUARTER / song.ticks_per_quarter)

    tracks = [Track(song.notes, program=song.program), *song.accompaniment]
    notes, counts = [note for track in tracks for note in track.notes], [len(track.notes) for track in tracks]
    onsets, durations, pitches, velocities = (
        np.fromiter(map(attrgetter(name), notes), np.int64, len(notes))
        for name in ("onset", "duration", "pitch", "velocity")
    )
    steps, ends = np.rint(np.stack([onsets, onsets + durations]) * STEPS_PER_QUARTER / song.ticks_per_quarter).astype(
        int
    )
    fields = [
        np.repeat([DRUMS if track.drums else track.program for track in tracks], counts),
        pitches + np.repeat([DRUMS * track.drums for track in tracks], counts),
        encode_duration(ends - steps),
        velocities // 4,
    ]
    meters = [(step(meter.onset), encode_meter(meter)) for meter in (Meter(), *song.meters)]
    tempos = [(step(tempo.onset), encode_tempo(tempo.bpm)) for tempo in (Tempo(120), *song.tempos)]
    start, first_bar, length = _in_force(_grids(meters), steps)
    bars, positions = np.divmod(steps - start, length)
    values = np.stack(
        [first_bar + bars, positions, *fields, _in_force(meters, steps)[1], _in_force(tempos, steps)[1]], axis=1
    )
    # The step settles every other field, so one number orders the rows.
    order = np.argsort(reduce(lambda key, field: key << 8 | field, fields, steps), kind="stable")
    rows = np.empty_like(order)
    rows[order] = np.arange(len(order))
    return Tuples(values[order], rows[: counts[0]])


def _bar_steps(meter: int) -> int:
    numerator, denominator = _METERS[meter]
    return 4 * STEPS_PER_QUARTER * numerator // denominator


def _grids(meters: list[tuple[int, int]]) -> list[tuple[int, int, int]]:
    """Return runs of equal bars, as (first step, first bar, steps a bar). A change within a bar waits for the next."""
    grids = [(0, 0, 1)]
    for step, meter in meters:
        start, first_bar, length = grids[-1]
        bars = max(0, math.ceil((step - start) / length))
        grids.append((start + bars * length, first_bar + bars, _bar_steps(meter)))
    return grids


def _in_force(changes: list[tuple[int, int]] | list[tuple[int, int, int]], steps: Integers) -> Integers:
    """Return a column for each step, which holds the last change at or before that step."""
    table = np.array(changes, dtype=np.int64)
    return table[np.searchsorted(table[:, 0], steps, side="right") - 1].T


def windows(values: Integers, size: int = MAX_NOTES) -> Iterator[Window]:
    """Cut rows into windows of at most `size` notes and 256 bars, each row in exactly one; none without rows.

    A window keeps the song's bar numbers if it starts the song and they fit, and otherwise counts from its own first.
    """
    start = 0
    while start < len(values):
        rows = values[start : start + size].copy()
        first_bar = 0 if start == 0 and rows[0, BAR] < SIZES["bar"] else int(rows[0, BAR])
        rows[:, BAR] -= first_bar
        rows = rows[rows[:, BAR] < SIZES["bar"]]
        yield Window(start, start + len(rows), first_bar, np.vstack([[START] * 8, rows + FIRST_IDS, [END] * 8]))
        start += len(rows)


def decode(tuples: Tuples, ticks_per_quarter: int = 480) -> Song:
    """Return a song with a wordless melody in one line, and a track for each instrument of the other rows.

    Only notes carry the metre, so an empty bar takes that of the bar before it (at the start, of the first note).
    """
    song = Song(ticks_per_quarter=ticks_per_quarter)

    def ticks(steps: int) -> int:
        return round(steps * ticks_per_quarter / STEPS_PER_QUARTER)

    notes: list[Note] = []
    bar_start, last_bar, last_meter = 0, 0, None
    for bar, position, _, pitch, duration, velocity, meter, tempo in tuples.values.tolist():
        bar_start += (bar - last_bar) * _bar_steps(meter if last_meter is None else last_meter)
        if last_meter is None or (bar != last_bar and meter != last_meter):
            numerator, denominator = _METERS[meter]
            song.meters.append(Meter(numerator, denominator, ticks(bar_start) if notes else 0))
            last_meter = meter
        last_bar, onset, bpm = bar, ticks(bar_start + position), 16 * 2 ** (tempo / 12)
        if not notes or (bpm != song.tempos[-1].bpm and onset > song.tempos[-1].onset):
            song.tempos.append(Tempo(bpm, onset if notes else 0))
        notes.append(Note(onset, max(1, ticks(decode_duration(duration))), pitch % DRUMS, 4 * velocity + 2))

    instruments, melody = tuples.values[:, INSTRUMENT].tolist(), tuples.melody.tolist()
    if melody:
        song.lines = [Line([Syllable(notes=[note]) for note in _one_at_a_time([notes[row] for row in melody])])]
        song.program = instruments[melody[0]]
    tracks: dict[int, Track] = {}
    for row in sorted(set(range(len(notes))) - set(melody)):
        instrument = instruments[row]
        track = tracks.setdefault(instrument, Track(program=instrument % DRUMS, drums=instrument == DRUMS))
        track.notes.append(notes[row])
    song.accompaniment = list(tracks.values())
    return song


def _one_at_a_time(notes: list[Note]) -> list[Note]:
    """Delay each note that overlaps the one before it. Notes shorter than a step can share an onset."""
    for before, index in pairwise(range(len(notes))):
        note, delay = notes[index], notes[before].end - notes[index].onset
        if delay > 0:
            notes[index] = Note(note.onset + delay, max(1, note.duration - delay), note.pitch, note.velocity)
    return notes
