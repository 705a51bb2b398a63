"""Finding the events that hold a file's words, and decoding them."""

import logging
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from mmsong.errors import MmsongError
from mmsong.formats.charset import decode, detect
from mmsong.formats.midi.events import LYRIC, TEXT, Event, Sequence
from mmsong.song.validation import MAX_SYLLABLES, check_limit

logger = logging.getLogger(__name__)

Timed = list[tuple[int, str]]
"""Texts with their ticks, in time order."""

CHARSET_TAG = re.compile(rb"\{@([-\w]+)\}")
"""RP-026's mark of the character set of the lyrics that follow."""
_CHARSETS = {b"JP": "cp932", b"LATIN": "cp1252"}
_CONTROLS = bytes(byte for byte in range(32) if byte not in b"\t\r\n")
_LONGEST_SYLLABLE = 12  # bytes, for the typical text event of a file without karaoke marks


@dataclass(slots=True)
class Stream:
    """The lyric events, or the karaoke text events, of one track, and of those in `joined`.

    `copies` are events that the file holds twice, and `others` those of verses and rows that are not read.
    """

    track: int
    status: int
    events: list[Event]
    joined: tuple[int, ...] = ()
    copies: list[Event] = field(default_factory=list)
    others: list[Event] = field(default_factory=list)

    @property
    def ticks(self) -> list[int]:
        """When it has something to sing, in order."""
        return sorted({event.tick for event in self.events if is_sung(event)})


def is_sung(event: Event) -> bool:
    """Tell whether an event holds more than spaces, line breaks and tags."""
    return bool(re.sub(rb"\{[@#][^}]*\}", b"", _clean(event)).strip(b" \r\n/\\"))


def is_header(event: Event) -> bool:
    """Tell whether it is one of Soft Karaoke's `@` lines."""
    return event.status == TEXT and event.data.startswith(b"@")


def find_streams(sequence: Sequence) -> list[Stream]:
    """Find the streams that hold words, the fullest first. Text events count only if they look like karaoke."""
    groups: dict[tuple[int, int], list[Event]] = defaultdict(list)
    for number, events in enumerate(sequence.tracks):
        for event in events:
            if event.status in (LYRIC, TEXT) and not is_header(event):
                groups[number, event.status].append(event)
    streams = []
    for (number, status), events in groups.items():
        check_limit(len(events), 4 * MAX_SYLLABLES, "lyric events")
        if events := events if status == LYRIC else _sung(events):
            streams.append(_without_copies(Stream(number, status, events)))
    return sorted(streams, key=lambda stream: (-len(stream.ticks), stream.status != LYRIC, stream.track))


def _without_copies(stream: Stream) -> Stream:
    """Set aside the second of each event if most stand twice on their tick, as after merging tracks."""
    groups = [list(group) for _, group in groupby(stream.events, lambda event: event.tick)]
    times = [min(Counter(group).values()) for group in groups]
    if len(groups) < 3 or sum(count > 1 for count in times) < 0.6 * len(groups):
        return stream
    stream.events = [event for group in groups for event in dict.fromkeys(group)]
    kept = {*map(id, stream.events)}
    stream.copies = [event for group in groups for event in group if id(event) not in kept]
    return stream


def choose_stream(streams: list[Stream], singers: set[int], *, chosen: bool) -> Stream | None:
    """Choose the words to read. `singers` are the tracks that may hold the tune, `chosen` by the user or not.

    A chosen track's own words win, as each voice of a choir has its own. Otherwise the fullest do, joined
    by those of any singer who takes turns with them.
    """
    streams = [stream for stream in streams if stream.ticks]
    if not streams:
        return None
    main, least = streams[0], len(streams[0].ticks) / 10
    voices = [stream for stream in streams if stream.track in singers and len(stream.ticks) >= least]
    if chosen:
        return next(iter(voices), main)
    for other in voices:
        if other.track == main.track or other.status != main.status:
            continue
        ours, theirs = main.ticks, other.ticks
        interrupted = sum(bisect_left(ours, tick) < bisect_right(ours, after) for tick, after in pairwise(theirs))
        if len(theirs) > 2 and interrupted < len(theirs) / 4:
            events = sorted(main.events + other.events, key=lambda event: event.tick)
            main = Stream(main.track, main.status, events, (*main.joined, other.track))
        else:
            logger.info("Track %d has words of its own. Read those with `track=`.", other.track + 1)
    return main


def _sung(events: list[Event]) -> list[Event]:
    """Return the text events that are words, without the comments at the track's start."""
    marked = [index for index, event in enumerate(events) if event.data.startswith((b"/", b"\\"))]
    opening = next((index for index, event in enumerate(events) if event.tick), len(events))
    words = events[min([opening, *marked[:1]]) :]
    short = sum(len(event.data) <= _LONGEST_SYLLABLE for event in words)
    if marked and (marked[0] <= opening or len(marked) > 1):
        return words
    varied = len({event.data for event in words}) >= 6 and len({event.tick for event in words}) >= 8
    if varied and short >= 0.8 * len(words):
        return [event for event in events[:opening][-1:] if len(event.data) <= _LONGEST_SYLLABLE] + words
    return []


def _clean(event: Event) -> bytes:
    """Remove control codes, and the stray memory that some programs leave after a NUL."""
    return event.data.partition(b"\0")[0].translate(None, _CONTROLS)


def declared_encoding(sequence: Sequence, stream: Stream | None) -> str | None:
    """Return the encoding that an RP-026 tag gives for a stream's words, unless they are valid UTF-8."""
    data = b"".join(map(_clean, stream.events if stream else []))
    if data.decode(errors="ignore").encode() == data:
        return None if data.isascii() else "utf-8"
    tags = (CHARSET_TAG.match(event.data) for track in sequence.tracks for event in track if event.status == LYRIC)
    return next((_CHARSETS.get(tag[1].upper()) for tag in tags if tag), None)


def guessed_encoding(stream: Stream | None, *, notice: bool) -> str | None:
    """Guess the encoding of a stream's words from all of them at once, with a `notice` if wanted. ASCII gives None."""
    data = b"".join(map(_clean, stream.events if stream else []))
    if notice and not data.isascii():
        decode(data)
    return None if data.isascii() else detect(data)


def decode_events(events: list[Event], encoding: str | None) -> Timed:
    """Decode the events' texts, without control codes."""
    pieces = [re.split(rb"([\r\n]+)", _clean(event)) for event in events]
    joined = b"\n".join(piece for parts in pieces for piece in parts[::2])
    decoded = (joined.decode() if joined.isascii() else decode(joined, encoding)).split("\n")
    if events and len(decoded) != joined.count(b"\n") + 1:
        raise MmsongError("its lyrics are not in that encoding. Name the right one with `encoding=`, such as gbk.")
    texts = iter(decoded)
    return [
        (event.tick, "".join(piece.decode() if index % 2 else next(texts) for index, piece in enumerate(parts)))
        for event, parts in zip(events, pieces, strict=True)
    ]
