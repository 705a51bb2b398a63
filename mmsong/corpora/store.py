"""Prepared data: one Parquet file a corpus, one row a song."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mmsong.corpora.base import SPLITS, Record
from mmsong.corpora.registry import NAMES
from mmsong.errors import MmsongError
from mmsong.files import data_home, expanded
from mmsong.languages.base import Prosody
from mmsong.song import Song
from mmsong.song.serial import from_dict, to_dict

FORMAT = 1
GROUP_ROWS = 64
"""Songs in a row group, which is as many as a reader holds at once."""

_FORMAT_KEY = b"mmsong.format"
_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("split", pa.string()),
        ("open", pa.bool_()),
        ("language", pa.string()),
        ("song", pa.string()),
        ("accompaniment", pa.string()),
        ("prosody", pa.string()),
    ],
    metadata={_FORMAT_KEY: str(FORMAT)},
)

Row = dict[str, Any]
Folder = str | os.PathLike[str] | None


def resolve(folder: Folder) -> Path:
    """Return the folder of prepared data: the one given, else `prepared` in the data home."""
    return data_home() / "prepared" if folder is None else expanded(folder)


def prepared(folder: Folder = None) -> list[str]:
    """List the corpora in a folder of prepared data, sorted. The list is empty if there is no such folder."""
    return sorted(path.stem for path in resolve(folder).glob("[!.]*.parquet"))


def load(
    folder: Folder = None,
    *,
    corpora: Iterable[str] | None = None,
    split: str | None = None,
    languages: Iterable[str | None] | None = None,
    open_only: bool = False,
    accompaniment: bool = True,
) -> Iterator[Record]:
    """Stream prepared songs, corpus by corpus, in a fixed order. A filter that is None keeps everything.

    A melody without words has the language None. With `accompaniment=False` the accompaniment is not
    even read from disk. A corpus that is missing is refused here, before the first song.
    """
    if split is not None and split not in SPLITS:
        raise MmsongError(f"the split is {split!r}. Choose one of {', '.join(SPLITS)}.")
    paths = _paths(folder, [corpora] if isinstance(corpora, str) else corpora)
    codes = None if languages is None else {languages} if isinstance(languages, str) else set(languages)
    columns = [name for name in _SCHEMA.names if accompaniment or name != "accompaniment"]
    return (
        _record(path.stem, row)
        for path in paths
        for row in read_rows(path, columns)
        if split in (None, row["split"]) and (codes is None or row["language"] in codes)
        if row["open"] or not open_only
    )


def _paths(folder: Folder, names: Iterable[str] | None) -> list[Path]:
    there, option = prepared(folder), "" if folder is None else f" -o {folder}"
    if names is None and not there:
        raise MmsongError(f"{resolve(folder)}: there is no prepared data. Run `mmsong data prepare all{option}`.")
    names = there if names is None else list(dict.fromkeys(names))
    if missing := [name for name in names if name not in there]:
        commands = dict.fromkeys(f"`mmsong data prepare {x if x in NAMES else 'FOLDER'}{option}`" for x in missing)
        raise MmsongError(
            f"{resolve(folder)}: not prepared: {', '.join(missing)} (it holds {', '.join(there) or 'nothing'}). "
            f"Run {', '.join(commands)}."
        )
    return [resolve(folder) / f"{name}.parquet" for name in names]


def read_rows(path: Path, columns: list[str] | None = None) -> Iterator[Row]:
    """Yield the rows of one file, reading a row group at a time."""
    try:
        with pq.ParquetFile(path) as file:
            version = (file.schema_arrow.metadata or {}).get(_FORMAT_KEY, b"").decode()
            if not version:
                raise MmsongError(f"{path}: this is not mmsong's prepared data. Move it out of the folder.")
            if version != str(FORMAT):
                raise MmsongError(
                    f"{path}: it is in format {version}, and this mmsong reads format {FORMAT}. "
                    "Upgrade mmsong, or run `mmsong data prepare --force` for it."
                )
            for group in range(file.num_row_groups):
                yield from file.read_row_group(group, columns, use_threads=False).to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise MmsongError(
            f"{path}: cannot be read ({str(error).strip()}). Run `mmsong data prepare --force` for it."
        ) from error


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    """Write rows as they come."""
    rows = iter(rows)
    with pq.ParquetWriter(path, _SCHEMA, compression="zstd", write_statistics=["split", "open", "language"]) as writer:
        while group := list(islice(rows, GROUP_ROWS)):
            writer.write_table(pa.Table.from_pylist(group, _SCHEMA))


def to_row(record: Record) -> Row:
    """Convert a record to a row. The corpus is not stored, as it is the file's name."""
    song = to_dict(record.song)
    tracks = song.pop("accompaniment", [])
    prosody = [[[x.stress, x.tone, x.pos, x.tag, x.rhyme] for x in line] for line in record.prosody]
    return {
        "id": record.id,
        "split": record.split,
        "open": record.open,
        "language": record.song.language,
        "song": _dump(song),
        "accompaniment": _dump(tracks),
        "prosody": _dump(prosody) if any(x != _BLANK for line in record.prosody for x in line) else None,
    }


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


_BLANK = Prosody()
_shared_prosody = lru_cache(maxsize=2**16)(Prosody)


def blank_prosody(song: Song) -> list[list[Prosody]]:
    """Return an empty `Prosody` for each syllable."""
    return [[_BLANK] * len(line.syllables) for line in song.lines]


def _record(corpus: str, row: Row) -> Record:
    song = from_dict({**json.loads(row["song"]), "accompaniment": json.loads(row.get("accompaniment", "[]"))})
    if row["prosody"] is None:
        prosody = blank_prosody(song)
    else:
        prosody = [[_shared_prosody(*values) for values in line] for line in json.loads(row["prosody"])]
    return Record(corpus, row["id"], row["split"], row["open"], song, prosody)
