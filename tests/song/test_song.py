import pytest

from mmsong import Key, Line, Meter, MmsongError, Note, Song, Syllable, Tempo
from mmsong.formats import text
from mmsong.languages.labels import find_emotion, labelled
from mmsong.song import parse_pitch, pitch_name, validate
from mmsong.song.labels import find_sections


@pytest.mark.parametrize(
    ("name", "fifths", "tonic", "spelt"),
    [("G", 1, 7, "G"), ("em", 1, 4, "Em"), ("Bb major", -2, 10, "Bb"), ("f♯ Minor", 3, 6, "F#m"), ("G#", -4, 8, "Ab")],
)
def test_keys(name, fifths, tonic, spelt):
    key = Key.parse(name)
    assert (key.fifths, key.tonic, key.name) == (fifths, tonic, spelt)
    assert Key.from_tonic(tonic, key.minor) == key


def test_pitches():
    assert [parse_pitch(name) for name in ("C4", "Bb3", "Cb4", "f#5")] == [60, 58, 59, 78]
    assert all(parse_pitch(pitch_name(pitch)) == pitch for pitch in range(128))


@pytest.mark.parametrize(
    ("meter", "eighths"),
    [
        ("4/4", [5, 2, 3, 2, 4, 2, 3, 2]),
        ("3/4", [5, 2, 3, 2, 3, 2]),
        ("6/8", [5, 2, 2, 3, 2, 2]),
        ("2/4", [5, 2, 3, 2]),
    ],
)
def test_metrical_strength(meter, eighths):
    song = Song(meters=[Meter.parse(meter)])
    assert [song.strength(240 * i) for i in range(2 * len(eighths))] == eighths * 2


def test_a_change_of_metre_starts_a_bar_and_tempos_add_up():
    song = Song(meters=[Meter(), Meter(3, 4, 2400)], tempos=[Tempo(60), Tempo(120, 960)])
    assert [(bar.onset, bar.duration) for bar in song.bars(4000)] == [
        (0, 1920),
        (1920, 480),
        (2400, 1440),
        (3840, 1440),
    ]
    assert song.seconds(1920) == 3


def test_text_has_spaces_only_where_its_script_does():
    syllables = [
        Syllable("春", False),
        Syllable("风"),
        Syllable("来"),
        Syllable("ba", False),
        Syllable("by"),
        Syllable("啊"),
    ]
    assert Line(syllables).text == "春风来 baby 啊"


@pytest.mark.parametrize(
    ("syllables", "message"),
    [
        ([Syllable("a", notes=[Note(0, 10, 60)]), Syllable("b", notes=[Note(9, 10, 60)])], "one note at a time"),
        ([Syllable("a", notes=[Note(0, 10, 60)]), Syllable("b")], "has no note"),
        ([Syllable("a", notes=[Note(0, 0, 60)])], "a duration from 1"),
        ([Syllable("a\nb")], "line break"),
        ([], "no syllables"),
    ],
)
def test_invalid_songs_are_refused(syllables, message):
    with pytest.raises(MmsongError, match=message):
        validate(Song([Line(syllables)]))


def test_lines_that_come_back_together_are_a_chorus():
    song = labelled(
        text.parse(
            "One day\nWe ran\nSing it loud\nSing it long\nTwo days\nWe ran\nWe fell\nsing it loud,\nSing it long!"
        )
    )
    assert "".join(line.section[0] for line in song.lines) == "vcccvvvcc"


@pytest.mark.parametrize(
    ("lyrics", "emotion"),
    [
        ("I weep alone\nMy love is gone", "negative"),
        ("We dance and laugh", "positive"),
        ("A train", "neutral"),
        ("寂寞的眼泪", "negative"),
    ],
)
def test_emotion(lyrics, emotion):
    assert find_emotion(text.parse(lyrics)) == emotion


def test_sections_are_found_by_their_words_while_some_lines_await_their_notes():
    lines = [Line([Syllable(word, notes=[Note(480 * at, 480, 60)] * bool(at))]) for at, word in enumerate("ababc")]
    assert find_sections(Song(lines)) == ["chorus"] * 4 + ["verse"]
