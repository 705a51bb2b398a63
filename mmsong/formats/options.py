"""What a user may tell a reader."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Overrides for what a reader would otherwise find by itself. Every number counts from 1.

    `track` is a MIDI or USTX track, a MusicXML part, an ABC voice or a Humdrum spine. `verse` keeps one
    of several stacked verses. `breaks` puts line ends after those notes of the melody. `tune` picks a tune
    of an ABC book.
    """

    encoding: str | None = None
    track: int | None = None
    channel: int | None = None
    verse: int | None = None
    language: str | None = None
    breaks: tuple[int, ...] | None = None
    tune: int | None = None
