"""The lyric network as a transformers model, and the ways to make a new one."""

from copy import deepcopy
from typing import Any, Self

from torch import nn
from transformers import AutoConfig, AutoModel
from transformers.modeling_outputs import CausalLMOutput

from mmsong.encoder import EncoderNetwork
from mmsong.generation import Source
from mmsong.lyrics import base_lm
from mmsong.lyrics.base_lm import TOKENIZER
from mmsong.lyrics.config import LyricConfig
from mmsong.lyrics.lexicon import LEXICON_FILE
from mmsong.lyrics.network import LyricNetwork
from mmsong.lyrics.tokenizer import LyricTokenizer
from mmsong.modeling import MmsongConfig, MmsongModel


class HfLyricConfig(LyricConfig, MmsongConfig):
    """`LyricConfig` as a transformers config."""


class LyricModel(LyricNetwork, MmsongModel):
    """`LyricNetwork` as a `PreTrainedModel`. With full tuning it holds and saves its language model."""

    config_class, output_class = HfLyricConfig, CausalLMOutput
    config: HfLyricConfig

    def __init__(self, config: LyricConfig, language_model: Any = None) -> None:
        super().__init__(config)
        if config.lm_config and language_model is None:
            self.language_model = base_lm.build_model(config.lm_config)
        self.post_init()
        if language_model is not None:
            self.language_model = language_model
            self.all_tied_weights_keys = self.get_expanded_tied_weights_keys(all_submodels=True)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Source, *args: Any, **kwargs: Any) -> Self:  # type: ignore[override]
        """Load a folder or a hub id, with its ranker if it has one."""
        loaded: Any = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        (loaded[0] if isinstance(loaded, tuple) else loaded)._with_ranker()
        return loaded

    @classmethod
    def create(cls, config: LyricConfig, encoder: EncoderNetwork | None = None, tokenizer: bytes = b"") -> Self:
        """Make a model to train, which starts out equal to its language model and has no lexicon yet.

        If the config names no language model, a new GPT-2 of its `size` is made for the `tokenizer` file.
        """
        config.check()
        if config.language_model:
            lm = base_lm.load_model(config.language_model)
            base_lm.check(lm, config.language_model)
            tokenizer = (base_lm.fetch(config.language_model) / TOKENIZER).read_bytes()
        else:
            size = LyricTokenizer(tokenizer, config.language).base.get_vocab_size()
            ids = {"vocab_size": size, "bos_token_id": 0, "eos_token_id": 0}
            lm = base_lm.build_model({"model_type": "gpt2", **config.size, **ids})
        full = config.tuning == "full"
        config.encoder = encoder.config.own_settings() if encoder and config.music != "none" else None
        config.lm_shape = list(lm.get_input_embeddings().weight.shape)
        config.lm_config = lm.config.to_diff_dict() if full else None
        config.lora_shapes = base_lm.lora_shapes(lm) if config.tuning == "lora" else {}
        model = cls(config, lm if full else None)
        if full:
            model.assets[TOKENIZER] = tokenizer
        elif config.lora_shapes:
            vars(model)["lm"] = model._with_lora(lm)  # Setting the attribute would make it a submodule.
        if model.encoder and encoder:
            model.encoder.load_state_dict(encoder.state_dict())
        if model.cues:
            model.cues.start()
        for down, up in model._lora_pairs().values():
            down.reset_parameters()
            nn.init.zeros_(up.weight)
        return model

    def adaptable(self) -> Self:
        """Return an equal model that holds its language model, so that an adapter can reach all its layers."""
        config, lm = deepcopy(self.config), self.merged_lm()
        config.update({"tuning": "full", "lora_shapes": {}, "lm_config": lm.config.to_diff_dict()})
        model = type(self)(config, lm).to(self.device)
        model.load_state_dict(self.state_dict(), strict=False)
        model.assets = {**self.assets, TOKENIZER: self._tokenizer_file()}
        return model.eval()

    def untrained(self, language_model: str | None = None) -> Self:
        """Return an untuned language model (by default this one's) with this model's prompts and words."""
        config = deepcopy(self.config)
        config.language_model = language_model or config.language_model
        tuning = "none" if config.language_model else "full"
        config.update({"tuning": tuning, "music": "none", "counts": False, "hints": False, "headings": {}})
        model = self.create(config, tokenizer=self.assets.get(TOKENIZER, b""))
        model.assets[LEXICON_FILE] = self.assets[LEXICON_FILE]
        model.tokenizer.chat = base_lm.chat_frame(language_model) if language_model else None
        return model.to(self.device).eval()


AutoConfig.register(LyricConfig.model_type, HfLyricConfig)
AutoModel.register(HfLyricConfig, LyricModel)
