"""Fits a line's tune to more or fewer syllables, by splitting and joining the groups of notes that syllables own."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

from mmsong.errors import MmsongError
from mmsong.song.labels import wording
from mmsong.song.song import Line, Note, Song, Syllable

Groups = tuple[tuple[Note, ...], ...]
"""A line's notes, grouped by syllable."""

_MAX_REFITTINGS = 60


def underlay(song: Song, number: int, syllables: list[Syllable]) -> Song:
    """Return a copy of the song with these syllables, as `Language.split` makes them, in line `number` (from 1).

    Words that stay at either end of the line keep their notes, if the rest then has room. Fewer syllables share notes.
    More syllables take the notes of melismas, and then divide the longest notes, down to sixteenths.
    """
    if not 1 <= number <= len(song.lines):
        raise MmsongError(f"there is no line {number}. Give one from 1 to {len(song.lines)}.")
    if not syllables:
        raise MmsongError(f"line {number} would have nothing to sing. Give it a word or more.")
    song = song.copy()
    line = song.lines[number - 1]
    groups = _groups(line) if line.notes else ((),) * len(syllables)
    most = min(len(groups), len(syllables)) - 1
    head = min(most, _shared(line.syllables, syllables))
    tail = min(most - head, _shared(line.syllables[::-1], syllables[::-1]))
    stop = len(groups) - tail
    middle = _regroup(song, groups[head:stop], len(syllables) - head - tail)
    groups = _regroup(song, groups[:head] + middle + groups[stop:], len(syllables))
    if len(groups) < len(syllables):
        raise MmsongError(
            f"line {number} would have {len(syllables)} syllables, and its tune has room for {len(groups)}. "
            "Shorten it, or write a new melody for the whole lyric."
        )
    line.syllables = [replace(syllable, notes=[*notes]) for syllable, notes in zip(syllables, groups, strict=True)]
    return song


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


def _shared(old: list[Syllable], new: list[Syllable]) -> int:
    """Count the syllables that both begin with."""
    return sum(takewhile(bool, (a.text.casefold() == b.text.casefold() for a, b in zip(old, new, strict=False))))


def _regroup(song: Song, groups: Groups, count: int) -> Groups:
    """Make the best edit again and again, until there are `count` groups or no room for more."""

    def cost(groups: Groups) -> tuple[int, ...]:
        durations = [note.duration for notes in groups for note in notes]
        rests = sum(b.onset > a.end for notes in groups for a, b in pairwise(notes))
        return len(durations), rests, sum(x * x for x in durations), -sum(song.strength(x[0].onset) for x in groups)

    sixteenth = max(1, song.ticks_per_quarter // 4)
    for _ in range(abs(count - len(groups))):
        edits = _splits(groups, sixteenth, forced=True) if len(groups) < count else _joins(groups, forced=True)
        groups = min(edits, key=cost, default=groups)
    return groups


def _thinned(ways: list[Groups]) -> list[Groups]:
    unique = list(dict.fromkeys(ways))
    return unique[:: 1 + len(unique) // _MAX_REFITTINGS]


def _splits(groups: Groups, sixteenth: int, *, forced: bool = False) -> Iterator[Groups]:
    """Yield each way to cut a melisma or divide a note. Notes off the sixteenth grid are halved only if `forced`."""
    for index, notes in enumerate(groups):
        parts, note = [(notes[:cut], notes[cut:]) for cut in range(1, len(notes))], notes[0]
        on_grid = note.onset % sixteenth == note.end % sixteenth == 0
        if len(notes) == 1 and note.duration >= 2 * sixteenth and (on_grid or forced):
            head = sixteenth * 2 ** ((note.duration // sixteenth - 1).bit_length() - 1)
            # The longer part comes first, but a line's last note stays the long one.
            head = note.duration // 2 if not on_grid else min(head, 4 * sixteenth) if index == len(groups) - 1 else head
            rest = replace(note, onset=note.onset + head, duration=note.duration - head)
            parts = [((replace(note, duration=head),), (rest,))]
        yield from ((*groups[:index], *pair, *groups[index + 1 :]) for pair in parts)


def _joins(groups: Groups, *, forced: bool = False) -> Iterator[Groups]:
    """Yield each way to join two groups into a short melisma or a tied note; if `forced`, into any melisma."""
    for index, ((*before, a), (b, *after)) in enumerate(pairwise(groups)):
        if forced or (a.end == b.onset and len(before) + len(after) < 2):
            middle = [replace(a, duration=b.end - a.onset)] if a.pitch == b.pitch and not forced else [a, b]
            yield (*groups[:index], (*before, *middle, *after), *groups[index + 2 :])


def _set_words(groups: Groups, words: Line) -> Line:
    """Put words on groups of notes. A rest that would split a word is sung through."""
    syllables = [replace(syllable, notes=[*notes]) for syllable, notes in zip(words.syllables, groups, strict=True)]
    for syllable, following in pairwise(syllables):
        if not syllable.word_end:
            last = syllable.notes[-1]
            syllable.notes[-1] = replace(last, duration=following.notes[0].onset - last.onset)
    return replace(words, syllables=syllables)
