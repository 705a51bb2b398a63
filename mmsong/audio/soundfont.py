"""Read a SoundFont far enough to change its samples, since the synthesiser takes `.sf2` and not the compressed `.sf3`.

An `.sf3` file is an `.sf2` whose samples are each an Ogg Vorbis stream. A sample's start and end then count bytes,
and its loop counts frames from its own start.
"""

import io
import struct
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise

import numpy as np
import soundfile

DRUM_BANK = 128

Preset = tuple[int, int]
"""A bank and a program."""

_SAMPLE = struct.Struct("<20sIIIIIBbHH")
_INSTRUMENT_ID, _SAMPLE_ID = 41, 53  # The generators that link a preset to an instrument, and that to a sample.
_VORBIS = 16
_GUARD = bytes(2 * 46)  # The format asks for 46 silent frames after each sample.
_TABLES = (b"phdr", b"pbag", b"pmod", b"pgen", b"inst", b"ibag", b"imod", b"igen", b"shdr")


class SoundFont:
    """A SoundFont's chunks. Data that is not one raises `ValueError`."""

    def __init__(self, data: bytes) -> None:
        if data[:4] != b"RIFF" or data[8:12] != b"sfbk":
            raise ValueError("it is not a SoundFont")
        self.data = data
        self.lists = {bytes(body[:4]): dict(_chunks(body[4:])) for _, body in _chunks(memoryview(data)[12:])}
        self.chunks = {name: body for chunks in self.lists.values() for name, body in chunks.items()}
        if any(name not in self.chunks for name in (b"ifil", b"smpl", *_TABLES)):
            raise ValueError("part of it is missing")

    def as_sf2(self, presets: Collection[Preset]) -> bytes:
        """Return the font as `.sf2`. Of a compressed font, only the samples of these presets are kept."""
        if self.chunks[b"ifil"][0] >= 3:
            return self.rewritten(presets, _decoded, compressed=False)
        if any(2 * end > len(self.chunks[b"smpl"]) for _, _, end, *_ in _SAMPLE.iter_unpack(self.chunks[b"shdr"])):
            raise ValueError("its samples are cut short")  # The synthesiser would abort on them.
        return self.data

    def rewritten(self, presets: Collection[Preset], convert: Callable[[bytes], bytes], *, compressed: bool) -> bytes:
        """Return a compressed font with the samples of some presets passed through `convert`, and the rest empty."""
        wanted, sounds, headers = self._samples(presets), bytearray(), bytearray()
        for index, fields in enumerate(_SAMPLE.iter_unpack(self.chunks[b"shdr"])):
            name, start, end, loop_start, loop_end, *pitch, kind = fields
            if kept := index in wanted and end > start:
                sound = convert(bytes(self.chunks[b"smpl"][start:end]))
            else:
                sound, loop_start, loop_end = b"" if compressed else _GUARD, 0, 8
            if compressed:
                places = [len(sounds), len(sounds) + len(sound), loop_start, loop_end]
            else:
                frames = len(sound) // 2
                places = [len(sounds) // 2 + min(x, frames) for x in (0, frames, loop_start, loop_end)]
            headers += _SAMPLE.pack(name, *places, *pitch, kind if compressed else kind & ~_VORBIS)
            sounds += sound + _GUARD * (kept and not compressed)
        sounds += bytes(len(sounds) % 2) if compressed else _GUARD
        new = {b"ifil": struct.pack("<HH", 2 + compressed, 1), b"smpl": bytes(sounds), b"shdr": bytes(headers)}
        lists = (
            kind + b"".join(_chunk(name, new.get(name) or bytes(body)) for name, body in chunks.items())
            for kind, chunks in self.lists.items()
        )
        return _chunk(b"RIFF", b"sfbk" + b"".join(_chunk(b"LIST", body) for body in lists))

    def _samples(self, presets: Collection[Preset]) -> set[int]:
        """Return the numbers of the samples that some presets play."""

        def linked(level: bytes, first: int, last: int, generator: int) -> set[int]:
            bags, generators = (np.frombuffer(self.chunks[level + x], "<u2").reshape(-1, 2) for x in (b"bag", b"gen"))
            rows = generators[bags[first, 0] : bags[last, 0]]
            return set(rows[rows[:, 0] == generator, 1].tolist())

        instruments: set[int] = set()
        for (program, bank, first), (*_, last) in pairwise(struct.iter_unpack("<20xHHH12x", self.chunks[b"phdr"])):
            instruments |= linked(b"p", first, last, _INSTRUMENT_ID) if (bank, program) in presets else set()
        zones = [first for (first,) in struct.iter_unpack("<20xH", self.chunks[b"inst"])]
        return {sample for index in instruments for sample in linked(b"i", zones[index], zones[index + 1], _SAMPLE_ID)}


def _chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        size = int.from_bytes(data[4:8], "little")
        if 8 + size > len(data):
            raise ValueError("it is cut short")
        yield bytes(data[:4]), data[8 : 8 + size]
        data = data[8 + size :]


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body


def _decoded(stream: bytes) -> bytes:
    samples, _ = soundfile.read(io.BytesIO(stream), dtype="float32")
    return bytes((samples.clip(-1, 1) * 32767).astype("<i2"))
