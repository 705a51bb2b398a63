"""The `edits` benchmark: after one line of a file is rewritten, is everything outside that line unchanged?

It needs no model. Each file's middle line gets new words, one more syllable, or a new tune, by fixed rules. The written
file is compared with its source event by event, or element by element, and is read back.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from itertools import product
from pathlib import Path

from lxml import etree

from mmsong import formats
from mmsong.bench.options import Benchmark
from mmsong.bench.sets import TestSet
from mmsong.bench.systems import Systems, hushed
from mmsong.bench.tables import Measures, Scores, Table, row
from mmsong.errors import MmsongError
from mmsong.files import expanded
from mmsong.formats import mxl
from mmsong.formats.edits import same_setting
from mmsong.formats.midi import events
from mmsong.formats.midi.parts import read_parts
from mmsong.formats.midi.record import is_record
from mmsong.formats.musicxml.clock import walk
from mmsong.formats.musicxml.document import parse_score
from mmsong.formats.musicxml.reader import read_tree
from mmsong.formats.musicxml.voices import is_label
from mmsong.formats.options import ReadOptions
from mmsong.metrics.ratio import Ratio
from mmsong.song import Note, Song, Syllable
from mmsong.song.underlay import underlay

_ROWS = {"source": "Written into the source", "new": "Rival: a new file"}
BENCHMARK = Benchmark(tuple(_ROWS), keys=("data", "songs"))
_KINDS = {"MIDI": (".mid", ".midi", ".kar"), "MusicXML": (".musicxml", ".xml", ".mxl")}
_COLUMNS = {"unchanged": "Files unchanged outside the line", "kept": "Items kept outside it", "read": "Read back right"}
_WORDS = "you and the night will come to me".split()
_QUICK, _RIVALS = 20, 12
"""How many files of each kind the quick size takes, and about how many are also written anew as the rival."""

Item = tuple[Hashable, bool]
"""An event or element, and whether it belongs to the rewritten line."""


def new_words(song: Song, index: int, more: int = 0) -> Song:
    """Give a line other words, with `more` syllables than it has."""
    count = len(song.lines[index].syllables) + more
    return underlay(song, index + 1, [Syllable(_WORDS[place % len(_WORDS)]) for place in range(count)])


def new_tune(song: Song, index: int) -> Song:
    """Give a line other pitches, a note for each syllable, and a dotted figure for each pair of equal long notes."""
    song = song.copy()
    syllables, eighth = song.lines[index].syllables, song.ticks_per_quarter // 2
    for place, syllable in enumerate(syllables):
        first = syllable.notes[0]
        pitch = min(first.pitch + (2, 1, 3)[place % 3], 127)
        syllable.notes = [Note(first.onset, syllable.notes[-1].end - first.onset, pitch, first.velocity)]
    for one, other in zip(syllables[::2], syllables[1::2], strict=False):
        (a,), (b,) = one.notes, other.notes
        if a.end == b.onset and a.duration == b.duration and a.duration in (eighth, 2 * eighth, 4 * eighth):
            move = a.duration // 2
            one.notes = [replace(a, duration=a.duration + move)]
            other.notes = [replace(b, onset=b.onset + move, duration=b.duration - move)]
    return song


EDITS: dict[str, Callable[[Song, int], Song]] = {
    "new words": new_words,
    "one more syllable": lambda song, index: new_words(song, index, 1),
    "a new tune": new_tune,
}


def gather(systems: Systems, sets: Sequence[TestSet]) -> dict[tuple[str, str, str], Scores]:
    """Edit the MIDI and MusicXML files under `data=`, and measure each by (kind of file, edit, row)."""
    options = systems.options
    if not options.data or not expanded(options.data).is_dir():
        raise MmsongError("give data=FOLDER, a folder with MIDI or MusicXML files in it.")
    answers: dict[tuple[str, str, str], dict[str, Measures | None]] = {}
    for kind, suffixes in _KINDS.items():
        paths = sorted(path for path in expanded(options.data).rglob("*") if path.suffix.lower() in suffixes)
        most = options.songs or (_QUICK if options.size == "quick" else len(paths))
        paths = paths[:: max(1, -(-len(paths) // max(1, most)))]
        for number, path in enumerate(paths):
            ways = [x for x in options.rows or _ROWS if x == "source" or not number % max(1, len(paths) // _RIVALS)]
            with hushed(), suppress(MmsongError):  # A file that cannot be read has no line to rewrite.
                song = formats.read(path)
                for name, way in product(EDITS if song.has_melody else (), ways):
                    with suppress(MmsongError):  # The line has no room for another syllable.
                        found = measure(song, path.suffix, name, in_source=way == "source")
                        answers.setdefault((kind, name, way), {})[str(path)] = found
                        if way == "source" and not (found and found["unchanged"].total and found["read"].total):
                            systems.notes.append(f"Changed outside the line, or misread: {path.name}, with {name}.")
    return dict(answers)


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: dict[tuple[str, str, str], Scores]) -> list[Table]:
    """Make a table for each kind of file."""
    note = "Files that have a melody. mmsong's own record of the lines, which other programs ignore, is not counted."
    return [
        Table(
            kind.lower(),
            f"Rewriting one line: {kind}",
            note,
            _COLUMNS,
            [
                row(f"{_ROWS[way]}: {name}", "system" if way == "source" else "floor", scores)
                for (own, name, way), scores in answers.items()
                if own == kind
            ],
        )
        for kind in _KINDS
    ]


def measure(song: Song, suffix: str, name: str, *, in_source: bool = True) -> Measures | None:
    """Make one of `EDITS` in the song's middle line, and compare the files. Return None if it cannot be written."""
    assert song.source
    worded = [index for index, line in enumerate(song.lines) if line.text] or range(len(song.lines))
    index = worded[len(worded) // 2]
    edited = EDITS[name](song, index)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"song{suffix}")
        try:
            formats.write(edited if in_source else replace(edited, source=None), path)
            again = formats.read(path)
        except MmsongError:
            return None
        data = mxl.unpack(path.read_bytes()) if suffix == ".mxl" else path.read_bytes()
    notes = [*song.lines[index].notes, *edited.lines[index].notes]
    ticks = range(min(note.onset for note in notes), max(note.end for note in notes))
    items = _midi_items if suffix.lower() in _KINDS["MIDI"] else _score_items
    old, new = (Counter(item for item, inside in items(x, song, ticks) if not inside) for x in (song.source.data, data))
    kept = Ratio((old & new).total(), old.total())
    return {"unchanged": Ratio.of([old == new]), "kept": kept, "read": Ratio.of([same_setting(edited, again)])}


def _midi_items(data: bytes, song: Song, ticks: range) -> Iterator[Item]:
    """Yield a file's events. The line has its singer's notes, whenever they end, and the words within a beat."""
    assert song.source
    voices, beat = {(part.track, part.channel) for part in song.source.where.parts}, song.ticks_per_quarter
    sequence = events.parse(data)
    endings = Counter(
        (part.track, part.channel, note.pitch, note.end)
        for part in read_parts(sequence, None)
        for note in part.music.notes
        if (part.track, part.channel) in voices and note.onset in ticks
    )
    for track, found in enumerate(sequence.tracks):
        for event in (event for event in found if event.status != events.END and not is_record(event)):
            if event.status & 0xFFE0 != events.NOTE_OFF or (track, event.status & 15) not in voices:
                near = ticks.start - beat <= event.tick <= ticks.stop + beat
                inside = near and event.status in (events.LYRIC, events.TEXT)
            elif event.status >= events.NOTE_ON and event.data[1] > 0:
                inside = event.tick in ticks
            else:
                ending = track, event.status & 15, event.data[0], event.tick
                inside = endings[ending] > 0
                endings[ending] -= 1
            yield (track, event), inside


def _score_items(data: bytes, song: Song, ticks: range) -> Iterator[Item]:
    """Yield a score's elements with their times, whatever its divisions.

    The line has its singer's notes and rests, and the label of any that are small.
    """
    assert song.source
    source = read_tree(parse_score(song.source.data), ReadOptions())
    heads = [head for item in source.sung for tied in item.heads for head in tied if head.onset in ticks]
    singers = {part.get("id") for head in heads for part in head.note.element.iterancestors("part")}
    root = parse_score(data)
    for element in [*root.iterfind("*"), *root.iterfind("identification/*")]:
        if element.tag not in ("part", "identification", "miscellaneous"):
            yield _canonical(element), False
    for part in root.iterfind("part"):
        for bar, items in enumerate(walk(part, song.ticks_per_quarter)):
            onsets = [visit.onset for visit in source.visits if visit.bar == bar]
            for item in (
                x for x in items if isinstance(x.element.tag, str) and x.element.tag not in ("backup", "forward")
            ):
                timed = any(
                    onset + item.onset < ticks.stop + (item.end == item.onset)
                    and ticks.start < onset + max(item.end, item.onset + 1)
                    for onset in onsets
                )
                inside = timed and part.get("id") in singers and (item.element.tag == "note" or is_label(item.element))
                yield (part.get("id"), bar, item.offset(), item.end - item.onset, _canonical(item.element)), inside


def _canonical(element: etree._Element) -> bytes:
    element = deepcopy(element)
    etree.strip_elements(element, "duration", "divisions", "offset")
    return b"".join(etree.tostring(element, with_tail=False).split())
