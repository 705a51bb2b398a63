"""Lines of words with the time of each piece, for the formats that karaoke players read."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from mmsong.errors import MmsongError
from mmsong.formats.text.writer import sung_sections
from mmsong.song import Line, Song


@dataclass(frozen=True, slots=True)
class Piece:
    """A syllable's text, with the space after it if there is one, and when it is sung, in hundredths of a second."""

    text: str
    start: int
    end: int


def timed_sections(song: Song) -> list[list[list[Piece]]]:
    """Return each section's lines as pieces, which join up to the line's text."""
    sections = sung_sections(song)
    if not song.has_melody:
        raise MmsongError("this format times the words by their notes, and these have none. Write a .txt file.")
    return [[_pieces(song, line) for line in lines] for lines in sections]


def _pieces(song: Song, line: Line) -> list[Piece]:
    texts = [Line([syllable]).text for syllable in line.syllables]
    for index, pair in enumerate(pairwise(line.syllables)):
        texts[index] += " " * (len(replace(line, syllables=list(pair)).text) > len(texts[index] + texts[index + 1]))
    return [
        Piece(re.sub(r"\s+", " ", text), *(round(100 * song.seconds(x)) for x in (s.notes[0].onset, s.notes[-1].end)))
        for text, s in zip(texts, line.syllables, strict=True)
    ]
