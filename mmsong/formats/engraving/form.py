"""Fold a song's bars into repeats, endings and one dal segno, so that music which returns is printed once.

Two bars match if they have the same metre, key, tempo and chords, and the same pitch sounds at every moment. So one
verse may split a note that another holds. No sign stands inside a word. A singer is sent to another place on the page
only between two lines, or just after a line's pickup.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TypeVar

from mmsong.song import Bar, Chord, Key, Song, Syllable, Tempo

Change = TypeVar("Change", Chord, Key, Tempo)

_SHORTEST = 4  # Bars. Anything less is easier to read written out.
_SHORT_ENDING, _LONG_ENDING = 4, 20
_LONGEST_PASS = 128
_MOST_PASSES = 8


@dataclass(slots=True)
class PrintedBar:
    """A bar on the page, and its signs. `sources` are the song's bars that it stands for, in singing order.

    `ending` lists the passes of the bracket that it lies under. `passes` is set on a bar that closes a repeat, to the
    number of times that the repeat is played. `before` and `after` are its jump signs, such as `segno` and `Fine`.
    """

    sources: list[int]
    opens_repeat: bool = False
    passes: int = 0
    ending: tuple[int, ...] = ()
    last_ending: bool = False
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


def first_bars(song: Song, bars: Sequence[Bar]) -> list[int]:
    """Return each section's own first bar. A pickup belongs to the bar before it."""
    onsets, found = [bar.onset for bar in bars], []
    last_sung = -1
    for section in song.sections:
        notes = [note for line in section for note in line.notes]
        index = bisect_right(onsets, notes[0].onset) - 1
        bar = bars[index]
        late = 2 * (notes[0].onset - bar.onset) >= bar.duration or last_sung >= bar.onset + bar.duration // 4
        found.append(index + (late and notes[-1].end > bar.onset + bar.duration))
        last_sung = notes[-1].end - 1
    return found


def in_force(changes: Sequence[Change], bar: Bar) -> list[Change]:
    """Return the change that holds at a bar's start, and those inside it, timed from that start."""
    first = max(0, bisect_right(changes, bar.onset, key=lambda change: change.onset) - 1)
    last = bisect_left(changes, bar.onset + bar.duration, key=lambda change: change.onset)
    return [replace(change, onset=max(0, change.onset - bar.onset)) for change in changes[first:last]]


def fold(song: Song, bars: Sequence[Bar]) -> list[PrintedBar]:
    """Return the bars to print. Long endings are hard to read, so they are used only where they save a passage."""
    form = _Form(song, bars)
    plain, long = (form.with_return(form.with_repeats(limit)) for limit in (_SHORT_ENDING, _LONG_ENDING))
    return long if len(long) + _SHORTEST <= len(plain) else plain


def _free_bar_lines(song: Song, bars: Sequence[Bar]) -> tuple[list[bool], list[bool]]:
    """Tell for each bar, and for the end, whether it starts between two words, and whether between two lines.

    A line's pickup, of up to half a bar, may lie before it. A line without words may be left after any note.
    """
    onsets = [bar.onset for bar in bars]
    words, lines = [True] * (len(bars) + 1), [True] * (len(bars) + 1)

    def crossed(syllables: Sequence[Syllable]) -> range:
        return range(
            bisect_right(onsets, syllables[0].notes[0].onset), bisect_left(onsets, syllables[-1].notes[-1].end)
        )

    for line in song.lines:
        for index in (index for word in line.words for index in crossed(word)):
            words[index] = lines[index] = False
        for index in crossed(line.syllables) if line.text else ():
            lines[index] &= 2 * (onsets[index] - line.notes[0].onset) <= bars[index - 1].duration
    return words, lines


class _Form:
    """`music` numbers the bars by what they hold.

    `between_words[i]` says whether an ending may start at bar `i`, and `between_lines[i]` whether a jump may be there.
    """

    def __init__(self, song: Song, bars: Sequence[Bar]) -> None:
        onsets = [bar.onset for bar in bars]
        sounding: list[list[tuple[int, int, int]]] = [[] for _ in bars]
        for note in song.notes:
            for index in range(bisect_right(onsets, note.onset) - 1, bisect_left(onsets, note.end)):
                spans, start = sounding[index], max(0, note.onset - onsets[index])
                if spans and spans[-1][1:] == (start, note.pitch):
                    start = spans.pop()[0]
                spans.append((start, min(bars[index].duration, note.end - onsets[index]), note.pitch))
        numbers: dict[Hashable, int] = {}
        self.music = []
        for bar, spans in zip(bars, sounding, strict=True):
            tempo = [round(tempo.bpm / 10) for tempo in in_force(song.tempos, bar)[:1]]
            held = (
                bar.meter.name,
                bar.duration,
                *tempo,
                *in_force(song.keys, bar),
                *in_force(song.chords, bar),
                *spans,
            )
            self.music.append(numbers.setdefault(held, len(numbers)))
        self.between_words, self.between_lines = _free_bar_lines(song, bars)
        # A section that opens inside a word, or whose first line differs, may still return from a little later on.
        free = [index for index in range(len(bars)) if self.between_lines[index]]
        firsts = (bisect_left(free, start) for start in first_bars(song, bars))
        self.starts = sorted({start for first in firsts for start in free[first : first + 2]})

    def shared(self, starts: Sequence[int], most: int, free: Sequence[bool]) -> int:
        """Return how many bars match from each of `starts` on, up to `most` and back to a bar line that is `free`."""
        length, most = 0, min(most, len(self.music) - starts[-1])
        while length < most and len({self.music[start + length] for start in starts}) == 1:
            length += 1
        while length and not all(free[start + length] for start in starts):
            length -= 1
        return length

    def with_repeats(self, longest_ending: int) -> list[PrintedBar]:
        """Return every bar, with each passage that follows itself as a repeat."""
        printed: list[PrintedBar] = []
        done = 0
        for first in self.starts:
            seconds = [start for start in self.starts if done <= first < start <= first + _LONGEST_PASS]
            found = (self._passes(first, second, longest_ending) for second in seconds)
            starts, length = max(found, key=lambda x: (len(x[0]) - 1) * x[1], default=([], 0))
            if length:
                printed += [PrintedBar([index]) for index in range(done, first)] + self._repeat(starts, length)
                done = printed[-1].sources[-1] + 1
        return printed + [PrintedBar([index]) for index in range(done, len(self.music))]

    def _passes(self, first: int, second: int, longest_ending: int) -> tuple[list[int], int]:
        """Return where each pass of a repeat starts, and the length of what they share; 0 if that is too little."""
        starts, length = [first], 0
        for start in self.starts[bisect_left(self.starts, second) :]:
            periods = [b - a for a, b in pairwise([*starts, start])]
            if length and (len(starts) == _MOST_PASSES or periods[-1] > length + longest_ending):
                break
            shared = self.shared([*starts, start], min(periods), self.between_words)
            if shared < max(periods) and shared in (min(periods), len(self.music) - start):
                # Where there are endings, each pass needs one.
                shared = self.shared([*starts, start], shared - 1, self.between_words)
            limit = longest_ending if length == 0 else max(_SHORT_ENDING, periods[0] - length)
            if shared >= max(_SHORTEST, length - 2) and max(periods) - shared <= limit:
                starts, length = [*starts, start], shared
            if not length:
                break
        return starts, length

    def _repeat(self, starts: list[int], length: int) -> list[PrintedBar]:
        printed = [PrintedBar([start + step for start in starts], opens_repeat=not step) for step in range(length)]
        endings: dict[tuple[int, ...], list[int]] = {}
        for number, (start, following) in enumerate(pairwise(starts), 1):
            endings.setdefault(tuple(self.music[start + length : following]), []).append(number)
        for music, numbers in endings.items():
            for step in range(len(music)):
                printed.append(PrintedBar([starts[x - 1] + length + step for x in numbers], ending=tuple(numbers)))
            printed[-1].passes = len(starts)
        if () not in endings:
            printed.append(PrintedBar([starts[-1] + length], ending=(len(starts),), last_ending=True))
        return printed

    def with_return(self, printed: list[PrintedBar]) -> list[PrintedBar]:
        """Replace the longest passage that has been heard before with a dal segno, al fine or al coda.

        After the jump a player takes no repeats, so it lands on the last pass of any, and none comes before the coda.
        """
        place = {bar.sources[-1]: index for index, bar in enumerate(printed) if not bar.ending or bar.last_ending}
        # How many bars, from each of the song's bars on, can be left out of the page, and can be played after a jump.
        removable, playable = [0] * (len(self.music) + 1), [0] * (len(self.music) + 1)
        for source, index in sorted(place.items(), reverse=True):
            bar = printed[index]
            removable[source] = 1 + removable[source + 1] if len(bar.sources) == 1 and not bar.ending else 0
            playable[source] = 1 + playable[source + 1]
        limits = {
            (again, first): min(playable[first], removable[again], again - first - 1)
            for again in self.starts
            for first in self.starts
            if first < again and removable[again] >= _SHORTEST
        }
        length, again, first = max(
            ((self.shared([b, a], most, self.between_lines), a, b) for (a, b), most in limits.items()),
            default=(0, 0, 0),
        )
        if length < _SHORTEST:
            return printed
        for step in range(length):
            printed[place[first + step]].sources.append(again + step)
        coda = printed[place[again] + length :]
        printed[place[first]].before += ["segno"] * bool(place[first])
        printed[place[first + length - 1]].after.append("To Coda" if coda else "Fine")
        printed[place[again] - 1].after.append(f"{'D.S.' if place[first] else 'D.C.'} al {'Coda' if coda else 'Fine'}")
        for bar in coda[:1]:
            bar.before.append("coda")
        return printed[: place[again]] + coda
