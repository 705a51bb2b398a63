"""Finds where the lines of a lyric lie in a tune, and tells whether they were written for it.

Words that were written for a tune have a syllable for each note or melisma, so each syllable's stress helps to place
its line. A rough draft's lines are a few syllables out, so only their lengths and the tune's own phrases place them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from mmsong.song.alignment import Aligner
from mmsong.song.song import Song
from mmsong.song.underlay import MOST_DIVIDED
from mmsong.song.underlay_model import Features, gap_features, usual_time

LONGEST_RUN = 24
"""The most notes that a syllable takes while lines are being placed."""
_RATES = (-1.5, 0.0, 1.5, 3.0)
"""Songs use fewer or more melismas than their notes suggest. These shifts of the logits are taken as equally likely."""

Row = TypeVar("Row")
Step = tuple[np.ndarray, Callable[[int], int]]
"""The best score for each number of notes used once a line is sung, and a function from its stop to its start."""


@dataclass(frozen=True)
class PlacementCosts:
    """Costs in nats that the network does not learn. The last is by judgement, the rest tuned on validation songs."""

    line_end: float = 1.4  # a factor on the score of line ends
    rough_line_end: float = 0.6  # the same in a rough draft
    surplus_syllable: float = 12.0  # a syllable without a note of its own
    skipped_passage: float = 6.0  # notes without words before a line, or after the last
    skipped_note: float = 1.5
    trailing_note: float = 0.7  # a note after the last line
    miscount: float = 2.0  # the standard deviation, in syllables, of a rough line's length
    overflow: float = 1.5  # each syllable of such a line that dividing notes cannot make room for
    crowded_line: float = 4.0  # the evidence of a rough draft in a line with more syllables than its phrase has notes
    matched_line: float = 2.0  # and against it, in a line with just as many
    old_line_end: float = -6.0  # a line ends where the file ended one


class Placer:
    """Places lines, given as their `syllable_features`, on a song that has a note or more for each line.

    A line's place is the range of its notes in `song.notes`. Passages of the tune may stay without words.
    """

    def __init__(self, song: Song, lines: Sequence[Features], costs: PlacementCosts | None = None) -> None:
        notes, self.lines, self.costs = song.notes, lines, costs or PlacementCosts()
        held = [note.onset for syllable in song.syllables for note in syllable.notes[1:]]
        self.aligner = Aligner(song, notes, usual_time(notes), LONGEST_RUN, held)
        closes = self.aligner.closes + self.aligner.model.gap * gap_features(song, notes)
        self.ends = np.append(0, closes - np.percentile(closes, 95))
        if song.has_words or "lines" not in song.guessed:
            self.ends[np.cumsum([len(line.notes) for line in song.lines])] -= self.costs.old_line_end
        self.ends[-1] = max(self.ends[-1], 0)

    def by_syllables(self, surplus: float | None = None) -> list[range]:
        """Place words that were written for the tune. `surplus` replaces the cost of a syllable without a note."""
        sing = partial(self._sing, surplus=surplus or self.costs.surplus_syllable)
        return self._search(self.lines, sing, self.costs.line_end * self.ends)

    def by_lengths(self) -> list[range]:
        """Place a rough draft."""
        return self._search([len(line) for line in self.lines], self._cover, self.costs.rough_line_end * self.ends)

    def roughness(self, exact: Sequence[range], rough: Sequence[range]) -> float:
        """Return the evidence, in nats, that the lines are a rough draft at `rough`, and not set exactly at `exact`."""
        sizes = [len(line) for line in self.lines]
        loose = sum(self.ends[x.stop] + self.loosely(x, size) for x, size in zip(rough, sizes, strict=True))
        tight = [sum(self._exactly(x, size, rate) for x, size in zip(exact, sizes, strict=True)) for rate in _RATES]
        ratio = loose - sum(self.ends[x.stop] for x in exact) - np.logaddexp.reduce(tight) + np.log(len(tight))
        # Long melismas are commoner than the notes alone suggest, so two plain signs count as well.
        crowded = sum(size > len(span) for span, size in zip(rough, sizes, strict=True))
        matched = sum(size == len(span) for span, size in zip(exact, sizes, strict=True))
        return float(ratio + self.costs.crowded_line * crowded - self.costs.matched_line * matched)

    def expected(self, span: range) -> float:
        """Return the number of syllables that some notes suggest."""
        return float(1 + _chance(-self.aligner.continues[span.start + 1 : span.stop]).sum())

    def loosely(self, span: range, size: int) -> float:
        """Return the log-probability that a rough line for some notes has `size` syllables."""
        return float(self._miscounted(np.array(size - self.expected(span))))

    def _miscounted(self, differences: np.ndarray) -> np.ndarray:
        """Return the log-density of Student's t with four degrees of freedom, since a few lines are far out."""
        return np.log(0.375 / self.costs.miscount) - 2.5 * np.log1p((differences / self.costs.miscount) ** 2 / 4)

    def _exactly(self, span: range, size: int, rate: float) -> float:
        """Return the log-probability that just `size` of some notes start a syllable."""
        counts = np.array([0.0, 1.0])
        for chance in _chance(self.aligner.continues[span.start + 1 : span.stop] + rate):
            counts = np.convolve(counts, [chance, 1 - chance])
        surplus = max(0, size - len(span))
        return float(np.log(counts[size - surplus] + 1e-6) - self.costs.surplus_syllable * surplus)

    def _sing(self, best: np.ndarray, line: Features, surplus: float) -> Step:
        steps = list[np.ndarray]()
        for syllable in self.aligner.model.syllables(line):
            best, counts = self.aligner.extend(best, self.aligner.runs(syllable), surplus if steps else np.inf)
            steps.append(counts.astype(np.int8))

        def start(used: int) -> int:
            for counts in reversed(steps):
                used -= int(counts[used])
            return used

        return best, start

    def _cover(self, best: np.ndarray, size: int) -> Step:
        totals = np.cumsum(_chance(-self.aligner.continues))
        lengths = 1 + np.arange(min(len(totals), 3 * size + LONGEST_RUN))[:, None]
        firsts, overflow = np.arange(len(totals)) + 1 - lengths, (size - lengths - MOST_DIVIDED).clip(0)
        scores = best[firsts] + self._miscounted(size - 1 - totals + totals[firsts]) - self.costs.overflow * overflow
        scores[firsts < 0] = -np.inf
        counts = np.append(0, scores.argmax(0) + 1)
        return np.append(-np.inf, scores.max(0)), lambda used: used - int(counts[used])

    def _search(self, lines: Sequence[Row], add: Callable[[np.ndarray, Row], Step], ends: np.ndarray) -> list[range]:
        best, costs, used, history = self.aligner.nothing_sung(), self.costs, np.arange(len(self.ends)), []
        for line in lines:
            leaving = best + costs.skipped_note * used
            furthest = np.maximum.accumulate(leaving)
            skipping = furthest - costs.skipped_note * used - costs.skipped_passage + ends.clip(max=0)
            origins = np.where(skipping > best, np.maximum.accumulate(np.where(leaving == furthest, used, 0)), used)
            sung, start = add(np.maximum(best, skipping), line)
            best = sung + ends
            history.append((origins, start))
        left = used[::-1]
        stop, spans = int((best - costs.trailing_note * left - costs.skipped_passage * (left > 0)).argmax()), []
        for origins, start in reversed(history):
            spans.append(range(start(stop), stop))
            stop = int(origins[spans[-1].start])
        return spans[::-1]


def _chance(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
