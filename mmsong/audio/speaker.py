"""What a language must provide to be sung: a speaker that says a phrase and tells where its vowels are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mmsong.song import Line, Note

RATE = 22050
"""The samples a second of the voice, spoken or sung."""

Samples = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Phones:
    """The sounds of one sung syllable in the speaker's own symbols, and the notes that its vowel is held over.

    `weak` marks a word that speech leaves unstressed, such as "and".
    """

    onset: str
    vowel: str
    coda: str
    word_end: bool
    notes: tuple[Note, ...]
    weak: bool = False


@dataclass(frozen=True, slots=True)
class Speech:
    """A spoken phrase. `vowels` has a row for each syllable: roughly when its vowel starts and ends, in seconds.

    `holds` says how far into each vowel, from 0 to 1, lies the sound that a singer sustains. `soft` marks the
    vowels that follow a consonant which is as loud as they are, such as l or w.
    """

    samples: Samples
    vowels: NDArray[np.float64]
    holds: Sequence[float]
    soft: Sequence[bool]


class Speaker(Protocol):
    """A text-to-speech voice. `pitches`, an octave or more of MIDI pitches, is where the middle of a tune suits it."""

    pitches: range

    def pronounce(self, line: Line) -> list[Phones]:
        """Return the sounds of a line. Together they hold every note of it, in order."""

    def speak(self, phrase: Sequence[Phones], seconds: Sequence[float]) -> Speech:
        """Say a phrase whose syllables will each be sung for so many `seconds`, as near that pace as stays clear.

        Several threads call it at once. The phones have no notes here.
        """
