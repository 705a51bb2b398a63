"""The lyric network: a causal language model, the frozen shared encoder, and the conditioner that joins the two."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from mmsong.encoder import EncoderConfig, EncoderNetwork
from mmsong.errors import MmsongError
from mmsong.generation import Adapter
from mmsong.lyrics import base_lm, inputs
from mmsong.lyrics.base_lm import TOKENIZER
from mmsong.lyrics.config import LyricConfig
from mmsong.lyrics.inputs import AROUND, FEATURES, IGNORED, MAX_LEFT, Floats, Passage, Phrase
from mmsong.lyrics.lexicon import LEXICON_FILE, Lexicon
from mmsong.lyrics.ranker import RANKER_FILE, Ranker
from mmsong.lyrics.tokenizer import LyricTokenizer
from mmsong.modeling.network import Network, loading
from mmsong.song import Song
from mmsong.tokenizers import octuple

_WINDOW, _PREFIX, _BATCH = 126, 512, 32
"""The most notes that the encoder reads around a line, the notes that the MLG report reads, and windows in a batch."""
CLASSES = 128
"""Tokens fall into this many classes, by the syllables, stress and tone of their words."""
_HIDDEN, _STATE = 256, 8
_GAIN = 4.0
"""The biases start at zero and must reach several nats in a short run."""


class MelodyConditioner(nn.Module):
    """Maps each cue (see `inputs`) to a vector and to a bias on the logits of each class of tokens.

    The vector is added to the token's embedding, so the melody uses no context length. With `deep_cues`, it has a
    further part for each of that many layers (see `base_lm.read`).
    """

    def __init__(self, state_width: int | None, lm_width: int) -> None:
        super().__init__()
        self.left = nn.Embedding(MAX_LEFT + 1, _HIDDEN)
        if state_width:
            self.state = nn.Linear(state_width, _STATE)
            self.music = nn.Linear(len(AROUND) * (FEATURES + _STATE), _HIDDEN, bias=False)
        self.mix = nn.Linear(_HIDDEN, _HIDDEN)
        self.input = nn.Linear(_HIDDEN, lm_width, bias=False)
        self.output = nn.Linear(_HIDDEN, CLASSES, bias=False)

    def start(self) -> None:
        """Initialise the weights for training, so that the output is zero."""
        for layer in self.children():
            layer.reset_parameters()  # type: ignore[operator]
        if hasattr(self, "music"):
            nn.init.normal_(self.music.weight, std=0.15)
        nn.init.zeros_(self.input.weight)
        nn.init.zeros_(self.output.weight)

    def forward(self, slots: Tensor, around: Tensor, left: Tensor) -> Tensor:
        """Return (1 + cues, width + `CLASSES`) for `inputs.describe`. The first row is zero, for the prompt."""
        hidden = self.left(left)
        if len(slots) and hasattr(self, "music"):
            states = self.state(functional.dropout(slots[:, FEATURES:], 0.3, self.training))
            table = functional.pad(torch.cat([slots[:, :FEATURES], states / 2], 1), (0, 0, 1, 0))
            hidden = hidden + self.music(table[around].flatten(1))
        hidden = functional.gelu(hidden)
        hidden = (hidden + functional.gelu(self.mix(hidden))) * _HIDDEN**-0.5
        return functional.pad(torch.cat([self.input(hidden), _GAIN * self.output(hidden)], 1), (0, 0, 1, 0))


class LyricNetwork(Network):
    """The lyric network. Its language model loads on first use, unless it is a fully tuned `LyricModel`'s own."""

    config_class, model_name = LyricConfig, "mmsong.lyrics.model:LyricModel"
    config: LyricConfig

    def __init__(self, config: LyricConfig) -> None:
        super().__init__(config)
        config.check()
        self.asset_names = (LEXICON_FILE, TOKENIZER) if config.tuning == "full" else (LEXICON_FILE,)
        width, rank = config.lm_shape[1], config.lora_rank
        self.encoder = EncoderNetwork(EncoderConfig(**config.encoder)).requires_grad_(False) if config.encoder else None
        state_width = self.encoder.config.hidden_size if self.encoder else 0
        self.cue_width, heard = width * (1 + config.deep_cues), state_width if config.music == "cues" else None
        self.cues = MelodyConditioner(heard, self.cue_width) if config.counts else None
        self.projection = nn.Linear(state_width, width) if config.music == "prefix" else None
        self._short_head: list[Tensor] = []
        self._frozen_in_bf16 = False
        self.place = nn.Buffer(torch.zeros(0), persistent=False)
        self.lora = nn.ModuleDict(
            {
                name.replace(".", "-"): nn.ModuleList([nn.Linear(n, rank, bias=False), nn.Linear(rank, m, bias=False)])
                for name, (m, n) in config.lora_shapes.items()
            }
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Load a model's folder, with its ranker if it has one. Only transformers can load a fully tuned model."""
        with loading(folder):
            full = cls.config_class.read(folder).lm_config
        return resolve_name(cls.model_name).from_pretrained(folder) if full else super().load(folder)._with_ranker()

    def _with_ranker(self) -> Self:
        if (path := Path(self.name_or_path, RANKER_FILE)).exists():
            self.assets[RANKER_FILE] = path.read_bytes()
        return self

    def _merged(self, adapter: Adapter) -> Self:
        """Merge through peft, even if the adapter is shipped, since it changes the language model."""
        model = self.as_model()
        return super()._merged(adapter) if model is self else model._merged(adapter)

    @cached_property
    def lm(self) -> Any:
        """The language model, computing with this model's LoRA weights."""
        return self.language_model if self.config.lm_config else self._with_lora(self._load())

    def merged_lm(self) -> Any:
        """Return a copy of the language model with the LoRA weights merged in."""
        if self.config.lm_config:
            return deepcopy(self.lm).eval()
        lm = self._load().to(self.device).requires_grad_(False)
        for name in self._lora_pairs():
            layer = lm.get_submodule(name)
            weight = layer.weight if isinstance(layer, nn.Linear) else layer.weight.T
            weight.copy_(self.merged_weight(name, weight))
        return lm

    @torch.no_grad()
    def merged_weight(self, name: str, weight: Tensor) -> Tensor:
        """Return the weight (outputs, inputs) of a layer of the language model in fp32, with any LoRA merged in."""
        if (key := name.replace(".", "-")) not in self.lora:
            return weight.float()
        down, up = (layer.weight.float() for layer in cast(Any, self.lora[key]))
        if weight.shape != (len(up), down.shape[1]):
            raise self._other_model()
        return weight.to(torch.float32, copy=True).addmm_(up, down, alpha=base_lm.LORA_SCALE)

    @property
    def device(self) -> torch.device:
        """The device, which is kept in a buffer because an untrained model has no parameters."""
        return self.place.device

    @cached_property
    def tokenizer(self) -> LyricTokenizer:
        """The language model's tokenizer."""
        return LyricTokenizer(self._tokenizer_file(), self.config.language)

    @cached_property
    def lexicon(self) -> Lexicon:
        """The words that the model may write."""
        return Lexicon.from_bytes(self.assets[LEXICON_FILE])

    @cached_property
    def ranker(self) -> Ranker | None:
        """The learned ranker, if one was fitted for the model's language."""
        ranker = Ranker.from_bytes(self.assets[RANKER_FILE]) if RANKER_FILE in self.assets else None
        return ranker if ranker and ranker.language == self.config.language else None

    def train(self, mode: bool = True) -> Self:
        """Set the training mode, and keep dropout off in the frozen encoder."""
        super().train(mode)
        if self.encoder:
            self.encoder.eval()
        return self

    def phrases(self, song: Song) -> list[Phrase]:
        """Describe the melody of each line of a song."""
        if not self.encoder or self.config.music != "cues":
            return inputs.phrases(song)
        return inputs.phrases(song, self._encode, min(_WINDOW, self.encoder.config.max_positions - 2))

    def prefix(self, song: Song) -> Floats | None:
        """Return the encoder's states of the song's first notes, if this is the MLG report's model."""
        if not (self.encoder and self.projection):
            return None
        windows = octuple.windows(octuple.encode(song).values[:_PREFIX], self.encoder.config.max_positions - 2)
        return np.vstack([states[1:-1] for states in self._encode([window.ids for window in windows])])

    def passage(self, song: Song, music: Song | None) -> Passage:
        """Encode a song's words on `music`, which has as many slots in each line, or with only their counts."""
        slots = [len(line.syllables) for line in song.lines]
        if music is not None and (not music.has_melody or [len(line.syllables) for line in music.lines] != slots):
            raise MmsongError("the music must be a melody with as many lines as the words, and as many slots in each.")
        phrases = self.phrases(music) if music else [Phrase.silent(count) for count in slots]
        prompt, headings = self.config.prompt(song.style, song.metadata.get("topic")), self.config.headings_of(song)
        lines = [self.tokenizer.line(line.text, heading) for line, heading in zip(song.lines, headings, strict=True)]
        return Passage(self.tokenizer.ids(prompt), lines, phrases, self.prefix(music) if music else None)

    def examples(self, song: Song) -> list[Passage]:
        """Turn a song into passages for `collate`, in which each line is scored once."""
        return inputs.split(self.passage(song, song if song.has_melody else None), self.config.context)

    def collate(self, passages: Sequence[Passage]) -> dict[str, Tensor]:
        """Collate passages into the arguments of `forward`, on the model's device."""
        # Attention costs the most in a row that is much longer than the model is wide.
        arrays = inputs.collate(passages, self.config.lm_shape[1], self.tokenizer.hint)
        return {name: torch.tensor(array, device=self.device) for name, array in arrays.items()}

    def cue_table(self, slots: Tensor, around: Tensor, left: Tensor) -> tuple[Tensor, Tensor]:
        """Return what each cue adds to the input, and to the logits of each class. Row 0 adds nothing."""
        width = self.cue_width
        table = self.cues(slots, around, left) if self.cues else slots.new_zeros(1 + len(left), width + CLASSES)
        return table[:, :width], table[:, width:]

    def embed(self, lm: Any, ids: Tensor, prefix: Tensor) -> Tensor:
        """Embed the ids from `inputs.collate`, without their cues."""
        vectors = lm.get_input_embeddings()(ids.clamp(min=0))
        if self.projection and len(prefix):
            vectors = vectors.masked_scatter((ids < 0)[..., None], self.projection(prefix).to(vectors.dtype))
        return vectors

    def forward(
        self, input_ids: Tensor, positions: Tensor, cue_rows: Tensor, labels: Tensor, prefix: Tensor, **tunes: Tensor
    ) -> Any:
        """Return the mean loss of a batch from `collate`, and the logits of its labelled positions only."""
        logits, targets, _ = self.predict(input_ids, positions, cue_rows, labels, prefix, None, (), **tunes)
        loss: Any = functional.cross_entropy(logits.float(), targets)
        return type(self).output_class(loss=loss, logits=logits)

    def predict(
        self,
        input_ids: Tensor,
        positions: Tensor,
        cue_rows: Tensor,
        labels: Tensor,
        prefix: Tensor,
        branches: Tensor | None,
        depths: Sequence[float],
        **tunes: Tensor,
    ) -> tuple[Any, Tensor, list[Tensor]]:
        """Return the logits of a batch's labelled positions, their targets among those, and the states at `depths`.

        A token sees only the earlier ones of its passage that have its own number in `branches`, or 0.
        """
        lm = self.lm if self.lm.device == self.device else self.lm.to(self.device)
        cues, biases = self.cue_table(**tunes)
        passage, scored = (positions == 0).cumsum(1), labels != IGNORED
        seen = (passage[:, :, None] == passage[:, None]).tril()
        if branches is not None:
            seen &= (branches[:, :, None] == branches[:, None]) | (branches[:, None] == 0)
            positions = seen.sum(-1) - 1
        with torch.autocast(self.device.type, torch.bfloat16) if self._frozen_in_bf16 else nullcontext():
            vectors = self.embed(lm, input_ids, prefix)
            last, *inner = base_lm.read(lm, vectors, cues[cue_rows], positions, seen, depths=depths)
        head, states, targets = lm.get_output_embeddings(), last[scored], labels[scored]
        if self.training and self._short_head:
            tokens, weight, membership = self._short_head = [x.to(self.device) for x in self._short_head]
            bias, targets = None if head.bias is None else head.bias[tokens], torch.searchsorted(tokens, targets)
        else:  # GPT-2's logits all lie near -100, where bfloat16 is coarse.
            weight = base_lm.centred(lm, head.weight) if torch.is_autocast_enabled(self.device.type) else head.weight
            bias, membership = head.bias, self._membership.to(self.device)
        logits: Any = base_lm.logits(lm, functional.linear(states.to(weight.dtype), weight, bias))
        if self.cues:
            logits = logits + biases[cue_rows[scored]] @ membership
        return logits, targets, inner

    def prepare_training(self, tokens: Collection[int], *, bf16: bool) -> None:
        """Speed up training on a frozen language model: compute logits only for `tokens`, which must cover the labels.

        With `bf16`, its linear layers are kept in bfloat16 from here on. Evaluation still has every logit.
        """
        if (weight := self.lm.get_output_embeddings().weight).requires_grad:
            return
        kept = torch.tensor(sorted(token for token in tokens if token < len(weight)))
        short = base_lm.centred(self.lm, weight[kept]).to(torch.bfloat16 if bf16 else weight.dtype)
        self._short_head, self._frozen_in_bf16 = [kept, short, self._membership[:, kept]], bf16
        for name, layer in self.lm.named_modules() if bf16 else ():
            if name.endswith(".base_layer"):
                layer.bfloat16()
            elif hasattr(layer, "cast_input_dtype_enabled"):
                layer.cast_input_dtype_enabled = False  # peft would cast every input to fp32, and autocast back.

    @cached_property
    def _membership(self) -> Tensor:
        """(classes, tokens). A product with it is quicker to differentiate than a lookup."""
        return (torch.arange(CLASSES)[:, None] == torch.tensor(self.lexicon.classes)).float()

    def _tokenizer_file(self) -> bytes:
        return self.assets.get(TOKENIZER) or (base_lm.fetch(str(self.config.language_model)) / TOKENIZER).read_bytes()

    def _lora_pairs(self) -> dict[str, Any]:
        return {name.replace("-", "."): pair for name, pair in self.lora.items()}

    def _load(self) -> Any:
        config, lm = self.config, base_lm.load_model(str(self.config.language_model))
        if list(lm.get_input_embeddings().weight.shape) != config.lm_shape or (
            config.lora_shapes and base_lm.lora_shapes(lm) != config.lora_shapes
        ):
            raise self._other_model()
        return lm

    def _other_model(self) -> MmsongError:
        return MmsongError(
            f"{self.config.language_model} is not the language model that these weights were trained on. "
            "Correct language_model in the model's config.json."
        )

    def _with_lora(self, lm: Any) -> Any:
        """Inject peft's LoRA layers, which then use this model's weights."""
        lm.requires_grad_(False)
        if pairs := self._lora_pairs():
            from peft import LoraModel

            with torch.random.fork_rng([]):
                LoraModel(lm, base_lm.lora_config(lm, self.config.lora_rank), "default")
            for name, (down, up) in pairs.items():
                layer = lm.get_submodule(name)
                layer.lora_A["default"], layer.lora_B["default"] = down, up
        return lm.eval()

    @torch.no_grad()
    def _encode(self, windows: Sequence[octuple.Integers]) -> list[Floats]:
        encoder, states = cast(EncoderNetwork, self.encoder), list[Floats]()
        for start in range(0, len(windows), _BATCH):
            batch = [torch.from_numpy(window) for window in windows[start : start + _BATCH]]
            found = encoder(pad_sequence(batch, True, octuple.PAD).to(self.device)).last_hidden_state.half().cpu()
            states += [row[: len(window)].numpy() for row, window in zip(found, batch, strict=True)]
        return states
