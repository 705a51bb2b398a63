"""Writes a song line by line. A line reuses an earlier tune, or is the best of several sampled candidates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from mmsong.errors import MmsongError
from mmsong.languages.base import Prosody
from mmsong.melody import costs, form
from mmsong.melody.conditions import select
from mmsong.melody.config import MelodyDecoding
from mmsong.melody.constraints import LineConstraints, TimeWindow
from mmsong.melody.decoding import Decoder, Hypothesis, Job
from mmsong.melody.planner import ResolvedPlan
from mmsong.metrics.attributes import NAMES
from mmsong.song import Line
from mmsong.song.labels import wording
from mmsong.song.sections import tune_sources
from mmsong.song.transforms import shift_key, shift_line
from mmsong.song.underlay import refittings

_HEIGHT, _HALF_STEPS, _PACE, _MELISMA = (NAMES.index(name) for name in ("PM", "CM", "ND", "Align"))
_LENGTHS = [NAMES.index(name) for name in ("DM", "DV", "DR", "MCD")]
_PITCHED = np.isin(NAMES, [row.name for row in select(["pitch"])])


class MelodyPipeline:
    """Writes one take. Times are in tokenizer steps, and pitches are transposed to the model's key.

    With `copying`, learned features give each line its tune, so the rules of form and scale are off.
    """

    def __init__(
        self,
        decoder: Decoder,
        plan: ResolvedPlan,
        prosody: Sequence[Sequence[Prosody]],
        decoding: MelodyDecoding,
        *,
        copying: bool = False,
    ) -> None:
        self.decoder, self.plan, self.prosody = decoder, plan, prosody
        self.decoding, self.copying = decoding, copying
        self.grid, self.edges = decoder.tokenizer.grid, decoder.config.edges
        keys = [shift_key(plan.song.keys[0], plan.shift)]
        self.song = replace(plan.song, ticks_per_quarter=self.grid, meters=list(decoder.meters), keys=keys)
        self.section_ends = set(accumulate(len(section) for section in self.song.sections))
        self.lines: list[Line] = []
        self.sources = tune_sources(self.song)
        # The last line closes on the tonic, and so must any line that it takes its tune from.
        self.closing = [len(self.sources) - 1]
        while (source := self.sources[self.closing[-1]]) is not None:
            self.closing.append(source)

    def append(self, line: Line) -> None:
        """Append a line to the song."""
        self.decoder.accept(line)
        self.lines.append(line)

    def write_song(self, report: Callable[[int], None], *, breathe: bool = False) -> Job[list[Line]]:
        """Write every line, and call `report` with the number of lines after each.

        With `breathe`, even a line whose note lengths are all given is shortened for a breath.
        """
        free = self.decoding.musical and not self.copying
        for index in range(len(self.song.lines)):
            self.append((self._reuse(index) if free else None) or (yield from self.write_line(index)))
            report(len(self.song.lines))
        return self._with_breaths(breathe) if free else self.lines

    def write_line(self, index: int, window: TimeWindow | None = None) -> Job[Line]:
        """Sample the next line: choose the best of some rhythms, then the best of as many tunes in that rhythm."""
        words, constraints, asked = self.song.lines[index], self._constraints(index, window), self.plan.asked[index]
        decoding, controlled = self.decoding, np.isfinite(asked).any() and not self.copying
        count = decoding.controlled_candidates if controlled else decoding.candidates
        rhythms = yield from self.decoder.sample(words, constraints, count)
        if count == 1:
            return rhythms[0].line

        def best(hypotheses: list[Hypothesis], cost: Callable[[Line], float], controls: np.ndarray) -> Hypothesis:
            lines, wanted = [x.line for x in hypotheses], np.where(controls, asked, np.nan)
            misses = costs.control_costs(lines, wanted, self.song, decoding, self.edges)
            faults = np.array([cost(x.line) + decoding.mask_penalty * x.mask_penalty for x in hypotheses])
            if constraints.closing:
                faults += [costs.cadence_cost(line, self.song, decoding) for line in lines]
            weight = 1 - decoding.control_priority * np.isfinite(asked[controls]).mean()
            return hypotheses[np.argmin(misses + weight * faults)]

        rhythm = best(rhythms, partial(self._rhythm_cost, index, free=window is None), ~_PITCHED)
        tunes = yield from self.decoder.sample(words, constraints, count, rhythm)
        return best(tunes, partial(self._pitch_cost, index), _PITCHED).line

    def _rhythm_cost(self, index: int, line: Line, *, free: bool) -> float:
        idle = form.idle_bars(line, self.decoder.cursor.bar_length, self.grid) if free and not self._timed(index) else 0
        return costs.rhythm_cost(line, self.prosody[index], self.song, self.decoding) + self.decoding.idle_bar * idle

    def _pitch_cost(self, index: int, line: Line) -> float:
        return (
            costs.pitch_cost(line, self.lines, self.song, self.decoding, ends_section=index + 1 in self.section_ends)
            + costs.tone_cost(line, self.prosody[index], self.song, self.decoding)
            + costs.height_cost(line, self.plan.planned[index, _HEIGHT], self.decoding)
        )

    def _constraints(self, index: int, window: TimeWindow | None) -> LineConstraints:
        plan, syllables, cursor = self.plan, self.song.lines[index].syllables, self.decoder.cursor
        known, key = set(self.decoder.tokenizer.pitches), self.song.keys[0]
        pitches = [pitch for pitch in range(plan.low, plan.high + 1) if pitch in known]
        if not any(pitch % 12 in key.scale for pitch in pitches):
            raise MmsongError("this model knows no note of the key in that range. Give a `range=` nearer to C4.")
        bar = cursor.bar_length
        if not self.decoding.musical and window is None:
            longest = 2 * bar if self.decoder.tokenizer.true_bars else bar
            window, rests = TimeWindow(cursor.end, cursor.end + longest), [longest] * len(syllables)
            return LineConstraints(pitches, window, rests, self.decoding.unmusical_melisma, longest)
        given = np.isfinite(plan.asked[index])
        if not (self.copying or given[_HALF_STEPS]):
            pitches = [pitch for pitch in pitches if pitch % 12 in key.scale]
        closes = index in self.closing[: 1 if window else None] and not self.copying
        rest = bar if given[_PACE] else self.decoding.longest_rest * self.grid
        return LineConstraints(
            pitches=pitches,
            window=window or self._window(index),
            rests=[0, *(rest * syllable.word_end for syllable in syllables[:-1])],
            melisma=self.decoding.controlled_melisma if given[_MELISMA] else self.decoding.melisma,
            closing=[pitch for pitch in pitches if pitch % 12 == key.tonic and closes],
            tidy=True,
        )

    def _timed(self, index: int) -> bool:
        """Tell whether the user gave any control of a line's note lengths."""
        return bool(np.isfinite(self.plan.asked[index, _LENGTHS]).any())

    def _window(self, index: int) -> TimeWindow:
        bar = self.decoder.cursor.bar_length
        if not self.lines:
            return TimeWindow(0, bar - self.grid // 4)
        if self._timed(index - 1):
            earliest = form.after_breath(self.lines[-1], self.grid)
            return TimeWindow(earliest, earliest + bar + self.grid)
        return TimeWindow(*form.next_start(self.lines[-1], bar, self.grid)[1:])

    def _reuse(self, index: int) -> Line | None:
        """Reuse the tune of the line's source, if the words fit it and both lines have the same controls."""
        source, words, asked = self.sources[index], self.song.lines[index], self.plan.asked
        if source is None or not np.allclose(asked[index], asked[source], rtol=0.01, equal_nan=True):
            return None
        tune, bar = self.lines[source], self.decoder.cursor.bar_length
        distance = -((tune.notes[0].onset - self._window(index).earliest) // bar) * bar
        if source and self.sources[index - 1] == source - 1:
            # Keep the old distance from the line before, unless that leaves no breath or a gap of over two bars.
            old = form.anchor(self.lines[-1], bar) - form.anchor(self.lines[source - 1], bar)
            if 0 <= tune.notes[0].onset + old - form.after_breath(self.lines[-1], self.grid) <= 2 * bar:
                distance = old
        ways = refittings(shift_line(tune, ticks=distance), words, self.grid // 4, self.decoding.max_edits)
        given = self.prosody[index], self.song, self.decoding
        ranked = [(costs.rhythm_cost(x, *given) + costs.tone_cost(x, *given), edits, x) for x, edits in ways]
        if not ranked:
            return None
        fault, _, line = min(ranked, key=lambda item: item[0] + self.decoding.edit * item[1])
        return line if wording(words) == wording(tune) or fault < self.decoding.reuse_limit else None

    def _with_breaths(self, breathe: bool) -> list[Line]:
        """Hold each line's last note and leave a breath after it, except where the user fixed the note lengths."""
        lines, bar = [shift_line(line) for line in self.lines], self.decoder.cursor.bar_length
        for index, (line, following) in enumerate(zip(lines, [*lines[1:], None], strict=True)):
            last = form.hold_last_note(line.notes[-1], following, bar, self.grid)
            cut = last.duration < line.notes[-1].duration
            if not self._timed(index) or (cut and (breathe or np.isnan(self.plan.asked[index, _LENGTHS]).any())):
                line.syllables[-1].notes[-1] = last
        return lines
