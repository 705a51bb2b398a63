"""A song to a MIDI or karaoke file: a new one, or a copy of its source with other words."""

from dataclasses import replace

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.midi.conductor import conductor_events
from mmsong.formats.midi.editing import can_copy, copy_without_words, keys_changed
from mmsong.formats.midi.events import (
    DRUM_CHANNEL,
    LYRIC,
    MARKER,
    META,
    NOTE_OFF,
    NOTE_ON,
    PORT,
    PROGRAM,
    TEXT,
    TRACK_NAME,
    Event,
    Sequence,
    serialise,
)
from mmsong.formats.midi.parts import Part, note_order
from mmsong.formats.midi.record import Where, write_record
from mmsong.formats.midi.spelling import spell
from mmsong.formats.midi.streams import Stream, Timed, is_header
from mmsong.formats.midi.words import title_headers
from mmsong.song import Song, Track

DIALECTS = ("standard", "singer", "csl")
VOCAL = "Vocal"
_CHANNELS = [channel for channel in range(16) if channel != DRUM_CHANNEL]


def write(song: Song, dialect: str = "standard") -> bytes:
    """Write a MIDI file with the lyrics in one of `DIALECTS`."""
    if dialect not in DIALECTS:
        raise MmsongError(f"{dialect!r} is not a dialect. Use one of {', '.join(DIALECTS)}.")
    return render(song, dialect)


def render(song: Song, dialect: str) -> bytes:
    """Write a MIDI file in one of `DIALECTS`, or a karaoke file with the dialect `kar`."""
    status = TEXT if dialect == "kar" else LYRIC
    where = song.source.where if song.source and isinstance(song.source.where, Where) else None
    if song.source and where and can_copy(song, where):
        sequence, home = copy_without_words(song, song.source.data, where, dialect)
        parts, keys_meant = where.parts, where.keys_meant or keys_changed(song, where.song)
    else:
        sequence, parts = create(song, dialect)
        home, keys_meant = 1 if dialect == "kar" else parts[0].track if parts and dialect != "csl" else 0, True
    words = [Event(tick, status, text.encode()) for tick, text in spell(song, dialect, _ticks(song, where))]
    track = sequence.tracks[home]
    start = max((index + 1 for index, event in enumerate(track) if event.status >= META and not event.tick), default=0)
    # Headers follow a syllable at tick 0, because MuseScore takes the first event of a tick.
    track[start:start] = words + (_karaoke_headers(song, sequence) if dialect == "kar" else [])
    if dialect == "kar" and not any(is_header(e) and e.data[1:2] == b"K" for t in sequence.tracks for e in t):
        sequence.tracks[0][:0] = [Event(0, TEXT, b"@KMIDI KARAOKE FILE"), Event(0, TEXT, b"@V0100")]
    stream = Stream(home, status, words) if words else None
    sequence.tracks[0].append(write_record(song, stream, parts, keys_meant=keys_meant))
    return serialise(sequence)


def _ticks(song: Song, where: Where | None) -> list[int]:
    """Return each syllable's tick. Words without notes keep their source's timing, or else stand at the start."""
    if song.has_melody:
        return [syllable.notes[0].onset for syllable in song.syllables]
    count = len(song.syllables)
    return where.ticks if where and len(where.ticks) == count else [0] * count


def _karaoke_headers(song: Song, sequence: Sequence) -> list[Event]:
    headers = []
    if song.language in languages.built_in():
        headers.append(f"@L{languages.rules(song.language).written_name[:4].upper()}")
    if song.title and not title_headers(sequence):
        headers.append(f"@T{song.title}")
    return [Event(0, TEXT, header.encode()) for header in headers]


def all_tracks(song: Song) -> list[Track]:
    """Return the melody, if there is one, then the accompaniment."""
    return [Track(song.notes, VOCAL, song.program, vocal=True)] * song.has_melody + song.accompaniment


def markers(song: Song) -> Timed:
    """Return the label of each section that has one, at its first note."""
    firsts = (lines[0] for lines in song.sections)
    return [(line.notes[0].onset, line.section.capitalize()) for line in firsts if line.section and line.notes]


def create(song: Song, dialect: str) -> tuple[Sequence, list[Part]]:
    """Make a type 1 file without words, and return it with its vocal part if it has one."""
    conductor = [Event(0, TRACK_NAME, song.title.encode())] if song.title else []
    conductor += [Event(tick, MARKER, text.encode()) for tick, text in markers(song)]
    sequence = Sequence(song.ticks_per_quarter, [conductor + conductor_events(song)])
    if dialect == "kar":
        sequence.tracks.append([Event(0, TRACK_NAME, b"Words")])
    tracks = all_tracks(song)
    vocal: list[Part] = []
    for track, (port, channel) in zip(tracks, _channels(tracks), strict=True):
        track = replace(track, notes=sorted(track.notes, key=note_order))
        if track.vocal and track.notes and not vocal:
            vocal.append(Part(len(sequence.tracks), channel, track))
        events = [Event(0, TRACK_NAME, track.name.encode())] * bool(track.name)
        events += [Event(0, PORT, bytes([port]))] * bool(port)
        events.append(Event(0, PROGRAM + channel, bytes([track.program])))
        events += [Event(note.end, NOTE_OFF + channel, bytes([note.pitch, 64])) for note in track.notes]
        events += [Event(note.onset, NOTE_ON + channel, bytes([note.pitch, note.velocity])) for note in track.notes]
        sequence.tracks.append(events)
    return sequence, vocal


def _channels(tracks: list[Track]) -> list[tuple[int, int]]:
    """Assign a port and channel to each track. Beyond 15 tracks, those of one instrument share a channel."""
    crowded = sum(not track.drums for track in tracks) > len(_CHANNELS)
    slots: dict[int, int] = {}
    places = []
    for number, track in enumerate(tracks):
        if track.drums:
            places.append((0, DRUM_CHANNEL))
        else:
            slot = slots.setdefault(track.program if crowded and not track.vocal else -1 - number, len(slots))
            places.append((slot // len(_CHANNELS) % 128, _CHANNELS[slot % len(_CHANNELS)]))
    return places
