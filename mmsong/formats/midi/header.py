"""What a MIDI file says beside its notes and words: its title, credits and chord symbols."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from statistics import median

from mmsong.formats.credits import RIGHTS, ROLES, credit_lines, read_credits
from mmsong.formats.midi.events import COPYRIGHT, LYRIC, MARKER, NOTE_ON, TEXT, TRACK_NAME, Event, Sequence
from mmsong.formats.midi.parts import label, track_name
from mmsong.formats.midi.streams import Stream, Timed, is_header, is_sung
from mmsong.formats.rows import is_chord_row
from mmsong.song import Chord, Song
from mmsong.song.chords import is_chord, parse_chord

_NO_TITLE = re.compile(
    r"untitled|soft karaoke|words|tempo|((tempo|control|conductor|master) )?track ?\d*", re.IGNORECASE
)
_SONG_INFORMATION = re.compile(r"\{#(\w+)=([^}]*)\}")  # RP-026


def title_headers(sequence: Sequence) -> list[Event]:
    """Return Soft Karaoke's `@T` lines: the title, then the artist and others."""
    return [event for track in sequence.tracks for event in track if is_header(event) and event.data[1:2] == b"T"]


def read_title(sequence: Sequence, encoding: str | None) -> str | None:
    """Read the first `@T` line, or else the first track's name, unless that is an instrument's or a default."""
    for header in title_headers(sequence)[:1]:
        if title := label(header.data[2:], encoding):
            return title
    for first in sequence.tracks[:1]:
        if sequence.type == 0 or not any(event.status & 0xFFF0 == NOTE_ON for event in first):
            name = track_name(first, encoding)
            return name if name and not _NO_TITLE.fullmatch(name) else None
    return None


def write_title(sequence: Sequence, title: bytes) -> None:
    """Change the event that the title is read from. A first track that has notes keeps its name, and gets a header."""
    headers, first = title_headers(sequence), sequence.tracks[0]
    for track in sequence.tracks if headers else ():
        track[:] = [event._replace(data=b"@T" + title) if event is headers[0] else event for event in track]
    if not headers and sequence.type == 1 and any(event.status & 0xFFF0 == NOTE_ON for event in first):
        sequence.tracks.append([Event(0, TEXT, b"@T" + title)])
    elif not headers:
        first[:] = [Event(0, TRACK_NAME, title), *(event for event in first if event.status != TRACK_NAME)]


def _credit_texts(sequence: Sequence, encoding: str | None) -> Iterator[tuple[Event, str]]:
    """Yield each event that may hold a credit, with its text."""
    title = title_headers(sequence)[:1]
    for event in (event for track in sequence.tracks for event in track if event.status in (COPYRIGHT, TEXT, LYRIC)):
        if event.status == LYRIC and b"{#" in event.data:
            yield from ((event, f"{a}: {b}") for a, b in _SONG_INFORMATION.findall(label(event.data, encoding)))
        elif event.status == COPYRIGHT or (event.status == TEXT and not event.tick and event not in title):
            yield event, label(event.data[2 * is_header(event) :], encoding)


def read_metadata(sequence: Sequence, encoding: str | None) -> dict[str, str]:
    """Read the copyright notice, and the credits in copyright events, headers and opening text."""
    texts = list(_credit_texts(sequence, encoding))
    notices = dict.fromkeys(text for event, text in texts if event.status == COPYRIGHT and not read_credits([text]))
    return read_credits(text for _, text in texts) | ({"rights": " ".join(notices)} if any(notices) else {})


def credit_events(metadata: Mapping[str, str | None]) -> list[Event]:
    """Write credits as copyright events. Text events would do, but MuseScore takes those for lyrics."""
    return [Event(0, COPYRIGHT, line.encode()) for line in credit_lines(metadata)]


def write_metadata(sequence: Sequence, changed: Mapping[str, str | None], encoding: str | None) -> None:
    """Replace the credits that have changed. None removes one."""
    stale, written = set(), dict(changed)
    for event, text in _credit_texts(sequence, encoding) if changed.keys() & {*ROLES, *RIGHTS} else ():
        found = read_credits([text])
        if (found.keys() or {"rights" * (event.status == COPYRIGHT)}) & changed.keys():
            stale.add(event)
            written = {**found, **written}  # The event may credit somebody else too.
    for track in sequence.tracks:
        track[:] = [event for event in track if event not in stale]
    sequence.tracks[0][:0] = credit_events(written)


def section_markers(song: Song) -> Timed:
    """Return the label of each section that has one, at its first note."""
    firsts = (lines[0] for lines in song.sections)
    return [(line.notes[0].onset, line.section.capitalize()) for line in firsts if line.section and line.notes]


def chord_events(chords: Iterable[Chord]) -> list[Event]:
    """Write chord symbols as markers, which sequencers show and which no program takes for lyrics."""
    return [Event(chord.onset, MARKER, chord.symbol.encode()) for chord in chords]


def read_chords(sequence: Sequence, streams: list[Stream], sections: Timed | None) -> dict[Event, Chord]:
    """Find the markers that are chord symbols, or else a stream that holds nothing else.

    `sections` are the other markers, if the file is one of ours. In other files, a few bare letters far apart are
    rehearsal marks.
    """
    found, known = {}, [*(sections or [])]
    for event in (event for track in sequence.tracks for event in track if event.status == MARKER):
        text = label(event.data, "latin-1")
        if (event.tick, text) in known:
            known.remove((event.tick, text))
        elif is_chord(text) or (sections is not None and parse_chord(text)):
            found[event] = Chord(text, event.tick)
    ticks = sorted({event.tick for event in found})
    close = len(ticks) > 2 and median(b - a for a, b in pairwise(ticks)) <= 8 * sequence.ticks_per_quarter
    plain = all(re.fullmatch(r"[A-G][1-4]?", chord.symbol) for chord in found.values())
    if found and (sections is not None or close or (len(ticks) > 1 and not plain)):
        return found
    for stream in streams:
        texts = {x: x.data.decode("latin-1").strip(" \0\r\n[]%") for x in stream.events if is_sung(x)}
        if len(texts) >= 8 and is_chord_row([*texts.values()]):
            return {event: Chord(text, event.tick) for event, text in texts.items() if is_chord(text)}
    return {}
