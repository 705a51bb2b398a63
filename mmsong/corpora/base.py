"""What a corpus module must provide, and what a prepared song looks like."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from mmsong.languages.base import Prosody
from mmsong.song import Song

SPLITS = ("train", "validation", "test")
"""The splits, ordered from the least held out to the most."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A finished song from a corpus.

    `id` is stable and unique within the corpus. `open` says whether this very song may train
    shipped weights; it counts only in an open corpus.
    """

    id: str
    song: Song
    open: bool = True


@dataclass(frozen=True, slots=True)
class Reject:
    """A file, or one song of a file that holds many, that cannot be used, and why."""

    id: str
    reason: str


@dataclass(frozen=True, slots=True)
class Corpus:
    """A public corpus: where it lives, on what terms, and how to read a plain clone of it.

    `files(root)` lists the files to read. `read(root, file)` gives a file's songs, or raises
    `MmsongError` with the reason why it cannot be used.

    Only the paths that match a pattern in `needs` are fetched. A corpus in several `repositories` lists their names
    under `url` and their commits. One without a `url` cannot be fetched, unless it ships with mmsong in `folder`.
    Without `trains_lyrics`, its words may condition a melody model but never teach a lyric model.
    """

    name: str
    description: str
    url: str
    commit: str
    credit: str
    licence: str
    copyright: str
    open: bool
    style: str
    files: Callable[[Path], Iterable[Path]]
    read: Callable[[Path, Path], Iterable[Entry | Reject]]
    trains_lyrics: bool = True
    repositories: tuple[tuple[str, str], ...] = ()
    folder: Path | None = None
    needs: tuple[str, ...] = ("*",)


def matching(*patterns: str) -> Callable[[Path], list[Path]]:
    """Return a `Corpus.files` that lists, in order, the paths that match some glob patterns."""
    return lambda root: sorted(path for pattern in patterns for path in root.glob(pattern))


@dataclass(frozen=True, slots=True)
class Record:
    """A prepared song. `split` is `train`, `validation` or `test`; `prosody` has a list for each line."""

    corpus: str
    id: str
    split: str
    open: bool
    song: Song
    prosody: list[list[Prosody]]

    @property
    def trains_lyrics(self) -> bool:
        """Whether a lyric model may learn from its words, whatever a recipe says."""
        from mmsong.corpora.registry import NAMES, get

        return self.corpus not in NAMES or get(self.corpus).trains_lyrics
