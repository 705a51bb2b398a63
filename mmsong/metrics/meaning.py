"""Whether a lyric keeps to its topic and reads well, in the opinion of a model that the caller brings.

Conventions
-----------
`mmsong.bench.judges` has the two models that our benchmarks use. A judge is called once for all the songs. It sees
each different line of a song only once, because a language model finds a repeated line very likely, and a lyric
would otherwise gain by looping. There is a result for each song; one without words gets NaN or an empty `Ratio`.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from mmsong.errors import MmsongError
from mmsong.metrics.ratio import Ratio, pool
from mmsong.metrics.views import tokens
from mmsong.song import Song

Embedder = Callable[[Sequence[str]], ArrayLike]
"""Texts to vectors, shaped (texts, width)."""
Scorer = Callable[[Sequence[str]], Sequence[Ratio]]
"""For each text, its negative log-likelihood in nats over its number of tokens."""


def topic_similarity(topics: Sequence[str], songs: Sequence[Song], embed: Embedder) -> list[float]:
    """Return the cosine, from -1 to 1, between each topic and its song's words."""
    if isinstance(topics, str) or len(topics) != len(songs) or not all(topic.strip() for topic in topics):
        raise MmsongError(f"topics must be a list with a text for each of the {len(songs)} songs.")
    if not songs:
        return []
    texts = ["\n".join(_different_lines(song)) for song in songs]
    vectors = np.asarray(embed([*topics, *texts]), dtype=np.float64)
    return [
        float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b))) if text else math.nan
        for text, a, b in zip(texts, vectors[: len(songs)], vectors[len(songs) :], strict=True)
    ]


def surprisal(songs: Sequence[Song], score: Scorer) -> list[Ratio]:
    """Return each song's nats a token, with every line judged by itself. Lower is more fluent."""
    lyrics = [_different_lines(song) for song in songs]
    lines = list(dict.fromkeys(line for lyric in lyrics for line in lyric))
    scores = dict(zip(lines, score(lines), strict=True))
    return [pool(scores[line] for line in lyric) for lyric in lyrics]


def perplexity(songs: Sequence[Song], score: Scorer) -> float:
    """Return the exponential of the songs' pooled `surprisal`; NaN without words."""
    return math.exp(pool(surprisal(songs, score)).value)


def _different_lines(song: Song) -> list[str]:
    lines: dict[tuple[str, ...], str] = {}
    for line in song.lines:
        lines.setdefault(tuple(tokens(line.text)), line.text)
    return [text for words, text in lines.items() if words]
