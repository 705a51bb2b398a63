"""Giving one verse, or one pass of a repeat, a tune of its own, in small notes beside the tune of the first time.

`separate` only copies the old notes and moves their words, so that `notes` can then change either tune alone.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import count, groupby

from lxml import etree

from mmsong.formats.musicxml.clock import Placed
from mmsong.formats.musicxml.document import Element, add, number, put, remove
from mmsong.formats.musicxml.editing.changes import Change, changed_times, sounding, steps, sung_on, touched
from mmsong.formats.musicxml.editing.copy import Copy, RepeatsDifferError, append_voice, free_voice, rest
from mmsong.formats.musicxml.editing.notes import tie
from mmsong.formats.musicxml.lyrics import lyric_rows, order_lyrics, print_in_row
from mmsong.formats.musicxml.voices import (
    chord_of,
    is_label,
    is_small,
    label_of,
    loudness_of,
    make_small,
    times_of,
    voice_of,
)
from mmsong.formats.score.model import WrittenNote
from mmsong.formats.score.verses import Visit
from mmsong.song import Note, Song


@dataclass(slots=True)
class _Variant:
    """A run of large notes and rests in a bar, which `visits` sing otherwise than the first visit does."""

    part: Element
    bar: int
    items: list[Placed]
    visits: list[Visit]


def merge(copy: Copy, song: Song) -> set[Visit]:
    """Take small notes away from each visit that no longer needs those, and return the visits.

    Words in the visit's own row go under the nearest large notes, so that its verse is still there.
    """
    merged: set[Visit] = set()
    if copy.root.find("part/measure/note[@time-only]") is None:
        return merged
    rows = copy.rows()
    sources = _lyric_sources(copy, rows)
    for bar, part, voice in changed_times(copy, song):
        for visit in copy.visits_of[bar] if part.find(f"measure[{bar + 1}]/note[@time-only]") is not None else ():
            sung = sung_on(copy.bars(part)[bar], voice, copy.visits_of[bar])
            own = [x for x in sung if is_small(x.element) and visit in sung[x]]
            if own and _are_outdated(own, [*sung], visit, copy, song):
                merged.add(visit)
                others = [x for x in copy.visits_of[bar] if x != visit]
                large = [x for x in steps([*sung]) if not is_small(x.element) and x.element.find("pitch") is not None]
                for item in own:
                    lyric = sources.get((item.element, visit))
                    if lyric is not None and all(x.row != rows[lyric] for x in others) and rows[lyric] == visit.row:
                        _move_back(lyric, item, large, rows)
                    _withdraw(item.element, times_of(item.element) - {visit.time})
    if merged:
        copy.refresh()
    return merged


def _are_outdated(small: list[Placed], bar: list[Placed], visit: Visit, copy: Copy, song: Song) -> bool:
    """Tell whether a visit's pitches in a bar have changed, or the first visit now has those of its small notes."""
    if _pitches(song.notes, visit, bar) != _pitches(copy.song.notes, visit, bar):
        return True
    first = copy.visits_of[visit.bar][0]
    return first != visit and _pitches(song.notes, visit, small) == _pitches(song.notes, first, small)


def _move_back(lyric: Element, item: Placed, large: list[Placed], rows: dict[Element, int]) -> None:
    remove(lyric)
    print_in_row(lyric, rows[lyric], rows[lyric])
    free = [x for x in large if all(rows[y] != rows[lyric] for y in x.element.iterfind("lyric"))]
    if free:
        note = min(free, key=lambda x: abs(x.onset - item.onset)).element
        note.append(lyric)
        order_lyrics(note, rows)


def _withdraw(note: Element, times: Collection[int]) -> None:
    """Leave a note only these `times`. With none it goes, and so does its label, but later notes keep their places."""
    if times:
        note.set("time-only", ",".join(map(str, sorted(times))))
    elif note.find("duration") is None or len(chord := chord_of(note)) > 1:
        if note.find("chord") is None and note.find("duration") is not None:
            etree.strip_elements(chord[1], "chord")
        remove(note)
    else:
        if (before := note.getprevious()) is not None and is_label(before):
            remove(before)
        note.tag, note[:] = "forward", note.findall("duration")
        note.attrib.clear()
        _join_moves(next(note.iterancestors("measure")))


def _join_moves(measure: Element) -> None:
    """Replace each run of bare `<forward>` and `<backup>` elements by their sum."""
    for moves, group in groupby([*measure], lambda x: x.tag in ("forward", "backup") and len(x) == 1):
        if moves and len(run := [*group]) > 1:
            total = sum(number(x.findtext("duration"), "duration") * (1 if x.tag == "forward" else -1) for x in run)
            run[0].tag = "forward" if total > 0 else "backup"
            put(run[0], "duration", f"{abs(total):.12g}")
            for spent in run[bool(total) :]:
                remove(spent)


def separate(copy: Copy, song: Song) -> None:
    """Copy the changed notes as small ones, for the visits that no longer have the first visit's pitches."""
    if len(copy.visits) == len(copy.visits_of):
        return
    dirty = changed_times(copy, song)
    layout = {part: copy.bars(part) for part in {part for _, part, _ in dirty}}
    found: list[tuple[_Variant, bool]] = []
    for (bar, part, voice), changes in dirty.items():
        sung = sung_on(layout[part][bar], voice, copy.visits_of[bar]) if bar < len(layout[part]) else {}
        large = {item: visits for item, visits in sung.items() if visits and not is_small(item.element)}
        found += _differences(song, part, bar, large, changes)
    times = {x.visits[0].time for x, other_pitches in found if other_pitches}
    variants: dict[object, _Variant] = {}
    for variant in (x for x, _ in found if x.visits[0].time in times):
        (visit,) = variant.visits
        key = tuple(x.element for x in variant.items), _pitches(song.notes, visit, variant.items)
        variants.setdefault(key, replace(variant, visits=[])).visits.append(visit)
    if not variants:
        return
    accompaniment = copy.song.accompaniment
    _write([*variants.values()], copy)
    copy.refresh()
    if copy.song.accompaniment != accompaniment:  # The small notes were read as standing in for another voice.
        raise RepeatsDifferError
    copy.notices.append(
        "Bars that are sung more than once now have two tunes, so the later one is in small notes. "
        "Notation programs play only the large ones."
    )


def keep_verses_apart(copy: Copy, song: Song) -> None:
    """Extend small notes over the bars in which one verse gets a new tune, so that no verse is left with half of each.

    If the verse has small notes there, it alone will change. If not, those that have some will stay as they are.
    """
    if copy.root.find("part/measure/note[@time-only]") is None:
        return
    whole, dirty = Copy(copy.root, replace(copy.options, verse=None)), changed_times(copy, song)
    layout = {part: whole.bars(part) for part in {part for _, part, _ in dirty}}
    bars, variants = sorted({bar for bar, _, _ in dirty}), dict[object, _Variant]()
    for _, run in groupby(sorted(dirty, key=lambda key: key[0]), lambda key: key[0] - bars.index(key[0])):
        sung = {(bar, part, voice): sung_on(layout[part][bar], voice, whole.visits_of[bar]) for bar, part, voice in run}
        apart = {time for items in sung.values() for x in items if is_small(x.element) for time in times_of(x.element)}
        for (bar, part, voice), items in sung.items():
            changes = dirty[bar, part, voice]
            own = {visit.time for visit, _ in changes}
            for visit in (x for x in whole.visits_of[bar] if x.time in (own & apart or apart)):
                hit = touched(items, [(visit, span) for _, span in changes])
                shared = [x for x in hit if len(items[x]) > 1 and any(other.time in own for other in items[x])]
                for is_shared, group in groupby(items, shared.__contains__):
                    if is_shared:
                        variant = _Variant(part, bar, [*group], [])
                        variants.setdefault(tuple(x.element for x in variant.items), variant).visits.append(visit)
    _write([*variants.values()], whole)
    for variant in variants.values():
        for note in (x.element for x in variant.items if is_small(x.element)):
            _withdraw(note, times_of(note) - {visit.time for visit in variant.visits})
    copy.refresh()


def _differences(
    song: Song, part: Element, bar: int, sung: dict[Placed, list[Visit]], changes: list[Change]
) -> Iterator[tuple[_Variant, bool]]:
    """Yield each changed run that a later visit has with other notes than the first, and whether pitches differ."""
    for visit in sorted({x for visits in sung.values() for x in visits[1:]}, key=lambda x: x.onset):
        for first, group in groupby(sung, lambda x: sung[x][0] if visit in sung[x][1:] else None):  # noqa: B023
            own = {x: sung[x] for x in group}
            if first and (hit := touched(own, [change for change in changes if change[0] in (first, visit)])):
                items = [x for x in own if hit[0].onset <= x.onset <= hit[-1].onset]
                if _heard(song.notes, visit, items) != _heard(song.notes, first, items):
                    differ = _pitches(song.notes, visit, items) != _pitches(song.notes, first, items)
                    yield _Variant(part, bar, items, [visit]), differ


def _heard(notes: list[Note], visit: Visit, items: Sequence[Placed]) -> list[tuple[int, int, int]]:
    """Return the (start, stop, pitch) of the notes on a visit, cut to the time of some of its bar's `items`."""
    start, stop = min(x.onset for x in items), max(x.end for x in items)
    return [
        (max(x.onset - visit.onset, start), min(x.end - visit.onset, stop), x.pitch)
        for x in sounding(notes, visit.onset + start, visit.onset + stop)
    ]


def _pitches(notes: list[Note], visit: Visit, items: Sequence[Placed]) -> tuple[tuple[int, int, int], ...]:
    """Return what `_heard` does, with a repeated note joined to the one before it."""
    spans: list[tuple[int, int, int]] = []
    for start, stop, pitch in _heard(notes, visit, items):
        spans.append((spans.pop()[0] if spans and spans[-1][1:] == (start, pitch) else start, stop, pitch))
    return tuple(spans)


def _lyric_sources(copy: Copy, rows: dict[Element, int]) -> dict[tuple[Element, Visit], Element]:
    """Return the `<lyric>` that each written note of the melody has on each visit."""
    return {
        (head.note.element, head.visit): lyric
        for item in copy.performance.sung
        for tied in item.heads
        for head in tied
        for member in chord_of(head.note.element)
        for lyric in member.iterfind("lyric")
        if head.lyric and (own := head.note.lyrics.get(rows[lyric])) is not None and own is head.lyric
    }


def _write(variants: list[_Variant], copy: Copy) -> None:
    """Add each variant to its bar as a voice. One that goes on in the next bar keeps its voice."""
    rows = copy.rows()
    sources = _lyric_sources(copy, rows)
    written = {note.element: note for part in copy.parts for bar in part.bars for note in bar}
    groups: dict[tuple[Element, tuple[int, ...]], list[_Variant]] = defaultdict(list)
    for variant in sorted(variants, key=lambda x: x.bar):
        groups[variant.part, tuple(visit.time for visit in variant.visits)].append(variant)
    moved = {(x.element, visit) for variant in variants for x in variant.items for visit in variant.visits}
    staying = {lyric for place, lyric in sources.items() if place not in moved}
    for (part, times), group in groups.items():
        measures = part.findall("measure")
        voice, notes = free_voice(measures[variant.bar] for variant in group), []
        for variant in group:
            copies = []
            for item in steps(variant.items):
                chord = chord_of(item.element)
                top = next((written[x] for x in chord if x in written and written[x].top), None)
                note = _copy_of(item, top)
                make_small(note, times)
                for lyric in {sources[top.element, x] for x in variant.visits if top and (top.element, x) in sources}:
                    note.append(own := deepcopy(lyric))
                    rows[own] = rows[lyric]
                    print_in_row(own, rows[lyric], rows[lyric])
                order_lyrics(note, rows)
                copies.append(replace(item, element=note))
            _drop_open_beams([x.element for x in copies])
            append_voice(measures[variant.bar], copy.bars(part)[variant.bar][-1], copies, voice)
            notes += [x.element for x in copies]
        _drop_open_slurs(notes)
    for lyric in {sources[place] for place in moved if place in sources} - staying:
        remove(lyric)
    for stem in {stem for element, _ in moved if not is_small(element) for stem in element.findall("stem")}:
        stem.text = "up"
        stem.attrib.clear()


def _copy_of(item: Placed, top: WrittenNote | None) -> Element:
    """Return a bare copy of a rest, or of the `top` note of a chord, without its words."""
    if item.element.tag == "forward":
        return rest(item.element.makeelement("measure"), item.end - item.onset, item)
    note = deepcopy(item.element)
    note.attrib.clear()
    etree.strip_elements(note, "lyric", "tie", "tied", "stem", "accidental", "fermata")
    if top and top.element.find("pitch") is not None:
        note.replace(put(note, "pitch"), deepcopy(top.element.find("pitch")))
        tie(note, stop=top.tie_stop, start=top.tie_start)
        if loudness := loudness_of(top.element):
            note.set("dynamics", loudness)
    for element in note.iter():
        for name in ("id", "default-y", "placement"):
            element.attrib.pop(name, "")
    return note


def _drop_open_beams(notes: list[Element]) -> None:
    """Unbeam the first and last groups of some notes if their beams would run out of them."""
    for row, closing in ((notes, "begin"), (notes[::-1], "end")):
        for note in (x for x in row if x.find("rest") is None):
            if note.findtext("beam") in (None, closing):
                break
            etree.strip_elements(note, "beam")


def _drop_open_slurs(notes: list[Element]) -> None:
    """Remove the slurs that run out of some notes, and number the rest apart from those of the large notes."""
    opened: dict[str, Element] = {}
    loose = [slur for note in notes for slur in note.iter("slur")]
    for slur in [*loose]:
        name = slur.get("number", "1")
        if slur.get("type") == "start":
            opened[name] = slur
        elif slur.get("type") == "stop" and name in opened:
            for end in (opened.pop(name), slur):
                loose.remove(end)
                end.set("number", "5")
    for slur in loose:
        remove(slur)


def label(copy: Copy) -> None:
    """Say above each run of small notes when it is sung, and keep its words from being printed over others."""
    for part in (part for part in copy.parts.values() if part.find("measure/note[@time-only]") is not None):
        for stale in [x for x in part.iterfind("measure/direction") if is_label(x)]:
            remove(stale)
        rows, measures = lyric_rows(part), part.findall("measure")
        small = [[x for x in measure.iterfind("note[@time-only]") if is_small(x)] for measure in measures]
        for times in sorted({times_of(note) for notes in small for note in notes}, key=sorted):
            own = [[note for note in notes if times_of(note) == times] for notes in small]
            for run in ([*run] for there, run in groupby(own, bool) if there):
                _write_label(run[0][0], times)
                _keep_rows_apart([note for notes in run for note in notes], rows, copy.bars(part))


def _write_label(note: Element, times: Collection[int]) -> None:
    direction = add(next(note.iterancestors("measure")), "direction", placement="above")
    add(add(direction, "direction-type"), "words", label_of(times), font_style="italic")
    add(direction, "voice", voice_of(note))
    if staff := note.findtext("staff"):
        add(direction, "staff", staff)
    note.addprevious(direction)


def _keep_rows_apart(notes: list[Element], rows: dict[Element, int], bars: list[list[Placed]]) -> None:
    """Print a row of some small notes' words lower down, if other notes have words in that row at the same time."""
    beside = [
        lyric
        for bar in bars
        if (own := [x for x in bar if x.element in notes])
        for item in bar
        if item not in own and own[0].onset <= item.onset < own[-1].end
        for lyric in item.element.iterfind("lyric")
    ]
    taken = {rows[x] for x in beside} | {int(name) for x in beside if (name := x.get("number", "")).isdecimal()}
    lyrics = [lyric for note in notes for lyric in note.iterfind("lyric")]
    wanted = {rows[lyric] for lyric in lyrics}
    lower = dict(zip(sorted(wanted & taken), (x for x in count(1) if x not in wanted | taken), strict=False))
    for lyric in lyrics:
        print_in_row(lyric, rows[lyric], lower.get(rows[lyric], rows[lyric]))


def settle(measure: Element, time: int) -> None:
    """Take the small notes out of a bar that is now sung only on one `time`, and any note that is for other times."""
    for note in measure.findall("note[@time-only]"):
        _withdraw(note, () if is_small(note) else times_of(note) & {time})
        note.attrib.pop("time-only", "")
