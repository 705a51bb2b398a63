"""A training run, in one process or in several. The first of them alone writes to the run's folder."""

import json
import logging
import pkgutil
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from transformers import set_seed

from mmsong.errors import MmsongError
from mmsong.files import expanded
from mmsong.training.budget import Budget
from mmsong.training.examples import sizes
from mmsong.training.folder import checkpoint, claim, drop_leftovers, latest_state
from mmsong.training.recipe import TASKS, Recipe, save_recipe
from mmsong.training.results import write_results
from mmsong.training.task import Task, device_of
from mmsong.training.trainer import PackedTrainer, check_data

logger = logging.getLogger(__name__)


def train(recipe: Recipe) -> dict[str, Any]:
    """Run a recipe, or resume it if its output folder holds the same run. The first process gets the report."""
    folder, world = expanded(recipe.output), PartialState(cpu=device_of(recipe).type == "cpu")
    first = world.is_main_process
    with ExitStack() as stack:
        stack.callback(world.destroy_process_group)
        start: Any = None
        if first:
            try:
                start = stack.enter_context(claim(folder, recipe, world.num_processes)), latest_state(folder)
            except MmsongError as error:
                start = error
        (start,) = broadcast_object_list([start])
        if isinstance(start, MmsongError):
            raise start
        recipe, state = start
        budget = Budget(recipe.train, folder, state)
        over = bool(state) and budget.progress(state["global_step"]) >= 1
        if over and (report := _report(folder)).get("steps") == state["global_step"]:
            logger.info("%s is finished. A larger train.steps or train.minutes goes on with it.", folder)
            return report if first else {}

        set_seed(recipe.train.seed)
        task: Task[Any] = pkgutil.resolve_name(TASKS[recipe.head])(recipe)
        check_data(task, checkpoint(folder, state["global_step"]) if state else None)
        if first:
            (folder / "checkpoints").mkdir(exist_ok=True)
            save_recipe(recipe, folder / "recipe.yaml", force=True)
            drop_leftovers(folder, state)
        if not over:
            state = _fit(task, folder, budget, state)
        if state["best_global_step"] is None:
            raise MmsongError(
                f"{folder}: the loss was never a number. Start a new run with a lower train.learning_rate."
            )
        world.destroy_process_group()
        return write_results(task, folder, state) if first else {}


def _report(folder: Path) -> dict[str, Any]:
    path = folder / "model" / "report.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def _fit(task: Task[Any], folder: Path, budget: Budget, state: dict[str, Any]) -> dict[str, Any]:
    trainer = PackedTrainer(task, folder / "checkpoints", budget)
    if trainer.is_world_process_zero():
        logger.info(
            "%s on %d x %s in %s: %s parameters to learn, %s tokens a pass",
            f"resuming at step {state['global_step']}" if state else "starting",
            *(trainer.args.world_size, trainer.args.device.type, "bf16" if task.bf16 else "fp32"),
            f"{trainer.get_num_trainable_parameters():,}",
            f"{np.dot(*sizes(task.train)):,.0f}",
        )
    try:
        trainer.train(resume_from_checkpoint=str(checkpoint(folder, state["global_step"])) if state else None)
    finally:
        budget.close()
    return asdict(trainer.state)
