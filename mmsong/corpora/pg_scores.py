"""Folk and nursery songs from six Project Gutenberg books, as MusicXML with piano."""

import re
from collections.abc import Iterator
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry
from mmsong.corpora.scores import finish
from mmsong.formats import musicxml, mxl
from mmsong.formats.options import ReadOptions

_BOOKS = {
    "The-Baby-s-Opera_25418": "ea0fe889d45029211d5d6d6f1b280e4766f54c80",
    "The-Baby-s-Bouquet--A-Fresh-Bunch-of-Rhymes-and-Tunes_25432": "1545bb416c8fc4ac5f41b9032a2a5b510a1e67b8",
    "Chansons-de-France-pour-les-petits-Francais-Accompagnements-de-JB-Weckerlin-Illustrations-de-__48878": (
        "6566213e0ab28fbe565d8e504d00c03c305b160d"
    ),
    "Little-Songs-of-Long-Ago-More-old-Nursery-Rhymes_55107": "f941351046d9a7c881e5a6d53276ebf52fe47f9e",
    "Songs-of-the-West-Folk-Songs-of-Devon-Cornwall-Collected-from-the-Mouths-of-the-People_56625": (
        "47e9588bd98e77893fa0f17ba31897455c2c9b66"
    ),
    "Our-Old-Nursery-Rhymes_61009": "71e059a02a6b04c567e3e93b38f0e47812c09de5",
}
_OFFENSIVE = ("56625/050gipsycountess_pt1", "56625/050gipsycountess_pt2", "25432/margerydaw")
"""Songs with a slur in their words, which are left out."""


def _id(file: Path) -> str:
    return f"{file.parts[-3].removesuffix('-h')}/{file.stem}"


def _files(root: Path) -> list[Path]:
    paths = root.glob("*/*-h/music/*")
    return sorted(path for path in paths if path.suffix in (".xml", ".mxl") and _id(path) not in _OFFENSIVE)


def _read(root: Path, file: Path) -> Iterator[Entry]:
    song = (mxl if file.suffix == ".mxl" else musicxml).read(file.read_bytes(), ReadOptions())
    if song.title:
        song.title = re.sub(r"^No\. *\d+\W*", "", " ".join(song.title.split())).strip('".')
    yield Entry(_id(file), finish(song))


CORPUS = Corpus(
    name="pg-scores",
    description="Folk and nursery songs with piano, mostly in English",
    url="https://github.com/GITenberg",
    commit=next(iter(_BOOKS.values())),
    credit="Six song books in Project Gutenberg, transcribed by its volunteers",
    licence="public domain in the USA",
    copyright="public domain",
    open=True,
    style="folk",
    files=_files,
    read=_read,
    needs=("*/music/*.xml", "*/music/*.mxl"),
    repositories=tuple(_BOOKS.items()),
)
