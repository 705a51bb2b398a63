"""The `idiom` benchmark: whether new tunes for held-out lyrics sound like the human songs of their style."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

import numpy as np

from mmsong.bench import songs
from mmsong.bench.melody import NO_RULES, Songs, melody_question
from mmsong.bench.options import EXCHANGE, Benchmark, Recipe
from mmsong.bench.sets import TestSet, sources
from mmsong.bench.systems import Answers, Question, Systems
from mmsong.bench.tables import Cell, Measures, Row, Scores, Table, row
from mmsong.metrics import classifier, idiom, melody, stress, tones
from mmsong.metrics.ratio import Ratio
from mmsong.plans import Plan
from mmsong.song import Song

_LABELS = {
    "default": "Given only the words",
    "no-rules": "The same, with the stress and tone rules off",
    "style": "Given the style",
    "chords": "Given the human chords, key and metre",
    "no-chords": "Rival: given the key and metre, and then put on those chords",
}
_CHORDS, _EN = ("chords", "no-chords"), ("en",)
_SETS = {
    "pop": Recipe(("cocopops",), 40, 20, ("default",), _EN, quick=(10, 16)),
    "chords": Recipe(("cocopops",), 24, 8, _CHORDS, _EN),
    "rock": Recipe(("rockcorpus",), 10, 12, ("default", "style", "chords"), _EN, quick=(10, 12), split="validation"),
    "hymn": Recipe(("freehymns", "openhymnal"), 12, 8, ("style",), _EN, quick=(6, 4)),
    "standard": Recipe(("openewld",), 12, 8, ("style",), _EN),
    "folk": Recipe(("pg-scores",), 12, 8, ("style",), _EN),
    "art": Recipe(("lieder",), 12, 8, ("style",), _EN),
    "mandarin": Recipe(("csl", "telemelody"), 16, 12, ("default", "no-rules"), ("zh",)),
}
BENCHMARK = Benchmark(tuple(_LABELS), _SETS, ("decoding", *EXCHANGE))

_COLUMNS = {
    "on_beat": "On the beat",
    "anticipating": "Anticipating",
    "stress_fit": "Heard stress",
    "contrary_motion": "Against the tones",
    "repeats": "Repeats keep their tune",
    "repeats_within": "The same, within a section",
    "echo": "Rhythm echo",
    "sections": "Regular sections",
    "chord_tones": "Chord tones",
    "leaps": "Leaps",
    "same_pitch": "Repeated pitches",
    "range": "Range",
    "told_apart": "Classifier is right",
}
_GIVEAWAYS = 4
_ENOUGH_SONGS = 30
"""With fewer, the classifier misses even plain differences: on ten pairs it fell from 95% right to 75%."""


def gather(systems: Systems, sets: Sequence[TestSet]) -> Answers:
    """Write every row's songs. The rows of chords take only the songs that have them."""

    def question(test: TestSet, kind: str, name: str) -> Question | None:
        song = test.references[name]
        if kind in _CHORDS and not song.chords:
            return None
        options: dict[str, dict[str, Any]] = {
            "no-rules": {"decoding": NO_RULES},
            "style": {"style": song.style},
            "chords": {"chords": song},
            "no-chords": {"chords": "none"},
        }
        plan = Plan(key=song.key, meter=replace(song.locate(0)[0], onset=0)) if kind in _CHORDS else Plan()
        asked = {"chords": "auto", **options.get(kind, {})}
        return melody_question(systems, songs.words_of(song), plan, systems.seed(name), **asked)

    return systems.ask_rows(sets, question)


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: Answers) -> list[Table]:
    """Make a table for each set, with the human songs' figures and their range."""
    return [_table(systems, test, answers[test.name]) for test in sets if answers[test.name]]


def measures(song: Song) -> Measures:
    """Measure a song's idiom."""
    return {
        "on_beat": idiom.on_beat(song),
        "anticipating": idiom.anticipating(song),
        "stress_fit": stress.stress_fit(song),
        "contrary_motion": tones.contrary_motion(song),
        "repeats": idiom.repeats_keep_tune(song),
        "repeats_within": idiom.repeats_keep_tune(song, within_sections=True),
        "echo": idiom.rhythm_echo(song),
        "sections": idiom.regular_sections(song),
        "chord_tones": idiom.chord_tones(song),
        "leaps": melody.leaps(song),
        "same_pitch": Ratio.of(a.pitch == b.pitch for line in song.lines for a, b in pairwise(line.notes)),
        "range": Ratio.of([melody.pitch_range(song)]),
    }


def _table(systems: Systems, test: TestSet, answers: Mapping[str, Songs]) -> Table:
    rows, note = list[Row](), f"{sources([test])} Nearer the human row is better; for the classifier, nearer 0.5."
    if len(test.references) < _ENOUGH_SONGS:
        note += " The classifier is weak on so few songs."
    for kind, written in answers.items():
        if kind == "no-chords":
            written = {name: song and _on_chords(song, test.references[name]) for name, song in written.items()}
        scores = dict(systems.score(f"{test.name}/{kind}", written, lambda _, song: measures(song)))
        barred = {name: x for name, x in written.items() if x and scores[name] and test.references[name].meters}
        if len(barred) >= classifier.FEWEST_SONGS:
            pairs = [test.references[name] for name in barred], list(barred.values())
            for name, right in zip(barred, classifier.told_apart(*pairs), strict=True):
                scores[name] = {**(scores[name] or {}), "told_apart": right}
            if not rows:
                gaps = islice(classifier.giveaways(*pairs).items(), _GIVEAWAYS)
                note += " In the first row, the features furthest from the human ones are, in standard deviations: "
                note += ", ".join(f"{name} {gap:+.1f}" for name, gap in gaps) + "."
        rows.append(row(_LABELS[kind], "floor" if kind == "no-chords" else "system", scores))
    human = {name: measures(song) for name, song in test.references.items()}
    rows += [row("Human", "human", human), _percentile(human, 10), _percentile(human, 90)]
    return Table(test.name, f"Idiom: {test.name}", note, _COLUMNS, rows)


def _on_chords(song: Song, reference: Song) -> Song:
    scale = song.ticks_per_quarter / reference.ticks_per_quarter
    return replace(song, chords=[replace(chord, onset=round(chord.onset * scale)) for chord in reference.chords])


def _percentile(scores: Scores, percent: int) -> Row:
    values = {key: [x[key].value for x in scores.values() if x and key in x and x[key].count] for key in _COLUMNS}
    cells = {key: Cell(float(np.percentile(found, percent))) for key, found in values.items() if found}
    return Row(f"Human songs' {percent}th percentile", "range", cells, len(scores), 0)
