"""Two models that we did not train, as the judges that `mmsong.metrics.meaning` asks for.

The defaults know English only. Each comes from the hub on first use; a folder or another hub id works too.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from mmsong.errors import MmsongError
from mmsong.generation import Source, hub
from mmsong.metrics.ratio import Ratio
from mmsong.modeling.devices import pick_device
from mmsong.modeling.folder import quiet

TOPIC_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FLUENCY_MODEL = "HuggingFaceTB/SmolLM2-135M"

_WINDOW = 256  # Tokens: the length that the topic model is published for.
_BATCH_TOKENS = 1024


class _Judge:
    def __init__(self, auto_class: Any, source: Source, device: str | None) -> None:
        self.device = pick_device(device)
        folder = hub.find(source, ["config.json", "tokenizer.json", "model*.safetensors"], ["*.json", "*.txt"])
        try:
            with quiet():
                model, faults = auto_class.from_pretrained(
                    folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
                )
                self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError, SafetensorError) as error:
            raise MmsongError(f"{source}: the judge cannot be loaded. Give a transformers model's folder.") from error
        if missing := [key for key in faults["missing_keys"] if not key.startswith("pooler.")]:
            raise MmsongError(f"{source}: it has no weights for {min(missing)}. Give a model of the right kind.")
        self.model = model.to(self.device).eval()

    def _batches(self, rows: Sequence[list[int]]) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor]]:
        """Yield batches of rows of like length: their indices, their right-padded ids and their attention mask."""
        order = sorted(range(len(rows)), key=lambda number: -len(rows[number]))
        while order:
            size = max(1, _BATCH_TOKENS // len(rows[order[0]]))
            numbers, order = order[:size], order[size:]
            ids = [torch.tensor(rows[number], device=self.device) for number in numbers]
            yield numbers, pad_sequence(ids, True), pad_sequence([torch.ones_like(row) for row in ids], True)


class TopicJudge(_Judge):
    """An `Embedder`: the mean of a sentence encoder's token vectors. A long text is read whole, in windows."""

    def __init__(self, source: Source = TOPIC_MODEL, *, device: str | None = None) -> None:
        super().__init__(AutoModel, source, device)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return unit vectors, shaped (texts, width)."""
        sums = torch.zeros(len(texts), self.model.config.hidden_size)
        if texts:
            windows = self.tokenizer(list(texts), truncation=True, max_length=_WINDOW, return_overflowing_tokens=True)
            owners = torch.tensor(windows["overflow_to_sample_mapping"])
            for numbers, ids, mask in self._batches(windows["input_ids"]):
                states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state  # (rows, tokens, width)
                sums.index_add_(0, owners[numbers], (states * mask[..., None]).sum(1).cpu())
        return torch.nn.functional.normalize(sums).numpy()


class FluencyJudge(_Judge):
    """A `Scorer`: a causal language model, which reads each text as the start of a document."""

    def __init__(self, source: Source = FLUENCY_MODEL, *, device: str | None = None) -> None:
        super().__init__(AutoModelForCausalLM, source, device)
        starts = [token for token in (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id) if token is not None]
        if not starts:
            raise MmsongError(f"{source}: it has no token that opens a document. Give a causal language model.")
        self._start = starts[0]

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> list[Ratio]:
        """Return each text's nats over its number of tokens. A text that is too long for the model is an error."""
        rows = [
            [self._start, *self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)]
            for text in texts
        ]
        limit = getattr(self.model.config, "max_position_embeddings", None)
        if limit and any(len(row) > limit for row in rows):
            raise MmsongError(f"a line has more than the {limit - 1:,} tokens that the judge can read. Break it.")
        scores = [Ratio()] * len(rows)
        for numbers, ids, mask in self._batches(rows):
            logits = self.model(input_ids=ids, attention_mask=mask).logits[:, :-1]  # (rows, tokens, vocabulary)
            nats = -logits.log_softmax(-1).gather(-1, ids[:, 1:, None])[..., 0] * mask[:, 1:]
            for number, total in zip(numbers, nats.sum(1).tolist(), strict=True):
                scores[number] = Ratio(total, len(rows[number]) - 1)
        return scores
