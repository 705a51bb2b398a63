"""A speech recogniser, as the judge of whether sung words can be made out."""

import jiwer
import torch
from scipy import signal
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from mmsong.audio.speaker import Samples
from mmsong.errors import MmsongError
from mmsong.metrics.ratio import Ratio
from mmsong.modeling.folder import quiet

RECOGNISER = "openai/whisper-small"

_WHISPER_RATE = 16_000


class Recogniser:
    """Whisper, with greedy decoding in bfloat16, told only that it hears English."""

    def __init__(self) -> None:
        try:
            self.processor = WhisperProcessor.from_pretrained(RECOGNISER)
            self.model = WhisperForConditionalGeneration.from_pretrained(RECOGNISER, dtype=torch.bfloat16)
        except OSError as error:
            raise MmsongError(f"{RECOGNISER} cannot be loaded. Connect once, so that it can download.") from error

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
