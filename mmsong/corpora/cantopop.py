"""A Corpus of Cantonese Popular Music: Humdrum melodies with phrases, sections and each syllable's Jyutping."""

from collections.abc import Iterator
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.formats import humdrum
from mmsong.formats.infer_missing import complete
from mmsong.formats.options import ReadOptions


def _read(root: Path, file: Path) -> Iterator[Entry]:
    """Read the song, with a line for each phrase."""
    song = humdrum.read(file.read_bytes(), ReadOptions())
    song.language = "yue"
    yield Entry(file.stem, complete(song))


CORPUS = Corpus(
    name="cantopop",
    description="Cantonese pop songs of 2000 to 2020, with phrases, sections and Jyutping",
    url="https://github.com/jasonleeubc/Cantopop-corpus",
    commit="9e573f58cfd9e58ad127696dab84fb3568035658",
    credit="A Corpus of Cantonese Popular Music, 2000–2020 (github.com/jasonleeubc)",
    licence="CC BY 4.0",
    copyright="in copyright",
    open=True,
    style="pop",
    files=matching("Humdrum-files/*.krn"),
    read=_read,
)
