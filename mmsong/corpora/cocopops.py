"""CoCoPops' Billboard songs. Its `**phrase` spine marks the lines of a chord chart, so the lyric's are guessed."""

import re
from collections.abc import Iterator
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry
from mmsong.errors import MmsongError
from mmsong.formats import humdrum
from mmsong.formats.infer_missing import complete
from mmsong.formats.options import ReadOptions


def files(root: Path) -> list[Path]:
    """The songs that have a melody; those with chords alone end in `.harm`."""
    return sorted(root.glob("Billboard/Data/*.hum"))


def read(root: Path, file: Path) -> Iterator[Entry]:
    """The lead vocal, with the chords. Other singers are accompaniment."""
    song = humdrum.read(file.read_bytes(), ReadOptions())
    if not song.has_words:
        raise MmsongError("its melody has no words.")
    for syllable in song.syllables:
        syllable.text = re.sub(r"(?<=[?!])\.$", "", syllable.text)
    song.language, song.style = "en", "pop"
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
    files=files,
    read=read,
)
