"""Measures how likely the melody model finds a given melody for some words."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import torch

from mmsong.melody import inputs
from mmsong.melody.conditions import UNKNOWN_FROM_LYRICS
from mmsong.melody.network import MelodyNetwork
from mmsong.song import Song

_WINDOWS_A_BATCH, _STYLE_LINES = 16, 8


@torch.inference_mode()
def line_losses(
    model: MelodyNetwork, songs: Sequence[Song], hidden: Collection[str] = UNKNOWN_FROM_LYRICS
) -> list[np.ndarray]:
    """Return an array (lines, 2) for each song: each line's loss in nats given the lines before, and its tokens.

    The model is not told the `hidden` conditions or groups. By default, those are all that would give the melody away.
    """
    vocabulary = model.vocabulary()
    windows = [window for song in songs for window in inputs.examples(song, model.config, vocabulary, hidden)]
    rows = [np.zeros((0, 2))]
    for start in range(0, len(windows), _WINDOWS_A_BATCH):
        batch = model.collate(windows[start : start + _WINDOWS_A_BATCH])
        batch = {key: value.to(model.device) if torch.is_tensor(value) else value for key, value in batch.items()}
        labels, lines = batch.pop("labels"), batch["lines"].cpu().numpy()
        losses = model.token_losses(model(**batch).logits, labels).cpu().numpy()
        rows.append(np.stack([np.bincount(lines, losses), np.bincount(lines)], 1))
    return np.split(np.vstack(rows), np.cumsum([len(song.lines) for song in songs]))[:-1]


def likeliest_style(model: MelodyNetwork, song: Song) -> str | None:
    """Return the style in which the model finds a song's last lines likeliest, or None if it knows no style."""
    styles, passage = model.config.styles, replace(song, lines=song.lines[-_STYLE_LINES:])
    losses = [rows[:, 0].sum() for rows in line_losses(model, [replace(passage, style=style) for style in styles])]
    return styles[int(np.argmin(losses))] if styles else None
