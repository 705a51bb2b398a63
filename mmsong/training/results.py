"""What a finished run leaves: the model with its card and report, a plot of the losses, and sample songs."""

import io
import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import yaml

from mmsong import corpora
from mmsong.errors import MmsongError
from mmsong.files import write_file
from mmsong.generation import adapter
from mmsong.training.folder import checkpoint
from mmsong.training.recipe import Data, Recipe, save_recipe
from mmsong.training.task import Task, device_of
from mmsong.training.trainer import load_learnt

logger = logging.getLogger(__name__)

_USES = {
    "encoder": "mmsong train melody task.encoder=FOLDER",
    "melody": "mmsong melody LYRICS.txt --model FOLDER -o song.mid",
    "lyrics": "mmsong lyrics SONG.mid --model FOLDER -o words.txt",
    "melody-adapter": "mmsong melody LYRICS.txt --adapter FOLDER -o song.mid",
    "lyrics-adapter": "mmsong lyrics SONG.mid --adapter FOLDER -o words.txt",
}


@torch.no_grad()
def write_results(task: Task[Any], folder: Path, state: dict[str, Any]) -> dict[str, Any]:
    """Save the best checkpoint in fp16, and report on exactly those weights. The report, written last, ends the run."""
    model = folder / "model"
    model.mkdir(exist_ok=True)
    for name in ("report.json", "README.md"):
        (model / name).unlink(missing_ok=True)
    load_learnt(task.model.to(device_of(task.recipe)).eval(), checkpoint(folder, state["best_global_step"]))
    for parameter in task.model.parameters():
        if parameter.requires_grad:
            parameter.copy_(parameter.half())
    task.export(model)
    # A model folder gets passed around, so its recipe does not say where this machine keeps things.
    recipe = replace(task.recipe, output=f"runs/{folder.resolve().name}", data=replace(task.recipe.data, folder=None))
    save_recipe(recipe, model / "recipe.yaml", force=True)
    report = {
        "steps": state["global_step"],
        "best_step": state["best_global_step"],
        "minutes": round(state["log_history"][-1]["seconds"] / 60, 1),
        **task.report(),
    }
    if not (model / "README.md").exists():
        write_file(model / "README.md", card(recipe, report, peft=(model / adapter.FILE).exists()).encode())
    # A training host may lack the packages that draw and that read words, and the model is worth more than these.
    for name, write in (("loss plot", lambda: _plot(state, folder)), ("samples", lambda: _samples(task, folder))):
        try:
            write()
        except (ImportError, MmsongError) as error:
            logger.warning("the run has no %s: %s", name, error)
    write_file(model / "report.json", json.dumps(report, indent=2).encode() + b"\n")
    logger.info("wrote %s", model)
    return report


def _samples(task: Task[Any], folder: Path) -> None:
    for name, song in task.samples().items():
        for suffix in (".json", ".mid" if song.has_melody else ".txt"):
            song.save(folder / "samples" / f"{name}{suffix}", force=True)


def _plot(state: dict[str, Any], folder: Path) -> None:
    from matplotlib.figure import Figure

    figure, image = Figure(figsize=(7, 4), layout="constrained"), io.BytesIO()
    axes = figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "nats a token", "yscale": "log"})
    for key, name, style in (("loss", "training", ".-"), ("eval_loss", "validation", "o-")):
        rows = [row for row in state["log_history"] if key in row]
        axes.plot([row["step"] for row in rows], [row[key] for row in rows], style, label=name)
    axes.axvline(state["best_global_step"], color="grey", linestyle=":", label="the saved model")
    axes.legend()
    figure.savefig(image, format="png")
    write_file(folder / "loss.png", image.getvalue(), force=True)


def card(recipe: Recipe, report: dict[str, Any], *, peft: bool = False) -> str:
    """Return a model card, in the hub's form. Choosing the licence is left to the model's owner."""
    header = {"library_name": "peft" if peft else "transformers"}
    languages = {"language": recipe.data.languages} if recipe.data.languages else {}
    lines = [
        f"---\n{yaml.safe_dump(header | languages | {'tags': ['music', 'mmsong']}, default_flow_style=None)}---\n",
        f"# {_plain(Path(recipe.output).name)}\n",
        f"Trained with mmsong from [recipe.yaml](recipe.yaml). The recipe says: {_plain(recipe.description)}\n",
        f"```sh\n{_USES[recipe.head]}\n```\n",
        "## Data\n",
        "| corpus | weight | credit | licence |\n|---|--:|---|---|",
        *(
            f"| {_plain(name)} | {recipe.data.corpora[name]:g} | {_terms(name, recipe.data)} |"
            for name in recipe.data.names
        ),
        "\nThese terms, and those of any model that this one started from, bind whoever passes the weights on.",
        "" if recipe.data.open_only else "Songs that may not train published weights were not left out.\n",
        "## Results\n",
        "From [report.json](report.json). The weights are those of the step with the lowest validation loss.\n",
        "| figure | value |\n|---|--:|",
        *(f"| {_plain(name)} | {_plain(value)} |" for name, value in _flat(report)),
    ]
    return "\n".join(lines) + "\n"


def _terms(name: str, data: Data) -> str:
    if name not in corpora.NAMES:
        return f"{_plain(data.package or 'the trainer’s own songs')} | not recorded"
    try:
        corpus = corpora.get(name)
    except ImportError:
        return "see `mmsong data list` | "
    return f"{corpus.credit} | {corpus.licence}; {corpus.copyright}"


def _flat(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from ((f"{key}, {k}", v) for k, v in _flat(value)) if isinstance(value, dict) else [(key, value)]


def _plain(value: object) -> str:
    """Escape a value so that Markdown shows it as it is."""
    return "".join(f"\\{x}" if x in "\\`*_[]<>|&" else x for x in " ".join(str(value).split()))
