"""freehymns.org: English hymn texts, each sung to a tune whose `w:` lines hold slots (`B3` is line B, note 3)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry
from mmsong.errors import MmsongError
from mmsong.formats import abc
from mmsong.formats.charset import decode
from mmsong.formats.infer_missing import complete
from mmsong.formats.sheet import Event, Passage, Sheet, Word, perform, playing_order
from mmsong.song import ELISION

_HEADER = re.compile(r"(?P<name>[^:]*):(?P<first>\d*)\*?-?(?P<last>\d*)@?(?:(?P<letter>[A-Za-z]\.?)(?P<slot>\d*))?")
_SYLLABLE = re.compile(r"((?:\\.|[^\s\-=_])*)([-=_]*)(?=(\s|$)?)")
_RECENT_YEAR = re.compile(r"(?<!\d)(19[3-9]\d|20\d\d)(?!\d)")
_TUNE_NOTES = re.compile(r"(Transcription|Sources?|Corrections|Edits):")
_TEXT_NOTES = re.compile(r"(Tune|Alt Tune|Topic|Road Map|Index|Variant|Corrections|Edits):")
_Slot = tuple[str, int]
_REST, _TIE = Word(), Word()


@dataclass(slots=True)
class _Stanza:
    """A verse or refrain: the word in each slot, and the verses that sing it (none named means all)."""

    part: str
    verses: range
    letter: str
    words: dict[_Slot, Word] = field(default_factory=dict)


def _files(root: Path) -> list[Path]:
    return sorted(root.glob("en/*/*.txt"))


def _read(root: Path, file: Path) -> Iterator[Entry]:
    """Read a hymn. Verses that do not fit the tune are left out, and named in `metadata`."""
    text = "\n".join(line.strip() for line in decode(file.read_bytes(), None).splitlines() if line[:1] != "#")
    body, credits, *_ = [*re.split(r"^---.*", text, flags=re.MULTILINE), ""]
    title, _, body = body.strip().partition("\n")
    named = re.search(r"^Tune:\s*(\w+)", credits, re.MULTILINE)
    name = named[1] if named else file.stem
    path = next(root.glob(f"music/*/{name}.abc"), None)
    if path is None:
        raise MmsongError("its tune is not in the corpus.")
    tune = abc.parse(decode(path.read_bytes(), None))
    sheet = tune.sheet(1)
    passages, left_out = _fill(sheet, _stanzas(body))
    song = perform(replace(sheet, phrased=True, title=title), passages)
    song.language = "en"
    song.metadata = {"tune": name, "composer": "; ".join(tune.text.get("C", []))}
    song.metadata["lyricist"] = "; ".join(re.findall(r"^(?:Author|Translat\w+):\s*(.+)", credits, re.MULTILINE))
    if left_out:
        song.metadata["verses left out"] = ", ".join(map(str, left_out))
    yield Entry(file.stem, complete(song), _is_open(tune.text, credits))


def _is_open(tune: dict[str, list[str]], credits: str) -> bool:
    """Tell whether the tune is marked public domain, with no other terms and no credit dated 1930 or later."""
    notes = [line for key in "CAZ" for line in tune.get(key, []) if not _TUNE_NOTES.match(line)]
    marked = any(re.fullmatch(r"Terms: ?Public Domain\W*", line) for line in notes)
    notes += [line for line in credits.splitlines() if not _TEXT_NOTES.match(line)]
    terms = re.search(r"^Terms:(?!\s*Public Domain)", credits, re.MULTILINE)
    return marked and not terms and not any(_RECENT_YEAR.search(n) or "copyright" in n.lower() for n in notes)


def _stanzas(body: str) -> list[_Stanza]:
    """Parse the stanzas.

    Each starts at the slot that its header names. Failing that, it starts where the last stanza of its kind did, or on
    the next free line.
    """
    stanzas: list[_Stanza] = []
    letter, slot, free, blank = "A", 1, "A", True
    for line in re.sub(r"/:.*?(:/|\n\n)", _blot, body, flags=re.DOTALL).splitlines():
        header = _HEADER.fullmatch(line) if blank or line[:1] == "=" else None
        blank = not line
        if header:
            part = "verse" if re.match(r"verse|\d", header["name"], re.IGNORECASE) else header["name"].lower()
            part = stanzas[-1].part if stanzas and part[:1] == "=" else part.partition("(")[0].strip()
            numbers = [int(n) for n in re.findall(r"\d+", f"{header['first']} {header['last']}")]
            numbers = numbers or [int(n) for n in re.findall(r"\d+", header["name"])]
            letter = header["letter"] or next((s.letter.upper() for s in stanzas if s.part == part), free)
            slot = int(header["slot"] or 1)
            stanzas.append(_Stanza(part, range(numbers[0], numbers[-1] + 1) if any(numbers) else range(0), letter))
        elif line and stanzas:
            for number, piece in enumerate(line.replace("\0", "").split("|")):
                words = list(_words(piece))
                first = next((n for n, word in enumerate(words) if word.text), None)
                if number == 0 and slot == 1 and first is not None:
                    words[first] = replace(words[first], line_start=True)
                stanzas[-1].words |= {(letter, slot + n): word for n, word in enumerate(words)}
                letter, slot = chr(ord(letter[0]) + 1) + letter[1:], 1
                free = max(free, letter[0]) if letter.isupper() else free
    return stanzas


def _blot(printed: re.Match[str]) -> str:
    """Blank out text between `/:` and `:/`, which is printed but not sung. Its lines still use up their letters."""
    return re.sub(r".+", "\0", printed[0])


def _words(line: str) -> Iterator[Word]:
    """Yield a word for each slot. `_` adds a note to a syllable, `=` adds a tied one, and `%` is an unsung note."""
    for match in _SYLLABLE.finditer(re.sub(r"\[\w[\w-]*\]$| (?=[;—]$)", "", line).replace("—", "— ")):
        text, marks, space = match.groups()
        text = re.sub(r"^[~\d.]*~|\\", "", text)
        if text in ("%", "*") or (match[1] and not text):
            yield _REST if text == "%" else Word()
        elif text:
            yield Word(ELISION.join(filter(None, text.split("~"))), "-" not in marks and space is not None)
        for mark in marks.replace("-", ""):
            yield _TIE if mark == "=" else Word()


def _fill(sheet: Sheet, stanzas: list[_Stanza]) -> tuple[list[Passage], list[int]]:
    """Replace the tune's slots by each verse's words. Gives the passages to sing, and the verses that do not fit."""
    slots = _slots(sheet.lead.events)
    chorus = {
        letter for stanza in stanzas if stanza.part.startswith(("refrain", "chorus")) for letter, _ in stanza.words
    }
    chorus -= {letter for stanza in stanzas if stanza.part == "verse" for letter, _ in stanza.words}
    for event, slot in zip(sheet.lead.events, slots, strict=True):
        event.words, event.joined, event.section = {}, True, "chorus" if slot[0] in chorus else "verse"
    passages: list[Passage] = []
    left_out = []
    for verse in sorted({verse for stanza in stanzas for verse in stanza.verses}) or [1]:
        sung = [stanza for stanza in stanzas if verse in stanza.verses or not stanza.verses]
        words = {slot: word for s in sorted(sung, key=lambda s: bool(s.verses)) for slot, word in s.words.items()}
        if not _fits({slot: word for slot, word in words.items() if slot[0] in chorus}, set(slots)):
            words = {slot: word for slot, word in words.items() if slot[0] not in chorus}
        if _fits(words, set(slots)):
            passages += _verse(sheet, slots, words, verse)
        else:
            left_out.append(verse)
    if not passages:
        raise MmsongError("no verse has the syllables that its tune has slots for.")
    return passages + _last_refrain(sheet.lead.events, passages[-1]), left_out


def _slots(events: list[Event]) -> list[_Slot]:
    """Return each note's slot. A note without one shares the slot of the note before."""
    slots, slot = [], ("", 0)
    for event in events:
        code = re.fullmatch(r"([A-Za-z]\.?)(\d+)", event.words.get(0, Word()).text)
        slots.append(slot := (code[1], int(code[2])) if code else slot)
    return slots


def _fits(words: dict[_Slot, Word], slots: set[_Slot]) -> bool:
    """Tell whether every syllable of the top voice has a slot, and every line with words is full."""
    syllables = {slot for slot, word in words.items() if word.text and slot[0].isupper() and "." not in slot[0]}
    letters = {letter for letter, _ in syllables}
    return bool(syllables) and syllables <= slots and all(slot in words for slot in slots if slot[0] in letters)


def _verse(sheet: Sheet, slots: list[_Slot], words: dict[_Slot, Word], verse: int) -> list[Passage]:
    """Put a verse's words under the notes. Lines that it has no words for are not played."""
    events, sung = sheet.lead.events, []
    for index, (event, slot) in enumerate(zip(events, slots, strict=True)):
        word = words.get(slot, _REST)
        sung.append(word is not _REST)
        if index and slot == slots[index - 1]:
            continue
        event.words[verse] = word
        if word is _TIE and index:
            events[index - 1].tied = events[index - 1].pitches
    edges = [0, *(event.onset for event in events[1:]), sheet.measures[-1].end]
    runs = [list(run) for keep, run in groupby(range(len(events)), sung.__getitem__) if keep]
    passages = [
        Passage(max(measure.onset, edges[run[0]]), min(measure.end, edges[run[-1] + 1]), verse)
        for measure in (sheet.measures[index] for index in playing_order(sheet)[0])
        for run in runs
    ]
    first, *rest = (passage for passage in passages if passage.onset < passage.end)
    return [replace(first, opens=True), *rest]


def _last_refrain(events: list[Event], last: Passage) -> list[Passage]:
    """Return a closing refrain for a hymn that opens with its refrain."""
    verse_onset = next((event.onset for event in events if event.section == "verse"), 0)
    ends_in_verse = [event.section for event in events if event.onset < last.end][-1] == "verse"
    if events[0].section == "chorus" and events[0].words[last.verse] is not _REST and ends_in_verse:
        return [Passage(0, verse_onset, last.verse, True)]
    return []


CORPUS = Corpus(
    name="freehymns",
    description="English hymns in four parts, with their lines, verses and refrains marked",
    url="https://github.com/freehymns/hymns",
    commit="0a46f24f7d706d822ce400d16b3738f200903043",
    credit="freehymns.org; most tunes were transcribed from the Cyber Hymnal",
    licence="public domain where a file says so",
    copyright="public domain; hymns with a credit dated 1930 or later are closed",
    open=True,
    style="hymn",
    files=_files,
    read=_read,
)
