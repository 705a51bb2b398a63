import json
import re
from types import SimpleNamespace

import pytest

from mmsong import MmsongError
from mmsong.bench import runner, topics


@pytest.fixture
def sheet(bench, corpus, random_song, tmp_path, monkeypatch):
    """A sheet with ten lyrics of ours, nine of a rival that always says `la`, and one human lyric."""
    asked = []

    def poet(tune, *, about, seed, **_):
        asked.append((about, seed, tune.has_words))
        return random_song(100 + len(asked))

    bench("lyrics", "sheet=x", f"export={tmp_path / 'task'}")
    given = sorted((tmp_path / "task" / "inputs" / "mine" / "written").glob("*.topic.txt"))
    names = [path.name.removesuffix(".topic.txt") for path in given]
    (folder := tmp_path / "rival" / "mine" / "written").mkdir(parents=True)
    for name in names[1:]:
        (folder / f"{name}.txt").write_text("La, la; I'm singing!\nOn and on we go\n")
    read, human = topics._read, [{"passage": names[0], "topic": "a true topic"}]
    monkeypatch.setattr(topics, "_read", lambda name: human if name.startswith("human") else read(name))
    words = [f"sheet={tmp_path / 'sheet.txt'}", f"others={tmp_path / 'rival'}"]
    result = bench("lyrics", *words, lyrics=SimpleNamespace(write=poet))
    assert asked == [(path.read_text().strip(), 1, False) for path in given]
    return SimpleNamespace(text=(tmp_path / "sheet.txt").read_text(), result=result)


def score(tmp_path, text, encoding="utf-8"):
    (tmp_path / "marked.txt").write_text(text, encoding)
    return runner.run("lyrics", [f"marks={tmp_path / 'marked.txt'}", f"out={tmp_path / 'out'}", "force=true"])


def marked(text):
    def marks(match):
        return match[0] + (" 0 1, 2, 1" if "singing" in match[0] else " 1111 5 4")

    return re.sub(r"Lyric \d+\..*?Marks \d+:", marks, text, flags=re.S)


def test_the_sheet_is_blind_and_the_counts_catch_a_system_that_repeats_itself(sheet, tmp_path):
    assert sheet.text.count("\nLyric ") == 20 and "1. la la i'm singing\n" in sheet.text
    assert "a true topic" in sheet.text and not re.search("mmsong|rival|Human|mine", sheet.text)
    order = [x["system"] for x in json.loads((tmp_path / "out/songs/topics/key.json").read_text())["lyrics"]]
    assert len(set(order[:10])) > 1
    ours, rival, human = sheet.result.table("fit").rows
    assert (rival.failed, rival.cells["shared"].value, rival.cells["exact"].value) == (1, 1, 0)
    assert ours.cells["shared"].value < 0.3 and ours.cells["exact"].value == human.cells["stress"].value == 1


@pytest.mark.parametrize("form", ["whole", "marks only", "utf-16"])
def test_marks_reach_their_systems_and_an_unwritten_lyric_gets_the_lowest(sheet, tmp_path, form):
    text = marked(sheet.text)
    if form == "marks only":
        text = "\r\n".join(reversed(re.findall(r"^(?:Sheet|Marks \d).*", text, re.M))).replace(":", "：")
    rows = score(tmp_path, text, "utf-16" if form == "utf-16" else "utf-8").table("marks").rows
    figures = {row.label: [round(cell.value, 2) for cell in row.cells.values()] for row in rows}
    assert figures.pop("mmsong") == figures.pop("Human") == [1, 5, 4]
    assert figures == {"rival": [0.41, 1.9, 1], "mmsong less rival": [0.59, 3.1, 3]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("Sheet ", "Sheet\n", None), (" 5 4", " 5", "4 marks of 0 or 1"), (" 5 4", " 6 4", "from 1 to 5")],
)
def test_a_wrong_mark_or_another_sheet_is_refused(sheet, tmp_path, old, new, message):
    text = marked(sheet.text).replace(old, new, 1) if message else marked(sheet.text).partition("\n")[2]
    with pytest.raises(MmsongError, match=message or "not the sheet of"):
        score(tmp_path, text)


def test_each_language_has_24_different_topics_for_the_test_and_24_for_tuning():
    rows = topics._read("topics.tsv")
    assert [row["split"] for row in rows] == ["test"] * 24 + ["validation"] * 24
    assert all(len({row[code] for row in rows}) == 48 for code in topics.BENCHMARK.sets)
