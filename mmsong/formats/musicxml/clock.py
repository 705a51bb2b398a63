"""The time at which each element of a part stands, and the attributes that are in force there."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mmsong.formats.musicxml.document import Element, number


@dataclass(frozen=True, slots=True)
class Attributes:
    """`tick` is the ticks in a division. `key` is the written signature, in fifths.

    A transposing instrument sounds `semitones` above what is written, which is `fifths` on the line of fifths.
    """

    tick: float
    key: int = 0
    semitones: int = 0
    fifths: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class Placed:
    """An element of a bar, from tick `onset` to tick `end` after the bar's start. `now` is the time after it."""

    element: Element
    onset: int
    end: int
    now: int
    attributes: Attributes

    def offset(self) -> int:
        """Return the tick that the element's `<offset>` points to."""
        return max(0, self.onset + round(number(self.element.findtext("offset"), "offset") * self.attributes.tick))


def walk(part: Element, ticks_per_quarter: int) -> Iterator[list[Placed]]:
    """Yield the elements of each of a part's bars."""
    attributes = Attributes(float(ticks_per_quarter))
    for measure in part.iterfind("measure"):
        placed, now, start = [], 0.0, 0.0
        for element in measure:
            tag, onset, length = element.tag, now, 0.0
            if tag == "attributes":
                attributes = _updated(attributes, element, ticks_per_quarter)
            elif tag in ("note", "forward", "backup") and element.find("grace") is None:
                length = max(0, number(element.findtext("duration"), "duration") * attributes.tick)
            if tag == "backup":
                now, length = max(0, now - length), 0
            elif tag == "note" and element.find("chord") is not None:
                onset = start
            elif tag in ("note", "forward"):
                start, now = now, now + length
            placed.append(Placed(element, round(onset), round(onset + length), round(now), attributes))
        yield placed


def _updated(attributes: Attributes, element: Element, ticks_per_quarter: int) -> Attributes:
    if (divisions := number(element.findtext("divisions"), "divisions")) > 1e-6:
        attributes = replace(attributes, tick=ticks_per_quarter / divisions)
    if (transpose := element.find("transpose")) is not None:
        chromatic = round(number(transpose.findtext("chromatic"), "transposition"))
        diatonic = round(number(transpose.findtext("diatonic"), "transposition", chromatic * 7 / 12))
        semitones = chromatic + 12 * round(number(transpose.findtext("octave-change"), "transposition"))
        attributes = replace(attributes, semitones=semitones, fifths=7 * chromatic - 12 * diatonic)
    if element.findtext("key/fifths"):
        attributes = replace(attributes, key=round(number(element.findtext("key/fifths"), "key signature")))
    return attributes
