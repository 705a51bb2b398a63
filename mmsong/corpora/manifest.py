"""A user's own labels for their songs: a CSV file with a row a song."""

import csv
import io
import logging
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from mmsong.errors import MmsongError
from mmsong.formats.charset import decode
from mmsong.formats.text import section_label
from mmsong.song import Key, Song

logger = logging.getLogger(__name__)

_COLUMNS = {
    **{name: name for name in ("file", "key", "emotion", "sections", "style", "split")},
    **{"filename": "file", "path": "file", "section": "sections"},
}
_EMOTIONS = {name: name for name in ("positive", "neutral", "negative")}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_BLANKS = ("-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none")


@dataclass(frozen=True, slots=True)
class Labels:
    """What a manifest says of one song. `sections` has a label for each section, or for each line."""

    key: Key | None = None
    emotion: str | None = None
    sections: tuple[str, ...] = ()
    style: str | None = None
    split: str | None = None


def apply_labels(song: Song, labels: Labels) -> Song:
    """Return a copy of the song with the given labels. A key replaces all of the song's keys."""
    song = replace(song.copy(), emotion=labels.emotion or song.emotion, style=labels.style or song.style)
    if labels.key:
        song.keys, song.guessed = [labels.key], song.guessed - {"key", "mode"}
    if len(labels.sections) == len(song.lines):
        for line, label, before in zip(song.lines, labels.sections, [None, *labels.sections], strict=False):
            line.section, line.section_start = label, line.section_start or label != before
    elif len(labels.sections) in (1, len(song.sections)):
        for number, lines in enumerate(song.sections):
            lines[0].section_start = True
            for line in lines:
                line.section = labels.sections[number % len(labels.sections)]
    elif labels.sections:
        raise MmsongError(
            f"the manifest has {len(labels.sections)} section labels for {len(song.sections)} sections and "
            f"{len(song.lines)} lines. Give one for each section or each line; `mmsong inspect` shows them."
        )
    return song


def read_manifest(path: Path, files: list[str]) -> dict[str, Labels]:
    """Read the labels of each song that has a row. `files` are the folder's songs, as paths inside it."""
    try:
        return _parse(decode(path.read_bytes(), None), files)
    except OSError as error:
        raise MmsongError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except (MmsongError, csv.Error) as error:
        raise MmsongError(f"{path}: {error}") from error


def _parse(text: str, files: list[str]) -> dict[str, Labels]:
    rows, start = _table(text)
    header = [_column(cell) for cell in rows[start]]
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise MmsongError(f"two columns are called {twice[0]}. Keep one.")
    if ignored := [cell for cell, name in zip(rows[start], header, strict=True) if cell and not name]:
        logger.warning("The manifest's columns %s are ignored: %s.", ", ".join(map(repr, ignored)), _USAGE)
    spellings = _spellings(files)
    labels: dict[str, Labels] = {}
    for number, row in enumerate(rows[start + 1 :], start + 2):
        cells = {name: cell for name, cell in zip(header, row, strict=False) if name}
        if not any(cells.values()) or row == rows[start]:
            continue
        try:
            if any(row[len(header) :]):
                raise MmsongError("it has more cells than the header. Put quotes around a cell that holds a comma.")
            file, given = _find(cells.get("file", ""), spellings), _labels(cells)
            if labels.setdefault(file, given) != given:
                raise MmsongError(f"{file} has other labels in an earlier row. Keep one.")
        except MmsongError as error:
            raise MmsongError(f"row {number}: {error}") from error
    return labels


_USAGE = "a manifest has the column file, and any of key, emotion, sections, style and split"


def _table(text: str) -> tuple[list[list[str]], int]:
    """Return the cells and the index of the header row, trying each separator until one gives a header."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in reader]
        for index, row in enumerate(rows):
            names = {_column(cell) for cell in row} - {None}
            if "file" in names and len(names) > 1:
                return rows, index
    raise MmsongError(f"it has no header row: {_USAGE}. Save it as CSV with such a row.")


def _column(cell: str) -> str | None:
    return _COLUMNS.get(re.sub(r"[\W_]", "", cell.lower()))


def _fold(name: str) -> str:
    """Normalise what spreadsheets and file systems change in a name: case, Unicode form and leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", unicodedata.normalize("NFKC", name).casefold())


def _spellings(files: list[str]) -> dict[str, list[str]]:
    """Map each way of naming a song to the files that it could mean. A whole path means only its own file."""
    spellings = defaultdict(list)
    for file in files:
        path = PurePosixPath(file)
        for name in set(map(_fold, (file, str(path.with_suffix("")), path.name, path.stem))):
            spellings[name].append(file)
    return {**spellings, **{file: [file] for file in files}}


def _find(cell: str, spellings: dict[str, list[str]]) -> str:
    """Find the song that a cell names: in any case, with or without its extension or the folder's own path."""
    parts = PurePosixPath(cell.replace("\\", "/")).parts
    for name in ("/".join(parts[start:]) for start in range(len(parts))):
        if found := spellings.get(name) or spellings.get(_fold(name)):
            if len(found) > 1:
                raise MmsongError(f"{cell!r} could be {found[0]} or {found[1]}. Give its path inside the folder.")
            return found[0]
    raise MmsongError(f"the folder has no song {cell!r}. Mend the name in the file column, or remove the row.")


def _labels(cells: dict[str, str]) -> Labels:
    given = {name: cell for name, cell in cells.items() if cell and cell.lower() not in _BLANKS}
    return Labels(
        Key.parse(given["key"].capitalize() if len(given["key"]) > 3 else given["key"]) if "key" in given else None,
        _choice(given, "emotion", _EMOTIONS),
        _sections(given.get("sections", "")),
        given.get("style", "").lower() or None,
        _choice(given, "split", _SPLITS),
    )


def _choice(given: dict[str, str], column: str, choices: dict[str, str]) -> str | None:
    if column in given and given[column].lower() not in choices:
        names = ", ".join(dict.fromkeys(choices.values()))
        raise MmsongError(f"the {column} is {given[column]!r}. Write one of {names}, or leave it empty.")
    return choices.get(given.get(column, "").lower())


def _sections(cell: str) -> tuple[str, ...]:
    """Parse `verse*4 chorus*2` or `Verse 1, Pre-Chorus, Chorus` into section labels."""
    marks = "[,;|/，；、\n]"
    between = marks if re.search(marks, cell) else r"(?<!\*)(?<![Pp]re)\s+(?![\d*\s])"
    parts = re.split(f"{between}|,", re.sub(r"\*\s*\d+", r"\g<0>,", cell))
    labels = []
    for part in filter(None, map(str.strip, parts)):
        repeated = re.fullmatch(r"(.+?)\s*\*\s*(\d{1,4})", part, re.DOTALL)
        name, times = (repeated[1], int(repeated[2])) if repeated else (part, 1)
        labels += [section_label(f"[{name}]") or name.lower()] * times
    return tuple(labels)
