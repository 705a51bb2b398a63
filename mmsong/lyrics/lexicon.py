"""What a lyric model keeps of its training texts, in `wordbook.json`: their words, and a filter of their phrases."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mmsong.errors import MmsongError

WORDBOOK = "wordbook.json"
Hashes = NDArray[np.uint64]

_MIX = 0x9E3779B97F4A7C15
_PROBES, _BITS_A_RUN = 4, 16


class Entry(NamedTuple):
    """A word: its syllables with bars between, and the one with the main stress (-1 for none).

    `weak` words sound wrong on a strong beat. `uses` counts it in the training lines, and `ends` at their ends.
    `styles` are those in which it may be written.
    """

    syllables: str
    stress: int
    tone: int
    rhyme: str
    weak: bool
    uses: int
    ends: int
    styles: list[str]

    @property
    def text(self) -> str:
        """The word."""
        return self.syllables.replace("|", "")

    @property
    def length(self) -> int:
        """Its number of syllables."""
        return self.syllables.count("|") + 1


def word_hashes(words: Sequence[str]) -> Hashes:
    """A number for each word, whatever its case."""
    return np.array([zlib.crc32(word.casefold().encode()) for word in words], dtype=np.uint64)


def run_hashes(columns: Sequence[Hashes]) -> Hashes:
    """A number for each run of words, from the hashes of the runs' first words, of their second words, and so on."""
    total = np.zeros(1, np.uint64)
    for column in columns:
        total = (total + column) * np.uint64(_MIX)
        total ^= total >> np.uint64(29)
    return total


@dataclass(frozen=True)
class NgramBloomFilter:
    """A Bloom filter of runs of words. It holds no text, misses no run that it was given, and adds one in 400."""

    bits: NDArray[np.bool_]

    @classmethod
    def of(cls, hashes: Hashes) -> Self:
        """The filter of some `run_hashes`."""
        unique = np.unique(hashes)
        runs = cls(np.zeros(_BITS_A_RUN * (len(unique) + 64), bool))
        for probe in range(_PROBES):
            runs.bits[runs._places(unique, probe)] = True
        return runs

    def among(self, hashes: Hashes) -> NDArray[np.intp]:
        """The indices of the hashes that it holds."""
        found = np.arange(len(hashes))
        for probe in range(_PROBES):
            found = found[self.bits[self._places(hashes[found], probe)]]
        return found

    def _places(self, hashes: Hashes, probe: int) -> Hashes:
        low = (hashes + np.uint64(probe) * (hashes >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
        return (low * np.uint64(len(self.bits))) >> np.uint64(32)


@dataclass(frozen=True)
class Lexicon:
    """`classes` has the class of each of the language model's tokens, and `runs` those that would be copies."""

    entries: list[Entry]
    classes: NDArray[np.uint8]
    runs: NgramBloomFilter

    def to_bytes(self) -> bytes:
        """The file."""
        packed = {"classes": self.classes, "runs": np.packbits(self.runs.bits)}
        values = {"words": self.entries, **{key: b64encode(array.tobytes()).decode() for key, array in packed.items()}}
        return json.dumps(values, ensure_ascii=False, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The wordbook in a file."""
        try:
            values = json.loads(data)
            classes, runs = (np.frombuffer(b64decode(values[key]), np.uint8) for key in ("classes", "runs"))
            return cls(
                [Entry(*row) for row in values["words"]], classes, NgramBloomFilter(np.unpackbits(runs).astype(bool))
            )
        except (ValueError, KeyError, TypeError) as error:
            raise MmsongError(f"the lyric model's {WORDBOOK} is damaged. Copy its folder again.") from error
