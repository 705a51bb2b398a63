"""What each word costs in a song of some style and topic."""

from itertools import pairwise

import numpy as np

from mmsong.lyrics.decoding import Decoder
from mmsong.lyrics.lexicon import Costs, Vocabulary
from mmsong.lyrics.tokenizer import WORD, plain
from mmsong.song import Line


def pairs(vocabulary: Vocabulary, about: str | None) -> dict[int, int]:
    """Map each character of the topic to the next one in its word. This is empty in a script with spaces."""
    if vocabulary.spaced or not about:
        return {}
    words = Line(vocabulary.language.split(plain(about))).words
    numbers = ([vocabulary.number.get(syllable.text) for syllable in word] for word in words)
    return {a: b for word in numbers for a, b in pairwise(word) if a is not None and b is not None}


def word_costs(decoder: Decoder, style: str, about: str | None) -> Costs:
    """Return each word's cost: infinite outside the style unless the topic names it, and negative near the topic.

    Nearness is the cosine of the language model's input embeddings.
    """
    vocabulary, decoding = decoder.vocabulary, decoder.decoding
    costs = np.array([0 if style in entry.styles else np.inf for entry in vocabulary.entries], np.float32)
    named = [vocabulary.number[x] for x in WORD.findall(plain(about or "").lower()) if x in vocabulary.number]
    costs[named] = 0
    whole = np.flatnonzero(np.array([len(ids) == 1 for ids in vocabulary.later.ids]) & vocabulary.content)
    if cores := [word for word in dict.fromkeys(named) if vocabulary.content[word]]:
        vectors = decoder.tree.backend.embeddings(vocabulary.tokens[vocabulary.later.first[whole]])
        vectors, gains = vectors - vectors.mean(0), np.zeros(len(costs), np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        for row in np.flatnonzero(np.isin(whole, cores)):
            near = whole[np.argsort(-vectors @ vectors[row])[: decoding.topic_neighbours]]
            gains[near] = np.maximum(gains[near], decoding.topic_word * np.linspace(1, 0.4, len(near)))
        gains[cores] = decoding.topic_word
        costs -= gains
    return costs
