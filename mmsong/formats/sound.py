"""Audio files, through libsndfile."""

import io
from typing import Any

import soundfile

from mmsong.audio import Sound

_CODECS: dict[str, dict[str, Any]] = {
    ".wav": {"format": "WAV", "subtype": "PCM_16"},
    ".flac": {"format": "FLAC", "subtype": "PCM_16"},
    ".mp3": {"format": "MP3", "bitrate_mode": "VARIABLE", "compression_level": 0.3},
    ".ogg": {"format": "OGG", "subtype": "VORBIS", "compression_level": 0.5},
}
_BLOCK = 2**15  # Frames. The Vorbis encoder puts all that it is given on the stack.


def encode(sound: Sound, extension: str) -> bytes:
    """Return a sound as the file that an extension such as `.mp3` names."""
    buffer = io.BytesIO()
    with soundfile.SoundFile(buffer, "w", sound.rate, sound.samples.ndim, **_CODECS[extension]) as file:
        for start in range(0, len(sound.samples), _BLOCK):
            block = sound.samples[start : start + _BLOCK]
            file.write(block / 2**15 if extension == ".mp3" else block)  # libsndfile garbles stereo integers in MP3.
    return buffer.getvalue()
