"""A user's own folder of songs, as a corpus."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from mmsong import formats
from mmsong.corpora.base import Corpus, Entry
from mmsong.corpora.registry import NAMES
from mmsong.errors import MmsongError
from mmsong.song import Song, Track


def folder_corpus(root: Path, language: str | None = None) -> Corpus:
    """Describe a folder as a corpus. It takes the folder's name, after `own-` if a public corpus has that name."""
    name = root.resolve().name.lstrip(".") or "own"
    name = f"own-{name}" if name.lower() in (*NAMES, "all") else name
    return Corpus(name, "your own songs", "", "", "", "", "", True, "", _files, partial(_read, language=language))


def _files(root: Path) -> list[Path]:
    """List the files at any depth, apart from hidden ones, manifests and prepared data."""
    return sorted(
        path
        for path in root.rglob("*")
        if not path.is_dir() and not path.name.lower().endswith((".csv", ".tsv", ".parquet", ".report.json"))
        if not any(part.startswith(".") or part == "__MACOSX" for part in path.relative_to(root).parts)
    )


def _read(root: Path, file: Path, language: str | None) -> Iterator[Entry]:
    """Read a file's song. Its id is its path inside the folder."""
    if file.suffix.lower() not in formats.READERS:
        raise MmsongError(f"it is not in a format that mmsong reads ({' '.join(formats.READERS)}).")
    if file.name.lower() in ("readme.txt", "license.txt", "licence.txt"):
        raise MmsongError("by its name it is not a song. Rename it if it is one.")
    song = formats.read(file, language=language)
    yield Entry(file.relative_to(root).as_posix(), song if song.end else _with_music(song, file))


def _with_music(words: Song, file: Path) -> Song:
    """Pair a lyric with the wordless MIDI file of the same name, if there is one, without aligning them."""
    for other in (path for path in map(file.with_suffix, (".mid", ".midi", ".MID", ".MIDI")) if path.is_file()):
        if not (music := formats.read(other)).has_words:
            tracks = [Track(music.notes, program=music.program, vocal=True), *music.accompaniment]
            return replace(music, lines=words.lines, language=words.language, accompaniment=tracks, source=None)
    return words
