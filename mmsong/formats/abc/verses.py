"""`W:` verses, which are printed below a tune. They are laid on the notes of its first verse."""

import logging
import re
from difflib import SequenceMatcher
from itertools import pairwise

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.score.model import MAX_ROWS, Lyric, Part, WrittenNote
from mmsong.formats.text import section_label
from mmsong.song import ELISION, Syllable

logger = logging.getLogger(__name__)

_NUMBER = re.compile(r"\(?\d{1,2}[.):]?(?:\s+|$)|\d{1,2}[.)]")
_MOST_SYLLABLES = 1000


def add_verses(part: Part, printed: list[str], code: str | None) -> list[str]:
    """Add a row of words for each stanza that is not under the notes yet. Return the stanzas that do not fit."""
    notes = [note for bar in part.bars for note in bar if note.top and note.voice == "1"]
    rows = sorted({row for note in notes for row in note.lyrics})
    sung = [_letters("".join(x.lyrics[row].text or "" for x in notes if row in x.lyrics)) for row in rows]
    starts = [
        i for i, x in enumerate(notes) if (rows[0] in x.lyrics and x.lyrics[rows[0]].text if rows else not x.tie_stop)
    ]
    code = code or languages.detect(" ".join(printed))
    left, row = [], max(rows, default=0)
    for stanza in _stanzas(printed):
        if any(_repeats(_letters("".join(stanza)), words) for words in sung):
            continue
        try:
            lines = [x for line in stanza if (x := languages.get(code or "").split(line))]
        except MmsongError:
            lines = []
        # Stanzas may follow one another with no blank line between them.
        count = max(1, round(sum(map(len, lines)) / max(1, len(starts))))
        size = len(lines) // count if len(lines) % count == 0 else len(lines)
        for first in range(0, len(lines), size) if lines else [0]:
            verse = lines[first : first + size]
            if any(_repeats(_letters("".join(x.text for line in verse for x in line)), words) for words in sung):
                continue
            if row < MAX_ROWS and (cuts := _cuts(verse, notes, starts, rows[0] if rows else None)):
                row += 1
                for line, (start, stop) in zip(verse, pairwise(cuts), strict=True):
                    _lay(line, notes, [*starts, len(notes)][start : stop + 1], row)
            else:
                left.append("\n".join(stanza))
                break
    if row > max(rows, default=0):
        logger.info("The verses in W: lines were fitted to the notes by their counts of syllables.")
    return left


def _stanzas(printed: list[str]) -> list[list[str]]:
    """Divide the lines at blank lines, verse numbers and headers."""
    stanzas: list[list[str]] = [[]]
    for line in printed:
        number = _NUMBER.match(line)
        if not line or number or section_label(line):
            stanzas.append([])
        if (text := line[number.end() if number else 0 :]) and not section_label(text):
            stanzas[-1].append(text)
    return [stanza for stanza in stanzas if stanza]


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))[: 10 * _MOST_SYLLABLES]


def _repeats(stanza: str, sung: str) -> bool:
    blocks = SequenceMatcher(None, stanza, sung, autojunk=False).get_matching_blocks()
    return bool(stanza) and sum(block.size for block in blocks if block.size > 3) > 0.85 * len(stanza)


def _cuts(lines: list[list[Syllable]], notes: list[WrittenNote], starts: list[int], row: int | None) -> list[int]:
    """Find the first verse's syllable at which each line starts, and the end. Return none if the lines do not fit.

    Lines prefer to break where the first verse has a capital, punctuation or a long note. What they leave over
    before or after them is the refrain.
    """
    if not lines or len(starts) > _MOST_SYLLABLES:
        return []
    texts = [(notes[index].lyrics[row].text or "") if row else "" for index in starts]
    usual = sorted(notes[index].duration for index in starts)[len(starts) // 2]
    costs = [0.0] * (len(starts) + 1)
    for index in range(1, len(starts)):
        before = notes[starts[index - 1]]
        marked = texts[index].istitle() + (not texts[index - 1][-1:].isalnum() and row is not None)
        costs[index] = 3 - 1.25 * marked - (before.duration > usual) + 9 * bool(row and not before.lyrics[row].word_end)
    best = {start: (costs[start] + 2 * bool(start), [start]) for start in range(len(starts) if row else 1)}
    for line in lines:
        ways: dict[int, tuple[float, list[int]]] = {}
        for start, (cost, cuts) in best.items():
            slack = max(2, len(line) // 3) if row else len(line)
            for stop in range(start + max(1, len(line) - slack), min(start + len(line) + slack, len(starts)) + 1):
                way = cost + costs[stop] + (stop - start - len(line)) ** 2 / (2 if row else 8), [*cuts, stop]
                ways[stop] = min(way, ways.get(stop, way))
        best = ways
    ends = [
        (cost + 2 * (stop < len(starts)), cuts) for stop, (cost, cuts) in best.items() if row or stop == len(starts)
    ]
    cost, cuts = min(ends, default=(0, []))
    return cuts if cuts and cost <= 4 * len(lines) and 3 * (cuts[-1] - cuts[0]) >= len(starts) else []


def _lay(line: list[Syllable], notes: list[WrittenNote], edges: list[int], row: int) -> None:
    """Put a line on the notes from the first of `edges` to the last, of which all but the last start a syllable."""
    places = edges[:-1]
    spare = [index for index in range(edges[0], edges[-1]) if index not in places]
    places = sorted(places + spare[: max(0, len(line) - len(places))])
    while len(places) > len(line):  # The shortest note becomes part of a melisma.
        places.remove(min(places[1:], key=lambda index: (notes[index].duration + notes[index - 1].duration, -index)))
    while len(line) > len(places):  # Two short syllables share a note.
        at = min(range(len(line) - 1), key=lambda index: len(line[index].text + line[index + 1].text))
        joined = line[at].text + ELISION * line[at].word_end + line[at + 1].text
        line = [*line[:at], Syllable(joined, line[at + 1].word_end), *line[at + 2 :]]
    for index in range(edges[0], edges[-1]):
        notes[index].wordless = False
        if index not in spare:
            notes[index].lyrics[row] = Lyric(None)
    for number, (index, syllable) in enumerate(zip(places, line, strict=True)):
        continues = number > 0 and not line[number - 1].word_end
        notes[index].lyrics[row] = Lyric(syllable.text, syllable.word_end, continues, reading=syllable.reading)
