"""The speed benchmark's GPU part, with the CPU standing in and a clock that counts its own readings."""

import itertools

import pytest
import tiny
import torch

from mmsong import MelodyWriter, MmsongError
from mmsong.bench import runner, speed
from mmsong.bench.speed import gpu, inputs, pairs, timing
from mmsong.bench.systems import Systems
from mmsong.melody.config import DECODINGS, MelodyDecoding


def test_the_tables_name_the_gpu_and_count_songs_a_second(tmp_path, monkeypatch):
    monkeypatch.setitem(DECODINGS, "default", MelodyDecoding(candidates=1, controlled_candidates=1))
    monkeypatch.setitem(pairs.SIZES, "quick", pairs.Size(1, 4, 1, 3, 4, takes=2, padded=128, rounds=1))
    monkeypatch.setattr(Systems, "melody", MelodyWriter(tiny.melody_model()))
    monkeypatch.setattr(inputs, "paper_model", lambda _: tiny.melody_model(**tiny.PAPER))
    monkeypatch.setattr(inputs, "lyric", lambda _: "Carry me home")
    monkeypatch.setattr(timing, "perf_counter", itertools.count().__next__)
    monkeypatch.setattr(speed.compileall, "compile_dir", lambda *_, **__: None)
    monkeypatch.setattr(gpu, "find", lambda: (torch.device("cpu"), "Some GPU"))
    rates, precision = runner.run("speed", ["rows=gpu", f"out={tmp_path}"]).tables
    assert "Some GPU" in rates.title
    assert [row.cells["ours"].value for row in rates.rows] == [1, 2, 1, 2]
    assert ["cpu" in row.cells for row in rates.rows] == [True, True, False, False]
    assert rates.rows[0].cells["over uncached"].value == pytest.approx(int(rates.rows[0].label.split()[-4]))
    assert abs(precision.rows[0].cells["change"].value) < 1
    assert abs(precision.rows[0].cells["kl"].value) < 0.1


def test_without_a_gpu_the_part_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(speed.compileall, "compile_dir", lambda *_, **__: None)
    with pytest.raises(MmsongError, match="no CUDA GPU"):
        runner.run("speed", ["rows=song,gpu", f"out={tmp_path}"])
