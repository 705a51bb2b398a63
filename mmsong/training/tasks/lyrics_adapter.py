"""Teaching a lyric model a new language, with LoRA on its language model and new cues."""

from dataclasses import dataclass
from pathlib import Path

from torch import nn

from mmsong.errors import MmsongError
from mmsong.lyrics import LyricModel
from mmsong.lyrics.lexicon import WORDBOOK
from mmsong.lyrics.model import lora_config
from mmsong.lyrics.shelf import HEAD
from mmsong.modeling import SHIPPED
from mmsong.modeling.adapters import Adapter, fingerprint
from mmsong.training.tasks.lexicon import Census
from mmsong.training.tasks.lyrics import LyricTask, Settings


@dataclass(frozen=True)
class AdapterSettings(Settings):
    """`base` is a lyric model's folder (default: the shipped English one). With `full`, all its weights learn."""

    base: str | None = None
    rank: int = 8
    full: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rank < 1 or self.encoder or self.start_from:
            raise MmsongError("task.rank must be above 0, and an adapter's encoder and start are its task.base's.")


class LyricAdapterTask(LyricTask):
    """The recipe's `model` keys may change the base's prompts, its context and its limit on copying."""

    settings_class = AdapterSettings
    settings: AdapterSettings

    def _prepare(self) -> Census:
        self.config(LyricModel.config_class).check()
        if fixed := set(self.recipe.model) - {"styles", "about", "context", "longest_copy"}:
            raise MmsongError(f"model.{min(fixed)} is the base's. Set only styles, about, context or longest_copy.")
        changes = {**self.recipe.model, "language": self._language()}
        self.source = Path(LyricModel.from_pretrained(self.settings.base or SHIPPED / HEAD).name_or_path)
        base = self._base(changes)
        census = Census(self._songs("train"), base.config)
        assets = {WORDBOOK: census.wordbook(base.speller, base.config.lm_shape[0]).to_bytes()}
        self.adapter = Adapter(HEAD, base.config.language, fingerprint(base), changes, assets)
        base = self._untrained()
        if not self.settings.full:
            kept = ["cues"] if base.cues else None
            lora = lora_config(base.lm, self.settings.rank, "language_model.", modules_to_save=kept)
            self.model = self.adapter.attach(base, lora)
            self.head = self.model.get_base_model()
        else:
            self.model = self.head = base
        return census

    def _base(self, changes: dict[str, object]) -> LyricModel:
        base = LyricModel.from_pretrained(self.source)
        base.config.update(changes)
        return base

    def _untrained(self) -> LyricModel:
        """The base with the new language's words. Its biases were for the old language's classes of tokens."""
        base = self._base(self.adapter.config)
        base.assets |= self.adapter.assets
        if base.cues:
            nn.init.zeros_(base.cues.output.weight)
        return base.adaptable()

    def export(self, folder: Path) -> None:
        """The adapter with a copy of its base. From here on `model` is what a user of that folder gets."""
        if self.settings.full:
            super().export(folder)
        else:
            saved = self.adapter.save(self.model, folder, self.source)
            self.model = self.head = saved.merged(LyricModel).to(self.head.device)
