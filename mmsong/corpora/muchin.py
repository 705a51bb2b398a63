"""MuChin's Chinese pop lyrics: a file a song, with headers such as `(verse1)`."""

import re
from collections.abc import Iterator
from pathlib import Path

from mmsong import languages
from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.song import Line, Song

_HEADER = re.compile(r"\(([a-z-]+)\d*\)")
_SECTIONS = {"pre-chorus": "prechorus", "ending": "outro"}


def _read(root: Path, file: Path) -> Iterator[Entry]:
    mandarin, song = languages.get("zh"), Song(language="zh")
    opening, *rest = _HEADER.split(file.read_text("utf-8-sig"))
    for label, text in zip([None, *rest[::2]], [opening, *rest[1::2]], strict=True):
        section = label and _SECTIONS.get(label, label)
        lines = filter(None, map(mandarin.split, text.splitlines()))
        song.lines += [Line(syllables, section, number == 0) for number, syllables in enumerate(lines)]
    yield Entry(file.parent.name, song)


CORPUS = Corpus(
    name="muchin",
    description="Chinese pop lyrics with sections, without melodies",
    url="https://github.com/CarlWangChina/MuChin",
    commit="be09ac633cfc4792100e7c2d2c88fdbc71bf33cf",
    credit="MuChin, Zihao Wang and colleagues",
    licence="MIT",
    copyright="in copyright",
    open=True,
    style="pop",
    files=matching("dataset/bm-data/*/str_lyric"),
    read=_read,
)
