"""Dividing a performance into lines and sections, by the score's marks or else at each verse and refrain."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

from mmsong.formats.score.melody import Sung
from mmsong.formats.score.model import Score
from mmsong.formats.score.timeline import in_force
from mmsong.formats.score.verses import Visit
from mmsong.song import Line

_CHORUS_SYLLABLES = 10


def marked_lines(sung: Sequence[Sung], score: Score, visits: Sequence[Visit]) -> list[Line]:
    """Make the lines of a score whose lyrics mark their ends. A mark on a line's first note labels a section."""
    labels = {
        visit.onset + onset: text
        for visit in visits
        for onset, text in (score.measures[visit.bar].sections | score.measures[visit.bar].rehearsals).items()
    }
    lines: list[Line] = []
    for before, item in zip([None, *sung], sung, strict=False):
        if before is None or (before.lyric and before.lyric.end_line):
            opens = before is None or bool(before.lyric and before.lyric.end_paragraph) or item.onset in labels
            label = (item.lyric and item.lyric.section) or labels.get(item.onset)
            lines.append(Line([], label if opens else lines[-1].section, opens))
        lines[-1].syllables.append(item.syllable)
    return lines


def phrase_starts(sung: Sequence[Sung]) -> set[int]:
    """Return the indices of the syllables that phrase marks open. A mark inside a syllable counts for the next."""
    return {
        index + (head is not item.heads[0][0])
        for index, item in enumerate(sung)
        for tied in item.heads
        for head in tied
        if head.note.line_start
    } - {len(sung)}


def section_starts(sung: Sequence[Sung], score: Score, visits: Sequence[Visit]) -> dict[int, str | None]:
    """Map the index of each syllable that opens a section to its label. Labels and backward jumps open sections.

    Both stand on bar lines, but singers come in before them and finish after them, so a syllable nearby is chosen.
    """
    held = in_force([measure.sections for measure in score.measures])
    jumps = {after.onset: held[after.bar] for before, after in pairwise(visits) if after.bar <= before.bar}
    marks = jumps | {
        visit.onset + onset: x for visit in visits for onset, x in score.measures[visit.bar].sections.items()
    }
    onsets, phrases, quarter = [item.onset for item in sung], phrase_starts(sung), score.ticks_per_quarter
    starts: dict[int, str | None] = {0: None}
    earliest = 0
    for before, tick in pairwise([-12 * quarter, *sorted(marks)]):
        reach = (3 if tick in jumps else 6) * quarter
        earliest = max(earliest, bisect_left(onsets, max(tick - reach + (tick in jumps), (before + tick) // 2)))
        index, latest = bisect_left(onsets, tick), bisect_left(onsets, tick + 2 * quarter)
        near = range(max(earliest, index - 16), min(max(latest, earliest), index + 16, len(sung) - 1) + 1)
        if index < len(sung) and near:
            weights = [
                (_merit(sung, start, quarter, phrases) + (start == index and tick in jumps), -abs(onsets[start] - tick))
                for start in near
            ]
            earliest = index if index in phrases else near[weights.index(max(weights))]
            starts[earliest] = marks[tick]
    return starts


def _merit(sung: Sequence[Sung], index: int, quarter: int, phrases: set[int]) -> float:
    """Rate a syllable as the first of a section, by a phrase mark, or else a verse number, a pause and a capital."""
    if phrases or not index:
        return 9 * (index in phrases or not index)
    before, item = sung[index - 1].syllable, sung[index]
    pause = min((2 * item.onset - before.notes[-1].onset - before.notes[-1].end) / quarter, 4)
    full_stop = unicodedata.category(before.text[-1:] or "a") == "Po" and before.text[-1] not in ",'"
    merit = (pause + full_stop) / (1 + 2 * item.syllable.text[:1].islower())
    return before.word_end * (merit + 9 * bool(item.lyric and item.lyric.numbered))


def label_refrains(sung: Sequence[Sung], starts: dict[int, str | None], rows: set[int], *, once: bool) -> bool:
    """Label as the chorus a long run of words at either end of a verse that is written once for all verses.

    `rows` are the rows of verses, and `once` says that only one verse is sung. Return whether there is a chorus.
    """
    notes = [item.heads[0][0].note for item in sung]
    times = Counter(notes)
    alone = [sum(x.text is not None for row, x in note.lyrics.items() if row in rows) <= 1 for note in notes]
    found, most = False, max(2, *times.values())
    for first, stop in pairwise([*sorted(starts), len(sung)]) if not all(alone) else ():
        head = list(takewhile(alone.__getitem__, range(first, stop)))
        tail = list(takewhile(alone.__getitem__, reversed(range(first + len(head), stop))))[::-1]
        for run in (head, tail):
            worded = [index for index in run if sung[index].syllable.text]
            if len(worded) < _CHORUS_SYLLABLES or not (once or times[notes[worded[len(worded) // 2]]] >= most):
                continue
            openings = [index for index in worded[:3] if sung[index - 1].syllable.word_end] or worded
            capitals = [index for index in openings if re.sub(r"^\W+", "", sung[index].syllable.text)[:1].isupper()]
            starts[first if run is head else (capitals or openings)[0]], found = "chorus", True
            if run[-1] + 1 < stop:
                starts[run[-1] + 1] = None
    return found


def split_lines(sung: Sequence[Sung], starts: dict[int, str | None], phrases: set[int]) -> list[Line]:
    """Make a line for each phrase. Without phrases, make one for each section and each passage without words."""
    lines: list[Line] = []
    for index, item in enumerate(sung):
        if index in starts:
            lines.append(Line([], starts[index], True))
        elif index in phrases if phrases else bool(item.syllable.text) != bool(sung[index - 1].syllable.text):
            lines.append(Line([], lines[-1].section))
        lines[-1].syllables.append(item.syllable)
    return lines
