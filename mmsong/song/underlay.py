"""Fits a line's tune to more or fewer syllables, by regrouping its notes into melismas and by dividing notes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, takewhile

from mmsong.errors import MmsongError
from mmsong.song.alignment import align, setting_score
from mmsong.song.labels import wording
from mmsong.song.song import Line, Note, Song, Syllable
from mmsong.song.underlay_model import Features, Marks, syllable_features, usual_time

Groups = tuple[tuple[Note, ...], ...]
"""A line's notes, grouped by syllable."""

MOST_DIVIDED = 3
"""The most notes that a line gains by dividing, if it is to sing well."""
_MAX_REFITTINGS, _DIVISIONS_TRIED = 60, 12
_LONGEST_SEARCHED = 40
"""A line of more syllables has its longest notes divided, without a search."""
_QUICKEST = 0.12
"""The fewest seconds that each part of a divided note should last."""
_SHORT_PART = 2.0
"""The cost, in nats, of each halving of the shorter part of a divided note. It was tuned on validation songs."""


def underlay(song: Song, number: int, syllables: list[Syllable], prosody: Sequence[Marks] | None = None) -> Song:
    """Return a copy of the song with these syllables, as `Language.split` makes them, in line `number` (from 1).

    Words that stay at either end of the line keep their notes, if the rest then has room. Fewer syllables share notes.
    More syllables take the notes of melismas, and then divide notes, down to sixteenths. With `prosody`, from
    `Language.analyse`, stressed syllables are drawn to the beat.
    """
    if not 1 <= number <= len(song.lines):
        raise MmsongError(f"there is no line {number}. Give one from 1 to {len(song.lines)}.")
    if not syllables:
        raise MmsongError(f"line {number} would have nothing to sing. Give it a word or more.")
    song = song.copy()
    line = song.lines[number - 1]
    groups = _groups(line) if line.notes else ((),) * len(syllables)
    if len(groups) != len(syllables):
        most = min(len(groups), len(syllables)) - 1
        head = min(most, _shared(line.syllables, syllables))
        tail = min(most - head, _shared(line.syllables[::-1], syllables[::-1]))
        features, stop = syllable_features(Line(syllables), prosody, song.language), len(groups) - tail
        kept = groups[:head] + lay(song, groups[head:stop], features[head : len(features) - tail]) + groups[stop:]
        groups = kept if len(kept) == len(syllables) else lay(song, groups, features)
    if len(groups) < len(syllables):
        raise MmsongError(
            f"line {number} would have {len(syllables)} syllables, and its tune has room for {len(groups)}. "
            "Shorten it, or write a new melody for the whole lyric."
        )
    line.syllables = [replace(syllable, notes=[*notes]) for syllable, notes in zip(syllables, groups, strict=True)]
    return song


def lay(song: Song, groups: Groups, features: Features) -> Groups:
    """Regroup some of a song's notes for syllables with these `syllable_features`, or for as many as have room.

    Groups that are as many as the syllables stay. A note is divided only if there are more syllables than notes.
    """
    if len(groups) == len(features):
        return groups
    notes, unit = [note for group in groups for note in group], usual_time(song.notes)
    if len(notes) >= len(features):
        counts = align(song, notes, features, unit, [note.onset for group in groups for note in group[1:]])
        return tuple(tuple(notes[stop - count : stop]) for count, stop in zip(counts, accumulate(counts), strict=True))

    def score(way: Groups) -> tuple[int, float]:
        own = [note for [note] in way]
        parts = [note.duration for note in own if note not in notes]
        too_quick = sum(_seconds(song, note) < _QUICKEST for note in own)
        return -too_quick, setting_score(song, own, features, unit) + _SHORT_PART * sum(map(math.log2, parts)) / 2

    groups = tuple((note,) for note in notes)
    for _ in range(len(features) - len(notes)):
        ways = _splits(groups, max(1, song.ticks_per_quarter // 4), off_grid=True)
        evenest = sorted(ways, key=lambda way: sum(note.duration**2 for [note] in way)) or [groups]
        groups = max(evenest[:_DIVISIONS_TRIED], key=score) if len(features) <= _LONGEST_SEARCHED else evenest[0]
    return groups


def room(song: Song, notes: Sequence[Note], *, divide: bool = True, most_divided: int = MOST_DIVIDED) -> range:
    """Return the numbers of syllables that a line's notes can carry well.

    A melisma may cross one rest or repeated pitch, and syllables may average about three notes. With `divide`, long
    notes may be divided in two or in four, to add up to `most_divided` notes.
    """
    breaks = sum(a.pitch == b.pitch or 2 * (b.onset - a.end) >= song.ticks_per_quarter for a, b in pairwise(notes))
    parts = [min(4 * note.duration / song.ticks_per_quarter, _seconds(song, note) / _QUICKEST) for note in notes]
    extra = min(sum((x >= 2) + 2 * (x >= 4) for x in parts), most_divided) if divide else 0
    return range(max(1, breaks, (len(notes) - 4) // 3), len(notes) + extra + 1)


def refittings(tune: Line, words: Line, sixteenth: int, max_edits: int) -> Iterator[tuple[Line, int]]:
    """Yield ways to sing `words` to a line's tune, each with its number of edits. `sixteenth` is in ticks.

    There is none if the syllable counts differ by more than `max_edits`, or by more than a third.
    """
    surplus = len(words.syllables) - len(tune.syllables)
    if abs(surplus) > min(max_edits, max(1, len(tune.syllables) // 3)):
        return
    ways = [_groups(tune)]
    for _ in range(abs(surplus)):
        ways = _thinned([new for old in ways for new in (_splits(old, sixteenth) if surplus > 0 else _joins(old))])
    yield from ((_set_words(groups, words), abs(surplus)) for groups in ways)
    if abs(surplus) < 2 and wording(tune) != wording(words):
        # One split and one join shift the syllables between them, which can put stresses back on the beat.
        shifted = _thinned([new for old in ways for split in _splits(old, sixteenth) for new in _joins(split)])
        yield from ((_set_words(groups, words), abs(surplus) + 2) for groups in shifted)


def _groups(line: Line) -> Groups:
    return tuple(tuple(syllable.notes) for syllable in line.syllables)


def _seconds(song: Song, note: Note) -> float:
    return song.seconds(note.end) - song.seconds(note.onset)


def _shared(old: list[Syllable], new: list[Syllable]) -> int:
    """Count the syllables that both begin with."""
    return sum(takewhile(bool, (a.text.casefold() == b.text.casefold() for a, b in zip(old, new, strict=False))))


def _thinned(ways: list[Groups]) -> list[Groups]:
    unique = list(dict.fromkeys(ways))
    return unique[:: 1 + len(unique) // _MAX_REFITTINGS]


def _splits(groups: Groups, sixteenth: int, *, off_grid: bool = False) -> Iterator[Groups]:
    """Yield each way to cut a melisma or divide a note. One off the sixteenth grid needs `off_grid`."""
    for index, notes in enumerate(groups):
        parts, note = [(notes[:cut], notes[cut:]) for cut in range(1, len(notes))], notes[0]
        on_grid = note.onset % sixteenth == note.end % sixteenth == 0
        if len(notes) == 1 and note.duration >= 2 * sixteenth and (on_grid or off_grid):
            head = sixteenth * 2 ** ((note.duration // sixteenth - 1).bit_length() - 1)
            # The longer part comes first, but a line's last note stays the long one.
            head = note.duration // 2 if not on_grid else min(head, 4 * sixteenth) if index == len(groups) - 1 else head
            rest = replace(note, onset=note.onset + head, duration=note.duration - head)
            parts = [((replace(note, duration=head),), (rest,))]
        yield from ((*groups[:index], *pair, *groups[index + 1 :]) for pair in parts)


def _joins(groups: Groups) -> Iterator[Groups]:
    """Yield each way to join two groups into a short melisma or a tied note."""
    for index, ((*before, a), (b, *after)) in enumerate(pairwise(groups)):
        if a.end == b.onset and len(before) + len(after) < 2:
            middle = [replace(a, duration=b.end - a.onset)] if a.pitch == b.pitch else [a, b]
            yield (*groups[:index], (*before, *middle, *after), *groups[index + 2 :])


def _set_words(groups: Groups, words: Line) -> Line:
    """Put words on groups of notes. A rest that would split a word is sung through."""
    syllables = [replace(syllable, notes=[*notes]) for syllable, notes in zip(words.syllables, groups, strict=True)]
    for syllable, following in pairwise(syllables):
        if not syllable.word_end:
            last = syllable.notes[-1]
            syllable.notes[-1] = replace(last, duration=following.notes[0].onset - last.onset)
    return replace(words, syllables=syllables)
