"""The lyric model: a causal language model, the frozen shared encoder, and what joins the two."""

from copy import deepcopy
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel
from transformers.modeling_outputs import CausalLMOutput
from transformers.pytorch_utils import Conv1D

from mmsong.encoder import EncoderConfig, MusicEncoder
from mmsong.errors import MmsongError
from mmsong.lyrics import base_lm, music
from mmsong.lyrics.base_lm import TOKENIZER
from mmsong.lyrics.config import LyricConfig
from mmsong.lyrics.cues import CLASSES, MelodyConditioner
from mmsong.lyrics.inputs import IGNORED
from mmsong.lyrics.lexicon import WORDBOOK, Lexicon
from mmsong.lyrics.text import LyricTokenizer
from mmsong.modeling import MmsongModel
from mmsong.song import Song

_LORA_SCALE = 2


class LyricModel(MmsongModel):
    """With full tuning the language model is saved with it. Else that loads on first use, and is no submodule."""

    config_class = LyricConfig
    config: LyricConfig

    def __init__(self, config: LyricConfig, language_model: Any = None) -> None:
        super().__init__(config)
        config.check()
        self.asset_names = (WORDBOOK, TOKENIZER) if config.tuning == "full" else (WORDBOOK,)
        width, rank = config.lm_shape[1], config.lora_rank
        self.encoder = MusicEncoder(EncoderConfig(**config.encoder)).requires_grad_(False) if config.encoder else None
        state_width = self.encoder.config.hidden_size if self.encoder else 0
        self.cues = MelodyConditioner(state_width if config.music == "cues" else None, width) if config.counts else None
        self.projection = nn.Linear(state_width, width) if config.music == "prefix" else None
        self.place = nn.Buffer(torch.zeros(0), persistent=False)
        self.lora = nn.ModuleDict(
            {
                name.replace(".", "-"): nn.ModuleList([nn.Linear(n, rank, bias=False), nn.Linear(rank, m, bias=False)])
                for name, (m, n) in config.lora_shapes.items()
            }
        )
        if config.lm_config and language_model is None:
            self.language_model = base_lm.build_model(config.lm_config)
        self.post_init()
        if language_model is not None:
            self.language_model = language_model
            self.all_tied_weights_keys = self.get_expanded_tied_weights_keys(all_submodels=True)

    @classmethod
    def create(cls, config: LyricConfig, encoder: MusicEncoder | None = None, tokenizer: bytes = b"") -> Self:
        """A model to be trained, without its wordbook. It starts out equal to the plain language model.

        If the config names none, that is a new GPT-2 of its `size`, for the `tokenizer` file.
        """
        config.check()
        if config.language_model:
            lm = base_lm.load_model(config.language_model)
            tokenizer = (base_lm.fetch(config.language_model) / TOKENIZER).read_bytes()
        else:
            size = LyricTokenizer(tokenizer, config.language).tokenizer.get_vocab_size()
            ids = {"vocab_size": size, "bos_token_id": 0, "eos_token_id": 0}
            lm = base_lm.build_model({"model_type": "gpt2", **config.size, **ids})
        full = config.tuning == "full"
        config.encoder = encoder.config.own_settings() if encoder and config.music != "none" else None
        config.lm_shape = list(lm.get_input_embeddings().weight.shape)
        config.lm_config = lm.config.to_diff_dict() if full else None
        config.lora_shapes = _shapes(lm) if config.tuning == "lora" else {}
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

    @cached_property
    def lm(self) -> Any:
        """The language model, computing with this model's LoRA weights."""
        return self.language_model if self.config.lm_config else self._with_lora(self._load())

    def merged_lm(self) -> Any:
        """A language model that computes the same without LoRA layers, and shares nothing with this model."""
        if self.config.lm_config:
            return deepcopy(self.language_model).eval()
        lm = self._load().to(self.device)
        layers = base_lm.projections(lm)
        with torch.no_grad():
            for name, (down, up) in self._lora_pairs().items():
                base_lm.matrix(layers[name]).addmm_(up.weight, down.weight, alpha=_LORA_SCALE)
        return lm

    def adaptable(self) -> Self:
        """An equal model that holds its language model, so that an adapter can reach all its layers."""
        config, lm = deepcopy(self.config), self.merged_lm()
        config.update({"tuning": "full", "lora_shapes": {}, "lm_config": lm.config.to_diff_dict()})
        model = type(self)(config, lm).to(self.device)
        model.load_state_dict(self.state_dict(), strict=False)
        model.assets = {**self.assets, TOKENIZER: self._tokenizer_file()}
        return model.eval()

    def untrained(self, language_model: str | None = None) -> Self:
        """A plain language model behind the same methods, with this model's prompts and words. By default, its own."""
        config = deepcopy(self.config)
        config.language_model = language_model or config.language_model
        tuning = "none" if config.language_model else "full"
        config.update({"tuning": tuning, "music": "none", "counts": False, "hints": False})
        model = self.create(config, tokenizer=self.assets.get(TOKENIZER, b""))
        model.assets[WORDBOOK] = self.assets[WORDBOOK]
        return model.to(self.device).eval()

    @property
    def device(self) -> torch.device:
        """Where it computes. An untrained model has no parameters to tell that."""
        return self.place.device

    @property
    def row(self) -> int:
        """The positions in a row of a batch. In one much longer than the model is wide, attention costs the most."""
        return self.config.lm_shape[1]

    @cached_property
    def speller(self) -> LyricTokenizer:
        """Text to the language model's tokens."""
        return LyricTokenizer(self._tokenizer_file(), self.config.language)

    @cached_property
    def wordbook(self) -> Lexicon:
        """What the model knows of its language's words."""
        return Lexicon.from_bytes(self.assets[WORDBOOK])

    def train(self, mode: bool = True) -> Self:
        """The frozen encoder never drops out."""
        super().train(mode)
        if self.encoder:
            self.encoder.eval()
        return self

    def phrases(self, song: Song) -> list[music.Phrase]:
        """The tune of each line of a song that has a melody."""
        return music.phrases(song, self.encoder if self.config.music == "cues" else None)

    def prefix(self, song: Song) -> music.Floats | None:
        """The music that comes before the text, if this is the MLG report's model."""
        return music.opening(song, self.encoder) if self.encoder and self.projection else None

    def cue_table(self, slots: Tensor, around: Tensor, left: Tensor) -> tuple[Tensor, Tensor]:
        """What each cue of `inputs.describe` adds to the input, and to the logits of each class. Row 0 adds nothing."""
        width = self.config.lm_shape[1]
        table = self.cues(slots, around, left) if self.cues else slots.new_zeros(1 + len(left), width + CLASSES)
        return table[:, :width], table[:, width:]

    def embed(self, lm: Any, ids: Tensor, prefix: Tensor) -> Tensor:
        """The input vectors of ids from `inputs.collate`, without their cues."""
        vectors = lm.get_input_embeddings()(ids.clamp(min=0))
        if self.projection and len(prefix):
            vectors = vectors.masked_scatter((ids < 0)[..., None], self.projection(prefix).to(vectors.dtype))
        return vectors

    def forward(
        self, input_ids: Tensor, positions: Tensor, cue_rows: Tensor, labels: Tensor, prefix: Tensor, **tunes: Tensor
    ) -> CausalLMOutput:
        """The mean loss of a batch from `inputs.collate`, and logits for its labelled positions only."""
        lm = self.lm if self.lm.device == self.device else self.lm.to(self.device)
        inputs, biases = self.cue_table(**tunes)
        passage, scored = (positions == 0).cumsum(1), labels != IGNORED
        seen = (passage[:, :, None] == passage[:, None]).tril()
        states = base_lm.read(lm, self.embed(lm, input_ids, prefix) + inputs[cue_rows], positions, seen)
        head = lm.get_output_embeddings()
        # GPT-2's logits all lie near -100, where bfloat16 is coarse. Taking away their mean changes no probability.
        weight = head.weight - head.weight.mean(0) if torch.is_autocast_enabled(self.device.type) else head.weight
        logits: Any = functional.linear(states[scored], weight, head.bias)
        if self.cues:
            logits = logits + biases[cue_rows[scored]] @ self._membership.to(self.device)
        loss: Any = functional.cross_entropy(logits.float(), labels[scored])
        return CausalLMOutput(loss=loss, logits=logits)

    @cached_property
    def _membership(self) -> Tensor:
        """(classes, tokens). A product with it is quicker to differentiate than a lookup."""
        return (torch.arange(CLASSES)[:, None] == torch.tensor(self.wordbook.classes)).float()

    def _tokenizer_file(self) -> bytes:
        return self.assets.get(TOKENIZER) or (base_lm.fetch(str(self.config.language_model)) / TOKENIZER).read_bytes()

    def _lora_pairs(self) -> dict[str, Any]:
        return {name.replace("-", "."): pair for name, pair in self.lora.items()}

    def _load(self) -> Any:
        config, lm = self.config, base_lm.load_model(str(self.config.language_model))
        if list(lm.get_input_embeddings().weight.shape) != config.lm_shape or (
            config.lora_shapes and _shapes(lm) != config.lora_shapes
        ):
            raise MmsongError(
                f"{config.language_model} is not the language model that these weights were trained on. "
                "Correct language_model in the model's config.json."
            )
        return lm

    def _with_lora(self, lm: Any) -> Any:
        lm.requires_grad_(False)
        if pairs := self._lora_pairs():
            from peft import inject_adapter_in_model

            inject_adapter_in_model(lora_config(lm, self.config.lora_rank), lm)
            for name, (down, up) in pairs.items():
                layer = lm.get_submodule(name)
                layer.lora_A["default"], layer.lora_B["default"] = down, up
        return lm.eval()


def lora_config(lm: Any, rank: int, under: str = "", **more: Any) -> Any:
    """peft's config for LoRA on every projection of a language model, which may lie `under` a name in another."""
    from peft import LoraConfig

    layers = base_lm.projections(lm)
    transposed = any(isinstance(layer, Conv1D) for layer in layers.values())
    targets = [under + name for name in layers]
    return LoraConfig(r=rank, lora_alpha=_LORA_SCALE * rank, target_modules=targets, fan_in_fan_out=transposed, **more)


def _shapes(lm: Any) -> dict[str, list[int]]:
    return {name: list(base_lm.matrix(layer).shape) for name, layer in base_lm.projections(lm).items()}


AutoConfig.register(LyricConfig.model_type, LyricConfig)
AutoModel.register(LyricConfig, LyricModel)
