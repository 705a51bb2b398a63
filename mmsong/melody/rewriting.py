"""Writes new tunes for some lines of a song, in the time that those lines had, and leaves the rest unchanged."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from statistics import median_low

import numpy as np

from mmsong.errors import MmsongError
from mmsong.languages.labels import labelled
from mmsong.melody.conditions import HEIGHT, PACE
from mmsong.melody.constraints import TimeWindow
from mmsong.melody.decoding import Job
from mmsong.melody.inputs import line_keys
from mmsong.melody.pipeline import LineRequest, MelodyPipeline
from mmsong.melody.planner import ResolvedPlan
from mmsong.melody.surroundings import Relation, measure_surroundings
from mmsong.metrics.attributes import line_attributes
from mmsong.plans import Plan, plan_of
from mmsong.plans.terms import LEVELS
from mmsong.song import Line, Song
from mmsong.song.authors import credits_after
from mmsong.song.labels import wording
from mmsong.song.sections import section_spans
from mmsong.song.transforms import map_notes, shift_line

logger = logging.getLogger(__name__)

_RANGE = 13
"""The semitones that new lines may span, if the kept song spans fewer."""
_STEP, _PACE_STEP = 3, 1.3
"""The least change that a level asks of an old line: in semitones of height, and as a factor on its pace."""


def with_words(kept: Song, lyrics: Song, numbers: Collection[int]) -> Song:
    """Put the words of `lyrics` on `kept`, and remove the notes of the lines to be rewritten, which count from 1.

    A line of a chorus is rewritten wherever that chorus returns.
    """
    if not kept.has_melody:
        raise MmsongError("the song to keep has no melody. Give one with notes.")
    given = iter(lyrics.lines)
    if len(lyrics.lines) == sum(bool(line.text) for line in kept.lines):  # A lyric leaves out wordless phrases.
        lyrics = replace(lyrics, lines=[next(given) if line.text else _without_notes(line) for line in kept.lines])
    if len(kept.lines) != len(lyrics.lines):
        raise MmsongError(
            f"the lyric has {len(lyrics.lines)} lines, and the song to keep has {len(kept.lines)}. "
            "Start from its own words: `mmsong convert SONG words.txt`."
        )
    if not numbers or not all(1 <= number <= len(kept.lines) for number in numbers):
        raise MmsongError(f"give `lines=` with the lines to rewrite, from 1 to {len(kept.lines)}.")
    pairs = list(zip(kept.lines, lyrics.lines, strict=True))
    labels = [old if new.section is None else new for old, new in pairs]
    lines = [Line(new.syllables, x.section, x.section_start) for new, x in zip(lyrics.lines, labels, strict=True)]
    song = replace(kept, lines=lines, language=lyrics.language, title=lyrics.title or kept.title)
    song.metadata = credits_after(kept, lyrics)
    numbers = {other + 1 for number in numbers for other in _returns(song, number - 1)}
    for number, (old, new) in enumerate(pairs, 1):
        syllables = _without_notes(new).syllables
        if number not in numbers and (old.text == new.text or len(old.syllables) != len(syllables)):
            if wording(old) != wording(new):
                raise MmsongError(
                    f"line {number} has {len(syllables)} syllables, and its tune has room for {len(old.syllables)}. "
                    "Change the words, or add it to `lines=`."
                )
            syllables = old.syllables
        elif number not in numbers:
            syllables = _with_notes_of(old, new).syllables
        song.lines[number - 1].syllables = syllables
    return song.copy()


def _returns(song: Song, index: int) -> list[int]:
    """Return the lines, this one among them, on which a line of a chorus is sung in each chorus."""
    choruses = [lines for label, lines, _ in section_spans(labelled(song)) if label == "chorus"]
    own, words = next((lines for lines in choruses if index in lines), None), wording(song.lines[index])
    if not own or not words:
        return [index]
    same = ([other for other in lines if wording(song.lines[other]) == words] for lines in choruses)
    places = zip(choruses, same, strict=True)
    return [min(found, key=lambda x: abs(x - lines.start - index + own.start)) for lines, found in places if found]


def kept_plan(kept: Song, words: Song, plan: Plan, numbers: Collection[int]) -> Plan:
    """Combine the user's plan with the kept song's. A line's controls hold wherever it returns."""
    if set(plan.chords.values()) - {"auto", "auto" if kept.chords else "none"}:
        raise MmsongError("the song that is kept has its own chords. Change them first, with `mmsong arrange`.")
    lines = {other + 1: plan.lines[n] for n in numbers if n in plan.lines for other in _returns(words, n - 1)}
    within = plan_within(kept, replace(plan, lines=lines | plan.lines), numbers, _RANGE)
    levels = [LEVELS.get(str(plan.of_line(n, words.lines[n - 1].section).get("height")), 0.5) for n in numbers]
    if plan.range or not within.range:
        return within
    low, high = within.range[0] - _STEP * (min(levels) < 0.5), within.range[1] + _STEP * (max(levels) > 0.5)
    return replace(within, range=(max(0, low), min(127, high)))


def plan_within(kept: Song, plan: Plan, numbers: Collection[int], span: int) -> Plan:
    """Add the key of those lines, and the song's metre, tempo and range, widened to `span` semitones, to a plan."""
    keys = line_keys(kept, 0)
    if len({key and key.name for key in (keys[number - 1] for number in numbers)}) > 1:
        raise MmsongError("those lines are in different keys. Rewrite each key's lines in a run of their own.")
    key = keys[min(numbers) - 1]
    own = replace(plan_of(kept), key=key and replace(key, onset=0))
    if plan.key and (kept.guessed & {"key", "mode"} or (key and key.scale == plan.key.scale)):
        own = replace(own, key=plan.key)
    for name in ("key", "meter", "tempo"):
        if getattr(plan, name) and getattr(own, name) and getattr(plan, name) != getattr(own, name):
            raise MmsongError(f"the lines that are kept fix the {name}. Leave `{name}=` out.")
    assert own.range
    margin = max(0, span - (own.range[1] - own.range[0])) // 2
    bounds = plan.range or (max(0, own.range[0] - margin), min(127, own.range[1] + margin))
    return replace(plan.over(replace(own, lines={}, range=None)), range=bounds)


def with_old_outline(plan: ResolvedPlan, kept: Song, asked: Plan) -> ResolvedPlan:
    """Plan each line at its old height, and at the pace that fills its old time.

    A level such as `high` is made to lie beyond the old line's own height or pace, so that it always makes a change.
    """
    old, wanted, planned = line_attributes(kept), plan.asked.copy(), plan.planned.copy()
    old[:, HEIGHT] += plan.shift
    old[:, PACE] *= [len(a.syllables) / len(b.syllables) for a, b in zip(plan.song.lines, kept.lines, strict=True)]
    for index, line in enumerate(plan.song.lines):
        controls = asked.of_line(index + 1, line.section)
        up, faster = (np.sign(LEVELS.get(str(controls.get(name)), 0.5) - 0.5) for name in ("height", "pace"))
        least = {HEIGHT: old[index, HEIGHT] + up * _STEP, PACE: old[index, PACE] * _PACE_STEP**faster}
        for column, sign in ((HEIGHT, up), (PACE, faster)):
            if sign:
                wanted[index, column] = sign * max(sign * wanted[index, column], sign * least[column])
    planned[:, HEIGHT], planned[:, PACE] = np.clip(old[:, HEIGHT], plan.low, plan.high), old[:, PACE]
    return replace(plan, asked=wanted, planned=np.where(np.isnan(wanted), planned, wanted))


def rewrite(kept: Song, words: Song, pipeline: MelodyPipeline, report: Callable[[int], None]) -> Job[Song]:
    """Write a tune for each line of `words` that has none, and call `report` with their number after each."""
    song, shift, grid = words.copy(), pipeline.plan.shift, pipeline.grid
    quantized = zip(pipeline.song.lines, pipeline.decoder.tokenizer.quantize(kept).lines, strict=True)
    old = [shift_line(replace(line, syllables=tune.syllables), shift) for line, tune in quantized]
    measured = measure_surroundings(replace(pipeline.song, lines=old), pipeline.harmony.changes, [""] * len(old))
    arounds = [replace(around, stop=stop) for around, stop in zip(measured, pipeline.firsts[1:], strict=True)]
    empty = [index for index, line in enumerate(song.lines) if not line.notes]
    for index in range(empty[-1] + 1):
        if song.lines[index].notes:
            pipeline.append(old[index], arounds[index])
            continue
        first, *later = _returns(song, index)
        window = _window(kept, song, index, pipeline.decoder.cursor.end, pipeline)
        echo, relation = pipeline.answered(index)
        if first < index:
            interval = round(
                float(np.median([x.pitch for x in old[index].notes]) - np.median([x.pitch for x in old[first].notes]))
            )
            moved = interval * (
                interval % 12 == 0 or len({key and key.name for key in line_keys(kept, 0)[first : index + 1]}) > 1
            )
            echo, relation = (
                shift_line(pipeline.lines[first], moved, _lag(old, first, index, pipeline.bar)),
                Relation.REPEAT,
            )
        else:
            others = [
                (_window(kept, song, other, 0, pipeline), _lag(old, index, other, pipeline.bar)) for other in later
            ]
            window = _shared_window(window, others, len(song.lines[index].syllables) * grid // 2)
        around = replace(arounds[index], echo=echo, relation=relation)
        if first < index and echo and _fits(echo, song.lines[index], pipeline.decoder.cursor.end, window):
            line = echo
        else:
            stays = index + 1 < len(old) and song.lines[index + 1].notes
            following = (old[index + 1], arounds[index + 1]) if stays else None
            line = yield from pipeline.write_line(LineRequest(index, window, around, following=following))
            _say_if_no_slower(index, line, old[index], pipeline)
        pipeline.append(line, around)
        written = pipeline.in_ticks(shift_line(line, -shift), song.ticks_per_quarter)
        velocity = median_low(note.velocity for note in kept.lines[index].notes)
        written = map_notes(written, partial(replace, velocity=velocity))
        song.lines[index] = _with_notes_of(written, song.lines[index])
        report(len(empty))
    return song


def _lag(lines: Sequence[Line], first: int, second: int, bar: int) -> int:
    """Return the steps from one line to another, as whole bars."""
    return round((lines[second].notes[0].onset - lines[first].notes[0].onset) / bar) * bar


def _shared_window(window: TimeWindow, others: Sequence[tuple[TimeWindow, int]], room: int) -> TimeWindow:
    """Narrow a line's time to what its returns have too, each so many steps later, as long as `room` is left."""
    for other, lag in others:
        earliest = max(window.earliest, other.earliest - lag)
        deadline = min(filter(None, [window.deadline, other.deadline and other.deadline - lag]), default=None)
        if deadline is None or earliest + room <= deadline:
            window = replace(window, earliest=earliest, latest=max(earliest, window.latest), deadline=deadline)
    return window


def _fits(tune: Line, words: Line, free: int, window: TimeWindow) -> bool:
    in_time = tune.notes[0].onset >= max(free, window.earliest) and tune.notes[-1].end <= (window.deadline or np.inf)
    return in_time and len(tune.syllables) == len(words.syllables)


def _say_if_no_slower(index: int, line: Line, old: Line, pipeline: MelodyPipeline) -> None:
    if np.isnan(pipeline.plan.asked[index, PACE]):
        return
    before, after = line_attributes(replace(pipeline.song, lines=[old, line]))[:, PACE]
    if pipeline.plan.asked[index, PACE] < before <= after:
        logger.warning(
            "line %d is no slower, because it already fills the time between its neighbours. "
            "Give it fewer syllables, or write the whole song anew.",
            index + 1,
        )


def _without_notes(line: Line) -> Line:
    return replace(line, syllables=[replace(syllable, notes=[]) for syllable in line.syllables])


def _with_notes_of(tune: Line, words: Line) -> Line:
    pairs = zip(words.syllables, tune.syllables, strict=True)
    return replace(words, syllables=[replace(word, notes=sung.notes) for word, sung in pairs])


def _window(kept: Song, song: Song, index: int, after: int, pipeline: MelodyPipeline) -> TimeWindow:
    """Return a line's time: from about its old start, but not before step `after`, to a breath before the next."""
    sixteenth, ticks, syllables = pipeline.grid // 4, kept.ticks_per_quarter, len(song.lines[index].syllables)
    onset = kept.lines[index].notes[0].onset * 4 // ticks
    before = song.lines[index - 1].notes[-1].end if index and song.lines[index - 1].notes else 0
    free = max(-(-before * 4 // ticks), -(-after // sixteenth))
    lead = 8 if np.isfinite(pipeline.plan.asked[index, PACE]) else 2  # A slower line may need to start sooner.
    earliest, deadline = max(free, min(onset - 2, max(free + 2, onset - lead))), None
    if index + 1 < len(kept.lines):
        following = kept.lines[index + 1].notes[0].onset * 4 // ticks
        if following - free < syllables:
            raise MmsongError(
                f"line {index + 1} has {syllables} syllables, and there is room for {max(0, following - free)} "
                "between its neighbours. Shorten it, or write the whole song anew."
            )
        earliest = min(earliest, following - syllables)
        deadline = max(following - 2, earliest + syllables) * sixteenth
    elif kept.accompaniment and (ending := kept.end * 4 // ticks) - earliest >= syllables:
        deadline = ending * sixteenth
    return TimeWindow(earliest * sixteenth, max(earliest, onset + 4) * sixteenth, deadline, among_kept=True)
