"""The model is random, so a taste that shows in what it writes can only have come from the marks."""

import re
import shutil

import numpy as np
import pytest

from mmsong import MmsongError
from mmsong.lyrics import LyricDecoding, LyricWriter, marks, stock
from mmsong.lyrics.ranker import RANKER_FILE, Ranker
from mmsong.lyrics.rhyme import rhymes

TOPICS = ["rain", "snow", "night", "home", "fire", "sea"]


@pytest.fixture(scope="module")
def marked(writer, tune, tmp_path_factory):
    path, sheet = tmp_path_factory.mktemp("marks") / "sheet.txt", marks.sheet(writer, [tune(4, 4)], TOPICS, None, 0)
    usual = np.median([len(row) for row in sheet.splitlines() if row.startswith("?")])
    path.write_text(re.sub(r"^\? (.*)", lambda x: f"{2 * (len(x[0]) < usual)} {x[1]}", sheet, flags=re.M))  # Brevity.
    return path


def test_a_fitted_ranker_picks_what_the_reader_likes(marked, saved, tune, tmp_path, cli):
    folder = shutil.copytree(saved, tmp_path / "model")
    result = cli("ranker", "fit", marked, folder)
    report = {name: float(value) for name, value in (row.split(": ") for row in result.out.splitlines())}
    assert report["ranker_good"] > report["any_good"] + 0.1
    assert "--force" in cli("ranker", "fit", marked, folder).err

    writer, found = LyricWriter.from_pretrained(folder), {}
    song = writer.write(
        tune(4, 4, 4),
        about="rain",
        rhyme="none",
        decoding=LyricDecoding(ranker=1e3),
        seed=9,
        candidates=found.__setitem__,
    )
    assert [line.text for line in song.lines] == [found[index][0] for index in range(3)]
    choice = marks.Choice("rain", [(song.lines[0].text, "verse")], None, dict.fromkeys(found[1], 0))
    scores = next(marks.describe(writer, [choice])) @ writer.model.ranker.weights
    assert scores.argmax() == 0, "the fit must read a line as the writer does"


def test_a_couplet_may_change_its_opening_line_for_a_rhyme(marked, saved, tune, tmp_path, caplog):
    marks.fit_ranker(marked, folder := shutil.copytree(saved, tmp_path / "model"))
    writer, changed = LyricWriter.from_pretrained(folder), 0
    for seed in range(4):
        drafts, found, eager = [], {}, LyricDecoding(runner_up=99, other_opener=-9, openers=9)
        options = {"preview": drafts.append, "candidates": found.__setitem__, "seed": seed}
        song = writer.write(tune(4, 3, 4), rhyme="AXA", decoding=eager, **options)
        assert rhymes(song.lines[0], song.lines[2], "en")
        assert [line.text for line in song.lines] == [found[index][0] for index in range(3)]
        assert song.lines[1].text == drafts[1].lines[1].text
        changed += song.lines[0].text != drafts[0].lines[0].text
    assert changed
    drafts, fixed = [], LyricDecoding(runner_up=99, other_opener=-99, openers=0)
    song = writer.write(tune(4, 3, 4), rhyme="AXA", decoding=fixed, preview=drafts.append, seed=0)
    assert song.lines[0].text == drafts[0].lines[0].text


def test_a_default_rhyme_may_be_given_up_but_not_one_that_was_asked_for(marked, saved, tune, tmp_path, caplog):
    marks.fit_ranker(marked, folder := shutil.copytree(saved, tmp_path / "model"))
    writer = LyricWriter.from_pretrained(folder)
    fussy = LyricDecoding(poor_rhyme=99, missed_rhyme=-99, rounds=1, near_rhyme=0)
    writer.write(tune(4, 4), rhyme="AA", decoding=fussy, seed=0)
    assert "do not rhyme" not in caplog.text
    writer.write(tune(4, 4), decoding=fussy, seed=0)
    assert "lines 1 and 2 do not rhyme" in caplog.text


def test_a_phrase_that_many_topics_share_is_found_and_then_avoided(saved, tune, tmp_path):
    lines = [*((topic, "In the middle, of it") for topic in "abc"), ("a", "In the middle"), ("d", "Of it all")]
    assert stock.find(lines) == {"in the middle": 0.75, "middle of it": 0.75, "the middle of": 0.75}
    folder, options = shutil.copytree(saved, tmp_path / "model"), {"temperature": 0, "seed": 0}
    usual = LyricWriter.from_pretrained(folder).write(tune(7), **options).text
    phrases = stock.find((topic, usual) for topic in "abc")
    (folder / RANKER_FILE).write_bytes(Ranker("en", np.zeros(1), 0, phrases).to_bytes())
    writer = LyricWriter.from_pretrained(folder)
    free, dear = (writer.write(tune(7), decoding=LyricDecoding(ranker=0, stock_phrase=x), **options) for x in (0, 9))
    assert free.text == usual
    assert phrases
    assert not phrases.keys() & stock.find((topic, dear.text) for topic in "abc").keys()


def test_another_languages_ranker_is_not_used(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "model")
    (folder / RANKER_FILE).write_bytes(Ranker("de", np.zeros(3), 0).to_bytes())
    assert LyricWriter.from_pretrained(folder).model.ranker is None


def test_a_sheet_keeps_each_lines_context_and_names_a_bad_row(saved, tune, tmp_path, cli):
    tune(2, 3).save(tmp_path / "tune.json")
    path = tmp_path / "sheet.txt"
    assert cli("ranker", "sheet", tmp_path / "tune.json", "--about", "rain", "-o", path, "--model", saved).code == 0
    assert path.read_text().startswith("about: rain\n[verse]\n? ")
    with pytest.raises(MmsongError, match="at least 5 topics"):
        marks.fit_ranker(path, saved)
    rows = "[Verse]\r\n> It pours\r\n[chorus]\r\n2 Stay in\r\n? Unmarked\r\n0 Of the\r\n"
    path.write_text("".join(f"about: {topic}\r\n{rows}" for topic in TOPICS))
    assert marks.read_sheet(path) == [
        marks.Choice(topic, [(" It pours", "verse")], "chorus", {"Stay in": 2, "Of the": 0}) for topic in TOPICS
    ]
    path.write_text("about: rain\n3 Stay in\n")
    with pytest.raises(MmsongError, match="row 2"):
        marks.read_sheet(path)
