"""Making a song's changes of notes, tracks, keys, chords and credits in the events of its source file."""

from bisect import bisect_left
from collections import Counter
from dataclasses import replace

from mmsong.formats.edits import Edit, NotInPlaceError, difference
from mmsong.formats.midi.conductor import conductor_events
from mmsong.formats.midi.events import (
    AFTERTOUCH,
    BEND,
    CONTROL,
    DRUM_CHANNEL,
    KEY,
    MARKER,
    METER,
    NOTE_OFF,
    NOTE_ON,
    PORT,
    PROGRAM,
    SYSEX,
    TEMPO,
    TEXT,
    Event,
    Sequence,
    parse,
)
from mmsong.formats.midi.header import chord_events, write_metadata, write_title
from mmsong.formats.midi.parts import CHANNELS, Part, note_events, note_order, track_events
from mmsong.formats.midi.record import Where
from mmsong.song import Line, Note, Song, Syllable, Track
from mmsong.song.vocal import top_line

_EXTRAS = {
    CONTROL: "controllers",
    BEND: "pitch bends",
    AFTERTOUCH: "aftertouch",
    PROGRAM: "program changes",
    SYSEX: "SysEx messages",
    TEXT: "text events",
    MARKER: "markers",
}


def compare(song: Song, where: Where) -> tuple[Edit, list[Part]]:
    """Return the song's edit, and the part of each track before it. An unaligned tune may have become the melody."""
    read, owners = where.song, where.accompaniment
    tune = next((track for track in read.accompaniment if track.vocal), None)
    if tune and song.has_melody:
        line = Line([Syllable(notes=[note]) for note in top_line(tune.notes, read.ticks_per_quarter)])
        owners = [part for part, track in zip(owners, read.accompaniment, strict=True) if track is not tune]
        others = [track for track in read.accompaniment if track is not tune]
        read = replace(read, lines=[line], accompaniment=others, program=tune.program)
    return Edit.of(song, read, replace(where.options, breaks=None) if tune else where.options), owners


def edit_music(sequence: Sequence, edit: Edit, where: Where, owners: list[Part]) -> Edit:
    """Change all but the words in the source's events. Return the edit that is left for the words."""
    song, moved = edit.song, edit.semitones
    if song.has_melody and not where.parts:
        raise NotInPlaceError("the source has no track for the melody")
    if moved:
        sequence.tracks = [[_transposed(event, moved) for event in track] for track in sequence.tracks]
        edit = edit.transposed(moved)
    removed, added = edit.notes
    _change_notes(sequence, where.parts, removed, added, moved)
    if song.has_melody and song.program != edit.before.program:
        _change_program(sequence, where.parts[0], song.program)
    for index, track in edit.tracks:
        if index is not None:
            old = edit.before.accompaniment[index].notes
            _change_notes(sequence, [owners[index]], *difference(old, track.notes if track else []), moved)
    for track in (track for index, track in edit.tracks if index is None and track):
        _add_track(sequence, track)
    changed = {TEMPO: song.tempos != edit.before.tempos, METER: song.meters != edit.before.meters}
    changed[KEY] = edit.keys_changed
    old_chords = {*where.chord_events} if song.chords != edit.before.chords else set()
    for events in sequence.tracks:
        events[:] = [event for event in events if not changed.get(event.status) and event not in old_chords]
    sequence.tracks[0][:0] = [event for event in conductor_events(song) if changed[event.status]]
    sequence.tracks[0] += chord_events(song.chords if song.chords != edit.before.chords else [])
    write_metadata(sequence, edit.metadata, where.name_encoding)
    if song.title != edit.before.title:
        write_title(sequence, (song.title or "").encode())
    return edit


def _transposed(event: Event, semitones: int) -> Event:
    if not NOTE_OFF <= event.status < CONTROL or event.status & 15 == DRUM_CHANNEL:
        return event
    return event._replace(data=bytes([min(max(event.data[0] + semitones, 0), 127), event.data[1]]))


def _change_notes(sequence: Sequence, parts: list[Part], removed: list[Note], added: list[Note], moved: int) -> None:
    """Remove notes from whichever of `parts` has them, and add each new one to the part that played nearest to it.

    The parts' own notes are as they were before the file was transposed by `moved` semitones.
    """
    wanted = Counter((note.onset, note.pitch, note.velocity) for note in removed)
    homes: list[tuple[int, int]] = []
    for number, part in enumerate(parts):
        gone: Counter[tuple[int, bool, int]] = Counter()
        for note in part.music.notes:
            pitch = note.pitch + moved * (not part.music.drums)
            if wanted[note.onset, pitch, note.velocity] > 0:
                wanted[note.onset, pitch, note.velocity] -= 1
                homes.append((note.onset, number))
                gone.update([(note.onset, True, pitch), (note.end, False, pitch)])
        kept = []
        for event in sequence.tracks[part.track] if gone else ():
            is_note = event.status in (NOTE_OFF + part.channel, NOTE_ON + part.channel)
            key = (event.tick, event.status >= NOTE_ON and event.data[1] > 0, event.data[0]) if is_note else None
            if key and gone[key] > 0:
                gone[key] -= 1
            else:
                kept.append(event)
        sequence.tracks[part.track] = kept if gone else sequence.tracks[part.track]
    homes = sorted(homes) or [(0, 0)]
    for number, part in enumerate(parts):
        own = [note for note in added if homes[min(bisect_left(homes, (note.onset, 0)), len(homes) - 1)][1] == number]
        offs, ons = note_events(own, part.channel)
        sequence.tracks[part.track] = offs + sequence.tracks[part.track] + ons


def _change_program(sequence: Sequence, part: Part, program: int) -> None:
    for track in sequence.tracks:
        track[:] = [event for event in track if event.status != PROGRAM + part.channel]
    sequence.tracks[part.track].insert(0, Event(0, PROGRAM + part.channel, bytes([program])))


def _add_track(sequence: Sequence, track: Track) -> None:
    """Append a track on a channel that nothing uses, or failing that on a port of its own."""
    events = [event for events in sequence.tracks for event in events]
    used = {event.status & 15 for event in events if event.status < SYSEX}
    free = [DRUM_CHANNEL] if track.drums else [channel for channel in CHANNELS if channel not in used]
    port = 0 if free else 1 + max([0, *(event.data[0] for event in events if event.status == PORT and event.data)])
    sequence.tracks.append(
        track_events(replace(track, notes=sorted(track.notes, key=note_order)), port % 128, min(free or [0]))
    )
    sequence.type = 1


def lost_events(source: bytes, new: bytes) -> list[str]:
    """Name the kinds of event of which a new file has fewer than the source."""
    old, now = (
        Counter(e.status & 0xF0 if e.status < SYSEX else e.status for track in parse(data).tracks for e in track)
        for data in (source, new)
    )
    return [name for status, name in _EXTRAS.items() if old[status] > now[status]]
