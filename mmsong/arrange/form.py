"""A song's bars as an arranger sees them: where singing starts, where sections start, and which bars repeat."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmsong.errors import MmsongError
from mmsong.song import Bar, Note, Song
from mmsong.song.key import parts

MAX_BARS = 5000
_REPEAT_BARS = 4
"""The fewest bars that count as a repeat of the tune. Shorter motifs are often harmonised anew."""
_ALIKE = 0.8
"""The cosine similarity of pitch-class profiles from which two bars have the same tune."""


@dataclass(frozen=True, slots=True)
class Form:
    """A song's bars, its melody, and for each section the indices of its bars and its label.

    The sections cover the bars from the first full sung bar to the end, so an intro or a pickup is in none.
    """

    bars: list[Bar]
    melody: list[Note]
    sections: list[tuple[range, str | None]]

    @property
    def first(self) -> int:
        """The index of the first full sung bar."""
        return self.sections[0][0].start

    @property
    def opening(self) -> int:
        """The index of the first bar that needs a chord. A lone pickup is sung unaccompanied."""
        return int(self.first == 1)


def find_form(song: Song, end: int | None = None) -> Form:
    """Find the bars before tick `end` (default: the song's end) and the sections.

    A line that comes in after the middle of a bar is a pickup to the next bar.
    """
    melody, others = parts(song)
    if not melody and not others:
        raise MmsongError("the song has no notes to arrange. Write it a melody first, with `mmsong melody`.")
    bars = list(song.bars(end))
    if len(bars) > MAX_BARS:
        raise MmsongError(f"the song has {len(bars):,} bars, and at most {MAX_BARS:,} can be arranged. Split it.")
    onsets = [bar.onset for bar in bars]
    entries = [(lines[0].notes[0].onset, lines[0].section) for lines in song.sections if song.has_melody]
    starts: dict[int, str | None] = {}
    for tick, label in entries or [(min(note.onset for note in melody or others), None)]:
        index = bisect(onsets, tick) - 1
        length = bars[index].meter.bar_ticks(song.ticks_per_quarter)
        is_pickup = 2 * (onsets[index] + bars[index].duration - tick) <= length
        starts[min(index + is_pickup, len(bars) - 1)] = label
    spans = map(range, starts, [*list(starts)[1:], len(bars)])
    return Form(bars, sorted(melody, key=lambda note: note.onset), list(zip(spans, starts.values(), strict=True)))


def profiles(notes: Sequence[Note], edges: Sequence[int]) -> np.ndarray:
    """Return the share of each span between `edges` for which each pitch class sounds, shape (spans, 12)."""
    found = np.zeros((len(edges) - 1, 12))
    for note in notes:
        index = max(0, bisect(edges, note.onset) - 1)
        while index < len(found) and edges[index] < note.end:
            found[index, note.pitch % 12] += min(note.end, edges[index + 1]) - max(note.onset, edges[index])
            index += 1
    return found / np.diff(edges)[:, None]


def find_repeats(form: Form) -> list[int]:
    """Return, for each bar, the first bar with the same tune in a passage of four bars or more, or the bar itself."""
    edges = [bar.onset + bar.duration * half / 2 for bar in form.bars for half in (0, 1)]
    tunes = profiles(form.melody, [*edges, form.bars[-1].onset + form.bars[-1].duration]).reshape(-1, 24) ** 0.5  # type: ignore[list-item]
    tunes = np.column_stack([tunes, ~tunes.any(axis=1)])
    tunes /= np.linalg.norm(tunes, axis=1, keepdims=True)
    lengths = np.array([bar.duration for bar in form.bars])
    count, sources = len(tunes), list(range(len(tunes)))
    runs = np.zeros((count + 1, count + 1), np.int16)  # For two bars, how many bars from them on are alike.
    for bar in reversed(range(form.first, count)):
        alike = (tunes[:bar] @ tunes[bar] >= _ALIKE) & (lengths[:bar] == lengths[bar])
        runs[bar, :bar] = (runs[bar + 1, 1 : bar + 1] + 1) * alike
    runs[:, : form.first] = 0
    bar = form.first + _REPEAT_BARS
    while bar < count:
        earlier = int(runs[bar, : bar - _REPEAT_BARS + 1].argmax())
        run = int(runs[bar, earlier])
        if run < _REPEAT_BARS or tunes[bar : bar + run, -1].mean() > 0.5:
            bar += 1
            continue
        for offset in range(run):
            sources[bar + offset] = sources[earlier + offset]
        bar += run
    return sources
