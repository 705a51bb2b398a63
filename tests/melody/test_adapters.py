import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny import LANTERN, RIVER, melody_model, verse, walk

import mmsong
from mmsong import languages
from mmsong.corpora import Record, store
from mmsong.errors import MmsongError
from mmsong.generation import SHIPPED, Adapter, registry
from mmsong.generation import adapter as adapters
from mmsong.melody import MelodyModel, MelodyWriter, vocabulary
from mmsong.melody.scoring import line_losses
from mmsong.modeling import lora
from mmsong.training.recipe import load_recipe
from mmsong.training.run import train

PAGE = Path(__file__).parents[2] / "docs" / "new-languages.md"
KOREAN = "\n".join(verse("ko", 99).splitlines()[:2])
SONG = walk(KOREAN, language="ko")


def run(folder, name, *overrides):
    words = [f"data.folder={folder}", f"task.base={folder / 'base'}", f"output={folder / name}", "data.corpora=ko"]
    quick = ["train.steps=8", "train.evaluations=1", "train.precision=fp32", "train.batch_tokens=512"]
    return train(load_recipe("lora-melody", [*words, *quick, *overrides]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It holds a tiny `base`, the corpora `ko` and `es`, and the run `lora`."""
    folder = tmp_path_factory.mktemp("adapters")
    melody_model().save_pretrained(folder / "base")
    for code in ("ko", "es"):
        songs = [walk(verse(code, seed), seed, language=code) for seed in range(8)]
        songs[0].style, songs[1].style = "folk", None
        splits = ["train"] * 6 + ["validation", "test"]
        records = [Record(code, str(i), splits[i], True, x, languages.analyse(x)) for i, x in enumerate(songs)]
        store.write_rows(folder / f"{code}.parquet", map(store.to_row, records))
    run(folder, "lora")
    return folder


@pytest.fixture
def adapter(folder, tmp_path):
    return shutil.copytree(folder / "lora" / "model", tmp_path / "adapter")


def nats(model):
    return line_losses(model, [SONG])[0][:, 0]


def test_it_learns_and_brings_its_vocabulary_and_labels(folder, adapter):
    loss = json.loads((adapter / "report.json").read_bytes())["test"]["loss"]
    assert loss["adapter"] < loss["no adapter"] - 0.1
    base, model = MelodyModel.from_pretrained(folder / "base"), MelodyModel.from_adapter(adapter)
    assert (model.config.languages, model.config.styles) == (["en", "zh", "ko"], ["hymn", "pop", "folk"])
    assert 2 * len(model.vocabulary().encode(KOREAN)) < len(base.vocabulary().encode(KOREAN))
    assert not torch.equal(model.pieces.weight[300], base.pieces.weight[300])
    torch.testing.assert_close(model.feature_encoder.state_dict(), base.feature_encoder.state_dict(), rtol=0, atol=0)


def test_merged_equals_unmerged(adapter, cli, tmp_path):
    unmerged = lora.load(Adapter.read(adapter), MelodyModel.from_pretrained(adapter / "base"))
    assert cli("merge", adapter, "-o", tmp_path / "merged").code == 0
    assert nats(MelodyModel.from_pretrained(tmp_path / "merged")) == pytest.approx(nats(unmerged), rel=1e-4)
    writers = MelodyWriter.from_pretrained(tmp_path / "merged"), MelodyWriter.from_pretrained(adapter=adapter)
    assert writers[0].write(KOREAN, seed=1).notes == writers[1].write(KOREAN, seed=1).notes
    assert "exists already" in cli("merge", adapter, "-o", tmp_path / "merged").err


def test_the_saved_adapter_is_the_one_that_was_trained(folder, adapter):
    from mmsong.training.tasks.melody_adapter import MelodyAdapterTask
    from mmsong.training.trainer import load_learnt

    task = MelodyAdapterTask(load_recipe(folder / "lora" / "recipe.yaml"))
    load_learnt(task.model, folder / "lora" / "checkpoints" / "checkpoint-8")
    assert nats(MelodyModel.from_adapter(adapter)) == pytest.approx(nats(task.model.eval()), rel=2e-3)


def test_another_base_is_refused(adapter, tmp_path):
    melody_model(seed=1).save_pretrained(tmp_path / "other")
    with pytest.raises(MmsongError, match=r"trained on other weights.*Name no model"):
        MelodyWriter.from_pretrained(tmp_path / "other", adapter=adapter)
    shutil.rmtree(adapter / "base")
    with pytest.raises(MmsongError, match=r"trained on other weights.*Give the folder of its base"):
        MelodyWriter.from_pretrained(adapter=adapter)


def test_it_outlives_a_release_with_new_weights(folder, adapter, tmp_path, monkeypatch):
    for module in (adapters, registry):
        monkeypatch.setattr(module, "SHIPPED", tmp_path / "release")
    shutil.copytree(folder / "base", tmp_path / "release" / "melody")
    pinned = shutil.copytree(adapter, tmp_path / "pinned", ignore=shutil.ignore_patterns("base"))
    before = MelodyWriter.from_pretrained(adapter=pinned).write(KOREAN, seed=1)
    melody_model(seed=1).save_pretrained(tmp_path / "release" / "melody")
    assert MelodyWriter.from_pretrained(adapter=adapter).write(KOREAN, seed=1).notes == before.notes


def test_the_base_languages_are_unchanged(folder, adapter, caplog):
    plain, adapted = MelodyWriter.from_pretrained(folder / "base"), MelodyWriter.from_pretrained(adapter=adapter)
    assert adapted.write(KOREAN, seed=1).notes != plain.write(KOREAN, seed=1).notes
    for words in (RIVER.splitlines()[-1], LANTERN.splitlines()[-1]):
        assert adapted.write(words, seed=1) == plain.write(words, seed=1)
    assert "is not used: it is for ko" in caplog.text


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("mmsong_adapter.json", None, "has no mmsong_adapter.json"),
        ("mmsong_adapter.json", b'{"format_version": 2}', "newer mmsong"),
        ("mmsong_adapter.json", b"[]", "cannot be loaded"),
        ("adapter_config.json", b"{", "cannot be loaded"),
        ("adapter_config.json", b"{}", "cannot be loaded"),
        ("adapter_model.safetensors", None, "has no adapter_model"),
        ("adapter_model.safetensors", b"cut short", "cannot be loaded"),
        ("lyrics.model", None, "has no lyrics.model"),
        ("lyrics.model", b"cut short", "lyrics.model"),
    ],
)
def test_a_broken_adapter_gets_one_message(adapter, name, data, message):
    (adapter / name).write_bytes(data) if data else (adapter / name).unlink()
    with pytest.raises(MmsongError, match=message):
        MelodyWriter.from_pretrained(adapter=adapter).write(KOREAN)


def test_a_missing_tensor_and_the_wrong_head_are_refused(adapter):
    with pytest.raises(MmsongError, match="is for `mmsong melody`"):
        Adapter.read(adapter, "lyrics")
    weights = load_file(adapter / adapters.WEIGHTS)
    weights.popitem()
    save_file(weights, adapter / adapters.WEIGHTS)
    with pytest.raises(MmsongError, match="do not fit its config"):
        MelodyModel.from_adapter(adapter)


def test_full_fine_tuning_gives_a_whole_model(folder):
    loss = run(folder, "full", "task.full=true")["test"]["loss"]
    assert loss["full fine-tuning"] < loss["no adapter"] - 0.1
    assert "ko" in MelodyModel.from_pretrained(folder / "full" / "model").config.languages


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.corpora=ko,es", r"one language.*(es \(6\)).*data.languages"),
        ("model.hidden_size=8", "model.hidden_size cannot be set"),
        ("task.rnk=8", "Did you mean task.rank"),
        ("task.rank=0", "above 0"),
    ],
)
def test_a_wrong_recipe_is_refused(folder, override, message):
    with pytest.raises(MmsongError, match=message):
        run(folder, "wrong", override)


def test_a_script_of_many_characters_fits_the_base_table():
    codes = np.random.default_rng(0).integers(0x4E00, 0x6000, (500, 10))
    lines = ["".join(map(chr, line)) for line in codes]
    pieces = vocabulary.Vocabulary(vocabulary.train_small_vocabulary(lines, 400))
    assert 300 < len(pieces) <= 400
    assert pieces.pieces.decode(pieces.encode(lines[0])) == lines[0]


def test_the_commands_of_the_page_take_a_folder_of_scores_to_a_song(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(15):
        walk(verse("es", seed), seed, language="es").save(f"my-songs/{seed}.musicxml")
    Path("words.txt").write_text("El río guarda la luna", "utf-8")
    commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)).splitlines()
    for program, *words in map(shlex.split, commands):
        result = cli(*words, *["train.steps=2", "train.evaluations=1"] * (words[0] == "train"))
        assert (program, result.code) == ("mmsong", 0), result.err
        assert "sit less well" not in result.err
    song = mmsong.read("song.musicxml")
    assert (song.text, len(song.syllables), song.has_melody) == ("El río guarda la luna", 8, True)


@pytest.mark.parametrize(("code", "words"), [("fr", "La lune dort dans la rivière"), ("ja", "かわに つきが ねむる")])
def test_a_shipped_adapter_is_picked_by_itself_and_leaves_the_base_alone(code, words, caplog):
    writer, base = MelodyWriter.from_pretrained(), MelodyModel.from_pretrained(SHIPPED / "melody")
    assert writer.write(words, seed=1).language == code
    assert code in writer.model_for(code).config.languages
    assert code not in base.config.languages
    assert "sit less well" not in caplog.text
    torch.testing.assert_close(writer.model_for("en").state_dict(), base.state_dict(), rtol=0, atol=0)
    assert writer.model_for("en").assets == base.assets
    files = {path.name: path for path in (SHIPPED / f"adapters/melody-{code}").iterdir()}
    assert {"recipe.yaml", "report.json", "README.md"} <= set(files)
    assert sum(path.stat().st_size for path in files.values()) < 1e6
