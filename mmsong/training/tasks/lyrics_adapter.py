"""Learns to write lyrics in a new language, with LoRA and new cues, on a language model or on a lyric model."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch import nn

from mmsong.errors import MmsongError
from mmsong.generation import Adapter, fingerprint
from mmsong.generation.hub import find
from mmsong.lyrics import LyricConfig, LyricModel
from mmsong.lyrics.base_lm import lora_config
from mmsong.lyrics.lexicon import LEXICON_FILE
from mmsong.modeling import lora
from mmsong.training.tasks.lexicon import Census
from mmsong.training.tasks.lyrics import LyricTask, Settings


@dataclass(frozen=True)
class AdapterSettings(Settings):
    """`base` is the folder or hub id of a language model, or of a lyric model. With `full`, all its weights learn."""

    base: str = "ibm-granite/granite-4.0-350m"
    rank: int = 8
    full: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rank < 1 or self.encoder or self.start_from:
            raise MmsongError("task.rank must be above 0, and an adapter's encoder and start are its task.base's.")


class LyricAdapterTask(LyricTask):
    """On a language model, the result is a lyric model's folder that holds only what was learnt.

    On a lyric model it is a peft adapter, and the recipe's `model` keys may change only the base's prompts, its context
    and its limit on copying.
    """

    settings_class = AdapterSettings
    settings: AdapterSettings
    adapter: Adapter | None = None

    def _prepare(self) -> Census:
        self.config(LyricModel.config_class).check()
        if not _is_lyric_model(self.settings.base):
            return super()._prepare()
        if fixed := set(self.recipe.model) - {"styles", "about", "context", "longest_copy"}:
            raise MmsongError(f"model.{min(fixed)} is the base's. Set only styles, about, context or longest_copy.")
        changes = {**self.recipe.model, "language": self._language()}
        self.source = Path(LyricModel.from_pretrained(self.settings.base).name_or_path)
        base = self._base(changes)
        census = Census(self._songs("train"), base.config, self.settings.word_songs)
        assets = {LEXICON_FILE: census.lexicon(base.tokenizer, base.config.lm_shape[0]).to_bytes()}
        self.adapter = Adapter("lyrics", base.config.language, fingerprint(self.source), changes, assets)
        base = self._untrained()
        if not self.settings.full:
            kept = ["cues"] if base.cues else None
            config = lora_config(base.lm, self.settings.rank, "language_model.", modules_to_save=kept)
            self.model = lora.attach(self.adapter, base, config)
            self.head = self.model.get_base_model()
        else:
            self.model = self.head = base
        return census

    def _config(self) -> LyricConfig:
        settings, config = self.settings, super()._config()
        own: dict[str, Any] = {
            "language_model": settings.base,
            "lora_rank": settings.rank,
            "tuning": "full" if settings.full else "lora",
        }
        if fixed := own.keys() & self.recipe.model.keys():
            raise MmsongError(f"model.{min(fixed)} is not this recipe's. Set task.base, task.rank or task.full.")
        defaults: dict[str, Any] = {"music": "none", "deep_cues": 2}
        return replace(config, **own, **{key: x for key, x in defaults.items() if key not in self.recipe.model})

    def _base(self, changes: dict[str, object]) -> LyricModel:
        base = LyricModel.from_pretrained(self.source)
        base.config.update(changes)
        return base

    def _untrained(self) -> LyricModel:
        """Return the base with the new language's words, and without its biases for the old classes of tokens."""
        if not self.adapter:
            return super()._untrained()
        base = self._base(self.adapter.config)
        base.assets |= self.adapter.assets
        if base.cues:
            nn.init.zeros_(base.cues.output.weight)
        return base.adaptable()

    def export(self, folder: Path) -> None:
        """Save the adapter with a copy of its base. From here on `model` is what a user of that folder gets."""
        if self.settings.full or not self.adapter:
            super().export(folder)
        else:
            self.adapter.assets.update(self._take_ranker())
            saved = lora.save(self.adapter, self.model, folder, self.source)
            self.model = self.head = LyricModel.from_adapter(saved).to(self.head.device)


def _is_lyric_model(source: str) -> bool:
    try:
        stored = json.loads((find(source, ["config.json"]) / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise MmsongError(f"{source}: its config.json cannot be read. Give a model's folder as task.base.") from error
    return isinstance(stored, dict) and stored.get("model_type") == LyricConfig.model_type
