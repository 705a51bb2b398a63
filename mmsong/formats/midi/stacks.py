"""Several lyric events on one tick, as MuseScore exports every row of words under a note."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import groupby

from mmsong.errors import MmsongError
from mmsong.formats.midi.conductor import read_conductor
from mmsong.formats.midi.events import COPYRIGHT, END, LYRIC, NOTE_OFF, TRACK_NAME, Event, Sequence
from mmsong.formats.midi.streams import Stream, decode_events, is_sung
from mmsong.formats.rows import is_chord_row, is_reading_row
from mmsong.song import Chord, Song
from mmsong.song.validation import MAX_NOTES, check_limit

logger = logging.getLogger(__name__)

_REFRAIN = 4
"""This many syllables in a row with no other verse beside them are written once for all verses."""


@dataclass(slots=True)
class Stacks:
    """A stream's events as each verse sings them, and the chord symbols that stood among them."""

    verses: list[list[Event]]
    chords: list[Chord] = field(default_factory=list)


def read_stacks(stream: Stream, encoding: str | None) -> Stacks | None:
    """Divide a stream into its rows. Return None if it has only one."""
    stacks = [list(group) for _, group in groupby(filter(is_sung, stream.events), lambda event: event.tick)]
    stacked = [stack for stack in stacks if len(stack) > 1]
    if stream.status != LYRIC or len(stacked) < 2:
        return None
    decoded = decode_events(stream.events, encoding)
    text = {event: words.strip() for event, (_, words) in zip(stream.events, decoded, strict=True)}
    for row in (-1, 0):
        if is_chord_row([text[stack[row]] for stack in stacked]):
            chords = [Chord(text[stack[row]].strip("[]"), stack[row].tick) for stack in stacked]
            rest = _without(stream.events, {id(stack[row]) for stack in stacked})
            inner = read_stacks(replace(stream, events=rest), encoding)
            return Stacks(inner.verses if inner else [rest], chords)
    depth = Counter(map(len, stacked)).most_common(1)[0][0]
    if len(stacked) < max(4, len(stacks) / 4) or sum(len(x) > depth for x in stacked) > len(stacked) / 10:
        return None
    if is_reading_row([(text[stack[0]], text[stack[-1]]) for stack in stacked]):
        logger.info("Left out a second row of words that spells the first in Latin letters.")
        return Stacks([_without(stream.events, {id(event) for stack in stacked for event in stack[1:]})])
    return Stacks([_without(stream.events, {*map(id, others)}) for others in _unsung(stacks, depth)])


def _without(events: list[Event], ids: set[int]) -> list[Event]:
    return [event for event in events if id(event) not in ids]


def _unsung(stacks: list[list[Event]], depth: int) -> list[list[Event]]:
    """Return for each time through the file the events that are not sung then.

    A file whose repeats are already played out has every stack once for each verse, and is sung through once.
    """
    keys = [tuple(event.data for event in stack) for stack in stacks]
    times, seen = Counter(key for key in keys if len(key) > 1), Counter[tuple[bytes, ...]]()
    if sum(count >= len(key) for key, count in times.items()) >= 0.8 * len(times):
        others = []
        for key, stack in zip(keys, stacks, strict=True):
            row = seen[key] * len(stack) // max(times[key], len(stack))
            others += stack[:row] + stack[row + 1 :] if len(stack) > 1 else []
            seen[key] += 1
        return [others]
    runs = [(alone, list(run)) for alone, run in groupby(stacks, lambda stack: len(stack) == 1)]
    shared = {id(stack) for alone, run in runs if alone and len(run) >= _REFRAIN for stack in run}
    return [
        [event for stack in stacks if id(stack) not in shared for row, event in enumerate(stack) if row != verse]
        for verse in range(depth)
    ]


def pick_verse(stacks: Stacks | None, verse: int) -> list[Event] | None:
    """Return the events of one of several verses, counted from 1, or None if the file stacks none."""
    if not stacks or len(stacks.verses) == 1:
        return None
    if verse > len(stacks.verses):
        raise MmsongError(f"there is no verse {verse}: its verses end at {len(stacks.verses)}. Choose one of them.")
    return stacks.verses[verse - 1]


def write_out(sequence: Sequence, stream: Stream, verses: list[list[Event]]) -> tuple[Sequence, int]:
    """Play a file once for each verse, with that verse's words. Also return the ticks that one verse takes."""
    song = Song(ticks_per_quarter=sequence.ticks_per_quarter)
    read_conductor(sequence, song)
    notes = [event.tick for track in sequence.tracks for event in track if event.status & 0xFFE0 == NOTE_OFF]
    check_limit(len(notes) * len(verses) // 2, MAX_NOTES, "notes once its verses are written out")
    end = max([1, *notes, stream.events[-1].tick + 1])
    meter, position = song.locate(end)
    length = end + -position % meter.bar_ticks(sequence.ticks_per_quarter)
    tracks: list[list[Event]] = [[] for _ in sequence.tracks]
    for turn, verse in enumerate(verses):
        unsung = {*map(id, stream.events)} - {*map(id, verse)}
        once = (END, TRACK_NAME, COPYRIGHT) if turn else (END,)
        for track, events in zip(tracks, sequence.tracks, strict=True):
            kept = (event for event in _without(events, unsung) if event.status not in once)
            track += [event._replace(tick=min(event.tick, length) + turn * length) for event in kept]
    return replace(sequence, tracks=tracks), length
