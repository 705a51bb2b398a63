import json

from metrics.made import hummed, sung, written

from mmsong.metrics.check import check

SONG = sung("a:60:4 riv-:60:4 er:72:4 ran:66:4", "so:67:2 riv-:69:6 er:53:8")


def test_leaps_are_ranked_by_width_and_a_bare_tune_has_them_too():
    assert [(x.line, x.syllable, x.semitones) for x in check(SONG).leaps] == [(2, 3, -16), (1, 3, 12), (1, 4, -6)]
    report = check(hummed([60, 67, 58]))
    assert [leap.reason for leap in report.leaps] == ["a major sixth down, from G4 to Bb3"]
    assert not report.clashes and "no words" in report.unchecked[0]


def test_the_command_prints_text_or_json(cli, tmp_path):
    SONG.save(tmp_path / "song.json")
    text, data = (
        cli("check", tmp_path / "song.json").out,
        json.loads(cli("check", tmp_path / "song.json", "--json").out),
    )
    assert "Line 1: a river ran\n" in text and "Range: F3 to C5 (19 semitones)" in text
    assert [(x["line"], x["syllable"], x["kind"]) for x in data["clashes"]][:2] == [
        (1, 1, "weak word"),
        (1, 2, "stress"),
    ]
    assert all(x["reason"] in text for x in data["clashes"] + data["leaps"])


def test_words_alone_are_refused(cli, tmp_path):
    written("only words").save(tmp_path / "words.txt")
    assert "words.txt: there is no melody" in cli("check", tmp_path / "words.txt").err
