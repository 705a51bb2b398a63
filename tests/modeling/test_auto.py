import shutil
import subprocess
import sys

import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM

from mmsong import auto
from mmsong.generation import SHIPPED
from mmsong.modeling import devices
from mmsong.training.recipe import load_recipe
from mmsong.training.task import device_of


def test_a_bare_import_lets_the_auto_classes_load_a_folder_and_a_hub_id(tmp_path, monkeypatch):
    cached, commit = tmp_path / "models--someone--tunes", "0" * 40
    shutil.copytree(SHIPPED / "melody", cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(commit)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    code = f"""
import sys, mmsong
assert not {{"torch", "transformers"}} & set(sys.modules)
from transformers import AutoModel
assert "mmsong.encoder" not in sys.modules
print(type(AutoModel.from_pretrained({str(SHIPPED / "encoder")!r})).__name__)
model = AutoModel.from_pretrained("someone/tunes", cache_dir={str(tmp_path)!r})
print(type(model).__name__, *model.assets)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "MusicEncoder\nMelodyModel lyrics.model\n", result.stderr


def test_the_auto_classes_may_be_imported_first():
    real = type(AutoConfig.from_pretrained(SHIPPED / "encoder"))
    saved = {name: type(AutoConfig.for_model(name)) for name in ("mmsong-encoder", "mmsong-melody", "mmsong-lyrics")}
    try:
        auto.register()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(auto, "import_module", lambda _: AutoConfig.register("mmsong-encoder", real))
            config = AutoConfig.from_pretrained(SHIPPED / "encoder", dropout=0.5)
    finally:
        for name, kind in saved.items():
            AutoConfig.register(name, kind)
    assert (type(config), config.hidden_size, config.dropout) == (real, 128, 0.5)


def test_the_bare_encoder_has_the_weights_of_the_pretrained_one():
    bare, masked = (kind.from_pretrained(SHIPPED / "encoder") for kind in (AutoModel, AutoModelForMaskedLM))
    torch.testing.assert_close(bare.state_dict(), masked.encoder.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_training_picks_the_best_device_that_is_present(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    device = device_of(load_recipe("melody"))
    assert (device.type, devices.has_bf16(device)) == (expected, cuda)
    assert device_of(load_recipe("melody", ["train.device=cpu"])).type == "cpu"
