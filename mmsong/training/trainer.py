"""A transformers Trainer for batches that are already packed.

Batch i, with its dropout, depends only on the seed and on i, and not on which process takes it or on what came before.
So a checkpoint needs no random state, and any number of processes give the same weights.
"""

import math
from itertools import islice
from operator import itemgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainerState, TrainingArguments

from mmsong.errors import MmsongError
from mmsong.melody.vqvae import Quantizer
from mmsong.training.budget import Budget
from mmsong.training.examples import sizes
from mmsong.training.muon import Muon
from mmsong.training.packing import TrainingBatches, pack
from mmsong.training.task import IGNORED, Task, device_of

_WEIGHTS = "model.safetensors"


class _Arguments(TrainingArguments):
    @property
    def n_gpu(self) -> int:
        """One GPU a process, since DataParallel would cut a packed batch in two."""
        return min(super().n_gpu, 1)


class _Checkpointed(nn.Module):
    """Wraps a model whose checkpoints hold only the tensors that training can change."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, **batch: Any) -> Any:
        return self.model(**batch)

    def load_state_dict(self, state_dict: Any, *_: Any, **__: Any) -> Any:
        _copy_learnt(self.model, state_dict)
        return SimpleNamespace(missing_keys=[], unexpected_keys=[])


class PackedTrainer(Trainer):
    """A Trainer whose data set has a whole batch as each item. It keeps the latest checkpoint and the best one."""

    def __init__(self, task: Task[Any], folder: Path, budget: Budget) -> None:
        settings = task.recipe.train
        arguments = _Arguments(
            output_dir=str(folder),
            max_steps=settings.steps,
            per_device_train_batch_size=1,
            train_sampling_strategy="sequential",
            learning_rate=settings.learning_rate,
            weight_decay=settings.weight_decay,
            adam_beta2=settings.adam_beta2,
            max_grad_norm=settings.max_grad_norm,
            seed=settings.seed,
            use_cpu=device_of(task.recipe).type == "cpu",
            ddp_find_unused_parameters=True,
            logging_steps=50,
            logging_first_step=True,
            logging_nan_inf_filter=False,
            eval_strategy="steps",
            eval_steps=settings.steps,
            save_steps=settings.steps,
            save_total_limit=2,
            metric_for_best_model="loss",
            remove_unused_columns=False,
            dataloader_pin_memory=False,
            disable_tqdm=True,
            report_to="none",
        )
        batches = settings.batches or arguments.world_size
        arguments.gradient_accumulation_steps = batches // arguments.world_size
        self.task, self.budget, self.codebooks = task, budget, Codebooks(task.model)
        super().__init__(
            model=_Checkpointed(task.model),
            args=arguments,
            train_dataset=TrainingBatches(task, settings.steps * batches),
            eval_dataset=task.validation,
            data_collator=itemgetter(0),
            callbacks=[self.codebooks, budget],
        )
        if settings.optimizer == "muon":
            self.optimizer = Muon(
                task.model,
                bf16=task.bf16,
                lr=settings.learning_rate,
                betas=(0.9, settings.adam_beta2),
                weight_decay=settings.weight_decay,
            )
        self.model_accepts_loss_kwargs = False
        self.remove_callback(PrinterCallback)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> LambdaLR:
        """Make the learning rate follow the budget's schedule."""
        optimizer = optimizer or self.optimizer
        self.lr_scheduler = LambdaLR(optimizer, lambda step: self.budget.rate(step))
        return self.lr_scheduler

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Tensor:
        """Return a training batch's loss. Only this runs in bfloat16, so validation losses are exact."""
        _seed(self.args.seed, 2, inputs["index"])
        with torch.autocast(self.args.device.type, torch.bfloat16, enabled=self.task.bf16):
            loss = model(**inputs["batch"]).loss
        self.codebooks.note(inputs["index"])
        return loss.float()

    @torch.no_grad()
    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Return the validation loss as a mean over tokens. Trainer's own is a mean over batches."""
        self.task.model.eval()
        packed, sums = pack(self.task.validation, self.task.recipe.train.batch_tokens), []
        for contents in islice(packed, self.args.process_index, None, self.args.world_size):
            batch = self.task.collate(contents, None)
            if count := int((batch["labels"] != IGNORED).sum()):
                sums.append((float(self.task.model(**self.task.on_device(batch)).loss) * count, count))
        sums = gather_object(sums)
        metrics = {"eval_loss": math.fsum(loss for loss, _ in sums) / max(1, sum(count for _, count in sums))}
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save the tensors that training can change, with a description of the data for `check_data`."""
        if not self.args.should_save:
            return
        folder = Path(output_dir or "")
        folder.mkdir(parents=True, exist_ok=True)
        tensors = {name: x.detach().cpu().clone().contiguous() for name, x in _learnt(self.task.model).items()}
        save_file(tensors, folder / _WEIGHTS, {"data": _describe(self.task)})


class Codebooks(TrainerCallback):
    """Updates each VQ-VAE codebook once a step, from that step's batches in every process."""

    def __init__(self, model: nn.Module) -> None:
        self.seen: dict[Quantizer, list[tuple[int, Tensor]]] = {
            module: [] for module in model.modules() if isinstance(module, Quantizer)
        }

    def note(self, index: int) -> None:
        """Keep the quantisers' inputs from the batch with this index."""
        for quantizer, seen in self.seen.items():
            if quantizer.seen is not None:
                seen.append((index, quantizer.seen.cpu()))
                quantizer.seen = None

    def on_optimizer_step(self, args: TrainingArguments, state: TrainerState, *_: Any, **__: Any) -> None:
        for quantizer, seen in self.seen.items():
            if batches := dict(gather_object(seen)):
                _seed(args.seed, 3, state.global_step)
                quantizer.learn(torch.cat([batches[index] for index in sorted(batches)]).to(args.device))
            seen.clear()


def load_learnt(model: nn.Module, checkpoint: Path) -> None:
    """Put a checkpoint's tensors into a model."""
    _copy_learnt(model, load_file(checkpoint / _WEIGHTS))


def _copy_learnt(model: nn.Module, saved: dict[str, Tensor]) -> None:
    for name, tensor in _learnt(model).items():
        tensor.detach().copy_(saved[name])


def check_data(task: Task[Any], checkpoint: Path | None) -> None:
    """Refuse a task with nothing to learn, and one whose songs are not those that its checkpoint learnt from."""
    if not len(task.train) or not len(task.validation):
        raise MmsongError("the training and validation splits both need songs that the recipe can use. Prepare more.")
    if checkpoint:
        with safe_open(checkpoint / _WEIGHTS, "pt") as file:
            earlier = file.metadata()["data"]
        if earlier != _describe(task):
            raise MmsongError(
                f"{task.recipe.output}: the songs have changed since this run began ({earlier}; now "
                f"{_describe(task)}). Start a new run with output=FOLDER."
            )


def _describe(task: Task[Any]) -> str:
    return f"{len(task.train):,} examples of {sizes(task.train)[0].sum():,} tokens"


def _learnt(model: nn.Module) -> dict[str, Tensor]:
    """Return the trainable parameters and the buffers. Frozen weights may be large, and the task rebuilds them."""
    return {**{name: x for name, x in model.named_parameters() if x.requires_grad}, **dict(model.named_buffers())}


def _seed(*numbers: int) -> None:
    torch.manual_seed(int(np.random.SeedSequence(numbers).generate_state(1)[0]))
