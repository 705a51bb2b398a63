from dataclasses import replace

import pytest
from metrics.made import sung, written

import mmsong
from mmsong import Key, MmsongError, Note
from mmsong.formats import text
from mmsong.song import Chord, Track
from mmsong.song.chords import sheet_symbols
from mmsong.song.transforms import transpose

SONG = replace(
    sung("the:60:2 moon:64:6", "by:62:4 day:60:4"),
    keys=[Key(), Key.parse("E", 960)],
    chords=[Chord("C"), Chord("Bb7/F", 240), Chord("N.C.", 480), Chord("G#m", 960)],
    accompaniment=[Track([Note(0, 480, 48)]), Track([Note(0, 120, 36)], drums=True)],
)


def facts(song):
    pitches = [notes[0].pitch for notes in (song.notes, *(track.notes for track in song.accompaniment))]
    return pitches, " ".join(key.name for key in song.keys), " ".join(chord.symbol for chord in song.chords)


@pytest.mark.parametrize(
    ("move", "expected"),
    [
        ({"semitones": 2}, ([62, 50, 36], "D F#", "D C7/G N.C. A#m")),
        ({"semitones": -12}, ([48, 36, 36], "C E", "C Bb7/F N.C. G#m")),
        ({"key": "A"}, ([57, 45, 36], "A C#", "A G7/D N.C. E#m")),
        ({"key": "F#"}, ([54, 42, 36], "F# Bb", "F# E7/B N.C. Dm")),
    ],
)
def test_everything_moves_but_the_drums(move, expected):
    before = SONG.copy()
    assert facts(transpose(SONG, **move)) == expected
    assert before == SONG


def test_a_guessed_mode_gives_way_and_chords_move_without_a_key():
    assert facts(transpose(replace(SONG, guessed={"mode"}), key="Bm"))[:2] == ([62, 50, 36], "Bm F#")
    assert facts(transpose(replace(SONG, keys=[]), 2))[1:] == ("", "D C7/G N.C. Bbm")


@pytest.mark.parametrize(
    ("song", "move", "message"),
    [
        (SONG, {"key": "Em"}, 'key="E".*key="G"'),
        (SONG, {"semitones": 70}, "from -48 to 63"),
        (SONG, {"semitones": 1, "key": "A"}, "not both"),
        (replace(SONG, keys=[]), {"key": "A"}, "not known"),
        (written("only words"), {"semitones": 1}, "nothing to transpose"),
    ],
)
def test_refusals(song, move, message):
    with pytest.raises(MmsongError, match=message):
        transpose(song, **move)


@pytest.mark.parametrize("suffix", [".mid", ".musicxml", ".ustx", ".json"])
def test_the_command_transposes_a_file_into_its_own_format(cli, tmp_path, suffix):
    old, new = tmp_path / f"old{suffix}", tmp_path / f"new{suffix}"
    replace(SONG, keys=[Key()], chords=SONG.chords[:2]).save(old)
    assert cli("convert", old, new, "--transpose", -3).code == 0
    assert facts(mmsong.read(new)) == facts(transpose(mmsong.read(old), key="A"))
    assert mmsong.read(new).notes[0].pitch == 57


@pytest.mark.parametrize("head", ["", "{key: G}\n"])
def test_a_chord_sheet_is_transposed(head):
    sheet = transpose(text.parse(head + "[Em] [C]\nThe [G]river keeps the [D/F#]moon"), 2)
    assert sheet_symbols(sheet) == ["F#m", "D", "A", "E/G#"]
