"""Reading one file of a corpus into rows. This is the work that runs in parallel."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from logging.handlers import BufferingHandler
from pathlib import Path

from mmsong import languages
from mmsong.corpora.base import Corpus, Entry, Record, Reject
from mmsong.corpora.dedup import Fingerprint, fingerprint
from mmsong.corpora.manifest import Labels, apply_labels
from mmsong.corpora.store import Row, blank_prosody, to_row
from mmsong.errors import MmsongError
from mmsong.song import validate


@dataclass(frozen=True, slots=True)
class Ready:
    """A row that lacks only its split, with the facts that splitting and the report need."""

    row: Row
    fingerprint: Fingerprint
    notes: int
    meter: str


@dataclass(slots=True)
class Outcome:
    """The songs, rejects and warnings from one file."""

    name: str
    songs: list[Ready] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_file(corpus: Corpus, root: Path, file: Path, labels: Labels | None = None) -> Outcome:
    """Read a file's songs. Any error becomes a reject, so that one file cannot end a long run."""
    outcome = Outcome(file.relative_to(root).as_posix().encode(errors="backslashreplace").decode())
    with _warnings() as records:
        try:
            if outcome.name != file.relative_to(root).as_posix():
                raise MmsongError("its name is not valid text. Rename it.")
            for entry in corpus.read(root, file):
                if isinstance(entry, Reject):
                    outcome.rejects.append(entry)
                else:
                    outcome.songs.append(_finish(corpus, entry, labels or Labels()))
        except MmsongError as error:
            outcome.rejects.append(Reject(outcome.name, str(error).removeprefix(f"{file}: ")))
        except Exception as error:
            outcome.rejects.append(Reject(outcome.name, f"reading it failed ({type(error).__name__}: {error})."))
        outcome.notices = list(dict.fromkeys(record.getMessage() for record in records))
    return outcome


def _finish(corpus: Corpus, entry: Entry, labels: Labels) -> Ready:
    song = apply_labels(replace(entry.song, style=entry.song.style or corpus.style or None), labels)
    validate(song)
    if not song.lines:
        raise MmsongError("it has neither words nor a melody.")
    prosody = languages.analyse(song) if song.has_melody and song.has_words else blank_prosody(song)
    row = to_row(Record(corpus.name, entry.id, "", corpus.open and entry.open, song, prosody))
    meter = song.meters[0].name if song.meters else "unknown" if song.has_melody else "no melody"
    return Ready(row, fingerprint(song), len(song.notes), meter)


@contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    """Keep readers' warnings for the report, where they stand beside the file's name."""
    logger, handler = logging.getLogger("mmsong"), BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    before = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [handler], False
    try:
        yield handler.buffer
    finally:
        logger.handlers, logger.propagate = before
