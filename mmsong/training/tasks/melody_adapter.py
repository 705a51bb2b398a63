"""Teaches a trained melody model one more language, by a LoRA adapter or by full fine-tuning."""

import heapq
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import LoraConfig

from mmsong.corpora.base import Record
from mmsong.errors import MmsongError
from mmsong.generation import SHIPPED, Adapter, fingerprint
from mmsong.melody import vocabulary
from mmsong.melody.conditions import LABELS
from mmsong.melody.config import MelodyConfig
from mmsong.melody.model import MelodyModel
from mmsong.melody.scoring import line_losses
from mmsong.modeling import lora
from mmsong.settings import build
from mmsong.song import Song
from mmsong.training.recipe import Recipe
from mmsong.training.task import rank
from mmsong.training.tasks.melody import MelodyTask

logger = logging.getLogger(__name__)

_TARGETS = r"(decoder|lyric_encoder\.stack)\.layers\.\d+\.(qkv|out|up|down)|head"
_WHOLE = r"steer\.tables\.\w+|decoder\.(layers\.\d+\.)?norm\d?"
_FITTED_SONGS, _SCORED_SONGS = 4000, 400
_DEFAULT_STYLE = "pop"


@dataclass(frozen=True)
class Settings:
    """The recipe's `task` keys.

    `base` is a model folder or a hub id (default: the shipped model). `rank` is LoRA's. With `full`, every weight
    learns and the result is a whole model. `feature_share` and `repeats` are as in training from scratch.
    """

    base: str | None = None
    rank: int = 24
    full: bool = False
    feature_share: float = 0.1
    repeats: float = 0.7

    def __post_init__(self) -> None:
        if self.rank < 1:
            raise MmsongError(f"task.rank is {self.rank}. It must be above 0.")


class MelodyAdapterTask(MelodyTask):
    """Gives the base a vocabulary for the language, and a row for it and for any new style. The class edges stay."""

    model: Any

    def __init__(self, recipe: Recipe) -> None:
        self.options = build(Settings, recipe.task, "task.")
        if recipe.model:
            raise MmsongError(f"model.{min(recipe.model)} cannot be set: an adapter has the shape of its task.base.")
        self.base = MelodyModel.from_pretrained(self.options.base or SHIPPED / "melody")
        shared = {"feature_share": self.options.feature_share, "repeats": self.options.repeats}
        super().__init__(replace(recipe, task=shared))
        self.recipe = recipe
        self.adapter.config.update({"idioms": self.model.config.idioms} if self.model.config.idioms else {})
        if not self.options.full:
            self.model = lora.attach(self.adapter, self.model, self._lora())

    def _lora(self) -> LoraConfig:
        """Configure LoRA for the matrices. The small tables, the norms and the new pieces' rows are trained whole."""
        rows = {"pieces": list(range(len(self.model.vocabulary())))} if self.adapter.assets else None
        return LoraConfig(
            r=self.options.rank,
            lora_alpha=2 * self.options.rank,
            target_modules=_TARGETS,
            modules_to_save=[name for name, _ in self.model.named_modules() if re.fullmatch(_WHOLE, name)],
            trainable_token_indices=rows,
        )

    def records(self, split: str, *, accompaniment: bool = True, words_only: bool = False) -> Iterator[Record]:
        """Yield a split's records. A song without a style is given the default one."""
        default = _DEFAULT_STYLE if _DEFAULT_STYLE in self.base.config.styles else None
        for record in super().records(split, accompaniment=accompaniment, words_only=words_only):
            yield replace(record, song=replace(record.song, style=record.song.style or default))

    def _songs(self, split: str, most: int) -> list[Song]:
        worded = (record for record in self.records(split, accompaniment=False) if record.song.has_words)
        return [record.song for record in heapq.nsmallest(most, worded, rank)]

    @torch.no_grad()
    def new_model(self, config: MelodyConfig) -> MelodyModel:
        """Copy the base, and start each new embedding row from the old rows that are nearest to it."""
        model, songs = MelodyModel.from_pretrained(self.base.name_or_path), self._songs("train", _FITTED_SONGS)
        language, assets = _language(songs), {}
        labels = {
            "languages": _add_labels(model, "language", model.config.languages, [language]),
            "styles": _add_labels(model, "style", model.config.styles, sorted({x.style for x in songs if x.style})),
        }
        if old := model.assets.get(vocabulary.FILE):
            lines = [line.text for song in songs for line in song.lines]
            new = assets[vocabulary.FILE] = vocabulary.train_small_vocabulary(lines, model.config.lyric_vocab_size)
            rows = torch.stack([model.pieces.weight[ids].mean(0) for ids in vocabulary.respelt(new, old)])
            model.pieces.weight[: len(rows)] = rows
        self.adapter = Adapter("melody", language, fingerprint(model.name_or_path), labels, assets)
        model.configure(self.adapter)
        if model.config.has_features:
            model.feature_encoder.requires_grad_(False)
        return model

    def export(self, folder: Path) -> None:
        """Save the adapter with a copy of its base, and replace `model` by what that folder loads as."""
        if self.options.full:
            super().export(folder)
        else:
            saved = lora.save(self.adapter, self.model, folder, Path(self.base.name_or_path))
            self.model = MelodyModel.from_adapter(saved).to(self.model.device)

    def report(self) -> dict[str, Any]:
        """Measure nats a token on held-out songs, given only the lyrics, before and after training."""
        models = {"no adapter": self.base, "full fine-tuning" if self.options.full else "adapter": self.model}
        report: dict[str, Any] = {"training songs": self.songs}
        for split in ("validation", "test"):
            if songs := self._songs(split, _SCORED_SONGS):
                sums = {name: np.vstack(line_losses(model, songs)).sum(0) for name, model in models.items()}
                losses = {name: round(float(nats / tokens), 4) for name, (nats, tokens) in sums.items()}
                report[split] = {"songs": len(songs), "tokens": int(sums["no adapter"][1]), "loss": losses}
                before, after = losses.values()
                if split == "validation" and after >= before:
                    logger.warning("on held-out songs the base alone is as good. Try fewer train.steps, or more songs.")
        return report


def _language(songs: list[Song]) -> str:
    counts = Counter(song.language for song in songs if song.language)
    if not counts:
        raise MmsongError("no training song has both words and a melody. Check data.languages, or prepare scores.")
    if len(counts) > 1:
        found = ", ".join(f"{code} ({count})" for code, count in counts.most_common())
        raise MmsongError(
            f"an adapter learns one language, and the songs are in {found}. Choose with data.languages=CODE, "
            "or prepare the folder again with `language=`."
        )
    return min(counts)


def _add_labels(model: MelodyModel, condition: str, known: list[str], wanted: list[str]) -> list[str]:
    """Append new labels to the base's, and set their embedding rows to the mean of the base's."""
    labels = list(dict.fromkeys([*known, *wanted]))
    if len(labels) > LABELS:
        raise MmsongError(
            f"the base has room for {LABELS - len(known)} more of the label `{condition}`, and these songs bring "
            f"{', '.join(labels[len(known) :])}. Use fewer, or another task.base."
        )
    if known and condition in model.steer.tables:
        table = model.steer.tables[condition].get_parameter("weight")
        table[len(known) : len(labels)] = table[: len(known)].mean(0)
    return labels
