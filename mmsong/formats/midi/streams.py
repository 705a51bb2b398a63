"""Finding the events that hold a file's words, and decoding them."""

import logging
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.midi.events import LYRIC, TEXT, Event, Sequence
from mmsong.song.validation import MAX_SYLLABLES, check_limit

logger = logging.getLogger(__name__)

Timed = list[tuple[int, str]]
"""Texts with their ticks, in time order."""

_CONTROLS = bytes(byte for byte in range(32) if byte not in b"\t\r\n")
_LONGEST_SYLLABLE = 12  # bytes, for the typical text event of a file without karaoke marks


@dataclass(slots=True)
class Stream:
    """The lyric events, or the karaoke text events, of one track, and of those in `joined`."""

    track: int
    status: int
    events: list[Event]
    joined: tuple[int, ...] = ()

    @property
    def ticks(self) -> list[int]:
        """When it has something to sing, in order."""
        return sorted({event.tick for event in self.events if _clean(event).strip(b" \r\n/\\")})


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
            streams.append(Stream(number, status, events))
    return sorted(streams, key=lambda stream: (-len(stream.ticks), stream.status != LYRIC, stream.track))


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


def decode_events(events: list[Event], encoding: str | None) -> Timed:
    """Decode all the events as one text, which gives the detector the most to go on."""
    pieces = [re.split(rb"([\r\n]+)", _clean(event)) for event in events]
    joined = b"\n".join(piece for parts in pieces for piece in parts[::2])
    decoded = (joined.decode() if joined.isascii() and not encoding else decode(joined, encoding)).split("\n")
    if events and len(decoded) != joined.count(b"\n") + 1:
        raise MmsongError("its lyrics are not in that encoding. Name the right one with `encoding=`, such as gbk.")
    texts = iter(decoded)
    return [
        (event.tick, "".join(piece.decode() if index % 2 else next(texts) for index, piece in enumerate(parts)))
        for event, parts in zip(events, pieces, strict=True)
    ]
