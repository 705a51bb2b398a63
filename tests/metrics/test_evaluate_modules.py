import math
import socket

import pytest
from metrics.made import ESTIMATE, REFERENCE, hummed, sung, written

from mmsong import MmsongError, evaluate_modules

SONG = sung("gol-:60:4 den:62:4 light:67:8", "r:4 riv-:60:4 er:62:4 night:60:4")


@pytest.fixture
def load(tmp_path, monkeypatch):
    import evaluate  # noqa: F401 (It is imported before the network is refused.)

    def refuse(*arguments):
        pytest.fail("the network was used")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    return lambda name: evaluate_modules.load(name, cache_dir=str(tmp_path))


def test_similarity_of_songs_and_paths_added_in_turn(load, tmp_path):
    REFERENCE.save(tmp_path / "human.mid")
    metric = load("melody_similarity")
    metric.add(reference=tmp_path / "human.mid", prediction=ESTIMATE)
    result = metric.compute(references=[REFERENCE], predictions=[str(tmp_path / "human.mid")])
    assert result == pytest.approx({"pd": 75, "dd": 87.5, "md": 1.472222 / 2}, abs=1e-6)


def test_text_setting(load):
    result = load("text_setting").compute(predictions=[SONG, sung("riv-:60:4 er:60:4")])
    assert result["stress_fit"] == 2 / 3
    assert math.isnan(result["tone_fit"])


def test_melody_profile(load):
    result = load("melody_profile").compute(predictions=[SONG, hummed([60, 61])])
    assert (result["pitch_range"], result["leaps"]) == (4, 1 / 5)


def test_lyric_form(load):
    result = load("lyric_form").compute(references=[SONG], predictions=[written("golden light", "night")])
    assert (result["exact_syllables"], result["rhyme"]) == (0.5, 1)


def test_round_trip(load):
    assert list(load("round_trip").compute(references=[SONG], predictions=[SONG]).values()) == [1, 1, 1]


def test_refusals(load):
    with pytest.raises(MmsongError, match="melody_similarity"):
        load("bleu")
    for inputs, cause in [
        ({"predictions": SONG}, "list"),
        ({"predictions": [3]}, "int"),
        ({"predictions": ["nowhere.mid"]}, "nowhere.mid"),
        ({"predictions": [SONG], "metre": "3/4"}, "metre"),
    ]:
        with pytest.raises(MmsongError, match=cause):
            load("text_setting").compute(**inputs)
