"""A score that is being edited, with what it reads as, and the element-level tools that all edits share."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from itertools import count
from typing import TypeVar

from mmsong.formats.edits import NotInPlaceError
from mmsong.formats.musicxml.clock import Placed, walk
from mmsong.formats.musicxml.document import Element, add, put
from mmsong.formats.musicxml.lyrics import lyric_rows
from mmsong.formats.musicxml.parser import read_score
from mmsong.formats.musicxml.voices import voice_of
from mmsong.formats.options import ReadOptions
from mmsong.formats.score import perform
from mmsong.formats.score.verses import Visit

T = TypeVar("T")


class RepeatsDifferError(NotInPlaceError):
    """A bar that is played several times would have to differ between them."""

    def __init__(self) -> None:
        super().__init__("a repeated passage is no longer the same each time")


class Copy:
    """A score's tree and its reading. Call `refresh` after a change that later steps must see."""

    def __init__(self, root: Element, options: ReadOptions) -> None:
        self.root, self.options = root, options
        self.notices: list[str] = []
        self.refresh()

    def refresh(self) -> None:
        """Read the score again."""
        self.make_durations_whole()
        self.score = read_score(self.root)
        self.performance = perform(self.score, self.options, quiet=True)
        self.song, self.visits = self.performance.song, self.performance.visits
        self.parts = dict(zip(self.score.parts, self.root.iterfind("part"), strict=True))
        self.lead = self.parts[self.performance.lead]
        self.quarter = self.score.ticks_per_quarter
        self.visits_of: dict[int, list[Visit]] = defaultdict(list)
        for visit in self.visits:
            self.visits_of[visit.bar].append(visit)

    @property
    def hides_verses(self) -> bool:
        """Whether one verse is read, and the score has others."""
        return self.options.verse is not None and len(self.performance.verses.kept) > 1

    def make_durations_whole(self) -> None:
        """Multiply a part's divisions and durations, where new notes are finer than its divisions."""
        for part in self.root.iterfind("part"):
            _make_durations_whole(part)

    def bars(self, part: Element) -> list[list[Placed]]:
        """Return the elements of each of a part's bars, with their times."""
        _make_durations_whole(part)
        return list(walk(part, self.quarter))

    def rows(self) -> dict[Element, int]:
        """Return the row of every `<lyric>`."""
        return {lyric: row for part in self.parts.values() for lyric, row in lyric_rows(part).items()}

    def end(self, visit: Visit) -> int:
        """Return the tick of the performance at which a visit to a bar ends."""
        return visit.onset + self.score.measures[visit.bar].length

    def visit_at(self, tick: int) -> Visit:
        """Return the visit that a tick of the performance falls in or follows, or else the first."""
        return self.visits[max(0, bisect_right(self.visits, tick, key=lambda visit: visit.onset) - 1)]


def divisions(ticks: int, at: Placed) -> str:
    """Spell a duration in the divisions that hold at an element. It may be a fraction until they are made whole."""
    return str(Fraction(ticks / at.attributes.tick).limit_denominator(100_000))


def _make_durations_whole(part: Element) -> None:
    timed = [x for x in part.iter("divisions", "duration", "offset") if x.text and x.text.strip()]
    factor = math.lcm(*(Fraction(x.text or "").denominator for x in timed if "/" in (x.text or "")))
    if factor > 1 and (first := part.find("measure")) is not None and part.find(".//divisions") is None:
        first.insert(0, add(first, "attributes"))
        timed.append(add(first[0], "divisions", 1))
    for element in timed if factor > 1 else ():
        element.text = f"{float(Fraction((element.text or '').strip()) * factor):.12g}"


def rest(parent: Element, ticks: int, at: Placed, voice: str | None = None) -> Element:
    """Append a rest without a printed value."""
    note = add(parent, "note")
    add(note, "rest")
    add(note, "duration", divisions(ticks, at))
    if voice:
        add(note, "voice", voice)
    return note


def free_voice(measures: Iterable[Element]) -> str:
    """Return the lowest voice after the first that none of the bars uses."""
    used = {voice_of(note) for measure in measures for note in measure.iterfind("note")}
    return next(str(number) for number in count(2) if str(number) not in used)


def append_voice(measure: Element, last: Placed, notes: Iterable[Placed], voice: str) -> None:
    """Append notes to a bar as a voice, each at its time. The bar still ends where its `last` element left it."""

    def move(ticks: int) -> None:
        if ticks:
            add(add(measure, "backup" if ticks < 0 else "forward"), "duration", divisions(abs(ticks), last))

    now = last.now
    for item in notes:
        if item.element.find("chord") is None:
            move(item.onset - now)
            now = item.end
        put(item.element, "voice", voice)
        measure.append(item.element)
    move(last.now - now)
    measure.extend(x for x in measure.findall("barline") if x.get("location", "right") == "right")


def agreed(values: Iterable[T]) -> T:
    """Return the value that every visit to a bar asks for."""
    first, *others = values
    if any(other != first for other in others):
        raise RepeatsDifferError
    return first
