"""Pitch and timing of a sung line, measured from its samples alone by code that the synthesis does not share."""

import re

import numpy as np
from scipy import signal

from mmsong.audio.speaker import Samples
from mmsong.languages.english.lexicon import is_vowel, pronounce
from mmsong.song import Song

HELD_SECONDS = 0.25
"""The shortest note that counts as held."""
ONSET_REACH = 0.15
"""How many seconds before or after its note a vowel's start is sought."""

_OBSTRUENTS = frozenset(["p", "t", "k", "b", "d", "ɡ", "f", "v", "θ", "ð", "s", "z", "ʃ", "t͡ʃ", "d͡ʒ"])
_SOFT = frozenset("mnh")


def cents_off(song: Song, samples: Samples, rate: int, semitones: int = 0) -> list[float]:
    """Return how far each held note is from its pitch moved by `semitones`, in cents; infinity if it has no pitch.

    A note's pitch is the median over 40 ms windows from a fifth of the way through it to three fifths.
    """
    errors, size = [], round(0.04 * rate)
    for note in song.notes:
        start, length = song.seconds(note.onset), song.seconds(note.end) - song.seconds(note.onset)
        if length >= HELD_SECONDS:
            times = np.arange(start + 0.2 * length, start + 0.6 * length, 0.02)
            windows = (samples[round(time * rate) - size // 2 :][:size] for time in times)
            found = [hertz for window in windows if (hertz := _hertz(window, rate))]
            wanted = 440 * 2 ** ((note.pitch + semitones - 69) / 12)
            errors.append(1200 * np.log2(np.median(found) / wanted) if 2 * len(found) > len(times) else np.inf)
    return errors


def _hertz(window: Samples, rate: int) -> float | None:
    """Return the pitch by McLeod and Wyvill's method (2005), or None if the sound has none."""
    energy = np.cumsum(window.astype(float) ** 2)
    lags = np.arange(1, len(window) // 2)
    products = signal.correlate(window, window)[len(window) - 1 + lags]
    clarity = 2 * products / (energy[-1 - lags] + energy[-1] - energy[lags - 1] + 1e-12)
    peaks = signal.find_peaks(clarity, height=max(0.6, 0.93 * clarity[np.argmax(clarity < 0) :].max()))[0]
    if not len(peaks):
        return None
    before, top, after = clarity[peaks[0] - 1 : peaks[0] + 2]
    return float(rate / (lags[peaks[0]] + (before - after) / (2 * (before - 2 * top + after))))


def vowel_delays(song: Song, samples: Samples, rate: int, *, soft: bool = False) -> list[float]:
    """Return the seconds by which vowels follow their notes, for words that open with a stop or fricative and a vowel.

    With `soft`, the words are those that open with m, n or h and a vowel, and those that open with a vowel after a
    rest. After l, r, w or another vowel, a vowel has no start that loudness shows. The start is taken to be the
    steepest rise in amplitude below 2,500 Hz, within `ONSET_REACH` of the note and nearer to it than to the syllables
    on either side. Sound under 250 Hz is left out, or with `soft` under 500 Hz, where m and n hum.
    """
    limits = (500 if soft else 250, 2500)
    band = signal.sosfiltfilt(signal.butter(4, limits, "bandpass", fs=rate, output="sos"), samples)
    rise = np.gradient(signal.sosfiltfilt(signal.butter(2, 20, fs=rate, output="sos"), np.abs(band)))
    onsets = [-np.inf, *(song.seconds(syllable.notes[0].onset) for syllable in song.syllables), np.inf]
    ends = [-np.inf, *(song.seconds(syllable.notes[-1].end) for syllable in song.syllables)]
    delays, index = [], 1
    for word in (word for line in song.lines for word in line.words):
        letters = re.sub("[^a-z']", "", "".join(syllable.text for syllable in word).lower()).strip("'")
        first, second = [*(pronounce(letters) if letters else []), "", ""][:2]
        before, onset, after = onsets[index - 1 : index + 2]
        rested = soft and is_vowel(first) and onset - ends[index - 1] >= 2 * ONSET_REACH
        if rested or (first in (_SOFT if soft else _OBSTRUENTS) and is_vowel(second)):
            start = round(rate * max(0, onset - ONSET_REACH, (before + onset) / 2))
            stop = round(rate * min(onset + ONSET_REACH, (onset + after) / 2))
            delays.append(float((start + rise[start : stop + 1].argmax()) / rate - onset))
        index += len(word)
    return delays
