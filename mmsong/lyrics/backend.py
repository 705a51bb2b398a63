"""The forward pass for decoding: a quantised language model, and a KV cache that its hypotheses share."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import DynamicCache

from mmsong.errors import MmsongError
from mmsong.lyrics import base_lm
from mmsong.lyrics.inputs import Passage, Phrase
from mmsong.lyrics.model import LyricModel
from mmsong.modeling.quantization import quantize_int8

_MORE_SLOTS = 5


def uniform(seed: int) -> Callable[[int], np.ndarray]:
    """Return a seeded function that draws random numbers from 0 to 1."""
    generator = torch.Generator().manual_seed(seed)
    return lambda count: torch.rand(count, generator=generator).numpy()


class Backend:
    """A model's language model, ready for inference.

    With `tokens`, it is an int8 copy that has logits for those ids only. Without them it is the model's own.
    """

    def __init__(self, model: LyricModel, tokens: np.ndarray | None = None) -> None:
        self.model, self.lm = model, model.lm if tokens is None else model.merged_lm()
        self.head, kept = self.lm.get_output_embeddings(), slice(None) if tokens is None else torch.from_numpy(tokens)
        classes = model.lexicon.classes if model.cues else np.zeros(model.config.lm_shape[0])
        self.classes = torch.tensor(classes)[kept].long()
        if tokens is not None:
            weight, bias, head = self.head.weight.detach()[kept], self.head.bias, nn.Linear(1, 1)
            head.weight = nn.Parameter(weight - weight.mean(0))  # Centred logits round better.
            head.bias = None if bias is None else nn.Parameter(bias.detach()[kept])  # type: ignore[assignment]
            self.head = quantize_int8(nn.ModuleDict({"lm_head": head}))["lm_head"]
            quantize_int8(self.lm.base_model)

    def embeddings(self, ids: np.ndarray) -> np.ndarray:
        """Return the input embeddings of some tokens."""
        return self.lm.get_input_embeddings().weight.detach()[torch.from_numpy(ids)].float().cpu().numpy()

    def log_probs(self, states: Tensor, biases: Tensor) -> np.ndarray:
        """Return the next token's log-probabilities, from last hidden states and their cues' biases by class."""
        return (self.head(states).float().cpu() + biases.cpu()[:, self.classes]).log_softmax(-1).numpy()


class TreeKVCache:
    """Runs several continuations (branches) of one text (the trunk) in a single sequence.

    The attention mask lets a branch see the trunk and its own tokens, so the trunk is cached once and forking a
    branch is free. Methods return the next token's log-probabilities. `decoded` counts the tokens of the branches.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend, self.model, self.lm, self.cache = backend, backend.model, backend.lm, DynamicCache()
        self.trunk = torch.zeros(0, self.model.config.lm_shape[1], device=self.model.device)
        self.decoded = 0

    @torch.no_grad()
    def start(self, passage: Passage) -> np.ndarray:
        """Make a passage the trunk, and drop all branches. What it shares with the last trunk is not read again."""
        batch = self.model.collate([passage])
        inputs, biases = self.model.cue_table(batch["slots"], batch["around"], batch["left"])
        rows = [*range(-len(passage.phrases[-1]) - 1, 0), 0]
        self.inputs, self.biases = inputs[rows], biases[rows]  # By the last line's sung syllables. Row -1 is no cue.
        vectors = (self.model.embed(self.lm, batch["input_ids"], batch["prefix"]) + inputs[batch["cue_rows"]])[0]
        both = min(len(self.trunk), len(vectors) - 1)
        shared = int(torch.isclose(self.trunk[:both], vectors[:both], atol=1e-5).all(1).cumprod(0).sum())
        if not shared:
            self.cache = DynamicCache()
        elif extra := self.cache.get_seq_length() - shared:
            self.cache.crop(-extra)
        self.trunk, self.position = vectors, len(vectors)
        places = torch.arange(len(vectors), device=vectors.device)
        self.seen = torch.ones(1, len(vectors), dtype=torch.bool, device=vectors.device)
        states = self._read(vectors[shared:], places[shared:], places[shared:, None] >= places)
        return self.backend.log_probs(states[-1:], biases[batch["cue_rows"][0, -1:]])

    @torch.no_grad()
    def grow(self, parents: Sequence[int], ids: Sequence[int], sung: Sequence[int] | None = None) -> np.ndarray:
        """Extend each of `parents`, which are branches of the last call, by a token. `sung` picks the tokens' cues."""
        device, cues = self.trunk.device, list(sung or [-1] * len(ids))
        vectors = self.lm.get_input_embeddings()(torch.tensor(ids, device=device)) + self.inputs[cues]
        self.seen = functional.pad(self.seen[list(parents)], (0, len(ids)))
        self.seen[:, -len(ids) :].fill_diagonal_(True)
        self.position, self.decoded = self.position + 1, self.decoded + len(ids)
        states = self._read(vectors, torch.full((len(ids),), self.position - 1, device=device), self.seen)
        return self.backend.log_probs(states, self.biases[cues])

    @torch.no_grad()
    def read_lines(self, rows: Sequence[list[int]], sung: Sequence[list[int]]) -> list[np.ndarray]:
        """Read whole branches in one pass, straight after `start`, with a result for every token of each.

        The last token's cue says that the line has more slots, so its result shows whether the line would pause anyway.
        """
        device, sizes = self.trunk.device, torch.tensor([len(row) for row in rows])
        cues, biases, ends = self.inputs[list(chain(*sung))], self.biases[list(chain(*sung))], sizes.cumsum(0) - 1
        unfinished = self.model.collate([Passage([0], [self.model.tokenizer.line("")], [Phrase.silent(_MORE_SLOTS)])])
        cues[ends], biases[ends] = self.model.cue_table(*(unfinished[x] for x in ("slots", "around", "left")))[0][1], 0
        vectors = self.lm.get_input_embeddings()(torch.tensor(list(chain(*rows)), device=device)) + cues
        owners = torch.repeat_interleave(sizes).to(device)
        seen = functional.pad((owners[:, None] == owners).tril(), (self.position, 0), value=True)
        positions = seen.sum(1) - 1
        self.position = int(positions.max()) + 1
        return np.split(self.backend.log_probs(self._read(vectors, positions, seen), biases), ends[:-1].numpy() + 1)

    def _read(self, vectors: Tensor, positions: Tensor, seen: Tensor) -> Tensor:
        if self.position > (limit := self.lm.config.max_position_embeddings):
            raise MmsongError(
                f"the text is longer than the {limit} tokens that the language model reads. "
                "Shorten `about=` or `start=`, or lower `context` in the model's config."
            )
        return base_lm.read(self.lm, vectors[None], positions[None], seen[None], self.cache)[0]
