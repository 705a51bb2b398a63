"""The costs that rank candidate lines. Each is 0 at best, and 1 stands for about one audible fault.

`song` supplies the language, metre and key. The weights are the fields of `MelodyDecoding`.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from mmsong import languages
from mmsong.languages.base import Prosody
from mmsong.melody.config import MelodyDecoding
from mmsong.melody.inputs import classify
from mmsong.melody.surroundings import Relation, Surroundings, likeness, shape
from mmsong.metrics import idiom, stress, tones
from mmsong.metrics.attributes import line_attributes
from mmsong.song import Line, Song
from mmsong.song.beats import BEAT, STRONG_BEAT, heard_weights


def tone_cost(line: Line, prosody: Sequence[Prosody], song: Song, weights: MelodyDecoding) -> float:
    """Penalise intervals that move against the tones of the words."""
    weight = weights.contrary_tone * languages.rules(song.language).tone_weight
    return weight * tones.contrary_motion(replace(song, lines=[line]), [prosody]).total if weight else 0.0


def rhythm_cost(line: Line, prosody: Sequence[Prosody], song: Song, weights: MelodyDecoding) -> float:
    """Penalise stresses on weak beats, prominent function words, and rests inside the line."""
    [words] = stress.placed_words(replace(song, lines=[line]), [prosody])
    heard = [syllable.weight for word in words for syllable in word]
    cost = weights.stress_clash * sum(1 - fit for fit in map(stress.stress_of, words) if fit is not None)
    cost += weights.weak_word_on_downbeat * sum(x[0].weight == stress.DOWNBEAT for x in filter(stress.is_weak, words))
    cost += weights.rest_in_line * sum(b.onset > a.end for a, b in pairwise(line.notes))
    for place, ((first, said), (second, next_said)) in enumerate(pairwise(zip(line.syllables, prosody, strict=True))):
        start, following = first.notes[0].onset, second.notes[0].onset
        if said.stress == 0 and next_said.stress == 1:
            cost += weights.weak_before_stress * (heard[place] > heard[place + 1])
        if said.pos in ("DET", "ADP", "CCONJ") and said.stress == 0:
            lingers = following - start > song.ticks_per_quarter or following > first.notes[-1].end
            cost += weights.long_function_word * lingers
    marked = (weight for weight, syllable in zip(heard, line.syllables, strict=True) if any(syllable.chords))
    return cost + weights.offbeat_chord * sum(max(0, STRONG_BEAT - weight) for weight in marked)


def phrase_cost(line: Line, around: Surroundings, bar: int, grid: int, weights: MelodyDecoding, *, last: bool) -> float:
    """Penalise a line that is too long to be sung twice in a row in its bars, or that leaves whole bars idle."""
    assert around.phrase
    start, stop, onset = around.phrase.anchor, around.phrase.stop, line.syllables[-1].notes[0].onset
    crowded = line.notes[-1].onset + grid > line.notes[0].onset + stop - start
    idle = max(0.0, (stop - onset) / bar - 1 - last)
    return weights.crowded_line * crowded + weights.idle_bar * idle + echo_cost(line, around, bar, weights)


def echo_cost(line: Line, around: Surroundings, bar: int, weights: MelodyDecoding) -> float:
    """Penalise a line that strays from the tune that it should repeat or vary."""
    if not around.echo or around.relation > Relation.VARIANT:
        return 0.0
    lag = round((line.notes[0].onset - around.echo.notes[0].onset) / bar) * bar
    return weights.unlike_source * (1 - likeness(shape(line, lag), shape(around.echo, 0)))


def chord_cost(song: Song, weights: MelodyDecoding) -> float:
    """Penalise the prominent notes of a passage that are not in their chords, beyond the share that is usual."""
    fit = idiom.chord_tones(song)
    return weights.non_chord_tone * max(0.0, weights.chord_tone_share * fit.count - fit.total)


def pitch_cost(line: Line, before: Sequence[Line], song: Song, weights: MelodyDecoding, *, ends_section: bool) -> float:
    """Penalise hard leaps, a repeated pitch, and an unstable last note. `before` are the earlier lines."""
    pitches = [note.pitch for note in (before[-1].notes[-1:] if before else []) + line.notes]
    steps, key = [abs(b - a) for a, b in pairwise(pitches)], song.keys[0]
    longest_run, degree = max(len(list(run)) for _, run in groupby(pitches)), (pitches[-1] - key.tonic) % 12
    return (
        sum(weights.leap_over_octave * (step > 12) + weights.dissonant_leap * (step in (6, 10, 11)) for step in steps)
        + weights.wide_leap * sum(step >= 5 for step in steps[bool(before) :])
        + weights.repeated_pitch * max(0, longest_run - weights.free_repeats)
        + weights.unstable_line_end * (degree in ((2, 8) if key.minor else (5, 11)))
        + weights.unstable_section_end * (ends_section and degree not in (0, 2, 3 if key.minor else 4, 7))
    )


def height_cost(line: Line, planned: float, weights: MelodyDecoding) -> float:
    """Penalise a mean pitch far from the planned one, which is NaN if there is none."""
    distance = abs(np.mean([note.pitch for note in line.notes]) - planned)
    return weights.off_height * float(np.fmax(distance - weights.height_tolerance, 0))


def manner_cost(lines: Sequence[Line], opening: Sequence[Line], weights: MelodyDecoding) -> float:
    """Penalise the intervals of some lines that are beyond the share that their size has in an opening, if any."""
    if not (usual := _interval_sizes(opening)):
        return 0.0
    own = _interval_sizes(lines)
    scale = own.total() / usual.total()
    return weights.unlike_opening * sum(max(0, count - scale * usual[size]) for size, count in own.items())


def _interval_sizes(lines: Sequence[Line]) -> Counter[int]:
    return Counter(abs(b.pitch - a.pitch) for line in lines for a, b in pairwise(line.notes))


def cadence_cost(line: Line, song: Song, weights: MelodyDecoding) -> float:
    """Penalise a final note that falls off the beat, or is reached by a leap wider than a fourth."""
    *before, last = line.notes
    leaps = any(abs(last.pitch - note.pitch) > 5 for note in before[-1:])
    return weights.offbeat_cadence * (heard_weights(song, line)[-1] < BEAT) + weights.cadence_leap * leaps


def control_costs(
    lines: list[Line], wanted: np.ndarray, song: Song, weights: MelodyDecoding, edges: dict[str, list[float]]
) -> np.ndarray:
    """Penalise each line's distance, in classes, from those of the 12 `wanted` attribute values that are not NaN."""
    given = ~np.isnan(wanted)
    if not given.any():
        return np.zeros(len(lines))
    classes = classify(np.vstack([wanted, line_attributes(replace(song, lines=lines))]), edges)
    return (np.abs(classes[1:] - classes[0]) / weights.classes_per_fault)[:, given].sum(1)
