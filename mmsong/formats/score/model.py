"""A score as it is written: parts, bars and notes, before any repeat is taken. Pitches are as they sound."""

from dataclasses import dataclass, field
from typing import Any

from mmsong.song import Key, Meter

TICKS = 480
"""The default number of ticks in a quarter note."""
MAX_BARS = 50_000
"""The most bars in a score, and in its performance with repeats unrolled."""
MAX_ROWS = 100
"""The most rows of words under one part."""
LONG_SLUR = 99
"""The value of `WrittenNote.slur` where a format does not count the notes under a slur."""


@dataclass(frozen=True, slots=True)
class Lyric:
    """What one row says under one note. `text` is None where the row only holds the syllable before.

    `continues` marks a later syllable of a word. `numbered` and `hyphen_before` say that a verse number or a hyphen
    was typed before it. A `literal` lyric is taken as it stands, and is sung in its own verse only.
    """

    text: str | None
    word_end: bool = True
    continues: bool = False
    extend: bool = False
    numbered: bool = False
    end_line: bool = False
    end_paragraph: bool = False
    reading: str | None = None
    hyphen_before: bool = False
    literal: bool = False
    section: str | None = None


@dataclass(slots=True, eq=False)
class WrittenNote:
    """A printed note. `onset` counts ticks from the start of its bar, and a rest with words has no `pitch`.

    Only the highest note of a chord is `top`, and it has the chord's `lyrics`, by row. `slur` is the number of notes
    under the slur that reaches it from an earlier note, or 0. A `wordless` note lies outside every line of words,
    so it never carries on a syllable. `element` is the parser's own handle on the note.

    A note with `times` is sung only on those times through its bar, counted from 1. It is not sung on its `replaced`
    times, when other notes stand in for it.
    """

    onset: int
    duration: int
    pitch: int | None
    velocity: int = 80
    voice: str = "1"
    tie_start: bool = False
    tie_stop: bool = False
    cue: bool = False
    lyrics: dict[int, Lyric] = field(default_factory=dict)
    top: bool = True
    slur: int = 0
    wordless: bool = False
    line_start: bool = False
    element: Any = None
    times: frozenset[int] = frozenset()
    replaced: frozenset[int] = frozenset()

    def sounds(self, time: int) -> bool:
        """Tell whether the note is sung on a time through its bar."""
        return time not in self.replaced and (not self.times or time in self.times)


@dataclass(slots=True, eq=False)
class Part:
    """A part's notes, and its key signatures by onset, bar by bar. `main` marks the part that a file names as lead.

    `reading_rows` are the rows of words that only spelt out another row's pronunciation.
    """

    name: str = ""
    program: int = 0
    vocal: bool = False
    drums: bool = False
    main: bool = False
    bars: list[list[WrittenNote]] = field(default_factory=list)
    keys: list[dict[int, Key]] = field(default_factory=list)
    reading_rows: set[int] = field(default_factory=set)


@dataclass(slots=True)
class Signs:
    """The repeat signs on one bar. `forward`, `segno` and `coda` act at its start, and the others at its end.

    `times` is how often a backward repeat's passage is played in all, or 0. `ending` holds the numbers of a bracket
    that opens here. `jump` is `capo` or `segno`. `double` marks a double bar line.
    """

    forward: bool = False
    times: int = 0
    ending: frozenset[int] = frozenset()
    ending_stop: bool = False
    segno: bool = False
    coda: bool = False
    to_coda: bool = False
    fine: bool = False
    jump: str | None = None
    double: bool = False


@dataclass(slots=True)
class Measure:
    """What the parts share in a bar. Lengths and the dicts' keys are in ticks.

    `meter` is the metre in force, and `stated` says that this bar prints it. `start` is the time from the downbeat
    to the bar's first note or rest, as in a pickup; with None, the bar simply follows the one before.
    """

    length: int = 0
    meter: Meter | None = None
    stated: bool = False
    start: int | None = None
    signs: Signs = field(default_factory=Signs)
    tempos: dict[int, float] = field(default_factory=dict)
    chords: dict[int, str] = field(default_factory=dict)
    sections: dict[int, str] = field(default_factory=dict)
    rehearsals: dict[int, str] = field(default_factory=dict)


@dataclass(slots=True)
class Score:
    """A whole score. `measures` and every part's `bars` have one item for each written bar.

    `order` lists the ranges of bars to play, where the file gives such a list. `bottom_up` says that the last part is
    the highest. `mode_known` says that the keys' major or minor can be trusted.

    A score that mmsong has edited may state its `lines`, as (section, opens a section) by their first tick in the
    performance, and which rows are `translations`.
    """

    measures: list[Measure]
    parts: list[Part] = field(default_factory=list)
    ticks_per_quarter: int = TICKS
    order: list[range] = field(default_factory=list)
    bottom_up: bool = False
    mode_known: bool = True
    lines: dict[int, tuple[str | None, bool]] = field(default_factory=dict)
    translations: set[int] | None = None
    title: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
