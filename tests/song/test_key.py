from dataclasses import replace

import pytest

from mmsong import Chord, Key, Line, Note, Song, Syllable, Track
from mmsong.song.key import find_key, find_keys

MAJOR = [0, 4, 7, 9, 7, 5, 4, 2, 5, 4, 2, -1, 0]
MINOR = [0, 3, 7, 8, 7, 5, 3, 2, 5, 3, 2, -1, 0]


def notes(pitches, length=480):
    return [Note(length * index, length, 60 + pitch) for index, pitch in enumerate(pitches)]


def tune(pitches):
    return Song([Line([Syllable(notes=[note]) for note in notes(pitches)])])


@pytest.mark.parametrize("tonic", range(12))
def test_every_key(tonic):
    assert find_key(tune([tonic + pitch for pitch in MAJOR])) == Key.from_tonic(tonic)
    assert find_key(tune([tonic + pitch for pitch in MINOR])) == Key.from_tonic(tonic, minor=True)


@pytest.mark.parametrize(
    ("chords", "name"),
    [
        ([(-24, -8, -5), (-19, -3, 0), (-17, -1, 2), (-24, -8, -5)], "C"),
        ([(-27, -12, -8), (-22, -7, -3), (-20, -4, -1), (-27, -12, -8)], "Am"),
    ],
)
def test_the_accompaniment_decides_and_drums_do_not(chords, name):
    piano = Track([note for voice in zip(*chords, strict=True) for note in notes(voice, 960)])
    drums = Track(notes([-18] * 200, 60), drums=True)
    assert find_key(replace(tune([4, 0, 5, 5, 2, 2, 4, 4]), accompaniment=[piano, drums])).name == name


def test_each_signature_is_kept_and_gets_its_own_mode():
    song = tune([pitch + 3 for pitch in MINOR] + [pitch + 7 for pitch in MAJOR])
    song.keys, song.guessed = [Key(6), Key(1, onset=13 * 480)], {"mode"}
    assert [key.name for key in find_keys(song)] == ["D#m", "G"]


def test_no_notes():
    assert find_key(Song()) == Key()


@pytest.mark.parametrize(("symbols", "name"), [("C F G7 C", "C"), ("Am Dm E7 Am", "Am")])
def test_chord_symbols_decide(symbols, name):
    chords = [Chord(symbol, 960 * index) for index, symbol in enumerate(symbols.split())]
    assert find_key(replace(tune([4, 0, 5, 5, 2, 2, 4, 4]), chords=chords)).name == name
