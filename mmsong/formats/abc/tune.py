"""One ABC tune: its fields and lines of music, gathered into a `Score`."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise

from mmsong.errors import MmsongError
from mmsong.formats.abc import fields
from mmsong.formats.abc.lyrics import notes_needed, place_words, split_words
from mmsong.formats.abc.music import apply_symbol, read_symbols
from mmsong.formats.abc.voice import VoiceState
from mmsong.formats.score.assembly import add_changes, assemble
from mmsong.formats.score.model import Measure, Part, Score
from mmsong.formats.score.performance import singers_of
from mmsong.formats.text import section_label
from mmsong.song import Key
from mmsong.song.chords import is_chord, parse_chord
from mmsong.song.validation import check_limit

_METADATA = {"C": "composer", "O": "origin", "S": "source", "Z": "transcription"}


class Tune:
    """Takes a tune's fields and music in order.

    `text` keeps the values of its fields by letter, and `lost` counts the syllables that found no note.
    """

    def __init__(self, strict_lyrics: bool) -> None:
        self.text: dict[str, list[str]] = {}
        self.in_body = False
        self.lost = 0
        self._strict_lyrics = strict_lyrics
        self._defaults = VoiceState()
        self._voices: dict[str, VoiceState] = {}
        self._declared: dict[str, str] = {}
        self._current: VoiceState | None = None
        self._tempos: dict[int, float] = {}
        self._chords: dict[int, str] = {}
        self._parts: dict[int, str] = {}
        self._order = self._opening_tempo = ""
        self._stack: tuple[VoiceState, int, int] | None = None
        self._continued = False

    def field(self, letter: str, value: str) -> None:
        """Take a field, from a line of its own or from within the music."""
        voice = self._current or self._defaults
        match letter:
            case "K":
                self._set_key(voice, value)
            case "M":
                voice.meter = fields.parse_meter(value)
            case "L":
                voice.unit = fields.parse_unit(value)
            case "Q" if not self.in_body:
                self._opening_tempo = value
            case "Q":
                self._set_tempo(voice, value)
            case "V":
                name, settings = [*value.split(maxsplit=1), "", ""][:2]
                self._declared.setdefault(name, "" if self.in_body else settings)
                if self.in_body:
                    self._select(name, settings)
            case "P" if self.in_body:
                self._parts[voice.tick] = value
            case "P":
                self._order = fields.parse_parts(value)
            case "w" if self._current:
                self._add_words(self._current, value)
            case "I" if scope := re.fullmatch(r"propagate-accidentals\s+(not|octave|pitch)", value):
                voice.accidental_scope = scope[1]
            case _:
                self.text.setdefault(letter, []).append(fields.unescape(value))

    def music(self, line: str) -> None:
        """Take a line of music."""
        started = self._current if self._continued else None
        for symbol in read_symbols(line):
            if symbol.lastgroup == "field":
                self.field(symbol["field"][0], symbol["field"][2:].strip())
                continue
            voice = self._current or self._select(next(iter(self._declared), ""), "")
            if voice is not started or not voice.line_starts:
                voice.line_starts.append(len(voice.tops))
                started, self._stack = voice, None
            if symbol.lastgroup != "quoted":
                apply_symbol(symbol, voice)
            elif parse_chord(name := symbol["quoted"].split(";")[0].strip()) or is_chord(name):
                self._chords.setdefault(voice.tick, name)
        self._continued = line.endswith("\\")

    def score(self, track: int | None) -> Score:
        """Finish the score. Its bars and keys are those of voice number `track`, or of the voice with the words."""
        states = [self._voices[name] for name in self._declared if name in self._voices]
        if not any(state.notes for state in states):
            raise MmsongError("the tune has no notes. Its music goes after the K: line.")
        for state in states:
            state.bar_line("|")
        parts = [Part(state.name, bars=[state.notes]) for state in states]
        lead, longest = states[parts.index(singers_of(parts, track)[0])], max(states, key=lambda state: state.now)
        measures, ends = lead.measures, accumulate(measure.length for measure in longest.measures)
        for measure, end in zip([*longest.measures], [*ends], strict=True):
            if end > lead.tick:
                measure.length = min(measure.length, end - lead.tick)
                measures.append(measure)
        _find_way_to_coda(measures)
        score = assemble(measures, parts, lead.keys)
        add_changes(measures, [measure.tempos for measure in measures], self._tempos)
        add_changes(measures, [measure.chords for measure in measures], self._chords)
        self._add_parts(score)
        score.title = next(filter(None, self.text.get("T", [])), None)
        score.metadata = {name: "; ".join(self.text[key]) for key, name in _METADATA.items() if key in self.text}
        mode = lead.signature.mode
        if mode not in (None, "major", "minor"):
            score.metadata["mode"] = str(mode)
        if not mode and lead.keys and lead.tops:  # Many write K:G for any tune with one sharp, even one that ends on E.
            score.mode_known = ((lead.tops[-1].pitch or 0) + 3) % 12 != lead.keys[max(lead.keys)].tonic
        return score

    def _select(self, name: str, settings: str) -> VoiceState:
        if name not in self._voices:
            base, declared = self._defaults, self._declared.setdefault(name, "")
            shifts = base.shifts | fields.parse_shifts(declared)
            label = re.search(r'\b(?:name|nm)=(?:"([^"]*)"|(\S+))', f"{declared} {settings}")
            title = fields.unescape(label[1] or label[2] or "") if label else name
            self._voices[name] = VoiceState(title, base.meter, base.unit, base.signature, shifts, base.accidental_scope)
            check_limit(len(self._voices), 1000, "voices")
        self._current = self._voices[name]
        self._current.shifts |= fields.parse_shifts(settings)
        if not self._current.now:
            self._note_key(self._current)
        return self._current

    def _set_key(self, voice: VoiceState, value: str) -> None:
        voice.signature = fields.parse_key(value) or voice.signature
        voice.shifts |= fields.parse_shifts(value)
        self._note_key(voice)
        if not self.in_body:
            self.in_body, voice.unit = True, voice.unit_length
            self._set_tempo(voice, self._opening_tempo)

    def _note_key(self, voice: VoiceState) -> None:
        if key := voice.signature.key:
            moved = voice.shifts.get("transpose", 0) % 12
            key = Key.from_tonic(key.tonic + moved, key.minor) if moved else key
            voice.keys[voice.tick] = key

    def _set_tempo(self, voice: VoiceState, value: str) -> None:
        if bpm := fields.parse_tempo(value, voice.unit_length):
            self._tempos[voice.tick] = bpm

    def _add_words(self, voice: VoiceState, text: str) -> None:
        """Place a `w:` line: in ABC 2.1 from the first note without words, and in older files under the line above."""
        words = split_words(text)
        if self._stack and self._stack[0] is voice:
            _, first, verse = self._stack
        else:
            starts = voice.line_starts or [len(voice.tops)]
            latest = bisect_right(starts, len(voice.tops) - max(1, notes_needed(words))) - 1
            first, verse = starts[0 if self._strict_lyrics else max(0, latest)], 1
            voice.line_starts = []
            for note in voice.tops[first:] if words else ():
                note.wordless = False
        self._stack = voice, first, verse + 1
        self.lost += place_words(words, voice.tops, first, voice.bar_starts, verse)

    def _add_parts(self, score: Score) -> None:
        """Apply the `P:` fields: letters give the order of playing, and longer names label sections."""
        starts = [0, *accumulate(measure.length for measure in score.measures)]
        bars = [*(bisect_left(starts, tick) for tick in sorted(self._parts)), len(score.measures)]
        parts = {
            self._parts[tick]: range(*span) for tick, span in zip(sorted(self._parts), pairwise(bars), strict=True)
        }
        if self._order and set(self._order) <= set(parts):
            score.order = [range(bars[0]), *(parts[letter] for letter in self._order)]
        labels = {tick: section_label(name) or name.lower() for tick, name in self._parts.items() if len(name) > 1}
        add_changes(score.measures, [measure.sections for measure in score.measures], labels)


def _find_way_to_coda(measures: list[Measure]) -> None:
    """Make the first coda sign the place to leave from, if two bars open with one."""
    codas = [index for index, measure in enumerate(measures) if measure.signs.coda]
    if len(codas) > 1 and codas[0] and not any(measure.signs.to_coda for measure in measures):
        measures[codas[0]].signs.coda, measures[codas[0] - 1].signs.to_coda = False, True
