"""A run's folder: locking it, and finding its complete checkpoints."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mmsong.errors import MmsongError
from mmsong.training.recipe import Recipe, load_recipe

_LOCK = ".lock"
_CURE = "Give another with output=FOLDER."


@contextmanager
def claim(folder: Path, recipe: Recipe, processes: int) -> Iterator[Recipe]:
    """Lock a folder that is new, empty, or this recipe's own, and yield the recipe with `train.batches` filled in.

    The system releases the lock if the run is killed. A run that fails before it starts leaves no folder.
    """
    lock, new = FileLock(folder / _LOCK, timeout=0), not folder.exists()
    try:
        _check_place(folder)
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise MmsongError(f"{folder}: another run is training in this folder now. {_CURE}") from error
    except OSError as error:
        raise MmsongError(f"{folder}: cannot be written ({error.strerror}). {_CURE}") from error
    try:
        yield _settled(folder, recipe, processes)
    finally:
        if new and not _is_run(folder):
            with suppress(OSError):
                (folder / _LOCK).unlink()
                folder.rmdir()
        lock.release()


def _is_run(folder: Path) -> bool:
    return (folder / "recipe.yaml").is_file() and (folder / "checkpoints").is_dir()


def _check_place(folder: Path) -> None:
    if outer := next(filter(_is_run, folder.resolve().parents), None):
        raise MmsongError(f"{folder}: this is not a run, but lies inside the run {outer}. {_CURE}")
    if folder.exists() and not _is_run(folder):
        # These are what a run leaves that was killed before it had saved its recipe.
        others = (x for x in folder.rglob("*") if x.name not in (_LOCK, "checkpoints") and x.suffix != ".partial")
        if folder.is_file() or any(others):
            raise MmsongError(f"{folder}: this exists and is not a run that can be resumed. {_CURE}")


def _settled(folder: Path, recipe: Recipe, processes: int) -> Recipe:
    earlier = load_recipe(folder / "recipe.yaml") if _is_run(folder) else None
    batches = recipe.train.batches or (earlier and earlier.train.batches) or processes
    recipe = replace(recipe, train=replace(recipe.train, batches=batches))
    if earlier:
        free = {name: getattr(recipe.train, name) for name in ("steps", "minutes", "device")}
        longer = replace(earlier.train, batches=earlier.train.batches or batches, **free)
        if replace(earlier, train=longer, output=recipe.output) != recipe:
            raise MmsongError(
                f"{folder}: this folder holds a run with other settings; only train.steps, train.minutes and "
                f"train.device may change on resuming. {_CURE}"
            )
        if (folder / "model").exists() and not latest_state(folder):
            raise MmsongError(f"{folder}: this run has a model, and no checkpoint to go on from. {_CURE}")
    if batches % processes:
        raise MmsongError(
            f"train.batches is {batches}, which {processes} processes cannot share equally. "
            "Make it a multiple of their number."
        )
    return recipe


def checkpoint(folder: Path, step: int) -> Path:
    """Return the folder of a step's checkpoint."""
    return folder / "checkpoints" / f"checkpoint-{step}"


def _steps(folder: Path) -> list[int]:
    names = (path.name.removeprefix("checkpoint-") for path in folder.glob("checkpoints/checkpoint-*"))
    return sorted(int(name) for name in names if name.isdecimal())


def latest_state(folder: Path) -> dict[str, Any]:
    """Return Trainer's state at the newest complete checkpoint, or {}. That file is the last to be written."""
    for step in reversed(_steps(folder)):
        with suppress(FileNotFoundError, json.JSONDecodeError):
            return json.loads((checkpoint(folder, step) / "trainer_state.json").read_bytes())
    return {}


def drop_leftovers(folder: Path, state: dict[str, Any]) -> None:
    """Remove the checkpoints that a killed run was writing or removing."""
    for path in folder.glob("checkpoints/*/rng_state*.pth"):  # They are not needed, and another process's may be cut.
        path.unlink()
    for step in set(_steps(folder)) - {state.get("global_step"), state.get("best_global_step")}:
        shutil.rmtree(checkpoint(folder, step))
