"""mmsong's own sequencer-specific event, which holds what no dialect can spell.

That is: the vocal line's place, section labels, the lines of a melody without words, and each
syllable's notes and word end. It has the words' positions in the lyric events, and the words themselves only where
those spell them otherwise. A checksum ties it to those events and to the vocal line's timing, so it is ignored
once another program edits them.
"""

import json
import zlib
from dataclasses import dataclass, field, replace
from typing import Any

from mmsong.formats.midi.events import PRIVATE, Event, Sequence
from mmsong.formats.midi.parts import Part
from mmsong.formats.midi.streams import Stream
from mmsong.formats.options import ReadOptions
from mmsong.song import Line, Note, Song, Syllable

_PREFIX = b"\x7dmmsong1"  # 0x7D is the manufacturer ID for non-commercial use.
_REACH = 1000  # How far ahead a syllable is looked for, in characters.


@dataclass(slots=True)
class Where:
    """What was read from a file, and from where in it.

    `parts` hold the vocal line, the main one first. `ticks` has the time of each syllable where the words
    are not aligned. `keys_meant` says that the key signatures are ours, and not a sequencer's default.
    `all_parts` are the file's parts, and `accompaniment` has the part of each of the song's tracks. `encoding` is that
    of the words, and `lag` the ticks from a lyric to its note. `chord_events` hold the song's chords. `phrases` are a
    game chart's, by track. `verses` are the events of each stacked verse, if only one was read.
    """

    song: Song
    parts: list[Part] = field(default_factory=list)
    stream: Stream | None = None
    ticks: list[int] = field(default_factory=list)
    keys_meant: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)
    all_parts: list[Part] = field(default_factory=list)
    accompaniment: list[Part] = field(default_factory=list)
    encoding: str | None = None
    name_encoding: str | None = None
    lag: int = 0
    chord_events: list[Event] = field(default_factory=list)
    phrases: dict[int, list[int]] = field(default_factory=dict)
    verses: list[list[Event]] = field(default_factory=list)


def is_record(event: Event) -> bool:
    """Tell whether it is one of these events."""
    return event.status == PRIVATE and event.data.startswith(_PREFIX)


def _checksum(body: bytes, stream: Stream | None, parts: list[Part]) -> bytes:
    words = [(event.tick, event.data.hex()) for event in stream.events] if stream else []
    times = [(note.onset, note.duration) for note in _notes(parts)]
    return b"%08x" % zlib.crc32(body + json.dumps([words, times]).encode())


def _notes(parts: list[Part]) -> list[Note]:
    return [note for part in parts for note in part.music.notes]


def _text(stream: Stream | None) -> str:
    return b"".join(event.data for event in stream.events).decode(errors="replace") if stream else ""


def write_record(song: Song, stream: Stream | None, parts: list[Part], *, keys_meant: bool) -> Event:
    """Make the record of a song whose words are in `stream` and whose melody is among the notes of `parts`."""
    indices = {(note.onset, note.pitch, note.velocity): index for index, note in enumerate(_notes(parts))}
    text, position, lines = _text(stream), 0, []
    for line in song.lines:
        syllables = []
        for syllable in line.syllables:
            skip = text.find(syllable.text, position, position + len(syllable.text) + _REACH) - position
            notes = [[indices[note.onset, note.pitch, note.velocity], note.duration] for note in syllable.notes]
            place = [skip, len(syllable.text)] if skip >= 0 else [0, syllable.text]
            syllables.append([*place, int(syllable.word_end), syllable.reading or 0, notes])
            position += (skip + len(syllable.text)) * (skip >= 0)
        lines.append([line.section, line.section_start, syllables])
    fields = {
        "parts": [[part.track, part.channel] for part in parts],
        "words": [stream.track, stream.status] if stream else None,
        "language": song.language,
        "guessed": sorted(song.guessed & {"key", "language", "vocal"}),
        "keys_meant": keys_meant,
        "lines": lines,
    }
    body = json.dumps(fields, separators=(",", ":")).encode()
    return Event(0, PRIVATE, _PREFIX + _checksum(body, stream, parts) + body)


def read_record(sequence: Sequence, streams: list[Stream], parts: list[Part]) -> Where | None:
    """Read the file's record. Return None if it is missing, stale or damaged."""
    data = next((event.data for track in sequence.tracks for event in track if is_record(event)), _PREFIX)
    checksum, body = data[len(_PREFIX) :][:8], data[len(_PREFIX) + 8 :]
    places = {(part.track, part.channel): part for part in parts}
    try:
        fields = json.loads(body)
        vocal = [places[track, channel] for track, channel in fields["parts"]]
        stream = next((stream for stream in streams if [stream.track, stream.status] == fields["words"]), None)
        if checksum != _checksum(body, stream, vocal) or (not stream and any(other.ticks for other in streams)):
            return None
        lines = _read_lines(fields["lines"], _text(stream), _notes(vocal))
        language = str(fields["language"]) if fields["language"] else None
        song = Song(lines, language, sequence.ticks_per_quarter, guessed=set(map(str, fields["guessed"])))
        return Where(song, vocal, stream, keys_meant=bool(fields["keys_meant"]))
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        return None


def _read_lines(rows: list[Any], text: str, notes: list[Note]) -> list[Line]:
    lines, position = [], 0
    for section, section_start, syllables in rows:
        lines.append(Line([], None if section is None else str(section), bool(section_start)))
        for skip, length, word_end, reading, places in syllables:
            own = [replace(notes[index], duration=int(duration)) for index, duration in places]
            position += 0 if isinstance(length, str) else skip + length
            spelt = length if isinstance(length, str) else text[position - length : position]
            syllable = Syllable(spelt, bool(word_end), own)
            syllable.reading = str(reading) if reading else None
            lines[-1].syllables.append(syllable)
    return lines
