import pytest

import mmsong
from mmsong.formats import chordpro, text
from mmsong.formats.text import parse
from mmsong.song import Chord, Key, Meter, Note

A, B = "The river keeps the moon", "And gives it back by day"
CHORDS = [("The", ("G",)), ("keeps", ("Am",)), ("gives", ("C",)), ("day", ("D7",))]


def chords(song):
    return [(syllable.text, syllable.chords) for syllable in song.syllables if syllable.chords]


@pytest.mark.parametrize(
    "sheet",
    [
        f"G         Am\n{A}\n    C                D7\n{B}",
        f"  G         (Am)\n  {A}\n\tC                D7*\n    {B}",
        f"G    -    Am\n\n{A}\n\n|   C           |    D7 (hold)\n\n{B}",
        f"[G]       [Am]\n{A}\n    [C]              [D7]\n{B}",
        f"[tab][ch]G[/ch]         [ch]Am[/ch]\n{A}[/tab]\n    C                D7\n{B}",
        f"Sol       Lam\n{A}\n    DO               RE7\n{B}",
        f"        G         Am\nMen: 1. {A}\n         C                D7\nAll: {B}".replace("1. ", "   "),
        "[G]The river [Am] keeps the moon\nAnd [C]gives it back by d[D7]ay",
        "(G)The river (Am)keeps the moon\nAnd (C)gives it back by (D7)day",
    ],
    ids=range(9),
)
def test_each_chord_falls_on_its_syllable(sheet):
    song = parse(sheet)
    assert ([line.text for line in song.lines], chords(song)) == ([A, B], CHORDS)


@pytest.mark.parametrize(
    "intro",
    [
        "Intro: G D Em",
        "[Intro] G - D - Em",
        "[Intro]\n| G / / / | D | Em |",
        "Intro G-D-Em",
        "Riff: G, D, Em",
        "G  D  Em",
    ],
)
def test_chords_without_words_lead_into_the_next_line(intro):
    song = parse(f"{intro}\n\n[Verse]\nC\n{A}\n\n[Verse]")
    assert [(x.text, x.section, x.lead_in) for x in song.lines] == [(A, "verse", ("G", "D", "Em")), (A, "verse", ())]
    assert chords(song) == [("The", ("C",))] * 2


def test_chords_after_the_last_word_follow_the_one_in_force():
    assert chords(parse(f"G{' ' * 30}D\n{A}\n\nOutro: C G7")) == [("The", ("G",)), ("moon", ("G", "D", "C", "G7"))]


def test_columns_allow_for_digits_and_wide_characters():
    assert chords(parse("   G       D\n21 rivers run")) == [("riv", ("G",)), ("run", ("D",))]
    assert chords(parse("C   Am  G7\n春风吹过小河边")) == [("春", ("C",)), ("吹", ("Am",)), ("小", ("G7",))]


def test_a_word_that_is_also_a_chord_is_told_by_its_place():
    assert chords(parse(f"Am\n{A}\nA\n{B}")) == [("The", ("Am",)), ("And", ("A",))]
    assert parse(f"Here I\nAm\n{A}").text == f"Here I\nAm\n{A}"
    assert parse("C       G7\nA B C D E F G\nSol   Lam\nLa La La", "en").text == "A B C D E F G\nLa La La"


def test_chordpro_gives_the_key_the_metre_and_repeats():
    song = parse(
        f"{{t:River}}\n{{key: Em}}\n{{time: 6/8}}\n{{tempo: 70}}\n{{soc}}\n[Em]{A}\n{{eoc}}\n\n{B}\n{{chorus}}"
    )
    assert (song.title, song.key, song.meters, song.tempos[0].bpm) == ("River", Key(1, True), [Meter(6, 8)], 70)
    assert [(line.text, line.section) for line in song.lines] == [(A, "chorus"), (B, None), (A, "chorus")]
    assert chords(song) == [("The", ("Em",))] * 2


@pytest.mark.parametrize("suffix", [".txt", ".cho", ".json"])
def test_chords_read_back(suffix, tmp_path):
    song = parse(f"Intro: F C7\n\n[Verse]\nG         Am{' ' * 20}E7\n{A}\n\n[Chorus]\n    C/E\n{B}")
    song.save(tmp_path / f"song{suffix}")
    assert mmsong.read(tmp_path / f"song{suffix}").lines == song.lines


def test_timed_chords_stand_above_their_words():
    song = parse("Hold on tight\nLet go")
    for syllable, beat in zip(song.syllables, (5, 6, 7, 12, 13), strict=True):
        syllable.notes = [Note(480 * beat, 480, 60)]
    song.chords = [Chord(symbol, round(480 * beat)) for symbol, beat in (("F", 0), ("C", 4), ("G", 7.5), ("Am", 12))]
    assert text.write(song).decode() == "| F |\nC       G\nHold on tight\nAm\nLet go\n"
    assert chordpro.write(song).decode() == "[F]\n[C]Hold on [G]tight\n[Am]Let go\n"


@pytest.mark.parametrize(
    "sheet",
    [
        "[A]I am here\nOh no\n[Am]Go now",
        "[Cmaj7]I [F#m7b5]am [G]here",
        "[C]月亮[G]走了[Am]很远",
        "[G]Hold a [D]line\nAm I",
    ],
)
def test_lone_crowded_and_wide_chords_read_back(sheet):
    song = parse(sheet)
    assert parse(text.write(song).decode()).lines == song.lines


def test_chordpro_reads_back():
    song = parse(f"[Title: River]\nKey: Bb\nIntro: F C7\n\n[Pre-Chorus]\nG    Am{' ' * 30}E7\n{A}\n\n[Chorus]\n{B}")
    back = parse(chordpro.write(song).decode())
    assert (back.lines, back.title, back.key) == (song.lines, "River", Key(-2))


def test_a_sites_heading_above_playing_notes_gives_the_title():
    assert parse("Porch Light Chords by Anon\nKey: G\n\nThe [G]river keeps the [D]moon").title == "Porch Light"
