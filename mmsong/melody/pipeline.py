"""Writes a song line by line. A line reuses an earlier tune, or is the best of several sampled candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from mmsong.errors import MmsongError
from mmsong.languages.base import Prosody
from mmsong.melody import costs, form
from mmsong.melody.conditions import HALF_STEPS, HEIGHT, MELISMA, PACE, PITCHES
from mmsong.melody.config import MelodyDecoding
from mmsong.melody.constraints import LineConstraints, TimeWindow
from mmsong.melody.decoding import Decoder, Hypothesis, Job
from mmsong.melody.harmony import ChordPlan
from mmsong.melody.planner import ResolvedPlan
from mmsong.melody.sheets import without_sheet
from mmsong.melody.surroundings import Relation, Surroundings, anchor, find_answer, likeness, shape
from mmsong.melody.timeline import Timeline
from mmsong.metrics.attributes import NAMES
from mmsong.song import Line, Note, Song, Syllable
from mmsong.song.labels import wording
from mmsong.song.transforms import map_notes, shift_key, shift_line
from mmsong.song.underlay import refittings
from mmsong.tokenizers.remi_aligned import TICKS_PER_QUARTER

_PITCHED = np.isin(range(len(NAMES)), PITCHES)
_BLUE_NOTES = (3, 10)
_MANNER_LINES = 6
"""How many of the latest new lines count when a continuation's intervals are compared with its opening's."""
_NEXT_SYLLABLES = 2
"""How much of the following line scores a rewritten line's candidates. docs/speed.md compares it with all of it."""


@dataclass(frozen=True)
class LineRequest:
    """A line to be sampled: its number from 0, its time, and what the model is told of its surroundings.

    Its first syllables may be given as the `opening`. With `following`, candidates are also ranked by how well they
    lead into that line.
    """

    index: int
    window: TimeWindow
    surroundings: Surroundings
    opening: Sequence[Syllable] = ()
    following: tuple[Line, Surroundings] | None = None


class MelodyPipeline:
    """Writes one take. Times are in tokenizer steps, and pitches are transposed to the model's key.

    With `copying`, learned features give each line its tune, so the rules of form and scale are off. `base` is the song
    that is kept or continued.
    """

    def __init__(
        self,
        decoder: Decoder,
        plan: ResolvedPlan,
        prosody: Sequence[Sequence[Prosody]],
        decoding: MelodyDecoding,
        *,
        copying: bool = False,
        base: Song | None = None,
    ) -> None:
        self.decoder, self.plan, self.prosody = decoder, plan, prosody
        self.decoding, self.copying = decoding, copying
        self.grid, self.edges = decoder.tokenizer.grid, decoder.config.edges
        in_steps = replace(plan.song, ticks_per_quarter=self.grid, meters=list(decoder.meters))
        self.song = replace(in_steps, keys=[shift_key(plan.song.keys[0], plan.shift)])
        self.harmony = ChordPlan(in_steps, plan.progressions, plan.shift, base)
        self.timeline = Timeline(self.song, plan)
        self.bar, self.lines, self.sections = self.timeline.bar, self.timeline.lines, self.timeline.sections
        self.firsts = [0, *accumulate(len(line.syllables) for line in self.song.lines)]
        self.section_ends = {max(set(lines) - plan.ad_libs) for lines in set(self.sections)}
        # The last line closes on the tonic, and so must the end of each section that it takes its tune from.
        self.closing = [max(self.section_ends)]
        while (source := plan.sources[self.closing[-1]]) is not None and source in self.section_ends:
            self.closing.append(source)

    def append(self, line: Line, surroundings: Surroundings, *, fixed: bool = False) -> None:
        """Append a line to the song. The notes of a `fixed` line are the user's."""
        self.decoder.accept(line, surroundings)
        self.timeline.append(line, surroundings.phrase, fixed=fixed)

    def write_song(
        self, report: Callable[[int], None], opening: Sequence[Line] = (), *, breathe: bool = False
    ) -> Job[list[Line]]:
        """Write every line, and call `report` with the number of lines after each.

        The song starts with the `opening`, whose last line may be unfinished. With `breathe`, even a line whose note
        lengths are all given is shortened for a breath.
        """
        free = self.decoding.musical and not self.copying
        for index, words in enumerate(self.song.lines):
            given = opening[index] if index < len(opening) else None
            request = self._request(index, given)
            if given and len(given.syllables) == len(words.syllables):
                line = given
            elif not given and index in self.plan.ad_libs:
                line = self._ad_lib(index)
            elif not given and free and (reused := self._reuse(request)):
                request, line = reused
                line = (yield from self.write_line(request)) if request.opening else line
            else:
                line = yield from self.write_line(request)
            self.append(line, request.surroundings, fixed=line is given)
            report(len(self.song.lines))
        lines = self.timeline.with_breaths(always=breathe) if free else self.lines
        return [form.soften_brackets(line, self.decoding.backing_velocity) for line in lines]

    def new_song(self, lines: Sequence[Line], *, harmonise: bool) -> Song:
        """Return the finished lines as a song with its chords, without an empty first bar."""
        lines = [shift_line(line, -self.plan.shift) for line in lines]
        chords = self.harmony.finish(lines, harmonise=harmonise)
        empty = self.bar * (self.decoding.musical and lines[0].notes[0].onset >= self.bar and not lines[0].lead_in)
        chords = [x for x, then in zip(chords, [*chords[1:], None], strict=False) if not then or then.onset > empty]
        scale = TICKS_PER_QUARTER // self.grid
        return replace(
            self.plan.song,
            lines=[self.in_ticks(shift_line(line, ticks=-empty), TICKS_PER_QUARTER) for line in lines],
            chords=[replace(chord, onset=max(0, chord.onset - empty) * scale) for chord in chords],
        )

    def in_ticks(self, line: Line, ticks_per_quarter: int) -> Line:
        """Convert a line from tokenizer steps to a song's ticks, and drop a chord sheet's chords from it."""

        def convert(note: Note) -> Note:
            onset, end = (step * ticks_per_quarter // self.grid for step in (note.onset, note.end))
            return replace(note, onset=onset, duration=end - onset)

        return map_notes(without_sheet(line), convert)

    def write_line(self, request: LineRequest) -> Job[Line]:
        """Sample a line: choose the best of some rhythms, then the best of as many tunes in that rhythm."""
        index, decoding, constraints = request.index, self.decoding, self._constraints(request)
        asked, given = self.plan.asked[index], (self.song.lines[index], constraints, request.surroundings)
        controlled = np.isfinite(asked).any() and not self.copying
        count = decoding.controlled_candidates if controlled else decoding.candidates
        rhythms = yield from self.decoder.sample(*given, count, opening=request.opening)
        if count == 1:
            return rhythms[0].line

        def best(hypotheses: list[Hypothesis], own: Sequence[float], controls: np.ndarray) -> Hypothesis:
            lines, wanted = [x.line for x in hypotheses], np.where(controls, asked, np.nan)
            misses = costs.control_costs(lines, wanted, self.song, decoding, self.edges)
            faults = np.add(own, [decoding.mask_penalty * x.mask_penalty for x in hypotheses])
            if constraints.closing:
                faults += [costs.cadence_cost(line, self.song, decoding) for line in lines]
            weight = 1 - decoding.control_priority * np.isfinite(asked[controls]).mean()
            totals = misses + weight * faults
            return hypotheses[np.argmax(totals <= totals.min() + decoding.tolerance * (not controlled))]

        rhythm = best(rhythms, [self._rhythm_cost(request, x.line) for x in rhythms], ~_PITCHED)
        tunes = yield from self.decoder.sample(*given, count, opening=request.opening, rhythm=rhythm)
        faults = [self._pitch_cost(request, x.line) for x in tunes]
        if request.following:
            following, ahead = request.following
            start = replace(following, syllables=following.syllables[:_NEXT_SYLLABLES])
            nats = yield from self.decoder.score_next(tunes, request.surroundings, start, ahead)
            faults = [fault + decoding.next_line * x for fault, x in zip(faults, nats, strict=True)]
        return best(tunes, faults, _PITCHED).line

    def _echo(self, index: int) -> tuple[Line | None, Relation]:
        """Choose the earlier line that a new one repeats, varies or answers."""
        source, words = self.plan.sources[index], self.song.lines[index]
        if source is not None and self._same_controls(index, source):
            if wording(words) == wording(self.lines[source]):
                return self.lines[source], Relation.REPEAT
            if 2 * abs(len(words.syllables) - len(self.lines[source].syllables)) <= len(words.syllables):
                return self.lines[source], Relation.VARIANT
        return self.answered(index)

    def answered(self, index: int) -> tuple[Line | None, Relation]:
        """Choose the recent line of its section that a line answers. The model decides how closely."""
        answered = find_answer(self.song, index, self.plan.ad_libs)
        if not answered or self._likenesses(self.lines[answered[0]], answered[0])[0] >= self.decoding.same_tune:
            return None, Relation.REPEAT  # A third time would be dull.
        return self.lines[answered[0]], answered[1]

    def _likenesses(self, line: Line, index: int) -> list[float]:
        """Compare a tune with the nearby lines of a line's section that have other words. The likest comes first."""
        words, anchors = self.timeline.words, self.timeline.anchors
        nearby = (x for x in self.sections[index] if abs(x - index) < 4 and x < len(self.lines))
        others = (shape(self.lines[x], anchors[x]) for x in nearby if words[x] != words[index])
        own = shape(line, anchors[index] if index < len(anchors) else anchor(self.song, line))
        return [*sorted((likeness(own, other) for other in others), reverse=True), 0.0, 0.0]

    def _request(self, index: int, given: Line | None) -> LineRequest:
        """Place the next line in time, after the lines so far and under its chords."""
        opening, end = given.syllables if given else [], self.decoder.cursor.end
        if given:
            start, window = anchor(self.song, given), TimeWindow(given.notes[0].onset, given.notes[0].onset)
        elif self.decoding.musical:
            start, window = self.timeline.entry()
        else:
            start, window = form.round_up(end, self.bar), TimeWindow(end, end + self._longest_free_rest())
        if index == self.sections[index].start:
            self.harmony.open_section(self.sections[index], start)
        if phrase := self.timeline.phrase(start):
            free, left = (
                given.notes[-1].end if given else window.earliest,
                len(self.song.lines[index].syllables) - len(opening),
            )
            window = replace(window, deadline=self.timeline.deadline(phrase, free, left))
        around = Surroundings(self.firsts[index + 1], self.harmony.changes, phrase, *self._echo(index))
        return LineRequest(index, window, around, opening)

    def _longest_free_rest(self) -> int:
        return self.bar * (2 if self.decoder.tokenizer.true_bars else 1)

    def _rhythm_cost(self, request: LineRequest, line: Line) -> float:
        index, around, weights = request.index, request.surroundings, self.decoding
        cost = costs.rhythm_cost(line, self.prosody[index], self.song, weights)
        if around.phrase:
            return cost + costs.phrase_cost(line, around, self.bar, self.grid, weights, last=index in self.section_ends)
        if request.window.deadline is None and not self.timeline.timed(index):
            start = anchor(self.song, line)
            idle = form.free_span(line, start, self.bar, self.grid) - (line.notes[-1].onset - start) / self.bar
            cost += weights.idle_bar * max(0.0, idle - 1)
        return cost

    def _pitch_cost(self, request: LineRequest, line: Line) -> float:
        index, weights, manner = request.index, self.decoding, self.plan.manner
        return (
            costs.pitch_cost(line, self.lines, self.song, weights, ends_section=index in self.section_ends)
            + costs.tone_cost(line, self.prosody[index], self.song, weights)
            + costs.height_cost(line, self.plan.planned[index, HEIGHT], weights)
            + costs.echo_cost(line, request.surroundings, self.bar, weights)
            + costs.manner_cost([*self.lines[len(manner) :][-_MANNER_LINES:], line], manner, weights)
            + self._chord_cost(index, line)
            + weights.third_time * max(0.0, 2 * self._likenesses(line, index)[1] - 1) ** 2
        )

    def _setting_cost(self, index: int, line: Line) -> float:
        given = self.prosody[index], self.song, self.decoding
        return costs.rhythm_cost(line, *given) + costs.tone_cost(line, *given)

    def _chord_cost(self, index: int, line: Line) -> float:
        if not (chords := self.harmony.under(line, self.firsts[index])):
            return 0.0
        return costs.chord_cost(
            replace(self.song, lines=[shift_line(line, -self.plan.shift)], chords=chords), self.decoding
        )

    def _constraints(self, request: LineRequest) -> LineConstraints:
        index, window, plan = request.index, request.window, self.plan
        syllables, key = self.song.lines[index].syllables, self.song.keys[0]
        known = set(self.decoder.tokenizer.pitches)
        pitches = [pitch for pitch in range(plan.low, plan.high + 1) if pitch in known]
        if not any(pitch % 12 in key.scale for pitch in pitches):
            raise MmsongError("this model knows no note of the key in that range. Give a `range=` nearer to C4.")
        if not (self.decoding.musical or window.among_kept):
            longest = self._longest_free_rest()
            return LineConstraints(
                pitches, window, [longest] * len(syllables), self.decoding.unmusical_melisma, longest
            )
        given = np.isfinite(plan.asked[index])
        if not (self.copying or given[HALF_STEPS]):
            end = window.deadline or window.latest + len(syllables) * self.grid
            scale = key.scale | self.harmony.pitch_classes(
                self.firsts[index], self.firsts[index + 1], window.earliest, end
            )
            scale |= {(key.tonic + x) % 12 for x in _BLUE_NOTES if self.song.style in self.decoding.blue_styles}
            pitches = [pitch for pitch in pitches if pitch % 12 in scale]
        rest = self.decoder.cursor.bar_length if given[PACE] else self.decoding.longest_rest * self.grid
        return LineConstraints(
            pitches=pitches,
            window=window,
            rests=[0, *(rest * syllable.word_end for syllable in syllables[:-1])],
            melisma=self.decoding.controlled_melisma if given[MELISMA] else self.decoding.melisma,
            closing=[pitch for pitch in pitches if pitch % 12 == key.tonic and self._closes(request)],
            tidy=True,
        )

    def _closes(self, request: LineRequest) -> bool:
        """Tell whether a line must end on the tonic. Among rewritten lines, only the song's last must."""
        return request.index in self.closing[: 1 if request.window.among_kept else None] and not self.copying

    def _same_controls(self, index: int, other: int) -> bool:
        return np.allclose(self.plan.asked[index], self.plan.asked[other], rtol=0.01, equal_nan=True)

    def _ad_lib(self, index: int) -> Line:
        """Answer the last line in the gap after it, from whichever eighth suits the words."""
        ways = [
            form.answer(self.lines[-1], self.song.lines[index], x, self.grid) for x in self.timeline.ad_lib_starts()
        ]
        return min(ways, key=lambda line: self._setting_cost(index, line))

    def _reuse(self, request: LineRequest) -> tuple[LineRequest, Line] | None:
        """Reuse the tune of the line's source, if the words and chords fit it and both lines have the same controls.

        The request that comes back has an opening if the tune needs a new ending.
        """
        index, around, weights = request.index, request.surroundings, self.decoding
        if (source := self.plan.sources[index]) is None or not self._same_controls(index, source):
            return None
        tune, delay = self.timeline.moved(source, around.phrase, request.window.earliest)
        same = self.timeline.words[index] == self.timeline.words[source]
        if delay and not same:
            return None
        line, fault, least = None, 0.0, np.inf
        for way, edits in refittings(tune, self.song.lines[index], self.grid // 4, weights.max_edits):
            if weights.edit * edits >= least:  # The ways come in order of their edits, so no later one can win.
                break
            if (cost := self._setting_cost(index, way)) + weights.edit * edits < least:
                line, fault, least = way, cost, cost + weights.edit * edits
        if line is None:
            return None
        clash = self._chord_cost(index, line) - self._chord_cost(source, self.lines[source])
        if clash + (fault - self._setting_cost(source, self.lines[source])) * (not same) >= weights.reuse_limit:
            return None
        if around.phrase:
            around = replace(around, phrase=replace(around.phrase, anchor=around.phrase.anchor + delay))
        count, onset = len(line.syllables), line.notes[0].onset
        must_close = self._closes(request) and line.notes[-1].pitch % 12 != self.song.keys[0].tonic
        ends_hook = index in self.section_ends and source in self.sections[index] and count > 4
        if not (must_close or ends_hook):
            return replace(request, surroundings=around), line
        opening = line.syllables[: count - max(1, (count - 1) // 4)]
        deadline = form.round_up(
            max(line.notes[-1].end + self.grid * must_close, request.window.deadline or 0), self.grid // 4
        )
        around = replace(around, relation=Relation.VARIANT)
        return (LineRequest(index, TimeWindow(onset, onset, deadline), around, opening), line) if opening else None
