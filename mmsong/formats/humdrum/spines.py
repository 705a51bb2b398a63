"""Humdrum's columns: how they split, join and end, and the notes and words that each gathers."""

from dataclasses import dataclass, field, replace

from mmsong.errors import MmsongError
from mmsong.formats.humdrum.tokens import parse_sound, parse_word
from mmsong.formats.score.assembly import elide, new_chord
from mmsong.formats.score.model import LONG_SLUR, TICKS, Lyric, Part, WrittenNote
from mmsong.song.validation import MAX_QUARTERS, check_limit

WORD_SPINES = ("silbe", "text")
_MOST_SPINES = 1000


@dataclass(slots=True)
class Staff:
    """A `**kern` spine with its words. Strands that split off it are the second voice of its `part`."""

    part: Part = field(default_factory=lambda: Part(bars=[[]]))
    verses: int = 0
    phrases: int = 0
    lost: int = 0
    _phrase_due: bool = False
    _slurs: int = 0
    _waiting: dict[int, Lyric] = field(default_factory=dict)
    _last_sung: dict[int, WrittenNote] = field(default_factory=dict)

    def add(self, token: str, note: WrittenNote | None, words: dict[int, str], reading: str | None) -> None:
        """Take a row of the first strand. A grace note hands its syllable on to the note that it leads to."""
        self.phrases += "{" in token
        self._phrase_due |= "{" in token
        for verse, text in words.items():
            self._take(verse, text, reading)
        if note:
            note.lyrics, note.line_start, note.slur = self._waiting, self._phrase_due, LONG_SLUR * bool(self._slurs)
            self._last_sung |= {verse: note for verse, word in note.lyrics.items() if word.text}
            self._waiting, self._phrase_due = {}, False
        elif "q" not in token.lower():
            self.lost += sum(bool(word.text) for word in self._waiting.values())
            self._waiting = {}
        self._slurs = 0 if "}" in token else max(0, self._slurs + token.count("(") - token.count(")"))
        self._phrase_due |= "}" in token

    def _take(self, verse: int, token: str, reading: str | None) -> None:
        word, early = parse_word(token), self._waiting.get(verse)
        if early and early.text:
            if word and word.text:
                parts = [early.text, word.text] if early.word_end else [early.text + word.text]
                self._waiting[verse] = Lyric(elide(parts), word.word_end)
        elif word:
            self._waiting[verse] = replace(word, reading=reading) if word.text else word
            if word.text and token.startswith("-") and (before := self._last_sung.get(verse)):
                before.lyrics[verse] = replace(before.lyrics[verse], word_end=False)


@dataclass(slots=True)
class Spine:
    """One column. `staff` is the nearest `**kern` spine at or left of it; `now` is its own clock, in quarters."""

    kind: str = ""
    staff: Staff | None = None
    verse: int = 0
    first: bool = True
    now: float = 0
    last: list[WrittenNote] = field(default_factory=list)

    def sound(self, token: str) -> list[WrittenNote]:
        """Move on by a `**kern` token. Return its notes from the top down; a rest or a grace note has none."""
        (quarters, tokens), onset = parse_sound(token), round(self.now * TICKS)
        self.now += quarters
        check_limit(int(self.now), MAX_QUARTERS, "quarter notes of time")
        notes = new_chord(onset, round(self.now * TICKS), tokens, "1" if self.first else "2")
        for note in self.last:
            note.tie_start |= bool({"]", "_"} & set(tokens.get(note.pitch or 0, "")))
        for note in notes:
            note.tie_start = bool({"[", "_"} & set(tokens[note.pitch or 0]))
            note.tie_stop = any(last.tie_start and last.pitch == note.pitch for last in self.last)
        self.last = notes or self.last
        return notes


def rearrange(spines: list[Spine], tokens: list[str]) -> list[Spine]:
    """Return the columns after a row that splits (`*^`), joins (`*v`), swaps (`*x`), adds (`*+`) or ends some."""
    swapped = [index for index, token in enumerate(tokens) if token == "*x"]
    if len(swapped) not in (0, 2):
        raise MmsongError("*x must stand in exactly two spines. Add or remove one.")
    places = dict(zip(swapped, reversed(swapped), strict=True))
    after: list[Spine] = []
    for index, token in enumerate(tokens):
        spine = spines[places.get(index, index)]
        if token == "*v" and index and tokens[index - 1] == "*v":
            after[-1] = replace(spine if spine.first and not after[-1].first else after[-1], now=spine.now)
        elif token != "*-":
            after.append(spine)
        if token in ("*^", "*+"):
            after.append(replace(spine, first=False, last=[]) if token == "*^" else Spine(now=spine.now))
    check_limit(len(after), _MOST_SPINES, "spines")
    return after
