"""Builds a lyric model's lexicon from its training texts."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from spellchecker import SpellChecker

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics.config import LyricConfig
from mmsong.lyrics.lexicon import Entry, Lexicon, NgramBloomFilter, ngram_hashes, word_hashes
from mmsong.lyrics.network import CLASSES
from mmsong.lyrics.tokenizer import WORD, LyricTokenizer, capital, is_unspaced, plain
from mmsong.lyrics.topic import entry_of
from mmsong.song import Line, Song

_FEW_WORDS = 1000
"""A word must be in several songs of a style, unless that leaves the style fewer words than this."""
_OWN_CLASSES = 56
_RARE_CHARACTER = 4
_TOO_COMMON_FOR_A_TOPIC = 150


class Census:
    """Counts of the words of some songs. A line that a song has twice counts once.

    A word may be written in a style if `word_songs` of its songs have it.
    """

    def __init__(self, songs: Iterable[Song], config: LyricConfig, word_songs: int = 2) -> None:
        self.config, self.language, self.word_songs = config, languages.get(config.language), word_songs
        self.counts, self.ends = Counter[str](), Counter[str]()
        self.spellings: dict[str, Counter[str]] = defaultdict(Counter)
        self.songs = {style: Counter[str]() for style in config.styles}
        self.runs, whole_words = array("Q"), Counter[str]()
        for song in songs:
            lines = [WORD.findall(text) for text in dict.fromkeys(plain(line.text) for line in song.lines) if text]
            for line in lines:
                self._count(line)
            self.songs[config.style_of(song.style)].update({word.lower() for line in lines for word in line})
            whole_words.update({word for line in song.lines for word in _whole_words(line)})
        self.no_topics = {word for word, _ in whole_words.most_common(_TOO_COMMON_FOR_A_TOPIC)}

    def _count(self, line: list[str]) -> None:
        self.counts.update(word.lower() for word in line)
        self.ends[line[-1].lower()] += 1
        for word in line[1:]:
            self.spellings[word.lower()][word] += 1
        hashes, size = word_hashes(line), self.config.longest_copy + 1
        if len(line) >= size:
            self.runs.extend(ngram_hashes([hashes[i : len(line) - size + 1 + i] for i in range(size)]).tolist())

    def topics(self, lines: Iterable[Line]) -> list[str]:
        """Return the words that some lines could be said to be about."""
        found = dict.fromkeys(word for line in lines for word in _whole_words(line))
        return [word for word in found if len(word) > (1 if is_unspaced(word) else 3) and word not in self.no_topics]

    def characters(self) -> str:
        """Return the characters for a new language model's tokenizer."""
        counts = Counter[str]()
        for word, count in self.counts.items():
            counts.update(dict.fromkeys(word + capital(word), count))
        usual = [word + capital(word) for word in self._styles() if word in self.songs[self.config.style]]
        prompts = [self.config.prompt(style, "\n,# 1a") for style in self.config.styles]
        return "".join([*usual, *prompts, *(x for x, count in counts.items() if count >= _RARE_CHARACTER)])

    def lexicon(self, tokenizer: LyricTokenizer, tokens: int) -> Lexicon:
        """Build the lexicon for a language model of so many tokens. Words that it cannot spell are left out."""
        words = ((text, styles) for word, styles in self._styles().items() for text in self._spelt(word, styles))
        found = [
            entry._replace(uses=self.counts[text.lower()], ends=self.ends[text.lower()], styles=styles)
            for text, styles in words
            if (entry := entry_of(text, self.language))
        ]
        spellings = [tokenizer.spell([entry.text for entry in found], first=first) for first in (False, True)]
        spelt = tokenizer.base.decode_batch(spellings[0])
        rows = [
            row for row, text in zip(zip(found, *spellings, strict=True), spelt, strict=True) if row[0].text in text
        ]
        if not any(entry.length == 1 and self.config.style in entry.styles for entry, *_ in rows):
            raise MmsongError("the training songs have no word of one syllable that the language model can spell.")
        runs = NgramBloomFilter.of(np.array(self.runs, np.uint64))
        return Lexicon([row[0] for row in rows], _classes(rows, tokenizer, tokens), runs)

    def _styles(self) -> dict[str, list[str]]:
        """Return the real words, commonest first, each with the styles that use it."""
        language = self.config.language
        listed = SpellChecker(language).word_frequency.dictionary if language in SpellChecker.languages() else None
        common = [word for word, _ in Counter(listed).most_common(self.language.common_words)]
        everyday = {word for word in common if self.language.is_plain(word)}
        own = {}
        for style, songs in self.songs.items():
            usual = {word for word, count in songs.items() if count >= self.word_songs}
            own[style] = usual if len(usual) >= _FEW_WORDS or common else set(songs)
        if common:
            own[self.config.style] = set(filter(self.language.is_plain, own[self.config.style]))
        styles = {}
        for word in dict.fromkeys([*(word for word, _ in self.counts.most_common()), *common]):
            real = self.language.is_whole(word) if common else listed is None or word in listed
            using = [style for style in own if word in own[style] or word in everyday]
            if real:  # A word of no style can still be named by a topic.
                styles[word] = using
        return styles

    def _spelt(self, word: str, styles: list[str]) -> list[str]:
        """Return the ways to write a word inside a line. Where a capital marks a noun, the language model chooses."""
        if (usual := self.language.usual_spelling(word)) and (self.config.style in styles or not styles):
            return [usual]
        if word in self.spellings:
            return [text for text, _ in self.spellings[word].most_common(1 + self.language.capitalises_nouns)]
        if not usual and word not in self.counts and len(word) <= 3:  # A word list has many abbreviations among these.
            return []
        return [word, capital(word)] if self.language.capitalises_nouns else [word]


def _whole_words(line: Line) -> list[str]:
    """Return a line's words in lower case. Chinese has words of several characters here."""
    return ["".join(WORD.findall("".join(syllable.text for syllable in word))).lower() for word in line.words]


def _classes(rows: list[tuple[Entry, list[int], list[int]]], tokenizer: LyricTokenizer, tokens: int) -> np.ndarray:
    """Give the commonest words a class each, and any other token the class of the commonest word that it starts."""
    keys: dict[int, object] = {tokenizer.line_break: "break", tokenizer.comma: "comma"}
    for rank, (entry, *spellings) in enumerate(rows):
        for ids in spellings:
            own = rank < _OWN_CLASSES and len(ids) == 1
            keys.setdefault(ids[0], rank if own else (min(entry.length, 4), entry.stress, entry.tone, len(ids) > 1))
    counts = Counter(keys.values())
    ranked = sorted(counts, key=lambda key: -counts[key] if isinstance(key, tuple) else -tokens)[: CLASSES - 1]
    numbers, classes = {key: number for number, key in enumerate(ranked, 1)}, np.zeros(tokens, np.uint8)
    classes[list(keys)] = [numbers.get(key, 0) for key in keys.values()]
    return classes
