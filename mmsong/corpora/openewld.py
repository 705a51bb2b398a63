"""OpenEWLD: lead sheets of English-language standards and traditional songs, from Wikifonia."""

import logging
import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from mmsong.corpora.base import Corpus, Entry
from mmsong.corpora.scores import finish
from mmsong.formats import mxl
from mmsong.formats.options import ReadOptions

logger = logging.getLogger(__name__)

_DATABASE = "OpenEWLD.db"
_LAST_OPEN_YEAR = 1930
_TRADITIONAL = ("[Traditional]", "[Traditional]-[Unknown]")


def _files(root: Path) -> list[Path]:
    if not _years(root.absolute()):
        logger.warning("This copy lacks %s, which dates the songs. Only the traditional ones are open.", _DATABASE)
    return sorted(root.glob("dataset/*/*/*.mxl"))


def _read(root: Path, file: Path) -> Iterator[Entry]:
    """Read a song, which is open if it dates from 1930 or before, or is traditional and has no named author."""
    name = _id(unquote(file.as_posix()))
    (authors, title), year = name.split("/"), _years(root.absolute()).get(name)
    song = mxl.read(file.read_bytes(), ReadOptions())
    song.title = title.replace("_", " ")
    if year:
        song.metadata["year"] = str(year)
    # An adaptation of a traditional song bears the date of its source.
    early = year is not None and year <= _LAST_OPEN_YEAR and _TRADITIONAL[0] not in authors
    yield Entry(name, finish(song), open=early or authors in _TRADITIONAL)


def _id(path: str) -> str:
    return unicodedata.normalize("NFC", "/".join(PurePosixPath(path).parts[-3:-1]))


@lru_cache(maxsize=1)
def _years(root: Path) -> dict[str, int]:
    """Read each song's year of first performance from the corpus's database, or from a table of its two columns.

    The years are under CC BY-NC, so mmsong holds no copy of them.
    """
    rows = []
    if (root / _DATABASE).exists():
        with closing(sqlite3.connect(f"{(root / _DATABASE).as_uri()}?immutable=1", uri=True)) as database:
            rows = database.execute("SELECT path_leadsheet, first_performance_date FROM works").fetchall()
    elif (root / "DATES.tsv").exists():
        rows = [row.split("\t")[:2] for row in (root / "DATES.tsv").read_text("utf-8").splitlines()]
    return {_id(path): int(year[0]) for path, date in rows if (year := re.search(r"[12]\d{3}", str(date)))}


CORPUS = Corpus(
    name="openewld",
    description="Lead sheets of standards and traditional songs, mostly in English",
    url="https://github.com/00sapo/OpenEWLD",
    commit="ec03cbd809ca5296ee708591b970d0423dcbe31c",
    credit="OpenEWLD (Simonetta, Carnovalini, Orio and Rodà, 2018)",
    licence="MIT",
    copyright="partly in copyright; only traditional songs and those from 1930 or before are open",
    open=True,
    style="standard",
    files=_files,
    read=_read,
    needs=("*.mxl", _DATABASE),
)
