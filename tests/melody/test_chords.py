"""Writing over chords, and finding them afterwards."""

from dataclasses import replace

import pytest
import tiny

from mmsong import Key, MmsongError
from mmsong.formats import text
from mmsong.melody.sheets import key_of_chords
from mmsong.melody.surroundings import anchor
from mmsong.plans import Plan
from mmsong.song import Chord
from mmsong.song.beats import heard_ticks

WORDS = "[Verse]\nThe river keeps the moon\nAnd gives it back by day\n[Chorus]\nCarry me over the water\nCarry me home"


def by_bar(song, section, count):
    start = anchor(song, song.sections[section][0])
    return [[x.symbol for x in song.chords if x.onset <= start + 1920 * bar][-1] for bar in range(count)]


def test_a_progression_cycles_from_the_start_of_each_section_and_gives_the_key(writer):
    song = writer.write(WORDS, chords="G D Em", seed=1)
    assert by_bar(song, 0, 4) == ["G", "D", "Em", "G"]
    assert by_bar(song, 1, 2) == ["G", "D"]
    assert song.key == Key.parse("G")


def test_the_model_hears_the_chords(writer):
    first, second = (writer.write(WORDS, chords=chords, key="C", seed=1) for chords in ("C", "Dm"))
    assert first.notes != second.notes


def test_a_plan_gives_chords_by_section_and_the_rest_are_found(writer):
    plan = Plan.parse({"key": "C", "sections": {"chorus": {"chords": ["Fmaj7", "E7"]}}})
    assert "chords: Fmaj7 E7" in plan.to_yaml()
    song = writer.write(WORDS, plan=plan, seed=1)
    assert by_bar(song, 1, 2) == ["Fmaj7", "E7"]
    assert "Fmaj7" not in by_bar(song, 0, 4)
    assert {
        x.symbol for x in writer.write(WORDS, plan=replace(plan, chords={"": "none", "chorus": "F"}), seed=1).chords
    } == {"F"}


def test_another_songs_chords_are_taken_by_section_and_follow_the_key(writer):
    other = writer.write(
        WORDS,
        plan=Plan.parse({"sections": {"verse": {"chords": "C Am"}, "chorus": {"chords": "F G"}}}),
        key="C",
        seed=1,
    )
    song = writer.write("[Chorus]\nSing it to me now my love\nSing it loud", chords=other, key="D", seed=2)
    assert by_bar(song, 0, 2) == ["G", "A"]


def test_a_chord_sheets_chords_start_where_their_syllables_are_heard(writer):
    song = writer.write("{key: D}\n[Bm] [A]\nThe [D]river keeps the [G]moon\nAnd [A7]gives it back by [D]day", seed=1)
    assert [chord.symbol for chord in song.chords] == ["Bm", "A", "D", "G", "A7", "D"]
    heard = [heard_ticks(song, [x.notes[0].onset for x in line.syllables]) for line in song.lines]
    assert [chord.onset for chord in song.chords[2:]] == [heard[0][1], heard[0][5], heard[1][1], heard[1][5]]
    assert song.key.name == "D" and not any(syllable.chords for syllable in song.syllables)


def test_a_rewritten_line_hears_the_chords_that_stay(writer):
    songs = [replace(tiny.walk(WORDS), chords=[Chord(symbol)]) for symbol in ("C", "Dm")]
    again = [writer.write(song, keep=song, lines=[2], seed=1) for song in songs]
    assert [song.chords for song in again] == [song.chords for song in songs]
    assert again[0].notes != again[1].notes
    assert writer.write(WORDS, keep=tiny.walk(WORDS), lines=[2], seed=1).chords == []


SHEET = """[Verse]
The [G]river keeps the [D]moon
And [Em]gives it back by [C]day
[Chorus]
[Am]Carry me over the [D7]water
"""
UNMARKED = "[Verse]\nThe morning finds me here\nAnd I have gone so far away\n[Bridge]\nOnly the stones will remember"
IN_G, IN_A = "G D Em C Am D7".split(), "A E F#m D Bm E7".split()


def symbols(song):
    return [chord.symbol for chord in song.chords]


def test_a_sheets_later_verse_takes_the_first_verses_chords_and_a_new_section_is_harmonised(writer):
    song = writer.write(SHEET + UNMARKED, seed=1)
    assert symbols(song)[:10] == [*IN_G, *IN_G[:4]]
    assert any(chord.onset >= song.lines[-1].notes[0].onset for chord in song.chords)


@pytest.mark.parametrize(
    ("head", "key", "wanted"),
    [("", "A", IN_A), ("{key: G}\n", "A", IN_A), ("Key: A\nCapo 2\n", None, IN_A), ("", "Em", IN_G), ("", None, IN_G)],
)
def test_a_sheets_chords_follow_the_key(writer, head, key, wanted):
    song = writer.write(head + SHEET, key=key, seed=1)
    assert symbols(song) == wanted and song.key.fifths == Key.parse(wanted[0]).fifths


def test_a_key_that_a_sheet_opens_in_does_not_move_it(writer):
    assert symbols(writer.write("[D]River [C]keeps the [G]moon", key="D", seed=1)) == ["D", "C", "G"]


def test_a_sheet_serves_each_section_with_its_counterparts_chords(writer):
    song = writer.write(WORDS, chords=text.parse(SHEET), key="A", seed=1)
    assert (by_bar(song, 0, 2), by_bar(song, 1, 2)) == (["A", "E"], ["Bm", "E7"])
    song = writer.write(SHEET, plan=Plan.parse({"sections": {"chorus": {"chords": "Cmaj7"}}}), seed=1)
    assert (by_bar(song, 0, 2), by_bar(song, 1, 1)) == (["G", "D"], ["Cmaj7"])


def test_chords_and_another_song_agree_on_the_key(writer):
    other = writer.write("The river keeps the moon", key="A", chords="none", seed=1)
    assert writer.write(WORDS, like=other, chords="Eb Bb Cm Ab", seed=1).key.name == "Eb"
    assert symbols(writer.write(SHEET, like=other, seed=1)) == IN_A
    assert symbols(writer.write("[Intro]\n[C] [Em] [D]\n\n" + SHEET, continue_from=other, seed=1)) == IN_A
    with pytest.raises(MmsongError, match="the opening is in A"):
        writer.write(WORDS, continue_from=other, chords="Eb Bb Cm Ab")
    with pytest.raises(MmsongError, match="nothing to write"):
        writer.write(other, continue_from=other)
    assert writer.write(other, keep=other, lines=[1], chords="none", seed=1).chords == []


def test_a_chorus_line_that_is_reworded_everywhere_needs_naming_only_once(writer):
    words = "[Chorus]\nCarry me home\n[Verse]\nThe river keeps the moon\n[Chorus]\nCarry me home"
    song = writer.write(words.replace("Carry", "Oh carry"), keep=writer.write(words, seed=1), lines=[1], seed=2)
    assert [line.text for line in song.lines[::2]] == ["Oh carry me home"] * 2


@pytest.mark.parametrize(
    ("symbols", "key"),
    [
        ("G D Em C", "G"),
        ("Am F C G", "Am"),
        ("Dm7 G7 Cmaj7", "C"),
        ("Am Dm E7", "Am"),
        ("Bb Eb F", "Bb"),
        ("E A B7", "E"),
    ],
)
def test_the_key_of_a_progression(symbols, key):
    assert key_of_chords(symbols.split()).name == key


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"chords": "G Hm"}, "'Hm' is not a chord"),
        ({"chords": text.parse(WORDS)}, "has no chord symbols"),
        ({"chords": "G", "keep": tiny.walk(WORDS), "lines": [1]}, "its own chords"),
        ({"plan": Plan.parse({"sections": {"bridge": {"chords": "G"}}})}, "section 'bridge'"),
    ],
)
def test_mistakes_are_named(writer, arguments, message):
    with pytest.raises(MmsongError, match=message):
        writer.write(WORDS, **arguments)
