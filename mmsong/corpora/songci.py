"""Song-dynasty lyrics (ci), whose tunes are lost: JSON files of a thousand poems each."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from mmsong import languages
from mmsong.corpora.base import Corpus, Entry, Reject, matching
from mmsong.song import Line, Song
from mmsong.song.scripts import HAN

_CLEAN = re.compile(f"[{HAN}，。、]+")
_CLAUSE = re.compile(f"[{HAN}][{HAN}、]*[，。]?")


def _read(root: Path, file: Path) -> Iterator[Entry | Reject]:
    mandarin = languages.get("zh")
    for number, poem in enumerate(json.loads(file.read_bytes())):
        name, text = f"{file.stem.removeprefix('ci.song.')}/{number}", "".join(poem["paragraphs"])
        clauses = _CLAUSE.findall(text)
        if not _CLEAN.fullmatch(text):
            yield Reject(name, "it has lost or garbled characters, or an editor's note.")
        elif len(clauses) < 3:
            yield Reject(name, "it is a fragment of one or two lines.")
        else:
            lines = [Line(mandarin.split(clause)) for clause in clauses]
            yield Entry(name, Song(lines, "zh", title=poem["rhythmic"], metadata={"lyricist": poem["author"]}))


CORPUS = Corpus(
    name="songci",
    description="Song-dynasty lyrics, without melodies",
    url="https://github.com/chinese-poetry/chinese-poetry",
    commit="99ebbef7e1345c0985c44b9fd96a3f9e776f117b",
    credit="chinese-poetry, JackeyGao and contributors",
    licence="MIT",
    copyright="public domain",
    open=True,
    style="classical",
    files=matching("宋词/ci.song.*.json"),
    read=_read,
    needs=("宋词/ci.song.*",),
)
