import json
import re
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import songs

from mmsong import formats
from mmsong.errors import MmsongError
from mmsong.formats import native
from mmsong.formats.options import ReadOptions
from mmsong.song import Chord, Key, Line, Meter, Note, Song, Syllable, Tempo, Track, validate
from mmsong.song.serial import from_dict, to_dict

FROZEN = Path(__file__).with_name("format1.json")
"""A song as the first release stored it. Never change this file: users have ones like it."""

FULL = Song(
    [
        Line(
            [
                Syllable("Riv", False, [Note(192, 32, 64), Note(224, 64, 66, 100)]),
                Syllable("er,", True, [Note(288, 96, 67)]),
            ],
            "verse",
            True,
        ),
        Line([Syllable("乐", True, [Note(432, 48, 70)], "yue4"), Syllable("", True, [Note(480, 96, 65)])]),
    ],
    language="en",
    ticks_per_quarter=96,
    meters=[Meter(3, 4), Meter(6, 8, 288)],
    keys=[Key(1, True), Key(-2, False, 288)],
    tempos=[Tempo(92.5)],
    chords=[Chord("Em7/G", 192)],
    accompaniment=[Track([Note(0, 24, 36)], "Kit", drums=True), Track([], "Descant", 73, vocal=True)],
    program=53,
    title='River <b>&"',
    emotion="positive",
    style="folk",
    metadata={"composer": "Traditional"},
    guessed={"key", "lines"},
)
MINIMAL = """{"format": 1, "language": "en", "ticks_per_quarter": 480,
 "meters": [{"onset": 0, "numerator": 4, "denominator": 4}],
 "lines": [{"section": "verse", "syllables": [
   {"text": "riv", "word_end": false, "notes": [{"onset": 0, "duration": 240, "pitch": 64}]}]}]}"""


def read(text):
    return native.read(text if isinstance(text, bytes) else text.encode(), ReadOptions())


def test_a_stored_format_1_song_opens():
    assert formats.read(FROZEN) == FULL


def test_output_has_a_row_for_each_syllable():
    assert native.write(FULL).decode() == FROZEN.read_text("utf-8")


def test_every_field_of_a_song_is_stored():
    song = FULL.copy()
    song.lines[0].lead_in = song.lines[1].syllables[0].chords = ("C", "G7")
    song.lines[1].syllables[0].space_after = True
    stored = to_dict(song)
    assert from_dict(stored) == song
    assert set(stored) == {field.name for field in fields(Song)} - {"source"} | {"format"}
    assert set(stored["lines"][0]) == {field.name for field in fields(Line)}
    assert set(stored["lines"][1]["syllables"][0]) == {field.name for field in fields(Syllable)}
    assert set().union(*stored["accompaniment"]) == {field.name for field in fields(Track)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_fixed_keys_are_enough(encoding):
    expected = Song([Line([Syllable("riv", False, [Note(0, 240, 64)])], "verse")], "en", meters=[Meter()])
    assert read(MINIMAL.encode(encoding)) == expected


@given(
    songs(grid=None, awkward_text=True, meter_changes=True, accompaniment=True, chords=True, extras=True)
    | songs(words=False, meters=(), triplets=True)
    | songs(melody=False, extras=True)
)
def test_any_song_survives(song):
    validate(song)
    assert read(native.write(song)) == song


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("64", '"E4"', 'lines[0].syllables[0].notes[0].pitch is "E4"; it must be a whole number'),
        ("240", "0.5", "notes[0].duration is 0.5; it must be a whole number"),
        ("240", "true", "duration is true"),
        ("240", "NaN", "duration is NaN"),
        (', "pitch": 64', "", 'lines[0].syllables[0].notes[0] has no "pitch"'),
        ("false", '"no"', 'word_end is "no"; it must be true or false'),
        ('"riv"', "7", "text is 7; it must be text"),
        ('"riv"', r'"\ud800"', "half of a surrogate pair"),
        ('"lines"', '"rows"', 'the song has no "lines"'),
        ('"format": 1', '"format": 2', "format 2, and this mmsong reads format 1. Upgrade"),
        ('"format": 1', '"format": "1"', 'format is "1"; it must be 1'),
        ('"format": 1,', "", "not a song in mmsong's JSON format"),
        ("480,", "480", "not valid JSON at line 2, column 2"),
    ],
)
def test_an_error_names_the_place(old, new, message):
    with pytest.raises(MmsongError, match=re.escape(message)):
        read(MINIMAL.replace(old, new))


def test_another_encoding_must_be_named():
    data = MINIMAL.replace("riv", "春").encode("gbk")
    with pytest.raises(MmsongError, match="`encoding=`"):
        read(data)
    assert native.read(data, ReadOptions(encoding="gbk")).text == "春"


def test_whole_floats_and_nulls_are_taken():
    song = read(MINIMAL.replace("240", "240.0").replace("480", "null"))
    assert song == read(MINIMAL)
    assert type(song.notes[0].duration) is int


def test_an_unknown_key_is_named_in_a_warning(caplog):
    assert read(MINIMAL.replace("word_end", "wordend")).syllables[0].word_end
    assert '"wordend"' in caplog.text


@given(st.data())
def test_a_wrong_value_anywhere_gives_a_message_or_a_song_that_can_be_stored(data):
    content = place = json.loads(FROZEN.read_bytes())
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not isinstance(place[key], dict | list) or not place[key] or data.draw(st.booleans()):
            break
        place = place[key]
    place[key] = data.draw(st.sampled_from([None, True, -1, 1.5, 10**400, "x", [], [[]], {}, {"a": []}]))
    try:
        song = from_dict(content)
        validate(song)
    except MmsongError:
        return
    assert read(native.write(song)) == song
