"""What a head must provide in order to be trained."""

import hashlib
import heapq
import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from filelock import FileLock

from mmsong import corpora
from mmsong.corpora.base import Record
from mmsong.errors import MmsongError
from mmsong.files import data_home, expanded
from mmsong.generation import ModelConfig
from mmsong.modeling.devices import has_bf16, pick_device
from mmsong.settings import check_keys, convert
from mmsong.song import Song
from mmsong.training.examples import Example, Stored
from mmsong.training.recipe import Recipe

__all__ = ["IGNORED", "Example", "Task", "device_of", "rank"]

logger = logging.getLogger(__name__)

T = TypeVar("T")
U = TypeVar("U")
C = TypeVar("C", bound=ModelConfig)
IGNORED = -100


class Task(ABC, Generic[T]):
    """A head's side of training. Its constructor checks `model` and `task` keys first, and then sets these three.

    `model` is a transformers or a peft model. Calling it on a batch gives an output whose `loss` is the mean over the
    batch's `labels`, apart from those that are `IGNORED`. A checkpoint holds only the parameters that require
    gradients, and the buffers, so the constructor must give the same frozen weights every time.
    `train` and `validation` are lists, or what `store` gives.
    """

    model: Any
    train: Sequence[Example[T]]
    validation: Sequence[Example[T]]

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._warned: set[str] = set()

    @property
    def bf16(self) -> bool:
        """Whether training steps run in bfloat16."""
        precision = self.recipe.train.precision
        return precision == "bf16" or (precision == "auto" and has_bf16(device_of(self.recipe)))

    @abstractmethod
    def collate(self, contents: Sequence[T], rng: np.random.Generator | None) -> dict[str, Any]:
        """Build one batch. `rng` is the only source of augmentation, and is None for evaluation."""

    def export(self, folder: Path) -> None:
        """Write the result into a folder. `model` holds the best checkpoint, with its learnt weights in fp16.

        The run adds `recipe.yaml` and `report.json`, and a card unless this writes a `README.md`.
        """
        state = self.model.state_dict(keep_vars=True)
        halves = {id(x): x.detach().half() if x.is_floating_point() else x for x in state.values()}
        weights = {name: halves[id(x)] for name, x in state.items()}  # Tied weights stay one tensor, saved once.
        self.model.load_state_dict(weights)
        self.model.save_pretrained(folder, state_dict=weights)

    @abstractmethod
    def report(self) -> dict[str, Any]:
        """Return held-out figures for `model` and a simple baseline, by split. It runs after `export`."""

    def samples(self) -> dict[str, Song]:
        """Return songs that `model` writes, by file stem, for the run's folder. It runs after `report`."""
        return {}

    def records(self, split: str, *, accompaniment: bool = True, words_only: bool = False) -> Iterator[Record]:
        """Stream the recipe's songs of one split: those with a melody, and with `words_only` those with just words too.

        Songs without words pass the filter on languages. Only the test split may turn out empty.
        """
        data, last = self.recipe.data, None
        if data.songs and split == "train":
            last = max(
                heapq.nsmallest(data.songs, map(rank, self._usable(split, False, words_only, Counter()))), default=None
            )
        used, foreign = set(), Counter[str]()
        for record in self._usable(split, accompaniment, words_only, foreign):
            used.add(record.corpus)
            if last is None or rank(record) <= last:
                yield record
        cure = "Check data.languages and data.open_only, or prepare more songs."
        if foreign:
            counts = ", ".join(f"{count} in {code}" for code, count in foreign.most_common())
            wanted = ",".join(data.languages or ())
            cure = (
                f"It leaves out the songs whose language is not in data.languages={wanted}: {counts}. Add their code."
            )
        if not used and split != "test":
            raise MmsongError(
                f"the {split} split of {', '.join(data.names)} has no song that the recipe can use. {cure}"
            )
        if split == "train" and (unused := set(data.names) - used):
            self.warn(f"{', '.join(sorted(unused))}: the recipe can use no training song. {cure}")
        elif split == "train" and foreign:
            self.warn(f"The recipe does not use every training song. {cure}")

    def warn(self, message: str) -> None:
        """Log a warning once, however often the songs are read."""
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s", message)

    def _usable(self, split: str, accompaniment: bool, words_only: bool, foreign: Counter[str]) -> Iterator[Record]:
        """Stream the songs that the recipe can use, and count by language those that it leaves out for theirs."""
        data = self.recipe.data
        folder = _prepared_package(data.package) if data.package else data.folder
        for record in corpora.load(
            folder, corpora=data.names, split=split, open_only=data.open_only, accompaniment=accompaniment
        ):
            if words_only and not record.trains_lyrics:  # Only the lyric head asks for words alone.
                continue
            song = record.song
            spoken = data.languages is None or not song.has_words or song.language in data.languages
            if spoken and (song.has_melody or (words_only and song.has_words)):
                yield record
            elif not spoken:
                foreign[song.language or "no known language"] += 1

    def store(self, examples: Iterable[Example[U]]) -> Stored[U]:
        """Spill examples to the run's disk as they come. Each is pickled alone, so keep a whole song out of it."""
        output = expanded(self.recipe.output).absolute()
        return Stored(examples, next(path for path in (output, *output.parents) if path.is_dir()))

    def config(self, kind: type[C]) -> C:
        """Build the head's config from the recipe's `model` keys, refusing misspelt keys and wrong types."""
        hints = kind.own_types()
        check_keys(self.recipe.model, hints, "model.")
        return kind(**{key: convert(value, hints[key], f"model.{key}") for key, value in self.recipe.model.items()})

    def on_device(self, batch: dict[str, Any]) -> dict[str, Any]:
        """Move a batch's tensors to the model's device."""
        return {key: value.to(self.model.device) if torch.is_tensor(value) else value for key, value in batch.items()}


def device_of(recipe: Recipe) -> torch.device:
    """Return the device that a recipe trains on. Unlike writing, whose steps are small, it takes MPS by default."""
    mps = torch.backends.mps.is_available() and not torch.cuda.is_available()
    return torch.device("cpu" if recipe.train.device == "cpu" else "mps" if mps else pick_device())


def _prepared_package(songs: str) -> Path:
    """Prepare a folder such as `music21/corpus/bach` once, apart from the user's corpora, and return its place."""
    from mmsong.corpora.preparation import prepare

    package, _, inside = songs.partition("/")
    spec = find_spec(package) if package.isidentifier() else None
    if not spec or not spec.origin or ".." in inside or not (source := Path(spec.origin).parent / inside).is_dir():
        raise MmsongError(f"data.package is {songs!r}, and no installed package has that folder. Install {package}.")
    folder = data_home() / "packages" / songs.replace("/", "-")
    with FileLock(f"{folder}.lock"):
        if not corpora.prepared(folder):
            logger.info("Preparing the songs of %s, once.", songs)
            prepare(source, output=folder)
    return folder


def rank(record: Record) -> bytes:
    """Return a song's sort key in a fixed shuffle, so that the first n songs are a fair sample."""
    return hashlib.sha256(f"{record.corpus}/{record.id}".encode()).digest()
