"""Chord symbols such as `Am7b5/G`, from and to `<harmony>`."""

import re

from mmsong.formats.musicxml.document import Element, add, number
from mmsong.song.chords import NO_CHORD, QUALITIES, parse_chord, quality_suffix, shift_chord, split_chord


def read_harmony(element: Element, fifths: int) -> str | None:
    """Return the symbol, moved by `fifths` on the line of fifths. Return None for a numeral or a function."""
    kind, step = element.find("kind"), element.find("root/root-step")
    name, printed = ("", None) if kind is None else ((kind.text or "").strip(), kind.get("text"))
    if name == "none":
        return NO_CHORD
    if step is None or step.get("text") == "":
        return printed if name == "other" else None
    root, bass = _note_name(element, "root"), _note_name(element, "bass")
    suffix = _suffix(element, name, printed)
    return shift_chord(root + suffix + f"/{bass}" * bool(bass), fifths) if root else None


def _suffix(element: Element, kind: str, printed: str | None) -> str:
    """Spell a chord's kind and degrees. The printed text is kept where it means the same."""
    if printed and kind.startswith("suspended") and re.fullmatch(r"(7|9|13)sus[24]?", printed):
        return printed
    degrees = ""
    for degree in element.iterfind("degree"):
        alter, change = _accidental(degree.findtext("degree-alter")), degree.findtext("degree-type")
        prefix = (
            "no"
            if change == "subtract"
            else "add"
            if change == "add" and not (alter and (degrees or kind != "major"))
            else ""
        )
        degrees += f"{prefix}{alter}{(degree.findtext('degree-value') or '').strip()}"
    if kind not in QUALITIES:
        return (printed or {"other": "", "": "", "augmented-ninth": "aug9"}.get(kind, f"({kind})")) + degrees
    usual = quality_suffix(kind)
    usual += f"({degrees})" if not usual and degrees[:1] in ("b", "#") else degrees
    meant = parse_chord(f"C{usual}")
    for suffix in (printed, printed + degrees) if printed and meant else ():
        if (shown := parse_chord(f"C{suffix}")) and meant and shown.intervals == meant.intervals:
            return suffix
    return usual


def _accidental(alter: str | None) -> str:
    semitones = round(number(alter, "chord's accidental"))
    return "#" * min(semitones, 2) + "b" * min(-semitones, 2)


def _note_name(element: Element, tag: str) -> str:
    step = (element.findtext(f"{tag}/{tag}-step") or "").strip()
    return step + _accidental(element.findtext(f"{tag}/{tag}-alter")) if re.fullmatch("[A-G]", step) else ""


def write_harmony(measure: Element, symbol: str) -> Element:
    """Append a symbol. It is printed as it was written, and its kind and degrees say what it means."""
    harmony, parts, chord = add(measure, "harmony", print_frame="no"), split_chord(symbol), parse_chord(symbol)
    if not parts:
        add(add(harmony, "root"), "root-step", "C", text="")
        add(harmony, "kind", "none" if symbol == NO_CHORD else "other", text=symbol)
        return harmony
    root, suffix, bass = parts
    _write_note_name(harmony, "root", root)
    add(harmony, "kind", chord.quality if chord else "other", text=suffix)
    if bass:
        _write_note_name(harmony, "bass", bass)
    for degree in chord.degrees if chord else ():
        element = add(harmony, "degree", print_object="no")
        add(element, "degree-value", degree.step)
        add(element, "degree-alter", degree.alter)
        add(element, "degree-type", degree.kind)
    return harmony


def _write_note_name(harmony: Element, tag: str, name: str) -> None:
    element = add(harmony, tag)
    add(element, f"{tag}-step", name[0])
    if name[1:]:
        add(element, f"{tag}-alter", name.count("#") - name.count("b"))
