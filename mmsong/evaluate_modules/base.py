"""What the `evaluate` modules share. `evaluate` keeps its inputs in Arrow tables, so songs travel as JSON."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import datasets
import evaluate

from mmsong import formats
from mmsong.errors import MmsongError
from mmsong.metrics.ratio import Ratio
from mmsong.metrics.summary import pooled
from mmsong.song import Song, validate
from mmsong.song.serial import from_dict, to_dict

SongOrPath = Song | str | os.PathLike[str]


class SongMetric(evaluate.Metric, ABC):
    """A metric whose inputs are Songs or paths of files, and whose results are pooled over them."""

    inputs: ClassVar[tuple[str, ...]] = ("predictions",)

    @abstractmethod
    def measure(self, *songs: Song) -> dict[str, Ratio]:
        """Measure one example, whose songs come in the order of `inputs`."""

    def add_batch(self, **batch: Iterable[SongOrPath]) -> None:
        """Add songs to those that `compute` will measure."""
        for name, songs in batch.items():
            if isinstance(songs, str) or not isinstance(songs, Iterable):
                raise MmsongError(f"{name} must be a list of songs or paths. Put a single one in a list.")
        super().add_batch(**{name: [_encode(song) for song in songs] for name, songs in batch.items()})

    def add(self, **example: SongOrPath) -> None:
        """Add one `prediction`, with its `reference` if the metric needs one."""
        self.add_batch(**{f"{name.removesuffix('s')}s": [song] for name, song in example.items()})

    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description=type(self).__doc__,
            citation="",
            inputs_description=f"\n{' and '.join(self.inputs)}: lists of mmsong Songs, or of paths of song files.",
            features=datasets.Features({name: datasets.Value("string") for name in self.inputs}),
        )

    def _compute(self, **columns: list[str]) -> dict[str, float]:
        if unknown := columns.keys() - set(self.inputs):
            raise MmsongError(f"{self.name} does not take {min(unknown)}. Give only {' and '.join(self.inputs)}.")
        examples = zip(*(columns[name] for name in self.inputs), strict=True)
        totals = pooled(self.measure(*(from_dict(json.loads(song)) for song in songs)) for songs in examples)
        return {name: ratio.value for name, ratio in totals.items()}


def _encode(song: Any) -> str:
    if isinstance(song, str | os.PathLike):
        song = formats.read(song)
    if not isinstance(song, Song):
        raise MmsongError(f"an input is of type {type(song).__name__}. Give a Song, or the path of a song file.")
    validate(song)
    return json.dumps(to_dict(song))
