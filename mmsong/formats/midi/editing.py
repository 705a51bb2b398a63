"""A copy of a song's source file, ready for other words. Every event that the song did not change is kept."""

from mmsong.formats.midi.conductor import conductor_events
from mmsong.formats.midi.events import COPYRIGHT, KEY, LYRIC, METER, TEMPO, TEXT, TRACK_NAME, Event, Sequence, parse
from mmsong.formats.midi.record import Where, is_record
from mmsong.formats.midi.streams import Stream, find_streams, is_header
from mmsong.formats.midi.words import title_headers
from mmsong.song import Song
from mmsong.song.key import find_keys
from mmsong.song.vocal import top_line


def can_copy(song: Song, where: Where) -> bool:
    """Tell whether the song still has the notes that it was read with. An unaligned tune may have become its melody."""
    before = where.song
    music = before.notes, before.accompaniment, before.program
    tune = next((track for track in before.accompaniment if track.vocal), None)
    if tune and song.has_melody:
        others = [track for track in before.accompaniment if track is not tune]
        music = top_line(tune.notes, before.ticks_per_quarter), others, tune.program
    return (
        song.ticks_per_quarter == before.ticks_per_quarter and (song.notes, song.accompaniment, song.program) == music
    )


def keys_changed(song: Song, before: Song) -> bool:
    """Tell whether the keys are neither those that were read nor those that reading goes on to guess."""
    return song.keys != before.keys and not (song.guessed & {"key", "mode"} and song.keys == find_keys(before))


def copy_without_words(song: Song, data: bytes, where: Where, dialect: str) -> tuple[Sequence, int]:
    """Return the source with the song's tempos, metres, keys and title, and the track for words in this dialect."""
    sequence, before = parse(data), where.song
    changed = {TEMPO: song.tempos != before.tempos, METER: song.meters != before.meters}
    changed[KEY] = keys_changed(song, before)
    home, status = _home(sequence, where, dialect), TEXT if dialect == "kar" else LYRIC
    old = {id(event) for stream in _old_words(song, sequence, where) for event in stream.events}
    stale_headers = (b"@L",) if status == TEXT else (b"@K", b"@V", b"@L")

    def stays(event: Event, track: int) -> bool:
        if is_header(event):
            return not event.data.startswith(stale_headers)
        in_the_way = track == home and event.status == status and (status == LYRIC or event.tick > 0)
        return not (id(event) in old or in_the_way or is_record(event) or changed.get(event.status))

    sequence.tracks = [[e for e in track if stays(e, number)] for number, track in enumerate(sequence.tracks)]
    sequence.tracks[0][:0] = [event for event in conductor_events(song) if changed[event.status]]
    if notice := before.metadata.get("notice"):
        sequence.tracks[0].insert(0, Event(0, COPYRIGHT, notice.encode()))
    if song.title != before.title or any(not header.data.isascii() for header in title_headers(sequence)[:1]):
        _retitle(sequence, song.title or "")
    return sequence, home


def _home(sequence: Sequence, where: Where, dialect: str) -> int:
    """Lyric events go with their notes. Karaoke text stays in its track, or gets one if the file can have more."""
    if dialect != "kar":
        return where.parts[0].track if where.parts and dialect != "csl" else 0
    if where.stream and where.stream.status == TEXT:
        return where.stream.track
    if sequence.type == 1:
        sequence.tracks.append([Event(0, TRACK_NAME, b"Words")])
    return len(sequence.tracks) - 1


def _old_words(song: Song, sequence: Sequence, where: Where) -> list[Stream]:
    """Return the stream that was read, and its copies.

    Other voices keep their words, unless those are the replaced ones.
    """
    read = where.stream
    if not read or not where.song.has_words:
        return []
    rewritten, syllables = song.text != where.song.text, _syllables(read)

    def is_old(stream: Stream) -> bool:
        repeats = len(_syllables(stream) & syllables) >= len(_syllables(stream)) / 2
        was_read = stream.track in (read.track, *read.joined) and stream.status == read.status
        return was_read or (repeats and (rewritten or stream.status != read.status))

    return [stream for stream in find_streams(sequence) if is_old(stream)]


def _syllables(stream: Stream) -> set[bytes]:
    return {event.data.strip(b" \0\r\n/\\-").lower() for event in stream.events}


def _retitle(sequence: Sequence, title: str) -> None:
    """Change the event that the title is read from: the first `@T` line, or else the first track's name."""
    headers = title_headers(sequence)
    for track in sequence.tracks if headers else ():
        track[:] = [e._replace(data=f"@T{title}".encode()) if e is headers[0] else e for e in track]
    if not headers:
        first = sequence.tracks[0]
        first[:] = [Event(0, TRACK_NAME, title.encode()), *(e for e in first if e.status != TRACK_NAME)]
