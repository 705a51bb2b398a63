"""The `arrange` benchmark: the harmoniser's chords for held-out tunes, beside the true ones and trivial rivals."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mmsong.arrange.features import TRIADS, find_slots
from mmsong.arrange.form import find_form, profiles
from mmsong.arrange.harmoniser import find_chords
from mmsong.bench.options import Benchmark, Recipe
from mmsong.bench.sets import TestSet, sources
from mmsong.bench.systems import Systems
from mmsong.bench.tables import Measures, Scores, Table, difference, row
from mmsong.metrics.ratio import Ratio
from mmsong.song import Chord, Song
from mmsong.song.chords import Harmony, parse_chord, spell_chord

_LABELS = {"tonic": "Rival: the tonic throughout", "nearest": "Rival: the best-fitting triad", "model": "Harmoniser"}
_CORPORA = ("cocopops", "rockcorpus", "pop909-structure", "openewld", "pdsa-tunes")
_SETS = {name: Recipe((name,), 0, 0, tuple(_LABELS), None, quick=(10, 0)) for name in _CORPORA}
BENCHMARK = Benchmark(tuple(_LABELS), _SETS, whole=True)
_COLUMNS = {"root": "Beats with the true root", "changes": "Changes of root a bar", "tonic": "Beats on the tonic"}
_COLUMNS["tones"] = "Melody in the chord"


def gather(systems: Systems, sets: Sequence[TestSet]) -> dict[str, dict[str, Scores]]:
    """Harmonise each song that has chords, in each way. Its chords and accompaniment are hidden."""
    ways = {"tonic": _tonic, "nearest": _nearest, "model": find_chords}
    answers: dict[str, dict[str, Scores]] = {}
    for test in sets:
        songs = {name: test.pool[name] for name in test.references if test.pool[name].chords}
        answers[test.name] = {
            kind: {name: measure(x, ways[kind](replace(x, chords=[], accompaniment=[]))) for name, x in songs.items()}
            for kind in test.recipe.rows
        } | {"human": {name: measure(song, song.chords) for name, song in songs.items()}}
    return answers


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: dict[str, dict[str, Scores]]) -> list[Table]:
    """Make a table for each set."""
    tables = []
    for test in (test for test in sets if answers[test.name]["human"]):
        scores = answers[test.name]
        rows = [row(_LABELS[x], "system" if x == "model" else "floor", scores[x]) for x in test.recipe.rows]
        rows.append(row("Human", "human", scores["human"]))
        if {"model", "tonic"} <= set(scores):
            rows.append(difference("Harmoniser less the tonic", scores["model"], scores["tonic"]))
        note = (
            f"{sources([test])} Every row is given the melody, key, metre, tempo, sections and style. Only bars with "
            "singing count. The best-fitting triad is the one of the key that holds most of each bar's melody."
        )
        tables.append(Table(test.name, f"Harmonising: {test.name}", note, _COLUMNS, rows))
    return tables


def measure(song: Song, chords: list[Chord]) -> Measures:
    """Compare chords with the song's own, on each beat of the sung bars at which it has a chord."""
    bars = list(song.bars())
    edges = [*(bar.onset for bar in bars), bars[-1].onset + bars[-1].duration]
    sung = [bar for bar, notes in zip(bars, profiles(song.notes, edges), strict=True) if notes.any()]
    quarter, changes = song.ticks_per_quarter, [key.onset for key in song.keys[1:]]
    beats = [x for bar in sung for x in range(bar.onset, bar.onset + bar.duration, bar.meter.beat_ticks(quarter))]
    # A chord that anticipates a beat, or follows it by a hair, is that beat's.
    roots = [(_root(song.chords, x + quarter // 8), _root(chords, x + quarter // 8), x) for x in beats]
    roots = [(true, found, tick) for true, found, tick in roots if true is not None]
    under = [(note, _harmony(chords, (note.onset + note.end) // 2)) for note in song.notes]
    return {
        "root": Ratio.of(true == found for true, found, _ in roots),
        "changes": Ratio(sum(a[1] != b[1] for a, b in pairwise(roots)), len(sung)),
        "tonic": Ratio.of(found == song.keys[bisect(changes, tick)].tonic for _, found, tick in roots),
        "tones": Ratio.of(note.pitch % 12 in harmony.pitch_classes for note, harmony in under if harmony),
    }


def _harmony(chords: list[Chord], tick: int) -> Harmony | None:
    index = bisect(chords, tick, key=lambda chord: chord.onset)
    return parse_chord(chords[index - 1].symbol) if index else None


def _root(chords: list[Chord], tick: int) -> int | None:
    harmony = _harmony(chords, tick)
    return harmony.root if harmony else None


def _tonic(song: Song) -> list[Chord]:
    return [Chord(key.name, key.onset) for key in song.keys]


def _nearest(song: Song) -> list[Chord]:
    """Give each bar the key's triad that holds most of its melody. Ties go to the commoner degree."""
    form = find_form(song)
    slots = find_slots(song, form)
    held, chords = slots.from_tonic(profiles(form.melody, slots.edges)), []
    for index, bar in enumerate(form.bars):
        key, fits = slots.keys[slots.edges.index(bar.onset)], TRIADS @ held[slots.bars == index].sum(axis=0)
        state = max((12, 10, 8, 17, 3, 19) if key.minor else (0, 7, 5, 21, 14, 16), key=lambda x: round(fits[x], 6))
        chords.append(Chord(spell_chord(key.tonic + state, "minor" if state >= 12 else "major", key), bar.onset))
    return chords
