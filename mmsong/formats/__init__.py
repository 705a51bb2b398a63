"""Files to songs and back. The extension picks the format.

A format's module has `read(data, options) -> Song` and `write(song) -> bytes`, or one of them, and is
imported when first used. A reader reports what the file says; `complete` then finds the rest.
"""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from mmsong.errors import MmsongError
from mmsong.files import write_file
from mmsong.formats.options import ReadOptions
from mmsong.song import Song, validate
from mmsong.song.validation import MAX_FILE_BYTES

_BOTH = {
    ".mid": "midi",
    ".midi": "midi",
    ".kar": "kar",
    ".musicxml": "musicxml",
    ".xml": "musicxml",
    ".mxl": "mxl",
    ".ustx": "ustx",
    ".lrc": "lrc",
    ".txt": "text",
    ".json": "native",
}
READERS = {**_BOTH, ".abc": "abc", ".krn": "humdrum", ".hum": "humdrum"}
WRITERS = {**_BOTH, ".svg": "svg", ".wav": "wav"}


def module_name(path: Path, formats: dict[str, str]) -> str:
    """The module that serves a path, among `READERS` or `WRITERS`."""
    if path.suffix.lower() not in formats:
        raise MmsongError(f"{path}: the extension picks the format. Use one of {' '.join(formats)}.")
    return f"{__name__}.{formats[path.suffix.lower()]}"


def read(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    track: int | None = None,
    channel: int | None = None,
    verse: int | None = None,
    language: str | None = None,
    breaks: Sequence[int] | None = None,
) -> Song:
    """Read a song, and find what the file does not say. See `ReadOptions` for the options."""
    from mmsong.formats.infer_missing import complete

    path = Path(path)
    options = ReadOptions(encoding, track, channel, verse, language, None if breaks is None else tuple(breaks))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise MmsongError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    module = import_module(module_name(path, READERS))
    try:
        if len(data) > MAX_FILE_BYTES:
            raise MmsongError(f"it is larger than {MAX_FILE_BYTES // 2**20} MB, which is the limit. Give one song.")
        if not data:
            raise MmsongError("the file is empty. Give one that holds words or music.")
        return complete(module.read(data, options), options, guess=path.suffix.lower() != ".json")
    except MmsongError as error:
        raise MmsongError(f"{path}: {error}") from error


def render(song: Song, path: str | os.PathLike[str], *, dialect: str | None = None) -> bytes:
    """The bytes that `write` would put at `path`. `dialect` is the spelling of lyrics in a `.mid` file."""
    name = module_name(Path(path), WRITERS)
    try:
        validate(song)
        if dialect is None:
            return bytes(import_module(name).write(song))
        if not name.endswith(".midi"):
            raise MmsongError("only .mid files have dialects. Leave the dialect out.")
        return bytes(import_module(name).write(song, dialect))
    except MmsongError as error:
        raise MmsongError(f"{path}: {error}") from error


def write(song: Song, path: str | os.PathLike[str], *, dialect: str | None = None, force: bool = False) -> None:
    """Write a song whole or not at all. An existing file is replaced only with `force`."""
    write_file(Path(path), render(song, path, dialect=dialect), force=force)
