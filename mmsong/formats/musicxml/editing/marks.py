"""Changing a score's chord symbols and tempos."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from mmsong.formats.musicxml.clock import Placed
from mmsong.formats.musicxml.document import Element, add, put, remove
from mmsong.formats.musicxml.editing.copy import Copy, agreed, divisions
from mmsong.formats.musicxml.harmony import write_harmony
from mmsong.formats.musicxml.staff import write_metronome
from mmsong.song import Song

T = TypeVar("T")


def rewrite_marks(copy: Copy, song: Song) -> None:
    """Give the score the song's chords and tempos. Those that did not change stay as they are."""
    written = copy.score.measures
    if song.chords != copy.song.chords:
        chords = {chord.onset: chord.symbol for chord in song.chords}
        _rewrite(copy, chords, [measure.chords for measure in written], _remove_harmony, write_harmony)
    if song.tempos != copy.song.tempos:
        tempos = {tempo.onset: tempo.bpm for tempo in song.tempos}
        _rewrite(copy, tempos, [measure.tempos for measure in written], _remove_tempo, _write_tempo)


def _rewrite(
    copy: Copy,
    values: Mapping[int, T],
    written: Sequence[dict[int, T]],
    erase: Callable[[Placed, set[int]], None],
    write: Callable[[Element, T], Element],
) -> None:
    """Fold values that are given by tick of the performance into the written bars, and change those that differ."""
    wanted: dict[int, dict[int, T]] = defaultdict(dict)
    for tick, value in sorted(values.items()):
        if tick < copy.end(visit := copy.visit_at(tick)):
            wanted[visit.onset][max(0, tick - visit.onset)] = value
    opening: dict[int, T | None] = {}
    last = None
    for visit in copy.visits:
        own = wanted[visit.onset]
        opening[visit.onset], last = own.get(0, last), own[max(own)] if own else last
    layout = {part: copy.bars(part) for part in copy.parts.values()}
    for bar, visits in copy.visits_of.items():
        new = agreed({tick: x for tick, x in wanted[visit.onset].items() if tick} for visit in visits)
        # A value that a jump merely restores need not be written at the start of the bar.
        stated = [0 in wanted[visit.onset] for visit in visits]
        if stated[0] or (0 in written[bar] and any(stated)):
            first = agreed(opening[visit.onset] for visit in visits)
            new |= {} if first is None else {0: first}
        stale = {tick for tick in written[bar] | new if written[bar].get(tick) != new.get(tick)}
        for item in (item for bars in layout.values() for items in bars[bar : bar + 1] for item in items if stale):
            erase(item, stale)
        notes = [x for items in layout[copy.lead][bar : bar + 1] for x in items if x.element.tag in ("note", "forward")]
        for tick in sorted(stale & new.keys()) if notes else ():
            at = next((x for x in notes if x.onset <= tick < x.end), notes[0])
            element = write(next(at.element.iterancestors("measure")), new[tick])
            if tick != at.onset:
                put(element, "offset", divisions(tick - at.onset, at)).set("sound", "yes")
            at.element.addprevious(element)


def _remove_harmony(item: Placed, ticks: set[int]) -> None:
    if item.element.tag == "harmony" and item.offset() in ticks:
        remove(item.element)


def _remove_tempo(item: Placed, ticks: set[int]) -> None:
    if item.element.tag in ("direction", "sound") and {item.onset, item.offset()} & ticks:
        for sound in item.element.iter("sound"):
            sound.attrib.pop("tempo", "")
        for kind in item.element.findall("direction-type[metronome]"):
            remove(kind)
        if item.element.tag == "direction" and item.element.find("direction-type") is None:
            remove(item.element)


def _write_tempo(measure: Element, bpm: float) -> Element:
    direction = add(measure, "direction", placement="above")
    write_metronome(direction, bpm, dotted=False)
    add(direction, "sound", tempo=bpm)
    return direction
