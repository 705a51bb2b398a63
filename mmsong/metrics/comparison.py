"""PD, DD and MD of two files, or of two folders of them: what `mmsong compare` prints.

Conventions
-----------
Folders are paired by name: the path inside the folder, without its extension. Hidden files, and formats that hold no
melody, are not songs. Where a folder has a name in several formats, the first in `formats.READERS` is taken. A name
that cannot be scored is a failure, with its reason, and is left out of the means.
"""

import logging
import os
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from mmsong import formats
from mmsong.errors import MmsongError
from mmsong.metrics import floors, similarity
from mmsong.song import Song

logger = logging.getLogger(__name__)

_EXTENSIONS = [extension for extension in formats.READERS if extension not in (".txt", ".lrc")]


@dataclass(frozen=True, slots=True)
class Comparison:
    """By name, the scores of each pair (see `similarity.scores`) and the reason for each failure."""

    scores: dict[str, dict[str, float]]
    failures: dict[str, str]

    @property
    def means(self) -> dict[str, float]:
        """`pd` and `dd` in percent, and `md`, with an equal weight for each pair."""
        return {key: fmean(scores[key] for scores in self.scores.values()) for key in ("pd", "dd", "md")}

    def to_dict(self) -> dict[str, object]:
        """Return the means, the numbers of pairs scored and failed, and then the details."""
        counts = {"songs": len(self.scores), "failed": len(self.failures)}
        return {**self.means, **counts, "scores": self.scores, "failures": self.failures}


def compare(
    reference: str | os.PathLike[str],
    estimate: str | os.PathLike[str],
    *,
    transpose: bool = False,
    read: Callable[[Path], Song] = formats.read,
) -> Comparison:
    """Score two files or two folders. It is an error if no pair can be scored.

    `transpose` first moves each estimate to its reference's key and octave. For reading options, pass a `read` such
    as `functools.partial(mmsong.read, track=2)`.
    """
    reference, estimate = Path(reference), Path(estimate)

    def score(first: Path, second: Path) -> dict[str, float]:
        wanted, given = _melody(first, read), _melody(second, read)
        return similarity.scores(wanted, floors.in_key_of(wanted, given) if transpose else given)

    for path in (reference, estimate):
        try:
            path.stat()
        except OSError as error:
            raise MmsongError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    if reference.is_dir() != estimate.is_dir():
        raise MmsongError(f"of {reference} and {estimate}, only one is a folder. Give two files or two folders.")
    if reference.is_dir():
        return _compare_folders(reference, estimate, score)
    return Comparison({reference.stem: score(reference, estimate)}, {})


def song_files(folder: Path) -> dict[str, Path]:
    """Return the files that may hold a melody, at any depth, by name. A folder without any is an error."""
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in _EXTENSIONS and not path.is_dir()]
    files: dict[str, Path] = {}
    passed_over = []
    for path in sorted(paths, key=lambda path: (_EXTENSIONS.index(path.suffix.lower()), path)):
        inside = path.relative_to(folder)
        if not any(part.startswith(".") for part in inside.parts):
            name = unicodedata.normalize("NFC", inside.with_suffix("").as_posix())
            if files.setdefault(name, path) != path:
                passed_over.append(f"{inside} gives way to {files[name].name}")
    if not files:
        raise MmsongError(f"{folder}: there is no song in it. Give a folder with {' '.join(_EXTENSIONS)} files.")
    if passed_over:
        logger.info("%s: one file a name is scored, so %s (%d in all).", folder, passed_over[0], len(passed_over))
    return files


def _melody(path: Path, read: Callable[[Path], Song]) -> Song:
    song = read(path)
    try:
        similarity.check(song)
    except MmsongError as error:
        raise MmsongError(f"{path}: {error}") from error
    return song


def _compare_folders(reference: Path, estimate: Path, score: Callable[[Path, Path], dict[str, float]]) -> Comparison:
    references, estimates = song_files(reference), song_files(estimate)
    if not references.keys() & estimates.keys():
        raise MmsongError(
            f"{reference} and {estimate} have no name in common ({min(references)!r}, {min(estimates)!r}, ...). "
            "Name each estimate as its reference; the extensions may differ."
        )
    scores, failures = {}, {}
    for name in sorted(references | estimates):
        if name not in estimates:
            failures[name] = f"{references[name]}: it has no estimate in {estimate}."
        elif name not in references:
            failures[name] = f"{estimates[name]}: it has no reference in {reference}."
        else:
            try:
                scores[name] = score(references[name], estimates[name])
            except MmsongError as error:
                failures[name] = str(error)
    if not scores:
        raise MmsongError(f"no pair could be scored. {failures[min(references.keys() & estimates.keys())]}")
    return Comparison(scores, failures)
