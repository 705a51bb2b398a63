import time
from dataclasses import replace

import pytest
from hypothesis import given
from strategies import songs

from mmsong import Line, Meter, Note, Song, Syllable, languages
from mmsong.song.phrases import LONGEST, find_lines

VERSE = [
    "The riv-er keeps the sil-ver moon,",
    "And gives it back by day;",
    "The fer-ry-man will hum a tune",
    "To help it on its way.",
]
PITCHES = [60, 64, 67, 65, 64, 62, 64, 67, 69, 67, 65, 64, 64, 62]


def ballad(words=True, verses=1):
    """Common metre with an upbeat: eight syllables, then six that end on a long note."""
    syllables, tick = [], 1440
    for number, line in enumerate(VERSE * verses):
        parts = [(part, part == word.split("-")[-1]) for word in line.split() for part in word.split("-")]
        for index, (text, word_end) in enumerate(parts, 1):
            duration = 1440 if number % 2 and index == len(parts) else 480
            note = Note(tick, duration, PITCHES[len(syllables) % 14])
            syllables.append(Syllable(text, word_end, [note]) if words else Syllable(notes=[note]))
            tick += duration
    return Song([Line(syllables, "verse", True)], "en", meters=[Meter()])


def lengths(song):
    return [len(line.syllables) for line in find_lines(song, languages.rules(song.language)).lines]


@pytest.mark.parametrize("words", [True, False])
def test_common_metre(words):
    assert lengths(ballad(words)) == [8, 6, 8, 6]


def test_words_without_notes():
    song = ballad()
    for syllable in song.syllables:
        syllable.notes = []
    assert lengths(song) == [8, 6, 8, 6]


def test_rests_end_lines_when_the_metre_is_unknown():
    onsets = [3600 * line + 240 * index for line, count in enumerate([7, 9, 5, 10]) for index in range(count)]
    syllables = [Syllable(notes=[Note(onset, 220, PITCHES[onset // 240 % 11])]) for onset in onsets]
    assert lengths(Song([Line(syllables)])) == [7, 9, 5, 10]


@pytest.mark.parametrize("text", ["", "la"])
def test_a_tune_with_no_cues_still_gets_singable_lines(text):
    syllables = [Syllable(text, not text, [Note(480 * index, 480, 60)]) for index in range(100)]
    assert all(3 <= length <= 16 for length in lengths(Song([Line(syllables)], meters=[Meter()])))


def test_only_the_first_line_opens_the_section():
    lines = find_lines(ballad()).lines
    assert [(line.section, line.section_start) for line in lines] == [("verse", True)] + [("verse", False)] * 3


def test_an_introduction_is_its_own_line_and_a_stray_note_is_not():
    song = ballad(verses=2)
    for syllable in [*song.syllables[:8], song.syllables[12]]:
        syllable.text, syllable.word_end = "", True
    all_ = song.syllables
    song.lines = [Line(all_[:12]), Line(all_[12:13]), Line(all_[13:])]
    assert lengths(song) == [8, 6, 8, 6] * 2


@given(songs(sections=False, max_lines=8, grid=None) | songs(sections=False, melody=False, max_lines=8))
def test_nothing_is_lost_and_no_word_is_cut(song):
    lines = find_lines(replace(song, lines=[Line(song.syllables)])).lines
    assert [syllable for line in lines for syllable in line.syllables] == song.syllables
    assert all(line.syllables[-1].word_end and len(line.syllables) <= LONGEST for line in lines)


def test_time_is_linear():
    def cost(verses):
        song, start = ballad(verses=verses), time.process_time()
        find_lines(song)
        return time.process_time() - start

    assert cost(100) < 30 * cost(10)
