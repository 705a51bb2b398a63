"""The speed benchmark: pairs of timings on the CPU, each taken side by side. docs/speed.md has the method."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch

from mmsong.bench.options import Benchmark
from mmsong.bench.sets import TestSet
from mmsong.bench.speed import pairs, timing
from mmsong.bench.speed.pairs import Pair
from mmsong.bench.systems import Systems, hushed
from mmsong.bench.tables import Cell, Row, Table

logger = logging.getLogger(__name__)

_MEASURES = {
    "song": pairs.song,
    "takes": pairs.takes,
    "length": pairs.length,
    "lyrics": pairs.lyrics,
    "commands": pairs.commands,
    "training": pairs.training,
    "octuple": pairs.octuple_ids,
}
_COMPARISONS = (
    ("faster", "Times faster", "The ratio is the other side's time over ours.", "least"),
    ("cost", "Times the cost", "The ratio is ours over the other side's.", "most"),
)
BENCHMARK = Benchmark(tuple(_MEASURES))


def gather(systems: Systems, sets: Sequence[TestSet]) -> list[Pair]:
    """Time the pairs that the options ask for, on the CPU. Only the full size has aims."""
    systems.options = replace(systems.options, device="cpu")
    found: list[Pair] = []
    for name, measured in _MEASURES.items():
        if name in (systems.options.rows or _MEASURES):
            logger.info("timing %s", name)
            with hushed(), torch.random.fork_rng([]):
                torch.manual_seed(systems.options.seed)
                found += measured(systems, pairs.SIZES[systems.options.size])
    return found if systems.options.size == "full" else [replace(pair, aim=None) for pair in found]


def tabulate(systems: Systems, sets: Sequence[TestSet], found: list[Pair]) -> list[Table]:
    """Tabulate the gains, the costs and the distances from the memory-bandwidth limit."""
    tables = []
    for key, title, note, bound in _COMPARISONS:
        columns = {"ours": "ours", "against": "against", "ratio": title.lower(), "aim": f"aim, at {bound}"}
        chosen = [pair for pair in found if pair.cost == (key == "cost")]
        ratios = [x.ours / x.against if x.cost else x.against / x.ours for x in chosen]
        rows = [_row(x, ours=x.ours, against=x.against, ratio=ratios.pop(0), aim=x.aim) for x in chosen]
        tables.append(Table(key, title, note, columns, rows))
    return [*tables, _limits([pair for pair in found if pair.traffic])]


def _limits(found: list[Pair]) -> Table:
    rate = timing.bandwidth() if found else 0
    return Table(
        "bandwidth",
        "Distance from the memory-bandwidth limit",
        f"This machine reads memory at {rate / 1e9:.1f} GB/s. The limit is the time to read what the work must read.",
        {"ours": "ours", "limit": "limit", "ratio": "times the limit"},
        [_row(x, ours=x.ours, limit=x.traffic / rate, ratio=x.ours * rate / x.traffic) for x in found],
    )


def _row(pair: Pair, **values: float | None) -> Row:
    scale = {"s": 1, "ms": 1e3, "MB": 1e-6}[pair.unit]
    cells = {
        key: Cell(value * (1 if key in ("ratio", "aim") else scale))
        for key, value in values.items()
        if value is not None
    }
    against = f", against {pair.baseline}" * ("against" in values)
    return Row(f"{pair.work}{against} ({pair.unit})", "system", cells)
