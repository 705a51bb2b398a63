"""The `control` benchmark: how closely lines follow the twelve attributes that a plan asks for.

Each line asks for the attributes of an unrelated human line with as many syllables. The request is therefore far from
the line's own tune, and a real melody meets it. Pitch is counted from the mean pitch of the song's requests.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from mmsong.bench import songs
from mmsong.bench.melody import melody_question
from mmsong.bench.options import EXCHANGE, Benchmark, Recipe
from mmsong.bench.sets import TestSet, sources
from mmsong.bench.systems import Systems
from mmsong.bench.tables import Cell, Row, Table, cell, draws, published
from mmsong.metrics.attributes import NAMES, line_attributes
from mmsong.metrics.ratio import Ratio
from mmsong.plans import plan_of
from mmsong.plans.terms import TERMS
from mmsong.song import Song

_LABELS = {
    "shifted": "Given the request",
    "ignored": "Rival: the same model, not given it",
    "human": "Rival: the human tune, which ignores it",
}
_ROWS = ("shifted", "ignored")
_SETS = {
    "pop": Recipe(("telemelody", "cantopop"), 16, 4, _ROWS, quick=(8, 4)),
    "cocopops": Recipe(("cocopops",), 16, 4, _ROWS),
    "openewld": Recipe(("openewld",), 16, 4, _ROWS, quick=(8, 4)),
}
BENCHMARK = Benchmark(_ROWS, _SETS, ("decoding", *EXCHANGE))
_RESAMPLES = 500
_CLASSES = 64

_Found = list[tuple[np.ndarray, np.ndarray | None]]
"""For each song, the requested and the measured attributes (lines, 12). The second is None for a failure."""


def spearman(asked: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Correlate the ranks of each pair of columns: 0 if the measured one never varies, NaN if the asked one."""
    a, b = (ranks - ranks.mean(0) for ranks in (rankdata(x.round(9), axis=0) for x in (asked, measured)))
    with np.errstate(invalid="ignore"):
        return (a / np.linalg.norm(a, axis=0)).T @ np.nan_to_num(b / np.linalg.norm(b, axis=0))


def gather(systems: Systems, sets: Sequence[TestSet]) -> dict[str, _Found]:
    """Write each song with its request and without, and measure the lines of each row."""
    found: dict[str, _Found] = {kind: [] for kind in _LABELS}
    for test in sets:
        targets = test.other_tunes(systems.options.seed)
        for kind in _ROWS:
            questions = {}
            for name, target in targets.items():
                plan = replace(plan_of(target), range=None)
                plan = plan if kind == "shifted" else replace(plan, lines={})
                questions[name] = melody_question(systems, songs.words_of(target), plan, systems.seed(name))
            for name, song in systems.ask(test, kind, questions).items():
                if song and not (song.has_melody and len(song.lines) == len(targets[name].lines)):
                    systems.fail(f"{test.name}/{kind}/{name}", "unusable", "it must be a melody with the same lines")
                    song = None
                found[kind].append(_attributes(targets[name], song))
        found["human"] += [_attributes(target, test.references[name]) for name, target in targets.items()]
    return found


def tabulate(systems: Systems, sets: Sequence[TestSet], found: Mapping[str, _Found]) -> list[Table]:
    """Tabulate each control's correlation, the matrix of all pairs, and the paper's two cells."""
    rows = [_row(kind, x) for kind, x in found.items() if x]
    asked, own = (np.vstack(x) for x in zip(*found["human"], strict=True))
    ranks = rankdata(np.vstack([asked, own]), axis=0).reshape(2, *asked.shape) * _CLASSES / (2 * len(asked))
    note = (
        f"{sources(sets)} A cell is Spearman's correlation of the requested value with the measured one, over "
        f"{len(asked):,} lines. A request lies {np.abs(ranks[0] - ranks[1]).mean():.0f} of {_CLASSES} equally common "
        "classes from the line's own tune, on average. Every row has the words, the key and the metre."
    )
    columns = {"mean": "Mean of the 12"} | {x: f"{x} ({term})" for x, term in zip(NAMES, TERMS, strict=True)}
    matrix = [
        Row(name, "system", {key: Cell(x) for key, x in zip(NAMES, values, strict=True) if not np.isnan(x)})
        for name, values in zip(NAMES, _matrix(found["shifted"]).tolist(), strict=True)
        if found["shifted"]
    ]
    matrix_note = (
        "A row is a requested value, and a column a measured one. The requests keep the correlations that the "
        "attributes have in human songs, so even a perfect system has some off the diagonal."
    )
    paper_note = "Measured by Chai and Wang (AAAI 2025) on other data. Their text gives these two cells."
    paper = [published("PM requested", PM=0.98), published("Align requested", PM=0.09)]
    return [
        Table("summary", "Following the controls", note, columns, rows),
        Table("matrix", "Requested against measured", matrix_note, {x: x for x in NAMES}, matrix, "heat"),
        Table("published", "Published figures", paper_note, {"PM": "PM measured"}, paper),
    ]


def _attributes(target: Song, song: Song | None) -> tuple[np.ndarray, np.ndarray | None]:
    asked = line_attributes(target)
    centre = asked.mean(0) * [name == "PM" for name in NAMES]
    return asked - centre, line_attributes(song) - centre if song else None


def _matrix(found: _Found) -> np.ndarray:
    """Correlate requests with results. A failed song counts as the median request in every line."""
    if all(measured is None for _, measured in found):
        return np.full((len(NAMES), len(NAMES)), np.nan)
    asked = np.vstack([x for x, _ in found])
    measured = [np.broadcast_to(np.median(asked, 0), x.shape) if values is None else values for x, values in found]
    return spearman(asked, np.vstack(measured))


def _row(kind: str, found: _Found) -> Row:
    def figures(chosen: _Found) -> list[float]:
        diagonal = _matrix(chosen).diagonal()
        return [Ratio.of(diagonal).value, *diagonal]

    drawn = np.array([figures([found[i] for i in draw]) for draw in draws(len(found), _RESAMPLES)])
    cells = {
        key: cell(value, resampled, len(found))
        for key, value, resampled in zip(("mean", *NAMES), figures(found), drawn.T, strict=True)
        if not np.isnan(value)
    }
    failed = sum(values is None for _, values in found)
    return Row(_LABELS[kind], "system" if kind == "shifted" else "floor", cells, len(found), failed)
