import random
from dataclasses import replace

import pytest
from metrics.made import sung, written

from mmsong import Chord, MmsongError, Note
from mmsong.metrics import classifier, idiom, stress
from mmsong.metrics.clashes import find_clashes
from mmsong.song import beats

HOOK = "hold:60:4 me:62:4 close:64:4 now:65:4"


@pytest.mark.parametrize(
    ("line", "meter", "weights"),
    [
        ("r:14 riv-:60:4 er:60:4", "4/4", [5, 3]),  # Both are an eighth early.
        ("r:14 a:60:2 b:60:4", "4/4", [2, 5]),  # The next syllable takes the beat.
        ("r:15 a:60:3 b:60:1 c:60:1 d:60:4", "4/4", [5, 2, 1, 3]),
        ("r:13 a:60:5 b:60:2 c:60:4", "4/4", [1, 2, 3]),  # Three sixteenths early is too early.
        ("r:2 a:60:8 b:60:4", "6/8", [2, 5]),
    ],
)
def test_a_syllable_is_heard_on_the_beat_that_it_anticipates(line, meter, weights):
    song = sung(line, meter=meter)
    assert beats.heard_weights(song, song.lines[0]) == weights


def test_a_tune_played_by_hand_is_on_the_beat():
    song = sung(HOOK)
    for syllable, error in zip(song.syllables, (20, -25, 31, -9), strict=True):
        syllable.notes = [Note(syllable.notes[0].onset + error, 400, 60)]
    assert (idiom.on_beat(song).value, idiom.anticipating(song).value) == (1, 0)


def test_a_syncopated_stress_is_no_fault():
    song = sung("r:14 riv-:60:6 er:60:4")
    assert (stress.stress_fit(song).value, find_clashes(song)) == (1, [])
    assert (idiom.on_beat(song).value, idiom.anticipating(song).value) == (0.5, 0.5)
    assert idiom.on_beat(sung(HOOK, meter=None)).count == 0
    with pytest.raises(MmsongError, match="needs the notes"):
        idiom.on_beat(written("no tune"))


@pytest.mark.parametrize(
    ("again", "kept"),
    [
        ("hold:62:4 me:64:4 close:66:4 now:67:4", 1),
        ("hold:60:4 me:62:4 close:64:4 now:60:8", 1),
        ("hold:60:4 me:60:4 close:67:4 now:65:4", 0),
        ("hold:60:2 me:62:6 close:64:4 now:65:4", 0),
    ],
)
def test_a_repeat_keeps_its_tune_or_a_close_variant(again, kept):
    song = sung(HOOK, again)
    assert idiom.repeats_keep_tune(song).total == idiom.repeats_keep_tune(song, within_sections=True).total == kept
    song.lines[1].section_start = True
    assert (idiom.repeats_keep_tune(song).count, idiom.repeats_keep_tune(song, within_sections=True).count) == (1, 0)


def test_an_echo_is_a_rhythm_under_other_words():
    assert idiom.rhythm_echo(sung(HOOK, "a:60:4 b:60:4 c:60:8")).value == 0.75
    assert idiom.rhythm_echo(sung(HOOK, HOOK)).count == 0


@pytest.mark.parametrize(
    ("first", "regular"),
    [("a:60:64", 1), ("a:60:60", 1), ("r:4 a:60:124", 1), ("a:60:80", 0), ("a:60:56 r:40", 1), ("a:60:88 r:72", 0)],
)
def test_a_section_fills_whole_phrases_whatever_its_pickup_or_interlude(first, regular):
    song = sung(first, "b:60:8")
    song.lines[1].section_start = True
    assert (idiom.regular_sections(song).total, idiom.regular_sections(song).count) == (regular, 1)


def test_prominent_notes_are_judged_against_the_chord_on_which_they_are_heard():
    song = sung("a:60:2 b:62:2 c:65:4 d:64:2 e:62:2 f:62:2 g:71:6")
    assert idiom.chord_tones(song).count == 0
    fit = idiom.chord_tones(replace(song, chords=[Chord("C"), Chord("G7", 1920)]))
    assert (fit.total, fit.count) == (3, 4)


def test_the_classifier_tells_styles_apart_and_not_songs_of_one_style():
    def style(seed, lengths):
        rng = random.Random(seed)
        return sung(*(" ".join(f"la:{rng.randint(60, 67)}:{rng.choice(lengths)}" for _ in range(6)) for _ in range(8)))

    human, alike = ([style(seed + start, [1, 2, 3]) for seed in range(20)] for start in (0, 20))
    square = [style(seed, [4, 4, 8]) for seed in range(20)]
    assert sum(x.total for x in classifier.told_apart(human, square)) == 40
    assert 12 <= sum(x.total for x in classifier.told_apart(human, alike)) <= 28
    assert classifier.giveaways(human, square)["on sixteenths"] < -1.5
    with pytest.raises(MmsongError, match="4 or more"):
        classifier.told_apart(human[:2], square[:2])
