"""Audio files, through libsndfile."""

import io
from typing import Any

import soundfile

from mmsong.audio import Sound
from mmsong.formats.credits import labelled_credits
from mmsong.song import Song

_CODECS: dict[str, dict[str, Any]] = {
    ".wav": {"format": "WAV", "subtype": "PCM_16"},
    ".flac": {"format": "FLAC", "subtype": "PCM_16"},
    ".mp3": {"format": "MP3", "bitrate_mode": "VARIABLE", "compression_level": 0.3},
    ".ogg": {"format": "OGG", "subtype": "VORBIS", "compression_level": 0.5},
}
_BLOCK = 2**15  # Frames. The Vorbis encoder puts all that it is given on the stack.
_LONGEST_TAG = 400  # Characters. libsndfile keeps a whole header in a small buffer.
_ID3_FRAMES = {"Title": b"TIT2", "Artist": b"TPE1", "Words": b"TEXT", "Music": b"TCOM", "Copyright": b"TCOP"}


def encode(sound: Sound, extension: str, song: Song | None = None) -> bytes:
    """Return a sound as the file that an extension such as `.mp3` names, tagged with a song's title and credits."""
    buffer, credits = io.BytesIO(), labelled_credits(song.metadata) if song else {}
    comment = "; ".join(f"{label}: {text}" for label, text in credits.items())
    credits |= {"Title": song.title} if song and song.title else {}
    with soundfile.SoundFile(buffer, "w", sound.rate, sound.samples.ndim, **_CODECS[extension]) as file:
        for name in ("Title", "Artist", "Copyright", "Comment") if extension != ".mp3" else ():
            if text := credits.get(name, comment * (name == "Comment")):  # It has no tag for authors.
                setattr(file, name.lower(), text[:_LONGEST_TAG])
        for start in range(0, len(sound.samples), _BLOCK):
            block = sound.samples[start : start + _BLOCK]
            file.write(block / 2**15 if extension == ".mp3" else block)  # libsndfile garbles stereo integers in MP3.
    return _id3(credits) * (extension == ".mp3") + buffer.getvalue()


def _id3(credits: dict[str, str]) -> bytes:
    """Return an ID3v2.4 tag in UTF-8. The one that libsndfile writes garbles any letter outside ASCII."""

    def size(data: bytes) -> bytes:
        return bytes(len(data) >> shift & 0x7F for shift in (21, 14, 7, 0))

    credits = dict.fromkeys(("Words", "Music"), credits.get("Words and music", "")) | credits
    texts = {name: b"\3" + credits[label].encode() for label, name in _ID3_FRAMES.items() if credits.get(label)}
    frames = b"".join(name + size(text) + b"\0\0" + text for name, text in texts.items())
    return b"ID3\4\0\0" + size(frames) + frames if frames else b""
