"""Whether a song copies: the longest run of notes, or of words, that it shares with any song of a collection.

Conventions
-----------
Melodies are compared by their intervals, so a copy is found in any key, tempo or rhythm. Words are compared as
`views.tokens` gives them: no case or punctuation, and Chinese and Japanese by the character. A run may cross lines,
but never from one song of the collection into the next. A song without notes, or without words, shares nothing.

Short runs are shared by chance, and more so with a larger collection. Report the runs of held-out human songs too.
"""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from mmsong.metrics.views import has_tune, tokens, tune
from mmsong.song import Song

_CODE = np.dtype(">u4")  # Big-endian, so that bytes sort as the codes do.


@dataclass(frozen=True, slots=True)
class Run:
    """A run of `length` notes or words from `start`, which the collection's song `source` has from `source_start`.

    All count from 0. If nothing is shared, `length` is 0 and `source` is None.
    """

    length: int = 0
    start: int = 0
    source: int | None = None
    source_start: int = 0


class _Index(ABC):
    """A suffix array over all the songs' items. The songs are read once, and not kept."""

    _extra: ClassVar[int]
    """How many more notes or words a run has than items."""

    def __init__(self, songs: Iterable[Song]) -> None:
        self._codes: dict[Hashable, int] = {}
        self._starts: list[int] = []
        codes: list[int] = []
        for number, song in enumerate(songs):
            self._starts.append(len(codes))
            # Each song ends in an item of its own, which no run can cross.
            for item in [*self._items(song), ("end", number)]:
                codes.append(self._codes.setdefault(item, len(self._codes)))
        self._data = np.array(codes, dtype=_CODE).tobytes()
        self._suffixes = array("q", _suffix_array(np.array(codes, dtype=np.int64)).tolist())

    @staticmethod
    @abstractmethod
    def _items(song: Song) -> Sequence[Hashable]: ...

    def longest_run(self, song: Song) -> Run:
        """Return the longest run that the song shares with the collection; the earliest, if several are as long."""
        codes = [self._codes.get(item, len(self._codes)) for item in self._items(song)]
        data = np.array(codes, dtype=_CODE).tobytes()
        run, start, length = Run(), 0, 1
        while start + length <= len(codes):
            found = self._find(data[start * _CODE.itemsize : (start + length) * _CODE.itemsize])
            if found is None:
                start += 1
            else:
                source = bisect_right(self._starts, found) - 1
                run = Run(length + self._extra, start, source, found - self._starts[source])
                length += 1
        return run

    def _find(self, wanted: bytes) -> int | None:
        def prefix(suffix: int) -> bytes:
            return self._data[suffix * _CODE.itemsize : suffix * _CODE.itemsize + len(wanted)]

        rank = bisect_left(self._suffixes, wanted, key=prefix)
        return self._suffixes[rank] if rank < len(self._suffixes) and prefix(self._suffixes[rank]) == wanted else None


class MelodyIndex(_Index):
    """The melodies of a collection, such as a training set. A run is counted in notes, and has at least two."""

    _extra = 1

    @staticmethod
    def _items(song: Song) -> list[int]:
        return [b.pitch - a.pitch for a, b in pairwise(tune(song))] if has_tune(song) else []


class WordIndex(_Index):
    """The words of a collection, such as a training set."""

    _extra = 0

    @staticmethod
    def _items(song: Song) -> list[str]:
        return tokens(song.text)


def _suffix_array(ranks: NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the starts of the suffixes in sorted order. Each round ranks prefixes twice as long, until all differ."""
    size, width = len(ranks), 1
    while size and ranks.max() < size - 1:
        keys = ranks * size
        keys[:-width] += ranks[width:]
        ranks = np.unique(keys, return_inverse=True)[1]
        width *= 2
    return np.argsort(ranks)
