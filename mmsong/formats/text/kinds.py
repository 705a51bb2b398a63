"""The table of line kinds, which says what each line of a lyric file is. The first kind that fits a line reads it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from mmsong.formats.text import credits, directives, guitar, words
from mmsong.formats.text.cleaning import VERBATIM, clean_lines
from mmsong.formats.text.guitar import Certainty
from mmsong.formats.text.headers import parse_header, section_label, split_times
from mmsong.formats.text.rows import Chart, Header, Numbered, Row, count_words, is_all, is_name
from mmsong.formats.text.timing import WORD_TIME, untimed

LEFT_OUT = {
    "credit": "credits",
    "scrap": "a web page's own text",
    "direction": "directions",
    "singer": "singers' names",
    "tab": "tablature",
    "playing": "playing notes",
    "directive": "ChordPro directives and comments",
    "translation": "a translation",
    "tool": "file tags",
    "empty": "headers without words",
}
"""What a notice calls each kind of fact that is not sung."""

_TAG = r"\[[^\[\]]{0,200}\]|【[^【】]{0,200}】|[(（][^()（）]{1,100}[)）]"
_LEAD = re.compile(r"[*_]*[\[(【（][^\[\]()【】（）]{1,40}[\])】）][*_]*:?|[^:：]{1,20}[:：][*_]*")
_VERSE_NUMBER = re.compile(r"[(（]?([1-9]\d?)([.):、）])?|([IVX]{1,4})[.)]|(I{2,3}|IV)")
_HEAD, _FOOT = 2, 1
"""The most sung lines above a line at the head of a page, and below one at its foot. A title may pass for sung."""


class Page:
    """A file's lines, and what can only be told from all of them."""

    def __init__(self, lines: Numbered) -> None:
        self.numbers = [number for number, _ in lines]
        self.raw = [line if VERBATIM.match(line) else WORD_TIME.sub("", line) for _, line in lines]
        self.texts = [" ".join(line.split()) for line in self.raw]
        self.blocks = dict.fromkeys(credits.scrap_blocks(self.texts), "scrap")
        self.blocks |= dict.fromkeys(directives.unsung_blocks(self.texts), "directive")

    def near(self, index: int, step: int) -> str:
        """Return the next line above (-1) or below (1), looking past one blank line."""
        places = (index + step, index + 2 * step)
        return next((self.texts[i] for i in places if 0 <= i < len(self.texts) and self.texts[i]), "")

    def at(self, index: int) -> str:
        """Return a line, or an empty string beyond either end."""
        return self.texts[index] if 0 <= index < len(self.texts) else ""

    @cached_property
    def round_chords(self) -> bool:
        """Whether chords stand in round brackets among the words: `(G)The (Am)kettle`."""
        charts = [guitar.inline_chords(x, round_too=True) for x in self.texts if "(" in x and "[" not in x]
        return len({symbol for chart in charts if count_words(chart.text) > 1 for _, symbol in chart.marks}) > 1

    @cached_property
    def inline(self) -> bool:
        """Whether any line has chords in brackets among its words."""
        charts = (guitar.inline_chords(line) for line in self.texts if "[" in line)
        return self.round_chords or any(chart.marks and count_words(chart.text) for chart in charts)

    @cached_property
    def notations(self) -> set[bool]:
        """The `solfege` of each row that shows this to be a chord sheet. Empty if it is not one."""
        found = set()
        for index, row in enumerate(map(guitar.chord_row, self.raw)):
            if row is None:
                continue
            over_words = count_words(self.near(index, 1)) > 2 and not guitar.chord_row(self.near(index, 1))
            lone_minor = self.texts[index] == "Am" and count_words(self.at(index - 1)) != 2
            if row.certainty is Certainty.SURE or (over_words and (row.certainty is Certainty.LETTERS or lone_minor)):
                found.add(row.solfege)
        return found

    @cached_property
    def singers(self) -> frozenset[str]:
        """The names before a colon, if there are two or more. One alone is sung: `Listen: the night is long`."""
        found = {words.speaker(line) for line in self.texts if not credits.credit(line)}
        names = frozenset(filter(None, found))
        return names if len(names) > 1 else frozenset()

    @cached_property
    def bare_numbers(self) -> set[str]:
        """The numbers that stand alone above a line of words."""
        return {x for i, x in enumerate(self.texts) if x.isdigit() and re.search(r"[^\W\d]", self.near(i, 1))}


@dataclass(frozen=True, slots=True)
class Place:
    """One line, or the rest of one, on its page. `above` is the last row before it that is not a gap."""

    page: Page
    index: int
    text: str
    above: Row

    def row(self, **fields: object) -> Row:
        """Make a row with this line's number."""
        return replace(Row(self.page.numbers[self.index]), **fields)  # type: ignore[arg-type]

    def facts(self, *facts: tuple[str, str] | None) -> list[Row] | None:
        """Make a row of each fact, or return None if there is none."""
        return [self.row(fact=fact) for fact in facts if fact] or None


def _blank(line: Place) -> list[Row] | None:
    if re.search(r"[^\W_]|\S\||\|\S", line.text):
        return None
    return [line.row()] if not line.text or re.fullmatch(r"[-=*_~—–#·• ]{3,}", line.text) else []


def _literal(line: Place) -> list[Row] | None:
    return [line.row(words=line.text[1:], literal=True)] if line.text.startswith("\\") else None


def _block(line: Place) -> list[Row] | None:
    kind = line.page.blocks.get(line.index)
    return line.facts((kind, line.text) if kind else None)


def _tag(line: Place) -> list[Row] | None:
    fact = credits.tag(line.text)
    return [line.row(header=Header(fact[1]))] if fact and fact[0] == "section" else line.facts(fact)


def _page_title(line: Place) -> list[Row] | None:
    """Read a site's heading, `Title Lyrics`."""
    found = re.fullmatch(r"(.+?)(?: [-–])? (?i:lyrics|chords)(?: by .+)?", line.text)
    below = line.page.at(line.index + 1)
    if not found or line.above.words or line.above.header:
        return None
    unsung = not below or parse_header(below) or below.endswith(" Lyrics") or guitar.playing_notes(below)
    apart = is_name(found[1]) and unsung
    return line.facts(("heading", found[1].strip('"“”'))) if apart or line.above.kind in ("scrap", "heading") else None


def _button(line: Place) -> list[Row] | None:
    fits = credits.is_button(line.text) and (line.above.kind in ("scrap", "artist") or line.text.lower() == "lyrics")
    return line.facts(("scrap", line.text) if fits else None)


def _other_credit(line: Place) -> list[Row] | None:
    """Read an unknown role as a credit if it stands among credits."""
    among = line.above.kind in ("credit", "lyricist", "composer", "writer", "artist", "album")
    among = among or bool(credits.credit(line.page.at(line.index + 1)))
    fits = among and credits.is_other_credit(line.text) and not _lead(line.text)
    return line.facts(("credit", line.text) if fits else None)


def _count(line: Place) -> list[Row] | None:
    rest, times = split_times(line.text)
    return [line.row(times=times)] if times > 1 and not re.search(r"\w", rest) else None


def _chords(line: Place) -> list[Row] | None:
    page, raw = line.page, line.page.raw[line.index]
    row = guitar.chord_row(raw)
    if row is None:
        return _instrumental(line)
    if re.fullmatch(r"\[[A-H]\]", line.text) and not page.inline:
        return None  # A rehearsal letter.
    if row.certainty is not Certainty.SURE and row.solfege not in page.notations and not page.inline:
        return None
    under_chords = line.above.kind == "chords" and page.at(line.index - 1)
    if row.certainty is Certainty.WORDS and (under_chords or not page.near(line.index, 1)) and "[" not in raw:
        return None
    played = tuple(symbol for _, symbol in row.marks) * split_times(line.text)[1]
    return [line.row(fact=("chords", ""), chart=Chart(raw, () if page.inline else row.marks, played))]


def _instrumental(line: Place) -> list[Row] | None:
    """Read chords after a label, as in `Intro: G D Em C` or `Riff | Am | F |`."""
    found = re.match(r"[\[(]?([^\W\d]+(?:[ -][a-z]+)? ?\d?)(?:[\])]:?|:| (?=[|A-G]))", line.text)
    row = guitar.chord_row(line.text[found.end() :]) if found else None
    if not found or not row or (row.certainty is not Certainty.SURE and len(row.marks) < 2):
        return None
    header = parse_header(f"[{found[1]}]")
    named = bool(header and header.named)
    if not named and not (found[0][-1] in ":])" and row.certainty is Certainty.SURE) and found[1].lower() != "riff":
        return None
    played = tuple(symbol for _, symbol in row.marks) * split_times(line.text)[1]
    chords = line.row(fact=("chords", ""), chart=Chart(lead_in=played))
    sung = named and header and header.label not in ("intro", "interlude", "outro")
    return [line.row(header=header), chords] if sung else [chords]


def _header(line: Place) -> list[Row] | None:
    """Read a header, or a line of tags in brackets, of which one may be a header and the rest are directions."""
    if re.fullmatch(r"\[(?:/|(?i:end (?:of )?))(.+)\]", line.text):
        return [line.row()]
    tags = re.findall(_TAG, line.text)
    header = parse_header(line.text)
    if header and header.label == "interlude" and is_all("direction", line.text):  # No words are sung in a solo.
        ends = bool(line.above.words) and line.text.startswith("[")
        return [line.row(fact=("direction", line.text)), *[line.row()] * ends]
    if header and (header.named or not is_all("ad_lib", line.text)):
        return [line.row(header=header)]
    rest, times = split_times(line.text)
    if len(tags) < 2 or re.search(r"[^\W_]", re.sub(_TAG, "", rest)):
        return None
    found = next((x for x in map(parse_header, tags) if x and x.named), None)
    if found:
        return [line.row(header=replace(found, times=max(times, found.times)), trimmed=("direction",))]
    return None


def _verse_number(line: Place) -> list[Row] | None:
    """Read a number alone as a verse's, if it has a full stop or counts verses. Any other is sung."""
    found = _VERSE_NUMBER.fullmatch(line.text)
    if found and found[1] and not found[2]:
        number, known = int(found[1]), line.page.bare_numbers
        counted = {str(number - 1), str(number + 1)} & known
        opens = number < 10 and not line.page.at(line.index - 1)
        if found[1] not in known or line.above.words.isdigit() or not (counted or opens):
            return None
    return [line.row(header=Header("verse", found[1] or found[3] or found[4]))] if found else None


def _lead(text: str) -> tuple[Header | None, int] | None:
    """Find a header that shares its line with words, and where it ends."""
    lead = _LEAD.match(text)
    if not lead or not section_label(lead[0]) or (lead[0][-1] == ":" and words.is_part(lead[0][:-1])):
        return None
    return parse_header(lead[0]), lead.end()


def _words(line: Place) -> list[Row]:
    """Read a sung line, which may follow a header or be several lines with slashes between them."""
    page = line.page
    if (lead := _lead(line.text)) and line.text[lead[1] :].strip():
        return [line.row(header=lead[0]), *_words(replace(line, text=line.text[lead[1] :].strip()))]
    plain = guitar.inline_chords(line.text, round_too=page.round_chords)
    parts = [plain.text] if plain.marks or line.above.kind == "chords" else words.split_at_slashes(plain.text)
    if len(parts) > 1:
        return [row for part in parts for row in _read(replace(line, text=part), _PART_KINDS)[0]]
    text, times = split_times(parts[0].strip())
    text, trimmed = words.trim(text, page.singers, line.above.words)
    if trimmed and not re.search(r"[^\W_]", text):
        return [line.row(fact=(trimmed[0], line.text))]
    if trimmed and (header := parse_header(text)):
        return [line.row(header=header, trimmed=trimmed)]
    chart = guitar.inline_chords(page.raw[line.index], round_too=page.round_chords)
    return [line.row(words=text, times=times, trimmed=trimmed, chart=chart)] if text else []


@dataclass(frozen=True, slots=True)
class Kind:
    """A kind of line. `read` returns None for a line of another kind. With `edge`, it is never amid the lyric."""

    name: str
    read: Callable[[Place], list[Row] | None]
    edge: bool = False


KINDS = (
    Kind("literal", _literal),
    Kind("block", _block),
    Kind("tablature", lambda x: x.facts(("tab", x.text) if guitar.is_tab(x.text) else None)),
    Kind("blank", _blank),
    Kind("directive", lambda x: directives.directive(x.text, x.row().number)),
    Kind("playing notes", lambda x: x.facts(*guitar.playing_notes(x.page.raw[x.index]))),
    Kind("tag", _tag),
    Kind("scrap", lambda x: x.facts(("scrap", x.text) if credits.is_scrap(x.text) else None)),
    Kind("count", _count),
    Kind("chords", _chords),
    Kind("credit", lambda x: x.facts(credits.credit(x.text))),
    Kind("header", _header),
    Kind("verse number", _verse_number),
    Kind("byline", lambda x: x.facts(credits.byline(x.text)), edge=True),
    Kind("other credit", _other_credit, edge=True),
    Kind("button", _button, edge=True),
    Kind("page title", _page_title, edge=True),
    Kind("words", _words),
)
_INNER_KINDS = tuple(kind for kind in KINDS if not kind.edge)
_PART_KINDS = tuple(kind for kind in KINDS if kind.name in ("blank", "count", "header", "words"))


def _read(line: Place, kinds: tuple[Kind, ...]) -> tuple[list[Row], Kind]:
    return next((rows, kind) for kind in kinds if (rows := kind.read(line)) is not None)


def find_rows(text: str) -> list[Row]:
    """Return the rows of a text in singing order."""
    page = Page(credits.unglued(untimed(clean_lines(text))))
    read, above = [], Row(0)
    for index, line in enumerate(page.texts):
        place = Place(page, index, line, above)
        rows, kind = _read(place, KINDS)
        read.append((place, rows, kind))
        above = next((row for row in reversed(rows) if not row.gap), above)
    found: list[Row] = []
    sung, total = 0, sum(bool(row.words) for _, rows, _ in read for row in rows)
    for place, rows, kind in read:
        found += _read(place, _INNER_KINDS)[0] if kind.edge and _HEAD < sung < total - _FOOT else rows
        sung += sum(bool(row.words) for row in rows)
    return found
