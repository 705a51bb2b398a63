"""Turns a song into the lyric model's input arrays, for training, scoring and writing alike.

A text is a prompt and then lines, each led by a line break. Each position also has a *cue*: the features of the slots
(the notes of one syllable) around the next one, and the count of slots left. A cue depends only on the melody and on
the syllables so far, so it reveals nothing about the next token.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from mmsong.lyrics.tokenizer import EncodedLine
from mmsong.song import Line, Song
from mmsong.song.beats import heard_weights
from mmsong.tokenizers import octuple
from mmsong.tokenizers.octuple import Integers

Floats = NDArray[np.float16]
Encode = Callable[[Sequence[Integers]], list[Floats]]
"""A function that gives the shared encoder's states for windows of notes."""

IGNORED = -100
FEATURES = 18
"""How many numbers describe a slot, beside the encoder's state."""
MAX_LEFT = 16
"""Counts of syllables left are not told apart above this."""
AROUND = (-1, 0, 1, 2, 3)
"""The slots that a cue describes, counted from the next to be sung."""


@dataclass(frozen=True)
class Phrase:
    """A line's melody, by slot. `strengths` are the metrical weights as heard, or all 0 without a metre.

    `intervals` are the semitones into each slot, and `rests` whether a rest of an eighth or more comes before it.
    `vectors` (slots, `FEATURES` + the encoder's width) are for the model; without them it is told only the count.
    """

    strengths: list[int]
    intervals: list[int]
    rests: list[bool]
    vectors: Floats | None = None

    @classmethod
    def silent(cls, slots: int) -> "Phrase":
        """Make a phrase that has only a count of slots."""
        return cls([0] * slots, [0] * slots, [False] * slots)

    def __len__(self) -> int:
        return len(self.strengths)

    @property
    def peaks(self) -> list[int]:
        """For each slot, how many of its two neighbours are weaker. One at an end counts its only neighbour twice."""
        around = np.pad(self.strengths, 1, mode="reflect")
        return ((around[1:-1] > around[:-2]).astype(int) + (around[1:-1] > around[2:])).tolist()


@dataclass(frozen=True)
class Passage:
    """A prompt and consecutive lines, after the MLG report's `prefix` if there is one.

    The loss leaves out the first `given` lines. Each of the `hinted` lines is led by a line that names its last word.
    A passage that is not `cued` is plain text, in which the model must see for itself where a line ends.
    """

    prompt: list[int]
    lines: list[EncodedLine]
    phrases: list[Phrase]
    prefix: Floats | None = None
    given: int = 0
    hinted: Collection[int] = ()
    cued: bool = True

    def __len__(self) -> int:
        notes = 0 if self.prefix is None else len(self.prefix)
        return notes + len(self.prompt) + sum(len(x.ids + x.heading) for x in self.lines) + 3 * len(self.hinted)


def phrases(song: Song, encode: Encode | None = None, window: int = 126) -> list[Phrase]:
    """Describe the melody of each line. The encoder reads up to `window` notes at once; without it, no `vectors`."""
    found = [_phrase(song, line) for line in song.lines]
    if encode is None:
        return found
    return [
        replace(phrase, vectors=np.hstack([_features(song, line, phrase), states]))
        for line, phrase, states in zip(song.lines, found, _line_states(song, encode, window), strict=True)
    ]


def context_starts(slots: Sequence[int], context: int) -> list[int]:
    """Return for each line the first line of its context.

    The text grows until a line would take it past `context` syllables, and then keeps at most half of that.
    """
    starts, start = [], 0
    for index in range(len(slots)):
        if sum(slots[start : index + 1]) > context:
            while sum(slots[start:index]) > max(0, min(context // 2, context - slots[index])):
                start += 1
        starts.append(start)
    return starts


def split(whole: Passage, context: int) -> list[Passage]:
    """Cut a passage into parts that fit the context. The lines that a part shares with the last are `given`."""
    starts, passages = context_starts([len(phrase) for phrase in whole.phrases], context), []
    for start, group in groupby(range(len(starts)), starts.__getitem__):
        indices = list(group)
        part = slice(start, indices[-1] + 1)
        passages.append(replace(whole, lines=whole.lines[part], phrases=whole.phrases[part], given=indices[0] - start))
    return passages


def describe(tunes: Sequence[Phrase]) -> dict[str, np.ndarray]:
    """Build the inputs of `MelodyConditioner`: a row for every count of sung syllables in each phrase."""
    vectors = [phrase.vectors for phrase in tunes if phrase.vectors is not None]
    around, left, first = [np.zeros((0, len(AROUND)), int)], [], 1
    for phrase in tunes:
        slots = np.arange(len(phrase) + 1)[:, None] + AROUND
        heard = 0 if phrase.vectors is None else len(phrase)
        around.append(np.where((slots >= 0) & (slots < heard), first + slots, 0))
        left += [min(count, MAX_LEFT) for count in range(len(phrase), -1, -1)]
        first += heard
    return {
        "slots": _stacked(vectors),
        "around": np.vstack(around),
        "left": np.array(left, int),
    }


def collate(passages: Sequence[Passage], row: int, hint: int = 0) -> dict[str, np.ndarray]:
    """Build the arguments of `LyricNetwork.forward`: passages packed into rows, with labels on the lyric's tokens.

    Passages share a row up to `row` positions. `hint` is the token that opens a hint.
    An id below 0 stands for the next of the `prefix` states.
    """
    rows: list[list[tuple[int, int, int, int]]] = [[]]
    first = 1
    for passage in passages:
        notes = 0 if passage.prefix is None else len(passage.prefix)
        items = [(token, 0, IGNORED) for token in [-1] * notes + passage.prompt]
        for index, (line, phrase) in enumerate(zip(passage.lines, passage.phrases, strict=True)):
            items += [(token, 0, IGNORED) for token in line.heading]
            if index in passage.hinted:
                items += [(line.ids[0], first * passage.cued, IGNORED), (hint, 0, line.last), (line.last, 0, IGNORED)]
            labels = [*line.ids[1:], line.ids[0]] if index >= passage.given else [IGNORED] * len(line.ids)
            cues = [(first + min(sung, len(phrase))) * passage.cued for sung in line.sung]
            items += zip(line.ids, cues, labels, strict=True)
            first += len(phrase) + 1
        if rows[-1] and len(rows[-1]) + len(items) > row:
            rows.append([])
        rows[-1] += [(position, *item) for position, item in enumerate(items)]
    width = max(map(len, rows))
    table = np.array([items + [(0, 0, 0, IGNORED)] * (width - len(items)) for items in rows])
    positions, ids, cue_rows, targets = table.transpose(2, 0, 1)
    return {
        "input_ids": ids,
        "positions": positions,
        "cue_rows": cue_rows,
        "labels": targets,
        "prefix": _stacked([passage.prefix for passage in passages if passage.prefix is not None]),
        **describe([phrase for passage in passages for phrase in passage.phrases]),
    }


def _stacked(arrays: list[Floats]) -> np.ndarray:
    return np.vstack(arrays or [np.zeros((0, 0), np.float16)]).astype(np.float32)


def _phrase(song: Song, line: Line) -> Phrase:
    slots = [syllable.notes for syllable in line.syllables]
    return Phrase(
        heard_weights(song, line) if song.meters else [0] * len(slots),
        [0, *(b[0].pitch - a[-1].pitch for a, b in pairwise(slots))],
        [False, *(2 * (b[0].onset - a[-1].end) >= song.ticks_per_quarter for a, b in pairwise(slots))],
    )


def _features(song: Song, line: Line, phrase: Phrase) -> Floats:
    slots = [syllable.notes for syllable in line.syllables]
    spans = np.log2(np.diff([*(notes[0].onset for notes in slots), slots[-1][-1].end]) / song.ticks_per_quarter)
    pitches, intervals = np.array([notes[0].pitch for notes in slots]), np.array(phrase.intervals)
    metre = np.hstack([np.eye(6)[phrase.strengths], np.eye(3)[phrase.peaks]]) * bool(song.meters)
    columns = [
        np.ones(len(slots)),
        spans / 2,
        spans - np.median(spans),
        np.diff(spans, prepend=spans[0]),
        phrase.rests,
        [len(notes) > 1 for notes in slots],
        intervals / 5,
        np.sign(intervals),
        (pitches - pitches.mean()) / 5,
    ]
    return np.column_stack([metre, *columns]).clip(-3, 3).astype(np.float16)


def _line_states(song: Song, encode: Encode, size: int) -> list[Floats]:
    """Encode all the notes of each line's bars, and return the state of each slot's first note."""
    tuples = octuple.encode(song)
    bars = np.ascontiguousarray(tuples.values[:, octuple.BAR])
    first_notes = np.cumsum([0, *(len(syllable.notes) for syllable in song.syllables)])
    windows: list[Integers] = []
    places, slot = [], 0
    for line in song.lines:
        rows = tuples.melody[first_notes[slot : slot + len(line.syllables)]]
        slot += len(rows)
        start, stop = np.searchsorted(bars, [bars[rows].min(), bars[rows].max() + 1])
        values = tuples.values[start:stop].copy()
        values[:, octuple.BAR] -= bars[start]
        notes: dict[int, tuple[int, int]] = {}
        for window in octuple.windows(values, size):
            if inside := [row for row in (rows - start).tolist() if window.start <= row < window.stop]:
                notes |= {row: (len(windows), 1 + row - window.start) for row in inside}
                windows.append(window.ids)
        places.append([notes[row] for row in (rows - start).tolist()])
    states = encode(windows)
    return [np.stack([states[window][row] for window, row in line]) for line in places]
