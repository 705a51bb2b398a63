import io

import miditoolkit
import muspy
import pytest
from hypothesis import given, settings
from midi_files import build, notes, shape, tune, words
from strategies import songs

from mmsong.errors import MmsongError
from mmsong.formats.bridges import from_miditoolkit, from_muspy, to_miditoolkit, to_muspy


@pytest.mark.parametrize(("there", "back"), [(to_muspy, from_muspy), (to_miditoolkit, from_miditoolkit)])
@settings(max_examples=20)
@given(song=songs(languages=("en", "de"), accompaniment=True, meter_changes=True))
def test_round_trip(there, back, song):
    again = back(there(song))
    assert [line.syllables for line in again.lines] == [line.syllables for line in song.lines]
    for name in ("text", "meters", "keys", "tempos", "accompaniment", "ticks_per_quarter"):
        assert getattr(again, name) == getattr(song, name)


@settings(max_examples=5)
@given(song=songs(accompaniment=True))
def test_the_libraries_accept_our_objects(song):
    to_muspy(song).validate()
    saved = io.BytesIO()
    to_miditoolkit(song).dump(file=saved, charset="utf-8")
    assert from_miditoolkit(miditoolkit.MidiFile(file=io.BytesIO(saved.getvalue()))).text == song.text


def test_lyrics_that_were_loaded_as_latin_1():
    file = miditoolkit.MidiFile(file=io.BytesIO(build(words("春|风|*|来.", encoding="gbk"), notes(tune(4)))))
    assert from_miditoolkit(file, encoding="gbk").text == "春风来"


def test_muspys_own_spelling_and_choosing_a_track():
    lyrics = [muspy.Lyric(24 * beat, text) for beat, text in enumerate(["re -", "- mem -", "- ber", "me"])]
    voice = muspy.Track(notes=[muspy.Note(24 * beat, 60 + beat, 24) for beat in range(4)], lyrics=lyrics)
    music = muspy.Music(resolution=24, tracks=[muspy.Track(chords=[muspy.Chord(0, [48, 52], 96)]), voice])
    assert shape(from_muspy(music)) == shape(from_muspy(music, track=2)) == "re-mem-ber me"
    assert [note.pitch for note in from_muspy(music).accompaniment[0].notes] == [48, 52]
    with pytest.raises(MmsongError, match="`track=2`"):
        from_muspy(music, track=3)
