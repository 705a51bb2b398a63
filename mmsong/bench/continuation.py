"""The `continuation` benchmark: whether a tune that carries on from an opening is like the song's true rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mmsong.bench import songs
from mmsong.bench.melody import Answers, melody_question
from mmsong.bench.options import Benchmark, Recipe
from mmsong.bench.sets import TestSet, sources
from mmsong.bench.systems import Question, Systems
from mmsong.bench.tables import Measures, Table, difference, row
from mmsong.metrics.ratio import Ratio
from mmsong.plans import Plan
from mmsong.song import Note, Song

_OPENING_LINES, _RUN = 2, 3
_LABELS = {"continued": "Given the opening's bare tune", "fresh": "Rival: a fresh tune in the same key and metre"}
_SETS = {
    "pop": Recipe(("cocopops",), 100, 8, tuple(_LABELS), ("en",), quick=(6, 6)),
    "older": Recipe(("openewld", "pg-scores", "freehymns"), 30, 6, tuple(_LABELS), ("en",), quick=(6, 6)),
}
BENCHMARK = Benchmark(tuple(_LABELS), _SETS, ("decoding",))
_COLUMNS = {
    "rhythm": "Rhythm shared with the true rest",
    "intervals": "Intervals shared",
    "repeats": "Repeats the opening",
}


def gather(systems: Systems, sets: Sequence[TestSet]) -> Answers:
    """Write each song's words after its opening, and from nothing."""

    def question(test: TestSet, kind: str, name: str) -> Question | None:
        song = test.references[name]
        if len(song.lines) <= _OPENING_LINES:
            return None
        opening = songs.tune_of(replace(song, lines=song.lines[:_OPENING_LINES]))
        plan = Plan(key=song.key and replace(song.key, onset=0), meter=replace(song.locate(0)[0], onset=0))
        given = (Plan(), {"continue_from": opening}) if kind == "continued" else (plan, {})
        return melody_question(systems, songs.words_of(song), given[0], systems.seed(name), chords="none", **given[1])

    return systems.ask_rows(sets, question)


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: Answers) -> list[Table]:
    """Make a table for each set."""
    tables = []
    for test in sets:
        human = test.references
        scores = {
            kind: systems.score(f"{test.name}/{kind}", written, lambda name, song: _measure(song, human[name]))  # noqa: B023
            for kind, written in answers[test.name].items()
        }
        true = {name: _measure(song, song) for name, song in human.items() if len(song.lines) > _OPENING_LINES}
        rows = [row(_LABELS[kind], "floor" if kind == "fresh" else "system", x) for kind, x in scores.items()]
        rows.append(row("Human", "human", true))
        if len(scores) == len(_LABELS):
            rows.append(difference("Continued less fresh", scores["continued"], scores["fresh"]))
            rows.append(difference("Continued less human", scores["continued"], true))
        note = (
            f"{sources([test])} The opening is the first {_OPENING_LINES} lines, without words. What is shared is the "
            "overlap of two histograms: of the times from note to note, and of the intervals. A run of "
            f"{_RUN + 1} notes repeats the opening if the opening has a run with the same times and intervals."
        )
        tables.append(Table(test.name, f"Continuing an opening: {test.name}", note, _COLUMNS, rows))
    return tables


def _measure(song: Song, reference: Song) -> Measures:
    opening, true = _moves(reference, slice(_OPENING_LINES)), _moves(reference, slice(_OPENING_LINES, None))
    rest, heard = _moves(song, slice(_OPENING_LINES, None)), set(_runs(opening))
    return {
        "rhythm": _overlap([time for time, _ in rest], [time for time, _ in true]),
        "intervals": _overlap([step for _, step in rest], [step for _, step in true]),
        "repeats": Ratio.of(run in heard for run in _runs(rest)),
    }


def _moves(song: Song, lines: slice) -> list[tuple[int, int]]:
    """Return the twelfths of a quarter note, and the semitones, from each note to the next within some lines."""

    def move(a: Note, b: Note) -> tuple[int, int]:
        return round(12 * (b.onset - a.onset) / song.ticks_per_quarter), b.pitch - a.pitch

    return [move(a, b) for line in song.lines[lines] for a, b in pairwise(line.notes)]


def _runs(moves: Sequence[tuple[int, int]]) -> list[tuple[tuple[int, int], ...]]:
    return [tuple(moves[start : start + _RUN]) for start in range(len(moves) - _RUN + 1)]


def _overlap(ours: Sequence[int], theirs: Sequence[int]) -> Ratio:
    counts = Counter(theirs)
    shared = sum(
        min(count / len(ours), counts[value] / len(theirs)) for value, count in Counter(ours).items() if theirs
    )
    return Ratio.of([shared])
