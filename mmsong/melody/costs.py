"""How far a candidate line falls short. Each cost is 0 at best, and 1 is about one audible fault."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from mmsong.languages.base import Prosody
from mmsong.melody.inputs import classify
from mmsong.metrics import stress, tones
from mmsong.metrics.attributes import line_attributes
from mmsong.song import Line, Song

_CONTRARY = {"yue": 1.0, "zh": 0.15}
"""The cost of moving against the tones. Cantonese words are lost by it; Mandarin pop often does it."""
_CLASSES_A_FAULT = np.array([2, 8, 8, 10, 10, 10, 8, 10, 10, 8, 8, 8])


def tone_cost(line: Line, prosody: Sequence[Prosody], song: Song) -> float:
    """Steps against the tones. `song` gives the language."""
    weight = _CONTRARY.get(song.language or "")
    return weight * tones.contrary_motion(replace(song, lines=[line]), [prosody]).total if weight else 0.0


def rhythm_cost(line: Line, prosody: Sequence[Prosody], song: Song) -> float:
    """Stresses off the beat, small words in the limelight, and a line broken by rests. `song` gives the metre."""
    alone, analysis = replace(song, lines=[line]), [prosody]
    fit, weak = stress.stress_fit(alone, analysis), stress.weak_words_on_downbeats(alone, analysis)
    cost = 1.5 * (fit.count - fit.total) + 0.4 * weak.total
    cost += 0.2 * sum(b.onset > a.end for a, b in pairwise(line.notes))
    for (first, said), (second, next_said) in pairwise(zip(line.syllables, prosody, strict=True)):
        start, following = first.notes[0].onset, second.notes[0].onset
        if said.stress == 0 and next_said.stress == 1:
            cost += 0.25 * (song.strength(start) > song.strength(following))
        if said.pos in ("DET", "ADP", "CCONJ") and said.stress == 0:
            cost += 0.5 * (following - start > song.ticks_per_quarter or following > first.notes[-1].end)
    return cost


def pitch_cost(line: Line, before: Sequence[Line], song: Song, *, ends_section: bool) -> float:
    """Wide leaps, a stuck pitch, a third like opening in a row, and an ending on the scale's fourth or seventh."""
    pitches = [note.pitch for note in (before[-1].notes[-1:] if before else []) + line.notes]
    openings = {tuple(note.pitch for note in other.notes[:4]) for other in [*before[-2:], line]}
    harps = len(before) > 1 and len(openings) == 1
    leaps = sum(1.5 if step > 12 else 0.5 if step in (6, 10, 11) else 0 for step in np.abs(np.diff(pitches)))
    stuck = max(len(list(run)) for _, run in groupby(pitches))
    key = song.keys[0]
    degree = (pitches[-1] - key.tonic) % 12
    hangs = degree in ((2, 8) if key.minor else (5, 11))
    unsettled = ends_section and degree not in (0, 2, 3 if key.minor else 4, 7)
    return leaps + 0.3 * max(0, stuck - 4) + 0.4 * hangs + 0.4 * unsettled + 0.8 * harps


def cadence_cost(line: Line, song: Song) -> float:
    """A last note that falls off the beat, or is reached by a leap wider than a fourth."""
    *before, last = line.notes
    return 0.6 * (song.strength(last.onset) < 3) + 0.5 * any(abs(last.pitch - x.pitch) > 5 for x in before[-1:])


def control_costs(lines: list[Line], wanted: np.ndarray, song: Song, edges: dict[str, list[float]]) -> np.ndarray:
    """Each line's distance, in classes, from the raw attribute values (12) that are not NaN."""
    given = ~np.isnan(wanted)
    if not given.any():
        return np.zeros(len(lines))
    classes = classify(np.vstack([wanted, line_attributes(replace(song, lines=lines))]), edges)
    return (np.abs(classes[1:] - classes[0]) / _CLASSES_A_FAULT)[:, given].sum(1)
