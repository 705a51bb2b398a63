"""What the harmoniser knows of a song, as arrays with a row for each slot.

A slot is half a bar, or a whole bar if it has an odd number of beats. Pitch classes count from the slot's tonic.
"""

from bisect import bisect
from dataclasses import dataclass

import numpy as np

from mmsong.arrange.form import Form, profiles
from mmsong.song import Key, Song
from mmsong.song.key import find_key

STATES = 24
"""A chord is a triad: states 0 to 11 are major on each degree above the tonic, and 12 to 23 are minor."""
ROOTS, MINOR = np.arange(STATES) % 12, np.arange(STATES) // 12
TRIADS = np.array([np.isin((np.arange(12) - x % 12) % 12, (0, 4 - x // 12, 7)) for x in range(STATES)], float)
"""The pitch classes of each state, shape (24, 12)."""

_LABELS = ("verse", "prechorus", "chorus", "bridge")


@dataclass(frozen=True, slots=True)
class Slots:
    """The first tick of each slot and the end of the last (`edges`), and each slot's bar index and key."""

    edges: list[int]
    bars: np.ndarray
    keys: list[Key]

    @property
    def minor(self) -> np.ndarray:
        """For each slot, 1 in a minor key and 0 in a major one."""
        return np.array([key.minor for key in self.keys], int)

    def from_tonic(self, profile: np.ndarray) -> np.ndarray:
        """Rotate each row of a (slots, 12) array so that column 0 is that slot's tonic."""
        tonics = np.array([key.tonic for key in self.keys])
        return np.take_along_axis(profile, (np.arange(12) + tonics[:, None]) % 12, axis=1)


@dataclass(frozen=True, slots=True)
class Features:
    """The model's inputs.

    `tones` holds pitch-class profiles of the melody, which are weighed against each chord's root. `context` is
    weighed against each chord's degree in the key. `stay` is weighed for keeping the previous slot's chord.
    """

    tones: np.ndarray
    context: np.ndarray
    stay: np.ndarray
    minor: np.ndarray


def find_slots(song: Song, form: Form) -> Slots:
    """Cut the bars into slots. A song without a key gets the one that its notes suggest."""
    edges, bars, keys = [], [], song.keys or [find_key(song)]
    for index, bar in enumerate(form.bars):
        halves = bar.duration % (2 * bar.meter.beat_ticks(song.ticks_per_quarter)) == 0
        edges += [bar.onset, bar.onset + bar.duration // 2][: 1 + halves]
        bars += [index] * (1 + halves)
    changes = [key.onset for key in keys[1:]]
    end = form.bars[-1].onset + form.bars[-1].duration
    return Slots([*edges, end], np.array(bars), [keys[bisect(changes, tick)] for tick in edges])


def extract(song: Song, form: Form, slots: Slots) -> Features:
    """Describe each slot's melody and its place in the bar, the line and the section."""
    count, eighth = len(slots.bars), song.ticks_per_quarter // 2
    held = slots.from_tonic(profiles(form.melody, slots.edges))
    accented, final = np.zeros((2, count, 12))
    onsets, line_starts = np.zeros((2, count))
    firsts, lasts = ({id(line.notes[end]) for line in song.lines if line.notes} for end in (0, -1))
    for note in form.melody:
        # A note that starts up to an eighth early and is held across the slot's edge is heard in that slot.
        index = bisect(slots.edges, min(note.onset + eighth, note.end - 1), hi=count) - 1
        onsets[index] += 1
        line_starts[index] += id(note) in firsts
        accented[index, note.pitch % 12] += note.onset <= slots.edges[index]
        final[index, note.pitch % 12] += id(note) in lasts
    accented, final = slots.from_tonic(accented), slots.from_tonic(final)

    before, after = _shifted(held, 1), _shifted(held, -1)
    mid_bar = np.diff(slots.bars, prepend=-1) == 0
    partner = np.where(mid_bar[:, None], before, after * _shifted(mid_bar, -1)[:, None])
    near = sum(_shifted(held, step) for step in (-3, -2, 2, 3)) / 4
    tones = np.hstack([held, held**0.5, accented, final, partner, before, after, near])

    since, until, labels = np.zeros(count, int), np.full(count, 99), np.zeros((count, len(_LABELS)))
    for span, label in form.sections:
        inside = (slots.bars >= span.start) & (slots.bars < span.stop)
        since[inside], until[inside] = slots.bars[inside] - span.start, span.stop - 1 - slots.bars[inside]
        labels[inside] = [label == name for name in _LABELS]
    silent, ones = ~held.any(axis=1), np.ones(count)
    places = [ones, mid_bar, silent, since == 0, until == 0, until == 1, *(since % 4 == bar for bar in range(4))]
    places += [since % 8 == 7, (until == 0) & mid_bar, final.any(axis=1), line_starts > 0]
    whole = np.tile((held.sum(axis=0) / max(held.sum(), 1e-9)) ** 0.5, (count, 1))
    context = np.column_stack([*places, labels, held**0.5, partner**0.5, whole])

    seconds = np.log(np.diff(slots.edges) / song.ticks_per_quarter * 60 / (song.tempos[0].bpm if song.tempos else 100))
    density = np.log(max(onsets.sum(), 1) / max(1, (~silent).sum())) * ones
    lines = [mid_bar, ~mid_bar & (since % 2 == 1), ~mid_bar & (since % 4 == 0), ~mid_bar & (since == 0)]
    pace = np.column_stack([ones, seconds.clip(-1, 1), density - 1, silent, accented.any(axis=1), final.any(axis=1)])
    stay = np.column_stack([*lines, pace, pace * mid_bar[:, None], (held * before).sum(axis=1) ** 0.5, onsets == 0])
    by_mode = np.hstack([context * (slots.minor == mode)[:, None] for mode in (0, 1)])
    return Features(tones, by_mode, stay, slots.minor)


def accompaniment_fit(song: Song, slots: Slots) -> np.ndarray:
    """Score each triad against the accompaniment's notes and its bass, shape (slots, 24). A silent slot scores 0."""
    notes = [note for track in song.accompaniment if not track.drums and not track.vocal for note in track.notes]
    low = sorted(note.pitch for note in notes)[len(notes) // 4] if notes else 0
    sounding, bass = (
        slots.from_tonic(found / np.maximum(found.sum(axis=1, keepdims=True), 1e-9))
        for found in (profiles(notes, slots.edges), profiles([x for x in notes if x.pitch <= low], slots.edges))
    )
    return sounding**0.5 @ TRIADS.T + 0.3 * bass[:, ROOTS]


def _shifted(rows: np.ndarray, steps: int) -> np.ndarray:
    """Move the rows later by some steps, and fill with zeros."""
    moved = np.roll(rows, steps, axis=0)
    moved[slice(steps) if steps > 0 else slice(steps, None)] = 0
    return moved
