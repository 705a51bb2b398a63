"""The words that the writer may use, and how the language model spells them.

Tokens are numbered here among those that some word needs, so the model's other logits are never computed.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from mmsong.errors import MmsongError
from mmsong.lyrics import words
from mmsong.lyrics.lexicon import Entry, Lexicon, word_hashes
from mmsong.lyrics.text import LyricTokenizer, capital, is_unspaced
from mmsong.metrics.lyrics import DANGLING
from mmsong.song import Syllable

Costs = NDArray[np.float32]


class Spelling:
    """Each word's tokens. `whole` is the word that some tokens spell, and `under` lists those that start with them."""

    def __init__(self, ids: list[list[int]], tokens: int) -> None:
        self.ids, self.tokens = ids, tokens
        self.first = np.array([spelling[0] for spelling in ids])
        self.whole = {tuple(spelling): word for word, spelling in enumerate(ids)}
        self.under: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for word, spelling in enumerate(ids):
            for stop in range(1, len(spelling) + 1):
                self.under[tuple(spelling[:stop])].append(word)

    def opening(self, costs: Costs) -> Costs:
        """For each token, the least of the `costs` of the words that start with it; infinite if none does."""
        least = np.full(self.tokens, np.inf, dtype=np.float32)
        np.minimum.at(least, self.first, costs)
        return least


class Vocabulary:
    """A wordbook's words, less the blocked ones. Every array but `tokens` has an item for each of `entries`.

    `tokens` gives the language model's id of each token. `shape` indexes `shapes`, which are pairs of a word's
    syllables and its main stress. `rhyme` indexes `rhymes`, where 0 is no rhyme.
    """

    def __init__(self, wordbook: Lexicon, speller: LyricTokenizer) -> None:
        language, self.runs = speller.language, wordbook.runs
        entries, first, later = _spelt([x for x in wordbook.entries if not words.is_blocked(x.text, language)], speller)
        self.entries, texts = entries, [entry.text.lower() for entry in entries]
        self.number = {text: number for number, text in enumerate(texts)}
        self.hashes, self.spaced = word_hashes(texts), not is_unspaced(texts[0])

        self.tokens = np.unique([speller.line_break, speller.comma, *(x for ids in first + later for x in ids)])
        own = {token: number for number, token in enumerate(self.tokens.tolist())}
        self.line_break, self.comma = own[speller.line_break], own[speller.comma]
        self.first, self.later = (
            Spelling([[own[x] for x in ids] for ids in rows], len(own)) for rows in (first, later)
        )

        self.shapes = sorted({(entry.length, entry.stress) for entry in entries})
        self.shape = np.array([self.shapes.index((entry.length, entry.stress)) for entry in entries])
        self.rhymes = {key: number for number, key in enumerate(sorted({"", *(entry.rhyme for entry in entries)}))}
        self.rhyme = np.array([self.rhymes[entry.rhyme] for entry in entries])
        self.syllables, self.tone, self.weak, count, self.ends = (
            np.array([getattr(entry, name) for entry in entries]) for name in ("length", "tone", "weak", "uses", "ends")
        )
        self.content = np.array([x.stress >= 0 or (x.tone > 0 and x.uses < count.max() / 10) for x in entries])
        listed = {*DANGLING.get(language, "").split(), *(words.DANGLING if language == "en" else ())}
        never_last = (count >= 40) & (self.ends < count / (100 if self.spaced else 50)) & (language != "en")
        self.dangling = np.array([x in listed or (language == "en" and x.endswith("'s")) for x in texts]) | never_last
        self.blocked_after: dict[int, list[int]] = defaultdict(list)
        for pair in words.BLOCKED_CHINESE:
            if len(pair) == 2 and set(pair) <= self.number.keys():
                self.blocked_after[self.number[pair[0]]].append(self.number[pair[1]])

    def syllables_of(self, numbers: tuple[int, ...], commas: tuple[int, ...], *, first: bool) -> list[Syllable]:
        """The syllables of some words. There is a comma after the first n for each n of `commas`."""
        syllables = []
        for count, number in enumerate(numbers, 1):
            *head, last = self.entries[number].syllables.split("|")
            syllables += [*(Syllable(text, word_end=False) for text in head), Syllable(last + "," * (count in commas))]
        if first:
            syllables[0].text = capital(syllables[0].text)
        return syllables


def _spelt(entries: list[Entry], speller: LyricTokenizer) -> tuple[list[Entry], list[list[int]], list[list[int]]]:
    """The entries that the tokenizer can spell, with their tokens at the start of a line and later in it."""
    first, later = (speller.spell([entry.text for entry in entries], first=first) for first in (True, False))
    kept = [i for i, text in enumerate(speller.tokenizer.decode_batch(later)) if entries[i].text in text]
    if not any(entries[i].length == 1 for i in kept):
        raise MmsongError("the language model cannot spell this language's words. Give another with --lm.")
    return [entries[i] for i in kept], [first[i] for i in kept], [later[i] for i in kept]
