"""A song to a MIDI or karaoke file: a new one, or an edited copy of its source."""

import logging
from dataclasses import replace

from mmsong import languages
from mmsong.formats.edits import Edit, edited_or_new, read_back, same_lines, same_setting
from mmsong.formats.midi.conductor import conductor_events
from mmsong.formats.midi.editing import compare, edit_music, lost_events
from mmsong.formats.midi.events import (
    DRUM_CHANNEL,
    LYRIC,
    MARKER,
    META,
    TEXT,
    TRACK_NAME,
    Event,
    Sequence,
    parse,
    serialise,
)
from mmsong.formats.midi.header import chord_events, credit_events, section_markers, title_headers
from mmsong.formats.midi.parts import CHANNELS, Part, note_order, read_parts, track_events
from mmsong.formats.midi.reader import read
from mmsong.formats.midi.record import Where, is_record, write_record
from mmsong.formats.midi.restacking import restack
from mmsong.formats.midi.rewording import remove_words, reword_lines
from mmsong.formats.midi.spelling import spell
from mmsong.formats.midi.streams import Stream, find_streams, is_header
from mmsong.song import Song, Track

logger = logging.getLogger(__name__)

VOCAL = "Vocal"
_UTF_8 = b"{@UTF-8}"


def write(song: Song, dialect: str | None = None) -> bytes:
    """Write a MIDI file with the lyrics in one of `formats.DIALECTS`.

    The default is `standard`, but a source file of which some lines are kept also keeps its own spelling.
    """
    own_spelling = dialect is None and song.source is not None and song.source.format == "midi"
    return render(song, dialect or "standard", own_spelling=own_spelling)


def render(song: Song, dialect: str, *, own_spelling: bool = False) -> bytes:
    """Write a MIDI file in a dialect, or a karaoke file with the dialect `kar`."""
    source = song.source
    if not source or not isinstance(source.where, Where):
        return _new_file(song, dialect, None)
    return edited_or_new(
        lambda: _edited_file(song, source.data, source.where, dialect, own_spelling),
        lambda: _new_file(song, dialect, source.where),
        lambda data: lost_events(source.data, data),
    )


def _new_file(song: Song, dialect: str, where: Where | None) -> bytes:
    sequence, parts = create(song, dialect)
    home = 1 if dialect == "kar" else parts[0].track if parts and dialect != "csl" else 0
    stream = _add_words(sequence, song, dialect, home, _ticks(song, where))
    sequence.tracks[0].append(write_record(song, stream, parts, keys_meant=True))
    return serialise(sequence)


def _edited_file(song: Song, data: bytes, where: Where, dialect: str, own_spelling: bool) -> bytes:
    sequence, (whole, owners) = parse(data), compare(song, where)
    stacked = own_spelling and where.verses and song.has_melody and whole.transposed(whole.semitones).lines
    if stacked and (lyricist := whole.before.metadata.get("lyricist")):  # Their other verses stay.
        whole.song = replace(song, metadata={"lyricist": lyricist} | song.metadata)
    had_record = any(map(is_record, sequence.tracks[0]))
    sequence.tracks = [[event for event in track if not is_record(event)] for track in sequence.tracks]
    edit = edit_music(sequence, whole, where, owners)
    for track in sequence.tracks:
        track.sort(key=lambda event: event.tick)
    if stacked:  # It gets no record, which would hide the other verses.
        restack(sequence, edit, where)
        return serialise(sequence)
    keys_meant = where.keys_meant or (edit.keys_changed and not (whole.semitones and song.guessed & {"key", "mode"}))
    if own_spelling and _keeps_lines(whole, edit) and reword_lines(sequence, edit, where):
        data = serialise(sequence)
        again = None if had_record else read_back(lambda: read(data, where.options), where.options)
        found = (
            again and same_setting(song, again) and same_lines(song.lines, again.lines) and again.chords == song.chords
        )
        if found and not keys_meant:
            return data
        sequence = parse(data)
        places = [(x.track, x.status) for x in [where.stream] if x]
        stream = next((x for x in find_streams(sequence) if (x.track, x.status) in places), None)
    else:
        if where.verses and song.text != where.song.text:
            logger.warning("This spelling cannot stack verses. To keep the others, read the source without `verse=`.")
        home = remove_words(sequence, edit, where, dialect)
        left = {event for track in sequence.tracks for event in track}
        if song.chords == edit.before.chords and not left.issuperset(where.chord_events):
            sequence.tracks[0] += chord_events(song.chords)
        stream = _add_words(sequence, song, dialect, home, _ticks(song, where))
        sequence = parse(serialise(sequence))
    now = {(part.track, part.channel): part for part in read_parts(sequence, None)}
    parts = [now[place] for part in where.parts if (place := (part.track, part.channel)) in now]
    sequence.tracks[0].append(write_record(song, stream, parts, keys_meant=keys_meant))
    return serialise(sequence)


def _keeps_lines(whole: Edit, rest: Edit) -> bool:
    """Tell whether a song is an edit that leaves some lines alone, and neither a mere conversion nor all new."""
    song, before = whole.song, whole.before
    fields = ("title", "chords", "tempos", "meters", "program")
    edited = (
        whole.lines or whole.tracks or whole.keys_changed or any(getattr(song, x) != getattr(before, x) for x in fields)
    )
    return bool(edited) and len(rest.lines) < len(song.lines) == len(before.lines)


def _add_words(sequence: Sequence, song: Song, dialect: str, home: int, ticks: list[int]) -> Stream | None:
    """Put the song's words into track `home`, with the headers that their dialect needs."""
    status = TEXT if dialect == "kar" else LYRIC
    words = [Event(tick, status, text.encode()) for tick, text in spell(song, dialect, ticks)]
    track = sequence.tracks[home]
    start = max((index + 1 for index, event in enumerate(track) if event.status >= META and not event.tick), default=0)
    # Headers follow a syllable at tick 0, because MuseScore takes the first event of a tick.
    track[start:start] = words + (_karaoke_headers(song, sequence) if dialect == "kar" else [])
    if dialect == "kar" and not any(is_header(e) and e.data[1:2] == b"K" for t in sequence.tracks for e in t):
        sequence.tracks[0][:0] = [Event(0, TEXT, b"@KMIDI KARAOKE FILE"), Event(0, TEXT, b"@V0100")]
    if dialect == "standard" and not song.text.isascii():
        mark = Event(0, LYRIC, _UTF_8)
        place = start + (not words[0].tick)
        track.insert(place, mark)
        words.insert(place - start, mark)
    return Stream(home, status, words) if words else None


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


def create(song: Song, dialect: str) -> tuple[Sequence, list[Part]]:
    """Make a type 1 file without words, and return it with its vocal part if it has one."""
    conductor = [Event(0, TRACK_NAME, song.title.encode())] if song.title else []
    conductor += [Event(tick, MARKER, text.encode()) for tick, text in section_markers(song)]
    conductor += credit_events(song.metadata) + chord_events(song.chords)
    sequence = Sequence(song.ticks_per_quarter, [conductor + conductor_events(song)])
    if dialect == "kar":
        sequence.tracks.append([Event(0, TRACK_NAME, b"Words")])
    tracks = all_tracks(song)
    vocal: list[Part] = []
    for track, (port, channel) in zip(tracks, _channels(tracks), strict=True):
        track = replace(track, notes=sorted(track.notes, key=note_order))
        if track.vocal and track.notes and not vocal:
            vocal.append(Part(len(sequence.tracks), channel, track))
        sequence.tracks.append(track_events(track, port, channel))
    return sequence, vocal


def _channels(tracks: list[Track]) -> list[tuple[int, int]]:
    """Assign a port and channel to each track. Beyond 15 tracks, those of one instrument share a channel."""
    crowded = sum(not track.drums for track in tracks) > len(CHANNELS)
    slots: dict[int, int] = {}
    places = []
    for number, track in enumerate(tracks):
        if track.drums:
            places.append((0, DRUM_CHANNEL))
        else:
            slot = slots.setdefault(track.program if crowded and not track.vocal else -1 - number, len(slots))
            places.append((slot // len(CHANNELS) % 128, CHANNELS[slot % len(CHANNELS)]))
    return places
