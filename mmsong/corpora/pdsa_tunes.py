"""Folk and early jazz tunes from The Public Domain Song Anthology, as two books of ABC without words.

A tune has two harmonisations. The traditional one is in plain chord symbols, and is kept. The editors' own is in
annotations such as `"^Dm7"`, which the ABC reader passes over.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry, Reject, matching
from mmsong.errors import MmsongError
from mmsong.formats import abc
from mmsong.formats.infer_missing import complete
from mmsong.formats.options import ReadOptions

_STYLES = {"beginner": "folk", "trad-jazz": "standard"}
_BOOKS = tuple(f"tunes/{name}.abc" for name in _STYLES)
"""The anthology's books. The repository's other tunes are not free."""


def _read(root: Path, file: Path) -> Iterator[Entry | Reject]:
    for text in re.split("^(?=X:)", file.read_text("utf-8"), flags=re.MULTILINE)[1:]:
        name = f"{file.stem}/{text.split()[0].removeprefix('X:')}"
        try:
            song = abc.read(_mended(text).encode(), ReadOptions("utf-8"))
            song.style = _STYLES[file.stem]
            yield Entry(name, complete(song))
        except MmsongError as error:
            yield Reject(name, str(error))


def _mended(text: str) -> str:
    """Turn section names into parts, and drop figured bass and the editors' notes, whose quotes may nest."""
    text = re.sub(r'"\^(Verse|Chorus|Refrain)"', r"[P:\1]", text).replace('743"', '7"')
    return re.sub(r'"[_^][^"|]* [^|]*[.!?”]"', "", text)


CORPUS = Corpus(
    name="pdsa-tunes",
    description="Folk and early jazz tunes with chords, without words",
    url="https://github.com/willieT97/William-troy-music",
    commit="0d82a90dbe3abb6f82cb63f6676913197f26f802",
    credit="The Public Domain Song Anthology (David Berger and Chuck Israels), from a third party's conversion",
    licence="CC0",
    copyright="public domain in the USA",
    open=True,
    style="folk",
    files=matching(*_BOOKS),
    read=_read,
    needs=_BOOKS,
)
