"""The speed benchmark on tiny models, under a clock that counts its own readings. No real time is judged."""

import itertools
import json

import pytest
import tiny
import torch

from mmsong import MelodyWriter, MmsongError
from mmsong.bench import runner
from mmsong.bench.speed import baselines, inputs, pairs, timing
from mmsong.bench.systems import Systems
from mmsong.formats import text
from mmsong.melody.config import DECODINGS, MelodyDecoding
from mmsong.song.sections import tune_sources


def test_the_pairs_are_tabulated_with_their_ratios(tmp_path, monkeypatch):
    monkeypatch.setitem(DECODINGS, "default", MelodyDecoding(candidates=2, controlled_candidates=2))
    monkeypatch.setitem(pairs.SIZES, "full", pairs.Size(song=2, lyric=4, short=1, takes=2, padded=128, rounds=1))
    monkeypatch.setattr(Systems, "melody", MelodyWriter(tiny.melody_model()))
    monkeypatch.setattr(inputs, "paper_model", lambda _: tiny.melody_model(**tiny.PAPER))
    monkeypatch.setattr(timing, "perf_counter", itertools.count().__next__)
    monkeypatch.setattr(timing, "bandwidth", lambda: 1e6)
    monkeypatch.setattr(pairs, "process", lambda *line: (4.0 if "-c" in line else 1.0, 3_000_000))
    result = runner.run("speed", ["size=full", "rows=song,takes,length,commands,training,octuple", f"out={tmp_path}"])

    faster, cost, limits = ([{k: c.value for k, c in row.cells.items()} for row in x.rows] for x in result.tables)
    tokens = int(result.tables[0].rows[0].label.split()[3])
    assert faster[0] == pytest.approx({"ours": 1, "against": tokens, "ratio": tokens, "aim": 40})
    assert faster[2] == {"ours": 1, "against": 2, "ratio": 2, "aim": 4}
    assert [row["ratio"] for row in cost] == [1, 1, 0.25, 0.25, 0.25]
    assert cost[1]["ours"] == 3
    assert [row["ratio"] * row["limit"] for row in limits] == pytest.approx([1, 1])
    assert json.loads((tmp_path / "speed.json").read_text())["benchmark"] == "speed"
    assert "2 of 2 takes are what their seeds give alone" in (tmp_path / "speed.md").read_text()


def test_a_process_is_measured_apart_from_ours_and_its_failure_is_named():
    small, large = (timing.process("-c", f"b'x' * {size}")[1] for size in (1, 100_000_000))
    assert small < 50e6 < large - small < 150e6
    with pytest.raises(MmsongError, match="ZeroDivisionError"):
        timing.process("-c", "1 / 0")


def test_padding_changes_the_baselines_work_and_not_its_loss():
    plain, songs = baselines.Padded(tiny.melody_model()), torch.randint(100, (2, 9))
    torch.testing.assert_close(plain(songs, 40), plain(songs, 9))


def test_no_line_of_the_long_lyric_can_borrow_a_tune():
    assert tune_sources(text.parse(inputs.verse(200), "en")) == [None] * 200
    assert len(set(inputs.verse(200).splitlines())) == 200
