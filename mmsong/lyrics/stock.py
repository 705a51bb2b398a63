"""Stock phrases: those that a model offers whatever the topic. Unless they cost something, its songs sound alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from mmsong.lyrics.lexicon import Vocabulary
from mmsong.lyrics.tokenizer import WORD, plain

Continuations = Mapping[tuple[int, ...], Mapping[int, float]]
"""For the words that open a stock phrase, the cost of each word that would finish it."""

LENGTH = 3
"""In words, or in characters of a script without spaces."""
_FEWEST_TOPICS = 3


def find(lines: Iterable[tuple[str, str]]) -> dict[str, float]:
    """Return the phrases that lines on several topics share, with each one's share of the topics.

    Each item is a topic and a line. The words of a phrase are in lower case, with spaces between.
    """
    by_topic = defaultdict[str, set[str]](set)
    for topic, line in lines:
        words = WORD.findall(plain(line).lower())
        by_topic[topic].update(" ".join(words[start : start + LENGTH]) for start in range(len(words) - LENGTH + 1))
    counts = Counter(phrase for phrases in by_topic.values() for phrase in phrases)
    return {x: round(counts[x] / len(by_topic), 3) for x in sorted(counts) if counts[x] >= _FEWEST_TOPICS}


def continuations(vocabulary: Vocabulary, shares: Mapping[str, float], weight: float, rare: float) -> Continuations:
    """Give each phrase a cost of `weight` for each nat by which its share is above `rare`."""
    costs = defaultdict[tuple[int, ...], dict[int, float]](dict)
    for phrase, share in shares.items():
        *opening, last = words = [vocabulary.number.get(word, -1) for word in phrase.split()]
        if share > rare and min(words) >= 0:
            costs[tuple(opening)][last] = weight * float(np.log(share / rare))
    return dict(costs)
