"""mmsong's own songbook: model-written lyrics with topics, styles and sections, and no tunes.

A file holds many songs, with a blank line after each. A song opens with `about:` and `style:` rows.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from mmsong import languages
from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.formats.text import section_label
from mmsong.song import Line, Song

_PACKAGE = Path(__file__).parent.parent
FOLDER = _PACKAGE / "songbook" if (_PACKAGE / "songbook").is_dir() else _PACKAGE.parent / "songbook"
"""A wheel has the songbook inside the package, and a clone has it beside the package."""


def _read(root: Path, file: Path) -> Iterator[Entry]:
    language = languages.get(file.parent.name)
    for number, text in enumerate(re.split(r"\n\s*\n", file.read_text("utf-8").strip()), 1):
        about, style, *rows = text.splitlines()
        song = Song(language=language.code, style=style.removeprefix("style:").strip())
        song.metadata["topic"] = about.removeprefix("about:").strip()
        section, opens = None, True
        for row in rows:
            if row.startswith("["):
                section, opens = section_label(row), True
            else:
                song.lines.append(Line(language.split(row), section, opens))
                opens = False
        yield Entry(f"{file.parent.name}/{file.stem}/{number}", song)


CORPUS = Corpus(
    name="songbook",
    description="Model-written lyrics in English, Mandarin, German and Spanish, with topics, without melodies",
    url="",
    commit="",
    credit="The mmsong songbook (model-written)",
    licence="CC0",
    copyright="written for mmsong",
    open=True,
    style="pop",
    files=matching("*/*.txt"),
    read=_read,
    folder=FOLDER,
)
