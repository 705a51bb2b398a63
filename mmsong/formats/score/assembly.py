"""Building a `Score` from a typed format (ABC or Humdrum), whose notes are timed from the start of the piece."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TypeVar

from mmsong.formats.score.model import MAX_BARS, MAX_ROWS, TICKS, Measure, Part, Score, WrittenNote
from mmsong.song import ELISION, Key, Meter
from mmsong.song.validation import MAX_NOTES, check_limit

T = TypeVar("T")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def elide(parts: list[str]) -> str:
    """Join words that share a note. Loose punctuation stays with its neighbour, and control codes are removed."""
    text, sung = "", False
    for part in parts:
        part = _CONTROL.sub("", part)
        letters = any(map(str.isalnum, part))
        text += ELISION * (sung and letters) + part
        sung |= letters
    return text


def new_chord(onset: int, end: int, pitches: Iterable[int], voice: str) -> list[WrittenNote]:
    """Make the notes of a chord, from the top down."""
    ordered = sorted(set(pitches), reverse=True)
    return [WrittenNote(onset, end - onset, pitch, voice=voice, top=pitch == ordered[0]) for pitch in ordered]


def assemble(measures: list[Measure], parts: list[Part], keys: Mapping[int, Key]) -> Score:
    """Make a score of parts whose notes all stand in `bars[0]`. `keys` are by tick, and hold for every part."""
    check_limit(len(measures), MAX_BARS, "bars")
    check_limit(len(measures) * len(parts), MAX_NOTES, "bars in all its parts")
    starts = [0, *accumulate(measure.length for measure in measures[:-1])]
    for part in parts:
        notes, part.bars, part.keys = part.bars[0], [[] for _ in measures], [{} for _ in measures]
        add_changes(measures, part.keys, keys)
        open_words: dict[int, bool] = {}
        for note in notes:
            index = bisect_right(starts, note.onset) - 1
            note.onset -= starts[index]
            part.bars[index].append(note)
            for row, lyric in note.lyrics.items():
                if lyric.text is not None:
                    note.lyrics[row] = replace(lyric, continues=True) if open_words.get(row) else lyric
                    open_words[row] = not lyric.word_end
        check_limit(len(open_words), MAX_ROWS, "rows of words")
    if any(measure.meter for measure in measures):
        _find_downbeats(measures)
    return Score(measures, parts)


def add_changes(measures: Sequence[Measure], bars: Sequence[dict[int, T]], values: Mapping[int, T]) -> None:
    """Put values that are given by tick into the dict of the bar that each falls in."""
    starts = [0, *accumulate(measure.length for measure in measures)]
    for tick, value in sorted(values.items()):
        if (index := bisect_right(starts, tick) - 1) < len(bars):
            bars[index][tick - starts[index]] = value


def _find_downbeats(measures: list[Measure]) -> None:
    """Set each bar's `start`. People who type music leave out the rests around pickups and at the ends of strains.

    A pickup ends on a bar line, and the halves of a split bar make one bar. A short bar that closes a strain is
    filled with a rest. Any other bar of the wrong length gets a metre of its own.
    """
    filled, endings_start = 0, None
    for index, measure in enumerate(measures):
        length, signs, before = measure.length, measure.signs, measures[index - 1].signs
        following = measures[index + 1].length if index + 1 < len(measures) else 0
        meter = measure.meter or _fitted(length, Meter())
        full = meter.bar_ticks(TICKS)
        if signs.ending:  # Every ending starts where the first one did.
            further = before.ending_stop and not signs.forward and endings_start is not None
            filled = endings_start = (endings_start or 0) if further else filled
        if length % full == 0:
            start = 0
        elif filled and filled + length <= full:
            start = filled
        elif not following or length + following == full:
            start = 0
        elif not index:
            start = -length % full
        elif signs.times or (length < full and signs.double):
            start = 0
        elif length < full and (before.double or signs.forward or 3 * length <= full):
            start = full - length
        elif length < full and 3 * following <= full:
            start = 0
        else:
            meter, start = _fitted(length, meter), 0
        filled = (start + length) % full if meter == measure.meter else 0
        measure.meter, measure.start = meter, start


def _fitted(length: int, written: Meter) -> Meter:
    """Return the metre whose bar holds `length` ticks, in the written beat if possible."""
    denominator = written.denominator
    while denominator < 32 and length % (4 * TICKS // denominator):
        denominator *= 2
    numerator = -(-length // (4 * TICKS // denominator))
    return Meter(numerator, denominator) if numerator <= 255 else written
