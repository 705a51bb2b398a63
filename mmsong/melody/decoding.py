"""Samples candidates for one line of a take, given the lines before it."""

from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, takewhile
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
    """A sampled line and its token ids. `mask_penalty` is the nats of probability that the constraints removed.

    `owner` is its bit in the cache, until the next sampling, and `cursor` stands after its last id.
    """

    line: Line
    ids: list[int]
    mask_penalty: float
    owner: int
    cursor: Cursor


@dataclass(slots=True)
class _Branch:
    """The candidates that have drawn the same ids so far. `members` are their bits, and `drawn` their next ids.

    A `guess` is the branch that they would form by drawing `ALIGN`, with its tokens' places in the cache.
    """

    members: list[int]
    cursor: Cursor
    ids: list[int]
    mask_penalty: float = 0.0
    drawn: Sequence[int] = ()
    guess: "tuple[_Branch, slice] | None" = None

    def split(self, cache: KVCache) -> list["_Branch"]:
        """Return the branches after each member has drawn an id. Their cursors are not yet advanced."""
        groups: dict[int, list[int]] = {}
        for member, token in zip(self.members, self.drawn, strict=False):
            groups.setdefault(token, []).append(member)
        branches = []
        if self.guess:
            guess, places = self.guess
            members = groups.pop(guess.ids[len(self.ids)], [])
            if groups:
                cache.owners[places] = sum(members)
                guess.drawn = [token for x, token in zip(self.members, guess.drawn, strict=False) if x in members]
            guess.members, guess.mask_penalty = members, self.mask_penalty + guess.mask_penalty
            branches = guess.split(cache)
        for token, members in groups.items():
            cursor = self.cursor.copy() if len(groups) > 1 else self.cursor
            branches.append(_Branch(members, cursor, [*self.ids, token], self.mask_penalty))
        return branches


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
        self._passed: list[Token] = []  # the candidates' tokens, which follow the context in the cache
        self._found: list[Hypothesis] = []
        self.lines_and_slots = np.column_stack([conditions.lines, conditions.slots])

    def accept(self, line: Line, around: Surroundings) -> None:
        """Append a line to the context. If it was just sampled, its keys and values are kept."""
        known, tokens = sum(map(len, self.context)), self._read(line, self.cursor, around)
        owner = next((x.owner for x in self._found if x.line is line), 0)
        places = np.flatnonzero(self.cache.owners[known:] & owner)
        same = sum(takewhile(bool, map(eq, tokens, [self._passed[place] for place in places])))
        self.cache.keep(known, known + places[:same])
        self.context.append(tokens)
        self._found = []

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
        shares a forward pass with the token drawn before it. So does the `ALIGN` that follows most durations, on a
        guess: the candidates that draw something else then disown it.
        """
        self.cache.cut(sum(map(len, self.context)))
        start, context = self.cursor.copy(), self._context_tokens(_TOKENS_A_SYLLABLE * len(words.syllables))
        trunk = context + self._advance([self.tokenizer.id(Kind.SEQ)], start, around)
        trunk += self._advance(
            self.tokenizer.bar_tokens(constraints.window.earliest, start, self.meters), start, around
        )
        given = self.tokenizer.encode_line(Line([*opening]), start.copy(), self.meters)[1:]
        mask, known = TokenMask(self.tokenizer, constraints, start.syllable), len(self.cache)

        tokens, positions, align = trunk[known:], list(range(known, len(trunk))), self.tokenizer.id(Kind.ALIGN)
        owners, finished, passed = [EVERYONE] * len(tokens), list[_Branch](), list[Token]()
        asking, choices = list[_Branch](), list[Choice]()

        def grow(branch: _Branch) -> list[int]:
            """Queue a branch's last id and the forced ones after it. Return the ids that it may then draw."""
            cursor, ids, bits = branch.cursor, branch.ids, sum(branch.members)
            while True:
                if ids:
                    self.tokenizer.advance(cursor, ids[-1])
                    if mask.done(cursor):
                        finished.append(branch)
                        return []
                    tokens.append(self._token(ids[-1], cursor, around))
                    positions.append(len(trunk) + len(ids) - 1)
                    owners.append(bits)
                forced = rhythm.ids if rhythm and cursor.kind is not Kind.BEAT else given
                allowed = forced[len(ids) : len(ids) + 1] or mask.allowed(cursor)
                asking.append(branch)
                choices.append((len(tokens) - 1, allowed, len(branch.members) * (len(allowed) > 1)))
                if len(allowed) > 1:
                    return allowed
                ids.append(allowed[0])

        branches = [_Branch([1 << member for member in range(count)], start.copy(), [])]
        while True:
            for branch in branches:
                allowed = grow(branch)
                if branch.cursor.kind is Kind.DURATION and align in allowed:
                    guess, first = _Branch(branch.members, branch.cursor.copy(), [*branch.ids, align]), len(tokens)
                    grow(guess)
                    branch.guess = guess, slice(len(self.cache) + first, len(self.cache) + len(tokens))
            if not choices:
                break
            answers = yield DecodeRequest(self.cache, owners, self._inputs(tokens, positions), choices, self.rng)
            for branch, (mask_penalty, drawn) in zip(asking, answers, strict=True):
                branch.mask_penalty += mask_penalty
                branch.drawn = drawn
            branches = [new for branch in branches for new in branch.split(self.cache)]
            passed += tokens
            tokens, positions, owners, asking, choices = [], [], [], [], []
        self._passed = passed[len(context) - known :]
        finished = sorted((branch for branch in finished if branch.members), key=lambda x: x.members)
        self._found = [self._hypothesis(words, branch, start) for branch in finished]
        return self._found

    def score_next(
        self, found: Sequence[Hypothesis], around: Surroundings, following: Line, ahead: Surroundings
    ) -> Job[list[float]]:
        """Return the loss in nats of the line that is to follow each candidate just sampled. They share a rhythm."""
        tokens, positions, owners, choices = list[Token](), list[int](), list[int](), list[Choice]()
        for candidate in found:
            cursor, known = candidate.cursor.copy(), np.count_nonzero(self.cache.owners & candidate.owner)
            last = self._token(candidate.ids[-1], cursor, around)
            then = self._read(following, cursor, replace(ahead, echo=candidate.line, relation=Relation.ONE_BACK))
            choices += [(len(tokens) + place, [token[0]], 0) for place, token in enumerate(then[1:], 1)]
            tokens += [last, *then[:-1]]
            positions += range(known, known + len(then))
            owners += [candidate.owner] * len(then)
        answers = yield DecodeRequest(self.cache, owners, self._inputs(tokens, positions), choices, self.rng)
        self._passed += tokens
        return np.reshape([nats for nats, _ in answers], (len(found), -1)).sum(1).tolist()

    def _hypothesis(self, words: Line, branch: _Branch, start: Cursor) -> Hypothesis:
        cursor = replace(start, kind=Kind.PAD)
        sung = self.tokenizer.decode_lines([self.tokenizer.id(Kind.SEQ), *branch.ids], cursor).syllables
        syllables = [replace(word, notes=slot.notes) for word, slot in zip(words.syllables, sung, strict=True)]
        line = replace(words, syllables=syllables)
        return Hypothesis(line, branch.ids, branch.mask_penalty, branch.members[0], branch.cursor)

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
        table = np.fromiter(chain.from_iterable(tokens), np.int64).reshape(len(tokens), -1)
        syllables = table[:, 1]
        conditions = self.conditions.of_tokens(syllables, table[:, 2:])
        conditions[:, self.hidden] = ABSENT
        return np.concatenate(
            [table[:, :1], np.array(positions)[:, None], self.lines_and_slots[syllables], conditions], 1
        )
