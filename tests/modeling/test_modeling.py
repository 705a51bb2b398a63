import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiny
import torch
from safetensors.torch import load_file, save_file

from mmsong import MmsongError
from mmsong.melody import MelodyModel
from mmsong.melody.network import MelodyNetwork
from mmsong.modeling import pick_device


def edit_config(path, **changes):
    (path / "config.json").write_text(json.dumps(json.loads((path / "config.json").read_text()) | changes))


def edit_weights(path, edit):
    weights = {name: tensor.clone() for name, tensor in load_file(path / "model.safetensors").items()}
    edit(weights)
    save_file(weights, path / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: (path / "config.json").unlink(), "no config.json"),
        (lambda path: (path / "lyrics.model").unlink(), "no lyrics.model"),
        (lambda path: (path / "model.safetensors").rename(path / "pytorch_model.bin"), "model.safetensors"),
        (lambda path: (path / "model.safetensors").write_bytes(b"cut"), "cannot be loaded"),
        (lambda path: edit_config(path, format_version=2), "newer mmsong"),
        (lambda path: edit_config(path, model_type="gpt2"), "of type 'gpt2'"),
        (lambda path: edit_config(path, intermediate_size=64), "mismatched"),
        (lambda path: edit_weights(path, lambda weights: weights.pop("head.bias")), "missing: head.bias"),
        (lambda path: edit_weights(path, lambda weights: weights.update(extra=torch.ones(1))), "unexpected: extra"),
    ],
)
@pytest.mark.parametrize("kind", [MelodyNetwork, MelodyModel])
def test_loading_is_strict(tmp_path, damage, message, kind):
    tiny.melody_model().save_pretrained(tmp_path)
    damage(tmp_path)
    with pytest.raises(MmsongError, match=message):
        kind.load(tmp_path)


def test_loading_takes_transformers_keywords(tmp_path):
    tiny.melody_model().save_pretrained(tmp_path / "inner")
    model, info = MelodyModel.from_pretrained(tmp_path, subfolder="inner", output_loading_info=True, dropout=0.25)
    assert (model.config.dropout, list(model.assets), len(info["missing_keys"])) == (0.25, ["lyrics.model"], 0)
    assert MelodyModel.from_pretrained(tmp_path / "inner", dtype=torch.bfloat16).dtype == torch.bfloat16
    wider = MelodyModel.from_pretrained(tmp_path / "inner", intermediate_size=64, ignore_mismatched_sizes=True)
    assert wider.num_parameters() > model.num_parameters()


def test_threads_that_load_at_once_get_the_same_weights(tmp_path):
    tiny.melody_model().save_pretrained(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(MelodyModel.from_pretrained, [tmp_path] * 8)
    for model in others:
        torch.testing.assert_close(model.state_dict(), first.state_dict(), atol=0, rtol=0)
    assert torch.nn.Linear(2, 2).weight.device.type == "cpu"


def test_an_absent_device_is_named():
    with pytest.raises(MmsongError, match="'abacus' is not available"):
        pick_device("abacus")
