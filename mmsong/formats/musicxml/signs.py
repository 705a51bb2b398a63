"""Repeat signs, endings and jumps, whether a file encodes them for playback or only prints them."""

import re

from mmsong.formats.musicxml.document import Element, number
from mmsong.formats.score.model import Signs

_JUMP = re.compile(r"(?<![a-z])(?:(d\. ?c(?:\.|\b)|da capo|^dc al)|d\. ?s(?:\.|\b)|dal segno|^ds al)")


def read_barline(barline: Element, bars: list[Signs], index: int) -> None:
    """Note the signs on a bar line of bar `index`."""
    bar = bars[index]
    for repeat in barline.iterfind("repeat"):
        if repeat.get("direction") == "backward":
            closed = bars[index - 1] if barline.get("location") == "left" and index else bar
            closed.times = max(1, int(number(repeat.get("times"), "repeat count", 2)))
        elif barline.get("location") != "right":
            bar.forward = True
        elif index + 1 < len(bars):
            bars[index + 1].forward = True
    for ending in barline.iterfind("ending"):
        if ending.get("type") == "start":
            bar.ending = _turns(ending.get("number") or "") or _turns(ending.text or "")
        else:
            bar.ending_stop = True


def _turns(text: str) -> frozenset[int]:
    spans = re.findall(r"(\d{1,2})(?:\.?\s*[-–]\s*(\d{1,2}))?", text)
    return frozenset(turn for first, last in spans for turn in range(int(first), int(last or first) + 1))


def read_jumps(element: Element, bars: list[Signs], index: int, at_start: bool) -> None:
    """Note the jumps in a `<direction>`, `<sound>` or `<barline>`. `at_start`: before the bar's first note."""
    bar = bars[index]
    played = {name: value for sound in element.iter("sound") for name, value in sound.attrib.items()}
    words = " ".join("".join(words.text or "" for words in element.iter("words")).lower().split())
    jump = _JUMP.search(words)
    if played.get("dacapo") == "yes" or "dalsegno" in played:
        bar.jump = "segno" if "dalsegno" in played else "capo"
    elif jump:
        bar.jump = "capo" if jump[1] else "segno"
    elif "tocoda" in played or re.match(r"(to|al) coda", words):
        bar.to_coda = True
    elif "fine" in played or words.strip("(). ") in ("fine", "fin"):
        bar.fine = True
    elif "segno" in played or element.find(".//segno") is not None:
        bar.segno = True
    elif "coda" in played or element.find(".//coda") is not None or words.strip(":. ") == "coda":
        # The same sign marks where to leave and where to land: it is a landing only after the jump.
        if any(earlier.jump for earlier in bars[max(0, index - 2) : index]):
            bar.coda = True
        else:
            bars[index - (at_start and index > 0)].to_coda = True


def is_jump(element: Element) -> bool:
    """Tell whether a `<direction>` or `<sound>` is a jump, or a sign that one refers to."""
    bars = [Signs()]
    read_jumps(element, bars, 0, at_start=False)
    return bars[0] != Signs()
