"""The `sh` and `python` blocks of the manual, run page by page in a folder of the files that they name."""

import re
import shlex
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import typer

import mmsong
from mmsong.bench import options
from mmsong.cli.app import app
from mmsong.corpora.preparation import prepare
from mmsong.formats import render
from mmsong.generation import SHIPPED
from mmsong.lyrics import DECODINGS, LyricDecoding, LyricModel
from mmsong.lyrics.network import LyricNetwork
from mmsong.song import Note, Track
from mmsong.training.recipe import load_recipe

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
PAGES = [ROOT / "README.md", ROOT / "benchmarks" / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
OWN_TEST = ("new-languages.md",)
# These need a public corpus, a checkpoint, a server, a long run or a person. They are only parsed and checked.
NOT_RUN = re.compile(
    r"mmsong (studio|import|bench|train \S+(?!.*--copy)|ranker|data (fetch|prepare (?!my-songs))|.*--(model |lm http))"
)
HYMN = "X:1\nM:4/4\nL:1/4\nK:C\nCDEF|G4|]\nw: O-ver the high hill\nw: Un-der the low sky\n"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "examples", folder / "examples")
    song = mmsong.MelodyWriter.from_pretrained().write("The river keeps the moon\n" * 4, seed=0)
    band = replace(song, accompaniment=[Track([Note(0, 960, pitch), Note(960, 960, pitch)]) for pitch in (40, 45, 50)])
    names = "song.kar song.json tune.mid band.mid duet.mxl human.musicxml ours.mid references/a.mid outputs/a.mid"
    for name in (*names.split(), "song.ustx", "my-songs/river.mid", "my-songs/old/lament.mxl"):
        band.save(folder / name)
    (folder / "hymn.abc").write_text(HYMN)
    score = render(mmsong.read(folder / "hymn.abc", verse=1), "hymn.musicxml").decode()
    twice = re.sub(r"<lyric[^>]*>(.*?)</lyric>", r'\g<0><lyric number="2">\1</lyric>', score, flags=re.S)
    with zipfile.ZipFile(folder / "song.mxl", "w") as archive:
        archive.writestr("song.musicxml", twice)
    shutil.copytree(ROOT / "mmsong" / "pretrained" / "melody", folder / "runs" / "chorales" / "model")
    prepare(folder / "references", output=folder / "home" / "prepared", jobs=1)
    (folder / "labels.csv").write_text("file,key,split\nriver.mid,G,train\n")
    return folder


def check_command(words):
    """Refuse a command or an option that does not exist, and a key that its recipe or benchmark lacks."""
    command, rest = typer.main.get_command(app), words
    while hasattr(command, "commands"):
        command, rest = command.commands[rest[0]], rest[1:]
    values = command.make_context(words[0], list(rest)).params
    keys = [word for word in rest if "=" in word]
    if words[0] == "train" and not values["recipe"].endswith(".yaml"):
        load_recipe(values["recipe"], keys)
    elif words[0] == "bench" and rest and rest[0] != "speed":
        options.parse(rest[0], keys)


@pytest.mark.parametrize("page", [x for x in PAGES if x.name not in OWN_TEST], ids=lambda x: str(x.relative_to(ROOT)))
def test_the_page_runs(page, files, cli, tmp_path, monkeypatch):
    # For speed, the search is narrow, and the GPT-2 model stands in for the default English one.
    monkeypatch.setitem(DECODINGS, "default", LyricDecoding(rounds=1, candidates=8, rhyme_candidates=8))
    load, swap = LyricModel.from_pretrained, {SHIPPED / "lyrics": SHIPPED / "lyrics-gpt2"}
    quicker = staticmethod(lambda source, **more: load(swap.get(source, source), **more))
    monkeypatch.setattr(LyricModel, "from_pretrained", quicker)
    plain = LyricNetwork.load.__func__
    monkeypatch.setattr(LyricNetwork, "load", classmethod(lambda cls, folder: plain(cls, swap.get(folder, folder))))
    scope, blocks = {}, BLOCK.findall(page.read_text("utf-8"))
    assert [text for kind, text in blocks if not kind and re.match("mmsong |python ", text)] == [], "mark it as sh"
    for kind, text in (block for block in blocks if block[0] in ("sh", "python")):
        if not (tmp_path / kind).exists():  # The commands and the code are alternatives, so each has a folder.
            shutil.copytree(files, tmp_path / kind)
        monkeypatch.chdir(tmp_path / kind)
        monkeypatch.setenv("MMSONG_HOME", str(tmp_path / kind / "home"))
        if kind == "python":
            exec(compile(text, str(page), "exec"), scope)
        else:
            for words in (shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines()):
                if words[:1] == ["python"]:
                    assert words[1].startswith("-") or (ROOT / words[1]).exists()
                elif words[:1] == ["make"]:
                    assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
                elif NOT_RUN.match(" ".join(words)):
                    check_command(words[1:])
                elif words[:1] == ["mmsong"]:
                    result = cli(*words[1:])
                    assert result.code == 0, (words, result.err)
