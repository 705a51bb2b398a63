"""What the page may send."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from mmsong import formats
from mmsong.errors import MmsongError
from mmsong.song import Song, validate
from mmsong.song.serial import from_dict
from mmsong.song.validation import check_limit

MAX_LINES = 400

Setting = Annotated[str | None, Field(max_length=300)]
LineText = Annotated[str, Field(max_length=1000)]


def song_of(data: dict[str, Any]) -> Song:
    """Return the song of some native JSON, checked."""
    song = from_dict(data)
    validate(song)
    check_limit(len(song.lines), MAX_LINES, "lines")
    return song


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Lyric(_Request):
    """Text as it was typed."""

    text: str = Field(max_length=50_000)
    language: Setting = None


class File(_Request):
    """A file's bytes, and how to read them. Its name picks the format, and is never used as a path."""

    name: str = Field(max_length=300)
    data: Base64Bytes
    track: int | None = Field(None, ge=1)
    channel: int | None = Field(None, ge=1, le=16)
    encoding: Setting = None
    language: Setting = None

    def read(self) -> Song:
        """Return the song in it."""
        formats.module_name(Path(self.name), formats.READERS)
        with TemporaryDirectory() as folder:
            path = Path(folder, f"song{Path(self.name).suffix}")
            path.write_bytes(self.data)
            try:
                return formats.read(path, **self.model_dump(exclude={"name", "data"}))
            except MmsongError as error:
                raise MmsongError(f"{self.name}: {error.__cause__}") from error


class AboutSong(_Request):
    """A request with a song in the native JSON format."""

    song: dict[str, Any]

    def read(self) -> Song:
        """Return the song, checked."""
        return song_of(self.song)


class Engraving(AboutSong):
    """The score, this many pixels wide."""

    width: int = Field(ge=300, le=3000)


class Words(AboutSong):
    """Other words for a line, from 1."""

    line: int
    text: LineText
    language: Setting = None


class NoteChange(AboutSong):
    """Another pitch or length for a note, from 0."""

    note: int
    steps: int = 0
    semitones: int = 0
    sixteenths: int = 0


class Chords(AboutSong):
    """Other chords for the whole song, or for the bar of a note."""

    text: LineText
    note: int | None = None


class Transposition(AboutSong):
    """The song in another key."""

    semitones: int


class Download(AboutSong):
    """The song as a file. With `origin`, its changes go into an otherwise untouched copy of that file."""

    extension: str = Field(max_length=10)
    dialect: Setting = None
    voice: Setting = None
    backing: Setting = None
    origin: File | None = None


class Mark(_Request):
    """What the user wants of one line."""

    keep: bool = False
    height: Setting = None
    pace: Setting = None


class MelodySettings(_Request):
    """The keys of a `Plan` that the page has settings for."""

    key: Setting = None
    meter: Setting = None
    tempo: Setting = None
    range: Setting = None
    emotion: Setting = None
    chords: Setting = None
    style: Setting = None


class WordSettings(_Request):
    """The keywords of `LyricWriter.write` that the page has settings for."""

    about: Setting = None
    start: Setting = None
    rhyme: Setting = None
    style: Setting = None


class Order(AboutSong):
    """Takes to write from a song, which has a mark for each line.

    `typed` has words that are not on their notes yet, by line from 1. `fit` puts those on the tune, or else the words
    of the song `draft`. `continue` carries the tune on through that draft. `song` starts from the topic alone.
    """

    write: Literal["melody", "words", "fit", "continue", "song"]
    song: dict[str, Any] = {}
    marks: list[Mark] = []
    typed: dict[int, LineText] = {}
    draft: dict[str, Any] | None = None
    language: Setting = None
    melody: MelodySettings = MelodySettings()
    words: WordSettings = WordSettings()
    takes: int = Field(1, ge=1, le=4)
    seed: int | None = Field(None, ge=0, le=10**15)

    def free_lines(self, song: Song) -> list[int] | None:
        """Return the lines to write, from 1, or None if none is kept."""
        if len(self.marks) != len(song.lines):
            raise MmsongError(f"there are {len(self.marks)} marks for {len(song.lines)} lines. Reload the page.")
        free = [number for number, mark in enumerate(self.marks, 1) if not mark.keep]
        if not free:
            raise MmsongError("every line is kept, so there is nothing to write. Let go of a line or more.")
        return free if len(free) < len(song.lines) else None
