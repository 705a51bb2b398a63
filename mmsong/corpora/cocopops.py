"""CoCoPops' Billboard songs. Its `**phrase` spine marks chord-chart lines, so the lyric's lines are inferred."""

import re
from collections.abc import Iterator
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.errors import MmsongError
from mmsong.formats import humdrum
from mmsong.formats.infer_missing import complete
from mmsong.formats.options import ReadOptions


def _read(root: Path, file: Path) -> Iterator[Entry]:
    """Read the lead vocal and the chords. Other singers become accompaniment."""
    song = humdrum.read(file.read_bytes(), ReadOptions())
    if not song.has_words:
        raise MmsongError("its melody has no words.")
    for syllable in song.syllables:
        syllable.text = re.sub(r"(?<=[?!])\.$", "", syllable.text)
    song.language = "en"
    yield Entry(file.name.removesuffix(".hum").removesuffix(".varms"), complete(song), open=False)


CORPUS = Corpus(
    name="cocopops",
    description="English pop songs from the Billboard charts, with chords and sections",
    url="https://github.com/Computational-Cognitive-Musicology-Lab/CoCoPops",
    commit="6b04f4f99477dd97b6e98abd86a2448a481ddf7b",
    credit="The Coordinated Corpus of Popular Music, Computational and Cognitive Musicology Lab",
    licence="none stated",
    copyright="in copyright",
    open=False,
    style="pop",
    files=matching("Billboard/Data/*.hum"),
    read=_read,
    needs=("Billboard/Data/*",),
)
