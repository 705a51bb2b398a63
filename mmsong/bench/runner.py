"""Run one benchmark, from its options to its files.

A benchmark's module has three names. `BENCHMARK` is an `options.Benchmark`. `gather(systems, sets)` does the slow work
and returns any answers. `tabulate(systems, sets, answers)` returns a list of `tables.Table`; an export skips it.
"""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from mmsong import __version__
from mmsong.bench.options import Options, meant, parse
from mmsong.bench.results import Result, hardware
from mmsong.bench.sets import load_sets
from mmsong.bench.systems import Systems
from mmsong.errors import MmsongError
from mmsong.files import expanded

logger = logging.getLogger(__name__)

_UNRECORDED = ("out", "force", "export", "device")
_PATHS = "data model lyric_model adapter twin paper paper_twin tuned outputs sheet others marks".split()


def run(name: str, words: Sequence[str] = ()) -> Result | None:
    """Run a benchmark with options such as `size=full`, and write its result. An export returns None."""
    name, options = meant(name, words), parse(name, words)
    systems, out = Systems(name, options), expanded(options.out)
    _check_places(systems, out)
    module = import_module(f"mmsong.bench.{name}")
    sets = load_sets(module.BENCHMARK, options, systems.notes)
    answers = module.gather(systems, sets)
    if options.export:
        for test in sets:
            systems.export(f"references/{test.name}", {x: {".json": s, ".mid": s} for x, s in test.references.items()})
        logger.info("wrote the inputs and references in %s", options.export)
        return None
    if "outputs" in module.BENCHMARK.keys and not systems.asked:
        raise MmsongError(
            f"there is nothing to score. {systems.notes[-1] if systems.notes else 'The songs are too few.'} "
            "Outputs are laid out as the inputs of export= are, and need the same data=, size= and split=."
        )
    tables = module.tabulate(systems, sets, answers)
    result = Result(
        benchmark=name,
        command=_command(name, options),
        seed=options.seed,
        version=__version__,
        models=systems.models,
        hardware=hardware({model["device"] for model in systems.models.values()}),
        tables=[table for table in tables if table.rows],
        notes=list(dict.fromkeys(systems.notes)),
        sets={test.name: {**asdict(test.recipe), "songs": list(test.references)} for test in sets},
        failures=systems.failures,
    )
    result.save(out, force=options.force)
    logger.info("wrote %s", out / f"{name}.md")
    return result


def _check_places(systems: Systems, out: Path) -> None:
    """Refuse, before any work is done, what would stop the run at its end."""
    options, name = systems.options, systems.benchmark
    if options.outputs and not expanded(options.outputs).is_dir():
        raise MmsongError(f"{options.outputs}: there is no such folder of outputs. Check the path.")
    folder = expanded(options.export) if options.export else out
    if file := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise MmsongError(f"{file}: this is a file. Give a folder to write in.")
    if options.export:
        written = [folder / "inputs", folder / "references"]
    else:
        written = [out / f"{name}.md", out / f"{name}.json", *out.glob(f"{name}-*.png")]
        written += [systems.songs_folder] * (systems.generating or name == "topics")
        written += [expanded(options.sheet)] if options.sheet else []
    if not options.force and (there := next((path for path in written if path.exists()), None)):
        raise MmsongError(f"{there}: it exists. Choose another folder, or replace it with force=true.")


def _command(name: str, options: Options) -> str:
    """Return the command that gives the result, with a word in the place of each path."""
    usual, words = asdict(Options()), ["mmsong", "bench", name]
    for key, value in asdict(options).items():
        if value != usual[key] and key not in _UNRECORDED:
            text = ",".join(value) if isinstance(value, list) else str(value)
            words.append(f"{key}={key.upper() if key in _PATHS else text}")
    return " ".join(words)
