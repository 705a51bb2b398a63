"""The speed benchmark: pairs of timings taken side by side, and every call. docs/speed.md has the method.

Each part is a table. A run adds its tables to a result of the same machine and models, so parts can run one by one.
"""

import compileall
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch

import mmsong
from mmsong.bench.options import Benchmark
from mmsong.bench.results import hardware
from mmsong.bench.sets import TestSet
from mmsong.bench.speed import calls, gpu, pairs
from mmsong.bench.speed.pairs import Pair
from mmsong.bench.systems import Systems, hushed
from mmsong.bench.tables import Cell, Row, Table
from mmsong.files import expanded
from mmsong.modeling.quantization import weight_limit

logger = logging.getLogger(__name__)

_PAIRS = {
    "song": (pairs.song, "A song at the paper's size"),
    "takes": (pairs.takes, "Takes at once"),
    "commands": (pairs.commands, "Starting up"),
    "rewrite": (pairs.rewrite, "Rewriting a line in the studio"),
    "busy": (pairs.busy, "Beside a busy process"),
    "length": (pairs.length, "Long lyrics"),
    "lyrics": (pairs.lyrics, "Lyric decoding"),
    "training": (pairs.training, "Training"),
    "octuple": (pairs.octuple_ids, "Tokenizing"),
}
_PRECISIONS = {127: "8-bit weights", 64: "7-bit weights (no VNNI)", 0: "fp32 weights"}
BENCHMARK = Benchmark((*_PAIRS, *calls.PARTS, "gpu"))


def gather(systems: Systems, sets: Sequence[TestSet]) -> list[Table]:
    """Time the parts that the options ask for. Each table says which instructions and which weights it had."""
    options = systems.options = replace(systems.options, device="cpu")
    compileall.compile_dir(Path(mmsong.__file__).parent, quiet=2)  # As installing it would, for the timed commands.
    kernels = f"{torch.backends.cpu.get_cpu_capability()}, {_PRECISIONS[weight_limit()]}"
    size, tables = pairs.SIZES[options.size], []
    asked = options.rows or [part for part in BENCHMARK.rows if part != "gpu" or torch.cuda.is_available()]
    if "gpu" in asked:
        gpu.find()  # Without one, the run stops before anything is timed.
    for part in (part for part in BENCHMARK.rows if part in asked):
        logger.info("timing %s", part)
        with hushed(), torch.random.fork_rng([]):
            torch.manual_seed(options.seed)
            if part == "gpu":
                tables += gpu.tables(systems, size)
                continue
            if part in _PAIRS:
                table = _table(part, _PAIRS[part][0](systems, size), aims=options.size == "full")
            else:
                table = calls.table(part, systems, (size.small, size.large))
        tables.append(replace(table, key=f"{part}: {options.size}, {kernels}", title=f"{table.title}: {kernels}"))
    return tables


def tabulate(systems: Systems, sets: Sequence[TestSet], found: list[Table]) -> list[Table]:
    """Return the new tables among those of earlier runs, in the order of the parts."""
    tables = {table.key: table for table in (*_earlier(systems), *found)}
    if len(tables) > len(found):
        systems.notes.append("The tables are from several runs on this machine, each with its own `rows=`.")
    return sorted(tables.values(), key=lambda table: BENCHMARK.rows.index(table.key.partition(":")[0]))


def _earlier(systems: Systems) -> list[Table]:
    """Read the tables that a run of some parts adds to: those of this size, seed, version, machine and models."""
    options, path = systems.options, expanded(systems.options.out) / "speed.json"
    if not (options.rows and path.exists()):
        return []
    old = json.loads(path.read_bytes())
    same = (old["seed"], old["version"], old["hardware"]) == (options.seed, mmsong.__version__, hardware(set()))
    if not same or any(old["models"].get(head, model) != model for head, model in systems.models.items()):
        return []
    systems.models = old["models"] | systems.models
    return [
        Table(**table | {"rows": [Row(**row | {"cells": _cells(row["cells"])}) for row in table["rows"]]})
        for table in old["tables"]
        if f": {options.size}, " in table["key"]
    ]


def _cells(stored: dict[str, dict]) -> dict[str, Cell]:
    return {key: Cell(**cell) for key, cell in stored.items()}


def _table(part: str, timed: Iterable[Pair], *, aims: bool) -> Table:
    """Tabulate a part's pairs, which are all gains or all costs."""
    found, rows = list(timed), []
    for pair in found:
        scale = {"s": 1, "ms": 1e3, "MB": 1e-6}[pair.unit]
        values = {
            "ours": pair.ours * scale,
            "against": pair.against * scale,
            "ratio": pair.ours / pair.against if pair.cost else pair.against / pair.ours,
            "aim": pair.aim if aims else None,
            "limit": pair.limit and pair.ours / pair.limit,
        }
        cells = {key: Cell(value) for key, value in values.items() if value}
        rows.append(Row(f"{pair.work}, against {pair.baseline} ({pair.unit})", "system", cells))
    cost = any(pair.cost for pair in found)
    ratio, aim = ("times the cost", "aim, at most") if cost else ("times faster", "aim, at least")
    note = "The ratio is ours over the other side's." if cost else "The ratio is the other side's time over ours."
    columns = {"ours": "ours", "against": "against", "ratio": ratio, "aim": aim, "limit": "times the bandwidth limit"}
    return Table(part, _PAIRS[part][1], " ".join([note, *(pair.note for pair in found if pair.note)]), columns, rows)
