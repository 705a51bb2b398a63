"""The decoder at work on one take: it remembers the lines so far, and samples candidates for the next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmsong.melody.backend import EVERYONE, Cache, DecodeRequest, Job
from mmsong.melody.choosing import Choice
from mmsong.melody.conditions import clock
from mmsong.melody.constraints import Limits, Mask
from mmsong.melody.inputs import SyllableConditions
from mmsong.melody.model import MelodyModel
from mmsong.song import Line, Meter, Syllable
from mmsong.tokenizers.remi_grammar import Cursor, Kind

_TOKENS_A_SYLLABLE = 5

Token = tuple[int, ...]
"""A token's id, its syllable, and its `clock`."""


@dataclass(frozen=True)
class Candidate:
    """A line's notes, and the ids that were drawn for them.

    `strain` is how hard the mask had to push, in nats: 0 if it forbade nothing that the model wanted.
    """

    line: Line
    ids: list[int]
    strain: float


@dataclass(slots=True)
class _Branch:
    """The candidates that have drawn the same ids so far, by their numbers."""

    members: list[int]
    cursor: Cursor
    ids: list[int]
    strain: float

    def split(self, drawn: list[int]) -> list["_Branch"]:
        """The branches after each member has drawn an id. Their cursors have yet to pass it."""
        if len(set(drawn)) == 1:
            self.ids.append(drawn[0])
            return [self]
        groups: dict[int, list[int]] = {}
        for member, token in zip(self.members, drawn, strict=True):
            groups.setdefault(token, []).append(member)
        return [_Branch(group, self.cursor.copy(), [*self.ids, token], self.strain) for token, group in groups.items()]


class Decoder:
    """Lines have a tick a step, and the model's own pitch. The context slides, so a song may be of any length."""

    def __init__(
        self, model: MelodyModel, script: SyllableConditions, meters: Sequence[Meter], rng: np.random.Generator
    ) -> None:
        self.model, self.tokenizer, self.script, self.meters = model, model.tokenizer, script, meters
        self.cursor = self.tokenizer.cursor(meters[0])
        self.context: list[list[Token]] = []  # the lines that the model still hears
        self.cache, self.rng = Cache(model), rng
        self.homes = np.column_stack([script.lines, script.slots])

    def accept(self, line: Line) -> None:
        """Make a line the song's next."""
        walker = self.cursor.copy()
        self.context.append(self._walk(self.tokenizer.encode_line(line, self.cursor, self.meters), walker))

    def sample(self, words: Line, limits: Limits, count: int, rhythm: Candidate | None = None) -> Job[list[Candidate]]:
        """The different settings of the next line among `count` draws. With `rhythm`, only their pitches are drawn.

        Tokens that the mask or the rhythm forces are read along with the one drawn before them, in the same pass.
        """
        start, heard = self.cursor.copy(), self._heard(_TOKENS_A_SYLLABLE * len(words.syllables))
        trunk = heard + self._walk([self.tokenizer.id(Kind.SEQ)], start)
        trunk += self._walk(self.tokenizer.bar_tokens(limits.earliest, start, self.meters), start)
        mask, known = Mask(self.tokenizer, limits, start.syllable), len(self.cache)

        tokens, positions = trunk[known:], list(range(known, len(trunk)))
        owners, finished = [EVERYONE] * len(tokens), list[_Branch]()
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
                        tokens.append(self._token(ids[-1], cursor))
                        positions.append(len(trunk) + len(ids) - 1)
                        owners.append(bits)
                    allowed = (
                        [rhythm.ids[len(ids)]] if rhythm and cursor.kind is not Kind.BEAT else mask.allowed(cursor)
                    )
                    asking.append(branch)
                    choices.append((len(tokens) - 1, allowed, len(branch.members) * (len(allowed) > 1)))
                    if len(allowed) > 1:
                        break
                    ids.append(allowed[0])
            if not choices:
                break
            answers = yield DecodeRequest(self.cache, owners, self._inputs(tokens, positions), choices, self.rng)
            branches, tokens, positions, owners = [], [], [], []
            for branch, (strain, drawn) in zip(asking, answers, strict=True):
                branch.strain += strain
                if drawn:
                    branches += branch.split(drawn)
        self.cache.cut(len(heard))
        return [self._candidate(words, branch, start) for branch in sorted(finished, key=lambda x: x.members)]

    def _candidate(self, words: Line, branch: _Branch, start: Cursor) -> Candidate:
        cursor = replace(start, kind=Kind.PAD)
        sung = self.tokenizer.decode_lines([self.tokenizer.id(Kind.SEQ), *branch.ids], cursor).syllables
        syllables = [
            Syllable(word.text, word.word_end, slot.notes, word.reading)
            for word, slot in zip(words.syllables, sung, strict=True)
        ]
        return Candidate(replace(words, syllables=syllables), branch.ids, branch.strain)

    def _token(self, token: int, cursor: Cursor) -> Token:
        return token, self.script.place(cursor), *clock(cursor)

    def _walk(self, ids: Iterable[int], cursor: Cursor) -> list[Token]:
        """Move a cursor past tokens."""
        tokens = []
        for token in ids:
            self.tokenizer.advance(cursor, token)
            tokens.append(self._token(token, cursor))
        return tokens

    def _heard(self, room: int) -> list[Token]:
        """The lines so far. When they leave no `room`, the context starts again from the latest few."""
        limit = self.model.config.max_tokens - room
        if sum(map(len, self.context)) > limit:
            self.cache.cut(0)
            while self.context and sum(map(len, self.context)) > 0.7 * limit:
                del self.context[0]
        return [token for line in self.context for token in line]

    def _inputs(self, tokens: list[Token], positions: list[int]) -> np.ndarray:
        table = np.array(tokens)
        places = table[:, 1]
        conditions = self.script.conditions(places, table[:, 2:])
        return np.concatenate([table[:, :1], np.array(positions)[:, None], self.homes[places], conditions], 1)
