"""Play accompaniment tracks on a SoundFont, with RustySynth through the `midirenderer` package."""

import io
import os
import struct
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib.resources import files

import midirenderer
import mido
import numpy as np
import soundfile

from mmsong.audio.clock import seconds
from mmsong.audio.soundfont import DRUM_BANK, Preset, SoundFont
from mmsong.audio.speaker import Samples
from mmsong.errors import MmsongError
from mmsong.files import expanded
from mmsong.song import Note, Song

RATE = 48000
"""The synthesiser's samples a second."""

BUILT_IN = {
    0: range(0, 4),  # Piano.
    4: range(4, 6),  # Electric piano.
    7: range(6, 8),  # Clavinet.
    11: range(8, 16),  # Vibraphone.
    16: range(16, 19),  # Drawbar organ.
    20: range(19, 24),  # Reed organ.
    24: range(24, 25),  # Nylon guitar.
    25: range(25, 26),  # Steel guitar.
    27: range(26, 32),  # Electric guitar.
    32: range(32, 33),  # Double bass.
    33: range(33, 40),  # Electric bass.
    46: range(45, 48),  # Harp.
    48: (*range(40, 45), *range(48, 52), 55, 110),  # Strings.
    53: range(52, 55),  # Choir.
    56: (56, 59, 61, 62, 63),  # Trumpet.
    57: (57, 58, 60),  # Trombone.
    68: (68, 69, 109, 111),  # Oboe.
    71: (*range(64, 68), 70, 71),  # Clarinet.
    73: range(72, 80),  # Flute.
    80: range(80, 88),  # Synthesiser lead.
    89: range(88, 104),  # Pad.
    107: range(104, 109),  # Koto.
    115: range(112, 120),  # Woodblock.
}
"""The General MIDI programs that the built-in font has, and those that each plays. Sound effects are left silent."""

_DRUM_CHANNEL = 9
_CHANNELS = [channel for channel in range(16) if channel != _DRUM_CHANNEL]
_VOLUME = 75  # Of 127. The synthesiser's 16 bits must hold an orchestra's loudest chord.
_RING = 2.0  # Seconds for the last notes to die away.


def play(song: Song, soundfont: str | os.PathLike[str] | None = None) -> Samples:
    """Return the song's accompaniment in stereo, shaped (frames, 2). `soundfont` is an `.sf2` or `.sf3` file."""
    stand_ins = {program: own for own, programs in BUILT_IN.items() for program in programs}
    parts: dict[Preset, list[Note]] = defaultdict(list)
    for track in filter(lambda track: track.notes, song.accompaniment):
        if track.drums:
            parts[DRUM_BANK, 0] += track.notes
        elif soundfont or track.program in stand_ins:
            parts[0, track.program if soundfont else stand_ins[track.program]] += track.notes
    pitched = [preset for preset in parts if preset[0] != DRUM_BANK]
    length = song.seconds(song.end) + _RING
    total = np.zeros((round(length * RATE), 2), np.float32)
    source = expanded(soundfont) if soundfont else files(__package__) / "instruments.sf3"
    try:
        font = SoundFont(source.read_bytes()).as_sf2({(0, 0), *parts})  # The piano plays what a font lacks.
        for first in range(0, max(len(pitched), 1), len(_CHANNELS)):  # One pass has 15 channels, and the drums.
            channels = dict(zip(_CHANNELS, pitched[first:], strict=False))
            if not first and (DRUM_BANK, 0) in parts:
                channels[_DRUM_CHANNEL] = (DRUM_BANK, 0)
            score = _midi(song, {channel: (preset[1], parts[preset]) for channel, preset in channels.items()}, length)
            played, _ = soundfile.read(
                io.BytesIO(midirenderer.render_wave_from(font, score)), len(total), dtype="float32"
            )
            total[: len(played)] += played
    except OSError as error:
        raise MmsongError(f"{source}: the SoundFont cannot be read ({error.strerror}). Check the path.") from error
    except (ValueError, IndexError, RuntimeError, struct.error) as error:
        raise MmsongError(f"{source}: cannot be played ({error}). Give `soundfont=` an .sf2 or .sf3 file.") from error
    return total


def _midi(song: Song, channels: dict[int, tuple[int, Sequence[Note]]], length: float) -> bytes:
    """Return a MIDI file of each channel's program and notes, with a tick a millisecond."""
    track = mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=1_000_000)])
    events = []
    for channel, (program, notes) in channels.items():
        track.append(mido.Message("program_change", channel=channel, program=program))
        track.append(mido.Message("control_change", channel=channel, control=7, value=_VOLUME))
        times = np.rint(1000 * seconds(song, [(note.onset, note.end) for note in notes])).astype(int).tolist()
        for note, (start, end) in zip(notes, times, strict=True):
            events += [
                (start, max(note.velocity, 1), channel, note.pitch),
                (max(end, start + 1), 0, channel, note.pitch),
            ]
    now, down = 0, Counter[tuple[int, int]]()
    for time, velocity, channel, pitch in sorted(events):
        down[channel, pitch] += 1 if velocity else -1
        if velocity or not down[channel, pitch]:  # One release would end every note on that key.
            track.append(mido.Message("note_on", True, channel=channel, note=pitch, velocity=velocity, time=time - now))
            now = time
    track.append(mido.MetaMessage("end_of_track", time=round(1000 * length) - now))
    buffer = io.BytesIO()
    mido.MidiFile(tracks=[track], ticks_per_beat=1000).save(file=buffer)
    return buffer.getvalue()
