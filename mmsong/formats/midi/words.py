"""A file's words: its syllables, apart from the title, notices and chord symbols that files put among them."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from mmsong.formats.midi import charts, dialects
from mmsong.formats.midi.alignment import nearest
from mmsong.formats.midi.dialects import Sung
from mmsong.formats.midi.events import MARKER, Sequence
from mmsong.formats.midi.parts import label
from mmsong.formats.midi.streams import Stream, decode_events
from mmsong.formats.rows import is_chord_row
from mmsong.formats.singers import without_aliases
from mmsong.formats.text import section_label
from mmsong.song import Chord
from mmsong.song.scripts import CJK

_NOTICE = re.compile(r"©|\(c\) |\w@\w+\.\w|www\.|https?:", re.IGNORECASE)


@dataclass(slots=True)
class Words:
    """`bulk` says that an event holds a whole line or more, so that nothing ties a syllable to a note."""

    sung: list[Sung] = field(default_factory=list)
    bulk: bool = False
    notices: list[Sung] = field(default_factory=list)
    chords: list[Chord] = field(default_factory=list)


def read_words(stream: Stream | None, encoding: str | None, phrases: list[int] | None = None) -> Words:
    """Read the words that a stream spells. `phrases` are the starts of lines, if it is a game chart's."""
    timed = decode_events(stream.events if stream else [], encoding)
    if phrases is not None or charts.is_chart(timed):
        timed = charts.without_marks(timed, phrases or [])
    timed = list(zip([tick for tick, _ in timed], without_aliases([text for _, text in timed]), strict=True))
    sung = dialects.parse(timed)
    if len(sung) >= 8 and is_chord_row([item.text for item in sung]):
        return Words(chords=list({item.tick: Chord(item.text.strip("[]"), item.tick) for item in sung}.values()))
    words = Words(sung, bulk=sum(_is_long(item) for item in sung) > len(sung) / 2)
    if words.bulk and not any(item.opens for item in sung):
        for item in sung:
            item.opens = "\r"
    if not words.bulk:
        _take_notices(words)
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


def label_sections(sung: list[Sung], sequence: Sequence, encoding: str | None) -> None:
    """Label the lines from the one nearest to a marker such as `Chorus`, up to the next section."""
    firsts = [line[0] for line in dialects.by_line(sung)]
    markers = sorted(event for track in sequence.tracks for event in track if event.status == MARKER)
    if len(firsts) < 2 or len(markers) > 10 * len(sung):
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
