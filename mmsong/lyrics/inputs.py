"""What the lyric model reads. Training, scoring and writing all build their inputs here.

A text is a prompt and then lines, each led by a line break. The cue at a position depends only on the line's tune and
on how many syllables the line's text has up to that position, so it gives nothing away about the next token.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mmsong.lyrics.music import Floats, Phrase
from mmsong.lyrics.text import Words

IGNORED = -100
MAX_LEFT = 16
"""Counts of syllables left are not told apart above this."""
AROUND = (-1, 0, 1, 2, 3)
"""The slots that a cue describes, counted from the next to be sung."""


@dataclass(frozen=True)
class Passage:
    """A prompt and consecutive lines, after the MLG report's `prefix` if there is one.

    The loss leaves out the first `given` lines. Each of the `hinted` lines is led by a line that names its last word.
    """

    prompt: list[int]
    lines: list[Words]
    phrases: list[Phrase]
    prefix: Floats | None = None
    given: int = 0
    hinted: Collection[int] = ()

    def __len__(self) -> int:
        notes = 0 if self.prefix is None else len(self.prefix)
        return notes + len(self.prompt) + sum(len(line.ids) for line in self.lines) + 3 * len(self.hinted)


def context_starts(slots: Sequence[int], context: int) -> list[int]:
    """For each line, the first line that the model reads with it.

    The text grows until a line would take it past `context` syllables, and then keeps at most half of that.
    """
    starts, start = [], 0
    for index in range(len(slots)):
        if sum(slots[start : index + 1]) > context:
            while sum(slots[start:index]) > max(0, min(context // 2, context - slots[index])):
                start += 1
        starts.append(start)
    return starts


def describe(tunes: Sequence[Phrase]) -> dict[str, Tensor]:
    """Build the inputs of `MelodyConditioner`: a row for every count of sung syllables in each phrase."""
    vectors = [phrase.vectors for phrase in tunes if phrase.vectors is not None]
    around, left, first = [np.zeros((0, len(AROUND)), int)], [], 1
    for phrase in tunes:
        slots = np.arange(len(phrase) + 1)[:, None] + AROUND
        heard = 0 if phrase.vectors is None else len(phrase)
        around.append(np.where((slots >= 0) & (slots < heard), first + slots, 0))
        left += [min(count, MAX_LEFT) for count in range(len(phrase), -1, -1)]
        first += heard
    return {
        "slots": torch.from_numpy(np.vstack(vectors)).float() if vectors else torch.zeros(0, 0),
        "around": torch.from_numpy(np.vstack(around)),
        "left": torch.tensor(left, dtype=torch.long),
    }


def collate(passages: Sequence[Passage], row: int, hint: int = 0) -> dict[str, Tensor]:
    """The arguments of `LyricModel.forward`: passages end to end in rows, with a label on each token and line end.

    Passages share a row up to `row` positions. `hint` is the token that opens a hint.
    An id below 0 stands for the next of the `prefix` states.
    """
    rows: list[list[tuple[int, int, int, int]]] = [[]]
    first = 1
    for passage in passages:
        notes = 0 if passage.prefix is None else len(passage.prefix)
        items = [(token, 0, IGNORED) for token in [-1] * notes + passage.prompt]
        for index, (line, phrase) in enumerate(zip(passage.lines, passage.phrases, strict=True)):
            if index in passage.hinted:
                items += [(line.ids[0], first, IGNORED), (hint, 0, line.last), (line.last, 0, IGNORED)]
            labels = [*line.ids[1:], line.ids[0]] if index >= passage.given else [IGNORED] * len(line.ids)
            items += zip(line.ids, (first + min(sung, len(phrase)) for sung in line.sung), labels, strict=True)
            first += len(phrase) + 1
        if rows[-1] and len(rows[-1]) + len(items) > row:
            rows.append([])
        rows[-1] += [(position, *item) for position, item in enumerate(items)]
    table = pad_sequence([torch.tensor(items) for items in rows], True)
    positions, ids, cue_rows, targets = table.unbind(-1)
    padding = torch.arange(table.shape[1]) >= torch.tensor([len(items) for items in rows])[:, None]
    prefixes = [passage.prefix for passage in passages if passage.prefix is not None]
    return {
        "input_ids": ids,
        "positions": positions,
        "cue_rows": cue_rows,
        "labels": targets.masked_fill(padding, IGNORED),
        "prefix": torch.from_numpy(np.vstack(prefixes)).float() if prefixes else torch.zeros(0, 0),
        **describe([phrase for passage in passages for phrase in passage.phrases]),
    }
