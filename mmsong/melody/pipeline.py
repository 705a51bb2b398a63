"""A song written line by line: each is borrowed from an earlier line, or the best of several that are sampled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from mmsong.errors import MmsongError
from mmsong.languages.base import Prosody
from mmsong.melody import costs, form, phrasing
from mmsong.melody.backend import Job
from mmsong.melody.conditions import select
from mmsong.melody.constraints import Limits
from mmsong.melody.decoding import Candidate, Decoder
from mmsong.melody.inputs import shift_key, shift_line
from mmsong.melody.planner import ResolvedPlan
from mmsong.metrics.attributes import NAMES
from mmsong.song import Line
from mmsong.song.labels import wording

_HEIGHT, _HALF_STEPS, _PACE, _MELISMA = (NAMES.index(name) for name in ("PM", "CM", "ND", "Align"))
_LENGTHS = [NAMES.index(name) for name in ("DM", "DV", "DR", "MCD")]
_PITCHED = np.isin(NAMES, [row.name for row in select(["pitch"])])
_STRAIN, _EDIT = 0.15, 0.25
"""The cost of a nat of strain, and of an edit to a borrowed tune."""
_TOLERATED = 1.0
"""Other words take a tune only if they cost less than this on it."""


@dataclass(frozen=True)
class Decoding:
    """A way to decode. `candidates` are sampled at a time, or `controlled` for a line that the user gave controls.

    `musical` turns on planned heights, form, cadence, breath, the key's scale and tidy rhythm.
    """

    temperature: float
    top_p: float
    candidates: int
    controlled: int
    musical: bool


DECODINGS = {"default": Decoding(1.0, 0.95, 12, 32, True), "paper": Decoding(1.2, 0.9, 1, 1, False)}


@dataclass(frozen=True)
class TimeWindow:
    """Where a rewritten line must lie among lines that stay, in steps."""

    earliest: int
    latest: int
    deadline: int | None


class MelodyPipeline:
    """Lines have a tick a step, and the model's own pitch. With `copying`, learned features give each line its tune."""

    def __init__(
        self,
        decoder: Decoder,
        brief: ResolvedPlan,
        prosody: Sequence[Sequence[Prosody]],
        decoding: Decoding,
        *,
        copying: bool = False,
    ) -> None:
        self.decoder, self.brief, self.prosody = decoder, brief, prosody
        self.decoding, self.copying = decoding, copying
        self.grid, self.edges = decoder.tokenizer.grid, decoder.model.config.edges
        keys = [shift_key(brief.song.keys[0], brief.shift)]
        self.song = replace(brief.song, ticks_per_quarter=self.grid, meters=list(decoder.meters), keys=keys)
        self.section_ends = set(accumulate(len(section) for section in self.song.sections))
        self.lines: list[Line] = []
        self.sources = form.find_sources(self.song)
        # The last line closes on the tonic, and so must any line that it takes its tune from.
        self.closing = [len(self.sources) - 1]
        while (source := self.sources[self.closing[-1]]) is not None:
            self.closing.append(source)

    def keep(self, line: Line) -> None:
        """Take a line as the next one."""
        self.decoder.accept(line)
        self.lines.append(line)

    def compose(self, tell: Callable[[int], None], *, breathe: bool = False) -> Job[list[Line]]:
        """Write every line, and after each `tell` how many there are.

        With `breathe`, even a line whose note lengths are all given is cut for a breath.
        """
        for index in range(len(self.song.lines)):
            free = self.decoding.musical and not self.copying
            self.keep((self._borrow(index) if free else None) or (yield from self.write(index)))
            tell(len(self.song.lines))
        return self._polished(breathe) if self.decoding.musical and not self.copying else self.lines

    def write(self, index: int, slot: TimeWindow | None = None) -> Job[Line]:
        """A new setting of the next line: the best of some rhythms, then the best of as many tunes in that rhythm."""
        words, limits, asked = self.song.lines[index], self._limits(index, slot), self.brief.asked[index]
        count = self.decoding.controlled if np.isfinite(asked).any() and not self.copying else self.decoding.candidates
        rhythms = yield from self.decoder.sample(words, limits, count)
        if count == 1:
            return rhythms[0].line

        def best(candidates: list[Candidate], taste: Callable[[Line], float], judged: np.ndarray) -> Candidate:
            # The more the user has specified, the less our own taste counts.
            wanted, weight = np.where(judged, asked, np.nan), 1 - 0.8 * np.isfinite(asked[judged]).mean()
            misses = costs.control_costs([candidate.line for candidate in candidates], wanted, self.song, self.edges)
            faults = np.array([taste(candidate.line) + _STRAIN * candidate.strain for candidate in candidates])
            if limits.closing:
                faults += [costs.cadence_cost(candidate.line, self.song) for candidate in candidates]
            return candidates[np.argmin(misses + weight * faults)]

        rhythm = best(rhythms, partial(self._rhythm_cost, index, free=slot is None), ~_PITCHED)
        tunes = yield from self.decoder.sample(words, limits, count, rhythm)
        return best(tunes, partial(self._pitch_cost, index), _PITCHED).line

    def _rhythm_cost(self, index: int, line: Line, *, free: bool) -> float:
        slack = (
            phrasing.slack(line, self.decoder.cursor.bar_length, self.grid) if free and not self._timed(index) else 0
        )
        return costs.rhythm_cost(line, self.prosody[index], self.song) + slack

    def _pitch_cost(self, index: int, line: Line) -> float:
        cost = costs.pitch_cost(line, self.lines, self.song, ends_section=index + 1 in self.section_ends)
        off_plan = abs(np.mean([note.pitch for note in line.notes]) - self.brief.planned[index, _HEIGHT])
        return cost + costs.tone_cost(line, self.prosody[index], self.song) + 0.3 * float(np.fmax(off_plan - 1, 0))

    def _limits(self, index: int, slot: TimeWindow | None) -> Limits:
        brief, syllables, cursor = self.brief, self.song.lines[index].syllables, self.decoder.cursor
        known, key = set(self.decoder.tokenizer.pitches), self.song.keys[0]
        pitches = [pitch for pitch in range(brief.low, brief.high + 1) if pitch in known]
        if not any(pitch % 12 in key.scale for pitch in pitches):
            raise MmsongError("this model knows no note of the key in that range. Give a --range nearer to C4.")
        bar = cursor.bar_length
        if not self.decoding.musical and slot is None:
            longest = 2 * bar if self.decoder.tokenizer.true_bars else bar
            return Limits(pitches, cursor.end, cursor.end + longest, [longest] * len(syllables), 16, longest)
        given = np.isfinite(brief.asked[index])
        if not (self.copying or given[_HALF_STEPS]):
            pitches = [pitch for pitch in pitches if pitch % 12 in key.scale]
        closes = index in self.closing[: 1 if slot else None] and not self.copying
        rest = bar if given[_PACE] else 2 * self.grid
        slot = slot or self._slot(index)
        return Limits(
            pitches=pitches,
            earliest=slot.earliest,
            latest=slot.latest,
            rests=[0, *(rest * syllable.word_end for syllable in syllables[:-1])],
            melisma=12 if given[_MELISMA] else 4,
            deadline=slot.deadline,
            closing=[pitch for pitch in pitches if pitch % 12 == key.tonic and closes],
            tidy=True,
        )

    def _timed(self, index: int) -> bool:
        """Whether the user, not the planner, decides how long a line's notes are."""
        return bool(np.isfinite(self.brief.asked[index, _LENGTHS]).any())

    def _slot(self, index: int) -> TimeWindow:
        bar = self.decoder.cursor.bar_length
        if not self.lines:
            return TimeWindow(0, bar - self.grid // 4, None)
        if self._timed(index - 1):
            earliest = phrasing.after_breath(self.lines[-1], self.grid)
            return TimeWindow(earliest, earliest + bar + self.grid, None)
        return TimeWindow(*phrasing.next_start(self.lines[-1], bar, self.grid)[1:], None)

    def _borrow(self, index: int) -> Line | None:
        """The tune of the line's source, if the words sit well on it and the user asked for nothing else."""
        source, words, asked = self.sources[index], self.song.lines[index], self.brief.asked
        if source is None or not np.allclose(asked[index], asked[source], rtol=0.01, equal_nan=True):
            return None
        tune, bar = self.lines[source], self.decoder.cursor.bar_length
        distance = -((tune.notes[0].onset - self._slot(index).earliest) // bar) * bar
        if source and self.sources[index - 1] == source - 1:
            # It keeps its old place after the line before, if that line still leaves room and no hole.
            old = phrasing.anchor(self.lines[-1], bar) - phrasing.anchor(self.lines[source - 1], bar)
            if 0 <= tune.notes[0].onset + old - phrasing.after_breath(self.lines[-1], self.grid) <= 2 * bar:
                distance = old
        variants = form.adaptations(shift_line(tune, ticks=distance), words, self.grid // 4)
        judges = (costs.rhythm_cost, costs.tone_cost)
        ranked = [
            (sum(f(line, self.prosody[index], self.song) for f in judges), edits, line) for line, edits in variants
        ]
        if not ranked:
            return None
        fault, _, line = min(ranked, key=lambda item: item[0] + _EDIT * item[1])
        return line if wording(words) == wording(tune) or fault < _TOLERATED else None

    def _polished(self, breathe: bool) -> list[Line]:
        """The lines with a breath after each and a held last note, except where the user fixed the note lengths."""
        lines, bar = [shift_line(line) for line in self.lines], self.decoder.cursor.bar_length
        for index, (line, following) in enumerate(zip(lines, [*lines[1:], None], strict=True)):
            last = phrasing.held(line.notes[-1], following, bar, self.grid)
            cut = last.duration < line.notes[-1].duration
            if not self._timed(index) or (cut and (breathe or np.isnan(self.brief.asked[index, _LENGTHS]).any())):
                line.syllables[-1].notes[-1] = last
        return lines
