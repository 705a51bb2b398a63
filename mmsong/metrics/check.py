"""A singer's report on a song: where the words fight the tune, the range, and the hardest leaps."""

from dataclasses import dataclass
from itertools import pairwise

from mmsong.errors import MmsongError
from mmsong.metrics.clashes import Clash, find_clashes
from mmsong.song import Song, pitch_name

_HARD_LEAPS = {
    6: "a tritone",
    8: "a minor sixth",
    9: "a major sixth",
    10: "a minor seventh",
    11: "a major seventh",
    12: "an octave",
}
"""The hard leaps up to an octave, by semitones. Every wider leap is hard too."""
_SHOWN_LEAPS = 5


@dataclass(frozen=True, slots=True)
class Leap:
    """A leap onto a note of a syllable. `line` and `syllable` count from 1, and `semitones` is negative for a fall."""

    line: int
    syllable: int
    semitones: int
    reason: str


@dataclass(frozen=True, slots=True)
class Range:
    """The names of the lowest and the highest pitch, and the semitones between them."""

    low: str
    high: str
    semitones: int


@dataclass(frozen=True, slots=True)
class Report:
    """What `check` found. `unchecked` has a sentence for each check that the song gives too little for."""

    clashes: list[Clash]
    range: Range
    leaps: list[Leap]
    unchecked: list[str]


def check(song: Song) -> Report:
    """Find a song's clashes, its range and its five hardest leaps."""
    if not song.has_melody:
        raise MmsongError("there is no melody to check. Give a song whose words, if it has any, are on its notes.")
    low, high = min(note.pitch for note in song.notes), max(note.pitch for note in song.notes)
    unchecked = []
    if not song.has_words:
        unchecked.append("The song has no words, so only its tune was checked.")
    elif not song.meters:
        unchecked.append("The song has no bar lines, so its stresses were not checked.")
    clashes = find_clashes(song) if song.has_words else []
    return Report(clashes, Range(pitch_name(low), pitch_name(high), high - low), _hardest_leaps(song), unchecked)


def describe(song: Song, report: Report) -> list[str]:
    """Return the report as rows of text. Each line that has a clash is quoted above its reasons."""
    rows, last = [], None
    for clash in report.clashes:
        if clash.line != last:
            rows.append(f"Line {clash.line}: {song.lines[clash.line - 1].text}")
        rows.append(f"  {clash.reason}")
        last = clash.line
    if song.has_words:
        count, lines = len(report.clashes), len({clash.line for clash in report.clashes})
        rows.append(f"Clashes: {count}, in {lines} of {len(song.lines)} lines" if count else "Clashes: none")
    rows.append(f"Range: {report.range.low} to {report.range.high} ({report.range.semitones} semitones)")
    rows.append("Hardest leaps:" if report.leaps else "Hardest leaps: none")
    return [*rows, *(f"  Line {leap.line}: {leap.reason}" for leap in report.leaps), *report.unchecked]


def _hardest_leaps(song: Song) -> list[Leap]:
    """Rank the hard leaps by width, and then by speed. A leap across a rest of a quarter or more is not counted."""
    sung = [
        (number, place, syllable.text, note)
        for number, line in enumerate(song.lines, 1)
        for place, syllable in enumerate(line.syllables, 1)
        for note in syllable.notes
    ]
    found: dict[str, tuple[tuple[int, int], Leap]] = {}
    for (*_, a), (number, place, text, b) in pairwise(sung):
        size = abs(b.pitch - a.pitch)
        if (size in _HARD_LEAPS or size > 12) and b.onset - a.end < song.ticks_per_quarter:
            move = f"{_HARD_LEAPS.get(size, f'{size} semitones')} {'up' if b.pitch > a.pitch else 'down'}"
            reason = f"{move}, from {pitch_name(a.pitch)} to {pitch_name(b.pitch)}" + f" on “{text}”" * bool(text)
            found.setdefault(reason, ((-size, b.onset - a.onset), Leap(number, place, b.pitch - a.pitch, reason)))
    return [leap for _, leap in sorted(found.values(), key=lambda item: item[0])[:_SHOWN_LEAPS]]
