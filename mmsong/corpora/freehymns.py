"""freehymns.org: English hymn texts, each sung to a tune whose `w:` lines hold slots (`B3` is line B, note 3)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, takewhile
from pathlib import Path
from typing import TypeVar

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.errors import MmsongError
from mmsong.formats import abc
from mmsong.formats.charset import decode
from mmsong.formats.infer_missing import complete
from mmsong.formats.options import ReadOptions
from mmsong.formats.score import perform
from mmsong.formats.score.model import Lyric, Measure, Score, WrittenNote
from mmsong.formats.score.repeats import playing_order
from mmsong.formats.score.timeline import in_force
from mmsong.song import ELISION

_HEADER = re.compile(r"(?P<name>[^:]*):(?P<first>\d*)\*?-?(?P<last>\d*)@?(?:(?P<letter>[A-Za-z]\.?)(?P<slot>\d*))?")
_SYLLABLE = re.compile(r"((?:\\.|[^\s\-=_])*)([-=_]*)(?=(\s|$)?)")
_RECENT_YEAR = re.compile(r"(?<!\d)(19[3-9]\d|20\d\d)(?!\d)")
_TUNE_NOTES = re.compile(r"(Transcription|Sources?|Corrections|Edits):")
_TEXT_NOTES = re.compile(r"(Tune|Alt Tune|Topic|Road Map|Index|Variant|Corrections|Edits):")
T = TypeVar("T")
_Slot = tuple[str, int]
_REST, _TIE, _HELD = Lyric(None), Lyric(None), Lyric(None)


@dataclass(slots=True)
class _Stanza:
    """A verse or refrain: the word in each slot, and the verses that sing it (none named means all)."""

    part: str
    verses: range
    letter: str
    words: dict[_Slot, Lyric] = field(default_factory=dict)
    line_starts: set[_Slot] = field(default_factory=set)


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
    score, left_out = _fill(tune.score(1), _stanzas(body))
    song = perform(replace(score, title=title), ReadOptions(track=1)).song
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
                    stanzas[-1].line_starts.add((letter, slot + first))
                stanzas[-1].words |= {(letter, slot + n): word for n, word in enumerate(words)}
                letter, slot = chr(ord(letter[0]) + 1) + letter[1:], 1
                free = max(free, letter[0]) if letter.isupper() else free
    return stanzas


def _blot(printed: re.Match[str]) -> str:
    """Blank out text between `/:` and `:/`, which is printed but not sung. Its lines still use up their letters."""
    return re.sub(r".+", "\0", printed[0])


def _words(line: str) -> Iterator[Lyric]:
    """Yield a word for each slot. `_` adds a note to a syllable, `=` adds a tied one, and `%` is an unsung note."""
    for match in _SYLLABLE.finditer(re.sub(r"\[\w[\w-]*\]$| (?=[;—]$)", "", line).replace("—", "— ")):
        text, marks, space = match.groups()
        text = re.sub(r"^[~\d.]*~|\\", "", text)
        if text in ("%", "*") or (match[1] and not text):
            yield _REST if text == "%" else _HELD
        elif text:
            yield Lyric(ELISION.join(filter(None, text.split("~"))), "-" not in marks and space is not None)
        for mark in marks.replace("-", ""):
            yield _TIE if mark == "=" else _HELD


def _fill(tune: Score, stanzas: list[_Stanza]) -> tuple[Score, list[int]]:
    """Write the tune out once for each verse, with its words. Also return the verses that do not fit."""
    slots = _slots([note for bar in tune.parts[0].bars for note in bar if note.top and note.voice == "1"])
    chorus = {
        letter for stanza in stanzas if stanza.part.startswith(("refrain", "chorus")) for letter, _ in stanza.words
    }
    chorus -= {letter for stanza in stanzas if stanza.part == "verse" for letter, _ in stanza.words}
    score = replace(tune, measures=[], parts=[replace(part, bars=[], keys=[]) for part in tune.parts], order=[])
    last: tuple[dict[_Slot, Lyric], set[_Slot]] = {}, set()
    left_out = []
    for verse in sorted({verse for stanza in stanzas for verse in stanza.verses}) or [1]:
        sung = [stanza for stanza in stanzas if verse in stanza.verses or not stanza.verses]
        words = {slot: word for s in sorted(sung, key=lambda s: bool(s.verses)) for slot, word in s.words.items()}
        if not _fits({slot: word for slot, word in words.items() if slot[0] in chorus}, set(slots.values())):
            words = {slot: word for slot, word in words.items() if slot[0] not in chorus}
        if _fits(words, set(slots.values())):
            last = words, {slot for stanza in sung for slot in stanza.line_starts}
            _write_out(score, tune, slots, *last, chorus)
        else:
            left_out.append(verse)
    if not score.measures:
        raise MmsongError("no verse has the syllables that its tune has slots for.")
    used = [slot for slot in slots.values() if last[0].get(slot, _REST) is not _REST]
    if used[0][0] in chorus and used[-1][0] not in chorus:  # A hymn that opens with its refrain closes with it too.
        refrain = {slot: last[0][slot] for slot in takewhile(lambda slot: slot[0] in chorus, used)}
        _write_out(score, tune, slots, refrain, last[1], chorus)
    return score, left_out


def _slots(notes: list[WrittenNote]) -> dict[WrittenNote, _Slot]:
    """Return each note's slot. A note with none shares that of the note before."""
    slots, slot = {}, ("", 0)
    for note in notes:
        code = re.fullmatch(r"([A-Za-z]\.?)(\d+)", note.lyrics.get(1, _HELD).text or "")
        slots[note] = slot = (code[1], int(code[2])) if code else slot
    return slots


def _fits(words: dict[_Slot, Lyric], slots: set[_Slot]) -> bool:
    """Tell whether every syllable of the top voice has a slot, and every line with words is full."""
    syllables = {slot for slot, word in words.items() if word.text and slot[0].isupper() and "." not in slot[0]}
    letters = {letter for letter, _ in syllables}
    return bool(syllables) and syllables <= slots and all(slot in words for slot in slots if slot[0] in letters)


def _write_out(
    score: Score,
    tune: Score,
    slots: dict[WrittenNote, _Slot],
    words: dict[_Slot, Lyric],
    line_starts: set[_Slot],
    chorus: set[str],
) -> None:
    """Append the tune to `score` with a verse's words. Lines that the verse has no words for are not played."""
    starts = [0, *accumulate(measure.length for measure in tune.measures)]
    ticks = {note: starts[bar] + note.onset for bar, notes in enumerate(tune.parts[0].bars) for note in notes}
    edges, notes = [0, *(ticks[note] for note in [*slots][1:]), starts[-1]], [*slots]
    runs = groupby(range(len(notes)), lambda index: words.get(slots[notes[index]], _REST) is not _REST)
    spans = [(edges[run[0]], edges[run[-1] + 1]) for keep, group in runs if keep and (run := [*group])]
    firsts = {slot: note for note, slot in reversed(slots.items())}
    section = None
    for bar in playing_order(tune, [1] * len(tune.measures))[0]:
        for onset, end in spans:
            if (start := max(onset - starts[bar], 0)) >= (stop := min(end, starts[bar + 1]) - starts[bar]):
                continue
            for written, note in _append_excerpt(score, tune, bar, start, stop):
                if (slot := slots.get(written)) and firsts[slot] is written:
                    note.lyrics = {1: words[slot]} if words[slot].text else {}
                    note.tie_stop |= words[slot] is _TIE
                    note.line_start = slot in line_starts
                    if section != (section := "chorus" if slot[0] in chorus else "verse"):
                        score.measures[-1].sections[note.onset] = section


def _append_excerpt(
    score: Score, tune: Score, bar: int, start: int, stop: int
) -> list[tuple[WrittenNote, WrittenNote]]:
    """Append the ticks from `start` to `stop` of a bar as a bar without words. Return each note with its copy."""

    def excerpt(changes: list[dict[int, T]]) -> dict[int, T]:
        held = in_force([*changes[:bar], {tick: x for tick, x in changes[bar].items() if tick <= start}])[-1]
        later = {tick - start: x for tick, x in changes[bar].items() if start < tick < stop}
        return later if held is None else {0: held} | later

    measure = tune.measures[bar]
    pairs: list[tuple[WrittenNote, WrittenNote]] = []
    score.measures.append(Measure(stop - start, measure.meter, start=(measure.start or 0) + start))
    score.measures[-1].tempos = excerpt([other.tempos for other in tune.measures])
    score.measures[-1].chords = {tick - start: x for tick, x in measure.chords.items() if start <= tick < stop}
    for part, written in zip(score.parts, tune.parts, strict=True):
        notes = [note for note in written.bars[bar] if start <= note.onset < stop]
        part.bars.append([replace(note, onset=note.onset - start, lyrics={}, wordless=False) for note in notes])
        part.keys.append(excerpt(written.keys))
        pairs += zip(notes, part.bars[-1], strict=True)
    return pairs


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
    files=matching("en/*/*.txt"),
    read=_read,
)
