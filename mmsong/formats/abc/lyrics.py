"""`w:` lines: their syllables, and the notes that these belong to."""

import re
from bisect import bisect_left
from dataclasses import replace

from mmsong.formats.abc.fields import unescape
from mmsong.formats.score.assembly import elide
from mmsong.formats.score.model import Lyric, WrittenNote

_TOKEN = re.compile(r"(?:\\.|[^\s\-_*|])+|\s+|.")
_VERSE_NUMBER = re.compile(r"^\s*[0-9]{1,2}(?:\.(?![0-9])|\))[~\s]*")
_HELD, _SKIPPED = Lyric(None), Lyric("")


def split_words(text: str) -> list[Lyric | None]:
    """Return a lyric for each note in turn; None moves on to the next bar. A leading verse number is dropped."""
    words: list[Lyric | None] = []
    last, previous = -1, " "
    for token in _TOKEN.findall(_VERSE_NUMBER.sub("", text)):
        if token == "-":
            if last >= 0 and (word := words[last]):
                words[last] = replace(word, word_end=False)
            if previous.isspace() or previous == "-":
                words.append(_HELD)
        elif token in ("_", "*", "|"):
            words.append({"_": _HELD, "*": _SKIPPED, "|": None}[token])
        elif not token.isspace():
            syllable = elide(unescape(re.sub(r"(?<!\\)~", " ", token)).split())
            last = len(words) if syllable else last
            words.append(Lyric(syllable))
        previous = token
    return words


def notes_needed(words: list[Lyric | None]) -> int:
    """Count the notes that a line takes, up to its last syllable."""
    slots = [word for word in words if word]
    return max((number for number, word in enumerate(slots, 1) if word.text), default=0)


def place_words(
    words: list[Lyric | None], notes: list[WrittenNote], first: int, bar_starts: list[int], row: int
) -> int:
    """Put a line under the notes from index `first` on. Return the number of syllables left without a note.

    `bar_starts` has the index of the note that follows each bar line.
    """
    index, lost, bar = first, 0, bisect_left(bar_starts, first)
    for word in words:
        if word is None:
            bar = max(bar, bisect_left(bar_starts, index))
            index = bar_starts[bar] if bar < len(bar_starts) else len(notes)
            bar += 1
        elif index < len(notes):
            if word != _SKIPPED:
                notes[index].lyrics[row] = word
            index += 1
        else:
            lost += bool(word.text)
    return lost
