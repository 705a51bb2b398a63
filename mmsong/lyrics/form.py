"""Which lines of a song share their words: a chorus that returns, and the hook inside it. Lines are counted from 0."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mmsong.languages.labels import labelled
from mmsong.song import Line, Song
from mmsong.song.labels import wording
from mmsong.song.sections import section_spans, word_sources

_LIFT = 1.5
"""How many semitones an unmarked chorus must lie above the other lines. It was set by hand."""


def with_refrain(song: Song) -> Song:
    """Label the sections of a wordless tune that has none, if its phrases plainly return as a chorus.

    They do if two or more in a row come back note for note, do not open the song, and lie above the rest. The
    result shares its syllables with `song`.
    """
    if song.has_words or any(line.section for line in song.lines):
        return song
    found = labelled(song)
    chorus = np.array([line.section == "chorus" for line in found.lines])
    heights = np.array([np.mean([note.pitch for note in line.notes]) for line in song.lines])
    plain = word_sources(found) and not chorus[0] and heights[chorus].mean() >= heights[~chorus].mean() + _LIFT
    return replace(song, lines=found.lines) if plain else song


def repeats(song: Song) -> dict[int, int]:
    """Map each line that should repeat the words of an earlier one to the first line that has them.

    A later chorus repeats the first. A chorus's first line is its hook, which returns wherever its tune does.
    """
    sources = word_sources(song)
    for label, span, _ in section_spans(song):
        for index in span[2:] if label == "chorus" else ():
            if _tune(song.lines[index]) == _tune(song.lines[span[0]]):
                sources.setdefault(index, span[0])
    for index in sorted(sources):
        sources[index] = sources.get(sources[index], sources[index])
    return sources


def echoes(song: Song, targets: Collection[int]) -> dict[int, int]:
    """Map each chorus line that has the words and the slots of one of `targets` to the first such line."""
    lines, firsts = labelled(song).lines, dict[tuple[str, int], int]()
    keys = {i: (wording(x), len(x.syllables)) for i, x in enumerate(lines) if x.section == "chorus" and x.text}
    wanted = {keys[index] for index in targets if index in keys}
    sources = {index: firsts.setdefault(key, index) for index, key in keys.items() if key in wanted}
    return {index: source for index, source in sources.items() if index != source}


def _tune(line: Line) -> tuple[list[int], list[int]]:
    """Return the pitch of each slot, and the ticks between slots."""
    notes = [syllable.notes[0] for syllable in line.syllables]
    return [note.pitch for note in notes], [b.onset - a.onset for a, b in pairwise(notes)]
