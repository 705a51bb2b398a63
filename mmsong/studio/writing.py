"""Runs the writers, one order at a time, and reports as they go."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Any

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.generation import pick_seed
from mmsong.lyrics import LyricWriter
from mmsong.melody import MelodyWriter
from mmsong.plans import Plan
from mmsong.settings import check_keys
from mmsong.song import Song
from mmsong.studio.messages import notices, plain
from mmsong.studio.requests import Order
from mmsong.studio.views import view

logger = logging.getLogger(__name__)

_SETTINGS = {
    "melody": ["key", "meter", "tempo", "range", "emotion", "style"],
    "words": ["language", "about", "start", "rhyme", "style"],
}


class Writers:
    """Both writers, on one thread that all tabs take turns at."""

    def __init__(self, melody: MelodyWriter, words: LyricWriter) -> None:
        self.melody, self.words, self.thread = melody, words, ThreadPoolExecutor(1)
        self.choices = {
            "languages": {code: language.name for code, language in languages.built_in().items()},
            "melodyStyles": melody.model.config.styles,
            "lyricLanguages": words.languages,
        }

    async def lyric_styles(self, language: str) -> list[str]:
        """A language's styles. Its model may have to be loaded, which is safe only on the writers' thread."""
        return await asyncio.wrap_future(self.thread.submit(self.words.styles, language))

    async def events(self, order: Order) -> AsyncIterator[str]:
        """A JSON line for each `progress`, `notice`, `take` and `error`. If the reader leaves, the writing stops."""
        loop, left = asyncio.get_running_loop(), threading.Event()
        queue: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

        def tell(**event: Any) -> None:
            if left.is_set():
                raise CancelledError
            loop.call_soon_threadsafe(queue.put_nowait, event)

        loop.run_in_executor(self.thread, self._run, order, tell).add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while event := await queue.get():
                yield json.dumps(event) + "\n"
        finally:
            left.set()

    def _run(self, order: Order, tell: Callable[..., None]) -> None:
        try:
            with notices(lambda message: tell(notice=message)):
                tell(progress=0)
                for song in self._takes(order, lambda done, total: tell(progress=done / total)):
                    tell(take=view(song))
        except MmsongError as error:
            tell(error=plain(str(error)))
        except CancelledError:
            pass
        except Exception:
            logger.exception("the writer failed")
            tell(error="The writer failed, which is a bug. The terminal that runs the studio has the details.")

    def _takes(self, order: Order, progress: Callable[[float, int], None]) -> Iterator[Song]:
        song = order.read()
        check_keys(order.settings, _SETTINGS[order.write])
        if len(order.marks) != len(song.lines):
            raise MmsongError(f"there are {len(order.marks)} marks for {len(song.lines)} lines. Reload the page.")
        free = [number for number, mark in enumerate(order.marks, 1) if not mark.keep]
        if not free:
            raise MmsongError("every line is kept, so there is nothing to write. Let go of a line or more.")
        lines = free if len(free) < len(song.lines) else None
        settings: dict[str, Any] = order.settings
        if order.write == "melody":
            # A whole new melody leaves out the phrases that have no words.
            marks = [mark for mark, line in zip(order.marks, song.lines, strict=True) if lines or line.text]
            shapes = {n: mark.model_dump(exclude={"keep"}) for n, mark in enumerate(marks, 1) if not mark.keep}
            plan, keep = Plan.parse({**settings, "lines": shapes}), song if lines else None
            yield from self.melody.takes(
                song, order.takes, plan=plan, keep=keep, lines=lines, seed=order.seed, progress=progress
            )
            return

        def part(take: int, done: int, total: int) -> None:
            progress(take + done / total, order.takes)

        first = pick_seed(order.seed)
        for take in range(order.takes):
            yield self.words.write(song, lines=lines, seed=first + take, progress=partial(part, take), **settings)
