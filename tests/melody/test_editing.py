"""Continuing an opening, and rewriting a line of a song."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import tiny
from hypothesis import given, settings
from strategies import songs

from mmsong import Key, Line, Meter, MmsongError, Note, Song, Syllable
from mmsong.melody import MelodyDecoding
from mmsong.melody.conditions import UNKNOWN_FROM_LYRICS
from mmsong.plans import Plan
from mmsong.song import Chord, validate

WORDS = "The river keeps the moon\nAnd gives it back by day\nI meant to leave at noon\nBut could not find the way"
CHORUSES = (
    "[Chorus]\nCarry me over\nCarry me home\n[Verse]\nThe river keeps the moon\n[Chorus]\nCarry me over\nCarry me home"
)


def hummed(*beats):
    """A wordless waltz in D, with notes of these lengths in quarters."""
    onsets = np.cumsum([0, *beats])
    notes = [
        Note(int(100 * a), int(100 * b), [62, 66, 69][i % 3], 99)
        for i, (a, b) in enumerate(zip(onsets, beats, strict=False))
    ]
    lines = [Line([Syllable(notes=[note]) for note in notes])]
    return Song(lines, ticks_per_quarter=100, meters=[Meter(3, 4)], keys=[Key.parse("D")], chords=[Chord("D6")])


def test_a_continuation_takes_up_the_intervals_of_its_opening(writer):
    opening = hummed(*[1] * 5, 4, *[1] * 5, 4)
    for index, note in enumerate(opening.syllables):
        note.notes[0] = replace(note.notes[0], pitch=62 + 7 * (index % 2))

    def fifths(weight):
        takes = writer.takes(WORDS, 4, continue_from=opening, decoding=MelodyDecoding(unlike_opening=weight), seed=0)
        lines = [line for take in takes for line in take.lines[2:]]
        return sum(np.count_nonzero(abs(np.diff([x.pitch for x in line.notes])) == 7) for line in lines)

    assert fifths(9) > 1.5 * fifths(0)


def test_a_wordless_opening_is_kept_and_its_phrase_takes_the_first_line(writer):
    start = hummed(1, 1, 0.5, 0.5, 1, 2, 6, 1, 1)
    song = writer.write(WORDS, continue_from=start, seed=1)
    assert song.text == WORDS
    assert song.notes[:9] == start.notes
    assert song.lines[0].notes == start.notes[:7]
    assert (song.keys, song.meters, song.chords[0]) == (start.keys, start.meters, Chord("D6"))
    assert len(song.chords) > 1
    assert all(note.pitch % 12 in song.key.scale and note.velocity == 99 for note in song.notes)


def test_an_opening_with_the_lyrics_own_words_keeps_them_on_their_notes(writer):
    start = tiny.walk("The river keeps the moon\nAnd gives")
    song = writer.write(WORDS, continue_from=start, seed=1)
    assert song.text == WORDS
    assert song.syllables[:8] == start.syllables


def test_an_opening_with_other_words_is_sung_before_the_lyric(writer):
    start = tiny.walk("Once upon a time")
    song = writer.write(WORDS, continue_from=start, seed=1)
    assert [line.text for line in song.lines] == ["Once upon a time", *WORDS.splitlines()]
    assert song.syllables[:5] == start.syllables


@settings(max_examples=15)
@given(songs(grid=None, ticks_per_quarter=100, meter_changes=True, accompaniment=True, max_lines=2))
def test_any_opening_stays_as_it_is(writer, start):
    for syllable in start.syllables:
        syllable.text = ""
    song = writer.write(WORDS + "\n" + WORDS.upper(), continue_from=start, seed=0)
    validate(song)
    assert song.notes[: len(start.notes)] == start.notes
    assert song.accompaniment == start.accompaniment


def test_an_opening_that_leaves_nothing_to_write_is_refused(writer):
    with pytest.raises(MmsongError, match="leave nothing to write"):
        writer.write("Oh no", continue_from=hummed(*[1] * 9))
    with pytest.raises(MmsongError, match="fix the key"):
        writer.write(WORDS, continue_from=hummed(1, 1), key="F")


@pytest.mark.parametrize("number", [1, 4])
def test_a_line_of_a_chorus_is_rewritten_wherever_the_chorus_returns(writer, number):
    song = writer.write(CHORUSES, seed=1)
    again = writer.write(CHORUSES, keep=song, lines=[number], seed=2)
    first, second = ([(again.locate(x.onset)[1], x.duration, x.pitch) for x in again.lines[i].notes] for i in (0, 3))
    assert first == second
    assert [a == b for a, b in zip(again.lines, song.lines, strict=True)] == [False, True, True, False, True]


def test_a_rewritten_line_hears_the_line_after_it(writer):
    song, deaf = tiny.walk(WORDS), MelodyDecoding(candidates=8, next_line=0)
    keen = replace(deaf, next_line=100)
    write = partial(writer.write, WORDS, keep=song, lines=[2], without=UNKNOWN_FROM_LYRICS)  # As the loss is measured.
    losses = [sum(writer.line_losses(write(decoding=x, seed=seed))[2][0] for seed in range(4)) for x in (keen, deaf)]
    assert losses[0] < losses[1]


def test_a_kept_song_takes_the_lyrics_title(writer):
    song = replace(tiny.walk(WORDS), title="Old")
    assert writer.write(replace(song, title="New"), keep=song, lines=[1], seed=1).title == "New"
    assert writer.write(WORDS, keep=song, lines=[1], seed=1).title == "Old"


def test_a_kept_song_credits_the_lyricist_of_the_words_that_it_has(writer):
    song = replace(tiny.walk(WORDS), metadata={"lyricist": "Old", "copyright": "1900"})
    words = "\n".join(" ".join(["la"] * len(line.syllables)) for line in song.lines)
    lyrics = {"Old": WORDS, None: words, "New": f"Words by New\n\n{words}"}
    for lyricist, text in lyrics.items():
        metadata = writer.write(text, keep=song, lines=[1], language="en", seed=1).metadata
        assert (metadata.get("lyricist"), metadata["copyright"]) == (lyricist, "1900")


def test_a_line_that_cannot_be_slower_says_why(writer, caplog):
    song = tiny.walk(WORDS, lines=3)
    for number, syllable in enumerate(song.syllables):
        syllable.notes = [Note(120 * number, 120, 60 + number % 2 * 2)]
    writer.write(song, keep=song, lines=[2], plan=Plan.parse({"lines": {2: {"pace": "low"}}}), seed=1)
    assert "line 2 is no slower" in caplog.text
