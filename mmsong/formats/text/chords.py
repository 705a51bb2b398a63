"""Putting a sheet's chords on syllables, and finding the syllables on which a timed song's chords fall."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from mmsong.formats.text.rows import Chart, Row
from mmsong.song import Line, Song


def attach_chords(rows: list[Row]) -> list[Row]:
    """Move each chord row onto the words under it. Any other is played before the next words, or after the last.

    A blank line may come between chords and their words only if it does so throughout the file.
    """
    tight = any(a.chart.marks and a.kind == "chords" and b.words for a, b in pairwise(rows))
    result: list[Row] = []
    waiting: list[str] = []
    over = None
    for row in rows:
        if over and not row.words and (tight or not row.gap):
            waiting, over = [*waiting, *over.lead_in], None
        if row.kind == "chords":
            over = row.chart
        elif row.words:
            placed = over is not None and bool(over.marks) and not row.chart.marks
            marks = _at_columns(over.marks, row.chart.text) if over and placed else row.chart.marks
            lead_in = (*waiting, *(over.lead_in if over and not placed else ()))
            result.append(replace(row, chart=Chart(row.chart.text or row.words, marks, lead_in)))
            waiting, over = [], None
        elif not (over and row.gap):
            result.append(row)
    last = max((i for i, row in enumerate(result) if row.words), default=None)
    if last is not None and (outro := [*waiting, *(over.lead_in if over else ())]):
        chart = result[last].chart
        marks = (*chart.marks, *((len(chart.text) + 1, symbol) for symbol in outro))
        result[last] = replace(result[last], chart=replace(chart, marks=marks))
    return result


def _at_columns(marks: tuple[tuple[int, str], ...], text: str) -> tuple[tuple[int, str], ...]:
    """Turn columns into offsets in a line."""
    ends = list(accumulate(map(_columns, text)))
    return tuple((bisect_right(ends, column), symbol) for column, symbol in marks)


def place_chords(line: Line, chart: Chart, in_force: str | None) -> str | None:
    """Put a chart's chords on a line's syllables, and return the chord in force after it.

    The typed letters are matched to the sung ones, since tags are gone from those, and digits have become words.
    """
    line.lead_in = chart.lead_in
    if not chart.marks:
        return line.lead_in[-1] if line.lead_in else in_force
    typed = [(offset, letter) for offset, letter in enumerate(chart.text) if letter.isalnum()]
    sung = [(i, letter) for i, syllable in enumerate(line.syllables) for letter in syllable.text if letter.isalnum()]
    slots = [0] * len(typed)
    matcher = SequenceMatcher(None, [x for _, x in typed], [x for _, x in sung], autojunk=False)
    for _, start, stop, low, high in matcher.get_opcodes() if sung else ():
        for i in range(start, stop):
            slots[i] = sung[min(low + (i - start) * (high - low) // (stop - start), len(sung) - 1)][0]
    places = [(bisect_left(typed, (offset, "")), offset, symbol) for offset, symbol in chart.marks]
    early = [symbol for _, offset, symbol in places if typed and offset < typed[0][0]]
    opened = any(place < len(typed) and not slots[place] for place, _, _ in places[len(early) :])
    lead_in = early if opened else early[:-1]
    line.lead_in += tuple(lead_in)
    in_force = line.lead_in[-1] if line.lead_in else in_force
    for place, _, symbol in places[len(lead_in) :]:
        late = place == len(typed)
        syllable = line.syllables[-1 if late else slots[place]]
        held = (in_force,) if late and in_force and not syllable.chords else ()
        syllable.chords += (*held, symbol)
        in_force = symbol
    return in_force


def chords_on_syllables(lines: list[Line], song: Song) -> list[Line]:
    """Return lines of a song with its timed chords as `Syllable.chords` and `Line.lead_in`.

    A chord within an eighth note of a syllable starts with it. A song without notes has its chords there already.
    """
    if not song.has_melody:
        return lines
    lines = [replace(x, lead_in=(), syllables=[replace(s, chords=()) for s in x.syllables]) for x in lines]
    places = [(line, syllable) for line in lines for syllable in line.syllables]
    onsets = [syllable.notes[0].onset for _, syllable in places]
    for before, chord in zip([None, *song.chords], song.chords, strict=False):
        after = bisect_left(onsets, chord.onset)
        nearest = min(range(max(0, after - 1), min(after + 1, len(onsets))), key=lambda i: abs(onsets[i] - chord.onset))
        line, syllable = places[min(after, len(places) - 1)]
        previous = places[max(0, after - 1)][1]
        if 2 * abs(onsets[nearest] - chord.onset) <= song.ticks_per_quarter:
            places[nearest][1].chords += (chord.symbol,)
        elif (
            after < len(places)
            and syllable is line.syllables[0]
            and (not after or chord.onset >= previous.notes[-1].end)
        ):
            line.lead_in += (chord.symbol,)
        else:
            previous.chords = (*(previous.chords or ([before.symbol] if before else [])), chord.symbol)
    for line in lines:
        if line.lead_in and not line.syllables[0].chords:
            line.lead_in, line.syllables[0].chords = line.lead_in[:-1], line.lead_in[-1:]
    return lines


def chords_above(line: Line, row: str, form: str) -> list[str]:
    """Put a line's chords above its `row` of words, each in a `form` such as `{} |`. Words are spaced to make room."""
    above, below, done = "", "", 0
    for syllable in line.syllables:
        start = max(done, row.find(syllable.text, done))
        below, done = below + row[done:start], start
        if below.endswith(" "):
            below += " " * (len(above) - _columns(below))
        if syllable.chords:
            above = above.ljust(_columns(below)) + "".join(form.format(plain_symbol(x)) + " " for x in syllable.chords)
        if row.startswith(syllable.text, done):
            below, done = below + syllable.text, done + len(syllable.text)
    lead_in = f"| {' | '.join(map(plain_symbol, line.lead_in))} |" * bool(line.lead_in)
    return [text for text in (lead_in, above.rstrip(), below + row[done:]) if text]


def _columns(text: str) -> int:
    """Measure text in columns, of which a Chinese or Japanese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(x) in "WF") for x in text)


def plain_symbol(symbol: str) -> str:
    """Return a symbol without the characters that separate chords in a sheet."""
    return re.sub(r"[\s>|\[\]{}]", "", symbol)
