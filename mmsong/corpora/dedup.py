"""Finding songs that share a tune or a text, in any key, at any scale of note values, in either Chinese script."""

import hashlib
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mmsong.song import Song


@dataclass(frozen=True, slots=True)
class Rule:
    """A threshold on the n-grams of `length` symbols that two songs must share to be duplicates.

    They need at least `least`, and `factor` times the square root of the shorter song's count. So a long song needs
    more n-grams than a short one, but a smaller share of itself: a common chorus is enough.
    """

    length: int
    least: int
    factor: float


TUNE = Rule(length=10, least=6, factor=1.3)
"""A symbol is an interval within the octave. Repeated notes and rhythm are left out: they change with the words."""
WORDS = Rule(length=18, least=24, factor=2.5)
"""A symbol is a byte of the letters alone, with Chinese as toneless pinyin and kana as their sounds."""

_COMMONPLACE = 200
"""An n-gram that occurs in more songs than this is a stock phrase, and is ignored."""
_BLOCK = 2000


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """The sorted n-gram hashes of a song's tune and of its words. Either is empty if the song lacks it."""

    tune: np.ndarray
    words: np.ndarray


def fingerprint(song: Song) -> Fingerprint:
    """Hash a song's n-grams. Where words and music are not aligned, the tune is the vocal track's top line."""
    notes = song.notes or [note for track in song.accompaniment if track.vocal for note in track.notes]
    pitches = list(dict(sorted((note.onset, note.pitch) for note in notes)).values())
    steps = np.mod(np.diff(pitches), 12)
    text = unicodedata.normalize("NFKD", "".join(syllable.text for syllable in song.syllables).casefold())
    letters = np.frombuffer("".join(map(_letters, text)).encode(), np.uint8)
    return Fingerprint(_runs(steps[steps > 0], TUNE.length), _runs(letters, WORDS.length))


@cache
def _letters(character: str) -> str:
    """Spell a character with about one byte a sound, so that an n-gram spans as much text in any script."""
    name = unicodedata.name(character, "")
    if name.startswith("CJK"):
        from pypinyin import lazy_pinyin

        return "zhe" if character == "著" else str(lazy_pinyin(character)[0])  # In lyrics it is traditional 着.
    if not character.isalpha():
        return ""
    if name.startswith(("HIRAGANA", "KATAKANA")):
        return name.split()[-1].lower()
    return character if name.startswith("LATIN") else chr(ord(character) % 128)


def _runs(symbols: np.ndarray, length: int) -> np.ndarray:
    if not len(symbols):
        return np.empty(0, np.uint64)
    windows = sliding_window_view(symbols.astype(np.uint64), min(length, len(symbols)))
    return np.unique(windows @ np.cumprod(np.full(windows.shape[1], 0x9E3779B97F4A7C15, np.uint64)))


def links(runs: Sequence[np.ndarray], rule: Rule) -> Iterator[tuple[int, int]]:
    """Yield index pairs that connect all duplicates. Songs with identical n-grams are linked to the first of them."""
    firsts: dict[bytes, int] = {}
    for index, own in enumerate(runs):
        if len(own) and (first := firsts.setdefault(hashlib.sha256(own.tobytes()).digest(), index)) != index:
            yield first, index
    if not firsts:
        return
    indices = np.array(list(firsts.values()))
    sizes = np.array([len(runs[index]) for index in indices])
    _, columns, counts = np.unique(np.concatenate([runs[i] for i in indices]), return_inverse=True, return_counts=True)
    telling = ((counts > 1) & (counts <= _COMMONPLACE))[columns]
    rows = np.repeat(np.arange(len(indices)), sizes)[telling]
    has = sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns[telling])), shape=(len(indices), len(counts)))
    had_by = has.T.tocsr()
    for start in range(0, len(indices), _BLOCK):
        shared = (has[start : start + _BLOCK] @ had_by).tocoo()
        a, b = shared.row + start, shared.col
        needed = np.maximum(rule.least, rule.factor * np.sqrt(np.minimum(sizes[a], sizes[b])))
        duplicates = (a < b) & (shared.data >= needed)
        yield from zip(indices[a[duplicates]].tolist(), indices[b[duplicates]].tolist(), strict=True)


def groups(prints: Sequence[Fingerprint]) -> list[list[int]]:
    """Group song indices into connected components of duplicates. Most groups hold one song."""
    pairs = [*links([x.tune for x in prints], TUNE), *links([x.words for x in prints], WORDS)]
    a, b = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(pairs)), (a, b)), shape=(len(prints), len(prints)))
    members: dict[int, list[int]] = {}
    for index, label in enumerate(connected_components(graph, directed=False)[1].tolist()):
        members.setdefault(label, []).append(index)
    return list(members.values())
