"""A guide tone: the melody on a soft flute-like voice, with no words."""

import numpy as np
from numpy.typing import NDArray

from mmsong.audio.clock import seconds
from mmsong.audio.speaker import RATE
from mmsong.song import Song

_HARMONICS = (1.0, 0.35, 0.15, 0.06, 0.03)
_ATTACK, _RELEASE, _SLUR = 0.02, 0.06, 0.008  # seconds
_TAIL = 0.3
_LEVEL = 0.5


def play(song: Song) -> NDArray[np.int16]:
    """Return the melody as 16-bit samples. Each syllable is struck anew, and its further notes are slurred."""
    times = seconds(song, [tick for note in song.notes for tick in (note.onset, note.end)])
    samples = np.zeros(round((times[-1] + _TAIL) * RATE), np.int16)
    spans = iter(np.rint(times * RATE).astype(int).reshape(-1, 2))
    for syllable in song.syllables:
        for index, note in enumerate(syllable.notes, 1):
            start, stop = next(spans)
            attack = _ATTACK if index == 1 else _SLUR
            release = _RELEASE if index == len(syllable.notes) else _SLUR
            loudness = 32767 * _LEVEL * (0.5 + note.velocity / 254)
            for offset in range(start, stop, RATE):  # A second at a time, so that a long note needs no more memory.
                time = np.arange(offset - start, min(stop, offset + RATE) - start) / RATE
                envelope = _envelope(time, (stop - start) / RATE, attack, release)
                samples[offset : offset + len(time)] = loudness * envelope * _tone(time, note.pitch)
    return samples


def _tone(time: NDArray[np.float64], pitch: int) -> NDArray[np.float64]:
    """Return a wave from -1 to 1, with a slight vibrato that grows on a held note. No harmonic aliases."""
    hertz = 440 * 2 ** ((pitch - 69) / 12)
    vibrato = 0.004 * np.clip(time - 0.3, 0, 1) * np.sin(2 * np.pi * 5 * time) / (2 * np.pi * 5)
    tone = np.zeros_like(time)
    for number, weight in enumerate(_HARMONICS, 1):
        if number * hertz < RATE / 2:
            tone += weight * np.sin(2 * np.pi * number * hertz * (time + vibrato))
    return tone / sum(_HARMONICS)


def _envelope(time: NDArray[np.float64], length: float, attack: float, release: float) -> NDArray[np.float64]:
    """Return a gain that starts and ends at 0, so that no note clicks."""
    edge = np.minimum(time / min(attack, length / 3), (length - time) / min(release, length / 3))
    return np.sin(np.pi / 2 * np.minimum(edge, 1)) ** 2 * (0.75 + 0.25 * np.exp(-3 * time))
