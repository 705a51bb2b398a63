"""Converts the CSL-L2M authors' checkpoints into a `MelodyModel`. No code in a pickle is run."""

import io
import re
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from mmsong.encoder import pickles
from mmsong.errors import MmsongError
from mmsong.generation import SHIPPED, Source
from mmsong.melody.conditions import TABLE, TONES
from mmsong.melody.config import MelodyConfig
from mmsong.melody.model import MelodyModel
from mmsong.tokenizers.remi_aligned import RemiAligned

Weights = dict[str, Tensor]

_MEDIAN_PITCH = 64
_THEIR_CONDITIONS = {"tag": "pos", "section": "struct"}
_LAYER = {
    "self_attn.in_proj_": "qkv.",
    "self_attn.out_proj.": "out.",
    "linear1.": "up.",
    "linear2.": "down.",
}
_MODEL = {
    r"token_emb\.emb_lookup": "tokens",
    r"token_emb_lyric\.emb_lookup": "pieces",
    r"dec_out_proj": "head",
    r"decoder\.seg_emb_proj": "steer.projection",
    r"decoder\.decoder_layers": "decoder.layers",
    r"encoder_seqLyric\.tr_encoder\.layers": "lyric_encoder.stack.layers",
    r"encoder_seqLyric\.fc_mu": "lyric_encoder.output",
}
_VQVAE = {
    r"token_emb\.emb_lookup": "feature_encoder.reader.tokens",
    r"encoder\.tr_encoder\.layers": "feature_encoder.reader.encoder.stack.layers",
    r"encoder\.fc_mu": "feature_encoder.reader.encoder.output",
    r"encoder\.vq_embed\.embedding": "feature_encoder.quantizer.codebook",
    r"encoder\.vq_embed\.cluster_size": "feature_encoder.quantizer.counts",
    r"encoder\.vq_embed\.cluster_sum": "feature_encoder.quantizer.sums",
}


def import_csl(
    checkpoint: Source, melody_vocabulary: Source, lyric_vocabulary: Source, vqvae: Source | None = None
) -> MelodyModel:
    """Convert a checkpoint and its two pickled vocabularies. A model with learned features also needs `vqvae`.

    The authors' class edges are unpublished, so the shipped model's are used, with pitch moved to the authors' median.
    """
    theirs = _weights(checkpoint)
    rows = [row.name for row in TABLE if f"{_THEIR_CONDITIONS.get(row.name, row.name)}_emb.emb_lookup.weight" in theirs]
    rows = [name for name in rows if name != "pos"]
    tables = {rf"{_THEIR_CONDITIONS.get(name, name)}_emb\.emb_lookup": f"steer.tables.{name}" for name in rows}
    weights = _renamed(theirs, _MODEL | tables)
    if vqvae:
        weights |= _renamed(_weights(vqvae), _VQVAE) | {"feature_encoder.quantizer.steps": torch.tensor(1)}
    tokens = [token.removesuffix("_None") for token in _vocabulary(melody_vocabulary)]
    if [*tokens, "PAD"] != RemiAligned.preset("paper").vocabulary:
        raise MmsongError(f"{melody_vocabulary}: this is not the authors' melody vocabulary. Check the files' order.")
    characters = "".join(token for token in _vocabulary(lyric_vocabulary) if len(token) == 1)
    try:
        model = MelodyModel(_config(weights, rows + ["features"] * bool(vqvae), characters))
        if "tone" in rows:
            tones = weights["steer.tables.tone.weight"]
            weights["steer.tables.tone.weight"] = functional.pad(tones, (0, 0, 0, TONES - len(tones)))
        model.load_state_dict(weights)
    except (KeyError, RuntimeError) as error:
        raise MmsongError(
            f"{checkpoint}: these are not the weights of a CSL-L2M model with these vocabularies "
            f"({' '.join(str(error).split())[:200]}). The model with learned features, and no other, needs `vqvae=`."
        ) from error
    return model.eval()


def _config(weights: Weights, conditions: list[str], characters: str) -> MelodyConfig:
    def depth(prefix: str) -> int:
        return sum(name.startswith(prefix) and name.endswith("qkv.weight") for name in weights)

    inner, width = weights["decoder.layers.0.up.weight"].shape
    edges = MelodyConfig.read(SHIPPED / "melody").edges
    config = MelodyConfig(
        tokenizer="paper",
        max_tokens=2048,
        normalize=False,
        hidden_size=width,
        num_hidden_layers=depth("decoder."),
        num_attention_heads=8,
        intermediate_size=inner,
        pre_norm=False,
        rotary=False,
        conditions=["meaning", *conditions],
        optional=False,
        knots=0,
        meaning_size=len(weights["lyric_encoder.output.weight"]),
        lyric_vocab_size=len(characters) + 2,
        lyric_characters=characters,
        lyric_hidden_size=width,
        lyric_layers=depth("lyric_encoder."),
        feature_reader="tokens",
        languages=["zh"],
        edges=edges | {"PM": (np.array(edges["PM"]) - np.median(edges["PM"]) + _MEDIAN_PITCH).tolist()},
    )
    if "key" in conditions:
        config.condition_size = weights["steer.tables.key.weight"].shape[1]
    if "features" in conditions:
        config.feature_size = len(weights["feature_encoder.reader.encoder.output.weight"])
        config.codebook_size = len(weights["feature_encoder.quantizer.codebook"])
    return config


def _renamed(theirs: Weights, prefixes: dict[str, str]) -> Weights:
    """Rename the tensors under some prefixes. The position table and an unused template layer are dropped."""
    ours = {}
    for name, tensor in theirs.items():
        for pattern, prefix in prefixes.items():
            if match := re.fullmatch(rf"{pattern}(\..*)?", name):
                rest = match[1] or ""
                for old, new in _LAYER.items():
                    rest = rest.replace(old, new)
                ours[prefix + rest] = tensor
    return ours


def _weights(path: Source) -> Weights:
    try:
        return load_file(path) if Path(path).suffix == ".safetensors" else pickles.read_tensors(Path(path))
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise MmsongError(f"{path}: it cannot be read as a file of plain weights. Check the path.") from error


def _vocabulary(path: Source) -> list[str]:
    """Read a vocabulary's tokens, in the order of their ids."""
    try:
        ids, _ = pickles.InertUnpickler(io.BytesIO(Path(path).read_bytes())).load()
        return [str(token) for token in sorted(ids, key=ids.get)]
    except Exception as error:
        raise MmsongError(f"{path}: it cannot be read as a pickled pair of plain dicts. Check the path.") from error
