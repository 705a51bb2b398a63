"""Places lines in the bars: each starts within half a bar of a bar line, and phrases last an even number of bars.

Times are in tokenizer steps. A quarter note has `grid` steps, and a bar has `bar` steps.
"""

from dataclasses import replace

from mmsong.song import Line, Note


def anchor(line: Line, bar: int) -> int:
    """Return the bar line nearest to a line's start."""
    return (line.notes[0].onset + bar // 2) // bar * bar


def after_breath(line: Line, grid: int) -> int:
    """Return the first sixteenth at which another line may start. A long last note will be cut for the breath."""
    last, sixteenth = line.notes[-1], grid // 4
    return _round_up(last.end + (0 if last.duration >= grid else 2 * sixteenth), sixteenth)


def next_start(line: Line, bar: int, grid: int) -> tuple[int, int, int]:
    """Return the next line's anchor, and the first and last sixteenth at which it may start.

    The anchor is an even number of bars later, or one bar later if this line ends in the first half of its own bar. The
    last syllable gets a quarter note and a breath before the next line.
    """
    sixteenth, start = grid // 4, anchor(line, bar)
    free = max(after_breath(line, grid), _round_up(line.syllables[-1].notes[0].onset + 3 * grid // 2, sixteenth))
    ahead = bar if free <= start + bar // 2 else _round_up(max(free - start - bar // 4, 1), 2 * bar)
    earliest = max(free, _round_up(start + ahead - bar // 2, sixteenth))
    return start + ahead, earliest, max(earliest, _round_up(start + ahead + bar // 2, sixteenth) - sixteenth)


def idle_bars(line: Line, bar: int, grid: int) -> float:
    """Return how many bars beyond the first would pass between the line's last note and the next anchor."""
    return max(0.0, (next_start(line, bar, grid)[0] - line.notes[-1].onset) / bar - 1)


def hold_last_note(last: Note, following: Line | None, bar: int, grid: int) -> Note:
    """Hold a line's last note for half a bar, or up to a breath before the next line. The song ends on a bar line."""
    end = max(last.end, last.onset + bar // 2)
    if following is None:
        return replace(last, duration=_round_up(end, bar) - last.onset)
    return replace(last, duration=min(_round_up(end, grid // 2), following.notes[0].onset - grid // 2) - last.onset)


def _round_up(step: int, unit: int) -> int:
    return -(-step // unit) * unit
