"""Lets a program follow the downloads from the Hugging Face hub that a first use makes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

Watcher = Callable[[str, int, int], object]
"""A function that is told what is being downloaded, the bytes so far and the bytes in all. It first hears of 0."""

_SMALLEST = 10**6
"""The bytes below which a download is not reported."""
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Report the downloads that this thread starts, in place of their progress bars."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def watched(what: str, download: Callable[..., Any]) -> str:
    """Call `snapshot_download` or `hf_hub_download`, with its arguments bound, and return its path."""
    if (watcher := _watcher.get()) is None:
        return str(download())
    size = furthest = 0

    def report(done: int) -> None:
        nonlocal furthest
        furthest = min(max(furthest, done), size)  # A snapshot has two bars of bytes: received, and written.
        if size >= _SMALLEST:
            watcher(what, furthest, size)

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords | {"disable": True})
            self.counts_bytes = keywords.get("unit") == "B"

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.counts_bytes:
                report(int(self.n))

    files = download(dry_run=True, tqdm_class=Bar)
    size = sum(file.file_size for file in (files if isinstance(files, list) else [files]) if file.will_download)
    report(0)
    return str(download(tqdm_class=Bar))
