import io
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
import soundfile
from metrics.made import hummed, sung

import mmsong
from mmsong import Chord, MmsongError, Note, Song, Tempo, Track, audio, formats
from mmsong.audio import instruments
from mmsong.audio.soundfont import SoundFont

BUILT_IN = (files("mmsong.audio") / "instruments.sf3").read_bytes()


def tune(**fields):
    return replace(hummed([72, 74, 76, 72]), **fields)


def share_below(sound, hertz):
    power = np.abs(np.fft.rfft(sound.samples.reshape(len(sound.samples), -1)[:, 0])) ** 2
    return power[: round(hertz * len(sound.samples) / sound.rate)].sum() / power.sum()


def test_chords_get_a_piano_and_a_files_own_accompaniment_is_kept():
    assert share_below(audio.render(tune()), 450) < 0.01
    assert share_below(audio.render(tune(chords=[Chord("C")])), 450) > 0.1
    assert share_below(audio.render(tune(chords=[Chord("C")]), backing="none"), 450) < 0.01
    own = tune(chords=[Chord("C")], accompaniment=[Track([Note(0, 1920, 88)], program=73)])
    assert audio.render(own).samples.ndim == 2 and share_below(audio.render(own), 450) < 0.02
    assert share_below(audio.render(own, backing="band"), 450) > 0.1


def test_a_note_sounds_at_its_time_and_pitch_through_tempo_changes_and_overlaps():
    track = Track([Note(480, 1920, 69), Note(480, 480, 69)], program=73)
    played = instruments.play(Song(tempos=[Tempo(60), Tempo(120, 480)], accompaniment=[track]))[:, 0]
    assert np.flatnonzero(played)[0] / instruments.RATE == pytest.approx(1, abs=0.02)
    second = played[2 * instruments.RATE : 3 * instruments.RATE]
    assert np.abs(np.fft.rfft(second)).argmax() == pytest.approx(440, abs=4) and second.std() > 1e-3


def test_every_instrument_is_heard_however_many_there_are():
    programs = [*instruments.BUILT_IN]
    tracks = [Track([Note(1920 * index, 480, 55)], program=program) for index, program in enumerate(programs)]
    tracks.append(Track([Note(1920 * len(programs), 120, 38)], drums=True))
    played = instruments.play(Song(accompaniment=tracks))[:, 0]
    assert all(played[2 * index * instruments.RATE :][:24_000].std() > 3e-4 for index in range(len(tracks)))
    assert sorted(x for group in instruments.BUILT_IN.values() for x in group) == [*range(120)]


@pytest.mark.parametrize("extension", formats.AUDIO)
def test_a_loud_band_does_not_clip_in_any_format(extension):
    chord = [Note(tick, 400, pitch, 127) for tick in range(0, 1920, 480) for pitch in range(36, 84, 4)]
    song = tune(
        accompaniment=[Track(chord, program=program) for program in (0, 25, 48, 56)] + [Track(chord, drums=True)]
    )
    assert np.abs(instruments.play(song)).max() < 0.99
    samples, rate = soundfile.read(io.BytesIO(formats.render(song, f"a{extension}")))
    assert 0.6 < np.abs(samples).max() < 0.99
    exact = audio.render(song).samples / 2**15
    assert samples.shape == exact.shape == (4 * rate, 2) and (samples - exact).std() < 0.2 * exact.std()


def test_a_users_soundfont_is_played(tmp_path):
    (tmp_path / "piano.sf2").write_bytes(SoundFont(BUILT_IN).as_sf2({(0, 0)}))
    piano, flute = (Song(accompaniment=[Track([Note(0, 480, 69)], program=program)]) for program in (0, 73))
    assert np.array_equal(instruments.play(piano, tmp_path / "piano.sf2"), instruments.play(piano))
    assert instruments.play(flute).any() and not instruments.play(flute, tmp_path / "piano.sf2").any()


BROKEN = {
    "empty": b"",
    "midi": b"MThd" * 10,
    "cut short": BUILT_IN[:50_000],
    "bad stream": BUILT_IN.replace(b"OggS", b"oggs"),
    "samples beyond the end": BUILT_IN.replace(b"ifil\4\0\0\0\3", b"ifil\4\0\0\0\2"),
}


@pytest.mark.parametrize("data", BROKEN.values(), ids=BROKEN)
def test_a_broken_soundfont_is_named(data, tmp_path):
    (tmp_path / "bad.sf2").write_bytes(data)
    with pytest.raises(MmsongError, match=r"bad\.sf2: cannot be played"):
        tune(chords=[Chord("C")]).save(tmp_path / "a.wav", soundfont=tmp_path / "bad.sf2")
    assert not (tmp_path / "a.wav").exists()


def test_the_command_is_the_twin_of_save(cli, tmp_path):
    song = replace(sung("moon:60:4 light:64:12"), chords=[Chord("C")])
    song.save(tmp_path / "in.json")
    assert cli("convert", tmp_path / "in.json", tmp_path / "a.flac", "--voice", "tone", "--backing", "guitar").code == 0
    assert (tmp_path / "a.flac").read_bytes() == formats.render(song, "a.flac", voice="tone", backing="guitar")
    assert cli("convert", tmp_path / "in.json", tmp_path / "a.mid", "--backing", "band").code == 0
    assert any(track.drums for track in mmsong.read(tmp_path / "a.mid").accompaniment)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.mp3", ["--voice", "alto"], "--voice cannot be 'alto'"),
        ("a.mp3", ["--backing", "choir"], "--backing cannot be 'choir'"),
        ("a.mp3", ["--soundfont", "none.sf2"], "no SoundFont at none.sf2"),
        ("a.mid", ["--voice", "tone"], "--voice is only for audio"),
        ("a.mid", ["--dialect", "enhanced"], "standard, singer, csl"),
    ],
)
def test_a_wrong_option_is_refused_before_the_input_is_read(name, options, message, cli, tmp_path):
    for command in (["convert", "absent.json"], ["melody", "absent.txt", "-o"], ["lyrics", "absent.mid", "-o"]):
        result = cli(*command, tmp_path / name, *options)
        assert result.code and message in result.err
