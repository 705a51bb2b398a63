"""Make mmsong/audio/instruments.sf3 from the MIT-licensed FluidR3Mono_GM.sf3, version 2.315.

    python tools/make_soundfont.py FluidR3Mono_GM.sf3

Debian has that file in its package fluidr3mono-gm-soundfont. The result keeps the font's licence text and every
preset's settings, but only the samples of the built-in programs and the standard drum kit, compressed harder.
"""

import io
import sys
from pathlib import Path

import soundfile

from mmsong.audio.instruments import BUILT_IN
from mmsong.audio.soundfont import DRUM_BANK, SoundFont


def recompress(stream: bytes) -> bytes:
    samples, rate = soundfile.read(io.BytesIO(stream))
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, format="OGG", compression_level=0.7)
    return min(stream, buffer.getvalue(), key=len)


if __name__ == "__main__":
    presets = {(DRUM_BANK, 0), *((0, program) for program in BUILT_IN)}
    font = SoundFont(Path(sys.argv[1]).read_bytes()).rewritten(presets, recompress, compressed=True)
    (Path(__file__).parents[1] / "mmsong" / "audio" / "instruments.sf3").write_bytes(font)
