"""`Row`, one thing that a lyric file says, and the vocabulary of all languages for recognising it."""

import re
from dataclasses import dataclass, field
from functools import cache

from mmsong import languages
from mmsong.song.scripts import UNSPACED

Numbered = list[tuple[int, str]]
"""Lines of text, each with its line number in the file."""


@dataclass(frozen=True, slots=True)
class Header:
    """A section's label, the number that tells it from others of that label, and how many times it is sung.

    `again` is set if the header says to repeat an earlier section, and `named` if the label is a known one.
    """

    label: str | None
    number: str = ""
    times: int = 1
    again: bool = False
    named: bool = field(default=True, compare=False)


@dataclass(frozen=True, slots=True)
class Chart:
    """A line as it was typed, and its chords, each at an offset in `text`. `lead_in` is played before the line."""

    text: str = ""
    marks: tuple[tuple[int, str], ...] = ()
    lead_in: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Row:
    """Words, a header, a fact or a repeat count. With none of them, it is a gap between sections.

    `number` is its line in the file. `fact` is a kind and a value, for anything that is not sung. `literal` words had
    a backslash in front, so they are sung whatever they look like. `trimmed` has the kinds of fact that were taken
    out of the line.
    """

    number: int
    words: str = ""
    header: Header | None = None
    fact: tuple[str, str] | None = None
    times: int = 1
    literal: bool = False
    trimmed: tuple[str, ...] = ()
    chart: Chart = field(default=Chart(), compare=False)

    @property
    def gap(self) -> bool:
        """Whether it only parts two sections."""
        return not self.words and not self.header and not self.fact and self.times == 1

    @property
    def kind(self) -> str | None:
        """The kind of its fact, if it has one."""
        return self.fact[0] if self.fact else None


@cache
def names_in(table: str) -> dict[str, str]:
    """Merge one table of patterns, such as `section_names`, over all built-in languages."""
    merged: dict[str, str] = {}
    for language in languages.built_in().values():
        for kind, pattern in getattr(language, table).items():
            merged[kind] = f"{merged[kind]}|{pattern}" if kind in merged else pattern
    return {kind: f"(?:{pattern})" for kind, pattern in merged.items()}


def is_all(role: str, text: str) -> bool:
    """Tell whether a text is nothing but words of one role in `Language.sheet_words`, such as `direction`."""
    words = " ".join(re.findall(r"[\w'-]+", text.lower().replace("’", "'"))).replace("-", " ")
    return len(words) < 80 and bool(words) and bool(_sequence(role).fullmatch(f"{words} "))


@cache
def _sequence(role: str) -> re.Pattern[str]:
    return re.compile(f"(?>{names_in('sheet_words')[role]} (?:and )?)+")


def is_name(text: str) -> bool:
    """Tell whether words are capitalised as a name or a title is, and not as a sentence."""
    words = re.findall(r"[^\W\d_][\w'’]*", text)
    capitals = [word[0].isupper() for word in words]
    return bool(words) and capitals[0] and capitals[-1] and all(x[0].isupper() or len(x) < 5 for x in words)


def count_words(text: str) -> int:
    """Count a text's words, and the characters of Chinese and Japanese."""
    return len(re.findall(rf"[{UNSPACED}]|[^\W_{UNSPACED}][^\s{UNSPACED}]*", text))
