"""The chords that a tune is written over: a progression for each section, a chord sheet's own, or a kept song's.

Times are in tokenizer steps, and chord symbols are in the song's own key.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mmsong.arrange.harmoniser import find_chords
from mmsong.arrange.progressions import Progression, cycle, parse_progression
from mmsong.errors import MmsongError
from mmsong.languages.labels import labelled
from mmsong.melody.sheets import OPEN, section_symbols
from mmsong.melody.surroundings import Changes, anchor
from mmsong.plans import Plan
from mmsong.song import Bar, Chord, Key, Line, Song
from mmsong.song.beats import heard_ticks
from mmsong.song.chords import NO_CHORD, sheet_symbols, transpose_chord
from mmsong.song.sections import match_lines, section_spans

_OPEN = Chord(OPEN)
"""Marks the start of a section that was given no chords."""


def typed_symbols(plan: Plan) -> list[str]:
    """Return the chords that a plan spells out, in order."""
    texts = [text for text in plan.chords.values() if text not in ("auto", "none")]
    return symbols_of(dict(enumerate(map(parse_progression, texts))))


def symbols_of(progressions: dict[int, Progression]) -> list[str]:
    """Return the chords of each section's progression, in order."""
    return [symbol for progression in progressions.values() for bar in progression for symbol in bar]


def section_progressions(words: Song, plan: Plan, other: Song | None) -> dict[int, Progression]:
    """Map the first line of each section that has chords to its progression, from the plan or else from `other`."""
    found = _progressions_of(other, words, plan.key) if other else {}
    for label, lines, _ in section_spans(words):
        text = plan.chords.get((label or "").lower()) or plan.chords.get("", "auto")
        if text != "auto" and (text != "none" or plan.chords.get("") != "none"):
            found[lines.start] = parse_progression(NO_CHORD if text == "none" else text)
    return found


def _progressions_of(other: Song, words: Song, key: Key | None) -> dict[int, Progression]:
    """Give each section of the words the bars of its counterpart in a song, transposed to the signature of `key`."""
    if not other.chords:
        return _progressions_of_sheet(other, words)
    shift = (key.fifths - other.key.fifths) * 7 % 12 if key and other.key else 0
    firsts = [lines.start for _, lines, _ in section_spans(words)]
    onsets = [chord.onset for chord in other.chords]
    symbols = [NO_CHORD, *(transpose_chord(chord.symbol, shift, key) for chord in other.chords)]
    bars, quarter = list(other.bars(max(other.end, onsets[-1] + 1))), other.ticks_per_quarter

    def between(start: int, stop: float) -> Progression:
        ticks = (
            range(x.onset, x.onset + x.duration, x.meter.beat_ticks(quarter)) for x in bars if start <= x.onset < stop
        )
        return [[symbols[bisect_right(onsets, tick + quarter // 2)] for tick in beats] for beats in ticks]

    whole = between(onsets[0] - other.locate(onsets[0])[1], float("inf"))
    if not other.has_melody:
        return dict.fromkeys(firsts, whole)
    other, matches = labelled(other), match_lines(words, other)
    stops = [anchor(other, section[0]) for section in other.sections]
    starts = {first: anchor(other, other.lines[matches[first]]) for first in firsts}
    return {i: between(at, next((x for x in stops if x > at), float("inf"))) or whole for i, at in starts.items()}


def _progressions_of_sheet(sheet: Song, words: Song) -> dict[int, Progression]:
    """Give each section of the words the chords of its counterpart in a chord sheet, a bar each."""
    if not (everything := [symbol for symbol in sheet_symbols(sheet) if symbol != OPEN]):
        raise MmsongError("the song of `chords=` has no chord symbols. `mmsong arrange` can find some for it.")
    sheet = labelled(sheet)
    theirs = [section_symbols(sheet, lines) for _, lines, _ in section_spans(sheet) for _ in lines]
    matches = match_lines(words, sheet)
    found = {x.start: theirs[matches[x.start]] if any(theirs) else everything for _, x, _ in section_spans(words)}
    return {first: [[symbol] for symbol in symbols] for first, symbols in found.items() if symbols}


class ChordPlan:
    """The chords of one take. A section's progression starts on its first bar, and cycles until the next section.

    `base` is the song that is kept or continued.
    """

    def __init__(self, song: Song, progressions: dict[int, Progression], shift: int, base: Song | None) -> None:
        scale = song.ticks_per_quarter / base.ticks_per_quarter if base else 0
        chords = [replace(chord, onset=round(chord.onset * scale)) for chord in base.chords] if base else []
        self.song, self.progressions, self.shift, self.chords = song, progressions, shift, [*chords]
        marked = [(number, x.chords[0]) for number, x in enumerate(song.syllables) if x.chords]
        self.on_syllables = bool(sheet_symbols(song))
        chords = [Chord(symbol, number) for number, symbol in marked] if self.on_syllables else chords
        self.changes = replace(self._changes(chords), on_syllables=self.on_syllables)

    def _changes(self, chords: Sequence[Chord]) -> Changes:
        return Changes.of(replace(self.song, chords=[*chords]), self.song.ticks_per_quarter, self.shift)

    def open_section(self, lines: range, start: int) -> None:
        """Lay a section's progression from step `start`, over more bars than its lines can take."""
        if not self.progressions:
            return
        meter = self.song.meters[-1]
        length, count = (
            meter.bar_ticks(self.song.ticks_per_quarter),
            sum(len(self.song.lines[i].syllables) for i in lines),
        )
        bars = [Bar(start + number * length, length, meter) for number in range(2 * count + 8)]
        progression = self.progressions.get(lines.start)
        laid = cycle(progression, bars, self.song.ticks_per_quarter) if progression else [replace(_OPEN, onset=start)]
        self.chords = [chord for chord in self.chords if chord.onset < start] + laid
        self.changes = self._changes(self.chords)

    def under(self, line: Line, first: int) -> list[Chord]:
        """Return the chords that sound under a line. `first` is the index of its first syllable in the song."""
        if self.on_syllables:
            held = [Chord(x.chords[-1]) for x in self.song.syllables[:first] if x.chords][-1:]
            return held + [
                Chord(x.chords[0], at) for x, at in zip(line.syllables, self._heard(line), strict=True) if x.chords
            ]
        start, stop = (bisect_right(self.changes.onsets, x) for x in (line.notes[0].onset, line.notes[-1].end))
        return self.chords[max(0, start - 1) : stop + 1]

    def pitch_classes(self, first: int, stop: int, start: int, end: int) -> set[int]:
        """Return the chord tones, in the model's key, under syllables `first` to `stop` or steps `start` to `end`."""
        bounds = (first, stop - 1) if self.on_syllables else (start, end)
        low, high = (bisect_right(self.changes.onsets, x) for x in bounds)
        return {tone for tones in self.changes.tones[max(0, low - 1) : high] for tone in tones if tone >= 0}

    def finish(self, lines: Sequence[Line], *, harmonise: bool, open_from: int | None = None) -> list[Chord]:
        """Return the chords of the finished lines. With `harmonise`, those that were not given are found for the tune.

        The chords of an opening hold only up to step `open_from`.
        """
        song = replace(self.song, lines=[*lines])
        from_sheet = self._from_sheet(song) if self.on_syllables else []
        chords = [x for x in self.chords if x.onset < (from_sheet[0].onset if from_sheet else song.end)] + from_sheet
        if open_from and chords and not (self.progressions or self.on_syllables):
            chords.append(
                replace(
                    _OPEN, onset=max(open_from, chords[-1].onset + song.meters[-1].bar_ticks(song.ticks_per_quarter))
                )
            )
        if not chords or not chords[0].symbol:
            chords = [_OPEN, *chords[1:]]
        found = find_chords(song) if harmonise and not all(chord.symbol for chord in chords) else []
        filled = []
        for chord, following in pairwise([*chords, replace(_OPEN, onset=song.end)]):
            if chord.symbol or chord.onset >= song.end:
                filled += [chord] * bool(chord.symbol)
                continue
            held = [x.symbol for x in found if x.onset <= chord.onset][-1:] or [NO_CHORD] * bool(filled)
            filled += [Chord(symbol, chord.onset) for symbol in held]
            filled += [x for x in found if chord.onset < x.onset < following.onset]
        return [chord for before, chord in pairwise([_OPEN, *filled]) if chord.symbol != before.symbol]

    def _heard(self, line: Line) -> list[int]:
        return heard_ticks(self.song, [syllable.notes[0].onset for syllable in line.syllables])

    def _from_sheet(self, song: Song) -> list[Chord]:
        """Start each chord where its syllable is heard. Chords without a syllable share the time up to the next."""
        quarter, groups = song.ticks_per_quarter, list[tuple[int, Sequence[str]]]()
        bar, beat = song.meters[-1].bar_ticks(quarter), song.meters[-1].beat_ticks(quarter)
        for line in song.lines:
            start = anchor(song, line) - len(line.lead_in) * bar
            groups += [(start + number * bar, [symbol]) for number, symbol in enumerate(line.lead_in)]
            groups += [(at, x.chords) for x, at in zip(line.syllables, self._heard(line), strict=True) if x.chords]
        chords: list[Chord] = []
        for (start, symbols), (stop, _) in pairwise([*groups, (groups[-1][0] + bar * len(groups[-1][1]), ())]):
            for place, symbol in enumerate(symbols):
                onset = start + place * (stop - start) // len(symbols)
                onset -= song.locate(onset)[1] % beat if place else 0
                chords.append(Chord(symbol, max([onset, *(x.onset + quarter // 4 for x in chords[-1:])])))
        return chords
