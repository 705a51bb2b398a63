"""Keeps arrays that are slow to compute, such as quantised weights, in safetensors files under `data_home()`."""

import hashlib
import logging
import os
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from mmsong.files import data_home

logger = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]

KEPT = 6
"""How many files the cache holds. Those that were used least lately are deleted."""


def cached(key: Iterable[bytes], compute: Callable[[], Arrays]) -> Arrays:
    """Return what `compute` gave for this key, which must cover all that it depends on.

    A damaged file is computed again. If the folder is read-only or full, the arrays are computed each time.
    """
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in key)).hexdigest()
    path = data_home() / "int8" / f"{digest[:32]}.safetensors"
    if arrays := _read(path):
        with suppress(OSError):
            os.utime(path)
        return arrays
    arrays = compute()
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _prune(path.parent)
        save_file(arrays, partial, _checksum(arrays))  # `write_file` would take two more copies in memory.
        partial.replace(path)
    except (OSError, SafetensorError) as error:
        logger.info("%s: the quantised weights cannot be kept for the next run (%s)", path.parent, error)
    finally:
        with suppress(OSError):
            partial.unlink()
    return arrays


def _read(path: Path) -> Arrays | None:
    """Map a file's arrays into memory, unless it is missing or damaged."""
    with suppress(OSError, RuntimeError, TypeError, SafetensorError), safe_open(path, "pt") as file:
        arrays = {name: file.get_tensor(name).numpy() for name in file.keys()}  # noqa: SIM118
        return arrays if file.metadata() == _checksum(arrays) else None
    return None


def _checksum(arrays: Arrays) -> dict[str, str]:
    """Hash the names, the shapes and the sums of the bytes. A hash of every byte would double the time to load."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        data = array.reshape(-1).view(np.uint8)
        words, rest = np.split(data, [len(data) // 8 * 8])
        digest.update(f"{name} {array.dtype} {array.shape} {words.view(np.uint64).sum()} {rest.tolist()}".encode())
    return {"checksum": digest.hexdigest()}


def _prune(folder: Path) -> None:
    """Make room for one more file. What a killed write left, ours or safetensors' own, counts as a file."""
    with suppress(OSError):
        files = [*folder.glob("?" * 32 + ".safetensors"), *folder.glob(".*.partial"), *folder.glob(".tmp*")]
        for old in sorted(files, key=lambda path: path.stat().st_mtime, reverse=True)[KEPT - 1 :]:
            old.unlink()
