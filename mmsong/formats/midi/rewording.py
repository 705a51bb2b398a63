"""Putting a song's words into a copy of its source: only the changed lines, or else all of them in a dialect."""

import logging
import re
from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise

from mmsong.formats.credits import read_credits
from mmsong.formats.edits import Edit
from mmsong.formats.midi.alignment import fit, pair
from mmsong.formats.midi.dialects import Spelling
from mmsong.formats.midi.events import COPYRIGHT, LYRIC, TEXT, TRACK_NAME, Event, Sequence
from mmsong.formats.midi.header import title_headers, write_title
from mmsong.formats.midi.record import Where
from mmsong.formats.midi.spelling import spell_like
from mmsong.formats.midi.streams import CHARSET_TAG, Stream, decode_events, find_streams, is_header, is_sung
from mmsong.formats.midi.words import read_words
from mmsong.song import Line, Song

logger = logging.getLogger(__name__)

_OPENING, _CLOSING = re.compile(r"[\s/\\]*"), re.compile(r"[\s/\\]*$")


def reword_lines(sequence: Sequence, edit: Edit, where: Where) -> bool:
    """Replace the events of the changed lines, in the file's own spelling and encoding. Return whether that worked.

    Copies of the words, as in a file that has both lyric and text events, are changed too.
    """
    if not edit.lines:
        return True
    encoding, waiting, replacements = where.encoding or "utf-8", set(edit.lines), []
    if not where.stream or not edit.before.has_melody or not edit.song.has_melody:
        return False
    for number, stream in enumerate(_old_words(sequence, where, rewritten=True)):
        spans, lag = _line_spans(stream, edit.before, where)
        texts = [text for _, text in decode_events(stream.events, where.encoding)]
        for index in sorted(edit.lines, reverse=True):
            if index in spans or (not number and not edit.before.lines[index].text):
                waiting.discard(index)
                try:
                    old, new = _respelt(stream, texts, spans.get(index), edit.song.lines[index], lag, encoding)
                except UnicodeError:
                    logger.info("The new words are not in the file's encoding (%s), so all are now UTF-8.", encoding)
                    return False
                replacements.append((sequence.tracks[stream.track], stream, old, new))
    for track, stream, old, new in () if waiting else replacements:
        gone = {*map(id, old), *(id(event) for event in stream.copies if event in old)}
        place = next((index for index, event in enumerate(track) if id(event) in gone), None)
        place = bisect_right([event.tick for event in track], new[0].tick if new else 0) if place is None else place
        track[place:] = new + [event for event in track[place:] if id(event) not in gone]
    return not waiting


def _line_spans(stream: Stream, before: Song, where: Where) -> tuple[dict[int, range], int]:
    """Find the indices of each line's events, and the ticks by which the events come before their notes."""
    sung = read_words(stream, where.encoding, where.phrases.get(stream.track)).sung
    onsets = [note.onset for note in before.notes]
    owners = [index for index, line in enumerate(before.lines) for _ in line.notes]
    lag = where.lag if where.stream and stream.status == where.stream.status else None
    lag = fit([item.tick for item in sung], onsets, before.ticks_per_quarter, lag).lag
    notes = pair([item.tick + lag for item in sung], onsets, before.ticks_per_quarter)
    lines = [None if note is None else owners[note] for note in notes]
    for index in reversed(range(len(sung) - 1)):  # A syllable without a note shares one in its own line.
        if lines[index] is None and not sung[index + 1].opens and (sung[0].opens or not any(notes[:index])):
            lines[index] = lines[index + 1]
    firsts: dict[int, int] = {}
    for item, line in zip(sung, lines, strict=True):
        if line is not None:
            firsts.setdefault(line, item.event)
    stop = sung[-1].event + 1 if sung else 0
    while stop < len(stream.events) and len(stream.events[stop].data.strip()) < 3:
        stop += 1
    return dict(zip(firsts, (range(*span) for span in pairwise([*firsts.values(), stop])), strict=True)), lag


def _respelt(
    stream: Stream, texts: list[str], span: range | None, line: Line, lag: int, encoding: str
) -> tuple[list[Event], list[Event]]:
    """Return a line's old events and its new ones. The marks that open and close it stay as they were."""
    spelling, events = Spelling.of(texts), stream.events
    timed = spell_like(line, spelling, texts)
    if span:
        last = max(index for index in span if texts[index].strip(" \r\n/\\") or index == span.start)
        opening, closing = _OPENING.findall(texts[span.start])[0], _CLOSING.findall(texts[last])[0]
        marks = [events[index] for index in range(last + 1, span.stop) if texts[index]]
        earliest, latest = events[span.start - 1].tick if span.start else 0, [x.tick for x in events[span.stop :][:1]]
    else:
        slashes, newlines = (any(mark in text for text in texts) for mark in ("/", "\r"))
        opening, closing, marks, earliest, latest = "/" * slashes, "\r" * (newlines and not slashes), [], 0, []
    if worded := [index for index, (_, text) in enumerate(timed) if text]:
        timed[0] = timed[0][0], opening + timed[0][1].lstrip(" ")
        timed[worded[-1]] = timed[worded[-1]][0], timed[worded[-1]][1].rstrip(" " * bool(span)) + closing
    new = [
        Event(min([max(tick - lag, earliest), *latest]), stream.status, text.encode(encoding)) for tick, text in timed
    ]
    new += [mark._replace(tick=max(mark.tick, new[-1].tick)) for mark in marks if new]
    return [events[index] for index in span or ()], new


def remove_words(sequence: Sequence, edit: Edit, where: Where, dialect: str) -> int:
    """Clear the source of the words that were read, and return the track for new ones in this dialect."""
    home, status = _home(sequence, where, dialect), TEXT if dialect == "kar" else LYRIC
    streams = _old_words(sequence, where, rewritten=edit.song.text != where.song.text)
    old = {id(event) for stream in streams for event in (*stream.events, *stream.copies, *stream.others)}
    stale_headers = (b"@L",) if status == TEXT else (b"@K", b"@V", b"@L")

    def stays(event: Event, track: int) -> bool:
        if is_header(event):
            return not event.data.startswith(stale_headers)
        in_the_way = track == home and event.status == status and (status == LYRIC or event.tick > 0)
        return not (id(event) in old or in_the_way or (event.status == LYRIC and CHARSET_TAG.fullmatch(event.data)))

    sequence.tracks = [[e for e in track if stays(e, number)] for number, track in enumerate(sequence.tracks)]
    notices = edit.before.metadata.get("notice", "").splitlines()
    notices = [line for line in notices if read_credits([line]).keys().isdisjoint(edit.metadata)]
    sequence.tracks[0][:0] = [Event(0, COPYRIGHT, "\n".join(notices).encode())] * bool(notices)
    if any(not header.data.isascii() for header in title_headers(sequence)[:1]):
        write_title(sequence, (edit.song.title or "").encode())
    return home


def _home(sequence: Sequence, where: Where, dialect: str) -> int:
    """Choose the track for the words: lyric events go with their notes, and karaoke text keeps or gets its own."""
    if dialect != "kar":
        return where.parts[0].track if where.parts and dialect != "csl" else 0
    if where.stream and where.stream.status == TEXT:
        return where.stream.track
    if sequence.type == 1:
        sequence.tracks.append([Event(0, TRACK_NAME, b"Words")])
    return len(sequence.tracks) - 1


def _old_words(sequence: Sequence, where: Where, *, rewritten: bool) -> list[Stream]:
    """Return the stream that was read, then its copies. Another voice's words count only if they are the same ones."""
    read = where.stream
    if not read or not where.song.has_words:
        return []
    syllables, sung = _syllables(read), set(read.events)
    found: list[Stream] = []
    for stream in find_streams(sequence):
        repeats = len(_syllables(stream) & syllables) >= len(_syllables(stream)) / 2 and bool(stream.ticks)
        if stream.track in (read.track, *read.joined) and stream.status == read.status:
            others = [event for event in stream.events if event not in sung and is_sung(event)]
            found.insert(0, replace(stream, events=[x for x in stream.events if x not in others], others=others))
        elif repeats and (rewritten or stream.status != read.status):
            found.append(stream)
    return found


def _syllables(stream: Stream) -> set[bytes]:
    return {event.data.strip(b" \0\r\n/\\-").lower() for event in stream.events}
