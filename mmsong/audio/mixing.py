"""Balance the voice against its backing, and bring the result to a level that cannot clip."""

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from mmsong.audio import instruments, speaker
from mmsong.audio.speaker import Samples

_BACKING_DECIBELS = -4  # Its loudness relative to the voice's.
_ROOM_DECIBELS, _ROOM_SECONDS = -17, 1.1
_PEAK = 0.8
"""Of full scale. What is left is room for the overshoot of MP3 and Vorbis."""


def mix(voice: Samples, backing: Samples) -> Samples:
    """Return a mono voice at `speaker.RATE`, with a little room around it, over a stereo backing at its own rate."""
    room = signal.oaconvolve(voice[:, None], _room(), axes=0)
    room[: len(voice)] += voice[:, None]
    placed = signal.resample_poly(room, instruments.RATE, speaker.RATE)
    gain = 10 ** (_BACKING_DECIBELS / 20) * _loudness(voice) / max(_loudness(backing.ravel()), 1e-9)
    total = np.zeros((max(len(placed), len(backing)), 2), np.float32)
    np.multiply(backing, gain, out=total[: len(backing)])
    total[: len(placed)] += placed
    return total


def master(samples: Samples) -> NDArray[np.int16]:
    """Return 16-bit samples whose highest peak is just under full scale. The input is scaled in place."""
    samples *= 32767 * _PEAK / max(samples.max(), -samples.min(), 1e-9)
    return np.rint(samples, out=samples).astype(np.int16)


def _loudness(samples: Samples) -> float:
    """Return the root mean square of the blocks that sound, so that rests do not count."""
    blocks = samples[: len(samples) // 4096 * 4096].reshape(-1, 4096)
    power = np.einsum("ij,ij->i", blocks, blocks) / 4096
    return float(np.sqrt(power[power >= 0.1 * power.mean()].mean()))


def _room() -> Samples:
    """Return a stereo impulse response: dark noise that starts after 20 ms and falls by 60 decibels."""
    time = np.arange(round(_ROOM_SECONDS * speaker.RATE))[:, None] / speaker.RATE
    noise = signal.lfilter([1], [1, -0.5], np.random.default_rng(0).standard_normal((len(time), 2)), axis=0)
    response = noise * (time > 0.02) * 10 ** (-3 * time / _ROOM_SECONDS)
    return (response / np.linalg.norm(response, axis=0) * 10 ** (_ROOM_DECIBELS / 20)).astype(np.float32)
