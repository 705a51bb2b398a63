import random

import pytest

from mmsong.song import Key
from mmsong.song.chords import QUALITIES, from_harte, is_chord, parse_chord, spell_chord, transpose_chord


@pytest.mark.parametrize(
    ("symbol", "root", "bass", "intervals"),
    [
        ("C", 0, 0, (0, 4, 7)),
        ("Am7/G", 9, 7, (0, 3, 7, 10)),
        ("B♭maj7", 10, 10, (0, 4, 7, 11)),
        ("F#m7b5", 6, 6, (0, 3, 6, 10)),
        ("Cdim7", 0, 0, (0, 3, 6, 9)),
        ("G7sus4", 7, 7, (0, 5, 7, 10)),
        ("C7sus", 0, 0, (0, 5, 7, 10)),
        ("Dsus", 2, 2, (0, 5, 7)),
        ("C6/9", 0, 0, (0, 4, 7, 9, 14)),
        ("E7(b9,#11)", 4, 4, (0, 4, 7, 10, 13, 18)),
        ("Cadd9/e", 0, 4, (0, 4, 7, 14)),
        ("Caug9", 0, 0, (0, 4, 8, 10, 14)),
        ("G13", 7, 7, (0, 4, 7, 10, 14, 21)),
    ],
)
def test_a_symbol_gives_its_tones(symbol, root, bass, intervals):
    harmony = parse_chord(symbol)
    assert (harmony.root, harmony.bass, harmony.intervals) == (root, bass, intervals)


def test_words_are_not_chords():
    assert not any(map(is_chord, ["Go", "Do", "A-", "Bad", "Add", "Ami", "Come", "Every", "A,", "B(", "am", ""]))
    assert all(map(is_chord, ["A", "Em", "N.C.", "NC", "D/F#", "Bbmaj7", "Co7"]))
    assert parse_chord("N.C.") is None


def test_every_spelling_parses_back():
    for quality in QUALITIES:
        for root in range(12):
            for fifths in (-7, 0, 7):
                harmony = parse_chord(spell_chord(root, quality, Key(fifths), bass=root + 4))
                assert (harmony.root, harmony.quality, harmony.bass) == (root, quality, (root + 4) % 12)


def test_transposition_spells_for_the_new_key():
    chords = ["C", "Am7/G", "Bb", "F#dim", "E7/G#", "N.C."]
    assert [transpose_chord(c, 3, Key.parse("Eb")) for c in chords] == ["Eb", "Cm7/Bb", "Db", "Adim", "G7/B", "N.C."]
    assert [transpose_chord(c, 4, Key.parse("E")) for c in chords[:4]] == ["E", "C#m7/B", "D", "A#dim"]


def test_harte_labels():
    labels = ["F#:maj7/5", "A:min", "B:hdim7", "C:maj/b7", "N", "X"]
    assert list(map(from_harte, labels)) == ["F#maj7/C#", "Am", "Bm7b5", "C/Bb", "N.C.", None]


def test_any_text_is_parsed_or_refused():
    rng, parsed = random.Random(0), 0
    pieces = "m maj sus add no alt aug dim o + - b # ( ) , / E 1 2 4 5 6 7 9 11 13".split()
    for _ in range(5000):
        symbol = rng.choice("ACG") + "".join(rng.choices(pieces, k=rng.randrange(5)))
        moved = transpose_chord(symbol, 5, Key(-1))
        if harmony := parse_chord(symbol):
            parsed += 1
            assert parse_chord(moved).pitch_classes == {(x + 5) % 12 for x in harmony.pitch_classes}, symbol
    assert parsed > 1000
