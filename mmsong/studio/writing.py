"""Runs the writers, one order at a time."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics import LyricWriter
from mmsong.melody import MelodyWriter
from mmsong.plans import Plan
from mmsong.song import Song
from mmsong.songwriter import SongWriter
from mmsong.studio import jobs
from mmsong.studio.editing import with_language
from mmsong.studio.requests import Order, song_of
from mmsong.studio.views import view, written


class Writers:
    """Both writers, on one thread that all tabs take turns at."""

    def __init__(self, melody: MelodyWriter, words: LyricWriter) -> None:
        self.melody, self.words, self.thread = melody, words, ThreadPoolExecutor(1)
        codes = dict.fromkeys([*languages.built_in(), *words.languages, *melody.registry.languages])
        self.choices = {
            "languages": {code: languages.rules(code).name or code for code in codes},
            "melodyStyles": melody.registry.base.config.styles,
            "lyricLanguages": words.languages,
            "anyLanguage": words.server is not None,
        }

    async def lyric_styles(self, language: str) -> list[str]:
        """Return a language's styles. Its model may have to be loaded, which is left to the writers' thread."""
        return await asyncio.wrap_future(self.thread.submit(self.words.styles, language))

    def events(self, order: Order) -> AsyncIterator[str]:
        """Stream an order's `progress`, from 0 to 1, the lines last `written`, and each `take`."""
        write = {
            "melody": self._melody,
            "words": self._words,
            "fit": self._fit,
            "continue": self._continue,
            "song": self._song,
        }[order.write]

        def work(tell: jobs.Tell) -> None:
            for song in write(order, tell):
                tell(take=view(song))

        return jobs.stream(work, self.thread)

    def _melody(self, order: Order, tell: jobs.Tell) -> Iterator[Song]:
        song = replace(order.read(), emotion=None)  # The mood of an earlier take is not a setting.
        words, lines = _retyped(song, order), order.free_lines(song)
        # A whole new melody leaves out the phrases that have no words.
        marks = [mark for mark, line in zip(order.marks, words.lines, strict=True) if lines or line.text]
        shapes = {n: mark.model_dump(exclude={"keep"}) for n, mark in enumerate(marks, 1) if not mark.keep}
        yield from self.melody.takes(
            words,
            order.takes,
            language=order.language,
            plan=Plan.parse({**order.melody.model_dump(), "lines": shapes}),
            keep=song if lines else None,
            lines=lines,
            seed=order.seed,
            **_reports(tell, song),
        )

    def _words(self, order: Order, tell: jobs.Tell) -> Iterator[Song]:
        song = order.read()
        write = partial(self.words.write, song, lines=order.free_lines(song), language=order.language)
        for take, seed in enumerate(self.words.seeds(order.seed, order.takes)):
            yield write(seed=seed, **order.words.model_dump(), **_reports(tell, song, take, order.takes))

    def _fit(self, order: Order, _: jobs.Tell) -> Iterator[Song]:
        song = order.read()
        if order.draft:
            yield self.words.write(song, draft=song_of(order.draft))
            return
        words, numbers = _retyped(song, order), sorted(order.typed)
        yield self.words.write(song, draft=replace(words, lines=[words.lines[n - 1] for n in numbers]), lines=numbers)

    def _continue(self, order: Order, tell: jobs.Tell) -> Iterator[Song]:
        yield from self.melody.takes(
            song_of(order.draft or {}),
            order.takes,
            continue_from=order.read(),
            plan=Plan.parse(order.melody.model_dump()),
            seed=order.seed,
            **_reports(tell, Song()),
        )

    def _song(self, order: Order, tell: jobs.Tell) -> Iterator[Song]:
        writer, plan = SongWriter(self.words, self.melody), Plan.parse(order.melody.model_dump())
        write = partial(writer.write, order.words.about or "", language=order.language, rhyme=order.words.rhyme)
        for take, seed in enumerate(self.words.seeds(order.seed, order.takes)):
            yield write(plan=plan, seed=seed, **_reports(tell, Song(), take, order.takes))


def _reports(tell: jobs.Tell, source: Song, take: int = 0, takes: int = 1) -> dict[str, Any]:
    """Return the callbacks of a writer that writes one of several takes from a source."""
    return {
        "progress": lambda done, total: tell(progress=(take + done / total) / takes),
        "preview": lambda song: tell(written=written(song, source)),
    }


def _retyped(song: Song, order: Order) -> Song:
    """Return the song with the order's typed lines in it, which have no notes."""
    if not order.typed:
        return song
    song = with_language(song, order.typed, order.language).copy()
    for number, text in order.typed.items():
        if not 1 <= number <= len(song.lines) or not (syllables := languages.rules(song.language).split(text)):
            raise MmsongError(f"line {number} has nothing to sing. Give it a word or more, or press Escape there.")
        song.lines[number - 1] = replace(song.lines[number - 1], syllables=syllables)
    return song
