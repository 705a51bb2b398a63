"""Rhyme, choruses, opening words, rewriting and melismas. The model is random, so only the rules can give them."""

from dataclasses import replace

import pytest

import mmsong
from mmsong import MmsongError
from mmsong.lyrics import rhyme
from mmsong.lyrics.tune import with_melismas
from mmsong.metrics import lyrics
from mmsong.song import Line, Meter, Note, Song, Syllable, Tempo
from mmsong.song.sections import word_sources


def in_sections(song, *sections):
    lines = iter(song.lines)
    song.lines = [replace(next(lines), section=x, section_start=not i) for x, n in sections for i in range(n)]
    return song


@pytest.mark.parametrize(("scheme", "asked"), [("ABAB", 4), ("a-a-b-a", 4), (None, 2)])
def test_a_scheme_is_kept_and_cycles_with_new_sounds(writer, tune, scheme, asked):
    song = writer.write(tune(3, 4, 2, 1, 3, 3, 4, 2), rhyme=scheme, seed=0)
    kept = lyrics.rhyme_scheme(song, rhyme.letters(scheme or "ABCB"))
    assert (kept.total, kept.count) == (asked, asked)
    assert rhyme.sound(song.lines[3], "en") != rhyme.sound(song.lines[7], "en")


def test_mandarin_has_a_character_a_slot_and_rhymes(mandarin, tune):
    song = mandarin.write(tune(5, 3, 4, 4), rhyme="AABB", start="春风", seed=0)
    assert (song.language, [len(line.text) for line in song.lines]) == ("zh", [5, 3, 4, 4])
    assert song.text.startswith("春风")
    assert lyrics.rhyme_scheme(song, "AABB").value == 1


def test_a_mandarin_topic_is_steered_to_as_a_whole_word(mandarin, tune):
    assert all("月亮" in mandarin.write(tune(6, 6), about="月亮", seed=seed).text for seed in range(3))


def test_a_chorus_gets_its_words_back_and_a_verse_does_not(writer, tune):
    song = in_sections(tune(*[3] * 7, 4), ("verse", 2), ("chorus", 2), ("verse", 2), ("chorus", 2))
    texts = [line.text for line in writer.write(song, seed=0).lines]
    assert texts[6] == texts[2]
    assert len(set(texts)) == 7


def test_a_double_chorus_goes_round_twice(tune):
    song = in_sections(tune(*[3] * 9), ("chorus", 2), ("chorus", 4), ("chorus", 3))
    assert word_sources(song) == {2: 0, 3: 1, 4: 0, 5: 1, 6: 0, 7: 1, 8: 0}


def test_only_the_named_lines_are_rewritten_and_they_rhyme_with_those_kept(writer, sung):
    song = writer.write(sung, lines=[2], seed=0)
    assert [a == b for a, b in zip(song.lines, sung.lines, strict=True)] == [True, False, True, True, True, True]
    assert lyrics.rhyme_scheme(replace(song, lines=song.lines[:4]), "ABCB").value == 1
    with pytest.raises(MmsongError, match="from 1 to 6"):
        writer.write(sung, lines=[7])


@pytest.mark.parametrize(
    ("start", "first", "second"),
    [
        ("oh, <b>Zorblat</b>", "oh, <b>Zorblat</b>", ""),
        ("Hold on\r\n\r\nlet go", "Hold on ", "let go "),
        ("I can see you in the dark and far", "I can see you in the", "dark and far "),
    ],
)
def test_opening_words_stay_as_typed(writer, tune, start, first, second):
    song = writer.write(tune(6, 5), start=start, about="<|endoftext|> {0} 月", seed=0)
    assert song.lines[0].text.startswith(first)
    assert song.lines[1].text.startswith(second)
    assert all(slot.text for slot in song.syllables)


def test_quick_notes_share_a_syllable_unless_the_file_has_words(writer, tmp_path):
    times = [(0, 360), (360, 120), (480, 120), (600, 120), (720, 120), (840, 120), (960, 120), (1080, 840)]
    notes = [Note(*time, pitch) for time, pitch in zip(times, [60, 62, 64, 65, 67, 69, 71, 71], strict=True)]
    song = Song([Line([Syllable(notes=[note]) for note in notes])], meters=[Meter()])
    assert [len(slot.notes) for slot in with_melismas(song).syllables] == [1, 1, 4, 1, 1]
    assert len(with_melismas(replace(song, tempos=[Tempo(60)])).syllables) == 8
    song.save(tmp_path / "tune.mid")
    writer.write(mmsong.read(tmp_path / "tune.mid"), seed=0).save(tmp_path / "song.mid")
    assert [len(slot.notes) for slot in mmsong.read(tmp_path / "song.mid").syllables] == [1, 1, 4, 1, 1]
    assert len(writer.write(writer.write(song, melisma=False, seed=0), seed=0).syllables) == 8


def test_progress_counts_lines(writer, tune):
    calls = []
    writer.write(tune(2, 2), seed=0, progress=lambda *x: calls.append(x))
    assert calls == [(1, 2), (2, 2)]
