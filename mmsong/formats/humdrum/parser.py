"""A Humdrum score, row by row, gathered into a `Score`."""

import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace
from itertools import accumulate, pairwise

from mmsong.errors import MmsongError
from mmsong.formats.humdrum.spines import WORD_SPINES, Spine, Staff, rearrange
from mmsong.formats.humdrum.tokens import parse_key, parse_length, read_chord
from mmsong.formats.score.assembly import add_changes, assemble
from mmsong.formats.score.model import TICKS, Measure, Score, WrittenNote
from mmsong.formats.text import section_label
from mmsong.song import Key, Meter
from mmsong.song.validation import MAX_NOTES, check_limit

_READING = re.compile(r"[a-z]+[1-6]")
_HEADER = re.compile(r"(?:Label>+|[A-Z]?[0-9]*_)?([^\W\d_]{2}[^>]*)")


class Parser:
    """Takes the rows of one score. Each spine keeps its own time, and all meet again at every bar line."""

    def __init__(self, width: int) -> None:
        self.spines = [Spine() for _ in range(width)]
        self.staves: list[Staff] = []
        self._measures: list[Measure] = []
        self._measure = Measure()
        self._bar_onset = self._bar_end = 0
        self._meter: Meter | None = None
        self._signatures: dict[int, Key] = {}
        self._keys: dict[int, Key] = {}
        self._tempos: dict[int, float] = {}
        self._chords: dict[int, str] = {}
        self._sections: list[tuple[int, str]] = []
        self._expansion: list[str] = []
        self._notes = self._cells = 0

    def row(self, tokens: list[str]) -> None:
        """Take a row that is not a comment."""
        self._cells += len(tokens)
        check_limit(self._cells, 4 * MAX_NOTES, "tokens")
        if len(tokens) != len(self.spines):
            raise MmsongError(
                f"there are {len(self.spines)} spines, but this row fills {len(tokens)}. "
                "Separate them with tabs, and put a full stop in an empty one."
            )
        if tokens[0].startswith("*"):
            self._interpret(tokens)
        elif tokens[0].startswith("="):
            self._bar_line(tokens[0])
        else:
            self._data(tokens)

    def score(self) -> Score:
        """Finish the score."""
        self._bar_line("=")
        if not any(staff.part.bars[0] for staff in self.staves):
            raise MmsongError("it has no notes in a **kern spine. Give a score that has.")
        for note in (note for staff in self.staves if staff.phrases < 2 for note in staff.part.bars[0]):
            note.line_start = False
        minor = {key.fifths: key.minor for key in self._keys.values()}
        keys = {tick: replace(key, minor=minor.get(key.fifths, False)) for tick, key in self._signatures.items()}
        measures = self._measures
        score = assemble(measures, [staff.part for staff in self.staves], keys | self._keys)
        score.bottom_up, score.mode_known = True, bool(self._keys)
        headers = {tick: match[1] for tick, name in self._sections if (match := _HEADER.fullmatch(name))}
        labels = {tick: section_label(name) or name.lower() for tick, name in headers.items()}
        chords = {t: x for (_, last), (t, x) in pairwise([(0, ""), *sorted(self._chords.items())]) if x != last}
        add_changes(measures, [measure.tempos for measure in measures], self._tempos)
        add_changes(measures, [measure.chords for measure in measures], chords)
        add_changes(measures, [measure.sections for measure in measures], labels)
        if self._expansion:
            self._expand(score)
        return score

    def _clocks(self) -> list[int]:
        return [round(spine.now * TICKS) for spine in self.spines if spine.kind == "kern"] or [self._bar_onset]

    def _interpret(self, tokens: list[str]) -> None:
        staff, tick = None, min(self._clocks())
        for spine, token in zip(self.spines, tokens, strict=True):
            if token.startswith("**"):
                self._open(spine, token[2:].lower(), staff)
            staff = spine.staff
            if spine.kind == "kern" and staff and token.startswith(('*I"', "*Hstimme")):
                staff.part.main |= token == "*Hstimme"
                staff.part.name = token[3:] if token[2] == '"' else staff.part.name
        by_priority = sorted(zip(self.spines, tokens, strict=True), key=lambda pair: pair[0].kind == "kern")
        for token in dict.fromkeys(token for _, token in by_priority):
            self._set(token, tick)
        self._bar_end = max(self._bar_end, *self._clocks())  # A spine that ends here still fills its bar.
        self.spines = rearrange(self.spines, tokens)

    def _open(self, spine: Spine, kind: str, staff: Staff | None) -> None:
        spine.kind, spine.staff = kind, staff
        if kind == "kern":
            spine.staff = Staff()
            self.staves.append(spine.staff)
        elif kind in WORD_SPINES and staff:
            spine.verse = staff.verses = staff.verses + 1

    def _set(self, token: str, tick: int) -> None:
        if key := parse_key(token):
            self._keys[tick] = key
        elif re.fullmatch(r"\*k\[([a-g][#-]){0,7}\]", token):
            self._signatures[tick] = Key(token.count("#") - token.count("-"))
        elif re.fullmatch(r"\*MM[1-9][0-9]{0,3}(\.[0-9]+)?", token):
            self._tempos[tick] = float(token[3:])
        elif re.fullmatch(r"\*M[0-9]+/[0-9]+|\*MX", token):
            self._meter = None if token == "*MX" else Meter.parse(re.sub(r"^(\d\d?)/0$", _breves, token[2:40]))
            if tick == self._bar_onset:
                self._measure.meter = self._meter
        elif token.startswith("*>["):
            self._expansion = [name.strip() for name in token[3:].rstrip("]").split(",")]
        elif token.startswith("*>") and "[" not in token:
            self._sections.append((tick, token[2:]))
            if self._expansion:
                self._bar_line("=")

    def _bar_line(self, token: str) -> None:
        tick = max(self._bar_end, *self._clocks())
        for spine in self.spines:
            spine.now = tick / TICKS
        if tick > self._bar_onset:
            self._measure.length = tick - self._bar_onset
            self._measures.append(self._measure)
            self._measure, self._bar_onset, self._bar_end = Measure(meter=self._meter), tick, tick
        self._measure.signs.forward |= bool(re.search(r"[|!]:", token))
        for signs in (measure.signs for measure in self._measures[-1:]):
            signs.times = signs.times or 2 * bool(re.search(r":[|!]", token))
            signs.double |= bool(re.search(r"==|[|!:]{2}", token))

    def _data(self, tokens: list[str]) -> None:
        filled = [(spine, token) for spine, token in zip(self.spines, tokens, strict=True) if token != "."]
        timed = [spine.now for spine, _ in filled if spine.kind == "kern"]
        timed = timed or [
            spine.now for spine, token in filled if spine.kind in ("harm", "recip") and token[0].isdigit()
        ]
        sounds: dict[int, tuple[str, WrittenNote | None]] = {}
        words: dict[int, dict[int, str]] = defaultdict(dict)
        readings: dict[int, str] = {}
        for spine, token in filled:
            if spine.kind == "kern" and spine.staff:
                self._notes += 1 + token.count(" ")
                check_limit(self._notes, MAX_NOTES, "notes")
                notes = spine.sound(token)
                spine.staff.part.bars[0] += notes
                if spine.first:
                    sounds[id(spine.staff)] = token, notes[0] if notes else None
            elif spine.kind in WORD_SPINES and spine.first:
                words[id(spine.staff)][spine.verse] = token
            elif spine.kind in ("ipa", "jyutping", "pinyin") and _READING.fullmatch(token):
                readings[id(spine.staff)] = token
            elif spine.kind in ("harm", "recip") and (length := re.match(r"[1-9][0-9]?(%[1-9][0-9]?)?\.*", token)):
                spine.now += parse_length(length[0])
            elif spine.kind in ("harte", "mxhm") and timed and (symbol := read_chord(token, spine.kind)):
                self._chords[round(timed[0] * TICKS)] = symbol
        for key, staff in {id(spine.staff): spine.staff for spine, _ in filled if spine.staff}.items():
            staff.add(*sounds.get(key, (".", None)), words[key], readings.get(key))

    def _expand(self, score: Score) -> None:
        """Play the sections in the order of the expansion list, which replaces the repeat signs."""
        starts = [0, *accumulate(measure.length for measure in score.measures)]
        ends = [(bisect_left(starts, tick), name) for tick, name in [*self._sections, (starts[-1], "")]]
        spans = {name: range(first, stop) for (first, name), (stop, _) in pairwise(ends)}
        for name in self._expansion:
            if name not in spans:
                raise MmsongError(
                    f"its list of sections names {name[:40]!r}, but no row is labelled so. Mend the list."
                )
        for measure in self._measures:
            measure.signs.forward, measure.signs.times = False, 0
        score.order = [spans[name] for name in self._expansion]


def _breves(match: re.Match[str]) -> str:
    return f"{2 * int(match[1])}/1"
