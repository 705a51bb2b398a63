"""A voice's bar as note values: tied so that the beats show, with tuplets and beams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from mmsong.formats.musicxml.grid import FINEST, QUARTER, Tuplet, spans, tuplets
from mmsong.formats.musicxml.parser import TYPES
from mmsong.song import Bar, Meter, Note

_PLAIN = {8 * QUARTER >> index: name for index, name in enumerate(TYPES) if 8 * QUARTER >> index >= FINEST}
VALUES = {ticks: (name, 0) for ticks, name in _PLAIN.items()}
"""The type and the dots of each length that one note can show."""
VALUES |= {ticks * 3 // 2: (name, 1) for ticks, name in _PLAIN.items() if ticks > FINEST}


@dataclass(slots=True)
class Piece:
    """One printed chord, or a rest if no `notes` sound in it. `beams` has a value for each beam."""

    onset: int
    end: int
    notes: list[Note]
    tuplet: Tuplet | None = None
    beams: list[str] = field(default_factory=list)

    @property
    def shown(self) -> int:
        """The length that its note value shows."""
        length = self.end - self.onset
        return length * self.tuplet.actual // self.tuplet.normal if self.tuplet else length


def pieces(notes: Sequence[Note], bar: Bar, cuts: Sequence[int] = ()) -> list[Piece]:
    """Notate the notes that sound in a bar, which `grid.fit` has placed. No piece runs across `cuts`."""
    end = bar.onset + bar.duration
    points = sorted({min(max(tick, bar.onset), end) for note in notes for tick in (note.onset, note.end)})
    groups = [group for span in spans(bar, 4 * QUARTER) for group in tuplets(points, *span) or []]
    edges = {bar.onset, end, *points, *(tick for group in groups for tick in (group.onset, group.end))}
    edges |= {cut for cut in cuts if bar.onset < cut < end and not any(x.onset < cut < x.end for x in groups)}
    waiting = sorted(notes, key=lambda note: -note.onset)
    sounding: list[Note] = []
    result: list[Piece] = []
    for start, stop in pairwise(sorted(edges)):
        while waiting and waiting[-1].onset <= start:
            sounding.append(waiting.pop())
        sounding = sorted((note for note in sounding if note.end > start), key=lambda note: note.pitch)
        group = next((group for group in groups if group.onset <= start < group.end), None)
        if group:
            lengths = [
                n * group.normal // group.actual for n in _longest((stop - start) * group.actual // group.normal)
            ]
        else:
            lengths = _split(start - bar.onset, stop - bar.onset, _levels(bar.meter), rest=not sounding)
        for length in lengths:
            result.append(Piece(start, start + length, [*sounding], group))
            start += length
    _beam(result, bar)
    return result


def _longest(length: int) -> Iterator[int]:
    while length:
        value = max(value for value in VALUES if value <= length)
        yield value
        length -= value


def _levels(meter: Meter) -> list[int]:
    """Return the lengths of the bar and of its ever finer divisions."""
    bar, beat = meter.bar_ticks(QUARTER), meter.beat_ticks(QUARTER)
    levels = [bar, *[bar // 2] * (bar == 4 * beat), beat, *[beat // 3] * meter.compound]
    while levels[-1] > FINEST:
        levels.append(levels[-1] // 2)
    return sorted(set(levels), reverse=True)


def _split(start: int, stop: int, levels: list[int], *, rest: bool) -> list[int]:
    """Note values for a stretch within one `levels[0]`. Only the usual syncopations hide a division."""
    length = stop - start
    if length == levels[0] and length in VALUES:
        return [length]
    whole, part = levels[:2]
    first, last = -(-start // part) * part, stop // part * part
    if start // part == (stop - 1) // part:
        return _split(start, stop, levels[1:], rest=rest)
    if length in VALUES and not rest:
        fine = part if part % (3 * FINEST) == 0 else max(part // 2, FINEST)
        syncopated = whole == 2 * part and start % fine == 0 and (stop % whole == 0 or (start + stop) % whole == 0)
        if syncopated or (start == first and stop % fine == 0):
            return [length]
    lengths = _split(start, first, levels[1:], rest=rest) if start < first else []
    if last - first in VALUES and (not rest or (first % whole == 0 and whole == 3 * part and part < QUARTER)):
        lengths.append(last - first)
    else:
        for onset in range(first, last, part):
            lengths += _split(onset, onset + part, levels[1:], rest=rest)
    return lengths + (_split(last, stop, levels[1:], rest=rest) if last < stop else [])


def _beam(row: list[Piece], bar: Bar) -> None:
    """Beam the short notes of each beat."""
    meter = bar.meter
    threes = meter.denominator >= 8 and meter.numerator % 3 == 0
    beat = 12 * QUARTER // meter.denominator if threes else QUARTER

    def flags(piece: Piece) -> int:
        return max(0, TYPES.index(VALUES[piece.shown][0]) - TYPES.index("quarter")) if piece.notes else 0

    def place(piece: Piece) -> int | None:
        return ((piece.tuplet or piece).onset - bar.onset) // beat if flags(piece) else None

    for key, members in groupby(row, key=place):
        group = list(members)
        if key is None or len(group) < 2:
            continue
        counts = [0, *map(flags, group), 0]
        for index, piece in enumerate(group, 1):
            for level in range(counts[index]):
                alone = "forward hook" if index == 1 else "backward hook"
                names = ((alone, "begin"), ("end", "continue"))
                piece.beams.append(names[counts[index - 1] > level][counts[index + 1] > level])
