"""REMI-Aligned: a melody as tokens that also mark its syllables and lines.

    song     := line+ Bar SEQ EOS
    line     := SEQ syllable+
    syllable := note+ ALIGN
    note     := bar* Beat_<step> Note_Pitch_<pitch> Note_Duration_<ticks>+
    bar      := [Beat_<step>] Bar [Meter_<n>/<d>]

A `Beat` straight before a `Bar` cuts a bar short, and a note longer than the longest duration adds several up.
The paper's settings have neither, nor `Meter`, and one `Bar` however many bars have passed.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from mmsong.errors import MmsongError
from mmsong.song import Line, Meter, Note, Song, Syllable
from mmsong.tokenizers.base import Tokenizer
from mmsong.tokenizers.remi_grammar import FOLLOWERS, Cursor, Kind

TICKS_PER_QUARTER = 480
_LONGEST_BAR = 12  # quarters
_METERS = tuple(
    Meter(numerator, denominator)
    for denominator in (1, 2, 4, 8, 16, 32)
    for numerator in range(1, min(32, _LONGEST_BAR * denominator // 4) + 1)
)
_PAPER_DURATIONS = (
    *(steps for steps in range(1, 65) if steps not in (41, 57)),
    *(66, 68, 69, 70, 71, 72, 74, 76, 77, 78, 80, 84, 85, 86, 88, 90, 92, 94, 96, 98, 99, 100, 102, 103, 104),
    *(106, 108, 110, 112, 114, 116, 120, 124, 125, 128, 132, 134, 136, 140, 144, 148, 152, 156, 160, 184, 192, 208),
)


@dataclass(frozen=True)
class RemiAligned(Tokenizer):
    """`grid` is the steps in a quarter note. `true_bars` keeps metres and empty bars, which the paper drops."""

    grid: int = 24
    true_bars: bool = True
    pitches: Sequence[int] = tuple(range(128))
    durations: Sequence[int] = tuple(range(1, 193))

    @staticmethod
    @cache
    def preset(name: str) -> "RemiAligned":
        """Return `default` (32nds and their triplets, any metre) or `paper` (64ths, 4/4, the authors' ids)."""
        if name == "paper":
            return RemiAligned(16, False, tuple(range(35, 95)), _PAPER_DURATIONS)
        if name != "default":
            raise MmsongError(f"the tokenizer preset is {name!r}. Use default or paper.")
        return RemiAligned()

    @cached_property
    def _table(self) -> list[tuple[str, Kind, int]]:
        step = TICKS_PER_QUARTER // self.grid
        tokens = [(kind.name.replace("BAR", "Bar"), kind, 0) for kind in (Kind.SEQ, Kind.ALIGN, Kind.BAR, Kind.EOS)]
        tokens += [(f"Beat_{i}", Kind.BEAT, i) for i in range(self.grid * (_LONGEST_BAR if self.true_bars else 4))]
        tokens += [(f"Note_Pitch_{pitch}", Kind.PITCH, pitch) for pitch in self.pitches]
        tokens += [(f"Note_Duration_{steps * step}", Kind.DURATION, steps) for steps in self.durations]
        tokens += [(f"Meter_{meter.name}", Kind.METER, i) for i, meter in enumerate(_METERS) if self.true_bars]
        return [*sorted(tokens), ("PAD", Kind.PAD, 0)]

    @cached_property
    def vocabulary(self) -> list[str]:
        """The tokens in id order: sorted as strings, then `PAD`."""
        return [name for name, _, _ in self._table]

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each id's `Kind`."""
        return np.array([kind for _, kind, _ in self._table])

    @cached_property
    def values(self) -> np.ndarray:
        """Each id's value: steps, a pitch, a metre's number, or 0."""
        return np.array([value for _, _, value in self._table])

    @cached_property
    def _ids(self) -> dict[tuple[Kind, int], int]:
        return {(kind, value): i for i, (_, kind, value) in enumerate(self._table)}

    def id(self, kind: Kind, value: int = 0) -> int:
        """Return the id of a token."""
        if (kind, value) not in self._ids:
            raise MmsongError(f"the tokenizer has no {kind.name.lower()} {value}. Use its default settings.")
        return self._ids[kind, value]

    def meter_id(self, meter: Meter) -> int:
        """Return the id of a metre's token."""
        if replace(meter, onset=0) not in _METERS:
            raise MmsongError(
                f"the metre {meter.name} has no token. A bar holds at most {_LONGEST_BAR} quarters, "
                "in at most 32 beats that are 32nds or longer."
            )
        return self.id(Kind.METER, _METERS.index(replace(meter, onset=0)))

    def cursor(self, meter: Meter | None = None) -> Cursor:
        """Return a cursor before the first token."""
        return Cursor(self.grid, meter)

    def advance(self, cursor: Cursor, token: int) -> None:
        """Move a cursor past a token."""
        _, kind, value = self._table[token]
        if kind is Kind.METER:
            cursor.meter = _METERS[value]
        cursor.advance(kind, value)

    def quantize(self, song: Song) -> Song:
        """Return only a song's lines and metres, snapped to the grid, with times in tokenizer steps."""
        scale, end = self.grid / song.ticks_per_quarter, 0
        lines = [replace(x, syllables=[replace(s, notes=[*s.notes]) for s in x.syllables]) for x in song.lines]
        for syllable in (syllable for line in lines for syllable in line.syllables):
            for i, note in enumerate(syllable.notes):
                if self.true_bars:
                    onset = max(end, round(note.onset * scale))
                    duration = max(1, round(note.end * scale) - onset)
                else:
                    onset, steps = round(note.onset * scale), round(note.duration * scale)
                    duration = min(self.durations, key=lambda known: abs(known - steps))
                syllable.notes[i], end = Note(onset, duration, note.pitch), onset + duration
        meters = {round(meter.onset * scale): meter for meter in song.meters}
        return Song(lines, ticks_per_quarter=self.grid, meters=[replace(m, onset=at) for at, m in meters.items()])

    def encode(self, song: Song) -> list[int]:
        """Return the ids of a song's melody. An unknown metre is counted in 4/4, with no `Meter` token."""
        if not song.has_melody:
            raise MmsongError("the song has no melody to tokenize.")
        if not self.true_bars and any(meter.name != "4/4" for meter in song.meters):
            raise MmsongError("the paper's tokenizer knows only 4/4. Use the default one for other metres.")
        song, cursor = self.quantize(song), self.cursor()
        ids = [token for line in song.lines for token in self.encode_line(line, cursor, song.meters)]
        return [*ids, self.id(Kind.BAR), self.id(Kind.SEQ), self.id(Kind.EOS)]

    def encode_line(self, line: Line, cursor: Cursor, meters: Sequence[Meter]) -> list[int]:
        """Return the ids of a quantised line, from its `SEQ` on, and move the cursor past them."""
        ids = []
        for token in self._line_tokens(line, cursor, meters):
            ids.append(token)
            self.advance(cursor, token)
        return ids

    def _line_tokens(self, line: Line, cursor: Cursor, meters: Sequence[Meter]) -> Iterator[int]:
        longest = self.durations[-1]
        yield self.id(Kind.SEQ)
        for syllable in line.syllables:
            for note in syllable.notes:
                yield from self.bar_tokens(note.onset, cursor, meters)
                yield self.id(Kind.BEAT, note.onset - cursor.bar_start)
                yield self.id(Kind.PITCH, note.pitch)
                full, rest = divmod(note.duration - 1, longest)
                yield from [self.id(Kind.DURATION, longest)] * full
                yield self.id(Kind.DURATION, rest + 1)
            yield self.id(Kind.ALIGN)

    def bar_tokens(self, onset: int, cursor: Cursor, meters: Sequence[Meter]) -> Iterator[int]:
        """Yield the ids that lead to the bar of `onset`. The caller must move the cursor past each one in turn."""
        if not self.true_bars:
            if not cursor.bars or onset >= cursor.bar_end:
                yield self.id(Kind.BAR)
                cursor.bar_start = onset - onset % cursor.bar_length
            return
        while True:
            coming = bisect_right(meters, cursor.bar_start, key=lambda meter: meter.onset) if cursor.bars else 0
            change = meters[coming] if coming < len(meters) else None
            start = min(cursor.bar_end, change.onset if change else cursor.bar_end) if cursor.bars else 0
            if start > onset:
                return
            if cursor.bars and start < cursor.bar_end:
                yield self.id(Kind.BEAT, start - cursor.bar_start)
            yield self.id(Kind.BAR)
            if change and change.onset == start:
                yield self.meter_id(change)

    def decode_lines(self, ids: Iterable[int], cursor: Cursor) -> Song:
        """Return the wordless lines and the metres that ids spell, with times in steps, and move the cursor."""
        song, notes = Song(ticks_per_quarter=self.grid), list[Note]()
        for index, token in enumerate(ids):
            if not 0 <= token < len(self._table) or self._table[token][1] not in FOLLOWERS[cursor.kind]:
                raise MmsongError(f"the id {token}, at index {index}, cannot follow {cursor.kind.name}.")
            lengthens = cursor.kind is Kind.DURATION
            self.advance(cursor, token)
            if cursor.kind is Kind.SEQ:
                song.lines.append(Line())
            elif cursor.kind is Kind.METER and cursor.meter:
                song.meters.append(replace(cursor.meter, onset=cursor.bar_start))
            elif cursor.kind is Kind.DURATION:
                notes[len(notes) - lengthens :] = [Note(cursor.onset, cursor.end - cursor.onset, cursor.pitch)]
            elif cursor.kind is Kind.ALIGN:
                song.lines[-1].syllables.append(Syllable(notes=notes))
                notes = []
        song.lines = [line for line in song.lines if line.syllables]
        return song

    def decode(self, ids: Iterable[int]) -> Song:
        """Return the wordless song that ids spell, at 480 ticks a quarter. A note that the next one overlaps is cut."""
        song, step = self.decode_lines(ids, self.cursor()), TICKS_PER_QUARTER // self.grid
        limit = song.end
        for syllable in reversed(song.syllables):
            for i, note in reversed(list(enumerate(syllable.notes))):
                duration, limit = max(1, min(note.end, limit) - note.onset), note.onset
                syllable.notes[i] = Note(note.onset * step, duration * step, note.pitch)
        meters = [replace(meter, onset=meter.onset * step) for meter in song.meters] if self.true_bars else [Meter()]
        return Song(song.lines, ticks_per_quarter=TICKS_PER_QUARTER, meters=meters)
