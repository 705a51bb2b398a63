"""Reading the syllables, words and lines that lyric events spell, in any dialect."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from mmsong.formats.midi.streams import Timed
from mmsong.song.scripts import CJK

LITERAL = "\u2060"
"""The word joiner, which shows as nothing. Beside a mark, it says that the mark is text."""

HOLDS = ("-", "+~", "+*", "*", "_", "~")
_TAG = re.compile(r"\{[@#][^}]*\}")  # RP-026's language and song information
_PUNCTUATION = ".,;:!?…，。、；：！？"
_NEWLINES, _SLASHES = "\r\n", "/\\"


@dataclass(slots=True)
class Sung:
    """A syllable at its tick, before it has notes.

    `holds` are the ticks of its further notes where the file marks them, and `later` the ticks of its
    word's later syllables where the whole word stands here. `opens` is the break before it, as spelt; the
    first syllable has one whenever the file marks lines. `event` is the index of its event.
    """

    tick: int
    text: str
    word_end: bool = True
    opens: str = ""
    section: str | None = None
    section_start: bool = False
    holds: list[int] = field(default_factory=list)
    later: list[int] = field(default_factory=list)
    event: int = 0


@dataclass(frozen=True, slots=True)
class Spelling:
    """What a file's marks mean. Without spaces an event is a word, unless a hyphen carries it on."""

    spaces: bool
    breaks: str
    full_stops: bool

    @classmethod
    def of(cls, texts: list[str]) -> "Spelling":
        """Tell the dialect from all of a song's events."""
        newlines = sum(any(mark in text for mark in _NEWLINES) for text in texts)
        slashes = sum(text.lstrip(" ").startswith(tuple(_SLASHES)) or text.endswith(tuple(_SLASHES)) for text in texts)
        slashed = slashes > newlines / 2 and (not newlines or slashes > 3)
        bare = [text.strip(_NEWLINES + _SLASHES * slashed) for text in texts]
        spaces = sum(text != text.strip() for text in bare) > len(texts) / 10
        chinese = sum(bool(CJK.search(text)) for text in texts) > len(texts) / 2
        held = any(text in ("*", "*.") for text in texts)
        full_stops = not (spaces or newlines or slashed) and (chinese or held)
        return cls(spaces, _NEWLINES + _SLASHES * slashed, full_stops)


def parse(timed: Timed) -> list[Sung]:
    """Parse lyric events of any dialect into syllables."""
    spelling = Spelling.of([text for _, text in timed])
    edges = f"[{re.escape(spelling.breaks)}]"
    breaks = re.compile(rf"([\r\n]+|^\s*{edges}+|{edges}+\s*$)")
    sung: list[Sung] = []
    opens, closed = "", True
    for number, (tick, event) in enumerate(timed):
        if event and not (event := _TAG.sub("", event)):
            continue
        if spelling.full_stops and event.endswith("."):
            event = event[:-1] + "\r"
        if not event and sung:
            sung[-1].holds.append(tick)
        for index, piece in enumerate(breaks.split(event)):
            text = " ".join(piece.split())
            opens += piece.strip(" \t") * (index % 2)
            closed |= bool(index % 2) or piece[:1].isspace()
            if index % 2 or not text:
                continue
            is_mark = not spelling.spaces or (piece == text and not closed)
            if is_mark and text == "+" and sung:
                sung[-1].later.append(tick)
            elif is_mark and text in HOLDS:
                if sung:
                    sung[-1].holds.append(tick)
            elif is_mark and sung and not opens and not text.strip(_PUNCTUATION):
                sung[-1].text += text
            else:
                if sung:
                    sung[-1].word_end = closed or not spelling.spaces
                sung.append(Sung(tick, text, opens=opens, event=number))
                opens, closed = "", False
            closed |= piece[-1].isspace()
    if sung and (opens or any(item.opens for item in sung)):
        sung[0].opens = "\r"
    _read_hyphens(sung, spelling.spaces)
    _read_sections(sung)
    for item in sung:
        item.text = item.text.replace(LITERAL, "").strip()
    return [item for item in sung if item.text]


def _read_hyphens(sung: list[Sung], spaces: bool) -> None:
    """Join `riv-` `er` into one word. Where most words are split without a hyphen, a hyphen is text."""
    hyphenated = [(a, b) for a, b in pairwise(sung) if re.search(r"[\w'’] ?-$", a.text) or re.match(r"-\w", b.text)]
    if not spaces or len(hyphenated) > sum(not item.word_end for item in sung) / 2:
        for first, second in hyphenated:
            if not second.opens:
                first.text, second.text, first.word_end = first.text.rstrip("- "), second.text.lstrip("-"), False


def _read_sections(sung: list[Sung]) -> None:
    """Open a section at each break that is more than the file's plain line break, such as a blank line."""
    kinds = Counter(item.opens for item in sung[1:] if item.opens)
    plain = min(
        kinds, key=lambda kind: (len(kind) * (kinds[kind] > kinds.total() / 5) or 9, kind not in "/\r"), default=""
    )
    for item in sung[1:]:
        if item.opens and item.opens != plain:
            item.section_start = len(item.opens) > len(plain) or item.opens in "\\\n"
    if any(item.section_start for item in sung):
        sung[0].section_start = True


def by_line(sung: list[Sung]) -> list[list[Sung]]:
    """Group syllables by line."""
    starts = [index for index, item in enumerate(sung) if item.opens or not index]
    return [sung[start:stop] for start, stop in pairwise([*starts, len(sung)])]
