"""Replacing the melody's changed notes, bar by bar. Notes and marks outside the changed stretches are not touched."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from mmsong.formats.edits import NotInPlaceError
from mmsong.formats.musicxml.clock import Placed
from mmsong.formats.musicxml.document import Element, put, remove
from mmsong.formats.musicxml.editing.accidentals import mend_accidentals, set_pitch, spare_old_notes
from mmsong.formats.musicxml.editing.changes import changed_times, sounding, stretches
from mmsong.formats.musicxml.editing.copy import Copy, agreed, append_voice, divisions, free_voice
from mmsong.formats.musicxml.grid import QUARTER, spans, tuplets
from mmsong.formats.musicxml.parser import TYPES
from mmsong.formats.musicxml.rhythm import Piece, pieces
from mmsong.formats.musicxml.spelling import spell
from mmsong.formats.musicxml.staff import Pen, Voice, notate
from mmsong.formats.musicxml.voices import is_small, make_small, times_of, voice_of
from mmsong.formats.score.verses import Visit
from mmsong.song import Bar, Key, Meter, Note, Song


@dataclass(slots=True)
class Rewritten:
    """The result of rewriting a melody.

    `places` has, for each note's onset, the written notes that are tied into it, each with its visit. `rows` has
    the row of every `<lyric>`. `orphans` are those of notes that went, each with its tick on its bar's first visit.
    On the `merged` visits, the words of small notes were put under the large ones, and must be written again.
    """

    places: dict[int, list[tuple[Element, Visit]]]
    rows: dict[Element, int]
    orphans: list[tuple[Element, int]] = field(default_factory=list)
    new: set[Element] = field(default_factory=set)
    merged: set[Visit] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class _Segment:
    """What sounds in a stretch of a written bar. `note` is timed from the bar's start."""

    note: Note
    tie_stop: bool
    tie_start: bool


def rewrite_notes(copy: Copy, song: Song) -> Rewritten:
    """Give the score the song's melody. Where verses divide a note differently, it is written as tied notes."""
    heads = [tied for item in copy.performance.sung for tied in item.heads]
    result = Rewritten({tied[0].onset: [(x.note.element, x.visit) for x in tied] for tied in heads}, copy.rows())
    dirty = changed_times(copy, song)
    layout = {part: copy.bars(part) for part in {part for _, part, _ in dirty}}
    sung = {x.note.element for tied in heads for x in tied}
    slurs: list[tuple[Element, list[Element]]] = []
    repitched = set[Element]()
    for (bar, part, voice), changes in sorted(dirty.items(), key=lambda item: item[0][0]):
        items = layout[part][bar] if bar < len(layout[part]) else []
        for old, visits in stretches(items, voice, changes, copy.visits_of[bar]):
            times = [span for visit, span in changes if visit in visits]
            segments = _segments(song.notes, visits, old[0].onset, max(item.end for item in old))
            tops = [item for item in old if item.element in sung]
            halves = [x for top in tops for x in _halves(top, segments)] if len(tops) == len(old) else tops
            wanted = [(x.note.onset, x.note.end) for x in segments]
            if wanted in ([(x.onset, x.end) for x in tops], [(x.onset, x.end) for x in halves]):
                tops = tops if len(tops) == len(wanted) else _halve(halves, result)
                written = tops
                for top, segment in zip(tops, segments, strict=True):
                    if any(span.start < top.end and top.onset < span.stop for span in times):
                        repitched.add(_repitch(top, segment).element)
            else:
                gone = [slur for item in old for slur in item.element.iterfind("notations/slur")]
                written = _replace(copy, bar, items, old, segments, sung, result)
                slurs += [(slur, [x.element for x in written]) for slur in gone if written]
            _relocate(copy, song.notes, visits, old, written, result)
    _carry_slurs(slurs)
    for part in layout:
        bars = copy.bars(part)
        for bar in {bar for bar, other, _ in dirty if other is part}:
            spare_old_notes(bars[bar], repitched | result.new)
            mend_accidentals(bars[bar])
    return result


def _segments(notes: list[Note], visits: list[Visit], start: int, stop: int) -> list[_Segment]:
    """Divide a stretch of a bar wherever any visit has a note's start or end. All visits must have the same pitches."""
    heard = [
        [replace(x, onset=x.onset - visit.onset) for x in sounding(notes, visit.onset + start, visit.onset + stop)]
        for visit in visits
    ]
    points = {start, stop, *(min(max(tick, start), stop) for own in heard for x in own for tick in (x.onset, x.end))}
    segments = []
    for onset, end in pairwise(sorted(points)):
        now = [next(iter(sounding(own, onset, end)), None) for own in heard]
        if sound := agreed(x and (x.pitch, x.velocity) for x in now):
            ties = any(x and x.onset < onset for x in now), any(x and x.end > end for x in now)
            segments.append(_Segment(Note(onset, end - onset, *sound), *ties))
    return segments


def _halves(item: Placed, segments: list[_Segment]) -> list[Placed]:
    """Return the two halves of an unbeamed note of a tuplet, if a new note starts midway, or else the note."""
    note, middle = item.element, (item.onset + item.end) / 2
    plain = note.find("beam") is None and note.findtext("type") in TYPES[:-1]
    if plain and note.find("time-modification") is not None and any(x.note.onset == middle for x in segments):
        return [replace(item, end=int(middle)), replace(item, onset=int(middle))]
    return [item]


def _halve(halves: list[Placed], result: Rewritten) -> list[Placed]:
    """Write each pair of halves as two notes, so that the rest of their tuplet stays as it is."""
    written = halves[:1]
    for last, item in pairwise(halves):
        if (note := item.element) is last.element:
            put(note, "duration", divisions(item.end - item.onset, item))
            put(note, "type", TYPES[TYPES.index(note.findtext("type") or "") + 1])
            note.addnext(second := deepcopy(note))
            for mark in [*second.findall("lyric"), *second.findall("notations")]:
                remove(mark)
            for closing in note.findall("notations/*[@type='stop']"):
                put(second, "notations").append(closing)
            item = replace(item, element=second)
            result.new.add(second)
        written.append(item)
    return written


def _repitch(item: Placed, segment: _Segment) -> Placed:
    """Give a written note another pitch and other ties, and keep the rest of it."""
    if (note := item.element).find("pitch") is None:
        raise NotInPlaceError("the melody is written without pitches")
    set_pitch(note, spell(segment.note.pitch - item.attributes.semitones, Key(item.attributes.key)))
    for stale in [
        *note.iter("tie", "tied", "accidental"),
        *([] if note.find("beam") is not None or is_small(note) else note.iter("stem")),
    ]:
        remove(stale)
    note.attrib.pop("default-y", "")
    tie(note, stop=segment.tie_stop, start=segment.tie_start)
    return item


def tie(note: Element, *, stop: bool, start: bool) -> None:
    """Tie a note to the one before it, or to the one after it."""
    for kind in ["stop"] * stop + ["start"] * start:
        if not is_small(note):
            put(note, "tie", new=True).set("type", kind)
        notate(note, "tied", kind)


def _replace(
    copy: Copy,
    bar: int,
    items: list[Placed],
    old: list[Placed],
    segments: list[_Segment],
    sung: set[Element],
    result: Rewritten,
) -> list[Placed]:
    """Write a stretch anew, and return its new notes. Directions and chord symbols in it keep their times."""
    first, stop, staff = old[0], max(item.end for item in old), old[-1].element.findtext("staff")
    measure = next(first.element.iterancestors("measure"))
    lead = copy.score.measures[bar]
    meter, downbeat = copy.song.locate(copy.visits_of[bar][0].onset)
    pen = Pen(1, [Key(first.attributes.key)], 1, None, False, {})
    inside = items[items.index(first) : max(map(items.index, old)) + 1]
    if any(item.element.tag == "backup" or (item.element.tag == "note" and item not in old) for item in inside):
        raise NotInPlaceError("the melody's voice is interleaved with another where the notes changed")
    cuts = [x.onset for x in inside if x.element.tag in ("attributes", "barline", "figured-bass")]
    row = _notate(segments, [first.onset, *cuts, stop], downbeat, lead.length, meter, copy.quarter)
    written = []
    for piece, onset, end in row:
        piece.notes = [replace(x, pitch=x.pitch - first.attributes.semitones) for x in piece.notes]
        note = pen.write(measure, piece, Voice(1, 1, [], {}), whole_bar=False)
        at = [item for item in old if item.onset <= onset][-1]
        put(note, "duration", divisions(end - onset, at))
        put(note, "voice", voice_of(first.element))
        for accidental in note.findall("accidental"):
            remove(accidental)
        if staff:
            put(note, "staff", staff)
        if is_small(first.element):
            make_small(note, times_of(first.element))
        if segment := next((x for x in segments if x.note.onset <= onset < x.note.end), None):
            tie(
                note,
                stop=segment.tie_stop and onset == segment.note.onset,
                start=segment.tie_start and end == segment.note.end,
            )
            written.append(Placed(note, onset, end, end, at.attributes))
        for mark in (x for x in inside if x not in old and (onset <= x.onset < end or x.onset == end == stop)):
            if mark.onset > onset and mark.element.tag in ("direction", "harmony", "sound"):
                put(mark.element, "offset", divisions(mark.offset() - onset, at))
            first.element.addprevious(mark.element)
        first.element.addprevious(note)
    _close_beams(items, old)
    _keep_lower_notes(measure, items, [x for x in old if x.element not in sung and x.end > x.onset], sung)
    for item in old:
        result.orphans += [(x, copy.visits_of[bar][0].onset + item.onset) for x in item.element.iterfind("lyric")]
    for item in old:
        remove(item.element)
    result.new |= {item.element for item in written}
    return written


def _notate(
    segments: list[_Segment], cuts: list[int], downbeat: int, length: int, meter: Meter, quarter: int
) -> list[tuple[Piece, int, int]]:
    """Find the note values for a stretch, with their ticks. None runs across `cuts`, whose first and last are its ends.

    The bar starts `downbeat` ticks into its metre.
    """

    start, stop = cuts[0], cuts[-1]

    def fine(tick: int) -> int:
        return (downbeat + tick) * QUARTER // quarter

    notes = [
        replace(x.note, onset=fine(x.note.onset), duration=fine(x.note.end) - fine(x.note.onset)) for x in segments
    ]
    bar = Bar(0, max(fine(length) + -fine(length) % QUARTER, meter.bar_ticks(QUARTER)), meter)
    points = sorted({fine(start), fine(stop), *(tick for note in notes for tick in (note.onset, note.end))})
    if all(tuplets(points, *span) is not None for span in spans(bar, QUARTER)):
        # Silent stand-ins on either side make the stretch's ends count when tuplets are chosen.
        sides = [Note(a, b - a, 0) for a, b in ((0, fine(start)), (fine(stop), bar.duration)) if a < b]
        row = [
            x
            for x in pieces(sorted(notes + sides, key=lambda x: x.onset), bar, [*map(fine, cuts)])
            if fine(start) <= x.onset < fine(stop)
        ]
        _rebeam(row)
        if all(x.end * quarter % QUARTER == 0 for x in row):
            return [(x, x.onset * quarter // QUARTER - downbeat, x.end * quarter // QUARTER - downbeat) for x in row]
    raise NotInPlaceError("the new rhythm cannot be notated exactly")


def _rebeam(row: list[Piece]) -> None:
    """Unbeam the first and last groups of a stretch if their beams would run out of it."""
    for pieces_, closing in ((row, "begin"), (row[::-1], "end")):
        for piece in pieces_:
            if piece.beams[:1] in ([], [closing]):
                break
            piece.beams = []


def _close_beams(items: list[Placed], old: list[Placed]) -> None:
    """End the beams that run into a stretch from the notes on either side of it."""
    voice = voice_of(old[0].element)
    for item in (x for x in items if x not in old and x.element.tag == "note" and voice_of(x.element) == voice):
        before, after = item.end == old[0].onset, item.onset == max(x.end for x in old)
        for beam in item.element.findall("beam") if before or after else ():
            if beam.text == "continue":
                beam.text = "end" if before else "begin"
            elif beam.text == ("begin" if before else "end"):
                remove(beam)


def _keep_lower_notes(measure: Element, items: list[Placed], old: list[Placed], sung: set[Element]) -> None:
    """Copy the notes that sounded under the old melody's chords into a voice of their own, at the end of the bar."""
    lower = [x for x in old if x.element.find("pitch") is not None and x.element.find("cue") is None]
    lower = [x for x in lower if any(y.element in sung and y.onset == x.onset for y in items)]
    if not lower:
        return
    copies = []
    for _, chord in groupby(lower, lambda x: x.onset):
        for index, item in enumerate(chord):
            note = measure.makeelement("note")
            note.extend(
                deepcopy(x) for x in item.element if x.tag not in ("chord", "lyric", "beam", "stem", "notations")
            )
            if index:
                put(note, "chord")
            copies.append(replace(item, element=note))
    append_voice(measure, items[-1], copies, free_voice([measure]))


def _relocate(
    copy: Copy, notes: list[Note], visits: list[Visit], old: list[Placed], written: list[Placed], result: Rewritten
) -> None:
    """Bring `places` up to date for every visit to a rewritten stretch."""
    gone, stop = {item.element for item in old}, max(item.end for item in old)
    for visit in visits:
        for note in sounding(copy.song.notes, visit.onset + old[0].onset, visit.onset + stop):
            result.places[note.onset] = [x for x in result.places[note.onset] if x[0] not in gone or x[1] is not visit]
        for item in written:
            (note,) = sounding(notes, visit.onset + item.onset, visit.onset + item.end)
            heads = result.places.setdefault(note.onset, [])
            heads.insert(0 if note.onset == visit.onset + item.onset else len(heads), (item.element, visit))


def _carry_slurs(slurs: list[tuple[Element, list[Element]]]) -> None:
    """Move to the new notes the end of each slur whose other end is on a note that stays."""
    opened: dict[str, tuple[Element, list[Element]]] = {}
    for slur, notes in slurs:
        name = slur.get("number", "1")
        if slur.get("type") == "start":
            opened[name] = slur, notes
        elif slur.get("type") == "stop" and opened.pop(name, None) is None:
            put(notes[0], "notations").append(slur)
    for slur, notes in opened.values():
        put(notes[-1], "notations").append(slur)
