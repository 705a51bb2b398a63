"""The `[Syllables: ...]` tag, which overrules a word's split wherever the song has that word."""

import re
from itertools import accumulate, pairwise

from mmsong.errors import MmsongError
from mmsong.languages.alphabetic import fold
from mmsong.song.scripts import UNSPACED

_LETTERS = rf"[^\W\d_{UNSPACED}]+"
_PUNCTUATION = r"[^\w\s|\\{‿]*"
WORD = re.compile(rf"(?<!\S)(?<!\\ ){_PUNCTUATION}({_LETTERS}(?:['’]{_LETTERS})*){_PUNCTUATION}(?!\S)")
"""A plain word with its punctuation. Group 1 is the word."""

Splits = dict[str, tuple[int, ...]]
"""For a word in lower case, the letters at which its later syllables start."""


def parse_splits(tag: str) -> Splits:
    """Read `fi|re ev|ery flower|`."""
    splits: Splits = {}
    for entry in tag.replace(",", " ").split():
        pieces = entry.removesuffix("|").split("|")
        if "|" not in entry or not all(pieces) or not WORD.fullmatch("".join(pieces)):
            raise MmsongError(f"{entry!r} is not a word with its syllables marked. Write one like fi|re or flower|.")
        splits[fold("".join(pieces))] = tuple(accumulate(map(len, pieces[:-1])))
    return splits


def barred(word: str, cuts: tuple[int, ...]) -> str:
    """Return a word with a bar at each cut, or at its end if it has none."""
    return "|".join(word[a:b] for a, b in pairwise((0, *cuts, len(word)))) + "|" * (not cuts)


def apply_splits(line: str, splits: Splits) -> str:
    """Return the line with bars in those of its words that the tag lists."""

    def mark(match: re.Match[str]) -> str:
        cuts = splits.get(fold(match[1]))
        lead = match.start(1) - match.start()
        return match[0] if cuts is None else barred(match[0], tuple(lead + cut for cut in cuts))

    return WORD.sub(mark, line) if splits else line
