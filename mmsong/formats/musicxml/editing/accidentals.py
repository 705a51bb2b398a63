"""Printing the accidentals that a bar needs, and spelling new notes so that the old ones need no more of them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from mmsong.formats.musicxml.clock import Placed
from mmsong.formats.musicxml.document import Element, add, put
from mmsong.formats.musicxml.spelling import signature_alter
from mmsong.formats.musicxml.staff import ACCIDENTALS
from mmsong.song import Key

Spelt = tuple[str, int, int]
"""A step, its alteration and its octave."""

_STEPS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}


def mend_accidentals(bar: Sequence[Placed]) -> None:
    """Print an accidental on each note of a bar that needs one and has none."""
    for note in [*_lacking(bar)]:
        put(note, "accidental", ACCIDENTALS[_spelt(note)[1] + 2])


def spare_old_notes(bar: Sequence[Placed], new: Collection[Element]) -> None:
    """Respell a new note, such as C sharp as D flat, if fewer of the bar's old notes then need an accidental."""

    def disturbed() -> int:
        return sum(note not in new for note in _lacking(bar))

    own = sorted((x.element for x in bar if x.element in new and x.element.find("pitch") is not None), key=_spelt)
    for (step, alter, octave), notes in [(spelt, [*notes]) for spelt, notes in groupby(own, _spelt)]:
        other = next((x for x in _STEPS if _STEPS[x] == _STEPS[step] + 2 * alter), None)
        if abs(alter) == 1 and other and (before := disturbed()) and not any(x.xpath(".//tied | tie") for x in notes):
            for note in notes:
                set_pitch(note, (other, -alter, octave))
            for note in notes if disturbed() >= before else ():
                set_pitch(note, (step, alter, octave))


def set_pitch(note: Element, spelt: Spelt) -> None:
    """Replace a note's written pitch."""
    pitch = put(note, "pitch")
    pitch[:] = []
    for tag, value in zip(("step", "alter", "octave"), spelt, strict=True):
        if value or tag == "octave":
            add(pitch, tag, value)


def _spelt(note: Element) -> Spelt:
    alter, octave = (round(float(note.findtext(f"pitch/{tag}") or 0)) for tag in ("alter", "octave"))
    return (note.findtext("pitch/step") or "C").strip(), alter, octave


def _lacking(bar: Sequence[Placed]) -> Iterator[Element]:
    altered: dict[tuple[str | None, str, int], int] = {}
    for item in sorted((x for x in bar if x.element.find("pitch") is not None), key=lambda x: x.onset):
        note, (step, alter, octave) = item.element, _spelt(item.element)
        place = note.findtext("staff"), step, octave
        if not note.xpath("(tie | notations/tied)[@type='stop']"):
            expected = altered.get(place, signature_alter(step, Key(item.attributes.key)))
            if alter != expected and abs(alter) <= 2 and note.find("accidental") is None:
                yield note
            altered[place] = alter
