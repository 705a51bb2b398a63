"""Transposing a score's notes, key signatures and chord symbols, and changing its keys."""

from collections import defaultdict
from collections.abc import Sequence

from mmsong.formats.musicxml.document import Element, add, number, put, remove
from mmsong.formats.musicxml.editing.accidentals import mend_accidentals
from mmsong.formats.musicxml.editing.copy import Copy
from mmsong.formats.musicxml.parser import STEPS
from mmsong.formats.musicxml.staff import ACCIDENTALS
from mmsong.formats.rows import is_chord_row
from mmsong.song import Key
from mmsong.song.chords import note_name, place_of, shift_chord


def transpose(copy: Copy, semitones: int, fifths: int, key: Key | None) -> None:
    """Move every pitch by `semitones`, spelt `fifths` further on the line of fifths. Unpitched notes stay.

    `key` is the new signature of a score that had none, or only the default one.
    """
    for part in copy.parts.values():
        if part.find(".//pitch") is None and part.find(".//harmony") is None:
            continue
        if part.find("measure[1]/attributes/key") is None and part.find("measure[1]/attributes") is not None:
            add(put(part.findall("measure[1]/attributes")[0], "key"), "fifths", 0)
        step = fifths
        for element in part.iter("key", "note", "harmony"):
            if element.tag == "key" and element.findtext("fifths"):
                old = round(number(element.findtext("fifths"), "key signature"))
                new = old + fifths if abs(old + fifths) <= 7 else (old + fifths + 6) % 12 - 6
                step = new - old
                put(element, "fifths", key.fifths + old if key else new)
                for cancel in element.findall("cancel"):
                    remove(cancel)
            elif element.tag == "harmony":
                for name in ("root", "bass"):
                    for note in element.iterfind(f"{name}[{name}-step]"):
                        _respell(note, f"{name}-", step)
                for frame in element.findall("frame"):  # A fretboard diagram would show the old chord.
                    remove(frame)
            elif (pitch := element.find("pitch")) is not None:
                _move(element, pitch, semitones, step)
        _transpose_chord_rows(part, fifths)
        for bar in copy.bars(part):
            mend_accidentals(bar)
    if copy.root.find(".//fret") is not None:
        copy.notices.append("The score's fret numbers are not transposed.")
    copy.refresh()


def _respell(parent: Element, prefix: str, fifths: int) -> int:
    """Move a step and its alteration along the line of fifths. Return the change of the height within the octave."""
    step, alter = (parent.findtext(f"{prefix}step") or "").strip().upper(), parent.findtext(f"{prefix}alter")
    if step not in STEPS:
        return 0
    exact = number(alter, "accidental")
    place = place_of(step) + 7 * round(exact) + fifths
    place += 12 * (place < -15) - 12 * (place > 19)
    letter, sharps = note_name(place)[0], (place + 1) // 7
    put(parent, f"{prefix}step", letter)
    new = put(parent, f"{prefix}alter", f"{sharps + exact - round(exact):g}")
    if new.text == "0" and alter != "0":
        remove(new)
    return STEPS[letter] + sharps - STEPS[step] - round(exact)


def _move(note: Element, pitch: Element, semitones: int, fifths: int) -> None:
    octaves = (semitones - _respell(pitch, "", fifths)) // 12
    put(pitch, "octave", int(number(pitch.findtext("octave"), "octave", 4)) + octaves)
    alter = number(pitch.findtext("alter"), "accidental")
    for accidental in note.iterfind("accidental") if alter in (-2, -1, 0, 1, 2) else ():
        accidental.text = ACCIDENTALS[int(alter) + 2]
    for stem in note.findall("stem"):
        if note.find("beam") is None and (note.findtext("voice") or "1") == "1" and abs(semitones) > 2:
            remove(stem)
    note.attrib.pop("default-y", "")


def _transpose_chord_rows(part: Element, fifths: int) -> None:
    rows: dict[str | None, list[Element]] = defaultdict(list)
    for lyric in part.iter("lyric"):
        rows[lyric.get("number")] += lyric.findall("text")
    for texts in rows.values():
        for text in texts if is_chord_row([x.text or "" for x in texts]) else ():
            text.text = shift_chord(text.text or "", fifths)


def set_modes(copy: Copy, keys: Sequence[Key]) -> None:
    """State major or minor on each of the lead's signatures."""
    minor = {key.fifths: key.minor for key in keys}
    for element in copy.lead.iterfind("measure/attributes/key[fifths]"):
        if (fifths := round(number(element.findtext("fifths"), "key signature"))) in minor:
            put(element, "mode", "minor" if minor[fifths] else "major")
