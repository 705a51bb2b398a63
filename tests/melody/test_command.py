import pytest
import tiny

import mmsong

COUPLET = "The river keeps the moon\nAnd gives it back by day\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    tiny.melody_model().save_pretrained(folder)
    return folder


@pytest.fixture
def melody(cli, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text(COUPLET)
    return lambda *args: cli("melody", "--model", model, *args)


def test_every_output_holds_the_same_song_and_the_seed_is_printed(melody):
    result = melody("words.txt", "-o", "a.mid", "-o", "a.musicxml", "-o", "a.json", "--key", "Em", "--meter", "6/8")
    assert (result.code, result.out) == (0, "")
    song = mmsong.read("a.json")
    assert f"seed {song.metadata['seed']}\n" in result.err
    for name in ("a.mid", "a.musicxml"):
        again = mmsong.read(name)
        assert (again.text, again.notes, again.key.name, again.meters) == (
            COUPLET.strip(),
            song.notes,
            "Em",
            song.meters,
        )


def test_a_take_comes_back_from_its_own_seed(melody):
    melody("words.txt", "-o", "take.json", "--takes", 2, "--seed", 5)
    melody("words.txt", "-o", "again.json", "--seed", 6)
    assert mmsong.read("take-1.json").notes != mmsong.read("take-2.json").notes == mmsong.read("again.json").notes


def test_a_printed_plan_can_be_given_back(melody, cli, tmp_path):
    melody("words.txt", "-o", "a.json", "--key", "Bb", "--meter", "3/4", "--tempo", 70)
    (tmp_path / "plan.yaml").write_text(cli("inspect", "a.json", "--plan").out)
    assert melody("words.txt", "--plan", "plan.yaml", "--tempo", 90, "-o", "b.json").code == 0
    song = mmsong.read("b.json")
    assert (song.key.name, song.meters[0].name, song.tempos[0].bpm) == ("Bb", "3/4", 90)


def test_keep_rewrites_only_the_named_lines(melody):
    melody("words.txt", "-o", "a.musicxml", "--seed", 1)
    assert melody("words.txt", "--keep", "a.musicxml", "--lines", "2", "-o", "b.json", "--seed", 2).code == 0
    old, new = mmsong.read("a.musicxml"), mmsong.read("b.json")
    assert old.lines[0] == new.lines[0]
    assert old.lines[1].notes != new.lines[1].notes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty.txt", "-o", "new.mid"], "empty.txt: "),
        (["absent.txt", "-o", "new.mid"], "absent.txt: cannot be read"),
        (["words.txt", "--like", "fake.mid", "-o", "new.mid"], "fake.mid: "),
        (["words.txt", "--like", "words.txt", "-o", "new.mid"], "words.txt: there is no melody"),
        (["words.txt", "--model", "absent", "-o", "new.mid"], "absent: there is no such model"),
        (["words.txt", "-o", "new.mid", "-o", "fake.mid"], "fake.mid: the file exists"),
        (["words.txt", "-o", "new.xyz"], "new.xyz: the extension"),
        (["words.txt", "-o", "new.txt", "-o", "new.mid", "--dialect", "martian"], "martian"),
        (["empty.txt", "-o", "fake.mid", "--force"], "empty.txt: "),
        ([tiny.EXAMPLES / "tune.mid", "-o", "new.mid"], "no words"),
    ],
)
def test_a_mistake_gets_one_message_and_harms_no_file(melody, tmp_path, arguments, message):
    (tmp_path / "empty.txt").write_text("\n \n")
    (tmp_path / "fake.mid").write_text("not music")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = melody(*arguments)
    assert result.code == 1
    assert message in result.err.splitlines()[-1]
    assert result.err.count("mmsong: ") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_chords_come_from_text_or_a_song_and_reach_midi_with_a_backing(melody):
    melody("words.txt", "-o", "a.json", "-o", "a.mid", "--chords", "G D/F#", "--backing", "guitar", "--seed", 1)
    melody("words.txt", "-o", "b.json", "--chords", "a.json", "--seed", 2)
    for name in ("a.json", "b.json"):
        assert [chord.symbol for chord in mmsong.read(name).chords[:2]] == ["G", "D/F#"]
    assert mmsong.read("a.mid").accompaniment
    melody("words.txt", "-o", "c.json", "--chords", "none")
    assert mmsong.read("c.json").chords == []
    assert "missing.mid" in melody("words.txt", "-o", "d.json", "--chords", "missing.mid").err


def test_continue_keeps_the_opening(melody):
    start = tiny.walk("The river")
    start.save("start.mid")
    assert melody("words.txt", "--continue", "start.mid", "-o", "a.json").code == 0
    assert mmsong.read("a.json").notes[: len(start.notes)] == start.notes
    assert (
        "--keep and --continue"
        in melody("words.txt", "--continue", "start.mid", "--keep", "a.json", "--lines", 1, "-o", "b.json").err
    )
