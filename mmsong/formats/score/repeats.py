"""The order in which a score's bars are sung: repeats, endings, D.C., D.S., codas and stacked verses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from mmsong.formats.score.model import MAX_BARS, Score, Signs
from mmsong.song.validation import check_limit


@dataclass(slots=True)
class _Loop:
    """A passage from bar `start` to bar `end`, with its endings as (numbers, first bar, last bar).

    If `only` is not 0, that turn alone is played.
    """

    start: int
    end: int
    times: int
    endings: list[tuple[frozenset[int], int, int]] = field(default_factory=list)
    only: int = 0

    def ending(self, turn: int, last: bool) -> int:
        """Return the first bar of the ending for a turn. Turns that no bracket names take the last but one."""
        named = [first for numbers, first, _ in self.endings if turn in numbers]
        if len(self.endings) == 1:
            return self.end + 1 if last and turn > max(self.endings[0][0]) else self.endings[0][1]
        early = [first for first in named if first != self.endings[-1][1]]
        return self.endings[-1][1] if last else early[0] if early else self.endings[-2][1]


def passages(score: Score) -> list[int]:
    """Return for each bar the first bar of its passage, a stretch that no sign or listed range divides."""
    edges = {bar for span in score.order for bar in (span.start, span.stop)}
    firsts: list[int] = []
    for index, measure in enumerate(score.measures):
        bar, before = measure.signs, score.measures[index - 1].signs
        closed = before.times or before.ending_stop or before.to_coda or before.fine or before.jump
        opened = not index or index in edges or bar.forward or bar.ending or bar.segno or bar.coda
        firsts.append(index if closed or opened else firsts[-1])
    return firsts


def playing_order(score: Score, verses: Sequence[int], only: int | None = None) -> list[list[int]]:
    """Return the bars in singing order, as one list for each time through the whole score.

    `verses` has the number of verses under each bar. A repeat, or else the whole score, is taken as often as they
    need. With `only`, a repeat around several verses is played once, with that verse's ending.
    """
    signs, first = [measure.signs for measure in score.measures], score.measures[0]
    if not score.order:
        return _unroll(signs, verses, bool(first.meter and first.start), only)
    played: dict[range, list[int]] = {}
    order: list[int] = []
    for span in filter(None, score.order):
        if span not in played:
            played[span] = [span[bar] for bar in _unroll(signs[span.start : span.stop], [0] * len(span), False)[0]]
        order += played[span]
        check_limit(len(order), MAX_BARS, "bars once its repeats are unrolled")
    rounds = 1 if only else max([1, *(-(-verses[bar] // count) for bar, count in Counter(order).items())])
    check_limit(rounds * len(order), MAX_BARS, "bars once its repeats are unrolled")
    return [order] * rounds


def _unroll(signs: Sequence[Signs], verses: Sequence[int], pickup: bool, only: int | None = None) -> list[list[int]]:
    loops = _loops(signs, pickup)
    if only:
        for loop in loops:
            if (most := max(verses[loop.start : loop.end + 1])) > 1 and loop.times > 1:
                loop.times, loop.only = max(loop.times, most), only
        return [_play(signs, loops, 1, 1, 1)]
    visits = Counter(_play(signs, loops, 1, 1, 1))
    short = {bar: verses[bar] - count for bar, count in visits.items() if verses[bar] > count}
    looped = {bar for loop in loops if loop.times > 1 for bar in range(loop.start, loop.end + 1)}
    segno = next((index for index, bar in enumerate(signs) if bar.segno), 0)
    jumps = [range(segno * (bar.jump == "segno"), index + 1) for index, bar in enumerate(signs) if bar.jump][:1]
    rounds = max((verses[bar] for bar in short if bar not in looped and not (jumps and bar in jumps[0])), default=1)
    returns = 1
    if rounds == 1:
        returns = max((verses[bar] - visits[bar] + 1 for bar in short if bar not in looped), default=1)
        visits = Counter(_play(signs, loops, 1, 1, returns))
        for loop in loops:
            body = range(loop.start, loop.endings[0][1] if loop.endings else loop.end + 1)
            more = max([0, *(verses[bar] - visits[bar] for bar in body)])
            loop.times += more
            visits.update(dict.fromkeys(body, more))
    check_limit(rounds * visits.total(), MAX_BARS, "bars once its repeats are unrolled")
    return [_play(signs, loops, turn, rounds, returns) for turn in range(1, rounds + 1)]


def _loops(signs: Sequence[Signs], pickup: bool) -> list[_Loop]:
    """Find the repeats. A backward repeat returns to the open forward repeat, else to just after the last repeat."""
    loops: list[_Loop] = []
    jumps = any(bar.jump for bar in signs)
    opened, after = [] if pickup or signs[0].forward else [0], 0
    for index, bar in enumerate(signs):
        if bar.forward:
            opened.append(index)
        if index < after or not (bar.ending or bar.times):
            continue
        endings = _endings(signs, index) if bar.ending else []
        end = endings[-1][2] if endings else index
        times = max(sign.times for sign in signs[index : end + 1])
        if len(endings) == 1 and not times and min(bar.ending) > 1:
            continue  # A last ending whose earlier ones have no bracket is simply played.
        if len(endings) > 1 and not times and not jumps:
            times = 2  # The repeat sign was left out.
        if times and endings:
            highest = max(max(numbers) for numbers, _, _ in endings)
            times = max(times, highest + (len(endings) == 1))
        loops.append(_Loop(opened.pop() if opened and times else after, end, times or 1, endings))
        after = end + 1
    check_limit(sum(loop.end - loop.start for loop in loops), MAX_BARS, "bars once its repeats are unrolled")
    return loops


def _endings(signs: Sequence[Signs], first: int) -> list[tuple[frozenset[int], int, int]]:
    """Find the brackets that follow one another from a bar on. One may be drawn shorter than its ending."""
    endings: list[tuple[frozenset[int], int, int]] = []
    while first < len(signs) and (numbers := signs[first].ending):
        if endings and 1 in numbers:
            if signs[first].forward or not signs[first - 1].times:
                break
            numbers = frozenset({max(endings[-1][0]) + 1})
        stop = first
        while stop + 1 < len(signs) and not (signs[stop].times or signs[stop + 1].ending or signs[stop + 1].forward):
            stop += 1
        followed = stop + 1 < len(signs) and min(signs[stop + 1].ending, default=1) > 1
        if not (signs[stop].times and (followed or not endings)):
            stop = next((bar for bar in range(first, stop + 1) if signs[bar].ending_stop), first)
        endings.append((numbers, first, stop))
        first = stop + 1
    return endings


def _play(signs: Sequence[Signs], loops: list[_Loop], round_: int, rounds: int, returns: int) -> list[int]:
    """Play the score once. A D.C. or D.S. is taken `returns` times; after the last, repeats are not taken."""
    forks = {loop.endings[0][1]: loop for loop in loops if loop.endings}
    closes = {last: loop for loop in loops for last in [last for _, _, last in loop.endings] or [loop.end]}
    segno = next((index for index, bar in enumerate(signs) if bar.segno), 0)
    coda = max((index for index, bar in enumerate(signs) if bar.coda), default=0)
    ahead = any(bar.jump for bar in signs)
    order: list[int] = []
    turns: Counter[int] = Counter()
    jumps: Counter[int] = Counter()
    index, returned = 0, False
    while index < len(signs):
        if loop := forks.get(index):
            if loop.times > 1 or any(signs[last].times for _, _, last in loop.endings):
                turn = loop.times if returned else loop.only or turns[loop.end] + 1
                index = loop.ending(turn + (returned and len(loop.endings) == 1), turn >= loop.times)
            else:
                index = loop.ending(round_ + jumps.total(), returned if ahead else round_ == rounds)
            if index > loop.end:
                turns[loop.end] = 0
                continue
        order.append(index)
        check_limit(len(order), MAX_BARS, "bars once its repeats are unrolled")
        bar, following = signs[index], index + 1
        if loop := closes.get(index):
            turns[loop.end] += 1
            repeats = bar.times or (index < loop.end and not ahead)
            if repeats and not (returned or loop.only) and turns[loop.end] < loop.times:
                index = loop.start
                continue
            turns[loop.end], following = 0, loop.end + 1
        if returned and bar.fine:
            break
        if returned and bar.to_coda and coda > index:
            following, returned = coda, False
        elif bar.jump and jumps[index] < returns:
            jumps[index] += 1
            following, returned = segno if bar.jump == "segno" else 0, jumps[index] == returns
        index = following
    return order
