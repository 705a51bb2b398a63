import json
import re
from dataclasses import replace

import pytest
from metrics.made import sung

import mmsong
from mmsong import Line, MmsongError, Syllable
from mmsong.formats import text
from mmsong.lyrics.backend import Backend, TreeKVCache
from mmsong.lyrics.draft import Misfit, fit_draft
from mmsong.lyrics.prefixes import PrefixTree
from mmsong.lyrics.repair import RepairCosts, WordRepair
from mmsong.lyrics.rewordings import EditCosts
from mmsong.song import validate
from mmsong.song.phrases import find_lines

WORDS = "The river keeps the silver moon,\nAnd gives it back by day\nI wander, waiting for a tune"
TEXT = [*WORDS.splitlines(), "To carry me away"]


def bare(song):
    """The notes alone, as a MIDI file without lyrics gives them."""
    notes = Line([Syllable(notes=[note]) for note in song.notes])
    return find_lines(replace(song, lines=[notes], language=None, guessed={"lines"}))


def fitted(song, words, **options):
    song, changes = fit_draft(song, text.parse(words, "en"), **options)
    validate(song)
    return song, changes


def test_a_songs_own_words_return_to_its_bare_notes(tune):
    song = tune(*WORDS.splitlines())
    again, changes = fitted(bare(song), WORDS)
    assert (again.text, changes, again.accompaniment) == (WORDS, [], song.accompaniment)
    assert [line.notes for line in again.lines] == [line.notes for line in song.lines]


def test_a_melisma_takes_the_quick_step_and_not_the_repeated_note():
    song = sung("sing:60:4 to:60:4 me:62:2 _:64:2 of:65:4 home:67:8")
    again, _ = fitted(bare(song), "sing to me of home")
    assert [len(x.notes) for x in again.syllables] == [1, 1, 2, 1, 1]


def test_one_more_syllable_divides_a_note_unless_the_notes_are_kept(tune):
    song, words = tune(6), "And gives it back by daylight"
    again, [change] = fitted(song, words)
    assert (again.text, str(change)) == (words, "line 1: 1 note added by dividing")
    assert sum(note.duration for note in again.notes) == sum(note.duration for note in song.notes)
    with pytest.raises(MmsongError, match=r"7 syllables.*6 notes.*leave `keep_words=` or `keep_notes=` out"):
        fitted(song, words, keep_words=True, keep_notes=True)


def test_lines_that_the_draft_does_not_reach_keep_their_words_and_their_credit(tune, caplog):
    song = replace(tune(*WORDS.splitlines()), metadata={"lyricist": "old"})
    again, _ = fitted(song, "A lantern lights the road for me")
    assert (again.lines[1:], again.metadata) == (song.lines[1:], song.metadata)
    assert "no words for the tune's lines 2 to 3" in caplog.text
    assert fitted(song, "Come home to me again", lines=[1])[0].lines[::2] == song.lines[::2]
    assert fitted(song, WORDS.replace("i", "a"))[0].metadata == {}
    assert song.metadata == fitted(song, WORDS)[0].metadata == {"lyricist": "old"}


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (WORDS, {}, "one verse at a time"),
        ("la " * 61, {}, "over 60 syllables"),
        ("one\ntwo", {"lines": [0]}, "names 1 lines"),
    ],
)
def test_refusals(tune, words, options, message):
    with pytest.raises(MmsongError, match=message):
        fitted(tune(6), words, **options)


def test_a_line_far_too_long_is_shortened_but_keeps_its_negation_its_rhyme_and_its_marks(writer, tune, caplog):
    long = "And I do not really wander in the very silver rain!"
    song = writer.write(tune(8, 6, 8), draft=f"{long}\nTo carry me away\n{long}", keep_notes=True)
    first, second, third = (line.text for line in song.lines)
    assert song.notes == tune(8, 6, 8).notes and (second, third) == ("To carry me away", first)
    assert first[0].isupper() and first.endswith(" rain!") and ("not" in first.lower() or "n't" in first)
    assert f"line 1: “{long}” became “{first}”" in caplog.text


def test_a_line_far_too_short_gains_words(writer, tune):
    song = tune(7)
    song.lines[0].syllables = [Syllable(notes=[replace(note, pitch=60)]) for note in song.notes]
    words = writer.write(song, draft="Remember the rain").lines[0]
    assert len(words.syllables) in (6, 7) and "emember" in words.text and words.text.endswith("rain")
    assert writer.write(song, draft="Remember the rain", keep_words=True).text == "Remember the rain"


def test_words_written_for_the_tune_keep_even_a_melisma_on_one_pitch(tune):
    song = tune(*TEXT * 2)
    song.lines[2].syllables = [Syllable(notes=[replace(note, pitch=60)]) for note in song.lines[2].notes]
    words = "\n".join([*TEXT[:2], "I wait for a tune", *TEXT[3:], *TEXT])
    assert fitted(bare(song), words, repair=pytest.fail)[0].text == words


def test_a_rough_draft_is_placed_by_its_phrases_and_its_near_misses_are_offered_for_mending(tune):
    song, asked = tune(6, 6, 6, 6), []
    rows = ["The river keeps the silver moon", "And gives back", "I wander for a tune", "To carry me far away now"]
    again, _ = fitted(bare(song), "\n".join(rows), repair=asked.append)
    assert [line.notes[0].onset for line in again.lines] == [line.notes[0].onset for line in song.lines]
    assert again.text.splitlines() == rows and [x.line.text for x in asked] == [*rows[:2], rows[3]]
    assert [(x.wants(-1), x.wants(1)) for x in asked] == [(True, False), (False, True), (True, False)]


def test_a_line_that_can_be_sung_changes_only_if_it_then_reads_better(writer, tune):
    song, line = tune(8), text.parse("The river keeps the moon", "en").lines[0]
    misfit = Misfit(replace(song, language="en"), [], line, song.lines[0], range(3, 10), 8)
    wordy = WordRepair(*writer._backend("en"), RepairCosts(EditCosts(new_function_word=-30, new_content_word=-30)))
    assert len(wordy.reword(misfit).syllables) > len(line.syllables)
    assert wordy.reword(replace(misfit, doubt=1000)) is None
    assert wordy.reword(replace(misfit, counts=range(8, 10), doubt=1000)).text.endswith("moon")


def test_wordings_that_share_a_beginning_are_read_once_and_score_as_if_read_alone(writer, tune):
    model = writer._model("en")
    tree, passage = PrefixTree(Backend(model)), replace(model.passage(tune(*TEXT[:2]), None), cued=False)
    rows = [(5, 6, 7, 8), (5, 6, 9), (4, 6)]
    tree.begin(passage)
    tree.read([rows[0][:2], rows[2]])
    tree.read(rows)
    assert tree.decoded == 7
    for row in rows:
        [alone] = TreeKVCache(Backend(model)).read_lines(passage, [[*row]], [[-1] * len(row)])
        assert tree.loss(row) == pytest.approx(-alone[range(len(row)), row].sum(), abs=1e-3)


def test_mandarin_is_shortened_and_another_language_is_only_laid(mandarin, tune):
    line = mandarin.write(tune(6), draft="春天的风不吹过很远的远方", keep_notes=True).lines[0]
    assert len(line.syllables) <= 6 and "不" in line.text and line.text.endswith("方")
    assert mandarin.write(tune(4), draft="Au clair de la lune mon ami", language="fr").text.endswith("lune mon ami")


def test_the_command_shows_each_change(cli, saved, tune, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tune(6, 6).save("tune.json")
    (tmp_path / "words.txt").write_text("And gives it back by day\nTomorrow I remember the lantern and the rain\n")
    command = "lyrics", "tune.json", "--draft", "words.txt", "--model", saved, "-o"
    result = cli(*command, "out.mid")
    assert f"became “{mmsong.read('out.mid').lines[1].text}”" in result.err
    assert "--about does not go with --draft" in cli(*command, "other.mid", "--about", "rain").err
    assert "go with --draft" in cli("lyrics", "tune.json", "--keep-words", "--model", saved, "-o", "other.mid").err


@pytest.mark.parametrize(
    "words",
    ["“Oh, (I'm so very tired)”, she said — again!", "Antidisestablishmentarianism", "'Cause 24 7 I-I-I love 北京 you"],
)
@pytest.mark.parametrize("notes", [2, 5])
def test_any_line_is_fitted_or_refused(writer, tune, words, notes):
    try:
        song = writer.write(tune(notes), draft=words, language="en")
    except MmsongError as error:
        assert "Shorten it" in str(error)
    else:
        validate(song)
        assert sum(note.duration for note in song.notes) == 480 * notes


def test_the_benchmark_beats_its_rival_and_writes_a_sheet_that_can_be_scored(cli, saved, tune, tmp_path):
    song = tune(*WORDS.splitlines())
    first = song.lines[0].syllables[0]
    first.notes[:] = [
        replace(first.notes[0], duration=240),
        replace(first.notes[0], onset=1680, duration=240, pitch=77),
    ]
    song.save(tmp_path / "songs" / "a.json")
    out, sheet = f"out={tmp_path}", tmp_path / "sheet.txt"
    assert cli("bench", "draft", f"data={tmp_path / 'songs'}", f"model={saved}", f"sheet={sheet}", out).code == 0
    own, misfit = json.loads((tmp_path / "draft.json").read_text())["tables"]
    ours, _, rival, *_ = (row["cells"]["right"]["value"] for row in own["rows"])
    assert ours > 0.7 > rival and misfit["rows"][0]["cells"]["fits"]["value"] == 1
    sheet.write_text(re.sub(r"(?m)^Marks \d+:", r"\g<0> 1 1 0, 3, 3", sheet.read_text()))
    assert cli("bench", "draft", f"marks={sheet}", out).code == 0
    assert "Draft, keeping the notes" in (tmp_path / "judged.md").read_text()
