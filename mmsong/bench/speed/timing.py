"""Clocks for calls, for whole processes, and for memory."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter, process_time
from typing import NamedTuple

import torch

from mmsong.errors import MmsongError

# A child's peak memory starts at its parent's size, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss])
sys.exit(code)
"""
_BUSY = """
import os
parent = os.getppid()
print(flush=True)
while os.getppid() == parent:
    sum(range(10**6))
"""


class Usage(NamedTuple):
    """Wall-clock seconds, CPU seconds over all threads, and for a process its peak resident bytes."""

    seconds: float
    cpu: float
    peak: int = 0


def usage(call: Callable[[], object]) -> Usage:
    """Time one call."""
    start, cpu = perf_counter(), process_time()
    call()
    return Usage(perf_counter() - start, process_time() - cpu)


def seconds(call: Callable[[], object]) -> float:
    """Return the wall-clock seconds of one call."""
    return usage(call).seconds


def in_turn(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """Return the median of each timer. They take turns, so a busy moment slows them all."""
    return [median(times) for times in zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True)]


def process(*arguments: object, folder: Path | None = None) -> Usage:
    """Time a new Python with these arguments, in a working folder."""
    command = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise MmsongError(f"a timed command failed ({cause}). Leave its part out with rows=.")
    time, cpu, peak = json.loads(done.stdout)
    return Usage(time, cpu, peak * (1 if sys.platform == "darwin" else 1024))


@contextmanager
def busy_neighbour() -> Iterator[None]:
    """Keep one other process busy meanwhile."""
    with subprocess.Popen([sys.executable, "-c", _BUSY], stdout=subprocess.PIPE) as neighbour:
        try:
            assert neighbour.stdout
            neighbour.stdout.readline()
            yield
        finally:
            neighbour.kill()


def bandwidth() -> float:
    """Measure the bytes a second at which torch's threads read a block far larger than any cache, at best."""
    block = torch.ones(2**27)
    return block.nbytes / min(seconds(block.sum) for _ in range(7))
