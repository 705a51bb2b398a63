"""Soft Karaoke: a MIDI file whose words are text events, after `@` headers."""

from dataclasses import replace

from mmsong.formats import midi
from mmsong.formats.midi.writer import render
from mmsong.formats.options import ReadOptions
from mmsong.song import Song


def read(data: bytes, options: ReadOptions) -> Song:
    """Read a `.kar` file, as any MIDI file is read."""
    song = midi.read(data, options)
    song.source = song.source and replace(song.source, format="kar")
    return song


def write(song: Song) -> bytes:
    """Write a `.kar` file."""
    return render(song, "kar", own_spelling=song.source is not None and song.source.format == "kar")
