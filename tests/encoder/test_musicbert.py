import argparse
import enum
import sys
import types
from collections import OrderedDict, defaultdict
from typing import Any

import numpy as np
import pytest
import tiny
import torch
from torch import nn
from torch.nn import functional

from mmsong.encoder import MaskedMusicModel
from mmsong.tokenizers import octuple
from mmsong.training.tasks.encoder import load_encoder

WIDTH = 128
S = "encoder.sentence_encoder"


class Original(nn.Module):
    """MusicBERT under fairseq's names, computed with torch's own attention."""

    def __init__(self):
        super().__init__()

        def layer():
            attention = nn.ModuleDict({f"{name}_proj": nn.Linear(WIDTH, WIDTH) for name in ("q", "k", "v", "out")})
            norms = {name: nn.LayerNorm(WIDTH) for name in ("self_attn_layer_norm", "final_layer_norm")}
            return nn.ModuleDict(
                {"self_attn": attention, "fc1": nn.Linear(WIDTH, 96), "fc2": nn.Linear(96, WIDTH), **norms}
            )

        body = {
            "embed_tokens": nn.Embedding(1237, WIDTH),
            "embed_positions": nn.Embedding(66, WIDTH),
            "emb_layer_norm": nn.LayerNorm(WIDTH),
            "downsampling": nn.Sequential(nn.Linear(8 * WIDTH, WIDTH)),
            "upsampling": nn.Sequential(nn.Linear(WIDTH, 8 * WIDTH)),
            "layers": nn.ModuleList([layer(), layer()]),
        }
        head = nn.Linear(WIDTH, 1237)
        head.dense, head.layer_norm = nn.Linear(WIDTH, WIDTH), nn.LayerNorm(WIDTH)
        self.encoder = nn.ModuleDict({"sentence_encoder": nn.ModuleDict(body), "lm_head": head})
        self.classification_heads = nn.ModuleDict({"genre": nn.Linear(WIDTH, 13)})
        for parameter in self.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)

    def forward(self, ids):
        body, head = self.encoder.sentence_encoder, self.encoder.lm_head
        x = body.downsampling(body.embed_tokens(ids).flatten(1)) + body.embed_positions.weight[2 : 2 + len(ids)]
        x = body.emb_layer_norm(x)
        for layer in body.layers:
            attention, parts = nn.MultiheadAttention(WIDTH, 2), [layer.self_attn[f"{name}_proj"] for name in "qkv"]
            attention.in_proj_weight.data = torch.cat([part.weight for part in parts])
            attention.in_proj_bias.data = torch.cat([part.bias for part in parts])
            attention.out_proj = layer.self_attn.out_proj
            x = layer.self_attn_layer_norm(x + attention(x, x, x)[0])
            x = layer.final_layer_norm(x + layer.fc2(functional.gelu(layer.fc1(x))))
        return head(head.layer_norm(functional.gelu(head.dense(body.upsampling(x).view(-1, 8, WIDTH)))))


def save(weights, path, **options):
    """As fairseq does, with settings whose classes cannot be imported afterwards."""
    absent = types.ModuleType("omegaconf")
    absent.DictConfig = type("DictConfig", (), {"__module__": "omegaconf"})
    absent.Choices = enum.Enum("Choices", "gelu", module="omegaconf")
    settings = absent.DictConfig()
    settings.content = {"model": argparse.Namespace(encoder_layers=2), absent.Choices.gelu: Any, "self": settings}
    settings.cache = defaultdict(dict, seen={1})
    extra = {"best": np.float64(1), "moments": {0: torch.ones(3)}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "omegaconf", absent)
        torch.save({"args": None, "cfg": settings, "model": weights, "extra_state": extra}, path, **options)
    return path


@pytest.fixture(scope="module")
def original():
    torch.manual_seed(0)
    return Original()


@pytest.mark.parametrize(("zipped", "norm"), [(True, "emb_layer_norm"), (False, "layernorm_embedding")])
@torch.no_grad()
def test_an_imported_checkpoint_gives_the_originals_logits(cli, tmp_path, original, zipped, norm):
    weights = OrderedDict((name.replace("emb_layer_norm", norm), x) for name, x in original.state_dict().items())
    weights[f"{S}.version"] = torch.ones(1)
    weights[f"{S}.layers.0.fc1.weight"] = weights[f"{S}.layers.0.fc1.weight"].T.contiguous().T
    weights["encoder.lm_head.bias"] = torch.cat([torch.ones(5), weights["encoder.lm_head.bias"]])[5:]
    file = save(weights, tmp_path / "last.pt", _use_new_zipfile_serialization=zipped)
    assert cli("import", "musicbert", file, "-o", tmp_path / "bert").code == 0
    ids = torch.as_tensor(next(octuple.windows(octuple.encode(tiny.walk(tiny.RIVER)).values, 62)).ids)
    logits = MaskedMusicModel.from_pretrained(tmp_path / "bert")(ids[None]).logits[0]
    torch.testing.assert_close(logits, original(ids), atol=1e-4, rtol=1e-4)
    assert load_encoder(str(tmp_path / "bert")).config.max_positions == 64
    assert "this exists" in cli("import", "musicbert", file, "-o", tmp_path / "bert").err


def test_a_pickles_code_is_not_run(cli, tmp_path, original):
    class Call:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"cfg": Call(), "model": original.state_dict()}, tmp_path / "last.pt")
    assert cli("import", "musicbert", tmp_path / "last.pt", "-o", tmp_path / "bert").code == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda weights, path: None, "Check the path"),
        (lambda weights, path: path.write_text("<html>"), "not a whole fairseq checkpoint"),
        (lambda weights, path: path.write_bytes(save(weights, path).read_bytes()[:-999]), "not a whole fairseq"),
        (lambda weights, path: torch.save(weights, path), "not a whole fairseq checkpoint"),
        (lambda weights, path: save({"bert.pooler.weight": torch.ones(2)}, path), "lacks 'encoder.embed_tokens"),
        (lambda weights, path: save(weights | {f"{S}.embed_tokens.weight": torch.ones(500, 128)}, path), "500 by"),
        (lambda weights, path: save(weights | {f"{S}.layer_norm.weight": torch.ones(128)}, path), "Unexpected"),
    ],
)
def test_anything_else_is_refused(cli, tmp_path, original, damage, message):
    damage(original.state_dict(), tmp_path / "last.pt")
    result = cli("import", "musicbert", tmp_path / "last.pt", "-o", tmp_path / "bert")
    assert (result.code, message in result.err) == (1, True)
    assert not (tmp_path / "bert").exists()
