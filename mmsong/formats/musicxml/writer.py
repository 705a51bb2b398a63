"""`Song` to a lead sheet: the melody with its words and chord symbols, above any accompaniment."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TypeVar

from mmsong.errors import MmsongError
from mmsong.formats.musicxml.document import Element, add, new_score, serialise
from mmsong.formats.musicxml.grid import FINEST, QUARTER, fit, ring
from mmsong.formats.musicxml.harmony import write_harmony
from mmsong.formats.musicxml.header import write_header
from mmsong.formats.musicxml.lyrics import slots, write_lyric
from mmsong.formats.musicxml.rhythm import Piece, pieces
from mmsong.formats.musicxml.spelling import key_at
from mmsong.formats.musicxml.staff import Pen, Voice, lay_out, layers, notate, staves, write_clef, write_metronome
from mmsong.formats.score.model import MAX_BARS
from mmsong.song import SECTIONS, Bar, Chord, Key, Meter, Note, Song, Tempo, Track
from mmsong.song.validation import MAX_NOTES, check_limit

Change = TypeVar("Change", Meter, Key, Tempo, Chord)


def lead_sheet(song: Song) -> bytes:
    """Write a new score, with repeats and verses written out. Words without a melody stand under quarter rests."""
    if not song.lines and not song.end:
        raise MmsongError("the song has neither notes nor words, so there is nothing to write.")
    return serialise(_Sheet(_on_grid(song), silent=not song.has_melody).write())


def accompanying_parts(song: Song, bars: Sequence[Bar], first: int) -> Element:
    """Write a score of a song's accompaniment alone, in the given bars. Its parts are numbered after `first`."""

    def scale(tick: int) -> int:
        return round(tick * QUARTER / song.ticks_per_quarter / FINEST) * FINEST

    bars = [
        Bar(scale(x.onset), scale(x.onset + x.duration) - scale(x.onset), replace(x.meter, onset=scale(x.meter.onset)))
        for x in bars
    ]
    end = bars[-1].onset + bars[-1].duration
    fitted = _on_grid(song, [*bars, Bar(end, 8 * QUARTER, Meter())])
    for track in fitted.accompaniment:
        track.notes = [replace(x, duration=min(x.end, end) - x.onset) for x in track.notes if x.onset < end]
    return _Sheet(fitted, silent=False, bars=bars).write(first)


def _on_grid(song: Song, bars: Sequence[Bar] = ()) -> Song:
    """Copy a song into the writer's ticks, at times that can be notated. `bars` overrule the song's own."""

    def scale(tick: int, step: int = 1) -> int:
        return round(tick * QUARTER / song.ticks_per_quarter / step) * step

    def notes(part: Sequence[Note]) -> list[Note]:
        return [replace(n, onset=scale(n.onset), duration=max(1, scale(n.end) - scale(n.onset))) for n in part]

    def moved(items: Sequence[Change], step: int) -> list[Change]:
        exact = all(scale(item.onset) % step == 0 for item in items)
        by_tick = {scale(item.onset, step if exact else QUARTER // 4): item for item in items}
        return [replace(item, onset=tick) for tick, item in by_tick.items()]

    result = replace(song.copy(), ticks_per_quarter=QUARTER)
    result.meters, result.keys = moved(song.meters, FINEST), moved(song.keys, FINEST)
    result.tempos, result.chords = moved(song.tempos, FINEST // 3), moved(song.chords, FINEST // 3)
    melody = notes(song.notes) or [Note(index * QUARTER, QUARTER, 71) for index in range(len(song.syllables))]
    for index in range(1, len(melody)):  # A song's ticks may be finer than ours.
        melody[index] = replace(melody[index], onset=max(melody[index].onset, melody[index - 1].end))
    end = max(scale(song.end), melody[-1].end if melody else 0) + (len(melody) + 6) * QUARTER // 3
    bars = bars or _bars(result, end, 4 * MAX_BARS)
    fitted = iter(fit(melody, bars, melody=True))
    for syllable in result.syllables:
        syllable.notes = [next(fitted) for _ in range(len(syllable.notes) or 1)]
    for track in result.accompaniment:
        track.notes = fit(ring(notes(track.notes)) if track.drums else notes(track.notes), bars, melody=False)
    return result


def _bars(song: Song, end: int, limit: int) -> list[Bar]:
    bars = []
    for bar in song.bars(end):
        bars.append(bar)
        check_limit(len(bars), limit, "bars")
    return bars


def _within(items: Sequence[Change], start: int, end: int) -> Sequence[Change]:
    return items[bisect_left(items, start, key=lambda x: x.onset) : bisect_left(items, end, key=lambda x: x.onset)]


class _Sheet:
    """Writes a song that is on the grid."""

    def __init__(self, song: Song, *, silent: bool, bars: Sequence[Bar] = ()) -> None:
        self.song, self.silent = song, silent
        marks: list[Meter | Key | Tempo | Chord] = [*song.meters, *song.keys, *song.tempos, *song.chords]
        self.bars = bars or _bars(song, max([song.end, *(mark.onset + 1 for mark in marks)]), MAX_BARS)
        check_limit(len(self.bars) * (1 + len(song.accompaniment)), MAX_NOTES, "bars in all its parts")
        self.tracks = [Track(song.notes, "Voice", song.program), *song.accompaniment]
        self.staves = [[song.notes], *map(staves, song.accompaniment)]
        self.voices = [
            [
                lay_out(layer, self.bars, 4 * staff + number, staff + 1)
                for staff, notes in enumerate(part)
                for number, layer in enumerate(layers(notes), 1)
            ]
            for part in self.staves
        ]
        self.start = 0 if bars else self._pickup([mark.onset for mark in marks if mark.onset])
        self.rows = [[[self._row(x, index) for x in part] for index in range(len(self.bars))] for part in self.voices]
        ends = (piece.end for part in self.rows for bar in part for row in bar for piece in row)
        self.unit = math.gcd(QUARTER, self.start, *{*ends}, *{mark.onset for mark in marks})
        self.slots = {slot.syllable.notes[0].onset: slot for slot in slots(song)}
        self.slur_ends = {x.notes[-1].end for x in song.syllables if len(x.notes) > 1}
        self.shown: Tempo | None = None

    def _pickup(self, changes: list[int]) -> int:
        """Return the tick at which the printed score starts: after the rests that open it, if they last a beat."""
        song, bar = self.song, self.bars[0]
        if not song.meters or len(self.bars) < 2 or bar.duration < bar.meter.bar_ticks(QUARTER):
            return 0
        first = [piece for part in self.voices for x in part for piece in pieces(x.bars[0], bar) if piece.notes]
        start = min(((piece.tuplet or piece).onset for piece in first), default=0)
        chords = {chord.onset for chord in song.chords}
        early = 0 in chords or any(tick < start or (tick == start and tick not in chords) for tick in changes)
        return 0 if early or start < bar.meter.beat_ticks(QUARTER) else start

    def _row(self, voice: Voice, index: int) -> list[Piece]:
        """Return a voice's pieces in a bar. A staff's further voices appear only where they have notes."""
        bar = self.bars[index]
        end = bar.onset + bar.duration
        keys = [key.onset for key in _within(self.song.keys, bar.onset + 1, end)]
        if voice.bars[index] or (voice.number % 4 == 1 and (keys or not self._full(bar))):
            return [x for x in pieces(voice.bars[index], bar, [self.start, *keys]) if x.onset >= self.start]
        return [Piece(bar.onset, end, [])] if voice.number % 4 == 1 else []

    def _full(self, bar: Bar) -> bool:
        return bar.onset >= self.start and bar.duration == bar.meter.bar_ticks(QUARTER)

    def write(self, first: int = 0) -> Element:
        """Write the score. With `first`, the melody is left out, and the other parts are numbered after that."""
        root = new_score()
        write_header(self.song, root)
        part_list = add(root, "part-list")
        for number, track in [*enumerate(self.tracks)][bool(first) :]:
            place = number + max(0, first - 1)
            name = f"P{place + 1}"
            _write_instrument(add(part_list, "score-part", id=name), track, place, alone=len(self.tracks) == 1)
            part = add(root, "part", id=name)
            drums = f"{name}-I" if track.drums else None
            pen = Pen(self.unit, self.song.keys, len(self.staves[number]), drums, self.silent and not number, {})
            key = None
            for index in range(len(self.bars)):
                pickup = self.start > 0
                measure = add(
                    part, "measure", number=index + 1 - pickup, implicit="yes" if pickup and not index else None
                )
                key = self._measure(measure, pen, number, index, key)
            add(add(measure, "barline", location="right"), "bar-style", "light-heavy")
        return root

    def _measure(self, measure: Element, pen: Pen, number: int, index: int, key: Key | None) -> Key | None:
        """Fill a bar of part `number`. `key` is the signature printed last, and the new one is returned."""
        bar, rows = self.bars[index], self.rows[number][index]
        pen.altered.clear()
        for voice, row in zip(self.voices[number], rows, strict=True):
            if row and voice.number > 1:
                add(add(measure, "backup"), "duration", (row[-1].end - row[0].onset) // self.unit)
            for piece in row:
                if voice.number == 1:
                    key = self._attributes(measure, number, index if piece is row[0] else None, piece.onset, key)
                if not number:
                    self._marks(measure, piece, bar)
                whole_bar = len(row) == 1 and not piece.notes and self._full(bar)
                element = pen.write(measure, piece, voice, whole_bar=whole_bar)
                if not number and piece.notes:
                    self._words(element, piece)
        return key

    def _attributes(self, measure: Element, number: int, index: int | None, tick: int, key: Key | None) -> Key | None:
        """State what changes at a tick. `index` is the bar's, if it starts there."""
        attributes, drums = add(measure, "attributes"), self.tracks[number].drums
        if index == 0:
            add(attributes, "divisions", QUARTER // self.unit)
        if self.song.keys and self.song.keys[0].onset <= tick and key_at(self.song.keys, tick) != key and not drums:
            key, element = key_at(self.song.keys, tick), add(attributes, "key")
            add(element, "fifths", key.fifths)
            add(element, "mode", "minor" if key.minor else "major")
        if index is not None and self.song.meters and (meter := self.bars[index].meter).onset == self.bars[index].onset:
            again = index > 0 and self.bars[index - 1].meter.name == meter.name
            time = add(attributes, "time", print_object="no" if again else None)
            add(time, "beats", meter.numerator)
            add(time, "beat-type", meter.denominator)
        if index == 0:
            several = len(self.staves[number]) > 1
            if several:
                add(attributes, "staves", 2)
            for staff, notes in enumerate(self.staves[number], 1):
                write_clef(attributes, notes, staff if several else None, drums=drums, sung=not number)
        if not len(attributes):
            measure.remove(attributes)
        return key

    def _marks(self, measure: Element, piece: Piece, bar: Bar) -> None:
        """Write the section label, tempos and chord symbols that fall on a piece of the melody."""
        slot = self.slots.get(piece.onset)
        if slot and slot.section:
            label = slot.section.capitalize() if slot.section in SECTIONS else slot.section
            add(add(add(measure, "direction", placement="above"), "direction-type"), "rehearsal", label)
        for tempo in _within(self.song.tempos, 0 if piece.onset == self.start else piece.onset, piece.end):
            offset = max(0, tempo.onset - piece.onset) // self.unit
            bpm = f"{Decimal(str(tempo.bpm)).normalize():f}"
            # A played tempo changes all the time: only clear changes, a bar apart, are printed.
            last = self.shown
            if last is None or (abs(tempo.bpm / last.bpm - 1) > 0.08 and tempo.onset >= last.onset + bar.duration):
                self.shown, direction = tempo, add(measure, "direction", placement="above")
                write_metronome(direction, tempo.bpm, dotted=bar.meter.beat_ticks(QUARTER) == 3 * QUARTER // 2)
                if offset:
                    add(direction, "offset", offset, sound="yes")
                add(direction, "sound", tempo=bpm)
            else:
                add(add(measure, "sound", tempo=bpm), "offset", offset)
        for chord in _within(self.song.chords, piece.onset, piece.end):
            harmony = write_harmony(measure, chord.symbol)
            if chord.onset > piece.onset:
                add(harmony, "offset", (chord.onset - piece.onset) // self.unit)

    def _words(self, element: Element, piece: Piece) -> None:
        if piece.end in self.slur_ends:
            notate(element, "slur", "stop")
        if slot := self.slots.get(piece.onset):
            if len(slot.syllable.notes) > 1:
                notate(element, "slur", "start")
            write_lyric(element, 1, slot)


def _write_instrument(header: Element, track: Track, number: int, *, alone: bool) -> None:
    add(header, "part-name", track.name, print_object="no" if alone else None)
    if track.vocal:
        add(header, "group", "vocal")
    pitches = sorted({note.pitch for note in track.notes}) if track.drums else []
    names = {f"{header.get('id')}-I{pitch}": pitch for pitch in pitches or [1]}
    for name in names:
        add(add(header, "score-instrument", id=name), "instrument-name", track.name)
    for name, pitch in names.items():
        midi = add(header, "midi-instrument", id=name)
        add(midi, "midi-channel", 10 if track.drums else number % 15 + 1 + (number % 15 >= 9))
        add(midi, "midi-program", track.program + 1)
        if pitches:
            add(midi, "midi-unpitched", pitch + 1)
