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
    """Twins share at least `least` runs of `length` symbols, and `factor` times the root of the smaller's count.

    By the root, a long song needs more runs than a short one, but a smaller part of itself: its chorus will do.
    """

    length: int
    least: int
    factor: float


TUNE = Rule(length=10, least=6, factor=1.3)
"""A symbol is an interval within the octave. Repeated notes and rhythm are left out: they change with the words."""
WORDS = Rule(length=18, least=24, factor=2.5)
"""A symbol is a byte of the letters alone, with Chinese as toneless pinyin and kana as their sounds."""

_COMMONPLACE = 200
"""A run that more songs than this have is an idiom, and no sign of a copy."""
_BLOCK = 2000


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """The sorted hashes of the runs in a song's tune and in its words. Either is empty if the song has none."""

    tune: np.ndarray
    words: np.ndarray


def fingerprint(song: Song) -> Fingerprint:
    """What `groups` compares. Where words and music are not aligned, the tune is the vocal track's top line."""
    notes = song.notes or [note for track in song.accompaniment if track.vocal for note in track.notes]
    pitches = list(dict(sorted((note.onset, note.pitch) for note in notes)).values())
    steps = np.mod(np.diff(pitches), 12)
    text = unicodedata.normalize("NFKD", "".join(syllable.text for syllable in song.syllables).casefold())
    letters = np.frombuffer("".join(map(_letters, text)).encode(), np.uint8)
    return Fingerprint(_runs(steps[steps > 0], TUNE.length), _runs(letters, WORDS.length))


@cache
def _letters(character: str) -> str:
    """About a byte a sound, so that a run is as long a phrase in any script."""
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
    """Pairs of indices that connect all twins. Of several songs with the very same runs, the first stands for all."""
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
        twins = (a < b) & (shared.data >= needed)
        yield from zip(indices[a[twins]].tolist(), indices[b[twins]].tolist(), strict=True)


def groups(prints: Sequence[Fingerprint]) -> list[list[int]]:
    """The songs' indices, grouped so that twins, and twins of twins, are together. Most groups hold one song."""
    pairs = [*links([x.tune for x in prints], TUNE), *links([x.words for x in prints], WORDS)]
    a, b = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(pairs)), (a, b)), shape=(len(prints), len(prints)))
    members: dict[int, list[int]] = {}
    for index, label in enumerate(connected_components(graph, directed=False)[1].tolist()):
        members.setdefault(label, []).append(index)
    return list(members.values())
