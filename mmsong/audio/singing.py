"""Turn speech into song: start each vowel on its note, sustain only its middle, and replace the pitch.

Consonants keep their spoken length and come before the beat, as a singer's do. They shrink only where a note is too
short for them, after it has borrowed a little time from its neighbours.
Times are in vocoder frames unless a name says otherwise.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mmsong.audio import vocoder
from mmsong.audio.clock import seconds
from mmsong.audio.speaker import Phones, Samples, Speaker, Speech
from mmsong.audio.vocoder import FRAME, HOP, Analysis, Curve
from mmsong.song import Song

_THREADS = min(os.cpu_count() or 1, 4)
_AHEAD = 48
"""The phrases that may wait to be sung. Each holds about a megabyte."""
_BREATH = 0.2 / FRAME
"""The shortest rest between words that is heard as one. Shorter ones are sung through, as in played MIDI."""
_LONGEST_PHRASE = 24  # Syllables.
_CONSONANT_SHARES = (0.2 / FRAME, 0.3 / FRAME), (0.72, 0.58)
"""Two times between syllables, and the most of each that consonants may take. A held note must keep its pitch."""
_BORROWED = 0.022 / FRAME
"""The most that a crowded syllable takes from each neighbour that has more room."""
_LATEST_START = 0.035 / FRAME
"""How late a vowel may come when the song starts on it, and its consonants cannot come before the beat."""
_SEARCH = round(0.045 / FRAME)
"""How far from the speaker's own estimate the edge of a vowel is sought."""
_EDGE = 9  # A vowel lasts while it is within this many decibels of its peak.
_HOLD_REACH = 0.3
"""How far, as a share of the vowel, the sustained frame may stray to find formants that are steadier."""
_LEVEL = 0.1  # The root mean square of a vowel.
_GLIDE, _ANTICIPATION = 0.018 / FRAME, 0.025 / FRAME
_VIBRATO_HERTZ, _VIBRATO_CENTS, _VIBRATO_DELAY = 5.4, 22, 0.3 / FRAME


@dataclass(frozen=True, slots=True)
class _Phrase:
    """Syllables that are sung in one breath. `notes` has a row for each note: start, end, pitch and velocity.

    `firsts` is the row of each syllable's first note.
    """

    phones: Sequence[Phones]
    notes: Curve
    firsts: NDArray[np.int_]


@dataclass(frozen=True, slots=True)
class _Spoken:
    """A phrase as speech. `vowels` has a row for each syllable: its vowel's start, held frame and end."""

    speech: Analysis
    vowels: NDArray[np.int_]
    start: int
    end: int


def sing(song: Song, speaker: Speaker) -> Samples:
    """Return the melody sung to its words. A tune that lies outside the speaker's range is moved by octaves."""
    with begin(song, speaker) as finish:
        return finish()


@contextmanager
def begin(song: Song, speaker: Speaker) -> Iterator[Callable[[], Samples]]:
    """Start to sing on other threads, and yield the function that finishes it and returns what `sing` does."""
    phrases, pool = list(_phrases(song, speaker)), ThreadPoolExecutor(_THREADS)

    @lru_cache(_AHEAD)  # A chorus is spoken once.
    def say(phones: tuple[Phones, ...], lengths: tuple[float, ...]) -> Future[_Spoken]:
        return pool.submit(_speak, phones, lengths, speaker)

    said = (say(*_script(phrase)) for phrase in phrases)
    ahead = deque(islice(said, _AHEAD))

    def in_order() -> Iterator[_Spoken]:
        while ahead:
            ahead.extend(islice(said, 1))
            yield ahead.popleft().result()

    try:
        yield lambda: _join(phrases, in_order(), pool)
    finally:
        pool.shutdown(cancel_futures=True)


def _join(phrases: list[_Phrase], speech: Iterator[_Spoken], pool: Executor) -> Samples:
    """Sing each phrase from its speech, and leave room for the first consonants of the next."""
    samples = np.zeros(round(phrases[-1].notes[-1, 1] + 0.3 / FRAME) * HOP, np.float32)
    spoken, start, sung = next(speech), 0.0, deque[Future[tuple[int, Samples]]]()
    for phrase, following in zip(phrases, [*phrases[1:], None], strict=True):
        limit, upcoming = np.inf, spoken
        if following is not None:
            upcoming = next(speech)
            room = following.notes[0, 0] - phrase.notes[phrase.firsts[-1], 0]
            limit = following.notes[0, 0] - min(upcoming.vowels[0, 0] - upcoming.start, 0.35 * room)
        sung.append(pool.submit(_sing_phrase, phrase, spoken, start, limit))
        spoken, start = upcoming, limit
        while len(sung) > (_AHEAD if following else 0):
            first, sound = sung.popleft().result()
            target = samples[first * HOP : first * HOP + len(sound)]
            target += sound[: len(target)]
    return samples


def octave_shift(song: Song, speaker: Speaker) -> int:
    """Return the fewest semitones, in whole octaves, that bring the tune's median pitch into the speaker's range."""
    median = round(float(np.median([note.pitch for note in song.notes])))
    return min((shift for shift in range(-120, 121, 12) if median + shift in speaker.pitches), key=abs)


def _phrases(song: Song, speaker: Speaker) -> Iterator[_Phrase]:
    """Cut each line at its rests. A long run without one is cut at a word's end."""
    shift = octave_shift(song, speaker)
    for line in filter(lambda line: line.syllables, song.lines):
        phones = speaker.pronounce(line)
        times = seconds(song, [(note.onset, note.end) for note in line.notes]) / FRAME
        notes = np.column_stack([times, [(note.pitch + shift, note.velocity) for note in line.notes]])
        firsts = np.cumsum([0, *(len(syllable.notes) for syllable in phones)])
        cuts = [0]
        for index in range(1, len(phones)):
            rest, patience = (
                notes[firsts[index], 0] - notes[firsts[index] - 1, 1],
                1 if phones[index - 1].word_end else 2,
            )
            if rest >= patience * _BREATH or index - cuts[-1] >= patience * _LONGEST_PHRASE:
                cuts.append(index)
        for a, b in pairwise([*cuts, len(phones)]):
            yield _Phrase(phones[a:b], notes[firsts[a] : firsts[b]], firsts[a:b] - firsts[a])


def _script(phrase: _Phrase) -> tuple[tuple[Phones, ...], tuple[float, ...]]:
    """Return what a speaker needs of a phrase, wherever it stands in the song: its sounds, and the seconds of each."""
    lengths = np.diff(phrase.notes[phrase.firsts, 0], append=phrase.notes[-1, 1]) * FRAME
    return tuple(replace(phones, notes=()) for phones in phrase.phones), tuple(lengths.round(9).tolist())


def _speak(phones: Sequence[Phones], lengths: Sequence[float], speaker: Speaker) -> _Spoken:
    speech = speaker.speak(phones, lengths)
    analysis = vocoder.analyse(speech.samples)
    vowels = _find_vowels(speech, analysis)
    audible = np.flatnonzero(analysis.power >= 3e-4 * analysis.power.max())
    start, end = min(audible[0] - 2, vowels[0, 0] - 1), max(audible[-1] + 2, vowels[-1, 2] + 1)
    return _Spoken(analysis, vowels, max(start, 0), min(end, len(analysis.power) - 1))


def _find_vowels(speech: Speech, analysis: Analysis) -> NDArray[np.int_]:
    """Find each vowel in the sound, since a speaker's own timings can be 50 ms out."""
    sonority = ndimage.uniform_filter1d(analysis.sonority - 15 * (1 - analysis.voiced) - 6 * analysis.hissing, 3)
    formants = ndimage.gaussian_filter1d(analysis.envelope[:, 10:160], 2, axis=0, order=1)
    change = formants.std(axis=1) + 0.01
    guesses = np.rint(speech.vowels / FRAME).astype(int).clip(0, len(sonority) - 1)
    middles = (guesses[:-1, 1] + guesses[1:, 0]) // 2 - _SEARCH // 3
    borders = [0, *middles, len(sonority) - 1]
    rows = []
    for (start, stop), (low, high), hold, soft in zip(
        guesses, pairwise(borders), speech.holds, speech.soft, strict=True
    ):
        low, high = max(low, start - _SEARCH, 0), min(high, stop + _SEARCH // 2)
        frames = np.arange(low, max(high, low + 1))
        middle = start + 0.35 * (stop - start)
        peak = frames[(sonority[frames] - 6 * ((frames - middle) / max(stop - start, 1)) ** 2).argmax()]
        weak = frames[sonority[frames] < sonority[peak] - _EDGE]
        start, stop = max(weak[weak < peak], default=low - 1) + 1, min(weak[weak > peak], default=frames[-1] + 1) - 1
        if soft:  # Loudness does not show where this vowel starts, but the formants move fastest there.
            start += change[start : start + (stop - start) // 3 + 1].argmax()
        inside = np.arange(start, stop + 1)
        astray = ((inside - start) / max(stop - start, 1) - hold) / _HOLD_REACH
        rows.append((start, inside[(np.log(change[inside]) + astray**2).argmin()], stop))
    return np.array(rows)


def _sing_phrase(phrase: _Phrase, spoken: _Spoken, earliest: float, latest: float) -> tuple[int, Samples]:
    """Return the frame at which a phrase starts to sound, and its samples. It keeps between the two limits."""
    sung, said = _time_map(phrase, spoken, earliest, latest)
    frames = np.arange(int(sung[0]), int(sung[-1]) + 2)
    source = np.interp(frames, sung, said)
    starts, holds, ends = spoken.vowels.T
    in_vowel = np.zeros(len(spoken.speech.power))
    gains = np.zeros(len(starts))
    for index, (start, hold, end) in enumerate(spoken.vowels):
        in_vowel[(start + hold) // 2 : (hold + end) // 2 + 2] = 1
        loudness = _LEVEL * (0.5 + phrase.notes[phrase.firsts[index], 3] / 160)
        gains[index] = loudness / np.sqrt(spoken.speech.power[hold])
    # Speech lets weak syllables and the end of a phrase fade. A singer does not, but consonants must not leap out.
    between = np.minimum(gains, 1.5 * np.median(gains))
    gain = np.interp(
        source,
        np.column_stack([starts - 1, holds, ends + 1]).ravel(),
        np.column_stack([between, gains, between]).ravel(),
    )
    ceiling = 1.25 * np.interp(source, holds, gains * np.sqrt(spoken.speech.power[holds]))
    gain = np.minimum(gain, ceiling / np.sqrt(np.interp(source, np.arange(len(in_vowel)), spoken.speech.power)))
    gain *= _sounding(phrase, frames) * np.clip((sung[-1] - frames) / 3, 0, 1) * np.clip(frames - frames[0], 0, 1)
    held = np.interp(source, np.arange(len(in_vowel)), in_vowel)
    gain = ndimage.uniform_filter1d(gain, 3)
    return frames[0], vocoder.synthesise(spoken.speech, source, _pitch(phrase, frames), gain, held)


def _time_map(phrase: _Phrase, spoken: _Spoken, earliest: float, latest: float) -> tuple[Curve, Curve]:
    """Return matching times in the song and in the speech. Between them time runs evenly."""
    onsets, (starts, _, ends) = phrase.notes[phrase.firsts, 0], spoken.vowels.T
    lead, tail = starts[0] - spoken.start, spoken.end - ends[-1]
    stop = min(latest, phrase.notes[-1, 1] + min(tail, _BREATH) / 2)
    edges = np.append(onsets, stop)
    pace = np.diff(edges) / np.maximum(np.diff(starts, append=spoken.end), 1)
    crowding = np.clip(2.5 * (1 - pace), 0, 1)
    shortest = np.minimum(np.diff(edges), np.diff(onsets, prepend=earliest)).clip(0)
    edges[:-1] -= np.minimum(_BORROWED, shortest / 3) * np.diff(crowding, prepend=0)
    if not earliest:
        edges[0] = max(edges[0], min(lead, _LATEST_START, (edges[0] + edges[1]) / 2))
    knots = [(max(earliest, edges[0] - lead), spoken.start)]
    consonants = np.append(starts[1:], spoken.end) - ends
    for (start, hold, end), (onset, following), length in zip(spoken.vowels, pairwise(edges), consonants, strict=True):
        room = following - onset
        # On a short note the vowel and the consonants both give way, the vowel more.
        squeezed = length * min(1, room / max(length + 0.45 * (end - start), 1))
        sung = room - min(squeezed, room * float(np.interp(room, *_CONSONANT_SHARES)))
        stretch = min(1.5, sung / max(end - start, 1))
        reach = min(1, hold - start, end - hold)
        knots += [
            (onset, start),
            (onset + stretch * (hold - reach - start), hold - reach),
            (onset + sung - stretch * (end - hold - reach), hold + reach),
            (onset + sung, end),
        ]
    sung_times, said_times = np.array([*knots, (stop, spoken.end)]).T
    return sung_times, said_times


def _pitch(phrase: _Phrase, frames: NDArray[np.int_]) -> Curve:
    """Return the pitch in hertz. It glides into each note just before the beat, and a held note gains vibrato."""
    starts, _, pitches, _ = phrase.notes.T
    note = np.maximum(np.searchsorted(starts, frames + _ANTICIPATION, "right") - 1, 0)
    depth = np.clip((frames - starts[note]) / _VIBRATO_DELAY - 1, 0, 1) * _VIBRATO_CENTS / 100
    vibrato = depth * np.sin(2 * np.pi * _VIBRATO_HERTZ * FRAME * (frames - starts[note]))
    semitones = ndimage.gaussian_filter1d(pitches[note] + vibrato, _GLIDE, mode="nearest")
    return 440 * 2 ** ((semitones.clip(24, 96) - 69) / 12)


def _sounding(phrase: _Phrase, frames: NDArray[np.int_]) -> Curve:
    """Return 0 in the rests inside a melisma, and 1 elsewhere."""
    sounding = np.ones(len(frames))
    for index, (before, after) in enumerate(pairwise(phrase.notes), 1):
        if index not in phrase.firsts and after[0] - before[1] >= _BREATH:
            sounding[(before[1] < frames) & (frames < after[0])] = 0
    return ndimage.uniform_filter1d(sounding, 7)
