"""Finds the vocal line among a song's tracks, and makes it monophonic."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean, median

from mmsong.song.song import Note, Track

_VOCAL_NAME = re.compile(
    r"melod|vocal|voi(?:ce|x)\b|\bvox|voce|canto|\bchant|gesang|\bsing|\bsoprano?\b(?! sax)"
    r"|旋律|人声|人聲|主唱|ボーカル|メロディ",
    re.I,
)
_BACKING_NAME = re.compile(r"back|harm|chor|choir|counter|\bb\.?g|\bbk|oohs|aahs|和声|伴", re.I)
_BASS_PROGRAMS = range(32, 40)

WEIGHTS = {
    "one note at a time": 3,
    "in a singer's range": 2,
    "moves by small steps": 3,
    "seldom leaps": 2,
    "varied rhythm": 2,
    "as many notes as a lyric": 3,
    "plays through most of the song": 2,
    "takes a break": 1,
    "loud": 2,
    "bass": -3,
    "named": 3,
    "first": 1,
}
"""The weight of each of the `traits`."""


def top_line(notes: Sequence[Note], ticks_per_quarter: int, sung: Collection[int] = ()) -> list[Note]:
    """Return the upper voice of some notes, without overlaps. Notes that never overlap are unchanged.

    Of notes struck together (within a 32nd) the highest stays. A note held over the next is cut short, unless the next
    is lower and ends first. That one is dropped as an inner voice, if its onset is not in `sung`.
    """
    line: list[Note] = []
    for note in sorted(notes, key=lambda note: (note.onset, -note.pitch, -note.duration)):
        if line and note.onset < line[-1].end:
            last = line[-1]
            delay = note.onset - last.onset
            if delay <= ticks_per_quarter / 8 and 2 * delay < min(last.duration, note.duration):
                line[-1] = note if note.pitch > last.pitch else last
                continue
            if note.pitch < last.pitch and note.end <= last.end and note.onset not in sung:
                continue
            line[-1] = replace(last, duration=delay)
        line.append(note)
    return line


def names_a_voice(name: str) -> bool:
    """Tell whether a track's or part's name says that it is the lead vocal."""
    return bool(_VOCAL_NAME.search(name)) and not _BACKING_NAME.search(name)


def vocal_scores(tracks: Sequence[Track], ticks_per_quarter: int) -> list[float]:
    """Score how much each track resembles a vocal line. Every track must have notes."""
    return [sum(WEIGHTS[name] * value for name, value in own.items()) for own in traits(tracks, ticks_per_quarter)]


def traits(tracks: Sequence[Track], ticks_per_quarter: int) -> list[dict[str, float]]:
    """Measure each track's traits of a sung line, from 0 to 1. Files tend to put that line first."""
    bars = len({note.onset // (4 * ticks_per_quarter) for track in tracks for note in track.notes})
    return [
        {**_own_traits(track, ticks_per_quarter, bars), "first": 1 / number} for number, track in enumerate(tracks, 1)
    ]


def _ramp(value: float, none: float, full: float) -> float:
    return min(1.0, max(0.0, (value - none) / (full - none)))


def _own_traits(track: Track, quarter: int, bars: int) -> dict[str, float]:
    """Measure one track. `bars` counts the spans of four quarter notes in which any track plays."""
    line = top_line(track.notes, quarter)
    steps = [abs(b.pitch - a.pitch) for a, b in pairwise(line)] or [0]
    sixteenths = [round(4 * (b.onset - a.onset) / quarter) for a, b in pairwise(line)] or [0]
    pitch = median(note.pitch for note in line)
    notes_a_bar = len(line) / bars
    present = len({note.onset // (4 * quarter) for note in line}) / bars
    return {
        "one note at a time": _ramp(len(line) / len(track.notes), 0.4, 1),
        "in a singer's range": min(_ramp(pitch, 45, 57), _ramp(pitch, 91, 79)),
        "moves by small steps": _ramp(fmean(1 <= step <= 4 for step in steps), 0.1, 0.5),
        "seldom leaps": _ramp(fmean(step <= 7 for step in steps), 0.6, 0.95),
        "varied rhythm": _ramp(max(Counter(sixteenths).values()) / len(sixteenths), 0.9, 0.6),
        "as many notes as a lyric": min(_ramp(notes_a_bar, 0.5, 3), _ramp(notes_a_bar, 8, 5)),
        "plays through most of the song": _ramp(present, 0.2, 0.7),
        "takes a break": _ramp(present, 1, 0.9),
        "loud": fmean(note.velocity for note in line) / 127,
        "bass": track.program in _BASS_PROGRAMS,
        "named": names_a_voice(track.name),
    }
