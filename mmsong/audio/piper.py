"""English speech from a Piper voice, which is a VITS network in ONNX.

The network is run in two halves, so that we set the length of each phoneme and know where it lies.
"""

import logging
import re
from collections.abc import Sequence
from functools import cache, partial
from json import loads
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from mmsong import runtime
from mmsong.audio import english
from mmsong.audio.speaker import RATE, Phones, Speech
from mmsong.downloads import watched
from mmsong.errors import MmsongError
from mmsong.song import Line

logger = logging.getLogger(__name__)

REPOSITORY = "rhasspy/piper-voices"
REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
MODEL = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

_FRAME = 256 / RATE  # Seconds.
_LENGTHS, _MEAN, _LOG_SPREAD = "/Mul_output_0", "/enc_p/Split_output_0", "/enc_p/Split_output_1"
_LATENT, _MASK = "/Add_output_0", "/Cast_2_output_0"
_PACES = (0.9, 1.1)
"""The least and the most that the speaker's own phoneme lengths are multiplied by."""
_NOISE = 0.1
"""How far the latent strays from its mean. Piper's own 0.667 is livelier, and less clear."""
_VOWEL_SHARE, _VOWEL_FRAMES = 0.35, (6, 13)
"""A vowel is spoken for at least this share of its sung length, within these limits, so that it has a steady middle."""
_GAP_FRAMES = 7  # The most between two words. The network may pause there, which leaves less time for consonants.
_PASSING = 0.35  # Seconds. A weak word that is sung for less is spoken without stress.
_GLIDING = re.compile("[aɔ]ɪ|aʊ|.ə|[ɑɔ]ː")
"""The vowels that are sustained early: diphthongs, and those that may end in an r. `eɪ` and `əʊ` are sung pure."""


class PiperSpeaker:
    """The `en_US-ljspeech-medium` voice. It is downloaded on first use."""

    pitches = range(54, 66)  # Around her speaking pitch. An octave higher, the harmonics miss the formants.

    def __init__(self) -> None:
        self.ids = {
            symbol: ids[0] for symbol, ids in loads(_fetch(f"{MODEL}.json").read_bytes())["phoneme_id_map"].items()
        }
        model = onnx.load(_fetch(MODEL))
        for name in (_LENGTHS, _MEAN, _LOG_SPREAD, _LATENT, _MASK):
            model.graph.value_info.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
        halves = onnx.utils.Extractor(model)
        self.encoder = _session(
            halves.extract_model(["input", "input_lengths", "scales"], [_LENGTHS, _MEAN, _LOG_SPREAD])
        )
        self.decoder = _session(halves.extract_model([_LATENT, _MASK], ["output"]))

    def pronounce(self, line: Line) -> list[Phones]:
        return english.pronounce(line)

    def speak(self, phrase: Sequence[Phones], seconds: Sequence[float]) -> Speech:
        text, spans = "^", []
        for index, (phones, sung) in enumerate(zip(phrase, seconds, strict=True), 1):
            vowel = phones.vowel.lstrip("ˈˌ") if phones.weak and sung < _PASSING else phones.vowel
            text += phones.onset
            spans.append((2 * len(text) - 1, 2 * len(text + vowel) - 1))  # A blank comes before each symbol.
            text += vowel + phones.coda + " " * (phones.word_end and index < len(phrase))
        ids = np.array([[self.ids.get(symbol, self.ids["_"]) for symbol in "_".join(f"{text},$")]])
        inputs = {"input": ids, "input_lengths": np.array([ids.size]), "scales": np.array([0, 1, 0], np.float32)}
        lengths, mean, log_spread = self.encoder.run(None, inputs)
        lengths = np.ceil(lengths.ravel())
        for space in re.finditer(" ", text):
            gap = lengths[2 * space.start() - 1 : 2 * space.end()]
            gap *= min(1, _GAP_FRAMES / gap.sum())
        lengths *= np.clip(sum(seconds) / (lengths.sum() * _FRAME), *_PACES)
        for (start, stop), sung in zip(spans, seconds, strict=True):
            least = np.clip(_VOWEL_SHARE * sung / _FRAME, *_VOWEL_FRAMES)
            lengths[start:stop] *= max(1, least / lengths[start:stop].sum())
        edges = np.rint(np.concatenate([[0], lengths.cumsum()])).astype(int)
        mean, spread = (np.repeat(part, np.diff(edges), axis=2) for part in (mean, np.exp(log_spread)))
        latent = mean + _NOISE * spread * np.random.default_rng(0).standard_normal(mean.shape, np.float32)
        (samples,) = self.decoder.run(None, {_LATENT: latent, _MASK: np.ones_like(latent[:, :1])})
        holds = [0.3 if _GLIDING.search(phones.vowel[-2:]) else 0.5 for phones in phrase]
        soft = [phones.onset.endswith(("l", "ɹ", "w", "j")) for phones in phrase]
        return Speech(samples.ravel(), edges[np.array(spans)] * _FRAME, holds, soft)


@cache
def load() -> PiperSpeaker:
    """Return the voice, which is loaded once."""
    return PiperSpeaker()


def _fetch(name: str) -> Path:
    """Return a file of the voice, without asking the hub if it is in the cache."""
    if isinstance(cached := try_to_load_from_cache(REPOSITORY, name, revision=REVISION), str):
        return Path(cached)
    if name == MODEL:
        logger.info("downloading the singing voice (64 MB) from %s, once", REPOSITORY)
    try:
        return Path(watched("the singing voice", partial(hf_hub_download, REPOSITORY, name, revision=REVISION)))
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        raise MmsongError(
            f"the singing voice cannot be downloaded from {REPOSITORY}. Connect once to get it"
        ) from error


def _session(model: onnx.ModelProto) -> Any:
    return runtime.session(model.SerializeToString())  # On one thread: more would cost more than they save on a phrase.
