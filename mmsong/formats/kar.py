"""Soft Karaoke: a MIDI file whose words are text events, after `@` headers."""

from mmsong.formats.midi import read
from mmsong.formats.midi.writer import render
from mmsong.song import Song

__all__ = ["read", "write"]


def write(song: Song) -> bytes:
    """Write a `.kar` file."""
    return render(song, "kar")
