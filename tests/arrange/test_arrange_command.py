from test_arrange import by_bar, tune

import mmsong
from mmsong.arrange import arrange


def test_the_command_writes_what_its_twin_returns(cli, tmp_path):
    tune().save(tmp_path / "a.json")
    outputs = [word for name in ("b.json", "b.musicxml") for word in ("-o", tmp_path / name)]
    assert cli("arrange", tmp_path / "a.json", *outputs, "--chords", "G D", "--backing", "band").code == 0
    assert mmsong.read(tmp_path / "b.json") == arrange(tune(), chords="G D", backing="band")
    assert by_bar(mmsong.read(tmp_path / "b.musicxml"))[:4] == ["G", "D", "G", "D"]


def test_a_wrong_chord_is_named_and_nothing_is_written(cli, tmp_path):
    tune().save(tmp_path / "a.json")
    result = cli("arrange", tmp_path / "a.json", "-o", tmp_path / "b.mid", "--chords", "G Xm")
    assert (result.code, (tmp_path / "b.mid").exists()) == (1, False)
    assert "a.json: 'Xm' is not a chord" in result.err
