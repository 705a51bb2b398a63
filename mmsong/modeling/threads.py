"""Keeps torch to one thread while a writer decodes, so that no thread spins.

torch's threads spin while they wait for each other. Decoding is thousands of small calls, so beside one busy process
each call would wait for a thread that is not running. Large work goes to threads that sleep instead: ONNX Runtime's,
and the helpers of `melody.backend`.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_LOCK = threading.Lock()
_saved: dict[int, int] = {}
"""torch's setting, for each thread within `one_torch_thread`. A thread that starts meanwhile inherits 1 instead."""


def thread_count() -> int:
    """Return how many threads the program lets torch use, whether or not `one_torch_thread` is in force."""
    return max(_saved.copy().values(), default=0) or torch.get_num_threads()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Run this thread's torch calls on it alone, and then restore the setting. It nests, and serves as a decorator."""
    if (thread := threading.get_ident()) in _saved:
        yield
        return
    with _LOCK:
        _saved[thread] = thread_count()
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _LOCK:
            torch.set_num_threads(_saved.pop(thread))
