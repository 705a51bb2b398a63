"""A source-filter vocoder: take speech apart, and rebuild it at other times and pitches.

Voiced sound is rebuilt from its spectral envelope, which is estimated as in Morise's CheapTrick (2015). Unvoiced sound
is copied from the speech, so that bursts and fricatives stay as crisp as they were spoken.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

from mmsong.audio.speaker import RATE, Samples

HOP = 128
FRAME = HOP / RATE
"""The seconds from one frame to the next."""

Curve = NDArray[np.float64]

_SIZE = 1024
_HERTZ = fft.rfftfreq(_SIZE, 1 / RATE)
_PERIODS = (RATE // 450, RATE // 70)  # In samples: the pitches that speech may have.
_WINDOW = np.hanning(2 * HOP + 1)[:-1].astype(np.float32)
_HISS = np.clip((_HERTZ - 2500) / 1500, 0, 1).astype(np.float32)
"""The part of the spectrum where a voiced fricative has its noise."""
_BREATH = (0.08 + 0.5 * np.clip((_HERTZ - 3500) / 6000, 0, 1)).astype(np.float32)
"""The amplitude of the noise in a vowel, relative to its harmonics."""


@dataclass(frozen=True, slots=True)
class Analysis:
    """Speech in frames.

    `envelope` is log amplitude by frame and frequency. `voiced` and `hissing` run from 0 to 1. `power` is the mean
    square of the samples, and `sonority` the decibels between 500 and 3,500 Hz, which peak in vowels.
    """

    samples: Samples
    envelope: Samples
    voiced: Curve
    hissing: Curve
    power: Curve
    sonority: Curve


def analyse(samples: Samples) -> Analysis:
    """Take speech apart, with a frame centred on every `HOP` samples."""
    frames = sliding_window_view(np.pad(samples, _SIZE // 2), _SIZE)[::HOP]
    periods, periodicity = _periods(frames)
    spectrum = _smooth_spectrum(frames, periods)
    low, middle, high = (
        spectrum[:, (a <= _HERTZ) & (b > _HERTZ)].sum(1) for a, b in ((0, 1000), (500, 3500), (3500, RATE))
    )
    total = spectrum.sum(1)
    voiced = ((periodicity > 0.6) & (low > 0.03 * total)) | ((periodicity > 0.3) & (low > 0.7 * total))
    voiced = ndimage.median_filter(voiced & (total > 3e-5 * total.max()), 5)
    quefrency = np.minimum(np.arange(_SIZE), _SIZE - np.arange(_SIZE)) / periods[:, None]
    lifter = np.sinc(quefrency) * (1.3 - 0.3 * np.cos(2 * np.pi * quefrency))
    envelope = fft.rfft(fft.irfft(np.log(spectrum) / 2) * lifter).real.astype(np.float32)
    hissing = np.clip((high / total - 0.1) / 0.15, 0, 1)
    return Analysis(samples, envelope, voiced.astype(float), hissing, 2 * total / _SIZE, 10 * np.log10(middle))


def _periods(frames: Samples) -> tuple[Curve, Curve]:
    """Return each frame's pitch period in samples, and its autocorrelation there (Boersma, 1993)."""
    window = np.hanning(_SIZE * 5 // 8).astype(np.float32)
    centres = frames[:, (_SIZE - len(window)) // 2 :][:, : len(window)]
    correlation = fft.irfft(np.abs(fft.rfft(centres * window, _SIZE)) ** 2 / (1 + (_HERTZ / 1500) ** 4))
    correlation = correlation[:, : _PERIODS[1]] / (correlation[:, :1] + 1e-12)
    correlation /= np.maximum(
        np.correlate(window, window, "full")[len(window) - 1 :][: _PERIODS[1]] / (window @ window), 0.4
    )
    lags = np.arange(*_PERIODS)
    periods = lags[(correlation[:, lags] - 0.1 * np.log2(lags)).argmax(1)]
    periodicity = correlation[np.arange(len(frames)), periods]
    clear = np.flatnonzero(periodicity > 0.7)
    if not len(clear):
        return np.full(len(frames), RATE / 200), periodicity
    return np.interp(np.arange(len(frames)), clear, ndimage.median_filter(periods[clear], 7)), periodicity


def _smooth_spectrum(frames: Samples, periods: Curve) -> Curve:
    """Return power spectra over three periods, averaged over two thirds of the gap between harmonics."""
    phase = np.clip((np.arange(_SIZE) - _SIZE // 2) / (1.5 * periods[:, None]), -1, 1)
    window = 1 + np.cos(np.pi * phase)
    power = np.abs(fft.rfft(frames * window / np.linalg.norm(window, axis=1, keepdims=True))) ** 2
    lags = np.minimum(np.arange(_SIZE), _SIZE - np.arange(_SIZE))
    smooth = fft.rfft(fft.irfft(power) * np.sinc(2 / 3 * lags / periods[:, None])).real
    fundamental = np.rint(_SIZE / periods).astype(int)[:, None]  # Below it the envelope is taken to be flat.
    return np.maximum(np.take_along_axis(smooth, np.maximum(np.arange(len(_HERTZ)), fundamental), axis=1), 1e-12)


def synthesise(speech: Analysis, source: Curve, hertz: Curve, gain: Curve, held: Curve) -> Samples:
    """Rebuild speech with frame `i` taken from frame `source[i]`, at pitch `hertz[i]`, and times `gain[i]`.

    Where `held` is 1 the sound is voiced, whatever the speech was. Frame `i` is centred on sample `i * HOP`.
    """

    def at(curve: Curve) -> Curve:
        return np.interp(source, np.arange(len(curve)), curve)

    below = np.minimum(source.astype(int), len(speech.envelope) - 2)
    share = (source - below).astype(np.float32)[:, None]
    envelope = speech.envelope[below] * (1 - share) + speech.envelope[below + 1] * share
    cepstrum = fft.irfft(envelope)[:, : _SIZE // 2]
    cepstrum[:, 1:] *= 2
    response = np.exp(fft.rfft(cepstrum, _SIZE))  # The minimum-phase filter that has this envelope.

    # High notes have few harmonics, which may miss the formants or fall on them. Either way they get the same power.
    harmonics = np.rint(hertz[:, None] * np.arange(1, 41) * _SIZE / RATE).astype(int).clip(max=_SIZE // 2)
    power = np.exp(2 * np.take_along_axis(envelope, harmonics, axis=1)).sum(1) * 2 * hertz / RATE
    level = ndimage.gaussian_filter1d(np.log(at(speech.power) / power).clip(-2, 2), 2)
    response *= np.exp(level / 2).astype(np.float32)[:, None]

    pulses = _pulses(np.interp(np.arange(len(source) * HOP) / HOP, np.arange(len(source)), hertz))
    noise = np.random.default_rng(0).standard_normal(len(pulses), np.float32)
    steps = np.arange(len(source)) * HOP
    rebuilt = (_spectra(pulses, steps) + _BREATH * _spectra(noise, steps)) * response
    voiced, hissing = np.maximum(at(speech.voiced), held), at(speech.hissing) * (1 - held)
    weight = (voiced[:, None] * (1 - hissing[:, None] * _HISS)).astype(np.float32)
    copied = _spectra(speech.samples, np.rint(source).astype(int) * HOP)
    pieces = fft.irfft((weight * rebuilt + (1 - weight) * copied) * gain.astype(np.float32)[:, None])
    total = np.zeros((len(source) + _SIZE // HOP, HOP), np.float32)
    for index, part in enumerate(np.split(pieces, _SIZE // HOP, axis=1)):
        total[index : index + len(source)] += part
    return total.ravel()[2 * HOP :]


def _pulses(hertz: Curve) -> Samples:
    """Return a pulse train of unit power, as the closed-form sum of the harmonics that do not alias."""
    phase = np.pi * ((np.cumsum(hertz) / RATE + 0.5) % 1 - 0.5)
    count = 2 * np.floor(0.48 * RATE / hertz.max()) + 1
    train = count * np.sinc(count * phase / np.pi) / np.sinc(phase / np.pi) - 1
    return (train * np.sqrt(hertz / RATE)).astype(np.float32)


def _spectra(samples: Samples, centres: NDArray[np.int_]) -> NDArray[np.complex64]:
    """Return the spectra of windows that add up to the signal, with room on both sides for a filter's response."""
    windows = sliding_window_view(np.pad(samples, (HOP, 2 * HOP)), 2 * HOP)[centres] * _WINDOW
    return fft.rfft(np.pad(windows, ((0, 0), (HOP, 0))), _SIZE)
