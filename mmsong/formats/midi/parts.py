"""Events to parts: the notes of one channel in one track."""

from bisect import bisect_right
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass

from mmsong.errors import MmsongError
from mmsong.formats.charset import decode, detect
from mmsong.formats.midi.events import (
    CONTROL,
    COPYRIGHT,
    DRUM_CHANNEL,
    MARKER,
    NOTE_OFF,
    NOTE_ON,
    PORT,
    PROGRAM,
    TEXT,
    TRACK_NAME,
    Event,
    Sequence,
)
from mmsong.song import Note, Track

CHANNELS = [channel for channel in range(16) if channel != DRUM_CHANNEL]
_SILENCERS = (120, 123)  # All sound off, all notes off.


@dataclass(slots=True)
class Part:
    """`track` and `channel` count from 0. `music.notes` are in order of onset, then pitch."""

    track: int
    channel: int
    music: Track

    def describe(self) -> str:
        """Name the options that choose this part, with its name and size."""
        name = f"{self.music.name}, " if self.music.name else "drums, " if self.music.drums else ""
        return f"`track={self.track + 1}` `channel={self.channel + 1}` ({name}{len(self.music.notes)} notes)"


def label(data: bytes, encoding: str | None) -> str:
    """Decode a track name or marker as one line. It need not be in the lyrics' encoding, and never stops a read."""
    data = data.partition(b"\0")[0]
    for attempt in ("utf-8", encoding, None):
        with suppress(MmsongError):
            return " ".join(decode(data, attempt, notice=False).split())
    return ""


def name_encoding(sequence: Sequence) -> str | None:
    """Guess the encoding of the names and headers that are not UTF-8 from all of them at once, as each is short."""
    events = (event for track in sequence.tracks for event in track)
    texts = (x.data.partition(b"\0")[0] for x in events if x.status in (TRACK_NAME, MARKER, COPYRIGHT, TEXT))
    foreign = [text for text in texts if text.decode(errors="ignore").encode() != text]
    return detect(b"\n".join(foreign)) if foreign else None


def track_name(events: list[Event], encoding: str | None) -> str:
    """Return a track's name, or an empty string."""
    return label(next((event.data for event in events if event.status == TRACK_NAME), b""), encoding)


def read_parts(sequence: Sequence, encoding: str | None) -> list[Part]:
    """Read every part that has notes. Its program is the one in force at its middle note."""
    changes: dict[tuple[int | None, int], list[tuple[int, int]]] = defaultdict(list)
    for number, events in enumerate(sequence.tracks):
        for tick, status, data in events:
            if status & 0xFFF0 == PROGRAM:
                for owner in (number, None):
                    changes[owner, status & 15].append((tick, data[0] & 127))
    for programs in changes.values():
        programs.sort(key=lambda change: change[0])
    parts = []
    for number, events in enumerate(sequence.tracks):
        channels = _read_notes(events, sequence.ticks_per_quarter)
        name = track_name(events, encoding) if len(channels) == 1 else ""
        for channel, notes in sorted(channels.items()):
            programs = changes[number, channel] or changes[None, channel] or [(0, 0)]
            program = programs[max(0, bisect_right(programs, (notes[len(notes) // 2].onset, 128)) - 1)][1]
            parts.append(Part(number, channel, Track(notes, name, program, channel == DRUM_CHANNEL)))
    return parts


def _read_notes(events: list[Event], quarter: int) -> dict[int, list[Note]]:
    presses: dict[int, dict[int, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    silences: dict[int, list[int]] = defaultdict(list)
    for tick, status, data in events:
        if status & 0xFFE0 == NOTE_OFF:
            presses[status & 15][data[0] & 127].append((tick, min(data[1], 127) * (status >= NOTE_ON)))
        elif status & 0xFFF0 == CONTROL and data[0] in _SILENCERS:
            silences[status & 15].append(tick)
    notes = {
        channel: [note for pitch, keyed in keys.items() for note in _pair(pitch, keyed, silences[channel], quarter)]
        for channel, keys in presses.items()
    }
    return {channel: sorted(found, key=note_order) for channel, found in notes.items() if found}


def _pair(pitch: int, presses: list[tuple[int, int]], silences: list[int], quarter: int) -> list[Note]:
    """Pair the (tick, velocity) events of one pitch into notes, first down with first up. Velocity 0 releases.

    Where releases are missing, a note ends when it is struck again, at an all-notes-off, or after a beat.
    """
    lacks_releases = 2 * sum(velocity > 0 for _, velocity in presses) > len(presses)
    notes: list[Note] = []
    down: deque[tuple[int, int]] = deque()

    def release(end: int | None, *, missing: bool) -> None:
        onset, velocity = down.popleft()
        index = bisect_right(silences, onset)
        if missing and index < len(silences):
            end = min(silences[index], silences[index] if end is None else end)
        notes.append(Note(onset, quarter if end is None else max(1, end - onset), pitch, velocity))

    restruck = -1
    for tick, velocity in presses:
        if velocity:
            if lacks_releases and down:
                release(tick, missing=True)
                restruck = tick
            down.append((tick, velocity))
        elif down and tick != restruck:
            release(tick, missing=False)
    while down:
        release(None, missing=True)
    return notes


def note_order(note: Note) -> tuple[int, int, int, int]:
    """Return the key by which a part's notes are sorted."""
    return note.onset, note.pitch, note.duration, note.velocity


def choose(parts: list[Part], track: int | None, channel: int | None) -> list[Part]:
    """Return the parts that may be the vocal line. `track` and `channel` count from 1. Drums must be asked for."""
    chosen = [part for part in parts if track in (None, part.track + 1) and channel in (None, part.channel + 1)]
    pitched = [part for part in chosen if not part.music.drums]
    if track is None and channel is None:
        return pitched
    if not chosen:
        asked = " ".join(f"`{name}={n}`" for name, n in (("track", track), ("channel", channel)) if n is not None)
        choices = "; ".join(part.describe() for part in parts[:40])
        raise MmsongError(f"{asked} has no notes. " + (f"Choose from: {choices}." if parts else "No track has any."))
    return pitched or chosen


def note_events(notes: list[Note], channel: int) -> tuple[list[Event], list[Event]]:
    """Return the note-off events of some notes, and their note-on events. On one tick the former must come first."""
    offs = [Event(note.end, NOTE_OFF + channel, bytes([note.pitch, 64])) for note in notes]
    return offs, [Event(note.onset, NOTE_ON + channel, bytes([note.pitch, note.velocity])) for note in notes]


def track_events(track: Track, port: int, channel: int) -> list[Event]:
    """Write a track's name, port, program and notes."""
    events = [Event(0, TRACK_NAME, track.name.encode())] * bool(track.name) + [Event(0, PORT, bytes([port]))] * bool(
        port
    )
    offs, ons = note_events(track.notes, channel)
    return [*events, Event(0, PROGRAM + channel, bytes([track.program])), *offs, *ons]
