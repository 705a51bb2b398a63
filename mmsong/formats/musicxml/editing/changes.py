"""Finding the written notes and rests that a changed melody touches, and the visits on which each is sung."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise

from mmsong.formats.edits import NotInPlaceError, difference
from mmsong.formats.musicxml.clock import Placed
from mmsong.formats.musicxml.document import Element
from mmsong.formats.musicxml.editing.copy import Copy, RepeatsDifferError
from mmsong.formats.musicxml.voices import is_small, large_voice, times_of, times_replaced, voice_of
from mmsong.formats.score.verses import Visit
from mmsong.song import Note, Song

Change = tuple[Visit, range]
"""A visit to a bar, and the ticks from the bar's start at which its melody has changed."""


def changed_times(copy: Copy, song: Song) -> dict[tuple[int, Element, str], list[Change]]:
    """Find the changes in each written bar, by the part and voice of the old note that is nearest."""
    removed, added = difference(copy.song.notes, song.notes)
    near = removed or copy.song.notes
    written = {tied[0].onset: tied for item in copy.performance.sung for tied in item.heads}
    dirty: dict[tuple[int, Element, str], list[Change]] = defaultdict(list)
    for is_new, note in [*((False, note) for note in removed), *((True, note) for note in added)]:
        index = bisect_left(near, note.onset, key=lambda x: x.onset)
        nearest = min(
            near[max(0, index - 1) : index + 1], key=lambda x: max(x.onset - note.onset, note.onset - x.end + 1)
        )
        first = max(0, bisect_right(copy.visits, note.onset, key=lambda x: x.onset) - 1)
        covered = 0
        for visit in copy.visits[first : bisect_left(copy.visits, note.end, key=lambda x: x.onset)]:
            heads = written[nearest.onset]
            home = next((head for head in heads if head.visit is visit), heads[0]).note
            times = range(max(note.onset - visit.onset, 0), min(note.end, copy.end(visit)) - visit.onset)
            dirty[visit.bar, next(home.element.iterancestors("part")), home.voice].append((visit, times))
            covered += len(times)
        if is_new and covered < note.duration:
            raise RepeatsDifferError  # It falls in a rest that only the performance has, before a repeated pickup.
    return dirty


def sung_on(items: list[Placed], voice: str, visits: Sequence[Visit]) -> dict[Placed, list[Visit]]:
    """Return a voice's notes and rests in order of time, and then its small ones, each with the visits that sing it."""
    small = [x for x in items if is_small(x.element)]
    own = [x for x in items if x.element.tag == "note" and voice_of(x.element) == voice and x not in small]
    small = small if large_voice(items) == voice else []
    gaps = [x for x in items if x.element.tag == "forward" and (x.element.findtext("voice") or voice) == voice]
    own += [x for x in gaps if not any(y.onset < x.end and x.onset < y.end for y in own)]
    own.sort(key=lambda x: (x.onset, items.index(x)))
    found = {}
    for item in own + small:
        replaced = frozenset() if item in small else times_replaced(small, item.onset, item.end)
        times = times_of(item.element)
        found[item] = [x for x in visits if x.time not in replaced and (not times or x.time in times)]
    return found


def touched(sung: dict[Placed, list[Visit]], changes: Sequence[Change]) -> list[Placed]:
    """Return the notes and rests that the changes touch, with whole chords and tuplets."""
    found = []
    for visits, group in groupby(sung, sung.__getitem__):
        own, times = [*group], [span for visit, span in changes if visit in visits]
        onsets = {x.onset for x in own if any(span.start < x.end and x.onset < span.stop for span in times)}
        for in_tuplet, notes in groupby(
            (x for x in own if x.end > x.onset), lambda x: x.element.find("time-modification") is not None
        ):
            whole = {x.onset for x in notes}
            onsets |= whole if in_tuplet and whole & onsets else set()
        found += [x for x in own if x.onset in onsets]
    return found


def steps(items: Sequence[Placed]) -> list[Placed]:
    """Leave out grace notes, and all but the first note of each chord."""
    return [x for x in items if x.end > x.onset and x.element.find("chord") is None]


def stretches(
    items: list[Placed], voice: str, changes: Sequence[Change], visits: Sequence[Visit]
) -> list[tuple[list[Placed], list[Visit]]]:
    """Return each run of a voice's notes and rests that the changes touch, with the visits that sing it."""
    sung = sung_on(items, voice, visits)
    hit = touched(sung, changes)
    small = steps([x for x in sung if is_small(x.element)])
    breaks = (a.end != b.onset or voice_of(a.element) != voice_of(b.element) for a, b in pairwise(small))
    pieces = dict(zip(small, accumulate(breaks, initial=0), strict=False))
    grouped = groupby(sung, lambda x: (x in hit, sung[x], pieces.get(x)))
    runs = [([*run], own) for (is_hit, own, _), run in grouped if is_hit]
    if any(a.end != b.onset for run, _ in runs for a, b in pairwise(steps(run))):
        raise NotInPlaceError("the melody's voice has gaps or overlaps where the notes changed")
    for visit, span in changes:
        filled = [(run[0].onset, max(x.end for x in run)) for run, own in runs if visit in own]
        if sum(len(range(max(start, span.start), min(stop, span.stop))) for start, stop in filled) < len(span):
            raise NotInPlaceError("the melody's voice does not fill the bars in which the notes changed")
    return runs


def sounding(notes: list[Note], start: int, stop: int) -> list[Note]:
    """Return the notes of a melody that sound between two ticks."""
    return notes[bisect_right(notes, start, key=lambda x: x.end) : bisect_left(notes, stop, key=lambda x: x.onset)]
