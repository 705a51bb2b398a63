"""A run's budget of steps or minutes, which drives its learning rate, its evaluations and its end."""

import logging
import math
import time
from pathlib import Path
from typing import Any

from accelerate.utils import broadcast_object_list
from tensorboardX import SummaryWriter
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from mmsong.training.recipe import Train

logger = logging.getLogger(__name__)

_SILENCE = 30
"""The most seconds between two lines of progress, if steps are shorter than that."""
_SCALARS = {"loss": "loss/training", "eval_loss": "loss/validation", "learning_rate": "rate", "grad_norm": "gradient"}


class Budget(TrainerCallback):
    """Sets the learning rate, asks for evenly spaced evaluations and checkpoints, shows progress, and ends the run.

    `resumed` is Trainer's state at the checkpoint that the run resumes from. `seconds` is the training time up to the
    last step, by the first process's clock, so that all processes decide alike.
    """

    def __init__(self, settings: Train, folder: Path, resumed: dict[str, Any]) -> None:
        self.settings, self.folder = settings, folder
        self.seconds = self.logged = resumed["log_history"][-1]["seconds"] if resumed else 0.0
        self.origin, self.evaluated = 0.0, 0
        self.board: SummaryWriter | None = None

    def progress(self, step: int) -> float:
        """Return the share of the steps or of the minutes that is used, whichever is larger, from 0 to 1."""
        minutes = self.settings.minutes or math.inf
        return min(1.0, max(step / self.settings.steps, self.seconds / 60 / minutes))

    def rate(self, step: int) -> float:
        """Return the factor on the learning rate: a linear warm-up, times a cosine decay."""
        final = self.settings.final_rate
        warm = min(1.0, (step + 1) / max(1, self.settings.warmup_steps))
        return warm * (final + (1 - final) * (1 + math.cos(math.pi * self.progress(step))) / 2)

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.origin = time.monotonic() - self.seconds
        if state.is_world_process_zero:
            self.board = SummaryWriter(str(self.folder.absolute() / "tensorboard"), purge_step=state.global_step + 1)
        self.evaluated = int(self.progress(state.global_step) * self.settings.evaluations)

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        (self.seconds,) = broadcast_object_list([time.monotonic() - self.origin])
        control.should_log |= self.seconds - self.logged > _SILENCE
        progress = self.progress(state.global_step)
        due = int(progress * self.settings.evaluations)
        if due > self.evaluated:
            self.evaluated = due
            control.should_log = control.should_evaluate = control.should_save = True
        control.should_training_stop = progress >= 1

    def on_log(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        logs, progress = kwargs["logs"], self.progress(state.global_step)
        state.log_history[-1]["seconds"] = self.logged = self.seconds
        if self.board is None:
            return
        for key in _SCALARS.keys() & logs.keys():
            self.board.add_scalar(_SCALARS[key], logs[key], state.global_step)
        self.board.flush()
        for key, name in (("loss", "training"), ("eval_loss", "validation")):
            if key in logs:
                left = self.seconds * (1 - progress) / max(progress, 1e-9) / 60
                logger.info(
                    "step %d, %.0f%%, %.1f min left: %s loss %.4f",
                    *(state.global_step, 100 * progress, left, name, logs[key]),
                )

    def close(self) -> None:
        """Finish TensorBoard's file."""
        if self.board is not None:
            self.board.close()
