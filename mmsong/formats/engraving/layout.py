"""Write a song as the MusicXML that will be printed: its bars with their signs, section marks and rows of words."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby, pairwise

from lxml import etree

from mmsong.errors import MmsongError
from mmsong.formats.engraving.form import Change, PrintedBar, first_bars, fold, in_force
from mmsong.formats.musicxml import lead_sheet
from mmsong.formats.musicxml.document import Element, add
from mmsong.song import SECTIONS, Bar, Chord, Line, Note, Song, Syllable
from mmsong.song.scripts import WIDE

MAX_NOTES = 10_000
MAX_BARS = 2_000

_HYPHENS = "-‐‑"
_ACCIDENTALS = {"b": "♭", "#": "♯"}
_NAMES = {**{label: label.capitalize() for label in SECTIONS}, "prechorus": "Pre-chorus"}


@dataclass(frozen=True, slots=True)
class Layout:
    """The score, and the measures that open a section.

    By a note's id, `owners` has its index in `song.syllables`, and `places` its index with tied notes counted as one.
    """

    score: Element
    openings: list[int]
    owners: dict[str, int]
    places: dict[str, int]


def lay_out(song: Song, *, repeats: bool) -> Layout:
    """Return the melody, words and chords as a score: with `repeats`, or with every bar written out."""
    if not song.has_melody:
        raise MmsongError("there is no melody on the words to engrave. Write .txt or .json, or run `mmsong melody`.")
    song = replace(song, lines=[line for line in song.lines if line.syllables], accompaniment=[], source=None)
    end = max([song.end, *(chord.onset + 1 for chord in song.chords)])
    if len(song.notes) > MAX_NOTES or any(number == MAX_BARS for number, _ in enumerate(song.bars(end))):
        raise MmsongError(
            f"the limit for a lead sheet is {MAX_NOTES:,} notes and {MAX_BARS:,} bars. Write .musicxml instead."
        )
    bars = list(song.bars(end))
    return _Page(song, bars, fold(song, bars) if repeats else [PrintedBar([x]) for x in range(len(bars))]).write()


class _Page:
    """A song on its printed bars. `spans` has each syllable's first and last printed note."""

    def __init__(self, song: Song, bars: list[Bar], printed: list[PrintedBar]) -> None:
        self.song, self.bars, self.printed = song, bars, printed
        self.places = {source: index for index, bar in enumerate(printed) for source in bar.sources}
        self.ticks = [0]
        for bar in printed:
            self.ticks.append(self.ticks[-1] + bars[bar.sources[0]].duration)
        self.sections = first_bars(song, bars)
        moved = [[self._moved(note) for note in syllable.notes] for syllable in song.syllables]
        # Where one verse strikes a note again, the note that another verse holds is split.
        ends = {note.onset: note for note in sorted((x for notes in moved for x in notes), key=lambda x: x.end)}
        onsets = sorted(ends)
        self.notes = [
            Note(onset, min(ends[onset].end, following) - onset, ends[onset].pitch)
            for onset, following in pairwise([*onsets, self.ticks[-1]])
        ]
        self.spans = [(bisect_left(onsets, x[0].onset), bisect_left(onsets, x[-1].end) - 1) for x in moved]

    def _moved(self, note: Note) -> Note:
        source = bisect_right(self.bars, note.onset, key=lambda bar: bar.onset) - 1
        return replace(note, onset=note.onset - self.bars[source].onset + self.ticks[self.places[source]])

    def write(self) -> Layout:
        folded = self._folded()
        whole = self.printed[0].opens_repeat or any(sign.startswith("D.C.") for x in self.printed for sign in x.after)
        keeper = whole and not any(chord.onset == 0 for chord in folded.chords)
        folded.chords[:0] = [Chord("N.C.")] * keeper  # A chord keeps the opening rests, which a repeat plays again.
        score = etree.fromstring(lead_sheet(folded))
        for harmony in score.findall("part/measure/harmony")[:keeper]:
            harmony.getparent().remove(harmony)  # type: ignore[union-attr]
        pieces: list[list[Element]] = []
        for number, note in enumerate(score.iterfind("part/measure/note[pitch]")):
            pieces += [[]] * (note.find("lyric") is not None)
            pieces[-1].append(note)
            note.set("id", f"note-{number}")
        etree.strip_elements(score, "lyric", "degree")  # Verovio would print a chord's degrees after its whole name.
        for kind in score.iterfind("part/measure/harmony/kind[@text]"):
            kind.set("text", re.sub(r"[b#](?=\d)", lambda sign: _ACCIDENTALS[sign[0]], kind.get("text", "")))
        self._slurs(pieces)
        self._words(pieces)
        measures = score.findall("part/measure")
        openings = self._section_marks(measures)
        self._signs(measures)
        _join_empty_bars(measures)
        for number, measure in enumerate(measures):
            measure.set("id", f"bar-{number}")
        owners = {
            note.get("id", ""): index
            for index, (first, last) in enumerate(self.spans)
            for notes in pieces[first : last + 1]
            for note in notes
        }
        places = {note.get("id", ""): index for index, notes in enumerate(pieces) for note in notes}
        return Layout(score, openings, owners, places)

    def _folded(self) -> Song:
        """Return the printed bars as a song without words."""
        song = self.song
        folded = Song([Line([Syllable(notes=[note]) for note in self.notes])], None, song.ticks_per_quarter)
        before = None
        for bar, tick in zip((self.bars[printed.sources[0]] for printed in self.printed), self.ticks, strict=False):
            whole = before and before.duration == before.meter.bar_ticks(song.ticks_per_quarter)
            if song.meters and not (before and whole and before.meter.name == bar.meter.name):
                folded.meters.append(replace(bar.meter, onset=tick))
            before = bar
        restated = {self.places[source] for source in self.sections}
        restated |= {x for x, bar in enumerate(self.printed) if bar.before or bar.opens_repeat}
        restated |= {x for x, (a, b) in enumerate(pairwise(self.printed), 1) if a.ending != b.ending and b.ending}
        folded.keys, folded.tempos = self._changes(song.keys, set()), self._changes(song.tempos, set())
        folded.chords = self._changes(song.chords, restated)
        return folded

    def _changes(self, changes: Sequence[Change], restated: set[int]) -> list[Change]:
        """Return chords, keys or tempos at their printed ticks. At the `restated` bars, what holds is said again."""
        result: list[Change] = []
        stated = {change.onset for change in changes}
        for index, printed in enumerate(self.printed):
            bar = self.bars[printed.sources[0]]
            for change in in_force(changes, bar):
                new = bar.onset + change.onset in stated or not result or replace(result[-1], onset=0) != change
                if new or index in restated:
                    result.append(replace(change, onset=self.ticks[index] + change.onset))
        return result

    def _slurs(self, pieces: list[list[Element]]) -> None:
        """Slur each syllable's notes, with a dashed line if some verse sings them otherwise."""
        sung = Counter(note for first, last in self.spans for note in range(first, last + 1))
        slurs = Counter(span for span in self.spans if span[0] < span[1])
        for number, ((first, last), verses) in enumerate(sorted(slurs.items())):
            style = None if verses == sung[first] else "dashed"
            add(add(pieces[first][0], "notations"), "slur", type="start", number=number % 6 + 1, line_type=style)
            add(add(pieces[last][-1], "notations"), "slur", type="stop", number=number % 6 + 1)

    def _rows(self) -> list[int]:
        """Return each section's row of words: the first that is free, or that has its words already, as a chorus's."""
        rows: dict[int, dict[int, str | None]] = defaultdict(dict)
        chosen, spans = [], iter(self.spans)
        for section in self.song.sections:
            cells = _cells([(syllable, next(spans)) for line in section for syllable in line.syllables])
            chosen.append(next(x for x in count(1) if all(rows[x].get(n, text) == text for n, text in cells.items())))
            rows[chosen[-1]] |= cells
        return chosen

    def _words(self, pieces: list[list[Element]]) -> None:
        """Put the words under their notes. Verses are numbered, and a line that they all share is printed once."""
        spans, rows = iter(self.spans), self._rows()
        lines = [
            (number, [(syllable, next(spans)) for syllable in line.syllables])
            for number, section in enumerate(self.song.sections)
            for line in section
        ]
        sung: dict[int, set[str | None]] = defaultdict(set)
        for _, line in lines:
            for note, text in _cells(line).items():
                sung[note].add(text)
        differing = {note for note, texts in sung.items() if len(texts) > 1}
        differing |= {note for _, line in lines if differing & (cells := _cells(line)).keys() for note in cells}
        written, numbered = set(), set()
        for number, line in lines:
            stacked = not differing.isdisjoint(_cells(line))
            row = rows[number] if stacked else 1
            for index, (syllable, (first, last)) in enumerate(line, 1):
                if syllable.text and (row, first) not in written:
                    written.add((row, first))
                    jumps = index < len(line) and line[index][1][0] != last + 1
                    lyric = _lyric([notes[0] for notes in pieces[first : last + 1]], row, syllable, jumps=jumps)
                    # The number stands where the verse's row begins, and on a pickup that leads back to it.
                    pickup = line[-1][1][0] < first
                    opens_row = len(self.printed[bisect_right(self.ticks, self.notes[first].onset) - 1].sources) > 1
                    if stacked and (number, pickup) not in numbered and (opens_row or pickup):
                        numbered.add((number, pickup))
                        lyric.set("name", f"{row}.")

    def _section_marks(self, measures: list[Element]) -> list[int]:
        """Name each section over its first bar, and return the bars that open one, or a coda."""
        labels: dict[int, list[str]] = defaultdict(list)
        for section, source in zip(self.song.sections, self.sections, strict=True):
            label = section[0].section
            labels[self.places[source]] += [_NAMES.get(label, label)] if label else []
        for index, names in labels.items():
            if names and names != labels.get(index - 1) and index < len(measures):
                _direction(measures[index], "rehearsal", " / ".join(dict.fromkeys(names)), at_start=True)
        return sorted({*labels, *(index for index, bar in enumerate(self.printed) if "coda" in bar.before)})

    def _signs(self, measures: list[Element]) -> None:
        """Add the repeat signs, the brackets of endings, the jumps, and a double bar line before each section."""
        etree.strip_elements(measures[-1], "barline")
        while len(measures) < len(self.printed):  # The writer leaves out empty bars at the end.
            measures.append(add(measures[-1].getparent(), "measure", number=len(measures) + 1))  # type: ignore[arg-type]
            note = add(measures[-1], "note")
            add(note, "rest", measure="yes")
        printed = self.printed + [PrintedBar([]) for _ in measures[len(self.printed) :]]
        doubled = {self.places[source] - 1 for source in self.sections[1:]}
        for index, (measure, bar) in enumerate(zip(measures, printed, strict=True)):
            before, after = (printed[x].ending if 0 <= x < len(printed) else () for x in (index - 1, index + 1))
            number = ", ".join(map(str, bar.ending))
            left = add(measure, "barline", location="left")
            if bar.ending and bar.ending != before:
                add(left, "ending", " ".join(f"{x}." for x in bar.ending), number=number, type="start")
            if bar.opens_repeat:
                add(left, "repeat", direction="forward")
            measure.insert(0, left)
            if not len(left):
                measure.remove(left)
            for sign in bar.before:
                _direction(measure, sign, None, at_start=True)
            for words in [*[f"{bar.passes} times"] * (bar.passes > 2 and not bar.ending), *bar.after]:
                _direction(measure, "words", words, at_start=False)
            right, final = add(measure, "barline", location="right"), measure is measures[-1] and not bar.after
            style = "light-heavy" if bar.passes or final or "Fine" in bar.after else "regular"
            add(right, "bar-style", "light-light" if style == "regular" and (index in doubled or bar.after) else style)
            if bar.ending and bar.ending != after:
                add(right, "ending", number=number, type="stop" if bar.passes else "discontinue")
            if bar.passes:
                add(right, "repeat", direction="backward", times=None if bar.ending else bar.passes)


def _cells(syllables: Sequence[tuple[Syllable, tuple[int, int]]]) -> dict[int, str | None]:
    """Return the text that starts on each printed note; None where a syllable is only held."""
    return {
        note: syllable.text if note == first else None
        for syllable, (first, last) in syllables
        for note in range(first, last + 1)
        if syllable.text
    }


def _lyric(notes: list[Element], row: int, syllable: Syllable, *, jumps: bool) -> Element:
    """Put a syllable under its notes. With `jumps`, the next syllable is elsewhere on the page."""
    text, goes_on = syllable.text, not syllable.word_end and not WIDE.search(syllable.text)
    if goes_on:  # A word such as `well-known` has its hyphen already.
        text = (text.rstrip(_HYPHENS) or text) + "-" * jumps
    lyric = add(notes[0], "lyric", number=row)
    add(lyric, "syllabic", "begin" if goes_on and not jumps else "single")
    add(lyric, "text", text)
    if len(notes) > 1 and not goes_on:
        add(lyric, "extend", type="start")
        add(add(notes[-1], "lyric", number=row), "extend", type="stop")
    return lyric


def _direction(measure: Element, tag: str, text: str | None, *, at_start: bool) -> None:
    direction = add(measure, "direction", placement="above")
    add(add(direction, "direction-type"), tag, text, halign="left" if at_start else "right")
    if at_start:
        next(x for x in measure if x.tag in ("note", "harmony", "direction")).addprevious(direction)


def _join_empty_bars(measures: list[Element]) -> None:
    """Print a run of bars that hold nothing at all as one rest, with their number."""

    def empty(measure: Element) -> bool:
        signs = measure.xpath("attributes | direction | harmony | barline[repeat or ending or bar-style != 'regular']")
        return measure.find("note/rest[@measure]") is not None and not signs

    for is_empty, group in groupby(measures, empty):
        run = list(group)
        if is_empty and len(run) > 2:
            attributes = add(run[0], "attributes")
            add(add(attributes, "measure-style"), "multiple-rest", len(run))
            run[0].insert(0, attributes)
