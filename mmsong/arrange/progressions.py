"""Chord progressions as the user types them, and how they are laid over bars."""

import itertools
import math
import re
from collections.abc import Sequence

from mmsong.arrange.form import find_form
from mmsong.errors import MmsongError
from mmsong.song import Bar, Chord, Song
from mmsong.song.chords import NO_CHORD, parse_chord

Progression = Sequence[Sequence[str]]
"""The chord symbols of each bar. Several in one bar share it equally."""

_BETWEEN = re.compile(r"(?:[\s,;，、–—→]|(?<!\S)-|->?(?=\s*[A-G]))+(?![^()]*\))")


def parse_progression(text: str) -> list[list[str]]:
    """Parse chord symbols, one a bar: `G D Em C`. With bar lines, a bar may hold several: `C G | Am F`.

    Commas or dashes may stand between chords, `%` repeats the chord before, and `N.C.` is silence.
    """
    bars: list[list[str]] = []
    symbols: list[str] = []
    for part in re.split(r":?\|+:?", text):
        words = [word for word in _BETWEEN.split(part) if word]
        for word in words:
            symbol = NO_CHORD if word.upper().replace(".", "") == "NC" else word[0].upper() + word[1:]
            symbol = symbols[-1] if symbol in ("%", "/") and symbols else symbol
            if symbol != NO_CHORD and not parse_chord(symbol):
                raise MmsongError(f"{word[:20]!r} is not a chord. Write symbols such as G, Em, F#m7, Bbmaj7 or C/E.")
            symbols.append(symbol)
        own = symbols[len(symbols) - len(words) :]
        bars += [own] * bool(own) if "|" in text else [[symbol] for symbol in own]
    if not bars:
        raise MmsongError('no chord is given. Write one for each bar, such as "G D Em C".')
    return bars


def lay_progression(song: Song, progression: Progression) -> list[Chord]:
    """Cycle a progression over the song's bars. It starts on the first full sung bar, and an intro leads up to it."""
    form = find_form(song)
    start = (form.opening - form.first) % len(progression)
    return cycle([*progression[start:], *progression[:start]], form.bars[form.opening :], song.ticks_per_quarter)


def cycle(progression: Progression, bars: Sequence[Bar], ticks_per_quarter: int) -> list[Chord]:
    """Repeat a progression over some bars, from the first. Chords within a bar start on beats if there are enough."""
    chords: list[Chord] = []
    for bar, symbols in zip(bars, itertools.cycle(progression)):
        beat = bar.meter.beat_ticks(ticks_per_quarter)
        step = beat if len(symbols) * beat <= bar.duration else 1
        for place, symbol in enumerate(symbols):
            onset = bar.onset + math.ceil(place * bar.duration / len(symbols) / step) * step
            if not chords or (chords[-1].symbol != symbol and chords[-1].onset < onset < bar.onset + bar.duration):
                chords.append(Chord(symbol, onset))
    return chords
