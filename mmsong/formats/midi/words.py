"""A file's words: its syllables, apart from the title, notices and chord symbols that files put among them."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from mmsong.errors import MmsongError
from mmsong.formats.midi import dialects
from mmsong.formats.midi.alignment import nearest
from mmsong.formats.midi.dialects import Sung
from mmsong.formats.midi.events import MARKER, NOTE_ON, Event, Sequence
from mmsong.formats.midi.parts import label, track_name
from mmsong.formats.midi.streams import Stream, decode_events, is_header
from mmsong.formats.text import section_label
from mmsong.song import Chord
from mmsong.song.chords import is_chord
from mmsong.song.scripts import CJK

_NOTICE = re.compile(r"©|\(c\) |\w@\w+\.\w|www\.|https?:", re.IGNORECASE)
_NO_TITLE = re.compile(
    r"untitled|soft karaoke|words|tempo|((tempo|control|conductor|master) )?track ?\d*", re.IGNORECASE
)


@dataclass(slots=True)
class Words:
    """`bulk` says that an event holds a whole line or more, so that nothing ties a syllable to a note."""

    sung: list[Sung] = field(default_factory=list)
    bulk: bool = False
    notices: list[Sung] = field(default_factory=list)
    chords: list[Chord] = field(default_factory=list)


def title_headers(sequence: Sequence) -> list[Event]:
    """Return Soft Karaoke's `@T` lines: the title, then the artist and others."""
    return [event for track in sequence.tracks for event in track if is_header(event) and event.data[1:2] == b"T"]


def _sequence_name(sequence: Sequence, encoding: str | None) -> str | None:
    """Return the first track's name, unless it names that track's instrument or is a sequencer's default."""
    if not sequence.tracks:
        return None
    first = sequence.tracks[0]
    if sequence.type == 1 and any(event.status & 0xFFF0 == NOTE_ON for event in first):
        return None
    name = track_name(first, encoding)
    return name if name and not _NO_TITLE.fullmatch(name) else None


def read_title(sequence: Sequence, stream: Stream | None, encoding: str | None) -> str | None:
    """Read the first `@T` line, or else the first track's name. The words help to find a title's encoding."""
    for header in title_headers(sequence)[:1]:
        title = label(header.data, encoding)
        if stream and not header.data.isascii():
            with suppress(MmsongError):
                title = " ".join(decode_events([header, *stream.events], encoding)[0][1].split())
        if title[2:]:
            return title[2:].strip()
    return _sequence_name(sequence, encoding)


def read_words(sequence: Sequence, stream: Stream | None, encoding: str | None) -> Words:
    """Read the words that a stream spells."""
    sung = dialects.parse(decode_events(stream.events if stream else [], encoding))
    if len(sung) >= 8 and sum(is_chord(item.text) for item in sung) >= 0.9 * len(sung):
        return Words(chords=list({item.tick: Chord(item.text, item.tick) for item in sung}.values()))
    words = Words(sung, bulk=sum(_is_long(item) for item in sung) > len(sung) / 2)
    if words.bulk and not any(item.opens for item in sung):
        for item in sung:
            item.opens = "\r"
    if not words.bulk:
        _take_notices(words)
    _label_sections(words.sung, sequence, encoding)
    return words


def _is_long(item: Sung) -> bool:
    return len(item.text.split()) > 2 or len(CJK.findall(item.text)) > 4


def _take_notices(words: Words) -> None:
    """Move what nobody sings, before and after the song, to `notices`: addresses, sentences and crowded lines."""
    sung = words.sung

    def is_notice(index: int) -> bool:
        item, neighbours = sung[index], sung[max(0, index - 1) : index] + sung[index + 1 : index + 2]
        whole_line = (item.opens or not index) and all(after.opens for after in sung[index + 1 : index + 2])
        crowded = any(other.tick == item.tick for other in neighbours)
        return bool(_NOTICE.search(item.text) or (whole_line and _is_long(item))) or (
            crowded and bool(whole_line or " " in item.text)
        )

    before = len(list(takewhile(is_notice, range(len(sung)))))
    after = len(list(takewhile(is_notice, reversed(range(len(sung))))))
    if 0 < before + after < len(sung) / 2:
        words.sung, words.notices = sung[before : len(sung) - after], sung[:before] + sung[len(sung) - after :]
        words.sung[0].opens = sung[0].opens


def _label_sections(sung: list[Sung], sequence: Sequence, encoding: str | None) -> None:
    """Label the lines from the one nearest to a marker such as `Chorus`, up to the next section."""
    firsts = [line[0] for line in dialects.by_line(sung)]
    markers = sorted(event for track in sequence.tracks for event in track if event.status == MARKER)
    if len(firsts) < 2 or len(markers) > len(sung):
        return
    ticks, bar = [item.tick for item in firsts], 4 * sequence.ticks_per_quarter
    for marker in markers:
        index = nearest(ticks, marker.tick)
        index += ticks[index] < marker.tick - bar
        section = section_label(label(marker.data, encoding))
        if section and index < len(firsts):
            firsts[index].section, firsts[index].section_start = section, True
    for before, item in pairwise(firsts):
        if not item.section_start:
            item.section = before.section
