"""`Writer`: the base class of `MelodyWriter` and `LyricWriter`."""

import itertools
import logging
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Generic, Self, Unpack

from tqdm import tqdm

from mmsong import formats, languages
from mmsong.errors import ArgumentError, MmsongError
from mmsong.formats import text
from mmsong.generation.arguments import checked
from mmsong.generation.hub import HubOptions, Source
from mmsong.generation.registry import Model, ModelRegistry
from mmsong.song import Song

logger = logging.getLogger(__name__)

Progress = Callable[[int, int], object]
"""A function that is told how many lines are done, and how many there are."""


class Writer(Generic[Model]):
    """Loads a head's models, picks seeds and reports progress. A subclass adds `write`, `takes` and `line_losses`."""

    head: ClassVar[str]
    model_class: ClassVar[Any]

    def __init__(self, model: Model | ModelRegistry[Model]) -> None:
        if not isinstance(model, ModelRegistry | self.model_class):
            raise ArgumentError(f"{type(self).__name__}() takes a loaded model. To load one, call from_pretrained().")
        self.registry: ModelRegistry[Model] = model if isinstance(model, ModelRegistry) else ModelRegistry(model)

    @classmethod
    @checked
    def from_pretrained(
        cls,
        source: Source | None = None,
        device: str | None = None,
        *,
        adapter: Source | None = None,
        **hub: Unpack[HubOptions],
    ) -> Self:
        """Load the writer of a model folder or a hub id; by default, of the shipped models and their adapters.

        `adapter` is the folder of an adapter, which brings its own base and serves songs in its language.
        """
        return cls(ModelRegistry.load(cls.head, cls.model_class, source, adapter, device, **hub))

    @staticmethod
    def read_lyrics(lyrics: str | os.PathLike[str] | Song, language: str | None) -> Song:
        """Return the song of some text or of a file's `Path`. A string that names an existing file is refused."""
        if isinstance(lyrics, str):
            if os.path.isfile(lyrics):  # noqa: PTH113 (Path.is_file raises for a long text.)
                raise MmsongError(f"{lyrics!r} is a file's name, and a string is sung as it is. Give Path({lyrics!r}).")
            return text.parse(lyrics, language)
        song = lyrics if isinstance(lyrics, Song) else formats.read(lyrics, language=language)
        code = languages.get(language).code if language else song.language
        return replace(song, language=code or languages.detect(song.text)) if song.has_words else song

    @staticmethod
    def seeds(seed: int | None, count: int) -> list[int]:
        """Return a seed for each of `count` takes, counting up from `seed` or from a random one."""
        if count < 1:
            raise MmsongError(f"the number of takes is {count}. Give 1 or more.")
        first = pick_seed(seed)
        return [first, *(pick_seed(first + step) for step in range(1, count))]

    @staticmethod
    @contextmanager
    def reporting(progress: Progress | None, takes: int = 1) -> Iterator[Callable[[int], None]]:
        """Yield a function to call after each line, with the number of lines in one take.

        It calls `progress`, or without one it moves a progress bar, which shows only on a terminal.
        """
        done = itertools.count(1)
        with tqdm(desc="writing", unit="line", leave=False, disable=bool(progress) or None) as bar:

            def line_done(lines: int) -> None:
                bar.total = takes * lines
                bar.update()
                if progress:
                    progress(next(done), takes * lines)

            yield line_done


def pick_seed(seed: int | None) -> int:
    """Return the given seed or a random one, and log it so that the song can be written again."""
    if seed is None:
        seed = secrets.randbelow(1_000_000)
    if not 0 <= seed < 2**63:
        raise MmsongError(f"the seed is {seed}. Give a whole number from 0 to 2^63 - 1.")
    logger.info("seed %d", seed)
    return int(seed)
