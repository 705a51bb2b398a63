"""Importing MusicBERT's released checkpoints, without fairseq and without running any pickled code."""

import os
import re

from torch import Tensor

from mmsong.encoder.config import EncoderConfig
from mmsong.encoder.model import MaskedMusicModel
from mmsong.encoder.network import FIELDS
from mmsong.encoder.pickles import read_tensors
from mmsong.errors import MmsongError
from mmsong.files import expanded
from mmsong.tokenizers.octuple import PAD, VOCABULARY_SIZE

_HEAD_SIZE = 64
_NAMES = {
    r"sentence_encoder\.upsampling\.0": "upsampling",
    r"sentence_encoder\.downsampling\.0": "encoder.downsampling",
    r"sentence_encoder\.layernorm_embedding": "encoder.emb_layer_norm",
    r"sentence_encoder\.(.*)": r"encoder.\1",
    r"lm_head\.dense": "head.0",
    r"lm_head\.layer_norm": "head.2",
    r"lm_head": "head.3",
}
_CURE = "Give a file such as checkpoint_last_musicbert_small.pt."


def import_musicbert(checkpoint: str | os.PathLike[str]) -> MaskedMusicModel:
    """Load a fairseq checkpoint of any MusicBERT size. A fine-tuned one's classification heads are left out."""
    try:
        theirs = read_tensors(expanded(checkpoint), "model")
    except OSError as error:
        raise MmsongError(f"{checkpoint}: cannot be read ({error.strerror}). Check the path.") from error
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise MmsongError(f"{checkpoint}: this is not a whole fairseq checkpoint. {_CURE}") from error
    try:
        weights = {ours: tensor for name, tensor in theirs.items() if (ours := _renamed(name))}
        model = MaskedMusicModel(_config(weights))
        model.load_state_dict(weights)
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise MmsongError(f"{checkpoint}: these are not MusicBERT's weights ({cause}). {_CURE}") from error
    return model.eval()


def _renamed(name: str) -> str | None:
    for pattern, ours in _NAMES.items():
        if match := re.fullmatch(rf"encoder\.{pattern}\.(?P<kind>weight|bias)", name):
            return match.expand(rf"{ours}.\g<kind>")
    return None


def _config(weights: dict[str, Tensor]) -> EncoderConfig:
    rows, width = weights["encoder.embed_tokens.weight"].shape
    down = weights["encoder.downsampling.weight"].shape
    if rows != VOCABULARY_SIZE or not width or width % _HEAD_SIZE or down != (width, FIELDS * width):
        raise ValueError(f"its table is {rows} by {width}, and Octuple's has {VOCABULARY_SIZE} rows")
    return EncoderConfig(
        num_hidden_layers=sum(name.endswith("fc1.weight") for name in weights),
        hidden_size=width,
        num_attention_heads=width // _HEAD_SIZE,
        intermediate_size=len(weights["encoder.layers.0.fc1.weight"]),
        max_positions=len(weights["encoder.embed_positions.weight"]) - PAD - 1,
    )
