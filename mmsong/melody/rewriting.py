"""Writes new tunes for some lines of a song, in the time that those lines had, and leaves the rest unchanged."""

from collections.abc import Callable, Collection
from dataclasses import replace
from statistics import median_low

import numpy as np

from mmsong.errors import MmsongError
from mmsong.melody.constraints import TimeWindow
from mmsong.melody.decoding import Job
from mmsong.melody.inputs import line_keys
from mmsong.melody.pipeline import MelodyPipeline
from mmsong.melody.planner import ResolvedPlan
from mmsong.metrics.attributes import NAMES, line_attributes
from mmsong.plans import Plan, plan_of
from mmsong.song import Line, Note, Song
from mmsong.song.labels import wording
from mmsong.song.transforms import map_notes, shift_line


def with_words(kept: Song, lyrics: Song, numbers: Collection[int]) -> Song:
    """Put the words of `lyrics` on `kept`, and remove the notes of the lines to be rewritten, which count from 1."""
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
    lines = []
    for number, (old, new) in enumerate(zip(kept.lines, lyrics.lines, strict=True), 1):
        syllables = new.syllables
        if number not in numbers and (old.text == new.text or len(old.syllables) != len(syllables)):
            if wording(old) != wording(new):
                raise MmsongError(
                    f"line {number} has {len(syllables)} syllables, and its tune has room for {len(old.syllables)}. "
                    "Change the words, or add it to `lines=`."
                )
            syllables = old.syllables
        elif number not in numbers:
            syllables = _with_notes_of(old, new).syllables
        label = old if new.section is None else new
        lines.append(Line(syllables, label.section, label.section_start))
    return replace(kept, lines=lines, language=lyrics.language, source=None).copy()


def kept_plan(kept: Song, plan: Plan, numbers: Collection[int]) -> Plan:
    """Combine the user's plan with the key of those lines, and with the song's metre, tempo and range."""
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
    margin = max(0, 13 - (own.range[1] - own.range[0])) // 2
    bounds = plan.range or (max(0, own.range[0] - margin), min(127, own.range[1] + margin))
    return replace(plan.over(replace(own, lines={}, range=None)), range=bounds)


def with_old_outline(plan: ResolvedPlan, kept: Song) -> ResolvedPlan:
    """Plan each line at its old height, and at the pace that fills its old time."""
    old, planned = line_attributes(kept), plan.planned.copy()
    growth = [len(a.syllables) / len(b.syllables) for a, b in zip(plan.song.lines, kept.lines, strict=True)]
    height, pace = NAMES.index("PM"), NAMES.index("ND")
    planned[:, height] = np.clip(old[:, height] + plan.shift, plan.low, plan.high)
    planned[:, pace] = old[:, pace] * growth
    return replace(plan, planned=np.where(np.isnan(plan.asked), planned, plan.asked))


def rewrite(kept: Song, words: Song, pipeline: MelodyPipeline, report: Callable[[int], None]) -> Job[Song]:
    """Write a tune for each line of `words` that has none, and call `report` with their number after each."""
    song, shift, grid = words.copy(), pipeline.plan.shift, pipeline.grid
    context = pipeline.decoder.tokenizer.quantize(kept).lines
    empty = [index for index, line in enumerate(song.lines) if not line.notes]
    for index in range(empty[-1] + 1):
        if song.lines[index].notes:
            pipeline.append(shift_line(context[index], shift))
            continue
        window = _window(kept, song, index, pipeline.decoder.cursor.end, grid)
        pipeline.append((yield from pipeline.write_line(index, window)))
        written = in_ticks(pipeline.lines[-1], song.ticks_per_quarter, grid, -shift)
        velocity = median_low(note.velocity for note in kept.lines[index].notes)
        for syllable in written.syllables:
            syllable.notes = [replace(note, velocity=velocity) for note in syllable.notes]
        song.lines[index] = _with_notes_of(written, song.lines[index])
        report(len(empty))
    return song


def _without_notes(line: Line) -> Line:
    return replace(line, syllables=[replace(syllable, notes=[]) for syllable in line.syllables])


def _with_notes_of(tune: Line, words: Line) -> Line:
    pairs = zip(words.syllables, tune.syllables, strict=True)
    return replace(words, syllables=[replace(word, notes=sung.notes) for word, sung in pairs])


def _window(kept: Song, song: Song, index: int, after: int, grid: int) -> TimeWindow:
    """Return a line's time: from about its old start, but not before step `after`, to a breath before the next."""
    sixteenth, ticks, syllables = grid // 4, kept.ticks_per_quarter, len(song.lines[index].syllables)
    onset = kept.lines[index].notes[0].onset * 4 // ticks
    before = song.lines[index - 1].notes[-1].end if index else 0
    free = max(-(-before * 4 // ticks), -(-after // sixteenth))
    earliest, deadline = max(free, onset - 2), None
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
    return TimeWindow(earliest * sixteenth, max(earliest, onset + 4) * sixteenth, deadline)


def in_ticks(line: Line, ticks_per_quarter: int, grid: int, semitones: int) -> Line:
    """Convert a line from tokenizer steps to a song's ticks, and transpose it."""

    def tick(step: int) -> int:
        return step * ticks_per_quarter // grid

    def convert(note: Note) -> Note:
        return Note(tick(note.onset), tick(note.end) - tick(note.onset), note.pitch + semitones, note.velocity)

    return map_notes(line, convert)
