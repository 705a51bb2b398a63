"""`<lyric>` elements, and what engravers type into them besides the syllable.

The `name` of a lyric that we write may hold three flags. `literal` says that its text is to be taken as
it stands, and in its own verse only. `joined` says that its word goes on although no hyphen is
printed, as in Chinese. `row-1` says that it belongs to row 1, although it is printed in another.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mmsong.formats.musicxml.document import Element, add
from mmsong.formats.score.model import MAX_ROWS, Lyric
from mmsong.formats.text import section_label
from mmsong.song import ELISION, Song, Syllable
from mmsong.song.scripts import UNSPACED
from mmsong.song.validation import check_limit

_DASHES = "-‐‑‒–—"
_VERSE_NUMBER = re.compile(
    r"\(?(?:[Vv]s?\.? ?)?\d{1,2}(?:\s*[-–,&]\s*\d{1,2})?(?:\.\)?|\)|:|．|、)(?!\d)[\s‿]*|[①-⑳][\s‿]*"
    r"|(?:(?:[Vv]s?\.? ?)?\d|\(?(?:[IVX]{1,4}|[ivx]{1,4})[.:)]|\(?[a-hA-H]\))[\s‿]+(?=[^\w]?[^\W\d])"
    r"|[一二三四五六七八九十][、.．](?=\w)|[(（][一二三四五六七八九十][)）]"
)
_LABEL = re.compile(
    r"([(\[][^)\]]{3,20}[)\]]|[^:：.]{3,20}\.?[:：]|[^\W\d]{3,12}\.? ?\d{1,2}(?:[.:)]|(?=[\s‿])))[\s‿]*(?=\W?\w)"
)
_TIES = re.compile("\\s*[\u035c\u0361\ue550-\ue552‿][\\s‿]*|(?<=\\w)[_~](?=\\w)")
_MOVED = re.compile(r" ?\brow-(\d{1,3})$")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_BETWEEN_WORDS = re.compile(r"(\w[^\w\s]*) (?=[^\w\s]*\w)")


def lyric_rows(part: Element) -> dict[Element, int]:
    """Give each of a part's `<lyric>` elements its row. Those of one note that share a number and name are stacked."""
    numbers: dict[str, int] = {}
    rows: dict[Element, int] = {}
    for note in part.iterfind("measure/note[lyric]"):
        seen: list[tuple[str, str | None]] = []
        for lyric in note.iterfind("lyric"):
            name = lyric.get("number") or "1"
            if name not in numbers:
                digits = re.search(r"(\d{1,4})\D*$", name[-40:])
                numbers[name] = int(digits[1]) if digits else len(numbers) + 1
            rows[lyric] = numbers[name] + seen.count((name, lyric.get("name")))
            if moved := _MOVED.search(lyric.get("name") or ""):
                rows[lyric] = int(moved[1])
            seen.append((name, lyric.get("name")))
            check_limit(max(len(numbers), len(seen)), MAX_ROWS, "rows of words")
    return rows


def print_in_row(lyric: Element, row: int, printed: int) -> None:
    """Make a lyric of one row be printed in that row or in another."""
    name = _MOVED.sub("", lyric.get("name", "")) + f" row-{row}" * (printed != row)
    lyric.attrib.pop("name", "")
    if name:
        lyric.set("name", name.strip())
    if lyric.get("number") != str(printed):
        lyric.set("number", str(printed))
        lyric.attrib.pop("default-y", "")


def order_lyrics(note: Element, rows: dict[Element, int]) -> None:
    """Put a note's lyrics in the order of their rows, where the schema wants them."""
    note.extend(sorted(note.findall("lyric"), key=rows.__getitem__))
    note.extend([child for child in note if child.tag in ("play", "listen")])


def join_lyrics(first: Element, second: Element) -> None:
    """Add the text and the closing marks of one lyric to another, as an elision unless they are of one word."""
    (*_, text), kinds = first.findall("text"), first.findall("syllabic")
    inside = bool(kinds) and kinds[-1].text in ("begin", "middle")
    text.text = ("" if inside else ELISION).join(
        [text.text or "", ELISION.join(x.text or "" for x in second.iter("text"))]
    )
    if kinds:
        continues, goes_on = kinds[-1].text in ("middle", "end"), second.findtext("syllabic") in ("begin", "middle")
        kinds[-1].text = (("single", "begin"), ("end", "middle"))[continues][goes_on]
    for mark in (x for x in [*second.iter("end-line", "end-paragraph")] if first.find(str(x.tag)) is None):
        [*first.iter("text", "extend", "end-line")][-1].addnext(mark)


def read_lyric(element: Element) -> Lyric | None:
    """Return the lyric in an element, or None if it says nothing."""
    flags = (element.get("name") or "").split()
    text, syllabics = "", []
    for child in element:
        if child.tag == "text":
            text += child.text or ""
        elif child.tag == "elision":
            text += ELISION
        elif child.tag == "syllabic":
            syllabics.append((child.text or "").strip())
    word_end = syllabics[-1:] not in (["begin"], ["middle"]) and "joined" not in flags
    continues = syllabics[:1] in (["middle"], ["end"])
    end_paragraph = element.find("end-paragraph") is not None
    lyric = Lyric(
        " ".join(text.splitlines()).strip() if element.find("text") is not None else None,
        word_end,
        continues,
        extend=element.find("extend") is not None,
        end_line=end_paragraph or element.find("end-line") is not None,
        end_paragraph=end_paragraph,
        section=element.findtext("level"),
    )
    if "literal" in flags:
        return replace(lyric, literal=True, reading=element.findtext("footnote"))
    typed = " ".join(text.split())
    text, numbered = clean(typed)
    if not text:
        return replace(lyric, text=None) if lyric.extend or lyric.end_line or typed else None
    hyphen_before = typed[0] in _DASHES and not text[0].isupper()
    return replace(
        lyric,
        text=text,
        word_end=word_end and not re.search(r"\w ?[-‐‑]$", typed),
        continues=continues or hyphen_before,
        extend=lyric.extend or typed[-1] == "_",
        numbered=numbered,
        hyphen_before=hyphen_before,
    )


def clean(text: str) -> tuple[str, bool]:
    """Strip typed hyphens, extenders and a verse number from a syllable, and tell whether it had such a number.

    Words that share the note are joined by `ELISION`. Empty if nothing can be sung.
    """
    text = _TIES.sub(ELISION, " ".join(text.split()))
    label = _LABEL.match(text)
    numbered = label if label and section_label(label[1].rstrip(".:：") + ":") else _VERSE_NUMBER.match(text)
    text = text[numbered.end() if numbered else 0 :].lstrip(f"{_DASHES}_ {ELISION}").rstrip(f"-‐‑_ {ELISION}")
    text = _BETWEEN_WORDS.sub(rf"\1{ELISION}", re.sub(r"(?<=\w) [‒–]$", "", text))
    return text if any(character.isalnum() for character in text) else "", bool(numbered)


@dataclass(frozen=True, slots=True)
class Slot:
    """A syllable in its place. `section` is set on a section's first syllable."""

    syllable: Syllable
    continues: bool
    ends_line: bool
    ends_section: bool
    section: str | None


def slots(song: Song) -> Iterator[Slot]:
    """Return a song's syllables in singing order."""
    continues = False
    for section in song.sections:
        for line in section:
            for index, syllable in enumerate(line.syllables):
                last, opens = index == len(line.syllables) - 1, index == 0 and line is section[0]
                yield Slot(syllable, continues, last, last and line is section[-1], line.section if opens else None)
                continues = _hyphenated(syllable)


def _hyphenated(syllable: Syllable) -> bool:
    return bool(syllable.text) and not syllable.word_end and not _UNSPACED.search(syllable.text)


def write_lyric(note: Element, row: int, slot: Slot, *, with_section: bool = False, literal: bool = False) -> Element:
    """Put a syllable under a note. `with_section` keeps its section's label in `<level>`, which is not printed."""
    syllable = slot.syllable
    literal |= not syllable.text or clean(syllable.text)[0] != syllable.text or syllable.reading is not None
    joined = not syllable.word_end and not _hyphenated(syllable)
    name = " ".join(["literal"] * literal + ["joined"] * joined) or None
    lyric = add(note, "lyric", number=row, name=name, print_object=None if syllable.text else "no")
    texts = syllable.text.split(ELISION)
    texts = texts if all(texts) else [syllable.text]
    for index, text in enumerate(texts):
        continues = index == 0 and slot.continues
        goes_on = index == len(texts) - 1 and _hyphenated(syllable)
        if index:
            add(lyric, "elision", ELISION)
        add(lyric, "syllabic", (("single", "begin"), ("end", "middle"))[continues][goes_on])
        add(lyric, "text", text)
    if len(syllable.notes) > 1 and syllable.text and not _hyphenated(syllable):
        add(lyric, "extend")
    if slot.ends_line:
        add(lyric, "end-line")
    if slot.ends_section:
        add(lyric, "end-paragraph")
    if syllable.reading is not None:
        add(lyric, "footnote", syllable.reading)
    if with_section and slot.section:
        add(lyric, "level", slot.section)
    return lyric


def write_hold(note: Element, row: int) -> Element:
    """Mark a note as a further note of the syllable before it, whatever rests or ties come between."""
    lyric = add(note, "lyric", number=row, name="literal")
    add(lyric, "extend", type="continue")
    return lyric
