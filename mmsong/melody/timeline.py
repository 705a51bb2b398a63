"""Places the lines of a take in time, one after another. Times are in tokenizer steps."""

import numpy as np

from mmsong.melody import form
from mmsong.melody.conditions import LENGTHS
from mmsong.melody.constraints import TimeWindow
from mmsong.melody.planner import ResolvedPlan
from mmsong.melody.surroundings import Phrase, anchor
from mmsong.song import Line, Song
from mmsong.song.labels import wording
from mmsong.song.sections import section_spans
from mmsong.song.transforms import shift_line


class Timeline:
    """The lines so far, with their anchors. `song` has the words, and a tick for each step."""

    def __init__(self, song: Song, plan: ResolvedPlan) -> None:
        self.song, self.plan, self.grid = song, plan, song.ticks_per_quarter
        self.bar = song.meters[-1].bar_ticks(self.grid)
        self.words = [wording(line) for line in song.lines]
        self.sections = [lines for _, lines, _ in section_spans(song) for _ in lines]
        self.lines: list[Line] = []
        self.anchors: list[int] = []
        self.fixed_end = 0  # The notes of an opening are never cut short.

    def append(self, line: Line, phrase: Phrase | None, *, fixed: bool) -> None:
        """Append a line."""
        self.lines.append(line)
        self.anchors.append(phrase.anchor if phrase else anchor(self.song, line))
        self.fixed_end = line.notes[-1].end if fixed else self.fixed_end

    def timed(self, index: int) -> bool:
        """Tell whether the user gave any control of a line's note lengths."""
        return bool(np.isfinite(self.plan.asked[index, LENGTHS]).any())

    def entry(self) -> tuple[int, TimeWindow]:
        """Return the bar line that the next line should start near, and the steps at which it may start."""
        index, bar, sixteenth = len(self.lines), self.bar, self.grid // 4
        lead_in = len(self.song.lines[index].lead_in) * bar
        if not index:
            start, free = max(bar, lead_in), 0  # An empty first bar is removed afterwards.
        else:
            lead, free = index - 1 - (index - 1 in self.plan.ad_libs), form.after_breath(self.lines[-1], self.grid)
            if self.timed(lead) and not (self.plan.spans[index] or lead_in):
                return free - self.song.locate(free)[1] + bar, TimeWindow(free, free + bar + self.grid)
            span = self.plan.spans[lead] or form.free_span(self.lines[-1], self.anchors[lead], bar, self.grid)
            start = self.anchors[lead] + span * bar + lead_in
            start += max(0, form.round_up(free + 1 - start - bar // 2, bar))
        earliest = max(free, form.round_up(start - bar // 2, sixteenth))
        return start, TimeWindow(earliest, max(earliest, form.round_up(start + bar // 2, sixteenth) - sixteenth))

    def phrase(self, start: int) -> Phrase | None:
        """Return the next line's bars, if it has a planned span. A tune that returns must fit its shortest."""
        index, plan = len(self.lines), self.plan
        if not (span := plan.spans[index]):
            return None
        returns = zip(plan.spans, plan.sources, self.words, strict=True)
        span = min([span, *(x for x, source, words in returns if x and (source, words) == (index, self.words[index]))])
        first = self.sections[index].start
        return Phrase(
            start,
            start + span * self.bar,
            self.anchors[first] if index > first else start,
            plan.syncopation[self.song.lines[index].section],
        )

    def deadline(self, phrase: Phrase, free: int, syllables: int) -> int:
        """Return the step by which the next line must end, leaving room for an ad-lib and the following pickup.

        Its `syllables` always get the time of eighth triplets after step `free`.
        """
        index, eighth = len(self.lines), self.grid // 2
        ad_lib = len(self.song.lines[index + 1].syllables) + 2 if index + 1 in self.plan.ad_libs else 0
        deadline, following = phrase.stop + self.bar // 4, index + 1 + bool(ad_lib)
        if following < len(self.song.lines) and (source := self.plan.sources[following]) is not None and source < index:
            pickup = self.lines[source].notes[0].onset - self.anchors[source]
            deadline = min(deadline, phrase.anchor + (self.plan.spans[index] or 0) * self.bar + pickup - eighth)
        return form.round_up(max(deadline - ad_lib * eighth, free + (syllables + 2) * self.grid // 3), self.grid // 4)

    def moved(self, source: int, phrase: Phrase | None, earliest: int) -> tuple[Line, int]:
        """Move an earlier line's tune by whole bars to the next line's place. Also return the steps that it is late."""
        tune, before = self.lines[source], self.lines[-1]
        onset, last = tune.notes[0].onset, len(self.lines) - 1
        if phrase and self.plan.spans[last] is not None:
            distance, free = phrase.anchor - self.anchors[source], before.notes[-1].onset + self.grid
        else:
            distance, free = form.round_up(earliest - onset, self.bar), form.after_breath(before, self.grid)
            if source and self.plan.sources[last] == source - 1:
                # Keep the old distance from the line before, unless that leaves no breath or a gap of over two bars.
                old = form.round_up(self.anchors[-1] - self.anchors[source - 1], self.bar)
                distance = old if 0 <= onset + old - free <= 2 * self.bar else distance
        delay = max(0, form.round_up(max(free, self.fixed_end) - onset - distance, self.bar))
        return shift_line(tune, ticks=distance + delay), delay

    def ad_lib_starts(self) -> tuple[int, int]:
        """Return the first two eighths at which an ad-lib may answer the last line."""
        last, eighth = self.lines[-1].notes[-1], self.grid // 2
        free = form.round_up(max(last.onset + min(last.duration, self.grid), self.fixed_end), eighth) + eighth
        return free, free + eighth

    def with_breaths(self, *, always: bool) -> list[Line]:
        """Hold each line's last note and leave a breath after it, except where the user fixed the note lengths.

        With `always`, even a line whose note lengths are all given is shortened for the breath.
        """
        lines = [shift_line(line) for line in self.lines]
        for index, (line, following) in enumerate(zip(lines, [*lines[1:], None], strict=True)):
            last = form.hold_last_note(line.notes[-1], following, self.bar, self.grid, self.song.meters[-1].onset)
            cut = last.duration < line.notes[-1].duration
            if not self.timed(index) or (cut and (always or np.isnan(self.plan.asked[index, LENGTHS]).any())):
                line.syllables[-1].notes[-1] = last
        return lines
