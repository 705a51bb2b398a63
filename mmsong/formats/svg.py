"""A lead sheet with every bar written out, in one picture. The viewer draws its words with the fonts that it has."""

import textwrap

from lxml import etree

from mmsong.formats.credits import rights_of
from mmsong.formats.engraving import engraver
from mmsong.formats.engraving.engraver import SVG
from mmsong.formats.engraving.layout import lay_out
from mmsong.song import Song

_WIDTH = 1050  # Pixels. Verovio counts two units to each.
_OPTIONS = {
    "pageHeight": 12_000,  # Over a metre, so a usual song has one. The time to draw grows with its square.
    "pageMarginTop": 20,
    "lyricSize": 5.5,
    "lyricWordSpace": 1.6,
    "lyricTopMinMargin": 3.5,
}
_FONTS = "'Times New Roman', Times, 'Liberation Serif', 'DejaVu Serif', 'Noto Serif CJK SC', SimSun, serif"
_SHRINK = 0.82
"""Words are drawn smaller than they were measured, so that they stay apart in a font that is wider than Times."""


def write(song: Song) -> bytes:
    """Return the lead sheet, as wide as A4 and as long as the song, on white."""
    return bytes(etree.tostring(engrave(song), encoding="utf-8", xml_declaration=True))


def engrave(song: Song, width: int = _WIDTH) -> etree._Element:
    """Return the lead sheet, `width` pixels wide.

    A note's `data-syllable` is its index in `song.syllables`, and its `data-note` that in `song.notes`.
    """
    layout, margin = lay_out(song, repeats=False), width // 21 * 2
    options = {**_OPTIONS, "pageWidth": 2 * width, "pageMarginLeft": margin, "pageMarginRight": margin}
    sheet = _sheet(song, engraver.draw(layout.score, options, _SHRINK), width)
    for group in sheet.iter(f"{SVG}g"):
        if (name := group.get("id", "")) in layout.owners:
            group.set("data-syllable", str(layout.owners[name]))
            group.set("data-note", str(layout.places[name]))
    return sheet


def _sheet(song: Song, pages: list[etree._Element], width: int) -> etree._Element:
    """Return the title and the credits, with the pages stacked beneath."""
    sheet = etree.Element(f"{SVG}svg", {"font-family": _FONTS}, nsmap={None: SVG[1:-1]})  # type: ignore[dict-item]
    etree.SubElement(sheet, f"{SVG}rect", width="100%", height="100%", fill="white")
    top, small_print = 30, [*engraver.credits(song), *map(engraver.printable, rights_of(song.metadata))]
    for size, text in [(30, engraver.printable(song.title or "")), *((15, x) for x in small_print)]:
        letter_width = size * (1 if any(map(engraver.is_wide, text)) else 0.62)
        for row in textwrap.wrap(text, int(0.9 * width / letter_width)):
            top += size * 4 // 3
            style = {"x": "50%", "y": str(top), "font-size": str(size), "text-anchor": "middle"}
            etree.SubElement(sheet, f"{SVG}text", style).text = row
    for page in pages:
        page.set("y", str(top + 10))
        top += int(page.get("height", "").removesuffix("px"))
        sheet.append(page)
    sheet.attrib.update({"width": str(width), "height": str(top + 30), "viewBox": f"0 0 {width} {top + 30}"})
    return sheet
