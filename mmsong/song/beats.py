"""Where a listener hears a syllable in the bar. The metrics, both decoders and the clashes all use this definition.

A syllable anticipates when it starts up to an eighth before a beat, and the next syllable of its line starts after that
beat. It is then heard on that beat. Onsets are first rounded to a sixteenth, so a tune played in by hand has beats too.
"""

from collections.abc import Sequence

from mmsong.song.song import Line, Song

BEAT, STRONG_BEAT = 3, 4
"""The least metrical weight of a beat, and of the downbeat or the middle of the bar."""


def rounded(song: Song, tick: int) -> int:
    """Return the nearest tick that is a whole number of sixteenths from the bar line."""
    sixteenth, position = song.ticks_per_quarter / 4, song.locate(tick)[1]
    return tick - position + round(round(position / sixteenth) * sixteenth)


def heard_ticks(song: Song, onsets: Sequence[int]) -> list[int]:
    """Return the tick at which each of a line's onsets is heard. `song` gives the metre and the ticks per quarter."""
    ticks, heard = [rounded(song, onset) for onset in onsets], []
    for index, tick in enumerate(ticks, 1):
        meter, position = song.locate(tick)
        wait = -position % meter.beat_ticks(song.ticks_per_quarter)
        held = index == len(ticks) or ticks[index] > tick + wait
        heard.append(tick + wait if held and 2 * wait <= song.ticks_per_quarter else tick)
    return heard


def heard_weights(song: Song, line: Line) -> list[int]:
    """Return the metrical weight, from 0 to 5, at which each syllable of a line is heard (see `Meter.strength`)."""
    return [song.strength(tick) for tick in heard_ticks(song, [x.notes[0].onset for x in line.syllables])]


def anticipations(song: Song, line: Line) -> list[bool]:
    """Say for each syllable of a line whether it anticipates a beat."""
    onsets = [syllable.notes[0].onset for syllable in line.syllables]
    return [heard > rounded(song, onset) for heard, onset in zip(heard_ticks(song, onsets), onsets, strict=True)]
