"""Files to songs and back. The extension picks the format.

A format's module has `read(data, options) -> Song` and `write(song) -> bytes`, or one of them, and is
imported when first used. A reader reports what the file says; `complete` then finds the rest. The audio formats
share one module, so that a song is synthesised once for all of them.
"""

import os
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TypedDict, Unpack

from mmsong.errors import MmsongError
from mmsong.files import check_writable, write_file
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
    **dict.fromkeys((".cho", ".chordpro", ".chopro"), "chordpro"),
}
READERS = {**_BOTH, ".abc": "abc", ".krn": "humdrum", ".hum": "humdrum"}
READERS |= dict.fromkeys((".srt", ".vtt", ".sbv", ".ass", ".crd"), "text")
AUDIO = (".wav", ".mp3", ".flac", ".ogg")
WRITERS = {**_BOTH, ".pdf": "pdf", ".png": "png", ".svg": "svg", ".ass": "ass", **dict.fromkeys(AUDIO, "sound")}
DIALECTS = {**dict.fromkeys((".mid", ".midi"), ("standard", "singer", "csl")), ".lrc": ("standard", "enhanced")}


class WriteOptions(TypedDict, total=False):
    """What a user may say about the files to be written. None is the same as leaving one out.

    `dialect` spells the lyrics of `.mid` or `.lrc`. `backing` replaces the accompaniment, in any format. `voice` and
    `soundfont` are for audio, as `mmsong.audio.render` describes.
    """

    dialect: str | None
    voice: str | None
    backing: str | None
    soundfont: str | os.PathLike[str] | None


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
    tune: int | None = None,
) -> Song:
    """Read a song, and find what the file does not say. See `ReadOptions` for the options."""
    from mmsong.formats.infer_missing import complete

    path = Path(path)
    options = ReadOptions(encoding, track, channel, verse, language, None if breaks is None else tuple(breaks), tune)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise MmsongError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    module = import_module(module_name(path, READERS))
    try:
        if len(data) > MAX_FILE_BYTES:
            raise MmsongError(f"it is larger than {MAX_FILE_BYTES // 2**20} MB, which is the limit. Give one song.")
        if tune not in (None, 1) and path.suffix.lower() != ".abc":
            raise MmsongError("only an ABC file holds several tunes. Leave `tune=` out.")
        if not data:
            raise MmsongError("the file is empty. Give one that holds words or music.")
        return complete(module.read(data, options), options, guess=path.suffix.lower() != ".json")
    except MmsongError as error:
        raise MmsongError(f"{path}: {error}") from error


def check_outputs(paths: Sequence[Path], **options: Unpack[WriteOptions]) -> None:
    """Refuse, before any work is done, an unknown extension or value, and an option that none of the files takes."""
    for path in paths:
        module_name(path, WRITERS)
    if unknown := sorted(options.keys() - WriteOptions.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    extensions, dialect = {path.suffix.lower() for path in paths}, options.get("dialect")
    dialects = dict.fromkeys(name for extension in sorted(extensions) for name in DIALECTS.get(extension, ()))
    if dialect is not None and not dialects:
        raise MmsongError("only .mid and .lrc files have dialects. Leave `dialect=` out, or write one of those.")
    for name in ("voice", "soundfont"):
        if options.get(name) is not None and extensions.isdisjoint(AUDIO):
            raise MmsongError(f"`{name}=` is only for audio. Leave it out, or write one of {' '.join(AUDIO)}.")
    if dialect is not None and dialect not in dialects:
        raise MmsongError(f"there is no dialect {dialect!r} for these files. Use one of {', '.join(dialects)}.")
    if any(options.get(name) is not None for name in ("voice", "backing", "soundfont")):
        from mmsong.audio import check_options

        check_options(options.get("voice"), options.get("backing"), options.get("soundfont"))


def render_all(song: Song, paths: Sequence[Path], **options: Unpack[WriteOptions]) -> Iterator[tuple[Path, bytes]]:
    """Yield each path with the song in its format. Each option goes to the files that take it."""
    path, sound = paths[0], None
    for unknown in paths:
        module_name(unknown, WRITERS)
    try:
        check_outputs(paths, **options)
        validate(song)
        dialect, backing = options.get("dialect"), options.get("backing")
        if backing is not None:
            from mmsong.arrange import add_backing

            song = add_backing(song, backing)
        for path in paths:
            module, extension = import_module(module_name(path, WRITERS)), path.suffix.lower()
            if extension in AUDIO:
                from mmsong import audio

                sound = sound or audio.render(
                    song,
                    voice=options.get("voice"),
                    backing="none" if backing == "none" else None,
                    soundfont=options.get("soundfont"),
                )
                yield path, module.encode(sound, extension, song)
            else:
                yield path, bytes(module.write(song, *[dialect] * (dialect in DIALECTS.get(extension, ()))))
    except MmsongError as error:
        raise MmsongError(f"{path}: {error}") from error


def render(song: Song, path: str | os.PathLike[str], **options: Unpack[WriteOptions]) -> bytes:
    """Return the bytes that `write` would put at `path`. See `WriteOptions` for the options."""
    return next(render_all(song, [Path(path)], **options))[1]


def write(song: Song, path: str | os.PathLike[str], *, force: bool = False, **options: Unpack[WriteOptions]) -> None:
    """Write a song whole or not at all. An existing file is replaced only with `force`."""
    check_writable(Path(path), force=force)
    write_file(Path(path), render(song, path, **options), force=force)
