"""The interface that both tokenizers share."""

import json
import os
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mmsong.errors import MmsongError
from mmsong.files import write_file
from mmsong.song import Song

FILE = "music_tokenizer.json"


@dataclass(frozen=True)
class Tokenizer(ABC):
    """Turns a song into token ids and back. A subclass's fields are its settings."""

    @property
    @abstractmethod
    def vocabulary(self) -> list[str]:
        """The tokens in id order, most of them spelt `Type_value`."""

    @abstractmethod
    def encode(self, song: Song) -> list[Any]:
        """Return a song's ids: a flat list, or a list with several ids for each note."""

    @abstractmethod
    def decode(self, ids: Any) -> Song:
        """Return the wordless song that the ids spell, at 480 ticks a quarter note."""

    def tokenize(self, song: Song) -> list[Any]:
        """Return a song's tokens as text, in the shape of `encode`."""
        return np.array(self.vocabulary)[self.encode(song)].tolist()

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write the tokenizer's type and settings into a folder."""
        stored = {"type": type(self).__name__, "settings": asdict(self)}
        write_file(Path(folder, FILE), json.dumps(stored, default=list).encode(), force=True)

    @classmethod
    def from_pretrained(cls, folder: str | os.PathLike[str]) -> Self:
        """Load what `save_pretrained` wrote. Called on `Tokenizer` itself, it loads either type."""
        try:
            stored = json.loads(Path(folder, FILE).read_bytes())
            kind = {kind.__name__: kind for kind in (cls, *cls.__subclasses__())}[stored["type"]]
            return kind(**{key: tuple(x) if isinstance(x, list) else x for key, x in stored["settings"].items()})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise MmsongError(f"{folder}: it holds no {cls.__name__}. Give a folder from save_pretrained.") from error
