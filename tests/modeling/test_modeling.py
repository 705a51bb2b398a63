import json

import pytest
import tiny
import torch
from safetensors.torch import load_file, save_file

from mmsong import MmsongError
from mmsong.melody import MelodyModel
from mmsong.modeling import pick_device, sample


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
def test_loading_is_strict(tmp_path, damage, message):
    tiny.melody_model().save_pretrained(tmp_path)
    damage(tmp_path)
    with pytest.raises(MmsongError, match=message):
        MelodyModel.from_pretrained(tmp_path)


def test_a_hub_id_is_fetched_and_a_mistyped_folder_is_not(tmp_path, monkeypatch):
    tiny.melody_model().save_pretrained(tmp_path / "runs")
    asked = []
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: asked.append(name) or tmp_path / "runs")
    monkeypatch.chdir(tmp_path)
    assert MelodyModel.from_pretrained("someone/tunes").config.hidden_size == 16
    with pytest.raises(MmsongError, match="no such model folder"):
        MelodyModel.from_pretrained("runs/modle")
    assert asked == ["someone/tunes"]


def test_the_nucleus_keeps_the_id_that_crosses_it():
    logits = torch.tensor([0.1, 0.5, 0.0, 0.3, 0.1]).log().expand(4000, -1)
    shares = sample(logits, 1.0, 0.6, torch.Generator().manual_seed(0)).bincount(minlength=5) / 4000
    assert shares.tolist() == pytest.approx([0, 0.625, 0, 0.375, 0], abs=0.02)
    assert set(sample(logits, 50.0, 1.0, torch.Generator().manual_seed(0)).tolist()) == {0, 1, 3, 4}
    assert set(sample(logits, 0.0, 1.0, torch.Generator()).tolist()) == {1}


def test_an_absent_device_is_named():
    with pytest.raises(MmsongError, match="'abacus' is not available"):
        pick_device("abacus")
