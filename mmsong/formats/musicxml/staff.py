"""A part's staves and voices, and the `<note>` elements on them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import median

from mmsong.formats.musicxml.document import Element, add, put
from mmsong.formats.musicxml.rhythm import VALUES, Piece
from mmsong.formats.musicxml.spelling import key_at, signature_alter, spell
from mmsong.formats.score.model import MAX_BARS
from mmsong.song import Bar, Key, Note, Track
from mmsong.song.validation import check_limit

ACCIDENTALS = ("flat-flat", "flat", "natural", "sharp", "double-sharp")
_DRUM_PLACES = {35: "F4", 36: "F4", 37: "C5", 38: "C5", 40: "C5", 41: "A4", 43: "A4", 45: "B4", 47: "D5", 48: "E5"}


@dataclass(slots=True)
class Voice:
    """The notes that sound in each bar, on a staff counted from 1. `after` has the pitch that each note moves to."""

    number: int
    staff: int
    bars: list[list[Note]]
    after: dict[Note, int]


def lay_out(notes: Sequence[Note], bars: Sequence[Bar], number: int, staff: int) -> Voice:
    """Lay out notes, which are in order of onset, bar by bar."""
    starts = [bar.onset for bar in bars]
    reaches = [range(bisect_right(starts, note.onset) - 1, bisect_left(starts, note.end)) for note in notes]
    check_limit(sum(map(len, reaches)) - len(notes), 10 * MAX_BARS, "ties across bar lines")
    result = Voice(number, staff, [[] for _ in bars], {})
    for note, following in reversed(list(pairwise(notes))):
        if note.end == following.onset:  # A repeated note is spelt as its last repeat is.
            repeated = note.pitch == following.pitch
            result.after[note] = result.after.get(following, note.pitch) if repeated else following.pitch
    for note, reach in zip(notes, reaches, strict=True):
        for index in reach:
            result.bars[index].append(note)
    return result


def staves(track: Track) -> list[list[Note]]:
    """Put a track's notes on one staff, or divide them at middle C if they reach far on both sides of it."""
    pitches = [note.pitch for note in track.notes] or [60]
    if track.drums or min(pitches) >= 53 or max(pitches) <= 67:
        return [track.notes]
    return [[note for note in track.notes if note.pitch >= 60], [note for note in track.notes if note.pitch < 60]]


def layers(notes: Sequence[Note]) -> list[list[Note]]:
    """Divide a staff into at most three voices. The last takes what the others cannot, as tied chords."""
    result: list[list[Note]] = [[], [], []]
    ordered = sorted(notes, key=lambda note: (note.onset, note.duration, note.pitch))
    for (onset, _), chord in groupby(ordered, key=lambda note: (note.onset, note.duration)):
        free = (layer for layer in result if not layer or layer[-1].end <= onset)
        next(free, result[-1]).extend({note.pitch: note for note in chord}.values())
    return [result[0], *filter(None, map(_restrike, result[1:]))]


def _restrike(notes: list[Note]) -> list[Note]:
    """Stop each note where its pitch is struck again, as one voice cannot hold a pitch twice."""
    struck: dict[int, int] = {}
    kept = []
    for note in reversed(notes):
        duration = min(note.end, struck.get(note.pitch, note.end)) - note.onset
        kept += [replace(note, duration=duration)] * (duration > 0)
        struck[note.pitch] = note.onset
    return kept[::-1]


def write_clef(attributes: Element, notes: Sequence[Note], number: int | None, *, drums: bool, sung: bool) -> None:
    """Write the clef that suits a range. A tenor gets the treble clef, an octave down."""
    clef = add(attributes, "clef", number=number)
    middle = median([note.pitch for note in notes] or [67])
    tenor = sung and 55 <= middle < 62
    add(clef, "sign", "percussion" if drums else "G" if tenor or middle >= 60 else "F")
    if not drums:
        add(clef, "line", 2 if tenor or middle >= 60 else 4)
    if tenor:
        add(clef, "clef-octave-change", -1)


@dataclass(slots=True)
class Pen:
    """Writes one part's notes. `unit` is the ticks in a division; `drums` opens its instruments' ids."""

    unit: int
    keys: list[Key]
    staves: int
    drums: str | None
    silent: bool
    altered: dict[tuple[int, str, int], tuple[int, int]]

    def write(self, measure: Element, piece: Piece, voice: Voice, *, whole_bar: bool) -> Element:
        """Append a piece, and give its first `<note>`."""
        notes: Sequence[Note | None] = [None] if self.silent or not piece.notes else piece.notes
        elements = [self._note(measure, piece, note, voice, index > 0, whole_bar) for index, note in enumerate(notes)]
        return elements[0]

    def _note(
        self, measure: Element, piece: Piece, note: Note | None, voice: Voice, chord: bool, whole_bar: bool
    ) -> Element:
        loudness = f"{note.velocity / 0.9:.2f}" if note and note.velocity != 80 else None
        element = add(measure, "note", dynamics=loudness)
        ties = ["stop"] * (note.onset < piece.onset) + ["start"] * (note.end > piece.end) if note else []
        accidental = None
        if chord:
            add(element, "chord")
        if note is None:
            add(element, "rest", measure="yes" if whole_bar else None)
        elif self.drums:
            place, unpitched = _DRUM_PLACES.get(note.pitch, "G5"), add(element, "unpitched")
            add(unpitched, "display-step", place[0])
            add(unpitched, "display-octave", place[1])
        else:
            accidental = self._pitch(element, note, voice, tied="stop" in ties)
        add(element, "duration", (piece.end - piece.onset) // self.unit)
        for tie in ties:
            add(element, "tie", type=tie)
        if note and self.drums:
            add(element, "instrument", id=f"{self.drums}{note.pitch}")
        add(element, "voice", voice.number)
        if not whole_bar:
            name, dots = VALUES[piece.shown]
            add(element, "type", name)
            if dots:
                add(element, "dot")
        if accidental:
            add(element, "accidental", accidental)
        if piece.tuplet:
            ratio = add(element, "time-modification")
            add(ratio, "actual-notes", piece.tuplet.actual)
            add(ratio, "normal-notes", piece.tuplet.normal)
            add(ratio, "normal-type", VALUES[(piece.tuplet.end - piece.tuplet.onset) // piece.tuplet.normal][0])
        if self.staves > 1:
            add(element, "staff", voice.staff)
        for number, beam in enumerate(piece.beams if note and not chord else [], 1):
            add(element, "beam", beam, number=number)
        for tie in ties:
            notate(element, "tied", tie)
        if piece.tuplet and not chord and piece.onset == piece.tuplet.onset:
            notate(element, "tuplet", "start")
        if piece.tuplet and not chord and piece.end == piece.tuplet.end:
            notate(element, "tuplet", "stop")
        return element

    def _pitch(self, element: Element, note: Note, voice: Voice, *, tied: bool) -> str | None:
        """Write the pitch, and give the accidental that it needs."""
        key = key_at(self.keys, note.onset)
        step, alter, octave = spell(note.pitch, key, voice.after.get(note))
        pitch = add(element, "pitch")
        add(pitch, "step", step)
        if alter:
            add(pitch, "alter", alter)
        add(pitch, "octave", octave)
        if tied:
            return None
        place, usual = (voice.staff, step, octave), signature_alter(step, key)
        before, other = self.altered.get(place, (usual, voice.number))
        if alter == before and (other == voice.number or alter == usual):
            return None
        self.altered[place] = alter, voice.number
        return ACCIDENTALS[alter + 2]


def notate(note: Element, tag: str, kind: str) -> Element:
    """Add the start or stop of a tie, slur or tuplet."""
    return add(put(note, "notations"), tag, type=kind)


def write_metronome(direction: Element, bpm: float, *, dotted: bool) -> None:
    """Write a metronome mark, in dotted quarters for a metre such as 6/8."""
    mark = add(add(direction, "direction-type"), "metronome")
    add(mark, "beat-unit", "quarter")
    if dotted:
        add(mark, "beat-unit-dot")
    add(mark, "per-minute", max(1, round(bpm / 1.5 if dotted else bpm)))
