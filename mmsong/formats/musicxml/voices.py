"""A note's voice, and the times through its bar on which it is sung, which `time-only` lists.

Small notes are cue notes and rests with such a list. On those times they stand in for the melody's large notes.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from mmsong.formats.musicxml.clock import Placed
from mmsong.formats.musicxml.document import Element, put, remove

_MUTED = "1"
"""The least `dynamics` that MuseScore 3 obeys. It and Verovio play cue notes, and ignore `time-only`."""
_LABEL = re.compile(r"small notes \d+\w\w(, \d+\w\w)* time")
_ORDINALS = {1: "st", 2: "nd", 3: "rd"}


def times_of(note: Element) -> frozenset[int]:
    """Return the times, counted from 1, on which a note is sung. Empty if it is sung every time."""
    return _numbers(note.get("time-only"))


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


def label_of(times: Collection[int]) -> str:
    """Return the words that are printed above the small notes for `times`."""
    names = ", ".join(f"{x}{_ORDINALS.get(x % 10 * (x // 10 != 1), 'th')}" for x in sorted(times))
    return f"small notes {names} time"


def is_label(element: Element) -> bool:
    """Tell whether an element is the label of some small notes. Ours name their voice, unlike an engraver's words."""
    return bool(_labelled_times(element)) and element.find("voice") is not None


def _labelled_times(element: Element) -> frozenset[int]:
    words = element.findtext("direction-type/words") if element.tag == "direction" else None
    return _numbers(words if words and _LABEL.fullmatch(words) else None)


def restore_times(bar: Sequence[Placed], before: dict[str, frozenset[int]]) -> dict[str, frozenset[int]]:
    """Make small again the muted cue notes of a bar that a notation program has saved without their `time-only`.

    Their times are on their label, or are those of the bar `before`. Return this bar's, which are also by voice.
    """
    labels = [x.element for x in bar if _labelled_times(x.element)]
    if not (labels or before) or any(times_of(x.element) for x in bar):
        return {}
    voices: dict[str, list[Element]] = defaultdict(list)
    for item in sorted(bar, key=lambda x: x.onset):
        if item.element.tag == "note" and item.element.get("print-object") != "no":
            voices[voice_of(item.element)].append(item.element)
    pitched = {voice: [x for x in notes if x.find("rest") is None] for voice, notes in voices.items()}
    muted = [voice for voice in voices if voice != large_voice(bar) and all(map(_is_muted, pitched[voice]))]
    if not before and not any(pitched[voice] for voice in muted):
        return {}
    found = {}
    for voice, label in zip(sorted(muted, key=lambda x: (not pitched[x], x in before)), labels, strict=False):
        found[voice] = _labelled_times(label)
        put(label, "voice", voice)
        voices[voice][0].addprevious(label)
    for voice in (x for x in muted if x not in found and before and (x in before or pitched[x])):
        found[voice] = before.get(voice) or min(before.values(), key=lambda times: times in found.values())
    for voice, times in found.items():
        for note in voices[voice]:
            note.attrib.pop("dynamics", "")
            make_small(note, times)
    return found


def _is_muted(note: Element) -> bool:
    return note.find("cue") is not None and note.get("dynamics", "").partition(".")[0] == _MUTED


def _numbers(text: str | None) -> frozenset[int]:
    return frozenset(map(int, re.findall(r"\d{1,4}", text))) if text else frozenset()


def loudness_of(note: Element) -> str | None:
    """Return a note's `dynamics`, as it was before the note was muted."""
    return note.get("end-dynamics") if note.get("dynamics") == _MUTED and is_small(note) else note.get("dynamics")


def large_voice(bar: Sequence[Placed]) -> str:
    """Return the voice that a bar's small notes stand in for: the first that has words, or else the first."""
    notes = [x.element for x in bar if x.element.tag == "note" and not (is_small(x.element) or _is_muted(x.element))]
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
