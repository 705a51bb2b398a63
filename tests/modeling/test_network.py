import subprocess
import sys

import pytest
import tiny
import torch
from safetensors.torch import save_file
from transformers import PreTrainedModel

from mmsong import MelodyWriter
from mmsong.generation import SHIPPED
from mmsong.melody import MelodyModel
from mmsong.melody.network import MelodyNetwork


def test_the_command_writes_with_a_shipped_adapter_and_imports_neither_transformers_nor_peft(tmp_path):
    (tmp_path / "a.txt").write_text("Au clair de la lune")
    arguments = ["melody", tmp_path / "a.txt", "-o", tmp_path / "a.mid", "--language", "fr"]
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "mmsong", *arguments], capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert (tmp_path / "a.mid").exists()
    assert imported & {"torch", "transformers", "peft", "scipy", "huggingface_hub"} == {"torch"}


@pytest.mark.parametrize("folder", sorted(SHIPPED.glob("adapters/melody-*")), ids=lambda path: path.name)
def test_a_shipped_adapter_merges_as_peft_merges_it(folder):
    ours, theirs = MelodyNetwork.from_adapter(folder), MelodyModel.from_adapter(folder)
    assert not isinstance(ours, PreTrainedModel)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=0, rtol=0)
    assert (ours.assets, ours.config.own_settings()) == (theirs.assets, theirs.config.own_settings())


def test_a_writers_model_is_the_network_that_it_writes_with(tmp_path):
    tiny.melody_model().save_pretrained(tmp_path / "before")
    writer = MelodyWriter.from_pretrained(tmp_path / "before")
    song, model = tiny.walk(tiny.RIVER, lines=2), writer.model
    before = writer.line_losses(song)
    assert isinstance(model, MelodyModel) and model is writer.model_for("en") and not model.training
    with torch.no_grad():
        model.head.weight *= 2
    model.save_pretrained(tmp_path / "after")
    assert before != writer.line_losses(song) == MelodyWriter.from_pretrained(tmp_path / "after").line_losses(song)


@pytest.mark.parametrize("shard_size", ["1GB", "20KB"])
def test_other_weights_in_a_models_folder_are_not_loaded(tmp_path, shard_size):
    (model := tiny.melody_model()).save_pretrained(tmp_path, max_shard_size=shard_size)
    save_file({name: x + 1 for name, x in model.state_dict().items()}, tmp_path / "model_old.safetensors")
    torch.testing.assert_close(MelodyNetwork.load(tmp_path).state_dict(), model.state_dict(), atol=0, rtol=0)
