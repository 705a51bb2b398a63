"""The `adapters` benchmark: a melody adapter beside its base, and beside a fully fine-tuned model.

For a lyric adapter, `mmsong bench lyrics adapter=DIR language=CODE` has the same rows.
"""

from collections.abc import Sequence
from typing import Any

from mmsong.bench import songs
from mmsong.bench.melody import FIT, plan_for
from mmsong.bench.options import Benchmark, Recipe
from mmsong.bench.sets import TestSet, sources
from mmsong.bench.systems import Systems, hushed
from mmsong.bench.tables import Measures, Scores, Table, difference, row
from mmsong.melody import MelodyWriter
from mmsong.metrics import melody, summary
from mmsong.metrics.ratio import Ratio, pool
from mmsong.song import Song

_LABELS = {"base": "Rival: no adapter", "adapter": "With the adapter", "tuned": "Full fine-tuning"}
_SETS = {
    "lieder": Recipe(("lieder",), 20, 6, tuple(_LABELS), ("fr",), quick=(4, 4)),
    "pjs": Recipe(("pjs",), 20, 6, tuple(_LABELS), ("ja",), quick=(4, 4)),
}
BENCHMARK = Benchmark(tuple(_LABELS), _SETS, ("tuned", "decoding"))
_COLUMNS = {"loss": "Nats a token", **FIT, "melisma": "Melismas", "short": "Under a quarter", "leaps": "Leaps"}


def gather(systems: Systems, sets: Sequence[TestSet]) -> dict[str, dict[str, Scores]]:
    """Measure each model's loss on the whole songs, and the tunes that it writes for their first lines."""
    answers: dict[str, dict[str, Scores]] = {test.name: {} for test in sets}
    for test in sets:
        for kind in test.recipe.rows:
            if kind != "tuned" or systems.options.tuned:
                writer = systems.writer("tuned" if kind == "tuned" else "melody")
                writer = MelodyWriter(writer.model) if kind == "base" else writer
                answers[test.name][kind] = {name: _run(systems, writer, test, name) for name in test.references}
    return answers


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: dict[str, dict[str, Scores]]) -> list[Table]:
    """Make a table for each set."""
    tables = []
    for test in sets:
        scores, human = answers[test.name], test.references
        rows = [row(_LABELS[kind], "floor" if kind == "base" else "system", x) for kind, x in scores.items()]
        rows.append(row("Human", "human", {name: _measure(song) for name, song in human.items()}))
        gains = [kind for kind in scores if kind != "base" and "base" in scores]
        rows += [difference(f"{_LABELS[kind]} less no adapter", scores[kind], scores["base"]) for kind in gains]
        note = f"{sources([test])} The loss is of whole songs. New tunes are given the key, metre, range and style."
        tables.append(Table(test.name, f"Adapting the melody head: {test.name}", note, _COLUMNS, rows))
    return tables


def _run(systems: Systems, writer: MelodyWriter, test: TestSet, name: str) -> Measures:
    song = test.references[name]
    options: dict[str, Any] = {"plan": plan_for("lyrics", song), "style": song.style, "seed": systems.seed(name)}
    with hushed():
        written = writer.write(songs.words_of(song), decoding=systems.options.decoding, **options)
        losses = writer.line_losses(test.pool[name])
    return {"loss": pool(Ratio(*line) for line in losses), **_measure(written)}


def _measure(song: Song) -> Measures:
    return summary.of_setting(song) | {
        "melisma": Ratio.of(len(x.notes) > 1 for x in song.syllables),
        "short": Ratio.of(x.notes[-1].end - x.notes[0].onset < song.ticks_per_quarter for x in song.syllables),
        "leaps": melody.leaps(song),
    }
