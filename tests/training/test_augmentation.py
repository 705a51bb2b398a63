import numpy as np
import tiny

from mmsong import Line, Note, Syllable, languages
from mmsong.corpora import Record
from mmsong.formats import text
from mmsong.training.tasks.melody_augmentation import LineBank, join_lines


def record(song):
    return Record("walks", "1", "train", True, song, languages.analyse(song))


def test_joining_lines_keeps_every_note_its_prosody_and_the_sections():
    before = record(tiny.walk(tiny.RIVER))
    after = join_lines(before, 1.0, np.random.default_rng(0))
    assert len(after.song.lines) < len(before.song.lines)
    assert (after.song.syllables, len(after.song.sections)) == (before.song.syllables, len(before.song.sections))
    assert list(map(len, after.prosody)) == [len(line.syllables) for line in after.song.lines]


def test_a_wordless_phrase_gets_the_line_of_its_length_whose_stresses_suit_it():
    song = tiny.walk("la")
    song.lines = [
        Line([Syllable(notes=[Note(at + 480 * i, 480, 60)]) for i in range(n)]) for at, n in ((0, 4), (3840, 9))
    ]
    bank = LineBank([text.parse("Again today\nMorning river\nOh no", "en")], "en")
    laid = bank.lay(record(song), np.random.default_rng(0))
    assert [line.text for line in laid.song.lines] == ["Morning river", ""]
    assert laid.song.notes == song.notes
    assert [mark.stress for mark in laid.prosody[0]] == [1, 0, 1, 0]
