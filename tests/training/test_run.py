import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tiny
import torch
from safetensors.torch import load_file

from mmsong import MelodyWriter, MmsongError
from mmsong.tokenizers import octuple
from mmsong.training import budget
from mmsong.training.packing import pack
from mmsong.training.recipe import list_recipes, load_recipe
from mmsong.training.run import train
from mmsong.training.task import IGNORED, Example
from mmsong.training.tasks import encoder
from mmsong.training.trigram import Trigram

pytestmark = pytest.mark.usefixtures("plain")


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_resumed_run_equals_an_unbroken_one(words, tmp_path, monkeypatch, precision):
    settings = ("model.dropout=0.1", "train.steps=4", "train.evaluations=2", f"train.precision={precision}")
    train(load_recipe("melody", words("whole", *settings)))
    on_step_end = budget.Budget.on_step_end

    def dies(self, args, state, control, **kwargs):
        if state.global_step == 3:
            raise KeyboardInterrupt
        on_step_end(self, args, state, control)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(budget.Budget, "on_step_end", dies)
        train(load_recipe("melody", words("broken", *settings)))
    train(load_recipe("melody", words("broken", *settings)))
    whole, broken = (weights(tmp_path / name / "checkpoints" / "checkpoint-4") for name in ("whole", "broken"))
    torch.testing.assert_close(broken, whole, atol=0, rtol=0)
    assert not any(".reader.encoder." in name for name in whole)  # It is frozen.


def test_a_run_exports_its_best_checkpoint_and_that_model_writes(words, tmp_path, monkeypatch):
    # A rate that jumps half way spoils the later checkpoints.
    monkeypatch.setattr(budget.Budget, "rate", lambda _, step: 1.0 if step < 4 else 500.0)
    report = train(load_recipe("melody", words("run")))
    assert (report["steps"], report["best_step"]) == (8, 4)
    best, exported = weights(tmp_path / "run" / "checkpoints" / "checkpoint-4"), weights(tmp_path / "run" / "model")
    assert torch.equal(exported["head.weight"], best["head.weight"].half())
    assert json.loads((tmp_path / "run" / "model" / "report.json").read_text()) == report
    assert str(tmp_path.parent) not in (tmp_path / "run" / "model" / "recipe.yaml").read_text()
    assert set(report["test"]["loss"]) == {"trigram", "lyrics only", "with controls", "with features"}
    assert MelodyWriter.from_pretrained(tmp_path / "run" / "model").write("Hello there", seed=0).has_melody


def test_the_time_budget_ends_a_run_and_a_larger_one_goes_on(words):
    assert train(load_recipe("melody", words("run", "train.minutes=1e-6")))["steps"] == 1
    assert train(load_recipe("melody", words("run", "train.minutes=1e-6")))["steps"] == 1
    assert train(load_recipe("melody", words("run", "train.minutes=10")))["steps"] == 8


def test_a_run_never_takes_another_folder(words, tmp_path):
    train(load_recipe("melody", words("run", "train.steps=1")))
    with pytest.raises(MmsongError, match="other settings"):
        train(load_recipe("melody", words("run", "train.seed=1")))
    shutil.copytree(tmp_path / "run" / "model", tmp_path / "model")
    for other in ("run/checkpoints", "run/new", "model", "model/config.json", "."):
        with pytest.raises(MmsongError, match="is not a run"):
            train(load_recipe("melody", words(other, "train.steps=1")))
    shutil.rmtree(tmp_path / "run" / "checkpoints" / "checkpoint-1")
    with pytest.raises(MmsongError, match="has a model, and no checkpoint"):
        train(load_recipe("melody", words("run", "train.steps=1")))


@pytest.mark.parametrize(("first", "second"), [("paper-vqvae", "paper-features"), ("vqvae", "melody")])
def test_features_from_a_vqvae_stay_frozen(words, tmp_path, first, second):
    train(load_recipe(first, words("vqvae", "train.steps=2")))
    train(load_recipe(second, words("second", "train.steps=2", f"task.features_from={tmp_path / 'vqvae' / 'model'}")))
    before, after = (weights(tmp_path / name / "model") for name in ("vqvae", "second"))
    names = [name for name in before if name.startswith("feature_encoder.")]
    assert names
    assert all(torch.equal(before[name], after[name]) for name in names)


def test_the_encoder_pretrains_and_reports_against_the_commonest_id(data, tmp_path):
    sizes = [f"model.{key}={value}" for key, value in tiny.ENCODER.items()]
    report = train(load_recipe("encoder", [*data, *sizes, "train.steps=2", f"output={tmp_path / 'run'}"]))
    assert report["test"]["velocity"]["commonest"] == 1
    assert encoder.load_encoder(str(tmp_path / "run" / "model")).config.hidden_size == 16


def test_masking_hides_a_field_for_a_whole_bar():
    ids = next(octuple.windows(octuple.encode(tiny.walk(tiny.RIVER)).values)).ids
    rng, selected, masked = np.random.default_rng(0), [], []
    for _ in range(40):
        inputs, labels = encoder.mask(ids, rng)
        chosen = labels != IGNORED
        assert (inputs[~chosen] == ids[~chosen]).all()
        assert all(len(np.unique(chosen[ids[:, 0] == bar], axis=0)) == 1 for bar in np.unique(ids[:, 0]))
        selected.append(chosen.mean())
        masked.append((inputs == octuple.MASK).mean())
    assert (np.mean(selected), np.mean(masked)) == pytest.approx((0.15, 0.12), abs=0.015)


def test_packing_fills_batches_and_loses_nothing():
    batches = pack([Example(size, size) for size in (6, 7, 4, 3, 15, 2)], 10)
    assert list(batches) == [[6, 4], [7, 3], [15], [2]]


def test_the_trigram_is_a_distribution_that_uses_its_context():
    trigram = Trigram(6)
    trigram.add([0, 1, 2, 0, 1, 2, 3, 1, 4])
    assert sum(trigram.chance(0, 1, token) for token in range(6)) == pytest.approx(1)
    assert trigram.chance(0, 1, 2) > trigram.chance(3, 1, 2) > trigram.chance(0, 1, 5) > 0


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("train.minuts=5", "Did you mean train.minutes"),
        ("train.steps=many", "must be of type int"),
        ("train.steps=0", "above 0"),
        ("train.seed=-1", "train.seed from 0"),
        ("train.precision=fp16", "Use auto, bf16 or fp32"),
        ("steps", "key=value"),
        ("model.hiden_size=8", "Did you mean model.hidden_size"),
        ("model.conditions=[pich]", "no condition 'pich'"),
        ("task.repeat=1", "Did you mean task.repeats"),
        ("data.corpora={lieder: 1}", "mmsong data prepare lieder"),
    ],
)
def test_mistakes_are_named_and_leave_no_folder(cli, words, tmp_path, word, message):
    result = cli("train", "melody", *words("run", word))
    assert result.code == 1
    assert message in result.err
    assert not (tmp_path / "run").exists()


def test_recipes_are_listed(cli):
    assert [line.split()[0] for line in cli("train").out.splitlines()] == list(list_recipes())
    assert {"melody", "lyrics", "encoder", "paper"} <= set(list_recipes())


@pytest.mark.parametrize("name", list_recipes())
@pytest.mark.parametrize("key", ["model.wdth", "task.wdth"])
def test_every_recipe_refuses_a_misspelt_key_before_it_reads_songs(cli, tmp_path, name, key):
    result = cli("train", name, "data.corpora=absent", f"{key}=1", f"output={tmp_path / 'run'}")
    assert (result.code, key in result.err) == (1, True)
    assert not list(tmp_path.iterdir())


def test_a_recipe_is_copied_out_with_its_comments_or_with_changes(cli, tmp_path):
    mine = tmp_path / "mine.yaml"
    assert cli("train", "vqvae", "--copy", mine).code == 0
    assert mine.read_text().startswith("# mmsong train vqvae")
    assert load_recipe(mine) == load_recipe("vqvae")
    assert "the file exists" in cli("train", "melody", "--copy", mine).err
    assert "End its name with .yaml" in cli("train", "melody", "--copy", tmp_path / "mine.txt").err
    assert cli("train", "vqvae", "train.steps=7", "--copy", mine, "--force").code == 0
    assert load_recipe(mine) == load_recipe("vqvae", ["train.steps=7"])


def test_training_needs_no_reader_or_language_package(words):
    absent = "typer lxml mido pydantic pycrfsuite jieba pypinyin verovio muspy miditoolkit music21 matplotlib".split()
    imports = "import mmsong.training.tasks.lyrics, mmsong.languages.english, mmsong.training.__main__"
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); {imports}"
    command = [sys.executable, "-c", code, "melody", *words("run", "train.steps=1")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["steps"] == 1
    assert "the run has no loss plot" in result.stderr
