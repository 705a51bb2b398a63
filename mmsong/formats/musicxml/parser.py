"""Parsing a `<score-partwise>` into a `Score`."""

import math
import re
from fractions import Fraction

from mmsong.errors import MmsongError
from mmsong.formats.musicxml.clock import Placed, walk
from mmsong.formats.musicxml.document import Element, number
from mmsong.formats.musicxml.harmony import read_harmony
from mmsong.formats.musicxml.header import read_layout
from mmsong.formats.musicxml.lyrics import lyric_rows, read_lyric
from mmsong.formats.musicxml.signs import read_barline, read_jumps
from mmsong.formats.musicxml.voices import is_small, large_voice, loudness_of, restore_times, times_of, times_replaced
from mmsong.formats.score.model import MAX_BARS, Lyric, Measure, Part, Score, WrittenNote
from mmsong.formats.text import section_label
from mmsong.song import SECTIONS, Key, Meter
from mmsong.song.validation import MAX_NOTES, check_limit

STEPS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
TYPES = ("breve", "whole", "half", "quarter", "eighth", "16th", "32nd", "64th", "128th", "256th", "512th", "1024th")
_MINOR = ("minor", "aeolian")


def read_score(root: Element) -> Score:
    """Read a `<score-partwise>`."""
    parts = root.findall("part")
    count = max((len(part.findall("measure")) for part in parts), default=0)
    if not count:
        raise MmsongError("the score has no bars. Give one that holds a melody.")
    check_limit(count, MAX_BARS, "bars")
    check_limit(count * len(parts), MAX_NOTES, "bars in all its parts")
    check_limit(sum(1 for _ in root.iter("note")), MAX_NOTES, "notes")
    score = Score([Measure() for _ in range(count)], ticks_per_quarter=_resolution(root))
    headers = {header.get("id"): header for header in root.iterfind("part-list/score-part")}
    for element in parts:
        reader = _PartReader(score, headers.get(element.get("id"), element), lyric_rows(element))
        bars = walk(element, score.ticks_per_quarter)
        for index in range(count):
            reader.read(next(bars, []), index)
        score.parts.append(reader.part)
    _settle_bars(score, implicit=root.find("part/measure[1][@implicit='yes']") is not None)
    # Notation programs write "major" for any key signature unless they are told otherwise.
    ours = all("mmsong" in (element.text or "") for element in root.iterfind("identification/encoding/software"))
    modes = {(key.findtext("mode") or "").strip() for key in root.iterfind("part[1]/measure/attributes/key[fifths]")}
    score.mode_known = modes <= {*_MINOR, *(("major", "ionian") if ours else ())}
    read_layout(score, root)
    return score


def _settle_bars(score: Score, *, implicit: bool) -> None:
    """Carry each metre on to later bars, round off their lengths, and find the pickup."""
    meter, quarter = None, score.ticks_per_quarter
    for measure in score.measures:
        meter = measure.meter = measure.meter or meter
        full = (meter or Meter()).bar_ticks(quarter)
        if not measure.length or (meter and abs(measure.length - full) * 40 < quarter):
            measure.length = full
    first, full = score.measures[0], (score.measures[0].meter or Meter()).bar_ticks(quarter)
    unmarked = first.meter and any(not measure.stated for measure in score.measures[1:2])
    if (implicit or unmarked) and (first.length < full or not first.meter):
        first.start = -first.length % full


def _resolution(root: Element) -> int:
    """Return the least multiple of 480 ticks a quarter that holds every duration, or 10,080 if that is too fine."""
    divisions, durations = None, set()
    for element in root.iter("divisions", "duration"):
        if element.tag == "divisions":
            divisions = element.text
        else:
            durations.add((element.text, divisions))
    ticks = 480
    for duration, divisions in durations:
        quarters = Fraction(number(duration, "duration")) / Fraction(number(divisions, "divisions") or 1)
        ticks = math.lcm(ticks, quarters.denominator)
        if ticks > 32767:
            return 10080
    return ticks


class _PartReader:
    """Reads a part bar by bar, keeping what stays in force from one to the next."""

    def __init__(self, score: Score, header: Element, rows: dict[Element, int]) -> None:
        program = int(number(header.findtext("midi-instrument/midi-program"), "MIDI program", 1)) - 1
        name = " ".join((header.findtext("part-name") or "").splitlines())
        self.part = Part(name, min(max(program, 0), 127), header.findtext("group") == "vocal")
        self.drum_keys = {
            instrument.get("id"): int(number(instrument.findtext("midi-unpitched"), "drum")) - 1
            for instrument in header.iterfind("midi-instrument[midi-unpitched]")
        }
        self.score, self.rows = score, rows
        self.signs = [measure.signs for measure in score.measures]
        self.voices: dict[str, list[WrittenNote]] = {}
        self.slurs: dict[tuple[str, int], int] = {}
        self.graced: dict[int, Lyric] = {}
        self.restored: dict[str, frozenset[int]] = {}

    def read(self, bar: list[Placed], index: int) -> None:
        measure = self.score.measures[index]
        self.part.bars.append([])
        self.part.keys.append({})
        self.restored = restore_times(bar, self.restored)
        for item in bar:
            element = item.element
            if element.tag == "note":
                self._note(item)
            elif element.tag == "attributes":
                self._attributes(item, measure)
            elif element.tag == "harmony":
                if symbol := read_harmony(element, item.attributes.fifths):
                    measure.chords.setdefault(item.offset(), symbol)
            elif element.tag in ("direction", "sound", "barline"):
                read_barline(element, self.signs, index)
                read_jumps(element, self.signs, index, item.onset == 0)
                self._direction(item, measure)
            measure.length = max(measure.length, item.now)
        if small := [item for item in bar if is_small(item.element)]:
            self._stand_in(small, large_voice(bar))

    def _stand_in(self, small: list[Placed], voice: str) -> None:
        """Put the last bar's small notes into the voice whose top notes they replace."""
        for note in self.part.bars[-1]:
            if is_small(note.element):
                note.voice, note.cue = voice, False
            elif note.voice == voice and note.top:
                note.replaced = times_replaced(small, note.onset, note.onset + note.duration)

    def _attributes(self, item: Placed, measure: Measure) -> None:
        element, now = item.element, item.onset
        if element.findtext("key/fifths"):
            fifths = item.attributes.key + item.attributes.fifths
            minor = (element.findtext("key/mode") or "").strip() in _MINOR
            self.part.keys[-1].setdefault(now, Key(fifths if abs(fifths) <= 7 else (fifths + 6) % 12 - 6, minor))
        if (time := element.find("time[beats]")) is not None and measure.meter is None:
            measure.meter, measure.stated = _meter(time), True

    def _direction(self, item: Placed, measure: Measure) -> None:
        element = item.element
        onset = (
            item.offset() if element.tag == "sound" or element.find("offset[@sound='yes']") is not None else item.onset
        )
        if (tempo := _tempo(element)) > 0:
            measure.tempos.setdefault(onset, tempo)
        for text in element.iter("rehearsal", "words"):
            if text.tag == "rehearsal" and text.text:
                measure.rehearsals.setdefault(onset, text.text.lower() if text.text.lower() in SECTIONS else text.text)
            if text.text and (label := section_label(text.text.strip())) in SECTIONS:
                measure.sections[onset] = label

    def _note(self, item: Placed) -> None:
        element, onset, duration = item.element, item.onset, item.end - item.onset
        children = {child.tag: child for child in element}
        lyrics = self._lyrics(element) if "lyric" in children else {}
        if duration <= 0:
            self.graced = lyrics | self.graced  # A syllable that starts on a grace note goes to the main note.
            return
        pitch = self._pitch(children, item.attributes.semitones)
        if pitch is None and not lyrics:
            return
        if self.graced:
            lyrics, self.graced = self.graced | {row: x for row, x in lyrics.items() if x.text is not None}, {}
        ties = [tie.get("type") for tie in element.iter("tie", "tied")]
        velocity = min(max(round(number(loudness_of(element), "dynamics") * 0.9), 0), 127) or 80
        voice = (children["voice"].text or "").strip() if "voice" in children else ""
        bar = self.part.bars[-1]
        chord = "chord" in children and bar and bar[-1].onset == onset
        voice = bar[-1].voice if chord else voice or "1"
        note = WrittenNote(onset, duration, pitch, velocity, voice, "start" in ties, "stop" in ties, "cue" in children)
        note.lyrics, note.element, note.times = lyrics, element, times_of(element)
        tops = self.voices.setdefault(voice, [])
        if not chord:
            tops.append(note)
        elif (pitch or 0) > (tops[-1].pitch or 0):
            under, tops[-1] = tops[-1], note
            note.lyrics, note.slur, under.lyrics, under.top = lyrics | under.lyrics, under.slur, {}, False
        else:
            tops[-1].lyrics, note.lyrics, note.top = lyrics | tops[-1].lyrics, {}, False
        bar.append(note)
        for slur in element.iter("slur"):
            key = voice, _slur_number(slur)
            if slur.get("type") == "stop" and self.slurs.get(key, len(tops)) < len(tops):
                first = self.slurs.pop(key)
                for slurred in tops[first:]:
                    slurred.slur = slurred.slur or len(tops) - first + 1
        for slur in element.iterfind("notations/slur[@type='start']") if "notations" in children else ():
            self.slurs[voice, _slur_number(slur)] = len(tops)

    def _pitch(self, children: dict[str, Element], semitones: int) -> int | None:
        if "pitch" in children:
            parts = {child.tag: child.text for child in children["pitch"]}
            step = (parts.get("step") or "").strip().upper()
            if step not in STEPS:
                raise MmsongError(f"a note's step is {step[:20]!r}, not A to G. Correct it, or export it again.")
            octave, alter = number(parts.get("octave"), "octave", 4), number(parts.get("alter"), "accidental")
            return STEPS[step] + 12 * (int(octave) + 1) + round(alter) + semitones
        if "unpitched" not in children:
            return None
        if self.drum_keys:
            self.part.drums = True
            name = children["instrument"].get("id") if "instrument" in children else None
            return self.drum_keys.get(name, next(iter(self.drum_keys.values())))
        shown = children["unpitched"]
        octave = int(number(shown.findtext("display-octave"), "octave", 4))
        return STEPS.get(shown.findtext("display-step") or "", 11) + 12 * (octave + 1)

    def _lyrics(self, note: Element) -> dict[int, Lyric]:
        lyrics: dict[int, Lyric] = {}
        for element in note.iterfind("lyric"):
            if lyric := read_lyric(element):
                lyrics.setdefault(self.rows[element], lyric)
        return lyrics


def _slur_number(slur: Element) -> int:
    """Return a slur's number. MusicXML allows sixteen slurs at a time."""
    return int(number(slur.get("number"), "slur number", 1)) % 16


def _meter(time: Element) -> Meter:
    """Return one metre for a signature that may be a sum, such as 3+2/8 or 3/8 + 2/4."""
    counts = [sum(int(number(x, "time signature")) for x in (e.text or "").split("+")) for e in time.iterfind("beats")]
    units = [int(number(element.text, "time signature")) for element in time.iterfind("beat-type")]
    if len(counts) != len(units) or min(counts) < 1 or any(unit not in (1, 2, 4, 8, 16, 32, 64, 128) for unit in units):
        name = " + ".join(f"{count}/{unit}" for count, unit in zip(counts, units, strict=False))
        raise MmsongError(f"its time signature {name} is not a number of beats over a power of two. Change it.")
    return Meter(sum(count * max(units) // unit for count, unit in zip(counts, units, strict=True)), max(units))


def _tempo(element: Element) -> float:
    """Return the tempo in quarter notes a minute, from playback or else a metronome mark, or 0 without either."""
    for sound in element.iter("sound"):
        if sound.get("tempo"):
            return number(sound.get("tempo"), "tempo")
    for mark in element.iter("metronome"):
        rate = re.search(r"\d{1,4}(\.\d+)?", mark.findtext("per-minute") or "")
        if rate and mark.findtext("beat-unit") in TYPES:
            dots = len(mark.findall("beat-unit-dot"))
            return float(rate[0]) * 8 / 2 ** TYPES.index(mark.findtext("beat-unit")) * (2 - 0.5**dots)
    return 0
