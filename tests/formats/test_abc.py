import random

import pytest

from mmsong.errors import MmsongError
from mmsong.formats import abc
from mmsong.formats.options import ReadOptions
from mmsong.song import Chord, Meter, Tempo, pitch_name, validate

BALLAD = """X:1
T:The Ferry
C:Nobody
M:3/4
L:1/4
Q:3/8=60
K:G
D | "G"G2 A | (B/c/) d B | "D7"A2 ||
w:1.~The fer-ry leaves_ at sun-down
w:2.~A lan-tern swings_ be-low it
d | "G"d2 B | G A B | c2 B | A2 F | G2 |]
w:So row me o-ver the wa-ter to-night, John
"""


def read(text, **options):
    song = abc.read(text.encode(), ReadOptions(**options))
    validate(song)
    return song


def tune(body, key="C", meter="4/4", **options):
    return read(f"X:1\nM:{meter}\nL:1/4\nK:{key}\n{body}\n", **options)


def pitches(song):
    return " ".join(pitch_name(note.pitch) for note in song.notes)


def rhythm(song):
    return [(note.onset / 480, note.duration / 480) for note in song.notes]


def words(song):
    return " ".join((s.text or "*") + "-" * (not s.word_end) + "_" * (len(s.notes) - 1) for s in song.syllables)


def test_verses_are_unrolled_with_their_refrain_and_keep_the_beat():
    song = read(BALLAD)
    refrain = "So row me over the water tonight, John"
    assert song.text.split("\n\n") == ["The ferry leaves at sundown", refrain, "A lantern swings below it", refrain]
    assert [line.section for line in song.lines] == ["verse", "chorus", "verse", "chorus"]
    assert [line.notes[0].onset / 480 for line in song.lines] == [2, 11, 26, 35]
    assert (song.title, song.key.name, song.meters, song.tempos) == ("The Ferry", "G", [Meter(3, 4)], [Tempo(90)])
    assert song.chords[:3] == [Chord("G", 1440), Chord("D7", 4320), Chord("G", 5760)]
    assert song.guessed == {"lines"}


def test_one_verse():
    assert read(BALLAD, verse=2).text == "A lantern swings below it\n\nSo row me over the water tonight, John"
    with pytest.raises(MmsongError, match="no verse 3"):
        read(BALLAD, verse=3)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: "\ufeffSongs of the river\n\n" + text + "\nLearnt at school, long ago.\n",
        lambda text: "".join(f"  {line} % remark\n" for line in text.splitlines()),
        lambda text: text.replace("X:1\n", ""),
        lambda text: text.replace("John", "John\x1a"),
        lambda text: text.replace("o-ver ", "o-ver\n+:"),
        lambda text: text.replace("o-ver ", "o-ver\\\nw:"),
        lambda text: text.replace("A B | c2", "A B |\\\nc2"),
        lambda text: text.replace("K:G\n", "K:G\n%%begintext\nw: not | sung\n%%endtext\n"),
    ],
)
def test_other_ways_to_save_it_give_the_same_song(change):
    assert read(change(BALLAD)) == read(BALLAD)


@pytest.mark.parametrize(
    ("body", "key", "expected"),
    [
        ("C, C c c'", "C", "C3 C4 C5 C6"),
        ("F ^c c C | c =F F __B", "G", "F#4 C#5 C#5 C#4 C5 F4 F4 A4"),
        ("z2 z ^F-|F F", "C", "F#4 F4"),
        ("{^f}g f", "C", "G5 F#5"),
        ("F B", "D dorian", "F4 B4"),
        ("F B E", "D Phr ^f", "F#4 Bb4 Eb4"),
        ("F C B", "D exp _b", "F4 C4 Bb4"),
        ("F [K:F] F B", "G", "F#4 F4 Bb4"),
        ("C", "C clef=treble-8", "C3"),
        ("F [K:bass octave=-1] F", "G", "F#4 F#3"),
        ('!trill!~C .D "^slow"TE +fermata+HF', "C", "C4 D4 E4 F4"),
        ("%%propagate-accidentals octave\n^c C c", "C", "C#5 C4 C#5"),
    ],
)
def test_pitches(body, key, expected):
    assert pitches(tune(body, key)) == expected


@pytest.mark.parametrize(
    ("body", "lengths"),
    [
        ("C2 C/ C// C3/4 C/2", [2, 0.5, 0.25, 0.75, 0.5]),
        ("C>D C<D C>>D", [1.5, 0.5, 0.5, 1.5, 1.75, 0.25]),
        ("(3C/D/E/ F", [1 / 3] * 3 + [1]),
        ("(3::2C2D E", [4 / 3, 2 / 3, 1]),
        ("C2-C-C|C", [4, 1]),
        ("[CE]2 [C/E/]3", [2, 1.5]),
        ("C [L:1/8] C", [1, 0.5]),
    ],
)
def test_lengths(body, lengths):
    assert [length for _, length in rhythm(tune(body))] == pytest.approx(lengths)


def test_the_unit_follows_the_metre_when_not_given():
    assert [rhythm(read(f"M:{meter}\nK:C\nC"))[0][1] for meter in ("2/4", "6/8", "C|")] == [0.25, 0.5, 0.5]


@pytest.mark.parametrize(
    ("body", "onsets", "meters"),
    [
        ("C|D4|", [3, 4], ["4/4"]),
        ("C4|Z2|D4|", [0, 12], ["4/4"]),
        ("C4|D3||E|F4|", [0, 4, 7, 8], ["4/4"]),
        ("C4|D4||E|F4|", [0, 4, 11, 12], ["4/4"]),
        ("C4|D6|E4|", [0, 4, 10], ["4/4", "6/4", "4/4"]),
        ("C4|[M:3/4]D3|E3|", [0, 4, 7], ["4/4", "3/4"]),
        ("C|D4|E3:|", [3, 4, 8, 11, 12, 16], ["4/4"]),
        ("|:C|D4|1E3:|2F4|]", [3, 4, 8, 11, 12, 16], ["4/4"]),
    ],
)
def test_bar_lines_fall_where_they_are_written(body, onsets, meters):
    song = tune(body)
    assert ([onset for onset, _ in rhythm(song)], [meter.name for meter in song.meters]) == (onsets, meters)


def test_a_last_line_of_notes_is_not_taken_for_prose():
    assert pitches(tune("C4|\n\nD4\n\nA song from the coast")) == "C4 D4"


def test_free_metre_is_unknown():
    song = tune("C|DE|", meter="none")
    assert (song.meters, rhythm(song)[0]) == ([], (0, 1))


@pytest.mark.parametrize(
    ("body", "order"),
    [
        ("C4::D4:|E4|", "CCDDE"),
        ("|:C4|[1D4|E4:|[2F4||G4|", "CDECFG"),
        ("|:C4|1,2D4:|3E4|]", "CDCDCE"),
        ("C4!fine!|D4!D.C.!|]", "CDC"),
        ("C4|SD4O|E4!D.S.!||OF4|]", "CDEDF"),
    ],
)
def test_repeats(body, order):
    assert pitches(tune(body)).replace("4", "").replace(" ", "") == order


def test_parts_are_played_in_the_headers_order():
    assert pitches(read("L:1/1\nP:(AB)2A\nK:C\nP:A\nC|\nP:B\nD|")) == "C4 D4 C4 D4 C4"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("CDEF|\nw:riv--er runs", "riv-_ er runs"),
        ("CDEF|\nw:riv -er_", "riv-_ er_"),
        ("C z D E|\nw:oh * go", "oh * go"),
        ("C z D E|\nw:oh _ go", "oh_ go"),
        ("CDEF|GA|\nw:one two | three four", "one two__ three four"),
        ("CD|EF|\nw:one two | three four", "one two three four"),
        ("CDE|\nw:of~the well\\-worn 100\\%", "of‿the well-worn 100%"),
        ('CDEF|\nw:sch\\"on caf&eacute; \\u00e5r gro\\ss', "schön café år groß"),
        ("C-C D-D|\nw:one _ two three", "one two three"),
        ("CD|\nEF|\nw:one two", "* * one two"),
        ("CD|\nEF|\nw:one two three four", "one two three four"),
        ("|:CD:|EF|\nw:a b e f\nw:c d", "a b c d e f"),
        ("|:C4|1D4:|2E4|]\nw:a b\nw:c * d", "a b c d"),
        ("|:C4:|D4|]\nw:a c\nw:b f\nw:d\nw:e", "a b c d e f"),
        ("CDEF|GABc|\nw:a b c d So we go on\nw:e f g h * * * *", "a b c d So we go on e f g h So we go on"),
    ],
)
def test_words(body, expected):
    assert words(tune(body)) == expected


def test_one_verse_of_a_repeat_takes_its_own_ending():
    body = "|:C4|1D4:|2E4||F4|]\nw:a b * z\nw:c * d"
    assert [words(tune(body, verse=verse)) for verse in (1, 2)] == ["a b z", "c d z"]


def test_the_voice_with_words_is_the_melody():
    body = 'V:1 name="Flute"\nc4-|c4|\nV:2\n[EG]2 F2 & C4|E4|\nw:come with me'
    song = tune(body)
    assert (pitches(song), words(song)) == ("G4 F4 E4", "come with me")
    others = [(track.name, [(n.pitch, n.duration) for n in track.notes]) for track in song.accompaniment]
    assert others == [("Flute", [(72, 3840)]), ("2", [(60, 1920), (64, 960)])]
    assert pitches(tune(body, track=1)) == "C5"


def test_a_declared_encoding_is_used():
    data = "%%abc-charset iso-8859-2\nK:C\nCD\nw:łą-ka".encode("iso-8859-2")
    assert abc.read(data, ReadOptions()).text == "łąka"


def test_keys():
    assert [tune("D", key).key.name for key in ("Ddor", "Dmix", "F#m", "Bb major")] == ["Dm", "D", "F#m", "Bb"]
    assert "mode" in tune("GFE", "G").guessed
    assert "mode" not in tune("GFE", "Gmaj").guessed


def test_several_tunes_say_which_was_read(caplog):
    assert read("X:1\nT:Reel\nK:C\nCDE\n\n" + BALLAD).title == "The Ferry"
    assert "2 tunes; number 2 (The Ferry) was read" in caplog.text


def test_syllables_without_notes_are_reported(caplog):
    assert words(tune("CD\nw:one two three")) == "one two"
    assert "Left out: 1" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("just words", "no K: line"),
        ("K:C\n", "no notes"),
        ("K:Q\nC", "line 1: K:Q is not a key"),
        ("M:4/0\nK:C\nC", "not a metre"),
        ("L:0\nK:C\nC", "not a note length"),
        ('K:C\nC "G D', "line 2: .* Close the"),
        ("K:C\nC/0", "not a note length"),
        ("K:C\nC,,,,,,,", "out of range"),
        ("K:C\nC999999999", "limit"),
        ("K:C\nZ99999999", "limit"),
        ("K:C\n|:C|1-9999 D:|", "cannot be played"),
        ("P:(((A999)999)999)\nK:C\nP:A\nC", "limit"),
        ("K:C\n" + "C|" * 2000 + "\nw:la" * 2000, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_files_are_refused(text, message):
    with pytest.raises(MmsongError, match=message):
        read(text)


def test_damaged_files_are_read_or_refused():
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        text = list(BALLAD[: rng.randrange(60, len(BALLAD) + 100)])
        for _ in range(rng.randrange(4)):
            text[rng.randrange(len(text))] = rng.choice([*'[]|:()>&-_*"{0/\n', "(3", "|1", ":|", "[V:2]", "!D.C.!"])
        try:
            outcomes.add(read("".join(text)).has_melody)
        except MmsongError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
