"""Carries on from the opening of a tune, in its key, metre and manner. The opening's notes stay as they are."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from mmsong.errors import MmsongError
from mmsong.melody import planner
from mmsong.melody.conditions import HEIGHT, MANNER
from mmsong.melody.config import MelodyDecoding
from mmsong.melody.decoding import Job
from mmsong.melody.form import round_up
from mmsong.melody.pipeline import MelodyPipeline
from mmsong.melody.planner import ResolvedPlan
from mmsong.melody.rewriting import plan_within
from mmsong.melody.surroundings import anchor, syncopation
from mmsong.metrics.attributes import line_attributes
from mmsong.plans import Plan
from mmsong.song import Line, Note, Song
from mmsong.song.alignment import align
from mmsong.song.labels import wording
from mmsong.song.transforms import map_notes, shift_line
from mmsong.song.underlay_model import syllable_features, usual_time

logger = logging.getLogger(__name__)

_RANGE = 17
"""The semitones that a continuation may span, if its opening spans fewer."""
_MELISMA_NOTE, _PHRASE_END = 0.6, 1.5
"""Costs in laying words on a wordless opening: of a note without its own syllable, and the gain of a long line end."""
_VELOCITY = Note(0, 1, 60).velocity
"""The velocity of the notes that the model writes."""


def with_opening(start: Song, lyrics: Song) -> tuple[Song, list[Line]]:
    """Return the whole song's words, and its first lines with the opening's notes. The last may be unfinished.

    Words that the opening already has are matched to the start of the lyric, or else are sung before it.
    """
    groups = [syllable.notes for syllable in start.syllables]
    if start.has_words:
        theirs, ours = ([wording(Line([x])) for x in song.syllables] for song in (start, lyrics))
        if not "".join(ours).startswith("".join(theirs)):
            logger.info("the lyric does not begin with the opening's own words, so it follows them")
            own = [map_notes(line, lambda note: note) for line in start.lines]
            sung = [replace(line, syllables=[replace(x, notes=[]) for x in line.syllables]) for line in own]
            return replace(lyrics, lines=sung + lyrics.lines), own
    if not start.has_words or "".join(ours[: len(groups)]) != "".join(theirs):
        groups = _groups(start, lyrics)
    if len(groups) >= len(lyrics.syllables):
        raise MmsongError("the opening already sings the whole lyric, so there is nothing to write. Give more words.")
    firsts = list(accumulate((len(line.syllables) for line in lyrics.lines), initial=0))
    # The opening fixes its own bars, so a chord sheet's instrumental bars have no place in it.
    timed = zip(lyrics.lines, firsts, strict=False)
    lyrics = replace(lyrics, lines=[replace(x, lead_in=()) if first < len(groups) else x for x, first in timed])
    lines = [
        replace(
            line,
            syllables=[replace(x, notes=[*notes]) for x, notes in zip(line.syllables, groups[first:], strict=False)],
        )
        for line, first in zip(lyrics.lines, firsts, strict=False)
    ]
    return lyrics, [line for line in lines if line.syllables]


def _groups(start: Song, lyrics: Song) -> list[list[Note]]:
    """Share the opening's notes among the first syllables, so that lines end where its phrases do."""
    notes, unit = start.notes, usual_time(start.notes)
    times = [b.onset - a.onset for a, b in pairwise(notes)] + [notes[-1].duration]
    gains = [_PHRASE_END * math.log(min(max(time / unit, 0.5), 6)) for time in times]
    reached: dict[int, tuple[float, tuple[int, ...]]] = {0: (0.0, ())}  # by the notes used: the cost, and each line's
    endings = []
    for line in lyrics.lines:
        count = len(line.syllables)
        endings += [
            (cost, (*sizes, len(notes) - used)) for used, (cost, sizes) in reached.items() if len(notes) - used < count
        ]
        grown = [
            (cost + _MELISMA_NOTE * (size - count) - gains[used + size - 1] + _PHRASE_END, (*sizes, size))
            for used, (cost, sizes) in reached.items()
            for size in range(count, min(2 * count, len(notes) - used) + 1)
        ]
        reached = {sum(sizes): (cost, sizes) for cost, sizes in sorted(grown, reverse=True)}
    if not endings:
        raise MmsongError(
            f"the opening has {len(notes)} notes, and the lyric's {len(lyrics.syllables)} syllables leave nothing to "
            "write. Give more words, or put these on the tune with the lyric writer's `draft=`."
        )
    groups, rest = [], notes
    for line, size in zip(lyrics.lines, min(endings)[1], strict=False):
        own, rest = rest[:size], rest[size:]
        counts = align(start, own, syllable_features(line), unit) if size > len(line.syllables) else [1] * size
        groups += [own[a:b] for a, b in pairwise(accumulate(counts, initial=0))]
    return groups


def opening_plan(start: Song, plan: Plan) -> Plan:
    """Combine the user's plan with the key, metre and tempo at the opening's end, and a range around its notes."""
    if not start.has_melody:
        raise MmsongError("the song to continue has no melody. Give one with notes.")
    last = replace(start, meters=start.meters[-1:], tempos=start.tempos[-1:])
    return plan_within(last, plan, [len(start.lines)], _RANGE)


def in_manner(plan: ResolvedPlan, opening: Song, weights: MelodyDecoding) -> ResolvedPlan:
    """Plan the new lines at the pace, near the height and with the kind of movement of the opening."""
    lines, whole = (
        opening.lines,
        len(opening.lines[-1].syllables) == len(plan.song.lines[len(opening.lines) - 1].syllables),
    )
    bar, anchors = (
        opening.locate(opening.notes[-1].onset)[0].bar_ticks(opening.ticks_per_quarter),
        [anchor(opening, x) for x in lines],
    )
    given = {index: max(1, round((b - a) / bar)) for index, (a, b) in enumerate(pairwise(anchors))}
    if whole:
        given[len(lines) - 1] = max(1, math.ceil((opening.notes[-1].onset - anchors[-1]) / bar + 0.05))
    pace = None
    if given:
        count = sum(len(lines[index].syllables) for index in given)
        pace = count * opening.ticks_per_quarter / (sum(given.values()) * bar)
        given.pop(len(lines) - 1, None)  # The last line may be followed by a longer rest, if that completes a phrase.
    measured, planned = line_attributes(opening), plan.planned.copy()
    sizes = [len(line.notes) for line in lines]
    lift = np.average(measured[:, HEIGHT] + plan.shift - planned[: len(lines), HEIGHT], weights=sizes)
    planned[:, HEIGHT] = np.clip(planned[:, HEIGHT] + weights.opening_height * lift, plan.low + 2, plan.high - 2)
    if sum(sizes) >= 8:
        planned[:, MANNER] = np.average(measured[:, MANNER], 0, sizes)
    planned[: len(lines), HEIGHT] = measured[:, HEIGHT] + plan.shift
    plan = replace(plan, planned=np.where(np.isnan(plan.asked), planned, plan.asked))
    if sum(sizes) >= 8:
        plan = replace(plan, syncopation=dict.fromkeys(plan.syncopation, syncopation(opening, lines)), manner=lines)
    return planner.with_form(plan, weights, pace=pace, given=given)


def carry_on(opening: Song, pipeline: MelodyPipeline, report: Callable[[int], None], *, harmonise: bool) -> Job[Song]:
    """Write the rest of the song, and return the whole in the opening's own ticks."""
    plan, quarter, velocity = pipeline.plan, opening.ticks_per_quarter, opening.notes[-1].velocity
    context = pipeline.decoder.tokenizer.quantize(opening).lines
    given = [replace(x, syllables=tune.syllables) for x, tune in zip(plan.song.lines, context, strict=False)]
    tunes = yield from pipeline.write_song(report, [shift_line(line, plan.shift) for line in given])
    tunes = [shift_line(line, -plan.shift) for line in tunes]
    chords = pipeline.harmony.finish(
        tunes, harmonise=harmonise, open_from=round_up(context[-1].notes[-1].end, pipeline.bar)
    )
    lines = [pipeline.in_ticks(line, quarter) for line in tunes]

    def as_loud(note: Note) -> Note:
        return replace(note, velocity=min(127, max(1, note.velocity * velocity // _VELOCITY)))

    song = replace(
        opening,
        lines=[map_notes(line, as_loud) for line in lines],
        chords=[replace(chord, onset=chord.onset * quarter // pipeline.grid) for chord in chords],
        keys=opening.keys if opening.keys and not opening.guessed & {"key", "mode"} else plan.song.keys,
        meters=opening.meters or plan.song.meters,
        tempos=opening.tempos or plan.song.tempos,
        title=plan.song.title or opening.title,
        style=plan.song.style,
        metadata=opening.metadata | plan.song.metadata,
        guessed=opening.guessed - {"lines", "language"},
    ).copy()
    for ours, theirs in zip(song.syllables, opening.syllables, strict=False):
        ours.notes = [*theirs.notes]
    for first in song.syllables[len(opening.syllables) :][:1]:  # Rounding must not move a new note into an old one.
        note, end = first.notes[0], opening.notes[-1].end
        first.notes[0] = replace(note, onset=max(note.onset, end), duration=max(1, note.end - max(note.onset, end)))
    return song
