import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiny
import torch

from mmsong import MelodyWriter, MmsongError
from mmsong.melody import cache, int8_decoder
from mmsong.modeling.quantization import has_int8
from mmsong.modeling.threads import one_torch_thread, thread_count


@pytest.fixture(autouse=True)
def _two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_a_writer_holds_torch_to_one_thread_and_then_restores_the_setting():
    writer, seen = MelodyWriter(tiny.melody_model()), []
    writer.write("Carry me home", progress=lambda *_: seen.append((torch.get_num_threads(), thread_count())))
    with pytest.raises(MmsongError):
        writer.write("Carry me home", key="H#")
    assert (seen, torch.get_num_threads()) == ([(1, 2)], 2)


def test_the_setting_survives_nesting_and_threads_that_start_meanwhile():
    with one_torch_thread(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(one_torch_thread()(thread_count)).result() == 2
        assert (one_torch_thread()(thread_count)(), torch.get_num_threads()) == (2, 1)
    assert torch.get_num_threads() == 2


@pytest.mark.parametrize("count", [1, 3])
def test_a_song_depends_neither_on_threads_nor_on_the_room_in_its_cache(monkeypatch, count):
    writer, words = MelodyWriter.from_pretrained(), "Carry me home\nOver the sea"
    expected = writer.takes(words, count, seed=3)
    monkeypatch.setattr(int8_decoder, "_WEIGHTS_A_THREAD", 1)
    monkeypatch.setattr(cache, "_SPARE", 1 - writer.model.config.max_tokens)
    assert MelodyWriter(writer.model).takes(words, count, seed=3) == expected


@pytest.mark.skipif(not has_int8(), reason="int8 does not work here")
def test_a_large_models_takes_are_those_of_their_seeds_and_report_on_the_callers_thread(monkeypatch):
    monkeypatch.setattr(int8_decoder, "_WEIGHTS_A_THREAD", 1)
    monkeypatch.setattr(int8_decoder, "_LARGE_CACHE", 0)
    writer, words, threads = MelodyWriter.from_pretrained(), "Carry me home\nOver the sea", set()
    songs = writer.takes(words, 5, seed=3, progress=lambda *_: threads.add(threading.get_ident()))
    assert songs == [writer.write(words, seed=seed) for seed in range(3, 8)]
    assert threads == {threading.get_ident()}
