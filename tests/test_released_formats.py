"""What users stored with mmsong 0.1.0 still opens whole, and that version's manual still runs.

`released/0.1.0.tar.xz` was written by that version's code, from made-up songs, and must never be written again. It has
two songs, their prepared corpus, a tiny model and a German adapter for each head (pruned, so that they compress), and
the line losses that 0.1.0 gave with each of those four.
"""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
import test_manual
import torch
from peft import PeftModel
from test_manual import files  # noqa: F401

import mmsong
from mmsong import MmsongError, corpora
from mmsong.generation import Adapter
from mmsong.lyrics import LyricModel
from mmsong.melody import MelodyModel

COMMIT = "ce1bd46"
WRITERS = {"melody": mmsong.MelodyWriter, "lyrics": mmsong.LyricWriter}


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parent / "released" / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    monkeypatch.chdir(tmp_path / "released")


def assert_scores_as_released(writer, name, language):
    song = mmsong.read(f"song-{language}.json")
    losses = writer.line_losses(song) if name.startswith("melody") else writer.line_losses(song, song)
    np.testing.assert_allclose(losses, json.loads(Path("line_losses.json").read_text())[name], rtol=2e-3)
    return song


def test_a_song_opens_whole():
    song, stored = mmsong.read("song-en.json"), json.loads(Path("song-en.json").read_text())
    assert (song.lines[0].text, [chord.symbol for chord in song.chords]) == ("The kettle sings at six", ["C", "G7/B"])
    song.save("again.json")
    again = json.loads(Path("again.json").read_text())
    assert [key for key in stored if key != "format" and again[key] != stored[key]] == []


def test_prepared_data_opens_whole():
    records = list(corpora.load("prepared"))
    assert sorted(record.split for record in records) == ["test"] * 2 + ["train"] * 8 + ["validation"] * 2
    first, song = next(x for x in records if x.id.startswith("en0")), mmsong.read("song-en.json")
    assert (first.song.text, first.song.notes, first.song.chords) == (song.text, song.notes, song.chords)
    assert [len(line) for line in first.prosody] == [len(line.syllables) for line in song.lines]


@pytest.mark.parametrize("head", WRITERS)
@pytest.mark.parametrize("language", ["en", "de"])
def test_a_model_and_an_adapter_score_as_they_did_and_write(head, language):
    name = head if language == "en" else f"{head}-de"
    writer = WRITERS[head].from_pretrained(**{"source" if language == "en" else "adapter": name})
    song = assert_scores_as_released(writer, name, language)
    song.lines = song.lines[:1]
    new = writer.write(song, seed=0)
    assert (new.has_words, new.has_melody, new.language) == (True, True, language)


@pytest.mark.parametrize("head", WRITERS)
def test_an_adapter_without_its_copy_takes_its_base_as_a_folder(head):
    shutil.rmtree(f"{head}-de/base")
    assert_scores_as_released(WRITERS[head].from_pretrained(head, adapter=f"{head}-de"), f"{head}-de", "de")
    with pytest.raises(MmsongError, match=r"other weights .* Give the folder of its base as the model"):
        WRITERS[head].from_pretrained(adapter=f"{head}-de")


def test_an_adapter_for_a_base_that_is_no_longer_shipped_says_where_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr("mmsong.generation.adapter.SHIPPED", tmp_path)
    adapter = Adapter("melody", "es", "c1b283ab083c3c63d4bd6d6f85e2f1f1ebf4544b7c0c3e2a9b0ceee961ec0a70")
    with pytest.raises(MmsongError, match=f"mmsong 0.1.0.*git archive -o base.zip {COMMIT}:mmsong/pretrained/melody"):
        adapter.find_base()


@pytest.mark.parametrize(("head", "model_class"), [("melody", MelodyModel), ("lyrics", LyricModel)])
def test_an_adapter_opens_with_pefts_own_loader(head, model_class):
    base = model_class.from_adapter(f"{head}-de", merge=False).adaptable()
    merged = PeftModel.from_pretrained(base, f"{head}-de").merge_and_unload()
    torch.testing.assert_close(merged.state_dict(), model_class.from_adapter(f"{head}-de").state_dict())


def git(*words):
    return subprocess.run(["git", *words], cwd=test_manual.ROOT, capture_output=True, check=True).stdout.decode()


def released_pages():
    """These take as long as today's manual, and need the history, so they run only with MMSONG_TEST_RELEASED=1."""
    if not os.environ.get("MMSONG_TEST_RELEASED"):
        return []
    names = git("ls-tree", "-r", "--name-only", COMMIT, "README.md", "benchmarks/README.md", "docs").split()
    return [name for name in names if name.endswith(".md") and not name.endswith(test_manual.OWN_TEST)]


@pytest.mark.parametrize("name", released_pages())
def test_the_released_manual_runs(name, files, cli, tmp_path, monkeypatch):  # noqa: F811
    (page := tmp_path / Path(name).name).write_text(git("show", f"{COMMIT}:{name}"), "utf-8")
    test_manual.test_the_page_runs(page, files, cli, tmp_path, monkeypatch)
