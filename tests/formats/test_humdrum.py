import random

import pytest

from mmsong.errors import MmsongError
from mmsong.formats import humdrum
from mmsong.formats.options import ReadOptions
from mmsong.song import Meter, Tempo, pitch_name, validate


def table(text):
    """Rows are parted by ` / ` and columns by spaces; `+` stands for a space within a token."""
    return "".join(row.strip().replace(" ", "\t").replace("+", " ") + "\n" for row in text.split(" / "))


FERRY = "!!!OTL: The Ferry\n" + table(
    "**kern **silbe / *k[b-] * / *d: * / *M3/4 * / *MM72 * / *>Verse *>Verse / {4A The / =1 =1 / 4.d fer- / 8e -ry"
    " / 12f leaves / 12g | / 12a} | / =2 =2 / 2r . / *>Chorus *>Chorus / {[4b- Row / =3 =3 / 4b-] . / 2cc#} on"
    " / == == / *- *-"
)


def read(text, **options):
    song = humdrum.read(text.encode(), ReadOptions(**options))
    validate(song)
    return song


def notes(items):
    return [(note.onset / 480, note.duration / 480, pitch_name(note.pitch)) for note in items]


def test_a_song():
    song = read(FERRY)
    assert [(line.section, line.text) for line in song.lines] == [("verse", "The ferry leaves"), ("chorus", "Row on")]
    assert notes(song.notes[:3]) == [(2, 1, "A3"), (3, 1.5, "D4"), (4.5, 0.5, "E4")]
    assert [note.duration for note in song.syllables[3].notes] == [160] * 3
    assert notes(song.lines[1].notes) == [(8, 2, "Bb4"), (10, 2, "C#5")]
    assert (song.title, song.key.name, song.meters, song.tempos) == ("The Ferry", "Dm", [Meter(3, 4)], [Tempo(72)])
    assert not song.guessed


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\t\r\n"),
        lambda text: text.replace("\n", "\n\n").replace("\t", "\t\t"),
        lambda text: "\ufeffA title\n" + text,
        lambda text: text.replace("silbe", "text").replace("-ry", "ry").replace("|", "."),
        lambda text: text.replace("fer-", "fer"),
    ],
)
def test_other_ways_to_save_it_give_the_same_song(change):
    assert read(change(FERRY)) == read(FERRY)


def test_what_is_not_said_is_left_to_guess():
    song = read(table("**kern / *k[f#] / 0c / 3%2d / 4..e / *-"))
    assert (song.guessed, song.meters, song.key.fifths) == ({"lines", "mode"}, [], 1)
    assert [note.duration for note in song.notes] == [3840, 1280, 840]


def test_split_spines_and_chords_go_to_the_accompaniment():
    text = table(
        "**kern **kern **text / *^ * * / 2C 4G 4e+4g come / . 4A 4f a- / *v *v * * / 2D 2e -way / = = = / *- *- *-"
    )
    song = read(text)
    assert (song.text, notes(song.notes)) == ("come away", [(0, 1, "G4"), (1, 1, "F4"), (2, 2, "E4")])
    assert sorted(notes(note for track in song.accompaniment for note in track.notes)) == [
        *[(0, 1, "E4"), (0, 1, "G3"), (0, 2, "C3"), (1, 1, "A3"), (2, 2, "D3")]
    ]
    assert notes(read(text, track=1).notes) == [(0, 2, "C3"), (2, 2, "D3")]


def test_the_top_voice_is_the_melody_unless_another_is_marked():
    text = "**kern **kern / {} * / 4C 4g / *- *-"
    assert [read(table(text.format(mark))).notes[0].pitch for mark in ("*", "*Hstimme")] == [67, 48]


def test_expansion_lists_take_the_verses_in_turn():
    text = table(
        "**kern **text **text / *>[A,B,A,C] * * / *>norep[A,C] * * / *M2/4 * * / *>A * * / 2c one three / = = ="
        " / *>B * * / 2d two . / =:|! =:|! =:|! / *>C * * / 2e . four / == == == / *- *- *-"
    )
    assert [(s.text, s.notes[0].pitch) for s in read(text).syllables] == [
        *[("one", 60), ("two", 62), ("three", 60), ("four", 64)]
    ]


def test_a_spine_may_end_before_the_others():
    assert read(table("**kern **text / 4c la / *- * / *-")).text == "la"


def test_repeat_signs_count_without_a_list():
    song = read(table("**kern / *M1/4 / 4c / =!|: / 4d / =:|! / 4e / *-"))
    assert [note.pitch for note in song.notes] == [60, 62, 62, 64]


def test_a_grace_note_hands_on_its_syllable():
    song = read(table("**kern **text / 8qd slide / 4e . / 4f home / *- *-"))
    assert [(s.text, notes(s.notes)) for s in song.syllables] == [("slide", [(0, 1, "E4")]), ("home", [(1, 1, "F4")])]


def test_jyutping():
    song = read(table("**kern **text **IPA / 4c 月 jyut6 / 4d 光 gwong1 / 4e 白 baak6 / *- *- *-"), encoding="utf-8")
    assert (song.language, [s.reading for s in song.syllables]) == ("yue", ["jyut6", "gwong1", "baak6"])


def test_chords():
    song = read(table("**harm **harte **kern / 2I Bb:maj/3 1c / 4ii C:min7/b7 . / 4r N . / *- *- *-"))
    assert [(chord.symbol, chord.onset) for chord in song.chords] == [("Bb/D", 0), ("Cm7/Bb", 960), ("N.C.", 1440)]
    assert read(table("**kern **mxhm / 1c E-+minor-seventh/G- / *- *-")).chords[0].symbol == "Ebm7/Gb"


def test_a_section_starts_with_its_pickup():
    song = read(
        table(
            "**kern **silbe / *M4/4 * / *>Label>Verse * / 4c Stay / 4d here / 4r . / 4e And / = ="
            " / *>Label>Chorus * / 2f sing / 2g now / *- *-"
        )
    )
    assert [(line.section, line.text) for line in song.lines] == [("verse", "Stay here"), ("chorus", "And sing now")]


def test_a_file_cut_short_is_reported(caplog):
    assert read(FERRY[: FERRY.index("=2")]).text == "The ferry leaves"
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("words", "not Humdrum"),
        ("**text / la / *-", "no notes"),
        ("**kern **text / 4c+la / *- *-", "line 2: there are 2 spines"),
        ("**kern / c / *-", "needs a length"),
        ("**kern / 4cccccccc / *-", "out of range"),
        ("**kern / 99999c / *-", "cannot be played"),
        ("**kern / 1%999999c / *-", "limit"),
        ("**kern / *>[A,B] / *>A / 4c / *-", "names 'B'"),
        ("**kern / *>[" + "A," * 1000 + "A] / *>A" + " / 4c / =" * 100, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_files_are_refused(text, message):
    with pytest.raises(MmsongError, match=message):
        read(table(text))


def test_damaged_files_are_read_or_refused():
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        text = list(FERRY[: rng.randrange(60, len(FERRY) + 100)])
        for _ in range(rng.randrange(4)):
            text[rng.randrange(len(text))] = rng.choice([*"[]{}_.q0%=*\t\n", "\n*^\t*\n", "\n*-\t*\n", "\n*x\t*x\n"])
        try:
            outcomes.add(read("".join(text)).has_melody)
        except MmsongError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
