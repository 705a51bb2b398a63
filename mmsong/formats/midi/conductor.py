"""Tempos, metres and keys, from events and to them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from mmsong.errors import MmsongError
from mmsong.formats.midi.events import KEY, METER, TEMPO, Event, Sequence
from mmsong.formats.signatures import has_default_signature, pitch_class_times
from mmsong.song import Key, Meter, Song, Tempo

_Change = TypeVar("_Change", Tempo, Meter, Key)
_MINUTE = 60_000_000  # microseconds


def changes(found: Iterable[_Change]) -> list[_Change]:
    """Sort changes by time, keep the last of each tick, and drop those that change nothing."""
    kept: list[_Change] = []
    for onset, change in sorted({change.onset: change for change in found}.items()):
        if not kept or replace(kept[-1], onset=onset) != change:
            kept.append(change)
    return kept


def _bpm(microseconds: int) -> float:
    """Return the roundest tempo that is stored as this many microseconds a quarter: 90, not 89.99995."""
    tempos = (round(_MINUTE / microseconds, digits) for digits in range(12))
    return next(bpm for bpm in tempos if round(_MINUTE / bpm) == microseconds)


def read_conductor(sequence: Sequence, song: Song) -> None:
    """Set a song's tempos, metres and keys. Events with impossible values are passed over."""
    tempos, meters, keys = [], [Meter()], []
    for tick, status, data in (event for track in sequence.tracks for event in track if event.status >= TEMPO):
        if status == TEMPO and len(data) == 3 and any(data):
            tempos.append(Tempo(_bpm(int.from_bytes(data)), tick))
        elif status == METER and len(data) >= 2 and data[0] and data[1] <= 7:
            meters.append(Meter(data[0], 2 ** data[1], tick))
        elif status == KEY and len(data) == 2 and data[1] <= 1:
            keys.append(Key(int.from_bytes(data[:1], signed=True), bool(data[1]), tick))
    song.tempos, song.meters = changes(tempos), changes(meters)
    song.keys = changes(key for key in keys if abs(key.fifths) <= 7)


def doubt_keys(song: Song) -> None:
    """Allow for sequencers that write C major when nobody set a key, and major for every signature.

    A lone C major is dropped if another signature holds more of the notes or they suggest another key. So is
    any key that gives way to another before the first note.
    """
    starts = [notes[0].onset for notes in (song.notes, *(track.notes for track in song.accompaniment)) if notes]
    early = sum(key.onset <= min(starts, default=0) for key in song.keys)
    if early:
        song.keys[:early] = [replace(song.keys[early - 1], onset=0)]
    if [(key.fifths, key.minor) for key in song.keys] == [(0, False)]:
        time = pitch_class_times(song)
        held = [sum(time[pitch] for pitch in Key(fifths).scale) for fifths in range(12)]
        if held[0] < max(held) or has_default_signature(song):
            song.keys = []
    if song.keys and not any(key.minor for key in song.keys):
        song.guessed.add("mode")


def conductor_events(song: Song) -> list[Event]:
    """Return the events for a song's tempos, metres and keys."""
    events = []
    for tempo in song.tempos:
        microseconds = round(_MINUTE / max(tempo.bpm, 1))
        if not 0 < microseconds < 2**24:
            raise MmsongError(f"MIDI cannot hold a tempo of {tempo.bpm:g}. Give one of 4 or more quarters a minute.")
        events.append(Event(tempo.onset, TEMPO, microseconds.to_bytes(3)))
    for meter in song.meters:
        data = [meter.numerator, meter.denominator.bit_length() - 1, meter.beat_ticks(24) % 256, 8]
        events.append(Event(meter.onset, METER, bytes(data)))
    return events + [Event(key.onset, KEY, bytes([key.fifths % 256, key.minor])) for key in song.keys]
