"""Runs slow work on a thread, and streams what it reports to the page."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import CancelledError, Executor
from contextlib import suppress
from typing import Any

from mmsong.downloads import watching
from mmsong.errors import MmsongError
from mmsong.studio.messages import notices, plain

logger = logging.getLogger(__name__)

Tell = Callable[..., None]
"""Sends an event, given as keywords. It raises `CancelledError` if the page has stopped listening."""


async def stream(work: Callable[[Tell], object], thread: Executor | None = None) -> AsyncIterator[str]:
    """Yield a JSON line for each event of the work, and each `notice`, `download` and `error`. Leaving stops it."""
    loop, left = asyncio.get_running_loop(), threading.Event()
    queue: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

    def tell(**event: Any) -> None:
        if left.is_set():
            raise CancelledError
        loop.call_soon_threadsafe(queue.put_nowait, event)

    loop.run_in_executor(thread, _run, work, tell).add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while event := await queue.get():
            yield json.dumps(event) + "\n"
    finally:
        left.set()


def _run(work: Callable[[Tell], object], tell: Tell) -> None:
    def downloading(what: str, done: int, total: int) -> None:
        tell(download={"what": what, "done": done, "total": total})

    with suppress(CancelledError):
        try:
            with notices(lambda message: tell(notice=message)), watching(downloading):
                tell(progress=0)
                work(tell)
        except MmsongError as error:
            tell(error=plain(str(error)))
        except CancelledError:
            raise
        except Exception:
            logger.exception("a job of the studio failed")
            tell(error="The studio failed, which is a bug. The terminal that runs it has the details.")
