"""The speed benchmark on tiny models, under a clock that counts its own readings. No real time is judged."""

import itertools
import json

import pytest
import tiny
import torch
from lyrics.conftest import _fewer_words, encoder, make_model, tiny_gpt2, writer  # noqa: F401

from mmsong import MelodyWriter, MmsongError
from mmsong.bench import runner, speed
from mmsong.bench.speed import baselines, inputs, pairs, timing
from mmsong.bench.systems import Systems
from mmsong.formats import text
from mmsong.melody.config import DECODINGS, MelodyDecoding
from mmsong.song.sections import tune_sources


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setitem(DECODINGS, "default", MelodyDecoding(candidates=2, controlled_candidates=2))
    monkeypatch.setitem(pairs.SIZES, "full", pairs.Size(2, 4, 1, 3, 4, takes=2, padded=128, rounds=1))
    monkeypatch.setattr(Systems, "melody", MelodyWriter(tiny.melody_model()))
    monkeypatch.setattr(inputs, "paper_model", lambda _: tiny.melody_model(**tiny.PAPER))
    monkeypatch.setattr(timing, "perf_counter", itertools.count().__next__)
    monkeypatch.setattr(speed.compileall, "compile_dir", lambda *_, **__: None)
    monkeypatch.setattr(pairs, "bandwidth", lambda: 1e6)
    monkeypatch.setattr(pairs, "process", lambda *line: timing.Usage(4.0 if "-c" in line else 1.0, 1.0, 3_000_000))

    def run(*words):
        result = runner.run("speed", ["size=full", f"out={tmp_path}", *words])
        return [[{key: x.value for key, x in row.cells.items()} for row in table.rows] for table in result.tables]

    return run


def test_the_pairs_are_tabulated_with_their_ratios(run, tmp_path):
    song, takes, commands, length, *_ = run("rows=song,takes,length,commands,training,octuple")
    tokens = int(json.loads((tmp_path / "speed.json").read_text())["tables"][0]["rows"][0]["label"].split()[3])
    assert song[0].pop("limit") > 0
    assert song[0] == pytest.approx({"ours": 1, "against": tokens, "ratio": tokens, "aim": 60})
    assert takes[0] == {"ours": 1, "against": 2, "ratio": 2, "aim": 4}
    assert [row["ratio"] for row in commands + length] == [0.25, 0.25, 0.25, 0.25, 0.0015, 1, 1]
    assert length[1]["ours"] == 3
    assert "2 of 2 takes are what their seeds give alone" in (tmp_path / "speed.md").read_text()


def test_parts_add_up_to_one_result_unless_the_seed_differs(run, tmp_path, monkeypatch):
    [commands], both = run("rows=commands"), run("rows=commands,length", "force=true")
    assert both[0] == commands
    assert run("rows=commands", "force=true") == both
    monkeypatch.setattr(speed, "weight_limit", lambda: 0)
    assert run("rows=commands", "force=true") == [commands, *both]
    assert (tmp_path / "speed.md").read_text().count("fp32 weights") == 1
    assert run("rows=commands", "force=true", "seed=1") == [commands]


def test_the_studio_is_timed_as_its_page_calls_it(run, monkeypatch, writer):  # noqa: F811
    monkeypatch.setattr(Systems, "lyrics", writer)
    assert run("rows=rewrite") == [[{"ours": 1, "against": 1, "ratio": 1, "aim": 1 / 6}] * 2]


def test_a_process_is_measured_apart_from_ours_and_its_failure_is_named():
    small, large = (timing.process("-c", f"b'x' * {size}").peak for size in (1, 100_000_000))
    assert small < 50e6 < large - small < 150e6
    with pytest.raises(MmsongError, match="ZeroDivisionError"):
        timing.process("-c", "1 / 0")


def test_padding_changes_the_baselines_work_and_not_its_loss():
    plain, songs = baselines.Padded(tiny.melody_model()), torch.randint(100, (2, 9))
    torch.testing.assert_close(plain(songs, 40), plain(songs, 9))


def test_no_line_of_the_long_lyric_can_borrow_a_tune():
    assert tune_sources(text.parse(inputs.verse(200), "en")) == [None] * 200
    assert len(set(inputs.verse(200).splitlines())) == 200


def test_every_python_call_is_timed_at_both_sizes(run, monkeypatch, writer):  # noqa: F811
    monkeypatch.setattr(Systems, "lyrics", writer)
    monkeypatch.setattr(timing, "usage", lambda call: timing.Usage(1.0, 2.0))
    [rows] = run("rows=python")
    assert len(rows) > 20
    assert all(row == {"3 lines (s)": 1, "4 lines (s)": 1, "4 lines (CPU s)": 2} for row in rows)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_large_song_has_its_lines_and_none_repeats(language):
    lines = text.parse(inputs.songbook(language, pairs.SIZES["full"].large)).lines
    assert len({line.text for line in lines}) == len(lines) == pairs.SIZES["full"].large
