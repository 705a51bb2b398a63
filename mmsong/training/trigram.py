"""The baseline for the melody head's held-out loss: a token trigram with Witten-Bell smoothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property


class Trigram:
    """Counts of what follows each context of up to two tokens."""

    def __init__(self, vocabulary: int) -> None:
        self.vocabulary = vocabulary
        self.triples: Counter[tuple[int, int, int]] = Counter()

    def add(self, tokens: Sequence[int]) -> None:
        """Count a sequence. Add every sequence before scoring any."""
        self.triples.update(zip([-1, *tokens], tokens, tokens[1:], strict=False))

    @cached_property
    def _after(self) -> dict[tuple[int, ...], tuple[Counter[int], int]]:
        after: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for (first, second, token), count in self.triples.items():
            for context in ((), (second,), (first, second)):
                after[context][token] += count
        return {context: (counts, counts.total()) for context, counts in after.items()}

    def chance(self, first: int, second: int, token: int) -> float:
        """Return the probability of `token` after two others. `first` is -1 at the start."""
        chance = 1 / self.vocabulary
        for context in ((), (second,), (first, second)):
            if context in self._after:
                counts, total = self._after[context]
                chance = (counts[token] + len(counts) * chance) / (total + len(counts))
        return chance

    def nats(self, tokens: Sequence[int]) -> float:
        """Return the summed loss, in nats, of every token but the first."""
        return -sum(math.log(self.chance(*triple)) for triple in zip([-1, *tokens], tokens, tokens[1:], strict=False))
