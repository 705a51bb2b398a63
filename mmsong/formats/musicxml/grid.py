"""Times that can be notated. Exact timing is kept; played timing moves to the simplest grid near it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from mmsong.song import Bar, Note

QUARTER = 10080
"""The writer's ticks to a quarter note: 128th notes and tuplets of 3, 5, 7 and 9 are whole numbers."""
FINEST = QUARTER // 32
_COST = {1: 0.0, 2: 0.02, 4: 0.05, 3: 0.07, 6: 0.16, 8: 0.18, 16: 0.4}
"""What it costs to divide a beat so, in the quarter notes by which its onsets might be moved instead."""


@dataclass(frozen=True, slots=True)
class Tuplet:
    """From tick `onset` to `end`, `actual` notes take the time of `normal`."""

    onset: int
    end: int
    actual: int

    @property
    def normal(self) -> int:
        """2 for a triplet, 4 for a quintuplet."""
        return 1 << (self.actual.bit_length() - 1)


def spans(bar: Bar, longest: int) -> Iterator[tuple[int, int]]:
    """Divide a bar into (start, end) spans of undotted note values up to `longest`, none across a dotted beat."""
    beat = bar.meter.beat_ticks(QUARTER) if bar.meter.compound else bar.duration
    start = 0
    while start < bar.duration:
        room = min(longest, bar.duration - start, beat - start % beat)
        length = FINEST << ((room // FINEST).bit_length() - 1)
        yield bar.onset + start, bar.onset + start + length
        start += length


def tuplets(points: Sequence[int], start: int, end: int) -> list[Tuplet] | None:
    """Return the tuplets that a span needs for sorted points to be notated, or None if none will do."""
    inner = points[bisect_right(points, start) : bisect_left(points, end)]
    length, middle = end - start, (start + end) // 2
    if all(point % FINEST == 0 for point in inner):
        return []
    for count in (3, 5, 7, 9):
        if length >= FINEST * count and all((point - start) * count % length == 0 for point in inner):
            return [Tuplet(start, end, count)]
    halves = None
    if length > QUARTER // 4:
        first, second = tuplets(inner, start, middle), tuplets(inner, middle, end)
        halves = None if first is None or second is None else first + second
    thirds = all((point - start) * 3 % (2 * FINEST) == 0 for point in inner) and 2 * FINEST <= length <= QUARTER
    return (
        [Tuplet(start, end, 3)] if thirds and (halves is None or (len(halves) > 1 and middle not in inner)) else halves
    )


def fit(notes: Sequence[Note], bars: Sequence[Bar], *, melody: bool) -> list[Note]:
    """Move notes to times that can be notated. A melody's notes stay in order and never overlap."""
    cells = [span for bar in bars for span in spans(bar, QUARTER)]
    rough, used = _rough(notes, cells)
    onsets = {note.onset for note in notes}
    released = sum(note.end % (QUARTER // 96) > 0 and note.end not in onsets for note in notes)
    if 10 * len(rough) <= used and 4 * released <= len(notes):
        mended = _snap(notes, cells, rough, melody) if rough else list(notes)
        if not rough or not _rough(mended, cells)[0]:
            return mended
    return _snap(notes, cells, set(range(len(cells))), melody)


def ring(hits: Sequence[Note]) -> list[Note]:
    """Lengthen drum hits to the next one, a quarter at most, if any is a mere trigger shorter than a 32nd."""
    if all(8 * hit.duration >= QUARTER for hit in hits):
        return list(hits)
    onsets = sorted({hit.onset for hit in hits})
    gaps = {onset: following - onset for onset, following in pairwise(onsets)}
    return [replace(hit, duration=min(gaps.get(hit.onset, QUARTER), QUARTER)) for hit in hits]


def _rough(notes: Sequence[Note], cells: list[tuple[int, int]]) -> tuple[set[int], int]:
    """Return the cells that cannot be notated, and the number of cells in which a note starts or ends."""
    points = sorted({tick for note in notes for tick in (note.onset, note.end)})
    starts = [start for start, _ in cells]
    used = {bisect_right(starts, point) - 1 for point in points}
    return {index for index in used if tuplets(points, *cells[index]) is None}, len(used)


def _snap(notes: Sequence[Note], cells: list[tuple[int, int]], rough: set[int], melody: bool) -> list[Note]:
    starts = [start for start, _ in cells]
    onsets = sorted({note.onset for note in notes})
    steps = {index: _step(onsets, *cells[index], melody) for index in rough}

    def near(tick: int, coarsest: int = QUARTER, later: bool = False) -> int:
        index = bisect_right(starts, tick) - 1
        if index not in steps and not later:
            return tick
        step = steps.get(index, FINEST)
        step = step if step % FINEST else min(step, coarsest)
        return starts[index] + (tick - starts[index] + (step if later else step // 2)) // step * step

    placed: dict[int, int] = {}
    last = -1
    for onset in onsets:
        tick = near(onset)
        last = placed[onset] = near(last, QUARTER // 8, later=True) if melody and tick <= last else tick
    fitted = []
    for note in notes:
        onset, index = placed[note.onset], bisect_left(onsets, note.end)
        end = near(note.end, QUARTER // 2 if 2 * note.duration > QUARTER else QUARTER // 4)
        if index < len(onsets):
            slack = min(max((onsets[index] - note.onset) * 0.35, QUARTER * 0.33), QUARTER * 0.45)
            legato = onsets[index] - note.end < slack and bisect_right(starts, note.end) - 1 in rough
            end = placed[onsets[index]] if legato else end
        end = end if end > onset else near(onset, QUARTER // 4, later=True)
        end = min(end, placed[onsets[index]]) if melody and index < len(onsets) else end
        fitted.append(replace(note, onset=onset, duration=end - onset))
    return fitted


def _step(onsets: list[int], start: int, end: int, melody: bool) -> int:
    """Choose the step that suits a cell's onsets. In a melody, two that would fall together count against it."""
    first, last = bisect_left(onsets, start), bisect_left(onsets, end)
    inner, length = onsets[first:last], end - start

    def cost(count: int) -> float:
        step = length // count
        ticks = [start + round((onset - start) / step) * step for onset in inner]
        next_beat = [end for onset in onsets[last : last + 1] if onset - end < QUARTER // 8]
        together = sum(a == b for a, b in pairwise(ticks + next_beat)) if melody else 0
        return _COST[count] + together + sum(abs(a - b) for a, b in zip(ticks, inner, strict=True)) / QUARTER

    return length // min((count for count in _COST if count == 1 or length >= 2 * FINEST * count), key=cost)
