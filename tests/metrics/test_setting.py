import math

import pytest
from metrics.made import hummed, sung, written

from mmsong import MmsongError, languages
from mmsong.languages.base import Prosody
from mmsong.metrics import stress, summary, tones
from mmsong.metrics.ratio import Ratio, pool


def test_ratios_pool_by_count_and_the_empty_one_is_nan():
    ratios = [Ratio(1, 1), Ratio(), Ratio(0, 3)]
    assert pool(ratios).value == 0.25
    assert Ratio.of(ratio.value for ratio in ratios) == Ratio(1, 2)
    assert math.isnan(pool([]).value)


@pytest.mark.parametrize(
    ("line", "meter", "fit"),
    [
        ("riv-:60:4 er:60:4", "4/4", 1),
        ("r:12 riv-:60:4 er:60:4", "4/4", 0),
        ("r:12 a-:60:4 way:60:4", "4/4", 1),
        ("r:4 riv-:60:4 er:60:4", "4/4", 0),
        ("r:4 riv-:60:4 er:60:4", "3/4", 0.5),
        ("r:2 re-:60:2 mem-:60:2 _:62:2 ber:60:2", "3/4", 0.5),
        ("r:4 Riv-:60:2 er,:60:2", "6/8", 0),
    ],
)
def test_stress_fit(line, meter, fit):
    assert stress.stress_fit(sung(line, meter=meter)) == Ratio(fit, 1)


def test_monosyllables_earn_no_stress_fit():
    song = sung("the:60:4 moon:60:4 of:60:4 night:60:4")
    assert (stress.stress_fit(song), stress.polysyllables(song)) == (Ratio(), Ratio(0, 4))
    assert stress.weak_words_on_downbeats(song) == Ratio(1, 2)


def test_an_unknown_metre_has_no_metrical_measures():
    song = sung("the:60:4 riv-:60:4 er:60:4", meter=None)
    assert stress.stress_fit(song) == stress.weak_words_on_downbeats(song) == Ratio()
    assert (stress.polysyllables(song), stress.rests_inside_words(song)) == (Ratio(1, 2), Ratio(0, 1))


def test_rests_inside_words():
    song = sung("riv-:60:2 r:2 er:60:4 r:8 gol-:60:3 r:1 den:60:4 moon:60:4 r:4 _:62:4")
    assert stress.rests_inside_words(song) == Ratio(1, 2)


def toned(*numbers):
    return [[Prosody(tone=number) for number in numbers]]


@pytest.mark.parametrize(("interval", "grade"), [(4, 1), (5, 1), (3, 0.5), (9, 0.5), (1, 0.2), (10, 0.2), (0, 0)])
def test_tone_grades_from_third_to_first(interval, grade):
    song = sung(f"老:70:2 _:60:2 师:{60 + interval}:2 _:50:2", language="zh")
    assert tones.tone_fit(song) == Ratio(grade, 1)


def test_each_cell_of_the_table_widens():
    for row in languages.get("zh").tone_intervals:
        for (a, b), (c, d), (e, f) in row:
            assert e <= c <= a <= b <= d <= f


def test_cantonese_motion():
    # Heights 5 5 3 3 2 1 5: two pairs are level, and the other four go with, stay, against and with.
    song = sung(" ".join(f"啦:{pitch}:4" for pitch in (67, 69, 64, 62, 62, 64, 67)), language="yue")
    prosody = toned(1, 2, 3, 5, 6, 4, 1)
    assert (tones.contrary_motion(song, prosody), tones.parallel_motion(song, prosody)) == (Ratio(1, 4), Ratio(2, 4))
    assert tones.tone_fit(song, prosody) == Ratio()


def test_mandarin_motion_skips_neutral_tones_and_line_breaks():
    song = sung("我:60:4 的:50:4 天:40:4 很:45:4", "高:70:4", language="zh")
    assert tones.contrary_motion(song) == Ratio(1, 1)


def test_a_melody_without_words_has_nothing_to_count():
    assert set(summary.of_setting(hummed([60, 62], [60, 62])).values()) == {Ratio()}


def test_refusals():
    for measure in (stress.stress_fit, stress.rests_inside_words, tones.tone_fit, tones.contrary_motion):
        with pytest.raises(MmsongError, match="notes"):
            measure(written("no tune"))
    with pytest.raises(MmsongError, match="each syllable"):
        stress.stress_fit(sung("riv-:60:4 er:60:4"), toned(1))
