"""A speech recogniser, as the judge of whether sung words can be made out."""

from copy import copy
from typing import Any

import jiwer
import torch
from scipy import signal
from transformers import AttentionInterface, WhisperForConditionalGeneration, WhisperProcessor

from mmsong.audio.speaker import Samples
from mmsong.errors import MmsongError
from mmsong.metrics.ratio import Ratio
from mmsong.modeling.folder import quiet

RECOGNISER = "openai/whisper-small"

_WHISPER_RATE = 16_000


def _attend(
    module: torch.nn.Module, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    """Attend a head at a time. In bfloat16 on a CPU, the encoder does this twice as fast as with the fused kernel."""
    heads = zip(query.unbind(1), key.unbind(1), value.unbind(1), strict=True)
    return torch.stack([((q * options["scaling"]) @ k.mT).softmax(-1) @ v for q, k, v in heads], dim=2), None


class Recogniser:
    """Whisper, with greedy decoding in bfloat16, told only that it hears English."""

    def __init__(self) -> None:
        try:
            self.processor = WhisperProcessor.from_pretrained(RECOGNISER)
            self.model = WhisperForConditionalGeneration.from_pretrained(RECOGNISER, dtype=torch.bfloat16)
        except OSError as error:
            raise MmsongError(f"{RECOGNISER} cannot be loaded. Connect once, so that it can download.") from error
        AttentionInterface.register("by_head", _attend)
        for layer in self.model.model.encoder.layers:  # The decoder shares their configuration, and needs its mask.
            layer.self_attn.config = copy(layer.self_attn.config)
            layer.self_attn.config._attn_implementation = "by_head"

    def transcribe(self, samples: Samples, rate: int) -> str:
        """Return the words heard in up to 30 seconds of sound."""
        heard = signal.resample_poly(samples, _WHISPER_RATE, rate)
        features = self.processor(heard, sampling_rate=_WHISPER_RATE, return_tensors="pt").input_features
        most = 16 + 5 * len(samples) // rate  # Tokens. Whisper can repeat a phrase for ever.
        with quiet():
            ids = self.model.generate(features.bfloat16(), language="en", task="transcribe", max_new_tokens=most)
        return str(self.processor.batch_decode(ids, skip_special_tokens=True)[0])

    def word_errors(self, words: str, heard: str) -> Ratio:
        """Count the words that were changed, dropped or added, after Whisper's own English normaliser."""
        counts = jiwer.process_words(*(self.processor.tokenizer.normalize(text) for text in (words, heard)))
        missed = counts.substitutions + counts.deletions
        return Ratio(missed + counts.insertions, missed + counts.hits)
