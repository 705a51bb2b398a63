"""Adding and removing a score's accompanying parts."""

from bisect import bisect_left
from copy import deepcopy
from dataclasses import replace
from itertools import accumulate

from mmsong.formats.edits import NotInPlaceError
from mmsong.formats.musicxml.document import remove
from mmsong.formats.musicxml.editing.copy import Copy, agreed
from mmsong.formats.musicxml.writer import accompanying_parts
from mmsong.song import Bar, Meter, Note, Song, Track


def remove_parts(copy: Copy, indices: list[int]) -> None:
    """Remove the parts that hold these tracks of the accompaniment."""
    sung = {x.note for item in copy.performance.sung for tied in item.heads for x in tied}
    for written in (copy.performance.players[index] for index in indices):
        if any(note in sung for bar in written.bars for note in bar):
            raise NotInPlaceError("notes that accompany the melody on its own staff have changed")
        part = copy.parts[written]
        for header in copy.root.findall("part-list/score-part"):
            if header.get("id") == part.get("id"):
                remove(header)
        remove(part)
    if copy.options.track:
        copy.options = replace(copy.options, track=copy.root.findall("part").index(copy.lead) + 1)
    copy.refresh()


def add_parts(copy: Copy, tracks: list[Track]) -> None:
    """Append a part for each track, with the score's own bars, signatures and repeat signs."""
    measures = copy.score.measures
    starts = [0, *accumulate(measure.length for measure in measures)]
    written = Song(ticks_per_quarter=copy.quarter)
    written.accompaniment = [replace(track, notes=_folded(copy, track.notes, starts)) for track in tracks]
    signatures = enumerate(copy.performance.lead.keys)
    written.keys = [replace(keys[0], onset=starts[bar]) for bar, keys in signatures if 0 in keys]
    bars: list[Bar] = []
    for start, bar in zip(starts, measures, strict=False):
        if bar.stated and bar.meter:
            written.meters.append(replace(bar.meter, onset=start))
        bars.append(Bar(start, bar.length, written.meters[-1] if written.meters else Meter(onset=-1)))
    names = {part.get("id") or "" for part in copy.parts.values()}
    first = next(n for n in range(len(names), 10**6) if not names & {f"P{n + k + 1}" for k in range(len(tracks))})
    score = accompanying_parts(written, bars, first)
    copy.root.findall("part-list")[0].extend(score.findall("part-list/score-part"))
    for part in score.findall("part"):
        for measure, model in zip(part, copy.lead.iterfind("measure"), strict=False):
            for barline in measure.findall("barline"):
                remove(barline)
            measure.attrib.clear()
            measure.attrib.update({name: x for name in ("number", "implicit") if (x := model.get(name))})
            for barline in model.iterfind("barline"):
                measure.insert(0 if barline.get("location") == "left" else len(measure), deepcopy(barline))
        copy.root.append(part)


def _folded(copy: Copy, notes: list[Note], starts: list[int]) -> list[Note]:
    """Move notes from the time of the performance to that of the written bars. Every visit must have the same ones."""
    notes = sorted(notes, key=lambda note: (note.onset, note.pitch))
    jumps = [a for a, b in zip(copy.visits, [*copy.visits[1:], None], strict=True) if not b or b.bar != a.bar + 1]
    folded: list[Note] = []
    for bar, visits in sorted(copy.visits_of.items()):
        heard = []
        for visit in visits:
            first, stop = (bisect_left(notes, tick, key=lambda x: x.onset) for tick in (visit.onset, copy.end(visit)))
            limit = copy.end(jumps[bisect_left(jumps, visit.onset, key=lambda x: x.onset)])
            shift = starts[bar] - visit.onset
            heard.append(
                [replace(x, onset=x.onset + shift, duration=min(x.end, limit) - x.onset) for x in notes[first:stop]]
            )
        agreed([(note.onset, note.pitch) for note in own] for own in heard)
        folded += heard[0]
    return folded
