"""Rhyme, choruses, opening words, rewriting and melismas. The model is random, so only the rules can give them."""

from dataclasses import replace

import pytest

import mmsong
from mmsong import MmsongError
from mmsong.languages import get
from mmsong.lyrics import LyricDecoding, LyricWriter, form, rhyme
from mmsong.lyrics.tune import with_melismas
from mmsong.metrics import lyrics
from mmsong.song import Line, Meter, Note, Song, Syllable, Tempo
from mmsong.song.sections import word_sources


def in_sections(song, *sections):
    lines = iter(song.lines)
    song.lines = [replace(next(lines), section=x, section_start=not i) for x, n in sections for i in range(n)]
    return song


@pytest.mark.parametrize(("scheme", "pairs"), [("ABAB", "02 13 46 57"), ("a-a-b-a", "01 13 45 57"), (None, "13 57")])
def test_a_scheme_is_kept_and_cycles_with_new_sounds(writer, tune, scheme, pairs):
    lines = writer.write(tune(3, 4, 2, 1, 3, 3, 4, 2), rhyme=scheme, seed=0).lines
    assert all(rhyme.rhymes(lines[int(a)], lines[int(b)], "en") for a, b in pairs.split())
    assert not rhyme.rhymes(lines[3], lines[7], "en")


@pytest.mark.parametrize(
    ("size", "groups"),
    [(1, []), (2, [[0, 1]]), (3, [[1, 2]]), (4, [[1, 3]]), (5, [[1, 3, 4]]), (7, [[1, 3], [5, 6]])],
)
def test_a_section_of_any_length_ends_on_a_rhyme(tune, size, groups):
    assert rhyme.groups(None, tune(*[1] * size)) == groups


def test_near_rhymes_count_and_a_word_does_not_rhyme_with_itself(tune):
    time, mine, day, again = tune("In time", "Be mine", "One day", "Next time").lines
    assert [rhyme.rhymes(time, other, "en") for other in (mine, day, again)] == [True, False, False]


def test_a_missed_rhyme_is_reported(writer, tune, caplog):
    writer.write(tune("A silver", "Hold on"), lines=[2], rhyme="AA", seed=0)
    assert "lines 1 and 2 do not rhyme" in caplog.text


def lifted(song, *lines):
    for slot in (slot for index in lines for slot in song.lines[index].syllables):
        slot.notes = [replace(note, pitch=note.pitch + 12) for note in slot.notes]
    return song


def with_tunes(song, tunes):
    """Give lines that have the same letter the same pitches."""
    for line, letter in zip(song.lines, tunes, strict=True):
        for place, slot in enumerate(line.syllables):
            slot.notes = [replace(slot.notes[0], pitch=60 + (ord(letter) + place * (ord(letter) // 3)) % 7)]
    return song


def test_a_hook_returns_where_its_tune_does(writer, tune):
    song = with_tunes(in_sections(tune(*[3] * 7), ("verse", 3), ("chorus", 4)), "abacdce")
    texts = [line.text for line in writer.write(song, seed=0).lines]
    assert (texts[5], len(set(texts))) == (texts[3], 6)


def test_an_unmarked_tune_gets_a_refrain_only_if_it_plainly_has_one(writer, tune):
    song = lifted(with_tunes(tune(*[3] * 8), "abcdabcd"), 2, 3, 6, 7)
    new = writer.write(song, seed=0)
    texts = [line.text for line in new.lines]
    assert (texts[6:], len(set(texts)), {line.section for line in new.lines}) == (texts[2:4], 6, {None})
    for tunes, high in [("abababab", ()), ("ababcdab", (0, 1, 2, 3, 6, 7))]:  # Verses, and a song in AABA form.
        assert form.repeats(form.with_refrain(lifted(with_tunes(tune(*[3] * 8), tunes), *high))) == {}


def test_a_rewritten_chorus_line_changes_wherever_it_returns(writer, tune):
    chorus = ["Hold on to me", "Let it all go"]
    song = in_sections(tune(*chorus, "Let it all go", *chorus), ("chorus", 2), ("verse", 1), ("chorus", 2))
    texts = [line.text for line in writer.write(song, lines=[5], seed=0).lines]
    assert texts[1] == texts[4] != chorus[1]
    assert [texts[0], texts[2]] == chorus


def test_a_rewritten_line_hears_the_next(writer, tune):
    def ranked(after):
        found = {}
        settings = LyricDecoding(next_line=5, rounds=1, max_lag=99)
        writer.write(
            tune("Hold on", after), lines=[1], rhyme="none", decoding=settings, seed=0, candidates=found.__setitem__
        )
        return found[0]

    first, second = ranked("Zorblat quux"), ranked("Vlim frobnitz")  # Unknown words change no cost.
    assert first != second
    assert set(first) & set(second)


@pytest.mark.parametrize(("gap", "bpm", "slots"), [(120, 96, 8), (240, 190, 8), (120, 200, 2)])
def test_a_quick_tune_keeps_its_syllables_while_they_can_be_spoken(tune, gap, bpm, slots):
    assert len(with_melismas(replace(tune(8, gap=gap), tempos=[Tempo(bpm)])).syllables) == slots


def test_spanish_vowels_share_a_note(make_model, tune):
    song = tune("Te echo de menos", "Una estrella en la arena", "Mi amor y el sol", language="es")
    writer = LyricWriter(make_model(song, language="es"))
    assert writer.model.tokenizer.line("Te echo de menos").sung[-1] == 5
    lines = writer.write(tune(*[6] * 6), rhyme="none", seed=0).lines
    assert all([x.text for x in get("es").split(line.text)] == [x.text for x in line.syllables] for line in lines)
    assert any("‿" in slot.text for line in lines for slot in line.syllables)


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
    assert rhyme.rhymes(song.lines[1], song.lines[3], "en")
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
