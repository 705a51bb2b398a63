"""Where each bar of a performance falls in time, and the changes of metre, key, tempo and chord on the way."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from mmsong.formats.score.model import Score
from mmsong.song import Meter
from mmsong.song.validation import MAX_NOTES, check_limit

T = TypeVar("T")


def place_bars(score: Score, order: Sequence[int]) -> tuple[list[int], list[Meter]]:
    """Return the tick at which each bar of `order` starts, and the metres.

    A bar with a `start` waits for its beat. Other short bars that together fit in one are one bar. After any other
    short or long bar the metre is stated again, so that the next bar starts on a downbeat.
    """
    onsets: list[int] = []
    meters: list[Meter] = []
    now, quarter = 0, score.ticks_per_quarter
    for index in order:
        measure = score.measures[index]
        if meter := measure.meter:
            full = meter.bar_ticks(quarter)
            if not meters and now:
                meters.append(Meter())
            filled = (now - meters[-1].onset) % meters[-1].bar_ticks(quarter) if meters else 0
            cut = filled and measure.start is None and ((index and measure.stated) or filled + measure.length > full)
            if not meters or meters[-1].name != meter.name or cut:
                now += meters[-1].bar_ticks(quarter) - filled if filled and measure.start is not None else 0
                meters.append(replace(meter, onset=now))
            if measure.start is not None:
                now += (meters[-1].onset + measure.start - now) % full
        elif not onsets:
            now = measure.start or 0
        onsets.append(now)
        now += measure.length
    return onsets, meters


def in_force(written: Sequence[dict[int, T]]) -> list[T | None]:
    """Return the value that holds as each written bar begins, and after the last."""
    values: list[T | None] = [None]
    for bar in written:
        values.append(bar[max(bar)] if bar else values[-1])
    return values


def changes(written: Sequence[dict[int, T]], order: Sequence[int], onsets: Sequence[int]) -> dict[int, T]:
    """Map values that stand in written bars to ticks of the performance. A jump restores the one in force there."""
    check_limit(sum(len(written[index]) for index in order), MAX_NOTES, "changes of key, tempo or chord")
    held = in_force(written)
    placed: dict[int, T] = {}
    for before, index, onset in zip([-1, *order], order, onsets, strict=False):
        value = held[index]
        if value is not None and value != held[before + 1]:
            placed[onset] = value
        placed |= {onset + offset: value for offset, value in written[index].items()}
    return dict(sorted(placed.items()))
