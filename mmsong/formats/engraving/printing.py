"""Put a lead sheet on paper with Typst. Each system is a picture, and the words are set in fonts that come with it."""

import json
import re
from importlib.resources import files
from itertools import accumulate
from typing import Any, Literal

from lxml import etree

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.credits import rights_of
from mmsong.formats.engraving import engraver
from mmsong.formats.engraving.engraver import SVG
from mmsong.formats.engraving.layout import Layout, lay_out
from mmsong.formats.musicxml.document import Element
from mmsong.song import Song

MAX_PICTURE_SYSTEMS = 100
PIXELS_PER_INCH = 150

_WIDTH = 1840  # Of a system, in Verovio's units. It is printed 180 mm wide, which makes the staff 7 mm tall.
_SIGNATURES = 190  # The room that the clef and key take at the start of a system.
_MOST_BARS = 6  # In a system.
_OPTIONS = {
    "pageWidth": _WIDTH + 40,
    "pageMarginLeft": 20,
    "pageMarginRight": 20,
    "pageMarginTop": 10,
    "pageMarginBottom": 20,
    "spacingStaff": 4,
    "spacingLinear": 0.2,
    "spacingNonLinear": 0.55,
    "lyricSize": 4.7,
    "lyricWordSpace": 1.5,
    "lyricTopMinMargin": 3.5,
    "minLastJustification": 0.3,
}


def typeset(song: Song, kind: Literal["pdf", "png"]) -> bytes:
    """Return the lead sheet as A4 pages, or as one picture as wide as A4 and as long as the song."""
    try:
        import noto_cjk_sans_jp_regular
        import typst
    except ImportError as error:
        raise MmsongError(
            f'printing needs {error.name}. Run `pip install ".[print]"` in the clone, or write .svg.'
        ) from error
    layout = lay_out(song, repeats=True)
    breaks = _breaks(layout)
    if kind == "png" and len(breaks) >= MAX_PICTURE_SYSTEMS:
        raise MmsongError(f"it has more than {MAX_PICTURE_SYSTEMS} systems, which is the limit for .png. Write .pdf.")
    measures = layout.score.findall("part/measure")
    for index in breaks:
        measures[index].insert(0, etree.Element("print", {"new-page": "yes"}))
    systems = engraver.draw(layout.score, {**_OPTIONS, "breaks": "encoded"}, 0.97)
    # Chinese, Japanese and Korean draw some shared characters differently, and the font has each one's forms.
    code = languages.get(song.language).code if song.language and languages.knows(song.language) else ""
    sheet = {
        "title": engraver.printable(song.title or ""),
        "credits": engraver.credits(song),
        "rights": engraver.printable(" ".join(rights_of(song.metadata))),
        "language": code if re.fullmatch("[a-z]{2,3}", code) else "und",
        "paged": kind == "pdf",
        "systems": [_system(x, measures[bar].get("number", "")) for x, bar in zip(systems, [0, *breaks], strict=True)],
    }
    template: Any = (files(__package__) / "page.typ").read_bytes()
    printed: Any = typst.compile(
        template,
        format=kind,
        ppi=PIXELS_PER_INCH,
        font_paths=[str(files(noto_cjk_sans_jp_regular))],
        sys_inputs={"sheet": json.dumps(sheet)},
    )
    return bytes(printed)


def _breaks(layout: Layout) -> list[int]:
    """Return the measures that open a system: each section starts one, and its systems are evenly filled."""
    measures = layout.score.findall("part/measure")
    widths = [0.0] * len(measures)
    for page in engraver.draw(layout.score, {**_OPTIONS, "noJustification": True, "pageWidth": 20 * _WIDTH}, 1):
        for group in page.iterfind(f".//{SVG}g[@class='measure']"):
            left, _, right, _ = _staff(group)
            widths[int(group.get("id", "").removeprefix("bar-"))] = (right - left) / 10
    drawn = [index for index, width in enumerate(widths) if width]  # A long rest hides the bars after its first.
    codas = {index for index, measure in enumerate(measures) if measure.find(".//coda") is not None}
    edges = [0, *accumulate(widths[index] for index in drawn)]
    # The cheapest way to reach each bar line, as its cost and the bar line before.
    best: list[tuple[float, int]] = [(0, 0)]
    for end in range(1, len(drawn) + 1):
        choices: list[tuple[float, int]] = []
        for start in range(end - 1, max(-1, end - _MOST_BARS - 2), -1):
            slack = 1 - (edges[end] - edges[start]) / (_WIDTH - _SIGNATURES)
            if slack < 0 and choices:
                break
            passed = sum(index in layout.openings for index in drawn[start + 1 : end] if index > 1)
            if codas.intersection(drawn[start + 1 : end]):  # Its words would seem to follow those before the jump.
                break
            choices.append((best[start][0] + slack**2 + 0.04 * ((end - start) % 2) + 0.7 * passed, start))
        best.append(min(choices))
    ends = [len(drawn)]
    while ends[-1]:
        ends.append(best[ends[-1]][1])
    return [drawn[start] for start in reversed(ends[1:-1])]


def _staff(group: Element) -> list[float]:
    """Return the two ends of the top line of the first staff in a drawing: x, y, x, y."""
    line = next(group.iterfind(f".//{SVG}g[@class='staff']/{SVG}path"))
    return [float(number) for number in re.findall(r"-?[\d.]+", line.get("d", ""))]


def _system(page: Element, number: str) -> dict[str, Any]:
    """Return a system's picture, and its texts with its first bar's number. Lengths are shares of its width."""
    drawing = page.find(f"{SVG}svg")
    assert drawing is not None
    width = float(drawing.get("viewBox", "").split()[2])
    left, top = 10 * _OPTIONS["pageMarginLeft"], 10 * _OPTIONS["pageMarginTop"]
    texts = []
    if int(number) > 1:
        y = (_staff(page)[1] + top - 180) / width
        texts.append({"text": number, "x": 0.004, "y": y, "size": 0.014, "anchor": "middle", "style": "italic"})
    for text in list(page.iter(f"{SVG}text")):
        placed = next((x for x in text.iter() if x.get("x")), None)
        spans = [span for span in text.iter(f"{SVG}tspan") if span.get("font-size") and span.text]
        if placed is not None and spans:
            kinds = {kind for x in text.iterancestors() for kind in x.get("class", "").split()}
            texts.append(
                {
                    "text": "".join(span.text or "" for span in spans) + "\u00a0" * ("label" in kinds),
                    "x": (float(placed.get("x", 0)) + left) / width,
                    "y": (float(placed.get("y", 0)) + top) / width,
                    "size": float(spans[-1].get("font-size", "")[:-2]) / width * (0.9 if "reh" in kinds else 1),
                    "anchor": next((x.get("text-anchor") for x in text.iter() if x.get("text-anchor")), "start"),
                    "style": "plain" if "verse" in kinds else "sign" if "dir" in kinds else "bold",
                }
            )
    etree.strip_elements(page, f"{SVG}text")
    return {"picture": etree.tostring(page, encoding="unicode"), "texts": texts}
