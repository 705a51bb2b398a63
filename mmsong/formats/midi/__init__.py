"""Standard MIDI files, with their lyrics in any dialect."""

from mmsong.formats.midi.reader import read
from mmsong.formats.midi.writer import write

__all__ = ["read", "write"]
