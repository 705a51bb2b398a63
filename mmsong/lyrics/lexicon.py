"""The words that a model may write: `Lexicon` as stored in `wordbook.json`, and `Vocabulary` for decoding."""

import json
import zlib
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics.tokenizer import LyricTokenizer, capital, elision_rule, is_unspaced
from mmsong.song import Syllable
from mmsong.song.song import ELISION

LEXICON_FILE = "wordbook.json"
Hashes = NDArray[np.uint64]
Costs = NDArray[np.float32]

_DETOUR = 4.0
"""In nats. The token "how" seldom means "howl", so "howl" alone must not make that token look allowed."""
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
    """Hash each word, ignoring case."""
    return np.array([zlib.crc32(word.casefold().encode()) for word in words], dtype=np.uint64)


def ngram_hashes(columns: Sequence[Hashes]) -> Hashes:
    """Hash n-grams, given the hashes of their first words, of their second words, and so on."""
    total = np.zeros(1, np.uint64)
    for column in columns:
        total = (total + column) * np.uint64(_MIX)
        total ^= total >> np.uint64(29)
    return total


@dataclass(frozen=True)
class NgramBloomFilter:
    """A Bloom filter of word n-grams. It holds no text, and its false positive rate is about 1 in 400."""

    bits: NDArray[np.bool_]

    @classmethod
    def of(cls, hashes: Hashes) -> Self:
        """Build the filter of some `ngram_hashes`."""
        unique = np.unique(hashes)
        runs = cls(np.zeros(_BITS_A_RUN * (len(unique) + 64), bool))
        for probe in range(_PROBES):
            runs.bits[runs._places(unique, probe)] = True
        return runs

    def among(self, hashes: Hashes) -> NDArray[np.intp]:
        """Return the indices of the hashes that it holds."""
        found = np.arange(len(hashes))
        for probe in range(_PROBES):
            found = found[self.bits[self._places(hashes[found], probe)]]
        return found

    def _places(self, hashes: Hashes, probe: int) -> Hashes:
        low = (hashes + np.uint64(probe) * (hashes >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
        return (low * np.uint64(len(self.bits))) >> np.uint64(32)


@dataclass(frozen=True)
class Lexicon:
    """The words, the class of each of the language model's tokens, and the n-grams of the training lines (`runs`)."""

    entries: list[Entry]
    classes: NDArray[np.uint8]
    runs: NgramBloomFilter

    def to_bytes(self) -> bytes:
        """Serialise the lexicon as JSON."""
        packed = {"classes": self.classes, "runs": np.packbits(self.runs.bits)}
        values = {"words": self.entries, **{key: b64encode(array.tobytes()).decode() for key, array in packed.items()}}
        return json.dumps(values, ensure_ascii=False, separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Parse what `to_bytes` gave."""
        try:
            values = json.loads(data)
            classes, runs = (np.frombuffer(b64decode(values[key]), np.uint8) for key in ("classes", "runs"))
            return cls(
                [Entry(*row) for row in values["words"]], classes, NgramBloomFilter(np.unpackbits(runs).astype(bool))
            )
        except (ValueError, KeyError, TypeError) as error:
            raise MmsongError(f"the lyric model's {LEXICON_FILE} is damaged. Copy its folder again.") from error


class Spelling:
    """A trie of the words' tokens. `whole` maps tokens to their word, and `under` a prefix to its words."""

    def __init__(self, ids: list[list[int]], tokens: int) -> None:
        self.ids, self.tokens = ids, tokens
        self.first = np.array([spelling[0] for spelling in ids])
        self.whole = {tuple(spelling): word for word, spelling in enumerate(ids)}
        self.detour = _DETOUR * np.array([len(x) > 1 and (x[0],) in self.whole for x in ids], np.float32)
        self.under: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for word, spelling in enumerate(ids):
            for stop in range(1, len(spelling) + 1):
                self.under[tuple(spelling[:stop])].append(word)

    def opening(self, costs: Costs) -> Costs:
        """Return for each token the lowest cost of the words that start with it, or infinity if none does."""
        least = np.full(self.tokens, np.inf, dtype=np.float32)
        np.minimum.at(least, self.first, costs + self.detour)
        return least


class Vocabulary:
    """A lexicon's words without the blocked ones, as arrays with an item for each of `entries`.

    Tokens are renumbered among those that some word needs, and `tokens` gives the language model's id of each.
    `shape` indexes `shapes`, which are pairs of a syllable count and a main stress.
    `rhyme` indexes `rhymes` and `near_rhyme` indexes `near_rhymes`, in which 0 is no rhyme.
    """

    def __init__(self, lexicon: Lexicon, tokenizer: LyricTokenizer) -> None:
        language = self.language = languages.get(tokenizer.language)
        self.runs = lexicon.runs
        entries, first, later = _spelt([x for x in lexicon.entries if not language.is_blocked(x.text)], tokenizer)
        self.entries, texts = entries, [entry.text.lower() for entry in entries]
        self.number = {text: number for number, text in enumerate(texts)}
        self.hashes, self.spaced = word_hashes(texts), not is_unspaced(texts[0])

        self.tokens = np.unique([tokenizer.line_break, tokenizer.comma, *(x for ids in first + later for x in ids)])
        own = {token: number for number, token in enumerate(self.tokens.tolist())}
        self.line_break, self.comma = own[tokenizer.line_break], own[tokenizer.comma]
        self.first, self.later = (
            Spelling([[own[x] for x in ids] for ids in rows], len(own)) for rows in (first, later)
        )

        self.shapes = sorted({(entry.length, entry.stress) for entry in entries})
        self.shape = np.array([self.shapes.index((entry.length, entry.stress)) for entry in entries])
        self.rhymes = {key: number for number, key in enumerate(sorted({"", *(entry.rhyme for entry in entries)}))}
        self.rhyme = np.array([self.rhymes[entry.rhyme] for entry in entries])
        near = [language.near_rhyme(key) for key in self.rhymes]
        self.near_rhymes = {key: number for number, key in enumerate(sorted({"", *near}))}
        self.near_rhyme = np.array([self.near_rhymes[key] for key in near])[self.rhyme]
        self.syllables, self.tone, self.weak, count, self.ends = (
            np.array([getattr(entry, name) for entry in entries]) for name in ("length", "tone", "weak", "uses", "ends")
        )
        common = count.max() / 10
        self.content = np.array([x.stress >= 0 or (x.tone > 0 and x.uses < common) for x in entries])
        never_last = (count >= 40) & (self.ends < count / (100 if self.spaced else 50))
        self.dangling = np.array([language.is_bad_ending(text) for text in texts])
        self.dangling |= never_last & (not language.bad_endings_complete)
        openings = [f"{text[:3]} {entry.stress == 0}" for text, entry in zip(texts, entries, strict=True)]
        _, self._examples, self._opening = np.unique(openings, return_index=True, return_inverse=True)
        self._elides = elision_rule(language.code)
        self._elided: dict[tuple[str, int, int], NDArray[np.bool_]] = {}
        self.blocked_after: dict[int, list[int]] = defaultdict(list)
        for pair in language.blocked_pairs:
            if set(pair) <= self.number.keys():
                self.blocked_after[self.number[pair[0]]].append(self.number[pair[1]])

    def elided(self, words: tuple[int, ...]) -> NDArray[np.bool_]:
        """Mark the words whose first syllable would share a note with the last of `words`, as in Spanish `te‿echo`."""
        if not words or not self._elides:
            return np.zeros(len(self.entries), bool)
        last = self.entries[words[-1]]
        # Only the letters at the join, and whether they are stressed, decide it.
        if (key := (last.text[-3:], last.stress, last.length)) not in self._elided:
            self._elided[key] = np.array([self._elides(last.text, self.entries[x].text) for x in self._examples])
        return self._elided[key][self._opening]

    def syllables_of(self, numbers: tuple[int, ...], commas: tuple[int, ...], *, first: bool) -> list[Syllable]:
        """Split words into syllables, with a comma after word n (from 1) for each n in `commas`."""
        syllables: list[Syllable] = []
        for count, number in enumerate(numbers, 1):
            *head, last = self._cut(self.entries[number])
            own = [*(Syllable(text, word_end=False) for text in head), Syllable(last + "," * (count in commas))]
            if self.elided(numbers[: count - 1])[number]:
                own[0].text = syllables.pop().text + ELISION + own[0].text
            syllables += own
        if first:
            syllables[0].text = capital(syllables[0].text)
        return syllables

    def _cut(self, entry: Entry) -> list[str]:
        """Cut a word as the language's rules now do, which may be better than when the lexicon was stored."""
        now = [syllable.text for syllable in self.language.split(entry.text)] if entry.length > 1 else []
        return now if len(now) == entry.length and "".join(now) == entry.text else entry.syllables.split("|")


def _spelt(entries: list[Entry], tokenizer: LyricTokenizer) -> tuple[list[Entry], list[list[int]], list[list[int]]]:
    """Return the entries that the tokenizer can spell, with their tokens at the start of a line and later in it."""
    first, later = (tokenizer.spell([entry.text for entry in entries], first=first) for first in (True, False))
    kept = [i for i, text in enumerate(tokenizer.base.decode_batch(later)) if entries[i].text in text]
    if not any(entries[i].length == 1 for i in kept):
        raise MmsongError("the language model cannot spell this language's words. Give another as `lm=`.")
    return [entries[i] for i in kept], [first[i] for i in kept], [later[i] for i in kept]
