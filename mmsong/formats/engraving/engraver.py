"""Draw a score with Verovio, which lays text out with the widths of Times and leaves it as text."""

import re
import threading
import unicodedata
from copy import deepcopy
from importlib.resources import files
from typing import Any

import verovio
from lxml import etree

from mmsong.errors import MmsongError
from mmsong.formats.credits import ROLES
from mmsong.formats.musicxml.document import Element
from mmsong.song import Song

SVG = "{http://www.w3.org/2000/svg}"

_OPTIONS = {
    "adjustPageHeight": True,
    "scale": 50,
    "header": "none",
    "footer": "none",
    "smuflTextFont": "none",
    "lyricLineThickness": 0.16,
    "xmlIdSeed": 1,
}
_SIGNS = str.maketrans("\uea64\uea65\uea66\ueca5\uecb7", "♭♮♯♩.")
"""Signs in text, from a music font that the viewer may lack to ordinary characters."""
_SIGN_SIZE = 9 / 16  # Verovio sets the music font that much larger than the text around it.
_WIDE_HEIGHT, _WIDE_DROP = 1.2, 80
"""Chinese characters are taller than their stand-ins: rows are this much further apart, and this many units lower."""
_MEASURED = re.compile(r"[A-Za-z.,;:!?'\"()-]")
_CREDITS = {**ROLES, "arranger": "Arrangement"}
_LOCK = threading.Lock()  # Verovio keeps its resource path and its counter of ids outside the toolkit.


def draw(score: Element, options: dict[str, Any], shrink: float) -> list[Element]:
    """Return Verovio's pages. Text is drawn `shrink` times its measured size, for a font that is wider than Times."""
    score = deepcopy(score)
    if wide := any(map(is_wide, "".join(text.text or "" for text in score.iter("text")))):
        options = {**options, "lyricHeightFactor": _WIDE_HEIGHT}
    texts = _swap_in_stand_ins(score)
    with _LOCK:
        verovio.setDefaultResourcePath(str(files("verovio") / "data"))
        verovio.enableLog(verovio.LOG_OFF)
        toolkit = verovio.toolkit()
        toolkit.setOptions({**_OPTIONS, **options})
        if not toolkit.loadData(etree.tostring(score, encoding="unicode")):
            raise MmsongError("it cannot be engraved. Write .musicxml instead.")
        pages = [etree.fromstring(toolkit.renderToSVG(number + 1)) for number in range(toolkit.getPageCount())]
    for page in pages:
        _restore_texts(page, texts)
        _use_ordinary_fonts(page, shrink)
        _thin_hyphens(page)
        for part in page.iterfind(f".//{SVG}g[@class='verse']//*[@y]") if wide else ():
            part.set("y", f"{float(part.get('y', 0)) + _WIDE_DROP:.0f}")
        etree.strip_elements(page, f"{SVG}title")  # A viewer would show these as tooltips.
    return pages


def is_wide(letter: str) -> bool:
    """Say whether a character is as wide as it is tall, as in Chinese, Japanese and Korean."""
    return unicodedata.east_asian_width(letter) in "WF"


def credits(song: Song) -> list[str]:
    """Return a line for each credit, such as `Words: Anon`."""
    return [printable(f"{label}: {song.metadata[role]}") for role, label in _CREDITS.items() if song.metadata.get(role)]


def printable(text: str) -> str:
    """Return the text with spaces for its control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _swap_in_stand_ins(score: Element) -> dict[str, list[str]]:
    """Replace words and section names with letters of like size, and return them by the id of their note or measure.

    Verovio cannot measure what Times lacks, and it reads a meaning into digits and underscores. A lyric's `name`, which
    is its verse's number, goes in front, where Verovio makes a label of it.
    """
    texts: dict[str, list[str]] = {}
    for element in score.iter("text", "rehearsal"):
        text, parent = element.text or "", next(element.iterancestors())
        texts.setdefault(next(element.iterancestors("note", "measure")).get("id", ""), []).append(text)
        element.text = "".join("Wj" if is_wide(x) else x if _MEASURED.match(x) else "n" for x in text)
        if label := parent.attrib.pop("name", ""):
            element.text = f"{label!s} {element.text}"
    return texts


def _restore_texts(page: Element, texts: dict[str, list[str]]) -> None:
    for group in page.iter(f"{SVG}g"):
        if (name := group.get("id", "")) in texts:
            spans = group.findall(f"{SVG}g/{SVG}g[@class='syl']/{SVG}text//{SVG}tspan[@font-size]")
            spans += group.findall(f"{SVG}g[@class='reh']/{SVG}text//{SVG}tspan[@font-size]")
            for span, text in zip(filter(lambda span: span.text, spans), texts[name], strict=False):
                span.text = text


def _use_ordinary_fonts(page: Element, shrink: float) -> None:
    for element in page.iterfind(f"{SVG}svg[@font-family]"):
        del element.attrib["font-family"]
    for span in page.iterfind(f".//{SVG}tspan[@font-size]"):
        size = shrink * float(span.get("font-size", "").removesuffix("px"))
        if span.attrib.pop("font-family", ""):
            size *= _SIGN_SIZE
        span.set("font-size", f"{size:.0f}px")
        span.text = (span.text or "").translate(_SIGNS)


def _thin_hyphens(page: Element) -> None:
    """Leave one hyphen between two syllables. Verovio draws a row of them in a wide gap, and more after a break."""
    for group in page.iter(f"{SVG}g"):
        if group.get("class", "").split()[:1] == ["syl"]:
            marks = group.findall(f"{SVG}rect")
            extender = len(marks) == 1 and float(marks[0].get("width", 0)) > 200
            keep = (len(marks) - 1) // 2 if group.find(f"{SVG}text") is not None or extender else None
            for mark in (mark for index, mark in enumerate(marks) if index != keep):
                group.remove(mark)
