import json
import re
from dataclasses import replace

import pytest
from metrics.made import sung

import mmsong
from mmsong import Line, MmsongError, Syllable
from mmsong.formats import text
from mmsong.lyrics.backend import Backend, TreeKVCache
from mmsong.lyrics.draft import fit_draft
from mmsong.lyrics.misfits import Misfit, Rewording
from mmsong.lyrics.prefixes import PrefixTree
from mmsong.lyrics.repair import RepairCosts, WordRepair
from mmsong.lyrics.rewordings import EditCosts, Words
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


def test_a_new_draft_brings_its_title_and_leaves_the_old_writer_only_the_music(tune):
    song = replace(tune(*WORDS.splitlines()), title="Old", metadata={"writer": "old"})
    again, _ = fitted(song, "[Title: New]\n" + WORDS.replace("i", "a"))
    assert (again.title, again.metadata) == ("New", {"composer": "old"})
    assert fitted(song, WORDS)[0].title == "Old"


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
    song = tune(9)
    song.lines[0].syllables = [Syllable(notes=[replace(note, pitch=60)]) for note in song.notes]
    words = writer.write(song, draft="Remember the rain").lines[0]
    assert len(words.syllables) in (8, 9) and "emember" in words.text and words.text.endswith("rain")
    assert writer.write(song, draft="Remember the rain", keep_words=True).text == "Remember the rain"


def test_words_written_for_the_tune_keep_even_a_melisma_on_one_pitch(tune):
    song = tune(*TEXT * 2)
    song.lines[2].syllables = [Syllable(notes=[replace(note, pitch=60)]) for note in song.lines[2].notes]
    words = "\n".join([*TEXT[:2], "I wait for a tune", *TEXT[3:], *TEXT])
    assert fitted(bare(song), words, repair=pytest.fail)[0].text == words


def test_a_rough_draft_is_placed_by_its_phrases_and_its_near_misses_are_offered_for_mending(tune):
    song, asked = tune(6, 6, 6, 6), []
    rows = [TEXT[0].rstrip(","), *ROUGH[1:]]
    again, _ = fitted(bare(song), "\n".join(rows), repair=asked.append)
    assert [line.notes[0].onset for line in again.lines] == [line.notes[0].onset for line in song.lines]
    assert again.text.splitlines() == rows and [x.line.text for x in asked] == [*rows[:2], rows[3]]
    assert [(x.wants(-1), x.wants(1)) for x in asked] == [(True, False), (False, True), (True, False)]


ROUGH = ["The river keeps the big silver moon", "And gives back", "I wander for a tune", "To carry me far away now"]


@pytest.mark.parametrize(("gains", "mended"), [([5, 4, 3], True), ([60, 0, 0], False), ([1.5, 1.5, 1.5], False)])
def test_near_misses_are_mended_only_if_the_whole_draft_reads_as_broken(tune, gains, mended):
    new, gains = text.parse(TEXT[1], "en").lines[0], iter(gains)
    again, _ = fitted(tune(6, 6, 6, 6), "\n".join(ROUGH), repair=lambda _: Rewording(new, next(gains)))
    assert again.text.splitlines() == ([TEXT[1], TEXT[1], ROUGH[2], TEXT[1]] if mended else ROUGH)


def test_a_long_sound_draft_is_given_up_on_after_a_few_lines(tune):
    rows, asked = [f"The {a} {b} keeps the silver moon" for a in ("big", "old", "cold") for b in "ABCDEFG"], []
    again, _ = fitted(tune(*[6] * 21), "\n".join(rows), repair=asked.append)
    assert again.text.splitlines() == rows and len(asked) == 12


def test_a_short_phrase_of_long_notes_is_divided_and_its_words_stay(tune):
    again, [change] = fitted(tune(3), TEXT[1], repair=lambda x: x.forced and pytest.fail())
    assert (again.text, change.divided) == (TEXT[1], 3)


@pytest.mark.parametrize(("gain", "keep_notes", "kept"), [(-1, False, True), (1, False, False), (-1, True, False)])
def test_more_notes_are_divided_before_a_sound_line_is_made_ungrammatical(tune, gain, keep_notes, kept):
    short = Rewording(text.parse("River keeps moon", "en").lines[0], gain)
    again, _ = fitted(tune(4), TEXT[0], repair=lambda _: short, keep_notes=keep_notes)
    assert again.text == (TEXT[0] if kept else "River keeps moon")


def test_a_line_that_can_be_sung_changes_only_if_it_then_reads_better(writer, tune):
    song, line = tune(8), text.parse("The river keeps the moon", "en").lines[0]
    misfit = Misfit(replace(song, language="en"), [], line, song.lines[0], range(3, 10), 8)
    wordy, terse = (
        WordRepair(*writer._backend("en"), RepairCosts(EditCosts(new_function_word=cost, new_content_word=cost)))
        for cost in (-30, 1000)
    )
    longer, gain = wordy.reword(misfit)
    assert len(longer.syllables) > len(line.syllables) and gain > 0
    assert terse.reword(misfit) == (line, 0)
    assert terse.reword(replace(misfit, counts=range(8, 10))).line.text.endswith("moon")


def test_a_name_is_not_dropped_from_a_line_that_can_be_sung_and_a_last_mark_replaces_a_comma(writer):
    words = Words(text.parse("The river, Kealakekua.", "en").lines[0], writer._backend("en")[1], EditCosts())
    assert [x.start for x in words.drops(known_only=True)] == [0, 1]
    assert words.edited([*words.drops()][2:]).text == "The river."


def test_a_word_that_is_less_likely_after_a_dropped_one_makes_a_seam(writer, tune):
    song, line = replace(tune(6), language="en"), text.parse(TEXT[0], "en").lines[0]
    repair = WordRepair(*writer._backend("en"), RepairCosts(seam=0, beam=20, margin=100))
    words = Words(line, repair.vocabulary, EditCosts())
    found = repair.wordings(Misfit(song, [], line, song.lines[0], range(7, 8), 7), words)
    seams = {" ".join(x.text.split()): x.seams for _, x in found}

    def loss(*row):
        before, whole = (tuple(repair.model.tokenizer.spell([" ".join(x)], first=True)[0]) for x in (row[:-1], row))
        return -repair.tree.next[before][whole[len(before)]]

    added = loss("the", "river", "the") - loss("the", "river", "keeps", "the")
    assert seams["the river the silver moon,"] == pytest.approx(max(0, added), abs=1e-3)
    assert seams["river keeps the silver moon,"] == 0 < max(seams.values())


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
    near = Misfit(tune(6), [], line, tune(8).lines[0], range(1, 9), 8)
    assert WordRepair(*mandarin._backend("zh")).reword(near) is None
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
