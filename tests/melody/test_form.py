"""Bars, hooks, ad-libs and echoes. These hold whatever the weights."""

from itertools import pairwise

import pytest
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st

from mmsong import Line, Meter, Note, Song, Syllable
from mmsong.formats import text
from mmsong.languages.labels import labelled
from mmsong.melody import MelodyDecoding, form
from mmsong.melody.conditions import ABSENT, CLOCK, TABLE
from mmsong.melody.surroundings import Changes, Relation, Surroundings, measure_surroundings
from mmsong.metrics import idiom
from mmsong.song import Chord, validate
from mmsong.tokenizers.remi_aligned import RemiAligned

LINES = ["Hold on", "Carry me over the water", "(oh yeah)", "Go", "And we will never be sorry we stayed (we stayed)"]


def spans(counts, meter="4/4"):
    song = labelled(text.parse("\n".join(" ".join(["la"] * count) + "x" * i for i, count in enumerate(counts)), "en"))
    song.meters = [Meter.parse(meter)]
    return form.plan_spans(song, [1.0] * len(counts), [None] * len(counts), set(), {}, MelodyDecoding())


def test_ordinary_lines_get_two_bars_each_and_long_ones_four():
    assert spans([8, 6, 8, 7]) == [2, 2, 2, 2]
    assert spans([16, 15]) == [4, 4]
    assert spans([12, 11], "3/4") == [4, 4]


@given(st.lists(st.integers(4, 12), min_size=2, max_size=7))
def test_a_section_fills_whole_phrases(counts):
    assert sum(spans(counts)) % 4 == 0


@settings(max_examples=20)
@given(
    st.lists(st.sampled_from([*LINES, "[Chorus]\nHold on", "[Verse]\nGo"]), min_size=2, max_size=7),
    st.sampled_from(["2/4", "3/4", "4/4", "6/8", "7/8", "12/8", "3/8"]),
    st.sampled_from(["auto", "none", "C G | Am", "Bb7"]),
    st.integers(0, 99),
)
def test_any_mix_of_repeats_ad_libs_and_chords_is_valid(writer, lines, meter, chords, seed):
    song = writer.write("\n".join(lines), language="en", meter=meter, chords=chords, seed=seed)
    validate(song)
    assert all(b.notes[0].onset - a.notes[-1].end >= 240 for a, b in pairwise(song.lines))
    assert song.notes[-1].pitch % 12 == song.key.tonic
    assert song.notes[0].onset < song.meters[0].bar_ticks(480)
    assert bool(song.chords) == (chords != "none")


def test_a_line_that_returns_within_its_section_keeps_its_tune(writer):
    song = writer.write("[Chorus]\nCarry me over the water\nFar from here\nCarry me over the water\nHome again", seed=1)
    assert idiom.repeats_keep_tune(song, within_sections=True).value == 1


def test_an_ad_lib_is_a_soft_answer_that_leaves_the_form_alone(writer):
    song = writer.write(
        "[Verse]\nSo long my love\n(my love)\nWe had our day\n[Verse]\nSo long my dear\nWe had our say", seed=2
    )
    lead, ad_lib = song.lines[:2]
    assert [note.pitch for note in ad_lib.notes] == [syllable.notes[-1].pitch for syllable in lead.syllables[-2:]]
    assert max(note.velocity for note in ad_lib.notes) < min(note.velocity for note in lead.notes)
    assert form.lead_sources(labelled(song), {1}) == [None, None, None, 0, 2]


def melody(*lines):
    notes = [[Note(onset, 24, pitch) for onset, pitch in line] for line in lines]
    made = [Line([Syllable("la", notes=[note]) for note in line], section_start=i != 1) for i, line in enumerate(notes)]
    return Song(made, ticks_per_quarter=24, meters=[Meter()], chords=[Chord("Am7"), Chord("G", 96)])


def test_a_human_line_echoes_the_likest_line_of_an_earlier_section():
    song = melody([(0, 60), (24, 62), (48, 64)], [(192, 67), (228, 65)], [(384, 60), (408, 62), (432, 65)])
    first, second, third = measure_surroundings(song, Changes(), ["a", "b", "c"])
    assert first.echo is None
    assert (second.echo, second.relation) == (song.lines[0], Relation.ONE_BACK)
    assert (third.echo, third.relation) == (song.lines[0], Relation.VARIANT)
    assert [x.phrase.stop - x.phrase.anchor for x in (first, second, third)] == [192, 192, 96]


def test_the_model_is_shown_the_chord_and_the_echos_note_of_the_moment():
    song, tokenizer = melody([(0, 60), (24, 64)], [(96, 62), (120, 65)]), RemiAligned()
    around, cursor, seen = Surroundings(4, Changes.of(song, 24, 0), None, song.lines[0]), tokenizer.cursor(), {}
    for token in tokenizer.encode(song)[:-3]:
        tokenizer.advance(cursor, token)
        seen[tokenizer.vocabulary[token]] = dict(
            zip((x.name for x in TABLE[CLOCK]), around.conditions(cursor), strict=True)
        )
    last = seen["Beat_24"]
    assert [last[f"chord_{tone}"] for tone in ("root", "third", "fifth", "seventh")] == [7, 11, 2, ABSENT]
    assert (last["echo_pitch"] + 42, last["echo_duration"], last["echo_drift"] - 7) == (64, 24, 2)


@pytest.mark.parametrize("seed", range(3))
def test_a_hook_that_ends_the_song_closes_on_the_tonic_and_keeps_its_start(writer, seed):
    song = writer.write(f"[Chorus]\n{tiny.RIVER.splitlines()[1]}\nOh yes\n{tiny.RIVER.splitlines()[1]}", seed=seed)
    first, last = ([x.notes[0].pitch for x in song.lines[i].syllables[:-1]] for i in (0, 2))
    assert first == last
    assert song.notes[-1].pitch % 12 == song.key.tonic
