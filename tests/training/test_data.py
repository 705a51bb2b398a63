import tracemalloc
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch

from mmsong import MmsongError, languages
from mmsong.corpora import Record, store
from mmsong.formats import text
from mmsong.melody import inputs
from mmsong.training.examples import Example, Stored
from mmsong.training.recipe import load_recipe
from mmsong.training.run import train
from mmsong.training.task import Task
from mmsong.training.tasks.melody import MelodyTask, _cut_out

pytestmark = pytest.mark.usefixtures("plain")


class Reader(Task):
    collate = report = None


def ids(words, split="train", **options):
    return [record.id for record in Reader(load_recipe("melody", words)).records(split, **options)]


def test_stored_examples_come_back_and_stay_out_of_memory(tmp_path):
    tracemalloc.start()
    stored = Stored((Example(np.full(2000, i), i, 0.5) for i in range(1000)), tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 2000 * 8 / 20
    assert [(x.content[0], x.tokens, x.weight) for x in (*stored[1::900], stored[-1])] == [
        (i, i, 0.5) for i in (1, 901, 999)
    ]
    assert sum(1 for _ in stored) == 1000
    assert not list(tmp_path.iterdir())


def test_fewer_songs_are_among_more_and_the_held_out_ones_stay(data):
    two, five, every = (set(ids([*data, f"data.songs={count}"])) for count in (2, 5, 99))
    assert [len(two), len(five), len(every)] == [2, 5, 8]
    assert two < five < every
    assert ids([*data, "data.songs=1"], "validation") == ids(data, "validation") == ["8"]


def test_a_name_means_that_corpus_alone():
    assert load_recipe("melody", ["data.corpora=mine"]).data.corpora == {"mine": 1}
    assert load_recipe("melody", ["data.corpora=2024"]).data.corpora == {"2024": 1}
    assert load_recipe("melody", ["data.corpora=a,b", "train.steps=1"]).data.corpora == {"a": 1, "b": 1}


def test_songs_without_a_melody_come_only_when_asked_for(tmp_path, caplog):
    verse = text.parse(tiny.RIVER)
    record = Record("verses", "verse", "train", True, verse, store.blank_prosody(verse))
    store.write_rows(tiny.prepare(tmp_path) / "verses.parquet", [store.to_row(record)])
    both = [f"data.folder={tmp_path}", "data.corpora=walks,verses"]
    assert set(ids(both, words_only=True)) - set(ids(both)) == {"verse"}
    assert "verses: the recipe can use no training song" in caplog.text
    with pytest.raises(MmsongError, match=r"has no song that the recipe can use.*data.languages=zh: \d+ in en"):
        ids([*both, "data.languages=zh"])


@pytest.mark.parametrize("reader", ["encoder", "tokens"])
def test_a_window_that_is_cut_out_of_its_song_gives_the_same_batch(reader):
    model, song = tiny.melody_model(feature_reader=reader), tiny.walk(tiny.RIVER)
    pieces = [model.vocabulary().encode(line.text) for line in song.lines]
    encoded = inputs.encode(
        song, languages.analyse(song), inputs.tokenize_melody(song, model.config), model.config, pieces
    )
    windows = inputs.windows(encoded, 120)
    assert len(windows) > 2
    cut, whole = model.collate(list(map(_cut_out, windows))), model.collate(windows)
    torch.testing.assert_close(cut, whole, atol=0, rtol=0)


def test_a_line_that_is_sung_four_times_weighs_half(words, tmp_path):
    songs = [tiny.walk(tiny.RIVER, seed, lines=1) for seed in (0, 0, 1, 0, 0, 2)]
    records = [Record("walks", str(i), "train", True, song, languages.analyse(song)) for i, song in enumerate(songs)]
    records[-1] = replace(records[-1], split="validation")
    store.write_rows(tmp_path / "walks.parquet", map(store.to_row, records))
    settings = words("run", f"data.folder={tmp_path}", "data.corpora={walks: 3}", "task.repeats=0.5")
    task = MelodyTask(load_recipe("melody", settings))
    assert [example.weight for example in task.train] == [1.5, 1.5, 3, 1.5, 1.5]


def test_a_users_folder_trains_and_a_change_to_it_is_noticed(cli, words, tmp_path):
    for seed in range(6):
        tiny.walk("\n".join(tiny.RIVER.strip().splitlines()[seed + 1 :: 7]), seed).save(
            tmp_path / "mine" / f"{seed}.json"
        )
    settings = words("run", f"data.folder={tmp_path / 'data'}", "data.corpora=mine", "train.steps=1")
    assert cli("data", "prepare", tmp_path / "mine", "-o", tmp_path / "data").code == 0
    assert train(load_recipe("melody", settings))["training songs"] >= 3
    rows = list(store.read_rows(path := tmp_path / "data" / "mine.parquet"))
    store.write_rows(path, rows * 2)
    with pytest.raises(MmsongError, match="the songs have changed"):
        train(load_recipe("melody", [*settings, "train.steps=2"]))


def test_the_chorales_recipe_prepares_a_packages_songs_once(words, tmp_path, monkeypatch):
    songs = tmp_path / "site" / "hymnal" / "bach"
    songs.mkdir(parents=True)
    (songs.parent / "__init__.py").touch()
    recipe = load_recipe("chorales")
    for path in sorted((Path(find_spec("music21").origin).parents[1] / recipe.data.package).glob("bwv25?.mxl")):
        (songs / path.name).write_bytes(path.read_bytes())
    monkeypatch.syspath_prepend(tmp_path / "site")
    settings = words("run", "data.corpora=bach", "data.package=hymnal/bach", "train.steps=1")
    assert train(load_recipe("chorales", settings))["training songs"] >= 5
    assert len(list((tmp_path / "home" / "packages").glob("*/bach.parquet"))) == 1
    with pytest.raises(MmsongError, match="no installed package has that folder"):
        train(load_recipe("chorales", words("other", "data.package=hymnal/byrd")))


def test_words_that_may_not_teach_lyrics_reach_only_the_melody_head(data, tmp_path):
    walks = Path(load_recipe("melody", data).data.folder) / "walks.parquet"
    for name in ("walks", "rockcorpus"):
        (tmp_path / f"{name}.parquet").write_bytes(walks.read_bytes())
    words = [f"data.folder={tmp_path}", "data.corpora=walks,rockcorpus"]
    assert [len(ids(words, words_only=for_lyrics)) for for_lyrics in (False, True)] == [16, 8]
