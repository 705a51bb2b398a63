"""XML in and out. Entities are never expanded, and nothing outside the file is loaded."""

import math
import re
from typing import Any, TypeAlias

from lxml import etree

from mmsong.errors import MmsongError

Element: TypeAlias = etree._Element

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ORDER = {
    "note": "grace cue chord pitch unpitched rest duration tie instrument footnote level voice type dot accidental "
    "time-modification stem notehead notehead-text staff beam notations lyric play listen",
    "pitch": "step alter octave",
    "root": "root-step root-alter",
    "bass": "bass-separator bass-step bass-alter",
    "key": "cancel fifths mode key-octave",
    "attributes": "footnote level divisions key time staves part-symbol instruments clef staff-details transpose",
    "harmony": "root numeral function kind inversion bass degree frame offset footnote level staff",
    "direction": "direction-type offset footnote level voice staff sound listening",
    "barline": "bar-style footnote level wavy-line segno coda fermata ending repeat",
    "score-partwise": "work movement-number movement-title identification defaults credit part-list part",
    "work": "work-number work-title opus",
    "identification": "creator rights encoding source relation miscellaneous",
    "midi-instrument": "midi-channel midi-name midi-bank midi-program midi-unpitched volume pan elevation",
}
"""The order in which the schema wants an element's children."""
_DOCTYPE = (
    '<!DOCTYPE score-partwise PUBLIC "-//Recordare//DTD MusicXML {} Partwise//EN" '
    '"http://www.musicxml.org/dtds/partwise.dtd">'
)


def parse(data: bytes, encoding: str | None = None) -> Element:
    """Parse an XML file. `encoding` overrules the one that the file declares."""
    if encoding:
        from mmsong.formats.charset import decode

        data = decode(data, encoding).encode()
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, encoding=encoding and "utf-8")
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        cure = "Name its encoding with `encoding=`" if "encod" in error.msg.lower() else "Export it again as MusicXML"
        if data.startswith(b"PK"):
            raise MmsongError("it is a zip archive. If it is compressed MusicXML, name it .mxl.") from error
        raise MmsongError(f"it is not well-formed XML ({' '.join(error.msg.split())}). {cure}.") from error
    declared: Any = root.getroottree().docinfo.internalDTD
    if (declared is not None and declared.entities()) or next(root.iter(etree.Entity), None) is not None:
        raise MmsongError("it uses XML entities, which are never expanded. Replace each with its text.")
    return root


def parse_score(data: bytes, encoding: str | None = None) -> Element:
    """Parse a score, and put bars inside parts if the file has them the other way round."""
    root = parse(data, encoding)
    if root.tag == "score-timewise":
        parts: dict[str | None, Element] = {}
        for measure in root.findall("measure"):
            for content in measure.findall("part"):
                if content.get("id") not in parts:
                    parts[content.get("id")] = add(root, "part", id=content.get("id"))
                add(parts[content.get("id")], "measure", implicit=measure.get("implicit")).extend(content)
            root.remove(measure)
        root.tag = "score-partwise"
    if root.tag != "score-partwise":
        raise MmsongError(f"it is XML but not a MusicXML score: its root is <{root.tag}>. Export it as MusicXML.")
    return root


def new_score() -> Element:
    """Make an empty score."""
    return etree.Element("score-partwise", version="3.1")


def serialise(root: Element) -> bytes:
    """Serialise a score as UTF-8."""
    doctype = _DOCTYPE.format(re.sub(r"[^0-9.]", "", root.get("version", "1.0")))
    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True, doctype=doctype, pretty_print=True))


def add(parent: Element, tag: str, content: object = None, /, **attributes: object) -> Element:
    """Append a child. `_` in an attribute's name stands for `-`, and attributes that are None are left out."""
    values = {name.replace("_", "-"): legal(value) for name, value in attributes.items() if value is not None}
    child = etree.SubElement(parent, tag, values)
    if content is not None:
        child.text = legal(content)
    return child


def put(parent: Element, tag: str, content: object = None, *, new: bool = False) -> Element:
    """Set the text of a child, which is added in its right place if it is missing or a `new` one is asked for."""
    child = None if new else parent.find(tag)
    if child is None:
        order = _ORDER.get(str(parent.tag), tag).split()
        later = next((other for other in parent if other.tag in order[order.index(tag) + 1 :]), None)
        child = add(parent, tag)
        if later is not None:
            later.addprevious(child)
    if content is not None:
        child.text = legal(content)
    return child


def remove(element: Element) -> None:
    """Take an element out of its parent."""
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def legal(value: object) -> str:
    """Return a value as text, with the characters that XML forbids replaced."""
    return _NOT_XML.sub("\ufffd", str(value))


def number(text: str | None, what: str, default: float = 0) -> float:
    """Parse the number in an element or attribute. Return `default` if it is missing or blank."""
    if not text or text.isspace():
        return default
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not abs(value) < 1e12:
        raise MmsongError(f"its {what} {text.strip()[:20]!r} is not a usable number. Correct it, or export it again.")
    return value
