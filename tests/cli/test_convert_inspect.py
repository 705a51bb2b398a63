import json

import pytest

import mmsong
from mmsong import Key, Line, Meter, Note, Song, Syllable, Tempo, Track

TEXT = "Over the water\nunder the moon"


@pytest.fixture
def song():
    parts = [("O", 0), ("ver", 1), ("the", 1), ("wa", 0), ("ter", 1), ("un", 0), ("der", 1), ("the", 1), ("moon", 1)]
    syllables = [Syllable(text, bool(end), [Note(480 * n, 480, 64 + n % 2 * 3)]) for n, (text, end) in enumerate(parts)]
    piano = Track([Note(0, 1920, 48), Note(1920, 1920, 55)], "Piano")
    lines = [Line(syllables[:5], "verse", True), Line(syllables[5:], "verse")]
    return Song(lines, "en", meters=[Meter()], keys=[Key(1, True)], tempos=[Tempo(90)], accompaniment=[piano])


@pytest.fixture
def path(song, tmp_path):
    song.save(tmp_path / "in.json")
    return tmp_path / "in.json"


@pytest.mark.parametrize("suffix", [".mid", ".kar", ".musicxml", ".mxl", ".ustx", ".json"])
def test_convert_keeps_words_and_notes(cli, song, path, suffix):
    target = path.with_name(f"out{suffix}")
    result = cli("convert", path, target)
    again = mmsong.read(target)
    assert (result.code, result.out, again.text, again.notes) == (0, "", TEXT, song.notes)


def test_convert_replaces_only_with_force(cli, path):
    target = path.with_name("out.txt")
    target.write_text("mine")
    assert "--force" in cli("convert", path, target).err and target.read_text() == "mine"
    assert cli("convert", path, target, "--force", "--breaks", "3").code == 0
    assert "Over the\nwater under the moon" in target.read_text()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("out.docx", [], "extension"),
        ("out.wav", ["--dialect", "singer"], "only .mid"),
        ("out.mid", ["--breaks", "x"], "whole numbers"),
        ("out.mid", ["--breaks", "99"], "notes 1 to 9"),
        ("out.mid", ["--language", "xx"], "not known"),
    ],
)
def test_a_mistake_writes_nothing(cli, path, name, options, cause):
    result = cli("convert", path, path.with_name(name), *options)
    assert result.code == 1 and cause in result.err and not path.with_name(name).exists()


def test_inspect_numbers_lines_and_notes(cli, path):
    rows = [" ".join(row.split()) for row in cli("inspect", path).out.splitlines()]
    assert {"Key Em", "Metre 4/4", "[verse]", "1 1-5 5 Over the water", "2 6-9 4 under the moon"} <= set(rows)


def test_inspect_says_what_was_guessed(cli, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    assert "en (guessed)" in cli("inspect", tmp_path / "a.txt").out
    assert json.loads(cli("inspect", tmp_path / "a.txt", "--json", "--language", "en").out)["guessed"] == []


@pytest.mark.parametrize("suffix", [".mid", ".musicxml", ".mxl"])
def test_listed_numbers_choose_the_track(cli, song, tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    song.save(path)
    melody, piano = json.loads(cli("inspect", path, "--json").out)["tracks"]
    assert (melody["role"], melody["notes"], piano["role"], piano["name"]) == ("melody", 9, "accompaniment", "Piano")
    chosen = json.loads(cli("inspect", path, "--json", "--track", piano["track"]).out)
    assert [track["role"] for track in chosen["tracks"]] == ["accompaniment", "melody"]


def test_text_stays_text_on_the_terminal(cli, song, path):
    song.title, song.syllables[2].text = "[red]a\x1b[2J\x9b\u202e", "[/b]\x07"
    song.save(path, force=True)
    out, data = cli("inspect", path).out, cli("inspect", path, "--json").out
    assert r"[red]a\u001b[2J\u009b\u202e" in out and r"[/b]\u0007" in out
    assert (out + data).replace("\n", "").isprintable() and json.loads(data)["title"] == song.title
