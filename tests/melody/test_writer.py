"""What decoding guarantees whatever the weights, so these run on random ones."""

from dataclasses import replace
from inspect import signature
from itertools import pairwise

import pytest
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import songs

from mmsong import Key, MelodyWriter, MmsongError
from mmsong.formats import text
from mmsong.melody import backend
from mmsong.melody.config import MelodyDecoding
from mmsong.plans import Plan
from mmsong.song import parse_pitch, validate
from mmsong.song.sections import tune_sources
from mmsong.song.underlay import refittings

COUPLET = "The river keeps the moon\nAnd gives it back by day"


def tune(song, line):
    """A line's pitches and places in their bars, but for its last length, which may give way to a breath."""
    return [(song.locate(note.onset)[1], note.pitch) for note in line.notes]


@settings(max_examples=25)
@given(
    songs(melody=False, max_lines=3),
    st.sampled_from(["2/4", "3/4", "4/4", "6/8", "7/8", "2/2", "5/16"]),
    st.sampled_from(["C", "F#m", "Cb", "Ebm"]),
    st.sampled_from(["C4:E5", "E2:A2", "G5:G7"]),
    st.integers(0, 99),
)
def test_every_song_is_valid_and_obeys_its_settings(writer, words, meter, key, bounds, seed):
    song = writer.write(words, meter=meter, key=key, range=bounds, tempo=77, seed=seed)
    validate(song)
    low, high = map(parse_pitch, bounds.split(":"))
    assert song.text == words.text
    assert all(syllable.notes for syllable in song.syllables)
    assert (song.meters[0].name, song.key.name, song.tempos[0].bpm) == (meter, key, 77)
    assert all(low <= note.pitch <= high and note.pitch % 12 in song.key.scale for note in song.notes)
    assert all(note.onset % 120 == 0 or note.onset % 160 == 0 for note in song.notes)
    for word in (word for line in song.lines for word in line.words):
        assert all(a.end == b.onset for a, b in pairwise(note for syllable in word for note in syllable.notes))
    assert all(b.notes[0].onset - a.notes[-1].end >= 240 for a, b in pairwise(song.lines))
    if any(pitch % 12 == song.key.tonic for pitch in range(low, high + 1)):
        assert song.notes[-1].pitch % 12 == song.key.tonic


@pytest.mark.parametrize("changes", [{}, tiny.PAPER], ids=["ours", "paper"])
@pytest.mark.parametrize("decoding", ["default", "paper"])
def test_either_model_decodes_either_way(writer, changes, decoding):
    other = MelodyWriter(tiny.melody_model(**changes))
    for seed in range(3):
        song = other.write(COUPLET, seed=seed, decoding=decoding, temperature=3)
        assert [len(line.syllables) for line in song.lines] == [6, 6]


def test_a_range_beyond_the_papers_pitches_is_refused():
    with pytest.raises(MmsongError, match="`range=` nearer"):
        MelodyWriter(tiny.melody_model(**tiny.PAPER)).write(COUPLET, range="C8:C9")


def test_a_path_is_read_and_write_has_the_keywords_of_takes(writer, tmp_path):
    (tmp_path / "words.txt").write_text(COUPLET)
    assert writer.write(tmp_path / "words.txt", seed=1).notes == writer.write(COUPLET, seed=1).notes
    write, takes = (dict(signature(method).parameters) for method in (writer.write, writer.takes))
    assert takes.pop("count") and write == takes


def test_a_decoding_of_ones_own_sets_the_rules(writer):
    song = writer.write(COUPLET, decoding=MelodyDecoding(candidates=2, melisma=1), seed=1)
    assert len(song.notes) == len(song.syllables) < len(writer.write(COUPLET, seed=1).notes)
    with pytest.raises(MmsongError, match="from 1 to 63"):
        MelodyDecoding(candidates=64)


def test_line_losses_depend_on_what_the_model_is_told(writer):
    song = tiny.walk(COUPLET)
    blind, told = writer.line_losses(song), writer.line_losses(song, without=[])
    assert len(blind) == 2 and blind != told
    assert sum(tokens for _, tokens in blind) == len(writer.model.tokenizer.encode(song)) - 1


def test_a_seed_repeats_and_another_differs(writer):
    song = writer.write(COUPLET)
    seed = int(song.metadata["seed"])
    assert writer.write(COUPLET, seed=seed) == song
    assert writer.write(COUPLET, seed=seed + 1).notes != song.notes


def test_takes_count_their_seeds_up_and_their_lines_in_progress(writer, monkeypatch):
    monkeypatch.setattr(backend, "MAX_BATCH", 2)
    told = []
    songs = writer.takes(COUPLET, 3, seed=7, progress=lambda *pair: told.append(pair))
    assert [song.metadata["seed"] for song in songs] == ["7", "8", "9"]
    assert songs == [writer.write(COUPLET, seed=seed) for seed in (7, 8, 9)]
    assert told == [(done, 6) for done in range(1, 7)]
    told.clear()
    writer.write(songs[0], keep=songs[0], lines=[2], progress=lambda *pair: told.append(pair))
    assert told == [(1, 1)]
    with pytest.raises(MmsongError, match="takes is 0"):
        writer.takes(COUPLET, 0)


def test_the_words_that_were_passed_are_not_changed(writer):
    words = tiny.walk(COUPLET)
    before = words.copy()
    writer.write(words, seed=1)
    writer.write(words, keep=words, lines=[1], seed=1)
    assert words == before


def test_a_chorus_returns_and_a_verse_takes_the_first_verses_tune(writer):
    song = writer.write(
        "[Verse]\nSo long my love\n[Chorus]\nSing it now\nOh sing\n[Verse]\nCome home my dear\n[Chorus]", seed=1
    )
    tunes = [tune(song, line) for line in song.lines]
    assert tunes[4:6] == tunes[1:3]
    assert [pitch for _, pitch in tunes[3]] == [pitch for _, pitch in tunes[0]]


def test_a_line_with_a_plan_of_its_own_does_not_borrow(writer):
    plan = Plan.parse({"lines": {2: {"height": "high"}}})
    song = writer.write("[Verse 1]\nSo long my love\n[Verse 2]\nSo long my love", plan=plan, seed=3)
    assert tune(song, song.lines[0]) != tune(song, song.lines[1])


def test_sources():
    song = text.parse(
        "[Verse]\none\ntwo\n[Chorus]\nred\nblue\n[Verse]\nthree\nfour\nfive\n[Bridge]\nsix\n[Chorus]\nblue\nred"
    )
    assert tune_sources(song) == [None, None, None, None, 0, 1, None, None, 3, 2]
    hook = text.parse("[Verse]\none\ntwo\n[Chorus]\nred\nblue\nRed!\ntwo\n[Chorus]\nred\nblue\nred")
    assert tune_sources(hook) == [None, None, None, None, 2, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "words", ["we sang all the night", "and so we sang all through the night", "and we sang all through the night"]
)
def test_a_tune_adapts_to_nearly_as_many_syllables(words):
    source, line = tiny.walk(COUPLET).lines[0], text.parse(words).lines[0]

    def sounding(notes):
        return {(tick, note.pitch) for note in notes for tick in range(note.onset, note.end, 120)}

    variants = list(refittings(source, line, 120, 3))
    assert variants
    for variant, _ in variants:
        assert variant.text == words
        assert all(syllable.notes for syllable in variant.syllables)
        assert sounding(variant.notes) == sounding(source.notes)
    assert not list(refittings(source, text.parse("oh no").lines[0], 120, 3))


def test_a_long_lyric_slides_its_context():
    short = MelodyWriter(tiny.melody_model(max_tokens=64))
    words = "\n".join(f"{a} {b}" for a in "so we go on".split() for b in "red blue green gray black".split())
    assert len(short.write(words, seed=0, decoding="paper").lines) == 20


@settings(max_examples=15)
@given(songs(grid=None, ticks_per_quarter=100, meter_changes=True, accompaniment=True), st.data())
def test_rewriting_changes_only_its_lines(writer, song, data):
    numbers = data.draw(st.sets(st.integers(1, len(song.lines)), min_size=1))
    try:
        again = writer.write(song, keep=song, lines=numbers, seed=0)
    except MmsongError as error:
        assert "there is room for" in str(error)
        return
    assert (again.text, again.accompaniment, again.meters) == (song.text, song.accompaniment, song.meters)
    assert all(again.lines[i] == line for i, line in enumerate(song.lines) if i + 1 not in numbers)


def test_a_rewritten_line_may_have_new_words(writer):
    song = tiny.walk(tiny.RIVER, lines=3)
    words = "The river keeps the sun\nAnd never ever gives it back\nI meant to leave at noon"
    again = writer.write(words, keep=song, lines=[2], seed=0)
    assert again.text == words
    assert (again.lines[0].notes, again.lines[2].notes) == (song.lines[0].notes, song.lines[2].notes)
    with pytest.raises(MmsongError, match="line 2 has 8 syllables, and its tune has room for 6"):
        writer.write(words, keep=song, lines=[1])


def test_a_rewritten_line_is_in_the_key_of_its_own_bars_and_as_loud_as_it_was(writer):
    song = tiny.walk(tiny.RIVER, lines=3)
    song.keys.append(Key.parse("Db", song.lines[1].notes[0].onset))
    for syllable in song.lines[1].syllables:
        syllable.notes = [replace(note, velocity=110) for note in syllable.notes]
    again = writer.write(song, keep=song, lines=[2], seed=0)
    assert all(note.pitch % 12 in song.keys[1].scale and note.velocity == 110 for note in again.lines[1].notes)
    with pytest.raises(MmsongError, match="different keys"):
        writer.write(song, keep=song, lines=[1, 2])


@pytest.mark.parametrize("number", [2, 3])
def test_a_song_with_a_wordless_phrase_and_a_guessed_key_can_be_rewritten(writer, number):
    song = replace(tiny.walk(tiny.RIVER, lines=3), guessed={"key"})
    for syllable in song.lines[1].syllables:
        syllable.text = ""
    again = writer.write(song.text, keep=song, lines=[number], key="F", seed=0)
    assert [again.lines[i].notes == song.lines[i].notes for i in range(3)] == [i + 1 != number for i in range(3)]
    assert all(note.pitch % 12 != 11 for note in again.lines[number - 1].notes)


def test_a_new_tune_does_not_carry_the_old_composers_name(writer):
    song = replace(tiny.walk(COUPLET), metadata={"composer": "old", "lyricist": "words"})
    assert writer.write(song, seed=4).metadata == {"lyricist": "words", "seed": "4"}


def test_like_keeps_the_chorus_and_the_breaths(writer):
    song = writer.write("[Chorus]\nSing it\n[Verse]\nSo long\n[Chorus]", like=tiny.walk(tiny.RIVER, lines=3), seed=1)
    assert tune(song, song.lines[0]) == tune(song, song.lines[2])
    assert all(b.notes[0].onset - a.notes[-1].end >= 240 for a, b in pairwise(song.lines))


def test_like_takes_the_key_metre_and_tempo_and_features_say_how_close(writer, caplog):
    other = writer.write(tiny.walk(tiny.RIVER, lines=3), key="Bbm", meter="3/4", tempo=66, seed=1)
    song = writer.write(COUPLET, like=other, seed=2)
    assert (song.keys, song.meters, song.tempos) == (other.keys, other.meters, other.tempos)
    assert writer.write(COUPLET, like=other, key="Em", seed=2).key == Key.parse("Em")
    assert writer.write(COUPLET, features=other, seed=2).notes != song.notes
    assert "close to copying" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lyrics": " \n\n"}, "no words"),
        ({"lyrics": "la " * 101}, "line 1 has 101 syllables"),
        ({"key": "H"}, "not a key"),
        ({"meter": "4/3"}, "not a metre"),
        ({"meter": "40/4"}, "at most 12 quarters"),
        ({"range": "E5:C4"}, "lower pitch first"),
        ({"range": "C#4:C#4", "key": "C"}, "Widen the range"),
        ({"tempo": 0}, "from 10 to 500"),
        ({"style": "polka"}, "knows hymn, pop"),
        ({"emotion": "blue"}, "neutral, negative, positive"),
        ({"temperature": -1}, "temperature"),
        ({"top_p": 0}, "top-p"),
        ({"seed": -1}, "seed"),
        ({"decoding": "fast"}, "default, paper"),
        ({"lines": [1]}, "go together"),
        ({"keep": tiny.walk(COUPLET), "lines": [3]}, "from 1 to 2"),
        ({"keep": tiny.walk(COUPLET), "lines": [1], "key": "D"}, "fix the key"),
        ({"like": text.parse(COUPLET)}, "has none"),
        ({"plan": Plan.parse({"lines": {9: {"pace": 2}}})}, "line 9"),
        ({"plan": Plan.parse({"sections": {"bridge": {"pace": 2}}})}, "section 'bridge'"),
        ({"without": ["colour"]}, "no condition 'colour'"),
        ({"temprature": 1}, "Did you mean temperature"),
        ({"like": "song.mid"}, "`like=` must be of type Song"),
        ({"lyrics": __file__}, "Give Path"),
    ],
)
def test_mistakes_are_named(writer, arguments, message):
    with pytest.raises(MmsongError, match=message):
        writer.write(**{"lyrics": COUPLET, **arguments})
