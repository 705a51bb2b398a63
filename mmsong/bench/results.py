"""A benchmark's result, as JSON, Markdown and plots. It holds no words or notes of any song, and no path."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import torch

from mmsong.bench import plots
from mmsong.bench.options import BENCHMARKS
from mmsong.bench.tables import Cell, Row, Table
from mmsong.files import write_file


@dataclass(frozen=True)
class Result:
    """One run. `sets` names each set's songs, and `failures` gives the kind of each failure by SET/ROW/SONG."""

    benchmark: str
    command: str
    seed: int
    version: str
    models: dict[str, dict[str, str]]
    hardware: str
    tables: list[Table]
    notes: list[str]
    sets: dict[str, dict[str, Any]]
    failures: dict[str, str]

    def table(self, key: str) -> Table:
        """Return the table that has a key."""
        return {table.key: table for table in self.tables}[key]

    def to_json(self) -> str:
        """Return every field, to six decimals."""
        values = json.loads(json.dumps(asdict(self), allow_nan=False), parse_float=lambda text: round(float(text), 6))
        return json.dumps(values, indent=1, ensure_ascii=False) + "\n"

    def to_markdown(self) -> str:
        """Return the tables, with links to the plots that `save` writes."""
        models = [f"{head} model: {x['name']}, SHA-256 `{x['sha256'][:16]}`" for head, x in self.models.items()]
        facts = [f"mmsong {self.version}, seed {self.seed}", *models, f"hardware: {self.hardware}"]
        intervals = " Brackets hold 95% bootstrap intervals over songs, paired in differences."
        parts = [
            f"# Benchmark: {self.benchmark}",
            f"{BENCHMARKS[self.benchmark]}.{intervals if self.sets else ''}",
            f"```\n{self.command}\n```",
            "\n".join(f"- {line}" for line in [*facts, f"failures: {len(self.failures)}", *self.notes]),
        ]
        for table in self.tables:
            parts += [f"## {table.title}", table.note, _grid(table)]
            if table.plotted:
                parts.append(f"![{table.title}]({quote(self._plot_name(table))})")
        return "\n\n".join(parts) + "\n"

    def save(self, folder: Path, *, force: bool = False) -> None:
        """Write NAME.json, NAME.md and the plots. Replacing a file needs `force`."""
        files = {folder / self._plot_name(table): plots.draw(table) for table in self.tables if table.plotted}
        files[folder / f"{self.benchmark}.json"] = self.to_json().encode()
        files[folder / f"{self.benchmark}.md"] = self.to_markdown().encode()
        for path, data in files.items():
            write_file(path, data, force=force)

    def _plot_name(self, table: Table) -> str:
        return f"{self.benchmark}-{table.key}.png"


def hardware(devices: set[str]) -> str:
    """Name the processor, the threads that torch uses, and any GPU among the devices."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    parts = [named[1] if named else platform.machine(), f"{torch.get_num_threads()} of {os.cpu_count()} threads"]
    parts += [torch.cuda.get_device_name(x) if x.startswith("cuda") else x for x in sorted(devices - {"cpu"})]
    return ", ".join([*parts, platform.system(), f"torch {torch.__version__}"])


def _grid(table: Table) -> str:
    columns, counted = table.filled, any(row.songs is not None for row in table.rows)
    largest = {key: max(abs(row.cells[key].value) for row in table.rows if key in row.cells) for key in columns}
    lines = [["", *["Songs", "Failed"] * counted, *columns.values()]]
    lines.append(["---", *["--:"] * (len(lines[0]) - 1)])
    for row in table.rows:
        cells = [
            _text(row.cells.get(key), row, 2 if largest[key] > 1 or table.plot == "heat" else 3) for key in columns
        ]
        lines.append([row.label.replace("|", r"\|"), *[str(row.songs), str(row.failed)] * counted, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(cell: Cell | None, row: Row, decimals: int) -> str:
    if cell is None:
        return ""
    value = f"{cell.value:{'+' if row.kind == 'difference' else ''}z.{decimals}f}"
    return value if cell.low == cell.high else f"{value} [{cell.low:z.{decimals}f}, {cell.high:z.{decimals}f}]"
