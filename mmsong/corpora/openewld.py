"""OpenEWLD: lead sheets of English-language standards and traditional songs, from Wikifonia."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.corpora.scores import finish
from mmsong.formats import mxl
from mmsong.formats.options import ReadOptions

_TRADITIONAL = ("[Traditional]", "[Traditional]-[Unknown]")


def _read(root: Path, file: Path) -> Iterator[Entry]:
    """Read a song, which is open if it dates from 1930 or before, or is traditional and has no named author."""
    authors, title = (unicodedata.normalize("NFC", name) for name in file.parts[-3:-1])
    song = mxl.read(file.read_bytes(), ReadOptions())
    song.title = title.replace("_", " ")
    if title in _years():
        song.metadata["year"] = _years()[title]
    yield Entry(f"{authors}/{title}", finish(song), open=title in _years() or authors in _TRADITIONAL)


@cache
def _years() -> dict[str, str]:
    rows = package_files("mmsong.corpora").joinpath("openewld_years.tsv").read_text("utf-8").splitlines()
    return dict(row.split("\t") for row in rows if not row.startswith("#"))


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
    files=matching("dataset/*/*/*.mxl"),
    read=_read,
)
