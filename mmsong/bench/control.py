"""The `control` benchmark: how closely lines follow the twelve attributes that a plan asks for.

A song asks for its reference's classes, each attribute moved by its own random number from -6 to 5.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from mmsong.bench import songs
from mmsong.bench.melody import melody_question
from mmsong.bench.sets import TestSet
from mmsong.bench.systems import Systems
from mmsong.bench.tables import Cell, Row, Table, cell, draws, published
from mmsong.errors import MmsongError
from mmsong.melody.batching import centre_of, shifted
from mmsong.melody.inputs import classify, normal_shift
from mmsong.metrics import floors
from mmsong.metrics.attributes import NAMES, line_attributes
from mmsong.metrics.ratio import Ratio
from mmsong.plans import Plan, plan_of
from mmsong.plans.plan import Controls
from mmsong.plans.terms import TERMS, beat_steps
from mmsong.song import Song

Answers = dict[str, dict[str, Song | None]]
"""By set and song."""

_SHIFTS = (-6, 5)
_RESAMPLES = 500
_COLUMNS = {"PM": "Pitch mean", "mean": "Mean of the 12"}


@dataclass(frozen=True)
class Request:
    """A plan, and its `classes` (lines, 12). These count pitch from `shift` semitones above the song's."""

    plan: Plan
    classes: np.ndarray
    shift: int


@dataclass(frozen=True)
class _Song:
    """Each line's requested classes, and the values measured on each kind of row."""

    test: str
    classes: np.ndarray
    values: dict[str, np.ndarray]
    failed: bool


def request(reference: Song, edges: dict[str, list[float]], *, normalize: bool, seed: int) -> Request:
    """The reference's plan with its classes shifted, and without its range. A class is asked for by its upper edge."""
    shift = normal_shift(reference.keys[0], centre_of(reference)) if normalize else 0
    own = shifted(line_attributes(reference), shift)
    bounds, classes = np.array([edges[name] for name in NAMES]), classify(own, edges)
    steps = np.random.default_rng(seed).integers(*_SHIFTS, size=len(NAMES), endpoint=True)
    wanted = np.clip(classes + steps, 0, bounds.shape[1])
    values = np.where(wanted == classes, own, bounds[np.arange(len(NAMES)), np.minimum(wanted, bounds.shape[1] - 1)])
    plan = plan_of(reference)
    lines: dict[int, Controls] = {
        number: {
            name: term.from_raw(raw, beat_steps(plan.meter))
            for (name, term), raw in zip(TERMS.items(), line, strict=True)
        }
        for number, line in enumerate(shifted(values, -shift).tolist(), 1)
    }
    return Request(replace(plan, range=None, lines=lines), classify(values, edges), shift)


def spearman(asked: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Rank correlations (asked, measured) of columns: 0 if what was measured never varies, NaN if the request."""
    a, b = (ranks - ranks.mean(0) for ranks in (rankdata(asked, axis=0), rankdata(measured.round(9), axis=0)))
    with np.errstate(invalid="ignore"):
        return (a / np.linalg.norm(a, axis=0)).T @ np.nan_to_num(b / np.linalg.norm(b, axis=0))


def gather(systems: Systems, sets: Sequence[TestSet]) -> Answers:
    """A song for each request."""
    answers = {}
    for test in sets:
        questions = {
            name: melody_question(systems, songs.words_of(song), _request(systems, name, song).plan, systems.seed(name))
            for name, song in test.references.items()
        }
        answers[test.name] = systems.ask("melody", test, "shifted", questions)
    return answers


def tabulate(systems: Systems, sets: Sequence[TestSet], answers: Answers) -> list[Table]:
    """The summary, the diagonal, the matrix, and the paper's two cells."""
    run = [test for test in sets if answers[test.name]]
    found = [_measured(systems, test, name, song) for test in run for name, song in answers[test.name].items()]
    rows = [_row("All sets", "system", found)]
    rows += [_row(test.name, "system", [x for x in found if x.test == test.name]) for test in run if len(run) > 1]
    rows += [_row("Floor: unrelated lines", "floor", found), _row("Human: the reference", "human", found)]
    sizes = ", ".join(f"{test.name} ({len(answers[test.name])}, {test.extent})" for test in run)
    note = (
        f"Spearman's correlation of the requested class with the measured value, over "
        f"{sum(len(song.classes) for song in found):,} lines. Songs of {sizes}. The reference knows nothing of the "
        "shifts, and scores high because they are small beside the differences among lines."
    )
    kinds = {"system": rows[0], "floor": rows[-2], "human": rows[-1]}
    diagonal = [
        Row(f"{name} ({term})", "system", {kind: x.cells[name] for kind, x in kinds.items() if name in x.cells})
        for name, term in zip(NAMES, TERMS, strict=True)
    ]
    matrix = [
        Row(name, "system", {key: Cell(x) for key, x in zip(NAMES, values, strict=True) if not np.isnan(x)})
        for name, values in zip(NAMES, _matrix(found, "system").tolist(), strict=True)
    ]
    return [
        Table("summary", "Following the controls", note, _COLUMNS, rows),
        Table("diagonal", "Each control", "The same lines.", {kind: kind.title() for kind in kinds}, diagonal),
        Table(
            "matrix",
            "Requested against measured",
            "A row is a requested class, and a column a measured value. The requests keep the correlations that the "
            "attributes have in human songs, so even a perfect system has some off the diagonal.",
            {name: name for name in NAMES},
            matrix,
            "heat",
        ),
        Table(
            "published",
            "Published figures",
            "Measured by Chai and Wang (AAAI 2025) on other data. Their text gives these two cells.",
            {"PM": "PM measured"},
            [published("PM requested", PM=0.98), published("Align requested", PM=0.09)],
        ),
    ]


def _request(systems: Systems, name: str, reference: Song) -> Request:
    config = systems.melody.model.config
    if not config.edges:
        raise MmsongError("the model has no classes for the line attributes. Give one that was trained with controls.")
    return request(reference, config.edges, normalize=config.normalize, seed=systems.seed(name, "shifts"))


def _measured(systems: Systems, test: TestSet, name: str, song: Song | None) -> _Song:
    """The floor has unrelated lines or, in a set of one song, its own in reverse. A failed song takes the floor's."""
    reference = test.references[name]
    asked, count = _request(systems, name, reference), len(reference.lines)
    others = test.others(name, systems.options.seed, same_language=False)
    unrelated = floors.in_key_of(reference, (others or [reference])[0])
    values = {
        "human": line_attributes(reference),
        "floor": np.resize(line_attributes(unrelated)[::-1], (count, len(NAMES))),
    }
    if song and not (song.has_melody and len(song.lines) == count):
        systems.fail(f"{test.name}/shifted/{name}", "unusable", f"it must be a melody of {count} lines")
        song = None
    values["system"] = line_attributes(song) if song else values["floor"]
    return _Song(test.name, asked.classes, {kind: shifted(x, asked.shift) for kind, x in values.items()}, song is None)


def _matrix(found: Sequence[_Song], kind: str) -> np.ndarray:
    return spearman(np.vstack([song.classes for song in found]), np.vstack([song.values[kind] for song in found]))


def _figures(matrix: np.ndarray) -> Mapping[str, float]:
    """The diagonal, and the mean of those of its cells that are defined."""
    return {**dict(zip(NAMES, matrix.diagonal(), strict=True)), "mean": Ratio.of(matrix.diagonal()).value}


def _row(label: str, kind: str, found: Sequence[_Song]) -> Row:
    drawn = [_figures(_matrix([found[i] for i in draw], kind)) for draw in draws(len(found), _RESAMPLES)]
    lines = sum(len(song.classes) for song in found)
    cells = {
        key: cell(value, np.array([figures[key] for figures in drawn]), len(found), lines)
        for key, value in _figures(_matrix(found, kind)).items()
        if not np.isnan(value)
    }
    return Row(label, kind, cells, len(found), sum(song.failed for song in found) if kind == "system" else 0)
