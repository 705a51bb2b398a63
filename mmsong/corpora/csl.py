"""The CSL-L2M authors' sample songs: `NAME.mid`, and `NAME.json` with its `key`, `emotion` and `structure`."""

import json
from collections.abc import Iterator
from pathlib import Path

from mmsong import formats
from mmsong.corpora.base import Corpus, Entry, matching
from mmsong.corpora.manifest import Labels, apply_labels
from mmsong.errors import MmsongError
from mmsong.song import Key


def _read(root: Path, file: Path) -> Iterator[Entry]:
    side = file.with_suffix(".json")
    try:
        given = json.loads(side.read_bytes())
        sections = tuple(name.lower().replace("insertion", "prechorus") for name in given["structure"])
        labels = Labels(Key.parse(given["key"]), given["emotion"].lower(), sections)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise MmsongError(f"it needs {side.name} beside it, with key, emotion and structure.") from error
    yield Entry(file.stem, apply_labels(formats.read(file, language="zh"), labels))


CORPUS = Corpus(
    name="csl",
    description="Mandarin pop samples of the CSL-L2M paper",
    url="",
    commit="",
    credit="CSL-L2M, Chai and Wang (AAAI 2025)",
    licence="none stated",
    copyright="in copyright",
    open=False,
    style="pop",
    files=matching("*.mid"),
    read=_read,
)
