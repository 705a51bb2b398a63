"""Finished songs as the model's inputs, for training and for scoring."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from mmsong.languages.base import Prosody
from mmsong.melody.conditions import ABSENT, TABLE, clock
from mmsong.melody.config import MelodyConfig
from mmsong.melody.inputs import SyllableConditions, make_script, normal_shift, shift_key, shift_line
from mmsong.melody.model import ANY_TIME, MelodyModel
from mmsong.metrics.attributes import line_attributes
from mmsong.song import Key, Song
from mmsong.tokenizers import octuple
from mmsong.tokenizers.remi_aligned import RemiAligned
from mmsong.tokenizers.remi_grammar import Kind

_MAX_READ = 128


@dataclass(frozen=True)
class Tune:
    """A song's melody in the model's own pitch and steps, and its tokens. Line i is `starts[i]` to `starts[i + 1]`."""

    song: Song
    shift: int
    tokens: np.ndarray
    starts: np.ndarray


@dataclass(frozen=True)
class Encoded:
    """A tune with its words: the script, each token's syllable and clock, and each line's lyric ids."""

    tune: Tune
    script: SyllableConditions
    places: np.ndarray
    clocks: np.ndarray
    pieces: list[list[int]]


@dataclass(frozen=True)
class Window:
    """Lines `first` up to `stop` of a song, read as one sequence, with the `hidden` conditions or groups left out."""

    encoded: Encoded
    first: int
    stop: int
    hidden: Collection[str] = ()


def centre_of(song: Song) -> float:
    """The melody's mean pitch."""
    return float(np.mean([note.pitch for note in song.notes]))


def make_tune(song: Song, config: MelodyConfig, shift: int | None = None) -> Tune:
    """A song's melody as the model sees it. `shift` overrules the move that `config.normalize` would make."""
    tokenizer = RemiAligned.preset(config.tokenizer)
    if shift is None:
        shift = normal_shift(song.key or Key(), centre_of(song)) if config.normalize else 0
    moved = replace(song, lines=[shift_line(line, shift) for line in song.lines])
    tokens = np.array(tokenizer.encode(moved))
    starts = np.flatnonzero(tokenizer.kinds[tokens] == Kind.SEQ)
    starts[-1] = len(tokens)
    return Tune(tokenizer.quantize(moved), shift, tokens, starts)


def line_keys(song: Song, shift: int) -> list[Key | None]:
    """The key at each line's last note, moved by `shift`."""
    keys = [[key for key in song.keys if key.onset <= line.notes[-1].onset] or song.keys[:1] for line in song.lines]
    return [shift_key(earlier[-1], shift) if earlier else None for earlier in keys]


def shifted(controls: np.ndarray, shift: int) -> np.ndarray:
    """Line attributes (lines, 12) after a transposition, which moves only the first, the mean pitch."""
    return controls + shift * (np.arange(controls.shape[1]) == 0)


def encode(
    song: Song, prosody: Sequence[Sequence[Prosody]], tune: Tune, model: MelodyModel, pieces: list[list[int]]
) -> Encoded:
    """Everything about a song that the model can be told, with the controls measured on its own melody."""
    controls, centre = shifted(line_attributes(song), tune.shift), centre_of(song) + tune.shift
    script = make_script(
        song, prosody, model.config, keys=line_keys(song, tune.shift), controls=controls, centre=centre
    )
    cursor = model.tokenizer.cursor(song.meters[0] if song.meters else None)
    places, clocks = [], []
    for token in tune.tokens.tolist():
        model.tokenizer.advance(cursor, token)
        places.append(script.place(cursor))
        clocks.append(clock(cursor))
    return Encoded(tune, script, np.array(places), np.array(clocks, dtype=np.int16), pieces)


def windows(encoded: Encoded, max_tokens: int) -> list[Window]:
    """A song cut between lines into windows of about equal length. A line longer than `max_tokens` stands alone."""
    starts = encoded.tune.starts
    target = starts[-1] / np.ceil(starts[-1] / (0.9 * max_tokens))
    cuts = [0]
    for line in range(1, len(starts) - 1):
        if starts[line] - starts[cuts[-1]] >= target or starts[line + 1] - starts[cuts[-1]] > max_tokens:
            cuts.append(line)
    return [Window(encoded, first, stop) for first, stop in zip(cuts, [*cuts[1:], len(starts) - 1], strict=True)]


def lyric_inputs(pieces: Sequence[Sequence[int]]) -> dict[str, torch.Tensor] | None:
    """The `lyrics` input for some lines, of which those without ids are left out."""
    rows = [row for row, ids in enumerate(pieces) if ids]
    if not rows:
        return None
    return {"ids": pad_sequence([torch.tensor(pieces[row]) for row in rows], True, -1), "rows": torch.tensor(rows)}


def melody_inputs(lines: Sequence[tuple[Tune, int] | None], model: MelodyModel) -> dict[str, torch.Tensor] | None:
    """The `melodies` input: for each line, the line of a tune whose features it takes, if any."""
    read = {row: _read(*line, model) for row, line in enumerate(lines) if line}
    if not read:
        return None
    pad = octuple.PAD if model.has_slots else model.tokenizer.id(Kind.PAD)
    return {
        "ids": pad_sequence([torch.as_tensor(ids) for ids, _ in read.values()], True, pad),
        "picks": torch.as_tensor(np.stack([picks for _, picks in read.values()])),
        "rows": torch.tensor(list(read)),
    }


def _read(tune: Tune, index: int, model: MelodyModel) -> tuple[np.ndarray, np.ndarray]:
    """A line's ids for the reader and, for each slot, where its syllable's first and last note lie among them."""
    if not model.has_slots:
        stop = min(tune.starts[index + 1], len(tune.tokens) - 2)
        return tune.tokens[tune.starts[index] : stop][:_MAX_READ], np.zeros(0, dtype=int)
    line, slots = tune.song.lines[index], model.config.feature_slots
    meter, position = tune.song.locate(line.notes[0].onset)
    alone = replace(tune.song, lines=[shift_line(line, ticks=position - line.notes[0].onset)])
    tuples = octuple.encode(replace(alone, meters=[replace(meter, onset=0)]))
    window = next(octuple.windows(tuples.values, _MAX_READ))
    bounds = np.cumsum([0, *(len(syllable.notes) for syllable in line.syllables)])
    syllables = (2 * np.arange(slots) + 1) * len(line.syllables) // (2 * slots)
    rows = tuples.melody[np.stack([bounds[syllables], bounds[syllables + 1] - 1], 1)]
    return window.ids, np.minimum(rows, window.stop - 1) + 1


def collate(batch: Sequence[Window], model: MelodyModel) -> dict[str, Any]:
    """Windows end to end, as the arguments of `MelodyModel.forward`."""
    columns: list[tuple[np.ndarray, ...]] = []
    pieces: list[list[int]] = []
    melodies: list[tuple[Tune, int] | None] = []
    for window in batch:
        encoded, tune, lines = window.encoded, window.encoded.tune, range(window.first, window.stop)
        span = slice(tune.starts[window.first], min(tune.starts[window.stop], len(tune.tokens) - 1))
        labels = tune.tokens[span.start + 1 : span.stop + 1]
        if not tune.song.meters:
            labels = np.where(np.isin(model.tokenizer.kinds[labels], (Kind.BAR, Kind.BEAT)), ANY_TIME, labels)
        places = encoded.places[span]
        conditions = encoded.script.conditions(places, encoded.clocks[span])
        conditions[:, [row.name in window.hidden or row.group in window.hidden for row in TABLE]] = ABSENT
        numbers = encoded.script.lines[places] - window.first + len(pieces)
        columns.append((tune.tokens[span], conditions, numbers, encoded.script.slots[places], labels))
        shown = [name for name in model.config.conditions if name not in window.hidden]
        pieces += [encoded.pieces[line] if "meaning" in shown else [] for line in lines]
        melodies += [(tune, line) if "features" in shown else None for line in lines]
    names = ("input_ids", "conditions", "lines", "slots", "labels")
    return {
        **{name: torch.as_tensor(np.concatenate(parts)).long() for name, *parts in zip(names, *columns, strict=True)},
        "lengths": [len(tokens) for tokens, *_ in columns],
        "lyrics": lyric_inputs(pieces),
        "melodies": melody_inputs(melodies, model),
    }
