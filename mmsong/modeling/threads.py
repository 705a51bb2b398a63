"""Keeps torch to one thread while a writer decodes, so that no thread spins.

torch's threads spin while they wait for each other. Decoding is thousands of small calls, so beside one busy process
each call would wait for a thread that is not running. Large work goes to threads that sleep instead: ONNX Runtime's,
and those of `in_parallel`.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import TypeVar

import torch

Result = TypeVar("Result")

_LOCK = threading.Lock()
_saved: list[int] = []
"""torch's setting, once for each `one_torch_thread` in force. A thread that starts meanwhile cannot read it."""


def thread_count() -> int:
    """Return how many threads the program lets torch use, whether or not `one_torch_thread` is in force."""
    return next(iter(_saved), 0) or torch.get_num_threads()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Run this thread's torch calls on it alone, and then restore the setting. It also serves as a decorator."""
    with _LOCK:
        _saved.append(count := thread_count())
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _LOCK:
            _saved.pop()
            torch.set_num_threads(count)


def in_parallel(calls: Sequence[Callable[[], Result]], pool: Executor, threads: int) -> list[Result]:
    """Share calls among this thread and `threads - 1` of a pool's, and return their results in order.

    Each thread takes the next call that is left, so one that is slow to wake holds up nothing.
    """
    left, results = enumerate(calls), dict[int, Result]()

    def work() -> None:
        for index, call in left:
            results[index] = call()

    helpers = [pool.submit(work) for _ in range(threads - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(calls))]
