"""Pre-training the shared encoder by MusicBERT's bar-level masking, on melodies with their accompaniment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from mmsong.encoder import EncoderConfig, MaskedMusicModel, MusicEncoder
from mmsong.errors import MmsongError
from mmsong.generation import SHIPPED
from mmsong.settings import build
from mmsong.tokenizers import octuple
from mmsong.training.examples import thinned
from mmsong.training.packing import evaluation_batches
from mmsong.training.recipe import Recipe
from mmsong.training.task import IGNORED, Example, Task

_SELECTED, _MASKED, _RANDOM = 0.15, 0.8, 0.1


@dataclass(frozen=True)
class Settings:
    """The recipe's `task` keys.

    `preset` is one of MusicBERT's sizes, which `model` keys then change. `notes` is a window's length. `transpose` and
    `bar_offset` are the most that a window is moved, in semitones either way and in bars. A song with accompaniment
    is seen whole with the weight `accompanied`, and as its melody alone with the weight 1 - `accompanied`.
    """

    preset: str = "small"
    notes: int = octuple.MAX_NOTES
    transpose: int = 0
    bar_offset: int = 255
    accompanied: float = 1.0


def load_encoder(source: str | None) -> MusicEncoder:
    """Load the encoder of a pre-training run; by default, the shipped one."""
    return MaskedMusicModel.from_pretrained(source or SHIPPED / "encoder").encoder


def mask(ids: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the masked inputs and the labels for a window's ids (tuples, 8).

    One draw for each bar, instrument and field serves all its notes, so that a neighbour cannot give the answer away.
    The start and the end tuple are each drawn whole.
    """
    _, group = np.unique(
        ids[:, octuple.BAR] * octuple.VOCABULARY_SIZE + ids[:, octuple.INSTRUMENT], return_inverse=True
    )
    draws = rng.random((group.max() + 1, ids.shape[1]))[group] / _SELECTED
    draws[[0, -1]] = draws[[0, -1], :1]
    noise = rng.integers(octuple.VOCABULARY_SIZE, size=ids.shape)
    noise[noise == octuple.PAD] = octuple.UNKNOWN  # A first id of PAD would hide the whole note.
    inputs = np.select([draws < _MASKED, draws < _MASKED + _RANDOM], [octuple.MASK, noise], ids)
    return inputs, np.where(draws < 1, ids, IGNORED)


class EncoderTask(Task[np.ndarray]):
    """An example is a window of Octuple values whose bars count from 0."""

    model: MaskedMusicModel

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.settings = build(Settings, recipe.task, "task.")
        self.config(EncoderConfig)
        self.model = MaskedMusicModel(EncoderConfig.preset(self.settings.preset, **recipe.model))
        if not 1 <= self.settings.notes <= self.model.config.max_positions - 2:
            raise MmsongError("task.notes must be from 1 to two less than model.max_positions.")
        self.train = self.store(self._examples("train"))
        self.validation = thinned(self.store(self._examples("validation")), 40_000)

    def _examples(self, split: str) -> Iterator[Example[np.ndarray]]:
        seen = set()
        for record in self.records(split):
            share = self.settings.accompanied if record.song.accompaniment else 1.0
            for song, weight in ((record.song, share), (replace(record.song, accompaniment=[]), 1 - share)):
                for window in octuple.windows(octuple.encode(song).values, self.settings.notes) if weight else ():
                    values = window.values
                    values[:, octuple.BAR] -= values[0, octuple.BAR]
                    mark = hash(values[:, [octuple.INSTRUMENT, octuple.PITCH]].tobytes())
                    if mark not in seen:
                        seen.add(mark)
                        yield Example(values, len(values) + 2, weight * self.recipe.data.corpora[record.corpus])

    def collate(self, contents: Sequence[np.ndarray], rng: np.random.Generator | None) -> dict[str, Any]:
        """Mask and pad windows. Evaluation masks each window in the same way every time."""
        pairs = [
            mask(_ids(values), np.random.default_rng(values.sum()))
            if rng is None
            else mask(self._moved(values, rng), rng)
            for values in contents
        ]
        return {
            "input_ids": pad_sequence([torch.as_tensor(ids) for ids, _ in pairs], True, octuple.PAD),
            "labels": pad_sequence([torch.as_tensor(labels) for _, labels in pairs], True, IGNORED),
        }

    def _moved(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        values, most = values.copy(), self.settings.transpose
        values[:, octuple.BAR] += rng.integers(min(self.settings.bar_offset, 255 - values[-1, octuple.BAR]) + 1)
        pitched = values[:, octuple.INSTRUMENT] != octuple.DRUMS
        values[pitched, octuple.PITCH] = np.clip(values[pitched, octuple.PITCH] + rng.integers(-most, most + 1), 0, 127)
        return _ids(values)

    def report(self) -> dict[str, Any]:
        """Return each field's accuracy on masked ids, beside that of always guessing the field's commonest id."""
        values = np.vstack([example.content for example in thinned(self.train, 1_000_000)]) + octuple.FIRST_IDS
        commonest = torch.tensor([np.bincount(column).argmax() for column in values.T])
        report = {}
        for split in ("validation", "test"):
            counts = torch.zeros(3, len(octuple.SIZES))
            for batch in evaluation_batches(self, thinned(self.store(self._examples(split)), 100_000)):
                labels, hidden = batch["labels"], batch["input_ids"] == octuple.MASK
                hidden &= labels > octuple.UNKNOWN
                guesses = labels.clone()
                guesses[labels != IGNORED] = self.model(**self.on_device(batch)).logits.argmax(-1).cpu()
                counts += (torch.stack([hidden, guesses == labels, commonest == labels]) & hidden).sum((1, 2))
            counts = torch.cat([counts.sum(1, keepdim=True), counts], 1)
            if counts[0, 0]:
                shares = (counts[1:] / counts[0].clamp(min=1)).T.tolist()
                report[split] = {"masked ids": int(counts[0, 0])} | {
                    name: {"model": round(model, 4), "commonest": round(floor, 4)}
                    for name, (model, floor) in zip(("all", *octuple.SIZES), shares, strict=True)
                }
        return report


def _ids(values: np.ndarray) -> np.ndarray:
    return next(octuple.windows(values, len(values))).ids
