import pytest
from metrics.made import sung

from mmsong import MmsongError
from mmsong.song import Chord, Key
from mmsong.studio.editing import move_note, set_bar_chords, stretch_note

SONG = sung("a:64:4 b:65:2 r:2 c:67:8", "d:60:16 e:60:16")


@pytest.mark.parametrize(
    ("key", "how", "pitch"),
    [("C", {"steps": 1}, 65), ("G", {"steps": 1}, 66), ("C", {"steps": -7}, 52), ("C", {"semitones": -1}, 63)],
)
def test_a_note_moves_in_its_key(key, how, pitch):
    song = SONG.copy()
    song.keys = [Key.parse(key)]
    assert [note.pitch for note in move_note(song, 0, **how).notes] == [pitch, 65, 67, 60, 60]


@pytest.mark.parametrize(
    ("index", "sixteenths", "first_line"),
    [
        (0, 9, "a:64:5 b:65:1 r:2 c:67:8"),
        (0, -9, "a:64:1 b:65:5 r:2 c:67:8"),
        (1, 1, "a:64:4 b:65:3 r:1 c:67:8"),
        (1, 3, "a:64:4 b:65:5 c:67:7"),
        (2, -2, "a:64:4 b:65:2 r:2 c:67:6 r:2"),
    ],
)
def test_a_note_trades_time_with_what_follows(index, sixteenths, first_line):
    assert stretch_note(SONG, index, sixteenths) == sung(first_line, "d:60:16 e:60:16")


def test_a_note_that_cannot_change_says_why():
    with pytest.raises(MmsongError, match="no time to give"):
        stretch_note(stretch_note(SONG, 0, 1), 0, 1)
    with pytest.raises(MmsongError, match="no note 5"):
        move_note(SONG, 5, steps=1)


def test_the_chords_of_one_bar_leave_the_next_as_it_was():
    song = SONG.copy()
    song.chords = [Chord("C")]
    changed = set_bar_chords(song, 3, "F G7")
    assert changed.chords == [Chord("C"), Chord("F", 1920), Chord("G7", 2880), Chord("C", 3840)]
    assert set_bar_chords(changed, 3, "").chords == [Chord("C"), Chord("C", 3840)]
