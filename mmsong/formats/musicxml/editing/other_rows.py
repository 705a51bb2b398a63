"""Moving the words that the song does not sing, such as other verses and translations, under its new notes."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import chain

from mmsong.formats.musicxml.document import Element, remove
from mmsong.formats.musicxml.editing.copy import Copy
from mmsong.formats.musicxml.editing.notes import Rewritten
from mmsong.formats.musicxml.lyrics import join_lyrics, order_lyrics
from mmsong.formats.musicxml.voices import chord_of
from mmsong.song import Song

_Place = tuple[int, int]
"""A written note of the melody: the onset of the note that sounds, and how many are tied before it."""


def rehome(copy: Copy, song: Song, rewritten: Rewritten, orphans: dict[Element, int], *, same_words: bool) -> None:
    """Put the `orphans` of notes that went, given with their ticks, under the new notes. Each row keeps its order.

    If the song has the `same_words`, a row moves with the syllables that it stood under. Else it stays near its times.
    """
    lines = [
        {
            (note.onset, order): element
            for note in line.notes
            for order, (element, visit) in enumerate(rewritten.places[note.onset])
            if not visit.turn
        }
        for line in song.lines
    ]
    ticks = {x.note.element: x.onset for item in copy.performance.sung for x in chain(*item.heads) if not x.visit.turn}
    notes = {place: note for line in lines for place, note in line.items()}
    firsts, home = {(x.notes[0].onset, 0) for x in song.syllables}, _line_finder(copy, song, lines)
    shift = _shifts(copy.song, song) if same_words else lambda _: 0
    for row in sorted({rewritten.rows[lyric] for lyric in orphans}):
        staying = {
            lyric: place
            for place, note in notes.items()
            for member in chord_of(note)
            for lyric in member.iterfind("lyric")
            if rewritten.rows[lyric] == row
        }
        old = {x: ticks.get(notes[place], place[0]) for x, place in staying.items()}
        old |= {x: tick for x, tick in orphans.items() if rewritten.rows[x] == row}
        by_line: dict[int, dict[Element, _Place]] = defaultdict(dict)
        for lyric, tick in sorted(old.items(), key=lambda item: item[1]):
            place = (tick + shift(tick), 0) if shift(tick) or lyric in orphans else staying[lyric]
            by_line[home(place)][lyric] = place
        for index, wanted in by_line.items():
            if not wanted.items() <= staying.items():
                best = (firsts | {*wanted.values()}) & lines[index].keys()
                for lyric, place in zip(wanted, _spread([*wanted.values()], best, lines[index]), strict=False):
                    if place != staying.get(lyric):
                        notes[place].append(lyric)
                        order_lyrics(notes[place], rewritten.rows)
                _crowd([*wanted], len(lines[index]), row, copy)


def _shifts(before: Song, song: Song) -> Callable[[int], int]:
    """Return a function that gives the ticks by which the syllable sung at an old tick has moved."""
    old, new = ([syllable.notes[0].onset for syllable in each.syllables] for each in (before, song))

    def shift(tick: int) -> int:
        index = max(0, bisect_right(old, tick) - 1)
        return new[index] - old[index]

    return shift


def _line_finder(copy: Copy, song: Song, lines: list[dict[_Place, Element]]) -> Callable[[_Place], int]:
    """Return a function that gives a place's line. Between two lines it is the one that changed, or the nearer."""
    places, old = [(place, index) for index, line in enumerate(lines) for place in line], set(copy.song.notes)
    same = [old.issuperset(line.notes) for line in song.lines]

    def find(place: _Place) -> int:
        after = bisect_left(places, (place, 0))
        near = [(x != place, same[i], abs(x[0] - place[0]), i) for x, i in places[max(0, after - 1) : after + 1]]
        return min(near)[-1] if near else 0

    return find


def _spread(wanted: list[_Place], best: Collection[_Place], every: Collection[_Place]) -> Iterator[_Place]:
    """Yield rising places near the `wanted` ones, until there are no more. They are of the `best`, if those suffice."""
    places, at = sorted(best if len(best) >= len(wanted) else every), -1
    for index, place in enumerate(wanted[: len(places)]):
        at = max(at + 1, min(bisect_left(places, place), len(places) - len(wanted) + index))
        yield places[at]


def _crowd(lyrics: list[Element], room: int, row: int, copy: Copy) -> None:
    """Join the syllables for which a line has no note to the last one that has."""
    spare = [lyric for lyric in lyrics[room:] if lyric.findtext("text")]
    words = " ".join(lyric.findtext("text") or "" for lyric in spare)
    for lyric in lyrics[room:]:
        remove(lyric)
    if last := [lyric for lyric in lyrics[:room] if spare and lyric.findtext("text")][-1:]:
        for lyric in spare:
            join_lyrics(last[0], lyric)
    if spare:
        outcome = "so its last ones share a note" if last else "which loses"
        copy.notices.append(f"The new tune has too few notes for row {row} of the words, {outcome}: {words}")
