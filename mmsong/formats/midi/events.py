"""The bytes of a Standard MIDI File to timed events, and back.

Payloads stay bytes. mido interprets each one as it reads, so it refuses real songs over one bad key
signature or running status after SysEx; here an event that nobody looks at is carried as it is.
"""

import struct
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from mmsong.errors import MmsongError
from mmsong.song.validation import MAX_NOTES, check_limit

MAX_EVENTS = 2_000_000
MAX_MIDI_BYTES = 16 * 2**20

NOTE_OFF, NOTE_ON, CONTROL, PROGRAM, AFTERTOUCH, BEND, SYSEX = 0x80, 0x90, 0xB0, 0xC0, 0xD0, 0xE0, 0xF0
META = 0xFF00
TEXT, COPYRIGHT, TRACK_NAME, LYRIC, MARKER, PORT, END, TEMPO, METER, KEY, PRIVATE = (
    META + kind for kind in (0x01, 0x02, 0x03, 0x05, 0x06, 0x21, 0x2F, 0x51, 0x58, 0x59, 0x7F)
)
DRUM_CHANNEL = 9


class Event(NamedTuple):
    """`status` is the status byte, channel included, or `META` plus the type of a meta event."""

    tick: int
    status: int
    data: bytes


@dataclass(slots=True)
class Sequence:
    """A file's tracks, each in time order. `type` is 0 or 1."""

    ticks_per_quarter: int
    tracks: list[list[Event]]
    type: int = 1


def parse(data: bytes) -> Sequence:
    """Parse a MIDI file, which may be wrapped in RIFF (`.rmi`) or follow a MacBinary header."""
    check_limit(len(data), MAX_MIDI_BYTES, "bytes of MIDI")
    position = data.find(b"MThd\0\0\0")
    if position < 0 or (position not in (0, 128) and not data.startswith(b"RIFF")):
        raise MmsongError("it is not a MIDI file (it does not start with MThd). Export the song as MIDI again.")
    if len(data) < position + 14:
        raise MmsongError("the file is cut short in its header. Copy or export it again.")
    size, kind, count, division = struct.unpack_from(">IHHH", data, position + 4)
    if kind > 1:
        raise MmsongError(f"it is a type {kind} MIDI file, whose tracks are not one song. Export it as type 0 or 1.")
    if not 0 < division < 0x8000:
        raise MmsongError("its time is not counted in beats (SMPTE timing). Export it with ticks per quarter note.")
    sequence, budget = Sequence(division, [], kind), Counter[str]()
    position += 8 + size
    while len(sequence.tracks) < count:
        position = data.find(b"MTrk", position)
        if position < 0:
            raise MmsongError(
                f"the file is cut short: it has {len(sequence.tracks)} of its {count} tracks. Copy or export it again."
            )
        start, position = position + 8, position + 8 + int.from_bytes(data[position + 4 : position + 8])
        try:
            events = _parse_track(data[start:position], budget)
            if position > len(data) and not (events and events[-1].status == END):
                raise IndexError
        except IndexError:
            number = len(sequence.tracks) + 1
            raise MmsongError(f"track {number} is cut short or damaged. Copy or export the file again.") from None
        sequence.tracks.append(events)
    return sequence


def _number(data: bytes, position: int) -> tuple[int, int]:
    """Return a variable-length number, and the position after it."""
    value = 0
    for end in range(position, position + 4):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise IndexError


def _parse_track(data: bytes, budget: Counter[str]) -> list[Event]:
    """Parse a track's events. Raise IndexError where the bytes are not events."""
    events: list[Event] = []
    position = tick = running = 0
    while position < len(data):
        delta, position = _number(data, position) if data[position] > 0x7F else (data[position], position + 1)
        tick += delta
        status = data[position] if data[position] > 0x7F else running
        position += data[position] > 0x7F
        if status == 0xFF:
            status = META + data[position]
            size, position = _number(data, position + 1)
        elif status in (SYSEX, 0xF7):
            size, position = _number(data, position)
        elif NOTE_OFF <= status < SYSEX:
            running, size = status, 1 if PROGRAM <= status < BEND else 2
        else:
            raise IndexError
        if position + size > len(data):
            raise IndexError
        events.append(Event(tick, status, data[position : position + size]))
        position += size
        budget["events"] += 1
        budget["notes"] += status & 0xFFF0 == NOTE_ON and data[position - 1] > 0
        if budget["events"] > MAX_EVENTS or budget["notes"] > MAX_NOTES:
            check_limit(budget["notes"], MAX_NOTES, "notes")
            check_limit(budget["events"], MAX_EVENTS, "MIDI events")
        if status == END:
            break
    return events


def _number_bytes(value: int) -> bytes:
    if value >= 2**28:
        raise MmsongError("a silence is longer than MIDI can hold. Shorten it, or write another format.")
    groups = [value & 0x7F]
    while value := value >> 7:
        groups.append(value & 0x7F | 0x80)
    return bytes(reversed(groups))


def serialise(sequence: Sequence) -> bytes:
    """Return a file's bytes. Each track is put in time order, with the events of one tick as given."""
    chunks = [b"MThd", struct.pack(">IHHH", 6, sequence.type, len(sequence.tracks), sequence.ticks_per_quarter)]
    for track in sequence.tracks:
        end = Event(max((event.tick for event in track), default=0), END, b"")
        body, last = bytearray(), 0
        for tick, status, data in [*sorted((e for e in track if e.status != END), key=lambda e: e.tick), end]:
            body += _number_bytes(tick - last) + status.to_bytes(1 + (status >= META))
            body += (_number_bytes(len(data)) if status >= SYSEX else b"") + data
            last = tick
        chunks += [b"MTrk", struct.pack(">I", len(body)), bytes(body)]
    return b"".join(chunks)
