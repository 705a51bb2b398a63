"""A *cue* says what is about to be sung. It costs no positions, so every line of a song of any length has its notes.

Shapes: S slots, C cues.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mmsong.lyrics.inputs import AROUND, MAX_LEFT
from mmsong.lyrics.music import FEATURES

CLASSES = 128
"""Tokens fall into this many classes, by the syllables, stress and tone of their words."""
_HIDDEN, _STATE = 256, 8
_GAIN = 4.0
"""The biases start at zero and must reach several nats in a short run."""


class MelodyConditioner(nn.Module):
    """From the slots around the next one and the count of those left, to two things for each cue.

    One is added to the language model's input. The other is a bias on the logits of each class of tokens.
    """

    def __init__(self, state_width: int | None, lm_width: int) -> None:
        super().__init__()
        self.left = nn.Embedding(MAX_LEFT + 1, _HIDDEN)
        if state_width:
            self.state = nn.Linear(state_width, _STATE)
            self.music = nn.Linear(len(AROUND) * (FEATURES + _STATE), _HIDDEN, bias=False)
        self.mix = nn.Linear(_HIDDEN, _HIDDEN)
        self.input = nn.Linear(_HIDDEN, lm_width, bias=False)
        self.output = nn.Linear(_HIDDEN, CLASSES, bias=False)

    def start(self) -> None:
        """Set the weights for training. The cues then change nothing."""
        for layer in self.children():
            layer.reset_parameters()  # type: ignore[operator]
        if hasattr(self, "music"):
            nn.init.normal_(self.music.weight, std=0.15)
        nn.init.zeros_(self.input.weight)
        nn.init.zeros_(self.output.weight)

    def forward(self, slots: Tensor, around: Tensor, left: Tensor) -> Tensor:
        """(1 + C, width + `CLASSES`) for the output of `inputs.describe`. The first row is zero, for the prompt."""
        hidden = self.left(left)
        if len(slots) and hasattr(self, "music"):
            states = self.state(functional.dropout(slots[:, FEATURES:], 0.3, self.training))
            table = functional.pad(torch.cat([slots[:, :FEATURES], states / 2], 1), (0, 0, 1, 0))
            hidden = hidden + self.music(table[around].flatten(1))
        hidden = functional.gelu(hidden)
        hidden = (hidden + functional.gelu(self.mix(hidden))) * _HIDDEN**-0.5
        return functional.pad(torch.cat([self.input(hidden), _GAIN * self.output(hidden)], 1), (0, 0, 1, 0))
