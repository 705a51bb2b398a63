"""A note's voice, and the times through its bar on which it is sung, which `time-only` lists.

Small notes are cue notes and rests with such a list. On those times they stand in for the melody's large notes.
"""

import re
from collections.abc import Collection, Sequence

from mmsong.formats.musicxml.clock import Placed
from mmsong.formats.musicxml.document import Element, put, remove

_MUTED = "1"
"""The least `dynamics` that MuseScore 3 obeys. It and Verovio play cue notes, and ignore `time-only`."""


def times_of(note: Element) -> frozenset[int]:
    """Return the times, counted from 1, on which a note is sung. Empty if it is sung every time."""
    listed = note.get("time-only")
    return frozenset(map(int, re.findall(r"\d{1,4}", listed))) if listed else frozenset()


def is_small(element: Element) -> bool:
    """Tell whether an element is a small note or rest."""
    return element.tag == "note" and bool(times_of(element)) and element.find("cue") is not None


def make_small(note: Element, times: Collection[int]) -> None:
    """Make a note or rest a small one for `times`. It is muted, and `end-dynamics` keeps its loudness."""
    if note.find("rest") is None and not is_small(note):
        note.attrib.pop("end-dynamics", "")
        if loudness := note.get("dynamics"):
            note.set("end-dynamics", loudness)
        note.set("dynamics", _MUTED)
        put(note, "stem", "down")
    put(note, "cue")
    note.set("time-only", ",".join(map(str, sorted(times))))
    for tie in note.findall("tie"):  # A cue note has only the printed `<tied>`.
        remove(tie)


def loudness_of(note: Element) -> str | None:
    """Return a note's `dynamics`, as it was before the note was muted."""
    return note.get("end-dynamics") if note.get("dynamics") == _MUTED and is_small(note) else note.get("dynamics")


def large_voice(bar: Sequence[Placed]) -> str:
    """Return the voice that a bar's small notes stand in for: the first that has words, or else the first."""
    notes = [x.element for x in bar if x.element.tag == "note" and not is_small(x.element)]
    return voice_of(min(notes, key=lambda note: note.find("lyric") is None)) if notes else "1"


def times_replaced(small: Sequence[Placed], onset: int, end: int) -> frozenset[int]:
    """Return the times on which some of the `small` notes stand between two ticks of their bar."""
    there = (x.element for x in small if x.onset < max(end, onset + 1) and onset < x.end)
    return frozenset(time for note in there for time in times_of(note))


def voice_of(element: Element) -> str:
    """Return a note's voice, which a chord states on its first note."""
    return (first_of_chord(element).findtext("voice") or "").strip() or "1"


def first_of_chord(note: Element) -> Element:
    """Return the note that opens a note's chord."""
    for before in note.itersiblings("note", preceding=True):
        if note.find("chord") is None:
            break
        note = before
    return note


def chord_of(note: Element) -> list[Element]:
    """Return the notes of a note's chord, as they are written."""
    chord = [first_of_chord(note)]
    while (following := chord[-1].getnext()) is not None and following.find("chord") is not None:
        chord.append(following)
    return chord
