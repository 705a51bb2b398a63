"""Augments the melody model's training songs: short lines are joined, and wordless tunes are given lyrics."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mmsong import languages
from mmsong.corpora.base import Record
from mmsong.languages.base import Prosody
from mmsong.song import Line, Note, Song, Syllable
from mmsong.song.beats import heard_ticks

_LINES_OF_A_LENGTH, _CANDIDATES = 600, 40
_LONGEST_JOINED, _LONGEST_GAP = 15, 3
"""Two lines are joined only if they have at most so many syllables, and so many quarters from onset to onset."""
_MELISMA_SHARE = 0.3
"""How often a short note that moves by step shares its syllable with the next note."""

Words = tuple[list[Syllable], list[Prosody]]


def join_lines(record: Record, share: float, rng: np.random.Generator) -> Record:
    """Join a share of the short lines to the line before. Corpora cut lines at every breath, and lyricists do not."""
    song, lines, prosody = record.song, list[Line](), list[list[Prosody]]()
    for line, marks in zip(song.lines, record.prosody, strict=True):
        if (
            lines
            and not line.section_start
            and len(lines[-1].syllables) + len(line.syllables) <= _LONGEST_JOINED
            and line.notes[0].onset - lines[-1].notes[-1].onset <= _LONGEST_GAP * song.ticks_per_quarter
            and rng.random() < share
        ):
            lines[-1] = replace(lines[-1], syllables=lines[-1].syllables + line.syllables)
            prosody[-1] = prosody[-1] + marks
        else:
            lines.append(line)
            prosody.append(marks)
    return replace(record, song=replace(song, lines=lines), prosody=prosody)


class LineBank:
    """Lines of lyrics in one language, with their prosody, by their number of syllables."""

    def __init__(self, lyrics: Iterable[Song], language: str) -> None:
        self.language, self.lines = language, defaultdict[int, list[Words]](list)
        analyse = languages.get(language).analyse
        for line in (line for song in lyrics if song.language == language for line in song.lines):
            if len(found := self.lines[len(line.syllables)]) < _LINES_OF_A_LENGTH:
                found.append((line.syllables, analyse(line.syllables)))

    def lay(self, record: Record, rng: np.random.Generator) -> Record:
        """Give each line of a wordless song words of its length, if there are any. A chorus keeps its words."""
        song, lines, prosody, sung = record.song, [], [], dict[object, tuple[list[int], Words]]()
        for number, line in enumerate(song.lines):
            tune = tuple((note.onset - line.notes[0].onset, note.pitch) for note in line.notes)
            key = tune if line.section == "chorus" else number
            if key not in sung:
                starts = _syllable_starts(line.notes, song.ticks_per_quarter, rng)
                sung[key] = starts, self._choose(song, line.notes, starts, rng)
            starts, (syllables, marks) = sung[key]
            slots = (line.notes[start:stop] for start, stop in pairwise([*starts, len(line.notes)]))
            lines.append(replace(line, syllables=[replace(s, notes=n) for s, n in zip(syllables, slots, strict=True)]))
            prosody.append(marks)
        return replace(record, song=replace(song, lines=lines, language=self.language), prosody=prosody)

    def _choose(self, song: Song, notes: list[Note], starts: list[int], rng: np.random.Generator) -> Words:
        """Draw some lines, and keep the one whose stresses fall on the weightiest notes and whose rests part words."""
        if not (options := self.lines[len(starts)]):
            return [Syllable() for _ in starts], [Prosody() for _ in starts]
        weights = np.array([song.strength(x) for x in heard_ticks(song, [notes[start].onset for start in starts])])
        rests = [notes[start].onset > notes[start - 1].end for start in starts[1:]]

        def fit(words: Words) -> float:
            syllables, marks = words
            stresses = np.array([mark.stress == 1 for mark in marks])
            broken = sum(rest and not syllable.word_end for rest, syllable in zip(rests, syllables, strict=False))
            return float((weights - weights.mean()) @ stresses) - 5 * broken

        return max((options[index] for index in rng.integers(len(options), size=_CANDIDATES)), key=fit)


def _syllable_starts(notes: list[Note], quarter: int, rng: np.random.Generator) -> list[int]:
    """Choose the notes that start a syllable. A wordless tune does not say which of its notes are melismas."""
    slurred = [
        4 * a.duration <= quarter and a.end == b.onset and 0 < abs(a.pitch - b.pitch) <= 3 for a, b in pairwise(notes)
    ]
    return [0, *(index for index, slur in enumerate(slurred, 1) if not (slur and rng.random() < _MELISMA_SHARE))]
