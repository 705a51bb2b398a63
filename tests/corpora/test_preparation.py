import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from mmsong import corpora, formats, languages
from mmsong.corpora import muchin, preparation, songbook, sources, splits, store
from mmsong.corpora.base import matching
from mmsong.corpora.preparation import prepare
from mmsong.errors import MmsongError
from mmsong.song import Key, Line, Meter, Note, Song, Syllable, Track

HAN = "春风花月夜山水云天海星光雨雪河船灯窗门路桥草木鸟鱼歌梦心家乡"


def song(seed, shift=0, words=None):
    """Two lines of twenty random notes, on random characters."""
    tune, text = random.Random(seed), random.Random(f"words {seed if words is None else words}")
    sung = [Syllable(text.choice(HAN), True, [Note(i * 240, 240, tune.randint(55, 75) + shift)]) for i in range(40)]
    piano = Track([Note(0, 960, 48)], "Piano")
    return Song([Line(sung[:20]), Line(sung[20:])], "zh", meters=[Meter(3, 4)], keys=[Key()], accompaniment=[piano])


def folder_of(path, songs):
    for name, each in songs.items():
        each.save(path / f"{name}.json", force=True)
    return path


def splits_of(name):
    return {record.id.removesuffix(".json"): record.split for record in corpora.load(corpora=[name])}


@pytest.fixture
def mine(tmp_path):
    return folder_of(tmp_path / "mine", {str(number): song(number) for number in range(6)})


@pytest.fixture
def clone(tmp_path):
    """A folder laid out as MuChin's repository, holding the words of `song(100)`, `song(101)` and so on."""
    for number in range(30):
        path = tmp_path / "clone" / "dataset" / "bm-data" / f"s_{number + 1:04}" / "str_lyric"
        path.parent.mkdir(parents=True)
        path.write_text(f"(verse1)\n{song(100 + number).text}", "utf-8")
    return tmp_path / "clone"


@pytest.fixture
def repository(clone, monkeypatch):
    """MuChin moved to a local repository, whose newest commit is not the pinned one."""

    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.run(command, cwd=clone, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    git("add", ".")
    git("commit", "-m", "pinned")
    monkeypatch.setattr(muchin, "CORPUS", replace(muchin.CORPUS, url=clone.as_uri(), commit=git("rev-parse", "HEAD")))
    git("rm", "-r", "dataset/bm-data/s_0001")
    git("commit", "-m", "later")


def test_a_folder_comes_back_as_it_was_read(mine):
    report = prepare(mine)
    records = list(corpora.load())
    assert [(x.corpus, x.id, x.open) for x in records] == [("mine", f"{n}.json", True) for n in range(6)]
    assert [x.song for x in records] == [song(n) for n in range(6)]
    assert records[0].prosody == languages.analyse(song(0))
    assert (report.songs, report.notes, report.meters) == (6, 240, {"3/4": 6})
    assert report.splits == Counter(x.split for x in records)
    assert set(report.splits) == set(corpora.SPLITS)


def test_two_processes_give_the_same_file(tmp_path):
    tunes = folder_of(tmp_path / "tunes", {str(n): Song([Line([Syllable(notes=song(n).notes)])]) for n in range(4)})
    for jobs in (1, 2):
        prepare(tunes, output=tmp_path / str(jobs), jobs=jobs)
    assert (tmp_path / "1/tunes.parquet").read_bytes() == (tmp_path / "2/tunes.parquet").read_bytes()


def test_load_filters(mine):
    prepare(mine)
    assert {x.split for x in corpora.load(split="test")} == {"test"}
    assert [len(list(corpora.load(languages=[code]))) for code in ("zh", "en")] == [6, 0]
    assert next(corpora.load(accompaniment=False)).song == replace(song(0), accompaniment=[])
    with pytest.raises(MmsongError, match="train, validation, test"):
        corpora.load(split="dev")


def test_closed_songs_are_left_out_on_request_and_rows_come_in_small_groups(tmp_path):
    records = [corpora.Record("x", str(n), "train", n == 70, song(0), []) for n in range(130)]
    store.write_rows(tmp_path / "x.parquet", map(store.to_row, records))
    assert [x.id for x in corpora.load(tmp_path, open_only=True)] == ["70"]
    assert pq.ParquetFile(tmp_path / "x.parquet").num_row_groups == 3


def test_loading_needs_no_language_package(mine):
    prepare(mine)
    code = (
        "import sys; from mmsong import corpora; assert next(corpora.load()).prosody[0][0].tone;"
        "assert not {'jieba', 'pypinyin', 'mido', 'lxml', 'scipy', 'joblib', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_corpus_names_the_command(tmp_path):
    with pytest.raises(MmsongError, match="mmsong data prepare all`"):
        corpora.load()
    with pytest.raises(MmsongError, match=f"mmsong data prepare lieder -o {tmp_path}`"):
        corpora.load(tmp_path, corpora=["lieder"])


def test_a_newer_or_broken_file_is_refused_and_can_be_replaced(mine):
    prepare(mine)
    path = store.resolve(None) / "mine.parquet"
    pq.write_table(pq.read_table(path).replace_schema_metadata({"mmsong.format": "2"}), path)
    with pytest.raises(MmsongError, match=r"format 2.*Upgrade"):
        list(corpora.load())
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(MmsongError, match=r"mine\.parquet: cannot be read"):
        list(corpora.load())
    assert prepare(mine, force=True).songs == len(list(corpora.load())) == 6


def test_an_unusable_file_is_counted_with_its_reason(mine, cli):
    for name in ("a.mid", "b.mid", "._0.json", "cover.jpg", "labels.csv"):
        (mine / name).touch()
    (mine / "README.txt").write_text("These are my songs")
    result = cli("data", "prepare", mine)
    assert result.code == 0
    assert "mine: 6 songs (6 open), 240 notes" in result.out
    assert "2 like a.mid: the file is empty" in result.out
    saved = json.loads((store.resolve(None) / "mine.report.json").read_bytes())
    assert set(saved["rejects"]) == {"README.txt", "a.mid", "b.mid", "cover.jpg"}
    assert cli("data", "list").out.splitlines()[-1].split()[:2] == ["mine", "prepared"]


def test_a_reader_that_crashes_loses_only_its_file(mine, monkeypatch):
    read = formats.read
    monkeypatch.setattr(formats, "read", lambda path, language: 1 / 0 if path.stem == "3" else read(path))
    report = prepare(mine)
    assert report.songs == 5
    assert "ZeroDivisionError" in report.rejects["3.json"]


def test_a_prepared_corpus_is_replaced_only_with_force_and_only_whole(mine, monkeypatch):
    prepare(mine)
    before = {path: path.read_bytes() for path in store.resolve(None).iterdir()}
    with pytest.raises(MmsongError, match="force=True"):
        prepare(mine)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(preparation, "_place", interrupt)
    with pytest.raises(KeyboardInterrupt):
        prepare(mine, force=True)
    for path in mine.iterdir():
        path.write_text("{")
    with pytest.raises(MmsongError, match="none of its songs can be used"):
        prepare(mine, force=True)
    assert {path: path.read_bytes() for path in store.resolve(None).iterdir()} == before


def test_a_folder_never_takes_a_public_corpus_s_name(mine, clone):
    prepare("muchin", source=clone)
    prepare(mine.rename(mine.with_name("MuChin")), force=True)
    assert Counter(x.corpus for x in corpora.load()) == {"muchin": 30, "own-MuChin": 6}


@pytest.mark.parametrize("kind", ["zip", "xztar"])
def test_an_archive_gives_the_fixed_splits(clone, tmp_path, kind):
    prepare("muchin", source=shutil.make_archive(tmp_path / "copy", kind, tmp_path, "clone"))
    found = splits_of("muchin")
    assert len(found) == 30
    assert found == {name: splits.frozen("muchin")[splits.id_hash(name)] for name in found}


def test_all_takes_what_the_source_holds_and_skips_what_is_done(clone, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(songbook, "CORPUS", replace(songbook.CORPUS, files=matching("en/a01.txt")))
    shutil.make_archive(tmp_path / "copies" / "muchin", "gztar", tmp_path, "clone")
    (tmp_path / "copies" / "lieder.zip").write_text("broken")
    first = cli("data", "prepare", "all", "--source", tmp_path / "copies")
    assert first.code == 1
    assert "lieder.zip: cannot be unpacked" in first.err
    assert corpora.prepared() == ["muchin", "songbook"]
    assert "muchin is prepared already" in cli("data", "prepare", "all", "--source", tmp_path / "copies").err


def test_without_a_source_the_pinned_commit_is_fetched_once(repository, clone, cli):
    assert cli("data", "fetch", "muchin").out.strip() == str(sources.clone_path(muchin.CORPUS))
    shutil.rmtree(clone)
    assert prepare("muchin").songs == 30


def test_a_failed_fetch_leaves_nothing(repository, clone):
    shutil.rmtree(clone)
    with pytest.raises(MmsongError, match=r"cannot be fetched.*--source PATH"):
        prepare("muchin")
    assert not list(sources.clone_path(muchin.CORPUS).parent.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fetch", "leider"], "there is no corpus 'leider'"),
        (["prepare", "leider"], "neither a folder nor a corpus"),
        (["prepare", "csl"], "--source FOLDER"),
        (["prepare", "muchin", "--source", "nowhere"], "no such folder or archive"),
        (["prepare", "muchin", "--source", "mine"], "no files to read"),
        (["prepare", "muchin", "--source", "mine", "--language", "en"], "./muchin"),
        (["prepare", "mine", "--source", "mine"], "--source is for a public corpus"),
        (["prepare", "mine", "--language", "klingon"], "klingon"),
        (["prepare", "mine", "--manifest", "none.csv"], "none.csv: cannot be read"),
        (["prepare", "mine", "-o", "mine/0.json"], "cannot be written"),
    ],
)
def test_a_mistake_gets_a_message(mine, cli, monkeypatch, arguments, message):
    monkeypatch.chdir(mine.parent)
    result = cli("data", *arguments)
    assert result.code == 1
    assert message in result.err
    assert corpora.prepared() == []


def test_a_manifest_labels_songs_and_takes_their_twins_along(mine, tmp_path):
    folder_of(mine, {"copy": song(2, shift=3, words=50)})
    (tmp_path / "m.csv").write_text("file,key,emotion,sections,style,split\n2,Em,Negative,verse chorus,Folk,test\n")
    prepare(mine, manifest=tmp_path / "m.csv")
    labelled = next(x.song for x in corpora.load() if x.id == "2.json")
    assert (labelled.key.name, labelled.emotion, labelled.style) == ("Em", "negative", "folk")
    assert [line.section for line in labelled.lines] == ["verse", "chorus"]
    assert splits_of("mine")["2"] == splits_of("mine")["copy"] == "test"


def test_own_copies_of_public_songs_take_their_split(clone, tmp_path):
    prepare("muchin", source=clone)
    prepare(folder_of(tmp_path / "covers", {f"s_{n + 1:04}": song(n, words=100 + n) for n in range(30)}))
    assert splits_of("covers") == splits_of("muchin")
    assert len(set(splits_of("covers").values())) > 1


def test_a_public_corpus_prepared_later_keeps_its_splits_and_warns(clone, tmp_path, caplog):
    covers = folder_of(tmp_path / "covers", {f"s_{n + 1:04}": song(n, words=100 + n) for n in range(30)})
    prepare(covers)
    prepare("muchin", source=clone)
    assert "share a tune or words with a song in another split" in caplog.text
    prepare(covers, force=True)
    fixed = {name: splits.frozen("muchin")[splits.id_hash(name)] for name in splits_of("muchin")}
    assert splits_of("covers") == splits_of("muchin") == fixed


def test_adding_songs_moves_none(mine):
    prepare(mine)
    before = splits_of("mine")
    prepare(folder_of(mine, {str(number): song(number) for number in range(6, 40)}), force=True)
    assert splits_of("mine").items() >= before.items()
