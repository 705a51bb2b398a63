import io
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from dataclasses import replace

import pytest
from scores import score

from mmsong import corpora
from mmsong.corpora import openewld, pg_scores, pjs, sources
from mmsong.corpora.preparation import prepare


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def repository(folder, files):
    """Commit the files to a repository that serves partial clones, as GitHub does. Return the commit."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    git(folder, "init")
    git(folder, "config", "uploadpack.allowFilter", "true")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "songs")
    return git(folder, "rev-parse", "HEAD")


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_pjs_is_fetched_without_its_audio(tmp_path):
    kept = ["README.md", "pjs001/pjs001.musicxml", "pjs001/pjs001.txt"]
    commit = repository(tmp_path / "up", {name: name.encode() for name in (*kept, "pjs001/pjs001_song.wav")})
    blob = git(tmp_path / "up", "rev-parse", "HEAD:pjs001/pjs001_song.wav")
    (tmp_path / "up/.git/objects" / blob[:2] / blob[2:]).unlink()  # So that asking for it would fail.
    folder = sources.fetch(replace(pjs.CORPUS, url=(tmp_path / "up").as_uri(), commit=commit))
    assert listing(folder) == kept
    assert (folder / kept[1]).read_text() == kept[1]


def test_a_corpus_in_several_repositories_gets_a_folder_for_each(tmp_path):
    song = {"1-h/music/a.xml": score("C4=the D4=night"), "1-h/music/a.mp3": b"sound"}
    books = tuple((name, repository(tmp_path / name, song)) for name in ("one", "two"))
    folder = sources.fetch(replace(pg_scores.CORPUS, url=tmp_path.as_uri(), repositories=books))
    assert listing(folder) == ["one/1-h/music/a.xml", "two/1-h/music/a.xml"]
    (entry,) = pg_scores.CORPUS.read(folder, pg_scores.CORPUS.files(folder)[0])
    assert (entry.id, entry.song.text) == ("1/a", "the night")


@pytest.mark.parametrize("route", ["fetch", "zip", "gztar"])
def test_openewld_has_portable_paths_its_old_ids_and_the_years_of_its_database(tmp_path, monkeypatch, route):
    years = {"Anon_Jr./Why?": 1927, "Anon/Late": "1931-05-02", "Anon/Undated": None, "Anon-[Traditional]/Old": 1850}
    with zipfile.ZipFile(sheet := io.BytesIO(), "w") as archive:
        archive.writestr("score.xml", score("C4=the D4=night"))
    with closing(sqlite3.connect(tmp_path / "db")) as database, database:
        database.execute("CREATE TABLE works (first_performance_date DATE, path_leadsheet STRING)")
        database.executemany("INSERT INTO works VALUES (?, ?)", [(y, f"dataset/{x}/a.mxl") for x, y in years.items()])
    files = {f"dataset/{name}/a.mxl": sheet.getvalue() for name in years}
    commit = repository(tmp_path / "up", {**files, "OpenEWLD.db": (tmp_path / "db").read_bytes()})
    monkeypatch.setattr(openewld, "CORPUS", replace(openewld.CORPUS, url=(tmp_path / "up").as_uri(), commit=commit))
    source = (
        sources.fetch(openewld.CORPUS)
        if route == "fetch"
        else shutil.make_archive(tmp_path / "a", route, tmp_path, "up")
    )
    with sources.opened(tmp_path / source) as folder:
        assert "dataset/Anon_Jr%2E/Why%3F/a.mxl" in listing(folder)
    prepare("openewld", source=source)
    assert {x.id: x.open for x in corpora.load()} == {name: name == "Anon_Jr./Why?" for name in years}
