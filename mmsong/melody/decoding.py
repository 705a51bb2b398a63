"""Samples candidates for one line of a take, given the lines before it."""

from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq
from typing import TypeVar

import numpy as np

from mmsong.generation.sampling import Answer, Choice
from mmsong.melody.cache import EVERYONE, KVCache
from mmsong.melody.conditions import ABSENT, COLUMN, select
from mmsong.melody.config import MelodyConfig
from mmsong.melody.constraints import LineConstraints, TokenMask
from mmsong.melody.inputs import SyllableConditions
from mmsong.melody.surroundings import Relation, Surroundings
from mmsong.song import Line, Meter, Syllable
from mmsong.tokenizers.remi_aligned import RemiAligned
from mmsong.tokenizers.remi_grammar import Cursor, Kind

_TOKENS_A_SYLLABLE = 5

Token = tuple[int, ...]
"""A token's id, its syllable, and the conditions from its `Surroundings`."""


@dataclass(frozen=True)
class DecodeRequest:
    """Tokens for a forward pass, and what to draw. A row of `inputs` is id, position, line, two slots, conditions."""

    cache: KVCache
    owners: list[int]
    inputs: np.ndarray
    choices: list[Choice]
    rng: np.random.Generator


Result = TypeVar("Result")
Job = Generator[DecodeRequest, list[Answer], Result]
"""A generator that yields a request whenever it needs the model, and is sent the ids that were drawn."""


@dataclass(frozen=True)
class Hypothesis:
    """A sampled line and its token ids. `mask_penalty` is the nats of probability that the constraints removed."""

    line: Line
    ids: list[int]
    mask_penalty: float


@dataclass(slots=True)
class _Branch:
    """The candidates that have drawn the same ids so far. `members` are their numbers."""

    members: list[int]
    cursor: Cursor
    ids: list[int]
    mask_penalty: float

    def split(self, drawn: list[int]) -> list["_Branch"]:
        """Return the branches after each member has drawn an id. Their cursors are not yet advanced."""
        if len(set(drawn)) == 1:
            self.ids.append(drawn[0])
            return [self]
        groups: dict[int, list[int]] = {}
        for member, token in zip(self.members, drawn, strict=True):
            groups.setdefault(token, []).append(member)
        return [
            _Branch(group, self.cursor.copy(), [*self.ids, token], self.mask_penalty) for token, group in groups.items()
        ]


class Decoder:
    """Decodes one take. Times are in tokenizer steps, and pitches are transposed to the model's key.

    The model is not told the `hidden` conditions or groups.
    """

    def __init__(
        self,
        config: MelodyConfig,
        cache: KVCache,
        conditions: SyllableConditions,
        meters: Sequence[Meter],
        rng: np.random.Generator,
        hidden: Collection[str] = (),
    ) -> None:
        self.config, self.cache, self.conditions, self.meters, self.rng = config, cache, conditions, meters, rng
        self.hidden = [COLUMN[row.name] for row in select(hidden)]
        self.tokenizer = RemiAligned.preset(config.tokenizer)
        self.cursor = self.tokenizer.cursor(meters[0])
        self.context: list[list[Token]] = []  # the lines that are still in the context window
        self._cached_line: list[Token] = []  # the tokens of a lone candidate, which stay in the cache after the context
        self.lines_and_slots = np.column_stack([conditions.lines, conditions.slots])

    def accept(self, line: Line, around: Surroundings) -> None:
        """Append a line to the context."""
        known, tokens = sum(map(len, self.context)), self._read(line, self.cursor, around)
        self.cache.cut(known + sum(takewhile(bool, map(eq, tokens, self._cached_line))))
        self.context.append(tokens)
        self._cached_line = []

    def sample(
        self,
        words: Line,
        constraints: LineConstraints,
        around: Surroundings,
        count: int,
        *,
        opening: Sequence[Syllable] = (),
        rhythm: Hypothesis | None = None,
    ) -> Job[list[Hypothesis]]:
        """Draw `count` settings of the next line, and return the distinct ones.

        They all start with the notes of `opening`. With `rhythm`, only pitches are drawn. A token that is forced
        shares a forward pass with the token drawn before it.
        """
        self._forget_line()
        start, context = self.cursor.copy(), self._context_tokens(_TOKENS_A_SYLLABLE * len(words.syllables))
        trunk = context + self._advance([self.tokenizer.id(Kind.SEQ)], start, around)
        trunk += self._advance(
            self.tokenizer.bar_tokens(constraints.window.earliest, start, self.meters), start, around
        )
        given = self.tokenizer.encode_line(Line([*opening]), start.copy(), self.meters)[1:]
        mask, known = TokenMask(self.tokenizer, constraints, start.syllable), len(self.cache)

        tokens, positions = trunk[known:], list(range(known, len(trunk)))
        owners, finished, passed = [EVERYONE] * len(tokens), list[_Branch](), list[Token]()
        branches = [_Branch(list(range(count)), start.copy(), [], 0.0)]
        while True:
            asking, choices = list[_Branch](), list[Choice]()
            for branch in branches:
                cursor, ids, bits = branch.cursor, branch.ids, sum([1 << member for member in branch.members])
                while True:
                    if ids:
                        self.tokenizer.advance(cursor, ids[-1])
                        if mask.done(cursor):
                            finished.append(branch)
                            break
                        tokens.append(self._token(ids[-1], cursor, around))
                        positions.append(len(trunk) + len(ids) - 1)
                        owners.append(bits)
                    forced = rhythm.ids if rhythm and cursor.kind is not Kind.BEAT else given
                    allowed = forced[len(ids) : len(ids) + 1] or mask.allowed(cursor)
                    asking.append(branch)
                    choices.append((len(tokens) - 1, allowed, len(branch.members) * (len(allowed) > 1)))
                    if len(allowed) > 1:
                        break
                    ids.append(allowed[0])
            if not choices:
                break
            answers = yield DecodeRequest(self.cache, owners, self._inputs(tokens, positions), choices, self.rng)
            passed += tokens
            branches, tokens, positions, owners = [], [], [], []
            for branch, (mask_penalty, drawn) in zip(asking, answers, strict=True):
                branch.mask_penalty += mask_penalty
                if drawn:
                    branches += branch.split(drawn)
        self._cached_line = passed[len(context) - known :] if count == 1 else []
        return [self._hypothesis(words, branch, start) for branch in sorted(finished, key=lambda x: x.members)]

    def score_next(
        self, lines: Sequence[Line], around: Surroundings, following: Line, ahead: Surroundings
    ) -> Job[list[float]]:
        """Return, for each candidate for the next line, the loss in nats of the line that is to follow it."""
        self._forget_line()
        context, losses = [token for line in self.context for token in line], []
        for line in lines:  # In one pass, each would also be multiplied with the keys of all the others.
            cursor, known = self.cursor.copy(), len(self.cache)
            tokens = context[known:] + self._read(line, cursor, around)
            then = self._read(following, cursor, replace(ahead, echo=line, relation=Relation.ONE_BACK))
            choices = [(len(tokens) + place, [token[0]], 0) for place, token in enumerate(then[1:])]
            tokens += then[:-1]
            inputs = self._inputs(tokens, list(range(known, known + len(tokens))))
            answers = yield DecodeRequest(self.cache, [EVERYONE] * len(tokens), inputs, choices, self.rng)
            self.cache.cut(len(context))
            losses.append(sum(nats for nats, _ in answers))
        return losses

    def _forget_line(self) -> None:
        """Leave only the context in the cache."""
        self.cache.cut(sum(map(len, self.context)))
        self._cached_line = []

    def _hypothesis(self, words: Line, branch: _Branch, start: Cursor) -> Hypothesis:
        cursor = replace(start, kind=Kind.PAD)
        sung = self.tokenizer.decode_lines([self.tokenizer.id(Kind.SEQ), *branch.ids], cursor).syllables
        syllables = [replace(word, notes=slot.notes) for word, slot in zip(words.syllables, sung, strict=True)]
        return Hypothesis(replace(words, syllables=syllables), branch.ids, branch.mask_penalty)

    def _token(self, token: int, cursor: Cursor, around: Surroundings) -> Token:
        return token, self.conditions.syllable_at(cursor), *around.conditions(cursor)

    def _read(self, line: Line, cursor: Cursor, around: Surroundings) -> list[Token]:
        """Move a cursor past a line, and return the line's tokens."""
        return self._advance(self.tokenizer.encode_line(line, cursor.copy(), self.meters), cursor, around)

    def _advance(self, ids: Iterable[int], cursor: Cursor, around: Surroundings) -> list[Token]:
        """Move a cursor past some ids, and return them as tokens."""
        tokens = []
        for token in ids:
            self.tokenizer.advance(cursor, token)
            tokens.append(self._token(token, cursor, around))
        return tokens

    def _context_tokens(self, room: int) -> list[Token]:
        """Return the context. If it leaves no `room` for more tokens, drop its oldest lines and clear the cache."""
        limit = self.config.max_tokens - room
        if sum(map(len, self.context)) > limit:
            self.cache.cut(0)
            while self.context and sum(map(len, self.context)) > 0.7 * limit:
                del self.context[0]
        return [token for line in self.context for token in line]

    def _inputs(self, tokens: list[Token], positions: list[int]) -> np.ndarray:
        table = np.array(tokens)
        syllables = table[:, 1]
        conditions = self.conditions.of_tokens(syllables, table[:, 2:])
        conditions[:, self.hidden] = ABSENT
        return np.concatenate(
            [table[:, :1], np.array(positions)[:, None], self.lines_and_slots[syllables], conditions], 1
        )
