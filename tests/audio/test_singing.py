"""The real voice, measured by the benchmark's own listeners."""

import logging
import subprocess
import sys

import numpy as np
import pytest
from metrics.made import sung

from mmsong import Tempo, audio
from mmsong.audio import english, piper, rendering
from mmsong.audio.speaker import RATE
from mmsong.bench.acoustics import cents_off, vowel_delays

LINES = (
    "r:4 take:64:4 the:62:2 sea:67:6 side:69:4 path:65:8 to:60:2 town:62:4 _:64:8",
    "So:60:4 far:72:8 r:6 be-:65:2 fore:64:12",
)


def solo(song, **options):
    return audio.render(song, **options).samples.astype(np.float32) / 2**15


def spelt(line):
    return [x.onset + x.vowel + x.coda for x in english.pronounce(sung(line).lines[0])]


@pytest.mark.parametrize("tempo", [70, 132])
def test_notes_are_in_tune_and_vowels_are_on_the_beat(tempo):
    song = sung(*LINES)
    song.tempos = [Tempo(tempo)]
    samples = solo(song)
    cents, delays = cents_off(song, samples, RATE), vowel_delays(song, samples, RATE)
    assert len(cents) >= 8 and np.abs(cents).max() < 30
    assert len(delays) >= 8 and np.abs(delays).max() < 0.04
    assert np.array_equal(samples, solo(song))


def test_a_line_that_returns_is_spoken_once_and_sung_each_time(monkeypatch):
    said, speak = [], piper.PiperSpeaker.speak
    monkeypatch.setattr(piper.PiperSpeaker, "speak", lambda *given: said.append(given) or speak(*given))
    song = sung(*["r:4 my:60:4 name:62:8"] * 3)
    cents = cents_off(song, solo(song), RATE)
    assert len(said) == 1 and len(cents) == 6 and np.abs(cents).max() < 30


def test_the_listeners_hear_a_voice_that_is_late_or_off_key():
    song = sung(*LINES)
    samples = solo(song)
    assert np.median(vowel_delays(song, np.pad(samples, (RATE // 10, 0)), RATE)) == pytest.approx(0.1, abs=0.02)
    assert np.median(cents_off(song, samples, RATE, semitones=1)) == pytest.approx(-100, abs=10)


def test_vowels_after_a_nasal_or_a_rest_are_on_the_beat_too():
    song = sung("r:4 my:60:4 name:62:4 r:4 is:64:4 home:62:8")
    samples = solo(song)
    delays = vowel_delays(song, samples, RATE, soft=True)
    assert len(delays) == 4 and np.abs(delays).max() < 0.04
    assert min(vowel_delays(song, np.pad(samples, (RATE // 10, 0)), RATE, soft=True)) > 0.06


def test_a_consonant_comes_before_the_beat_and_rests_are_silent():
    samples = solo(sung("r:8 see:62:4 r:8 _:64:4 r:8 moon:60:4"))
    hiss = np.abs(np.fft.rfft(samples[round(0.92 * RATE) : round(0.98 * RATE)])) ** 2
    assert hiss[len(hiss) // 3 :].sum() > 0.8 * hiss.sum() > 0
    assert not any(
        np.abs(samples[round(a * RATE) : round(b * RATE)]).max() for a, b in [(0, 0.6), (1.7, 2.4), (3.4, 3.7)]
    )


def test_a_tune_beyond_the_voice_moves_by_octaves():
    for pitch, shift in (45, 12), (69, -12):
        song = sung(f"r:4 low:{pitch - 2}:8 down:{pitch}:8 here:{pitch + 2}:8")
        assert np.abs(cents_off(song, solo(song), RATE, semitones=shift)).max() < 30


def test_any_text_and_any_timing_can_be_sung():
    song = sung("1999:60:1 :61:1 春:0:1 hmm:127:1 ?!:60:1 shh:62:1 strengths:62:1 a‿b:62:1", "é:60:1", "oh-:60:1 " * 60)
    song.tempos = [Tempo(900), Tempo(30, 600), Tempo(400, 840)]
    samples = solo(song)
    assert np.abs(samples).max() == pytest.approx(0.8, abs=0.01)
    assert len(samples) / RATE == pytest.approx(song.seconds(song.end), abs=0.4)


def test_words_are_sung_with_the_syllables_that_the_score_gives_them():
    assert spelt("bless-:60:4 ed:60:4 fi-:60:4 re:60:4") == ["blˈɛ", "sɪd", "fˈaɪ", "ə"]
    assert spelt("heav'n:60:4 riv-:60:4 er:60:4 bird:60:4 :60:4") == ["hˈɛvn", "ɹˈɪ", "və", "bˈɜːd", "lˈɑː"]
    assert spelt("L-:60:4 A:60:4") == ["ˈɛl", "ˈeɪ"]
    (love,) = english.pronounce(sung("lo-:60:4 ve:62:4").lines[0])
    assert (love.vowel, love.coda, len(love.notes)) == ("ˈʌ", "v", 2)


def test_words_are_joined_as_a_singer_joins_them():
    assert spelt("the:60:4 end:60:4 the:60:4 start:60:4") == ["ðɪ", "ˈɛnd", "ðə", "stˈɑːɹt"]
    assert spelt("o-:60:4 ver:60:4 a:60:4 law:60:4") == ["ˈəʊ", "vəɹ", "ɐ", "lˈɔː"]
    line = sung("and:60:4 we:60:4 sing:60:4").lines[0]
    assert [x.weak for x in english.pronounce(line)] == [True, True, False]


def test_only_symbols_that_the_voice_learnt_are_used():
    words = "black water boat father button roses cure fear there carry sorrow choice judge thing measure"
    assert not set("".join(spelt(" ".join(f"{word}:60:4" for word in words.split())))) & set("æoɚɾᵻʔ\u0361")


def test_the_voice_leaves_onnx_runtime_to_the_module_that_turns_its_telemetry_off():
    code = "import sys, mmsong.audio.piper; sys.exit('onnxruntime' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def offline(*args, **options):
    raise ConnectionError


@pytest.mark.parametrize("cause", ["Only English", r"pip install", "cannot be downloaded"])
def test_without_a_voice_the_tone_plays_and_a_message_says_why(cause, monkeypatch, caplog):
    song = sung("Mond:60:4", language="de" if "English" in cause else "en")
    if "pip" in cause:
        monkeypatch.setitem(sys.modules, rendering.SPEAKERS["en"], None)
    monkeypatch.setattr(piper, "load", piper.PiperSpeaker)
    monkeypatch.setattr(piper, "try_to_load_from_cache", lambda *args, **options: None)
    monkeypatch.setattr(piper, "hf_hub_download", offline)
    with caplog.at_level(logging.WARNING):
        assert np.array_equal(solo(song), solo(song, voice="tone"))
    assert [cause in message for message in caplog.messages] == [True]
