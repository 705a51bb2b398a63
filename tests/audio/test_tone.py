import io
import wave

import numpy as np
import pytest

from mmsong import Chord, Line, MmsongError, Note, Song, Syllable, Tempo, Track, formats
from mmsong.audio.speaker import RATE


def tune(*notes, tempos=()):
    return Song([Line([Syllable(notes=[note]) for note in notes])], tempos=list(tempos))


def samples(song):
    with wave.open(io.BytesIO(formats.render(song, "a.wav"))) as file:
        assert (file.getnchannels(), file.getframerate()) == (1, RATE)
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").astype(float)


def hertz(sound):
    return np.abs(np.fft.rfft(sound)).argmax() * RATE / len(sound)


def test_pitches_and_rests_follow_the_tempo():
    sound = samples(tune(Note(0, 480, 69), Note(960, 480, 81), tempos=[Tempo(60), Tempo(120, 480)]))
    first, rest, second, tail = np.split(sound, [RATE, RATE * 3 // 2, RATE * 2])
    assert hertz(first) == pytest.approx(440, abs=2)
    assert hertz(second) == pytest.approx(880, abs=3)
    assert not rest.any() and not tail.any()


def test_it_neither_clicks_nor_clips():
    sound = samples(tune(Note(0, 1500, 57, 127), Note(1500, 1, 127), Note(1501, 200, 60)))
    assert 8000 < np.abs(sound).max() < 30000
    assert np.abs(np.diff(sound)).max() < 2500


def test_the_tone_with_no_backing_is_a_plain_guide_track():
    song = Song([Line([Syllable("moon", notes=[Note(240, 960, 62), Note(1200, 480, 64)])])], "en", chords=[Chord("G")])
    song.accompaniment = [Track([Note(0, 9600, 43)])]
    data = formats.render(song, "a.wav", voice="tone", backing="none")
    assert data == formats.render(Song([Line([Syllable(notes=song.notes)])]), "a.wav")
    assert len(data) == 44 + 2 * round((1.75 + 0.3) * RATE)


def test_refusals():
    with pytest.raises(MmsongError, match="30 minutes"):
        samples(tune(Note(0, 480, 60), tempos=[Tempo(0.01)]))
    with pytest.raises(MmsongError, match="no melody"):
        samples(Song([Line([Syllable("moon")])]))
