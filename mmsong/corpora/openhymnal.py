"""The Open Hymnal: English hymns in ABC. Its `w:` lines follow the staves, so the lyric's lines are inferred."""

import re
from collections.abc import Iterator
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.errors import MmsongError
from mmsong.formats import abc
from mmsong.formats.charset import decode
from mmsong.formats.infer_missing import complete
from mmsong.formats.options import ReadOptions
from mmsong.formats.score import perform


def _read(root: Path, file: Path) -> Iterator[Entry]:
    """Read the hymn with the verses under its notes. Verses printed below the score are left out."""
    data = file.read_bytes()
    is_utf8 = data.decode(errors="ignore").encode() == data
    tune = abc.parse(decode(data, "utf-8" if is_utf8 else "cp1252"))  # A lone accent is too little to detect from.
    song = perform(tune.score(None), ReadOptions(), quiet=True).song
    if not song.has_words:
        raise MmsongError("it has no words under its notes.")
    credits = tune.text.get("C", [])
    song.language = "en"
    song.metadata = {"credits": " ".join(credits)}
    if name := file.stem.partition("-")[2]:
        song.metadata["tune"] = name.split("-")[0].replace("_", " ")
    yield Entry(file.stem, complete(song), _is_open(credits))


def _is_open(credits: list[str]) -> bool:
    """Tell whether there is a copyright line, and every such line puts the whole hymn in the public domain."""
    claims = [line for line in credits if "copyright" in line.lower()]
    return bool(claims) and all(re.match(r"copyright: *public domain\.", line, re.IGNORECASE) for line in claims)


CORPUS = Corpus(
    name="openhymnal",
    description="English hymns in four parts, with their verses under the notes",
    url="https://github.com/mzealey/openhymnal",
    commit="d35811b2d5c9b0bbc5887d60a2936454815416e8",
    credit="The Open Hymnal Project, Brian J. Dumont",
    licence="public domain where a file says so",
    copyright="public domain; hymns whose files state other terms are closed",
    open=True,
    style="hymn",
    files=matching("Choir/*/*.abc", "Complete/*/*.abc"),
    read=_read,
)
