"""Clocks for calls, for whole processes, and for memory."""

import json
import subprocess
import sys
from collections.abc import Callable
from statistics import median
from time import perf_counter

import torch

from mmsong.errors import MmsongError

# A child's peak memory starts at its parent's size, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL).returncode
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss])
sys.exit(code)
"""


def seconds(call: Callable[[], object]) -> float:
    """Return the wall-clock seconds of one call."""
    start = perf_counter()
    call()
    return perf_counter() - start


def in_turn(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """Return the median of each timer. They take turns, so a busy moment slows them all."""
    return [median(times) for times in zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True)]


def process(*arguments: object) -> tuple[float, int]:
    """Return the seconds and the peak resident bytes of a new Python with these arguments."""
    done = subprocess.run([sys.executable, "-c", _LAUNCHER, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise MmsongError(f"a timed command failed ({cause}). Leave its pair out with rows=.")
    time, peak = json.loads(done.stdout)
    return time, peak * (1 if sys.platform == "darwin" else 1024)


def bandwidth() -> float:
    """Measure the bytes a second at which torch's threads read a block far larger than any cache, at best."""
    block = torch.ones(2**27)
    return block.nbytes / min(seconds(block.sum) for _ in range(7))
