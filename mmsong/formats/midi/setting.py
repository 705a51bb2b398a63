"""Setting timed syllables on the notes of a melody."""

import logging
import re
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.midi.alignment import nearest, pair
from mmsong.formats.midi.dialects import Sung, by_line
from mmsong.song import ELISION, Line, Note, Syllable
from mmsong.song.scripts import CJK

logger = logging.getLogger(__name__)

Splitter = Callable[[Sung], list[Syllable]]

_LONGEST_MELISMA = 16  # quarter notes, where the file does not mark it


def splitter(sung: list[Sung], code: str | None) -> Splitter:
    """Make the function that divides an event into syllables. Words that the file splits itself are left alone."""
    splits_words = any(not item.word_end for item in sung)
    code = code or (languages.detect(" ".join(item.text for item in sung)) if sung else None)

    def split(item: Sung) -> list[Syllable]:
        pieces = [Syllable(word) for word in item.text.split()]
        several = len(CJK.findall(item.text)) > 1 or item.later or not (splits_words or CJK.search(item.text))
        if code and several:
            with suppress(MmsongError):  # What cannot be split stays whole.
                found = languages.get(code).split(item.text)
                if "".join(piece.text for piece in found) == re.sub(r"\s", "", item.text):
                    pieces = found
        return [*pieces[:-1], replace(pieces[-1], word_end=item.word_end)]

    return split


def unaligned(sung: list[Sung], split: Splitter) -> tuple[list[Line], list[int]]:
    """Return the words as lines without notes, and the tick of each syllable."""
    lines, ticks = [], []
    for items in by_line(sung):
        pieces = [(item.tick, piece) for item in items for piece in split(item)]
        lines.append(Line([piece for _, piece in pieces], items[0].section, items[0].section_start))
        ticks += [tick for tick, _ in pieces]
    return lines, ticks


def set_words(sung: list[Sung], melody: list[Note], quarter: int, lag: int, split: Splitter) -> list[Line]:
    """Make lines in which every syllable has notes. Notes that no syllable takes are left out.

    A syllable that has no note of its own, as under a held note, shares its neighbour's slot.
    """
    onsets = [note.onset for note in melody]
    firsts = pair([item.tick + lag for item in sung], onsets, quarter)
    stops = dict(pairwise([*(index for index in firsts if index is not None), len(melody)]))
    if missing := firsts.count(None):
        logger.info("%d of %d syllables have no note of their own, and share a neighbour's.", missing, len(sung))
    lines, places = [], iter(firsts)
    for items in by_line(sung):
        lines.append(Line([], items[0].section, items[0].section_start))
        for item, first in zip(items, places, strict=False):
            if first is None:
                lines[-1].syllables.append(Syllable(item.text, item.word_end))
                continue
            marked = nearest(onsets, max([item.tick, *item.holds, *item.later]) + lag) - first + 1
            notes = _melisma(melody[first : stops[first]], marked, quarter)
            later = sorted({nearest(onsets, tick + lag) - first for tick in item.later})
            if item.holds and not item.later:
                lines[-1].syllables.append(Syllable(item.text, item.word_end, notes))
            else:
                lines[-1].syllables += _divide(item, notes, later or list(range(1, len(notes))), split)
    return _share_slots(lines)


def _melisma(notes: list[Note], marked: int, quarter: int) -> list[Note]:
    """Choose a syllable's notes before the next syllable: the marked ones, then any up to a rest of a beat."""
    count = max(1, marked)
    while count < len(notes) and notes[count].onset - notes[count - 1].end < quarter:
        if notes[count].onset - notes[0].onset > _LONGEST_MELISMA * quarter:
            break
        count += 1
    return notes[:count]


def _divide(item: Sung, notes: list[Note], later: list[int], split: Splitter) -> list[Syllable]:
    """Divide an event into syllables, each further one starting on the next note of `later` while there is one."""
    starts = [0, *(index for index in later if 0 < index < len(notes))]
    if len(starts) == 1:
        return [Syllable(item.text, item.word_end, notes)]
    pieces = split(item)
    for piece, (start, stop) in zip(pieces, pairwise([*starts[: len(pieces)], len(notes)]), strict=False):
        piece.notes = notes[start:stop]
    return pieces


def _share_slots(lines: list[Line]) -> list[Line]:
    """Join each syllable without notes to the one before, or to the one after if it opens a line."""
    kept: list[Line] = []
    waiting: list[Syllable] = []
    for noteless, group in groupby(lines, lambda line: not line.notes):
        if noteless:
            (kept[-1].syllables if kept else waiting).extend(s for line in group for s in line.syllables)
        else:
            kept += group
    kept[0].syllables[:0] = waiting
    for line in kept:
        starts = [index for index, syllable in enumerate(line.syllables) if syllable.notes]
        line.syllables = [_join(line.syllables[a:b]) for a, b in pairwise([0, *starts[1:], len(line.syllables)])]
    return kept


def _join(slot: list[Syllable]) -> Syllable:
    if len(slot) == 1:
        return slot[0]
    text = "".join(s.text + ELISION * (s.word_end and not CJK.search(s.text)) for s in slot[:-1]) + slot[-1].text
    return Syllable(text, slot[-1].word_end, [note for syllable in slot for note in syllable.notes])


def fill_wordless(lines: list[Line], melody: list[Note]) -> list[Line]:
    """Add syllables without text for the melody's notes that the lines leave out."""
    sung = {note.onset for line in lines for note in line.notes}
    spans = [(line.notes[0].onset, line.notes[-1].onset) for line in lines]
    runs = [list(run) for taken, run in groupby(melody, lambda note: note.onset in sung) if not taken]
    starts = [start for start, _ in spans]
    for run in runs:
        index = bisect_left(starts, run[0].onset) - 1
        syllables = [Syllable(notes=[note]) for note in run]
        if index >= 0 and run[0].onset < spans[index][1]:
            lines[index].syllables += syllables
        else:
            lines.append(Line(syllables, lines[max(index, 0)].section))
    for line in lines:
        line.syllables.sort(key=lambda syllable: syllable.notes[0].onset)
    return sorted(lines, key=lambda line: line.syllables[0].notes[0].onset)
