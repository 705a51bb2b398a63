"""PJS: a hundred short Japanese songs in kana, composed to cover the language's phonemes."""

import re
from collections.abc import Iterator
from pathlib import Path

from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.corpora.scores import finish
from mmsong.formats import musicxml
from mmsong.formats.options import ReadOptions
from mmsong.song import Key


def _read(root: Path, file: Path) -> Iterator[Entry]:
    """Read a song in the key that the composer's text file beside it names."""
    song = musicxml.read(file.read_bytes(), ReadOptions())
    song.language, notes = "ja", file.with_suffix(".txt")
    if notes.exists() and (key := re.search(rb"key: ?([A-G][#b]? ?(?:maj|min))", notes.read_bytes())):
        song.keys = [Key.parse(key[1].decode())]
        song.guessed.discard("mode")
    yield Entry(file.stem, finish(song))


CORPUS = Corpus(
    name="pjs",
    description="Short Japanese songs in kana",
    url="https://github.com/justln1113/TEST",
    commit="82321a6a51573a5bf0542ed16e99546686a193b7",
    credit="PJS corpus 1.1 (Junya Koguchi and Shinnosuke Takamichi, 2020), from a third party's copy",
    licence="CC-BY-SA-4.0",
    copyright="original songs, under the same licence",
    open=True,
    style="pop",
    files=matching("**/pjs*/pjs*.musicxml"),
    read=_read,
    needs=("*.musicxml", "*.txt"),
)
