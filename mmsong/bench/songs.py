"""The parts of a song that a system is given, and songs put together from others' parts. Each is a new song."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

from mmsong.metrics import floors
from mmsong.song import Chord, Key, Line, Meter, Song, Syllable, Tempo
from mmsong.song.labels import wording
from mmsong.song.transforms import map_notes, shift_line

Change = TypeVar("Change", Meter, Key, Tempo, Chord)


def seed_of(*parts: object) -> int:
    """Make a seed that depends on its parts alone, so that a song gets the same one whatever else is run."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4])


def sung(song: Song) -> Song:
    """Keep the syllables that have words, and drop the accompaniment and the metadata."""
    lines = [replace(x, syllables=worded) for x in song.lines if (worded := [s for s in x.syllables if s.text])]
    return replace(song, lines=lines, accompaniment=[], source=None, metadata={})


def passage(song: Song, start: int, stop: int) -> Song:
    """Return lines `start` up to `stop`, moved by whole bars so that they begin in the first."""
    lines = song.lines[start:stop]
    first, end = lines[0].notes[0].onset, lines[-1].notes[-1].end
    origin = first - song.locate(first)[1]

    def moved(changes: list[Change]) -> list[Change]:
        opening = [change for change in changes if change.onset <= origin][-1:] or changes[:1]
        later = [replace(x, onset=x.onset - origin) for x in changes if opening[0].onset < x.onset < end]
        return [replace(x, onset=max(0, x.onset - origin) * isinstance(x, Chord)) for x in opening] + later

    lines = [shift_line(line, ticks=-origin) for line in lines]
    changes: dict[str, Any] = {name: moved(getattr(song, name)) for name in ("meters", "keys", "tempos", "chords")}
    return replace(song, lines=lines, **changes)


def words_of(song: Song, *, headers: bool = True) -> Song:
    """Keep what a lyric file would hold: the lines and stanzas and, with `headers`, the sections' names."""
    lines = [
        Line([replace(x, notes=[]) for x in line.syllables], line.section if headers else None, not index)
        for section in song.sections
        for index, line in enumerate(section)
    ]
    return Song(lines, song.language)


def tune_of(song: Song) -> Song:
    """Keep the melody in its lines and syllable slots, with no trace of the words."""
    lines = [replace(line, syllables=[Syllable(notes=[*x.notes]) for x in line.syllables]) for line in song.lines]
    return replace(song, lines=lines, language=None, title=None, emotion=None, metadata={}, chords=[])


def with_words(line: Line, words: Line) -> Line:
    """Put the words of a line of as many syllables on a line's tune."""
    pairs = zip(words.syllables, line.syllables, strict=True)
    return replace(line, syllables=[replace(syllable, notes=[*slot.notes]) for syllable, slot in pairs])


def on_tune(words: Song, tune: Song) -> Song:
    """Put the words on the tune. A line that has the wrong number of syllables is left out."""
    pairs = zip(tune.lines, words.lines, strict=False)
    lines = [with_words(line, text) for line, text in pairs if len(line.syllables) == len(text.syllables)]
    return replace(tune, lines=lines, language=words.language)


def intervals(line: Line) -> tuple[int, ...]:
    """Return the semitones from each note to the next, which are the same in any key."""
    return tuple(b.pitch - a.pitch for a, b in pairwise(line.notes))


def shifted_words(song: Song, seed: int) -> Song:
    """Sing the words one to four syllables late. Odd and even shifts are as likely, so a stress falls by chance."""
    return floors.shift_words(song, min(random.Random(seed).randint(1, 4), len(song.syllables) - 1))


def shuffled_pitches(song: Song, seed: int) -> Song:
    """Shuffle the song's pitches, and keep its rhythm."""
    pitches = [note.pitch for note in song.notes]
    random.Random(seed).shuffle(pitches)
    return replace(song, lines=[map_notes(x, lambda note: replace(note, pitch=pitches.pop())) for x in song.lines])


def other_words(song: Song, others: Sequence[Song], seed: int) -> Song | None:
    """Give each line the words of another song's line. Return None if the others have no line long enough."""
    donors = _donors(song, others, None, seed)
    return on_tune(replace(song, lines=[line for _, line in donors]), song) if donors else None


def other_tune(song: Song, others: Sequence[Song], seed: int) -> Song | None:
    """Give each line the tune of another song's line. Return None if the others have no line long enough.

    A line comes from the same metre if one can, moves to the song's key, and keeps its place in the bar.
    """
    if not (donors := _donors(song, others, song.locate(0)[0], seed)):
        return None
    shifts = [floors.in_key_of(song, other).notes[0].pitch - other.notes[0].pitch for other, _ in donors]
    tune = joined(song, [(other, shift_line(line, by)) for (other, line), by in zip(donors, shifts, strict=True)])
    return on_tune(song, tune)


def joined(song: Song, donors: Sequence[tuple[Song, Line]]) -> Song:
    """Put other songs' lines in the places of a song's lines, without words. Each keeps its place in the bar."""
    meter = song.locate(0)[0]
    lines, end, bar = [], 0, meter.bar_ticks(song.ticks_per_quarter)
    for line, (other, donor) in zip(song.lines, donors, strict=True):
        first, scale = donor.notes[0].onset, song.ticks_per_quarter / other.ticks_per_quarter
        start = end + (round(other.locate(first)[1] * scale) - end) % bar
        slots = []
        for syllable in donor.syllables:
            notes = []
            for note in syllable.notes:
                onset = max(end, start + round((note.onset - first) * scale))
                end = max(onset + 1, start + round((note.end - first) * scale))
                notes.append(replace(note, onset=onset, duration=end - onset))
            slots.append(Syllable(notes=notes))
        lines.append(replace(line, syllables=slots))
    return replace(song, lines=lines, meters=[meter] if song.meters else [], keys=song.keys[:1], chords=[])


def _donors(song: Song, others: Sequence[Song], meter: Meter | None, seed: int) -> list[tuple[Song, Line]]:
    """Find for each line an unrelated one of as many syllables, or else the end of a longer one.

    The list is empty unless every line has one.
    """
    generator, chosen = random.Random(seed), []
    for line in song.lines:
        count, fits = len(line.syllables), dict[tuple[bool, bool], list[tuple[Song, Line]]]()
        for other in others:
            for donor in other.lines:
                if len(donor.syllables) >= count:
                    foreign = (
                        meter is not None and other.locate(donor.syllables[0].notes[0].onset)[0].name != meter.name
                    )
                    fits.setdefault((len(donor.syllables) > count, foreign), []).append((other, donor))
        ranked = (pair for fit in sorted(fits) for pair in generator.sample(fits[fit], len(fits[fit])))
        for other, donor in ranked:
            if wording(donor) != wording(line) and (count < 4 or intervals(donor) != intervals(line)):
                chosen.append((other, replace(donor, syllables=donor.syllables[-count:])))
                break
    return chosen if len(chosen) == len(song.lines) else []
