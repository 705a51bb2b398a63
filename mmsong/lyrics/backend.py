"""The forward pass for decoding: a quantised language model, and a KV cache that its hypotheses share."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mmsong.errors import MmsongError
from mmsong.lyrics import base_lm, int8_lm
from mmsong.lyrics.inputs import Passage, Phrase
from mmsong.lyrics.masked_lm import is_masked
from mmsong.lyrics.network import LyricNetwork
from mmsong.lyrics.ranker import DEPTHS, Reading
from mmsong.modeling.quantization import Int8Linear, has_int8, quantize_int8
from mmsong.modeling.threads import one_torch_thread

Method = TypeVar("Method", bound=Callable[..., Any])

_MORE_SLOTS = 5


class Backend:
    """A model's language model, ready for inference.

    With `tokens`, it is an int8 copy that has logits for those ids only. Without them it has every logit, and is
    the model's own unless `lm` gives such a copy.
    """

    def __init__(self, model: LyricNetwork, tokens: np.ndarray | None = None, lm: Any = None) -> None:
        self.model, self.lm = model, lm or (model.lm.to(model.device) if tokens is None else _int8_copy(model))
        self.tokens = np.arange(model.config.lm_shape[0]) if tokens is None else tokens
        self.classes = (model.lexicon.classes[self.tokens] if model.cues else 0 * self.tokens).astype(np.intp)
        self.head, own = self.lm.get_output_embeddings(), isinstance(self.lm, int8_lm.Int8LM)
        if tokens is not None:
            weight = base_lm.centred(self.lm, self.head.weight.detach()[tokens].float())
            bias = None if self.head.bias is None else self.head.bias.detach()[tokens].float()
            # A few features of GPT-2's last state are hundreds of times the rest, which is too much even when rotated.
            in_fp32 = partial(functional.linear, weight=weight, bias=bias)
            self.head = Int8Linear(weight, bias, rotated=True) if own else in_fp32
        self.new_cache: Any = partial(int8_lm.KVCache, self.lm) if own else base_lm.new_cache
        self.is_int8 = (lm is not None or tokens is not None) and model.device.type == "cpu" and has_int8()

    def log_probs(self, states: Tensor, biases: Tensor) -> np.ndarray:
        """Return the next token's log-probabilities, from last hidden states and their cues' biases by class."""
        logits = base_lm.logits(self.lm, self.head(states).float()).cpu()
        logits += torch.from_numpy(biases.float().cpu().numpy().take(self.classes, 1, mode="wrap"))  # torch is slower.
        return logits.log_softmax(-1).numpy()


def _int8_copy(model: LyricNetwork) -> Any:
    """Return the language model with its LoRA merged, and in int8 where that is possible but for its output layer."""
    if own := int8_lm.load(model, DEPTHS):
        return own
    lm = model.merged_lm()
    quantize_int8(lm.base_model, rotated=True)
    return lm


def _decoding(method: Method) -> Method:
    """Run a method without gradients. In int8 torch gets one thread, lest others spin while ONNX Runtime's work."""

    @wraps(method)
    def run(tree: "TreeKVCache", *arguments: Any, **keywords: Any) -> Any:
        with torch.no_grad(), one_torch_thread() if tree.backend.is_int8 else nullcontext():
            return method(tree, *arguments, **keywords)

    return cast(Method, run)


class TreeKVCache:
    """Runs several continuations (branches) of one text (the trunk) in a single sequence.

    The attention mask lets a branch see the trunk and its own tokens, so the trunk is cached once and forking a
    branch is free. Methods return the next token's log-probabilities. `decoded` counts the tokens of the branches.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend, self.model, self.lm, self.cache = backend, backend.model, backend.lm, backend.new_cache()
        self.trunk = torch.zeros(0, self.model.config.lm_shape[1], device=self.model.device)
        self.decoded = 0

    @_decoding
    def start(self, passage: Passage) -> np.ndarray:
        """Make a passage the trunk, and drop all branches. What it shares with the last trunk is not read again."""
        batch = self.model.collate([passage])
        inputs, biases = self.model.cue_table(batch["slots"], batch["around"], batch["left"])
        rows = [*range(-len(passage.phrases[-1]) - 1, 0), 0]
        self.inputs, self.biases = inputs[rows], biases[rows]  # By the last line's sung syllables. Row -1 is no cue.
        vectors = self.model.embed(self.lm, batch["input_ids"], batch["prefix"])[0]
        cues, both = inputs[batch["cue_rows"][0]], min(len(self.trunk), len(vectors) - 1)
        trunk = vectors + cues[:, : vectors.shape[1]]
        shared = int(torch.isclose(self.trunk[:both], trunk[:both], atol=1e-5).all(1).cumprod(0).sum())
        if not shared:
            self.cache = self.backend.new_cache()
        elif extra := self.cache.get_seq_length() - shared * (1 + is_masked(self.lm)):
            self.cache.crop(-extra)
        self.trunk, self.position = trunk, len(vectors)
        places = torch.arange(len(vectors), device=vectors.device)
        self.seen = torch.ones(1, len(vectors), dtype=torch.bool, device=vectors.device)
        states = self._read(vectors[shared:], cues[shared:], places[shared:], places[shared:, None] >= places)[0]
        return self.backend.log_probs(states[-1:], biases[batch["cue_rows"][0, -1:]])

    @_decoding
    def grow(self, parents: Sequence[int], ids: Sequence[int], sung: Sequence[int] | None = None) -> np.ndarray:
        """Extend each of `parents`, which are branches of the last call, by a token. `sung` picks the tokens' cues."""
        cues = list(sung or [-1] * len(ids))
        self.seen = functional.pad(self.seen[list(parents)], (0, len(ids)))
        self.seen[:, -len(ids) :].fill_diagonal_(True)
        self.position, self.decoded = self.position + 1, self.decoded + len(ids)
        positions = torch.full((len(ids),), self.position - 1, device=self.trunk.device)
        states = self._read(self._embed(ids), self.inputs[cues], positions, self.seen)[0]
        return self.backend.log_probs(states, self.biases[cues])

    @_decoding
    def read_lines(
        self, passage: Passage, rows: Sequence[list[int]], sung: Sequence[list[int]], *, unfinished: bool = False
    ) -> list[np.ndarray]:
        """Read whole branches of a passage in one pass. Each has a result before its first token, and after each.

        With `unfinished`, the last token's cue says that the line has more slots, so its result shows whether the line
        would pause there anyway.
        """
        first, slots = self.start(passage), len(passage.phrases[-1])
        counts, inputs, biases = [[min(count, slots) for count in row] for row in sung], self.inputs, self.biases
        if unfinished:
            more = self.model.collate([Passage([0], [self.model.tokenizer.line("")], [Phrase.silent(_MORE_SLOTS)])])
            cue = self.model.cue_table(more["slots"], more["around"], more["left"])[0][1:2]
            inputs, biases = torch.cat([inputs[:-1], cue, inputs[-1:]]), functional.pad(biases, (0, 0, 0, 1))
            counts = [[*row[:-1], slots + 1] for row in counts]
        ids, cues, paths = _shared_prefixes(rows, counts)
        later = self.backend.log_probs(self._read_paths(ids, inputs[cues], paths)[0], biases[cues])
        return [np.vstack([first, later[path]]) for path in paths]

    @_decoding
    def read_plainly(self, passage: Passage, rows: Sequence[list[int]]) -> list[Reading]:
        """Read whole branches with no cues, for the ranker. A token without a logit here counts as certain."""
        first, readings = self.start(replace(passage, cued=False)), []
        ids, none, paths = _shared_prefixes(rows, [[-1] * len(row) for row in rows])
        last, *inner = self._read_paths(ids, self.inputs[none], paths, DEPTHS)
        later, states = self.backend.log_probs(last, self.biases[none]), torch.stack(inner).cpu().numpy()
        for row, path in zip(rows, paths, strict=True):
            places = self.backend.tokens.searchsorted(row).clip(max=len(self.backend.tokens) - 1)
            own = np.append(first[0, places[0]], later[path[:-1], places[1:]]) * (self.backend.tokens[places] == row)
            readings.append(Reading(own, states[:, path]))
        return readings

    def _embed(self, ids: Sequence[int]) -> Tensor:
        return self.lm.get_input_embeddings()(torch.tensor(ids, dtype=torch.long, device=self.trunk.device))

    def _read_paths(
        self, ids: list[int], cues: Tensor, paths: list[list[int]], depths: Sequence[float] = ()
    ) -> list[Tensor]:
        related = np.zeros((len(ids), len(ids)), bool)
        for path in paths:
            related[np.ix_(path, path)] = True
        seen = functional.pad(torch.from_numpy(related).tril(), (self.position, 0), value=True).to(cues.device)
        positions = seen.sum(1) - 1
        self.position = int(positions.max()) + 1
        return self._read(self._embed(ids), cues, positions, seen, depths)

    @_decoding
    def _read(
        self, vectors: Tensor, cues: Tensor, positions: Tensor, seen: Tensor, depths: Sequence[float] = ()
    ) -> list[Tensor]:
        if self.position + is_masked(self.lm) > (limit := self.lm.config.max_position_embeddings):
            raise MmsongError(
                f"the text is longer than the {limit} tokens that the language model reads. "
                "Shorten `about=` or `start=`, or lower `context` in the model's config."
            )
        batch = vectors[None], cues[None], positions[None], seen[None]
        return [states[0] for states in base_lm.read(self.lm, *batch, self.cache, depths)]


def _shared_prefixes(
    rows: Sequence[list[int]], cues: Sequence[list[int]]
) -> tuple[list[int], list[int], list[list[int]]]:
    """Merge rows where they start alike. Return the id and the cue of each token to read, and each row's tokens."""
    numbers, paths = dict[tuple[int, int, int], int](), []
    for row in zip(rows, cues, strict=True):
        path = [-1]
        for token, cue in zip(*row, strict=True):
            path.append(numbers.setdefault((path[-1], token, cue), len(numbers)))
        paths.append(path[1:])
    return [token for _, token, _ in numbers], [cue for _, _, cue in numbers], paths
