"""Prepares a song for writing: finds its melody, groups its notes into slots, and places any opening words."""

from itertools import chain

import numpy as np

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics.tokenizer import is_unspaced
from mmsong.song import Line, Song, Syllable
from mmsong.song.beats import rounded
from mmsong.song.phrases import find_lines
from mmsong.song.vocal import top_line

LONGEST = 20
"""The most slots that are written in one go."""
_QUICK, _QUICKEST = 0.16, 0.1
"""In seconds. Notes shorter than the first are an ornament among slower ones, and than the second, anywhere."""
_PATTER = 0.75
"""If quick notes fill this share of a line's time, they are its pace and no ornament."""


def singable(song: Song) -> Song:
    """Return a copy that has a melody. If the words are not aligned, the `vocal` track becomes the melody."""
    song = song.copy()
    if song.has_melody:
        return song
    vocal = next((track for track in song.accompaniment if track.vocal and track.notes), None)
    if vocal is None:
        raise MmsongError("the song has no melody to write words for. Give a tune, such as a MIDI or MusicXML file.")
    song.accompaniment.remove(vocal)
    song.program = vocal.program
    song.lines = [Line([Syllable(notes=[note]) for note in top_line(vocal.notes, song.ticks_per_quarter)])]
    song.guessed.add("lines")
    return find_lines(song)


def clauses(slots: list[Syllable]) -> list[Line]:
    """Split a line into parts of at most `LONGEST` slots, at the longest wait near the middle. Slots are not copied."""
    if len(slots) <= LONGEST:
        return [Line(slots)]

    def wait(cut: int) -> tuple[int, int]:
        return slots[cut].notes[0].onset - slots[cut - 1].notes[0].onset, -abs(2 * cut - len(slots))

    cut = max(range(len(slots) // 3, 2 * len(slots) // 3 + 1), key=wait)
    return clauses(slots[:cut]) + clauses(slots[cut:])


def with_melismas(song: Song) -> Song:
    """Join each run of notes that is too quick for syllables into one slot. Slots that the file gave are kept.

    A run is quick if it stands out from the slower notes of its line, or if nobody could speak on it. It ends at a
    rest, at a repeated pitch, and at the next beat.
    """
    if song.has_words or len(song.notes) > len(song.syllables):
        return song
    song = song.copy()
    for line in song.lines:
        slots, waits = line.syllables[:1], np.diff([song.seconds(note.onset) for note in line.notes])
        patter = waits[waits < _QUICK].sum() >= _PATTER * waits.sum()
        for slot, wait in zip(line.syllables[1:], waits, strict=True):
            first, last, note = slots[-1].notes[0], slots[-1].notes[-1], slot.notes[0]
            joined = 4 * (note.onset - last.end) < song.ticks_per_quarter / 2 and note.pitch != last.pitch
            meter, position = song.locate(rounded(song, note.onset))
            weaker = song.strength(rounded(song, note.onset)) < song.strength(rounded(song, first.onset))
            off_beat = position % meter.beat_ticks(song.ticks_per_quarter)
            if wait < (_QUICKEST if patter else _QUICK) and joined and weaker and off_beat:
                slots[-1].notes.append(note)
            else:
                slots.append(slot)
        line.syllables = slots
    return song


def put(syllables: list[Syllable], slots: list[Syllable]) -> None:
    """Give each slot the text of a syllable. The notes stay."""
    for slot, syllable in zip(slots, syllables, strict=True):
        slot.text, slot.word_end, slot.reading = syllable.text, syllable.word_end, syllable.reading
        slot.space_after = syllable.space_after


def open_with(lines: list[Line], start: str, language: str) -> None:
    """Put some opening words on the first slots of wordless lines. A new line in them moves on to the next line."""
    places = iter(lines)
    for row in filter(str.strip, start.splitlines()):
        words = Line(languages.get(language).split(row)).words
        if not words:
            raise MmsongError(f"`start=` has nothing to sing in {row!r}. Give words.")
        free: list[Syllable] = []
        for word in chain(*([[x] for x in whole] if is_unspaced(whole[0].text) else [whole] for whole in words)):
            free = free or [*next(places, Line()).syllables]
            if len(word) > len(free):
                cause = f"the line has {len(free)} left" if free else "the tune has no more"
                raise MmsongError(
                    f"`start=` does not fit: {Line(word).text!r} needs {len(word)} of the tune's notes, and {cause}. "
                    "Change the words, or break the line before that one."
                )
            put(word, free[: len(word)])
            free = free[len(word) :]
