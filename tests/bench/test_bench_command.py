import hashlib
import json

import pytest
import tiny
from lyrics.conftest import _fewer_words, encoder, make_model, saved, tiny_gpt2, writer  # noqa: F401

from mmsong.bench import control
from mmsong.melody.config import DECODINGS, MelodyDecoding


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setitem(DECODINGS, "default", MelodyDecoding(candidates=2, controlled_candidates=2))
    monkeypatch.setattr(control, "_RESAMPLES", 20)
    tiny.melody_model().save_pretrained(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("name", ["melody", "control", "lyrics", "cross"])
def test_our_heads_answer_every_row_and_their_songs_rescore_alike(bench, model, saved, tmp_path, name):  # noqa: F811
    models = {"lyrics": [f"model={saved}", "judges=false"], "cross": [f"model={model}", f"lyric_model={saved}"]}
    models["lyrics"] += [f"{key}={saved}" for key in ("twin", "paper_twin")]
    models["melody"] = [f"model={model}", f"paper={model}"]
    words = ["songs=1", "lines=1" if name != "control" else "lines=3", *models.get(name, [f"model={model}"])]
    result = bench(name, *words)
    assert result.failures == {}
    weights = (saved if name == "lyrics" else model) / "model.safetensors"
    assert hashlib.sha256(weights.read_bytes()).hexdigest() in [x["sha256"] for x in result.models.values()]
    for ending in ("json", "md"):
        text = (tmp_path / "out" / f"{name}.{ending}").read_text()
        assert not any(word in text for word in (str(tmp_path.parent), "river", "lantern", "nan"))
    again = bench(name, *words, f"outputs={tmp_path / 'out' / 'songs' / name}", "force=true")
    assert again.tables == result.tables


def test_a_model_gains_nothing_over_itself(bench, model):
    (table,) = bench("adapters", f"model={model}", f"tuned={model}", "songs=2", "lines=1").tables
    base, adapted, tuned, human, *gains = table.rows
    assert base.cells == adapted.cells == tuned.cells and base.cells["loss"].value > 1
    assert "loss" not in human.cells and [gain.cells["loss"].value for gain in gains] == [0, 0]


def test_a_folder_of_songs_and_a_folder_of_outputs(cli, corpus, tmp_path):
    for number, song in enumerate(corpus.test[:4]):
        song.save(tmp_path / "songs" / f"song {number}.json")
        if number < 2:
            song.save(tmp_path / "theirs" / "own" / "lyrics" / f"song {number}.mid")
    for broken in ("songs/broken.mid", "theirs/own/lyrics/song 2.mid"):
        (tmp_path / broken).write_text("no song")
    words = ["bench", "melody", f"data={tmp_path / 'songs'}", f"outputs={tmp_path / 'theirs'}", f"out={tmp_path}"]
    first = cli(*words)
    assert first.code == 0
    assert "2 of the 4 songs" in first.out and "1 of the folder's 5 files" in first.out
    before = (tmp_path / "melody.json").read_text()
    assert json.loads(before)["failures"] == {"own/lyrics/song 2": "unreadable", "own/lyrics/song 3": "missing"}
    assert "force" in cli(*words, "seed=1").err
    assert (tmp_path / "melody.json").read_text() == before
    assert cli(*words, "seed=1", "--force").code == 0
    assert json.loads((tmp_path / "melody.json").read_text())["seed"] == 1


def test_the_validation_split_is_exported_apart(bench, tmp_path):
    assert bench("melody", "split=validation", "rows=no-duration", f"export={tmp_path / 'x'}") is None
    plans = [path.read_text() for path in (tmp_path / "x" / "inputs" / "mine" / "no-duration").glob("*.yaml")]
    assert len(plans) == 2
    assert all("height" in plan and "pace" in plan and "note_length" not in plan for plan in plans)


def test_no_name_lists_the_benchmarks(cli):
    names = [line.split()[0] for line in cli("bench").out.splitlines()]
    assert {"melody", "idiom", "control", "lyrics", "speed"} <= set(names)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("melodies", "Choose among melody"),
        ("melody sise=full", "Did you mean size"),
        ("melody size=huge", "quick, full"),
        ("melody split=train", "test, validation"),
        ("lyrics decoding=paper", "no key decoding"),
        ("speed", "no key data"),
        ("melody songs=-1", "from 0"),
        ("melody rows=right", "features, controls"),
        ("melody sets=pope", "no set 'pope'"),
        ("melody sets=csl", "nothing to run"),
        ("melody data=nowhere", "no such folder"),
        ("melody data=null", "mmsong data prepare"),
        ("melody outputs=nowhere", "no such folder of outputs"),
        ("melody outputs=.", "nothing to score"),
        ("melody model=nowhere", "no such model folder"),
    ],
)
def test_a_mistake_gets_its_cure_and_writes_nothing(cli, corpus, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    name, *rest = words.split()
    result = cli("bench", name, f"data={corpus.folder}", *rest)
    assert (result.code, list(tmp_path.iterdir())) == (1, [])
    assert message in result.err
