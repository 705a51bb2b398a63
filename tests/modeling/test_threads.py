import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiny
import torch

from mmsong import MelodyWriter, MmsongError
from mmsong.melody import backend
from mmsong.modeling.threads import in_parallel, one_torch_thread, thread_count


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


def test_a_thread_that_starts_meanwhile_still_knows_the_setting():
    with one_torch_thread(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(one_torch_thread()(thread_count)).result() == 2
    assert torch.get_num_threads() == 2


def test_calls_run_side_by_side_and_keep_their_order():
    both = threading.Barrier(2, timeout=30)
    with ThreadPoolExecutor(1) as pool:
        assert in_parallel([lambda n=n: (both.wait(), n)[1] for n in range(4)], pool, 2) == [0, 1, 2, 3]


@pytest.mark.parametrize("count", [1, 2])
def test_a_song_depends_neither_on_threads_nor_on_the_room_in_its_cache(monkeypatch, count):
    writer, words = MelodyWriter(tiny.melody_model(max_tokens=40)), "Carry me home\nOver the sea"
    expected = writer.takes(words, count, seed=3)
    monkeypatch.setattr(backend, "_READS_A_THREAD", 1)
    monkeypatch.setattr(backend, "_SPARE", 0)
    assert writer.takes(words, count, seed=3) == expected
