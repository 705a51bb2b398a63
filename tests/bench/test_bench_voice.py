import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from mmsong.audio.speaker import RATE
from mmsong.bench import recogniser, voice
from mmsong.metrics.ratio import Ratio


def test_lines_are_heard_and_measured_beside_their_floor_and_files_are_opened(bench, corpus, monkeypatch):
    lengths, texts = [], []

    def transcribe(samples, rate):
        lengths.append(len(samples) / rate)
        assert rate == RATE and 0.1 < np.abs(samples).max() <= 1

    def word_errors(words, heard):
        texts.append(words)
        return Ratio(1, len(words.split()))

    listener = SimpleNamespace(transcribe=transcribe, word_errors=word_errors)
    monkeypatch.setattr(recogniser, "Recogniser", lambda: listener)
    monkeypatch.setattr(voice, "_SONG_SECONDS", 4)
    lines, files = bench("voice", "songs=2").tables
    sung, spoken, floor = ({key: cell.value for key, cell in row.cells.items()} for row in lines.rows[:3])
    assert texts[:2] == texts[2:] and set(texts) <= {line.text for song in corpus.test for line in song.lines}
    assert min(lengths[:2]) > max(lengths[2:])
    assert sung["errors"] == spoken["errors"] == 0.25
    assert sung["tuned"] > 0.8 > 0.2 > floor["tuned"]
    assert sung["timed"] > floor["timed"]
    assert [row.label for row in files.rows] == [".wav", ".mp3", ".flac", ".ogg", ".ass", ".lrc"]
    if shutil.which("ffmpeg"):
        assert {row.cells["opens"].value for row in files.rows} == {1}
        assert not voice._decodes(b"not a sound", ".mp3")


def test_attention_by_head_is_attention():
    query, key, value = torch.randn(3, 2, 4, 9, 8, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=0.5).transpose(1, 2)
    found, _ = recogniser._attend(None, query, key, value, None, scaling=0.5)
    assert found.numpy() == pytest.approx(expected.numpy(), abs=1e-5)
