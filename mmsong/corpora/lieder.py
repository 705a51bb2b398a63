"""OpenScore Lieder: nineteenth-century songs for voice and piano, mostly in German, English and French."""

from collections.abc import Iterator
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.corpora.scores import finish
from mmsong.formats import mxl
from mmsong.formats.options import ReadOptions


def _read(root: Path, file: Path) -> Iterator[Entry]:
    """Read a song in French if one row of its words is French, else in the language of its first row.

    Some editions print a translation above the French, and no French song may pass for another language.
    """
    song = mxl.read(file.read_bytes(), ReadOptions(language="fr"))
    song.title = song.title or file.parent.name.replace("_", " ")
    yield Entry(file.stem, finish(song))


CORPUS = Corpus(
    name="lieder",
    description="Art songs for voice and piano, in German, English and French",
    url="https://github.com/OpenScore/Lieder",
    commit="bca122458de6da362abe62dd6aec62e25d7759b1",
    credit="OpenScore Lieder (Gotham and Jonas, 2022), transcribed by its contributors",
    licence="CC0-1.0",
    copyright="public domain",
    open=True,
    style="art",
    files=matching("scores/**/*.mxl"),
    read=_read,
)
