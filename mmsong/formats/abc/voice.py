"""One ABC voice as it is being written down: notes, rhythm and bar lines."""

import re
from dataclasses import dataclass, field

from mmsong.errors import MmsongError
from mmsong.formats.abc.fields import ACCIDENTALS, Signature
from mmsong.formats.score.assembly import new_chord
from mmsong.formats.score.model import LONG_SLUR, TICKS, Measure, Signs, WrittenNote
from mmsong.song import Key, Meter
from mmsong.song.validation import MAX_QUARTERS, check_limit

LENGTH = r"[0-9]*(?:/+[0-9]*)?"
NOTE = re.compile(rf"(\^\^?|__?|=)?([A-Ga-g])([,'’]*)({LENGTH})(-?)")

_SEMITONES = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))
_MOST_PASSES = 99


def parse_length(text: str) -> float:
    """Read a length such as `3/2` or `//`, as a multiple of the unit."""
    if not text:
        return 1
    top, _, bottom = text.partition("/")
    digits = bottom.lstrip("/")
    if len(text) > 12 or not int(top or 1) or not int(digits or 1):
        raise MmsongError(f"{text[:20]!r} is not a note length. Write one like 2, 3/2 or /4.")
    return int(top or 1) / int(digits or 1) / 2 ** (text.count("/") - bool(digits))


@dataclass(slots=True)
class VoiceState:
    """A voice, and all that earlier symbols have set for the next one. Times and lengths are in quarter notes.

    `notes` has every note, and `tops` those that a `w:` line counts: the top notes of chords, outside overlays.
    """

    name: str = ""
    meter: Meter | None = None
    unit: float | None = None
    signature: Signature = field(default_factory=lambda: Signature({}))
    shifts: dict[str, int] = field(default_factory=dict)
    accidental_scope: str = "pitch"
    notes: list[WrittenNote] = field(default_factory=list)
    tops: list[WrittenNote] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    keys: dict[int, Key] = field(default_factory=dict)
    bar_starts: list[int] = field(default_factory=list)
    line_starts: list[int] = field(default_factory=list)
    slurs: int = 0
    now: float = 0
    _measure: Measure = field(default_factory=Measure)
    _bar_onset: float = 0
    _overlaid_until: float | None = None
    _accidentals: dict[str, int] = field(default_factory=dict)
    _spelt: dict[str, int] = field(default_factory=dict)
    _last: list[WrittenNote] = field(default_factory=list)
    _last_length: float = 0
    _broken: float = 1
    _tuplets: list[tuple[float, int]] = field(default_factory=list)
    _slurred: bool = False
    _in_ending: bool = False
    _signs: set[str] = field(default_factory=set)

    @property
    def tick(self) -> int:
        """The time of the next symbol."""
        return round(self.now * TICKS)

    @property
    def unit_length(self) -> float:
        """What a bare letter lasts. Without `L:` it is an eighth, or a sixteenth in bars shorter than 3/4."""
        return self.unit or (0.25 if self.meter and self.meter.numerator / self.meter.denominator < 0.75 else 0.5)

    def pitch(self, note: re.Match[str]) -> tuple[str, int]:
        """Return a note's place on the staff and its MIDI pitch. An accidental lasts through the bar and a tie."""
        sign, letter, marks = note.group(1, 2, 3)
        octave = 5 + letter.islower() + len(marks) - 2 * marks.count(",")
        letter = letter.upper()
        place, shift = f"{letter}{octave}", sum(self.shifts.values())
        scope = letter if self.accidental_scope == "pitch" else place
        if sign and self.accidental_scope != "not":
            self._accidentals[scope] = ACCIDENTALS[sign]
        alter = ACCIDENTALS[sign] if sign else self._accidentals.get(scope, self.signature.alters.get(letter, 0))
        pitch = 12 * octave + _SEMITONES[letter] + alter + shift
        if not sign and self._spelt.get(place) in self._tied():
            pitch = self._spelt[place]
        if not 0 <= pitch <= 127:
            raise MmsongError(f"the note {note[0][:20]} is out of range. Check its octave marks.")
        return place, pitch

    def add(self, notes: list[re.Match[str]], units: float) -> None:
        """Add a note, a chord, or with no notes a rest."""
        spelt = [self.pitch(note) for note in notes]
        length = units * self.unit_length * self._broken
        for ratio, _ in self._tuplets:
            length *= ratio
        self._tuplets = [(ratio, left - 1) for ratio, left in self._tuplets if left > 1]
        onset, tied, overlaid = self.tick, self._tied(), self._overlaid_until is not None
        self.wait(length)
        self._last_length, self._broken, self._spelt = length, 1, dict(spelt)
        self._last = new_chord(onset, self.tick, [pitch for _, pitch in spelt], "2" if overlaid else "1")
        tying = {pitch for note, (_, pitch) in zip(notes, spelt, strict=True) if note[5]}
        for written in self._last:
            written.tie_start, written.tie_stop = written.pitch in tying, written.pitch in tied
            written.slur = LONG_SLUR * (self._slurred and self.slurs > 0)
            written.wordless = not written.slur
        self.notes += self._last
        self.tops += [] if overlaid else self._last[:1]
        self._slurred = self.slurs > 0

    def _tied(self) -> list[int | None]:
        return [note.pitch for note in self._last if note.tie_start]

    def wait(self, length: float) -> None:
        """Let time pass."""
        if length * TICKS < 2:
            raise MmsongError("a note or rest is too short to be played. Check its length and the L: field.")
        if self.now == self._bar_onset:
            self._measure.meter = self.meter
        elif "coda" in self._signs:
            self._signs = self._signs - {"coda"} | {"to_coda"}
        for sign in self._signs:
            setattr(self._measure.signs, sign, True)
        self._signs.clear()
        self.now += length
        check_limit(int(self.now), MAX_QUARTERS, "quarter notes of time")

    def close_slur(self) -> None:
        """End the innermost slur."""
        self.slurs = max(0, self.slurs - 1)
        self._slurred = self.slurs > 0

    def tie(self) -> None:
        """Tie the last note or chord to the next."""
        for note in self._last:
            note.tie_start = True

    def break_rhythm(self, signs: str) -> None:
        """Apply a broken rhythm: `>` dots the last note and halves the next, and `<` does the reverse."""
        short = 0.5 ** len(signs)
        before, self._broken = (2 - short, short) if signs[0] == ">" else (short, 2 - short)
        self.now += self._last_length * (before - 1)
        self._last_length = 0
        for note in self._last:
            note.duration = max(self.tick - note.onset, 1)

    def start_tuplet(self, text: str) -> None:
        """Start a tuplet: `p:q:r` puts p notes in the time of q, for the next r notes."""
        count, time, notes = (int(number or 0) for number in [*text.split(":"), "", ""][:3])
        if count < 2 or len(self._tuplets) > 3:
            raise MmsongError(f"({text} is not a tuplet that can be played. Write one like (3 or (3:2:3.")
        usual = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}.get(count, 3 if self.meter and self.meter.compound else 2)
        self._tuplets.append(((time or usual) / count, notes or count))

    def start_overlay(self) -> None:
        """Go back to the bar line for another strand of notes, as `&` asks."""
        if self._overlaid_until is None:
            self._overlaid_until = self.now
        self.now, self._last, self._last_length = self._bar_onset, [], 0

    def mark(self, sign: str) -> None:
        """Put a sign on the bar. One that opens a passage waits for the next note."""
        if sign in ("segno", "coda"):
            self._signs.add(sign)
        elif sign in ("capo", "dalsegno"):
            self._closing().jump = sign.removeprefix("dal")
        else:
            setattr(self._closing(), sign, True)

    def _closing(self) -> Signs:
        """Return the signs of the bar that has the latest note or rest."""
        return (self.measures[-1] if self.measures and self.now == self._bar_onset else self._measure).signs

    def bar_line(self, text: str) -> None:
        """Close the bar. Bar lines with nothing between them act as one."""
        if self._overlaid_until is not None:
            self.now, self._overlaid_until, self._last = self._overlaid_until, None, []
        self._measure.length = self.tick - round(self._bar_onset * TICKS)
        if self._measure.length > 0:
            self.measures.append(self._measure)
            self.bar_starts.append(len(self.tops))
            self._measure = Measure(meter=self.meter)
        if len(text) > 1:
            self._measure.signs.forward |= text.endswith(":")
            if self.measures:
                signs = self.measures[-1].signs
                signs.double, signs.times = True, signs.times or 2 * text.startswith(":")
                signs.ending_stop |= self._in_ending
            self._in_ending = False
        self._bar_onset, self._last_length = self.now, 0
        self._accidentals.clear()

    def start_ending(self, text: str) -> None:
        """Start an ending that is played on the passes that `1`, `1,3` or `1-3` names."""
        self.bar_line("|")
        passes: set[int] = set()
        for item in text.split(","):
            first, _, last = item.partition("-")
            if len(item) > 9 or not 1 <= int(first) <= int(last or first) <= _MOST_PASSES:
                raise MmsongError(f"the ending {item[:20]} cannot be played. Number endings from 1 to {_MOST_PASSES}.")
            passes.update(range(int(first), int(last or first) + 1))
        self._closing().ending_stop |= self._in_ending
        self._measure.signs.ending, self._in_ending = frozenset(passes), True
