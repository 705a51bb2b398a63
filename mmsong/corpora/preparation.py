"""Preparing a corpus: read its files in parallel, split its songs, and put the result in place whole."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from mmsong import languages
from mmsong.corpora import splits, store
from mmsong.corpora.base import Corpus
from mmsong.corpora.dedup import fingerprint
from mmsong.corpora.folder import folder_corpus
from mmsong.corpora.manifest import Labels, read_manifest
from mmsong.corpora.reading import Outcome, read_file
from mmsong.corpora.registry import NAMES, TEST_ONLY, get
from mmsong.corpora.report import Report
from mmsong.corpora.sources import fetch, opened, scratch
from mmsong.corpora.splits import Member
from mmsong.errors import MmsongError
from mmsong.files import expanded, write_file
from mmsong.formats import READERS

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
_FILES_A_JOB = 8
"""Starting a process costs seconds, which fewer files than this do not repay."""


def prepare(
    what: PathLike,
    *,
    source: PathLike | None = None,
    output: PathLike | None = None,
    language: str | None = None,
    manifest: PathLike | None = None,
    jobs: int | None = None,
    force: bool = False,
) -> Report:
    """Prepare a public corpus (a name) or your own songs (a folder), as `NAME.parquet` and `NAME.report.json`.

    A public corpus is read from `source`, a clone or an archive, and is fetched without one. `language` and
    `manifest` are for your own songs. `output` is the folder of prepared data, and `jobs` the number of
    processes (default: one a core). A corpus that is already there is replaced only with `force`.
    """
    folder = store.resolve(output)
    if isinstance(what, str) and what in NAMES:
        if language or manifest:
            raise MmsongError(f"`language=` and `manifest=` are for your own songs. For a folder, write ./{what}.")
        corpus = get(what)
        _check_free(folder, corpus.name, force)
        if source is None and Path(what).is_dir() and Path(what).resolve() != corpus.folder:
            logger.warning("%s means the public corpus. For your folder of that name, write ./%s.", what, what)
        origin = fetch(corpus) if source is None else expanded(source)
    else:
        origin = expanded(what)
        if not origin.is_dir():
            raise MmsongError(f"{what}: this is neither a folder nor a corpus ({', '.join(NAMES)}). Check the name.")
        if source is not None:
            raise MmsongError("`source=` is for a public corpus. Leave it out: the folder is the source.")
        corpus = folder_corpus(origin, language and languages.get(language).code)
        _check_free(folder, corpus.name, force)
    with opened(origin) as root:
        files = [file.relative_to(root).as_posix() for file in corpus.files(root)]
        if not files:
            cure = "Give the top folder of its repository." if corpus.name in NAMES else "Give a folder of songs."
            raise MmsongError(f"{origin}: it holds no files to read for {corpus.name}. {cure}")
        songs = [name for name in files if Path(name).suffix.lower() in READERS]
        labels = {} if manifest is None else read_manifest(expanded(manifest), songs)
        report = Report(corpus.name, str(origin.resolve()))
        _write(_read_all(corpus, root.absolute(), files, labels, jobs), labels, report, folder)
    return report


def prepare_all(
    *, source: PathLike | None = None, output: PathLike | None = None, jobs: int | None = None, force: bool = False
) -> Iterator[Report]:
    """Prepare every public corpus that is not prepared yet (with `force`, every one), giving each report in turn.

    `source` is a folder with a clone or an archive for each, named after it; a corpus that it lacks is left out,
    apart from the songbook. One that fails does not stop the others, and is named in an error at the end.
    """
    copies = {} if source is None else _copies(expanded(source))
    failed = []
    for name in NAMES:
        if name in store.prepared(output) and not force:
            logger.info("%s is prepared already. Give `force=True` to prepare it again.", name)
        elif name not in copies and not get(name).folder and (source is not None or not get(name).url):
            logger.info("%s is left out. Run `mmsong data prepare %s --source PATH` to add it.", name, name)
        else:
            try:
                yield prepare(name, source=copies.get(name), output=output, jobs=jobs, force=force)
            except MmsongError as error:
                logger.warning("%s", error)
                failed.append(name)
    if failed:
        raise MmsongError(f"not prepared: {', '.join(failed)}. Mend the causes above, and run this again.")


def _copies(source: Path) -> dict[str, Path]:
    paths = sorted(source.glob("*"), key=Path.is_dir)
    copies = {name: path for path in paths if (name := path.name.partition(".")[0]) in NAMES}
    if not copies:
        raise MmsongError(f"{source}: it holds no corpus. Give a folder with copies such as lieder/ or pjs.tar.xz.")
    return copies


def _check_free(folder: Path, name: str, force: bool) -> None:
    if (folder / f"{name}.parquet").exists() and not force:
        raise MmsongError(
            f"{folder}: a corpus called {name} is prepared already. Replace it with `force=True`, "
            "or choose another place with `output=`."
        )


def _read_all(
    corpus: Corpus, root: Path, files: list[str], labels: Mapping[str, Labels], jobs: int | None
) -> Iterator[Outcome]:
    jobs = jobs or max(1, min(cpu_count(), len(files) // _FILES_A_JOB))
    tasks = (delayed(read_file)(corpus, root, root / name, labels.get(name)) for name in files)
    outcomes = Parallel(jobs, return_as="generator")(tasks)
    yield from tqdm(outcomes, corpus.name, len(files), leave=False, unit="file", disable=None)


def _write(outcomes: Iterable[Outcome], labels: Mapping[str, Labels], report: Report, folder: Path) -> None:
    """Write a corpus. Splitting needs every song, so rows wait on disk and only fingerprints stay in memory."""
    songs: list[Member] = []
    with scratch(folder) as work:
        store.write_rows(work / "unsplit", _rows(outcomes, labels, report, songs))
        if not songs:
            raise MmsongError("\n  ".join([f"{report.source}: none of its songs can be used.", *report.reasons()]))
        placed = _place(songs, folder)
        rows = ({**row, "split": split} for row, split in zip(store.read_rows(work / "unsplit"), placed, strict=True))
        store.write_rows(work / "whole", rows)
        (work / "whole").replace(folder / f"{report.corpus}.parquet")
    report.splits.update(placed)
    write_file(folder / f"{report.corpus}.report.json", report.to_json().encode(errors="replace"), force=True)


def _rows(
    outcomes: Iterable[Outcome], labels: Mapping[str, Labels], report: Report, songs: list[Member]
) -> Iterator[store.Row]:
    """Yield the outcomes' rows, while counting them in `report` and adding them to `songs`."""
    table = splits.frozen(report.corpus)
    for outcome in outcomes:
        report.rejects.update({reject.id: reject.reason for reject in outcome.rejects})
        if outcome.notices:
            report.notices[outcome.name] = outcome.notices
        for song in outcome.songs:
            name = song.row["id"]
            split = labels[name].split if name in labels else table.get(splits.id_hash(name))
            songs.append(Member(report.corpus, name, song.fingerprint, "test" if report.corpus in TEST_ONLY else split))
            report.songs += 1
            report.open += song.row["open"]
            report.notes += song.notes
            report.meters[song.meter] += 1
            report.languages[song.row["language"] or "none"] += 1
            yield song.row


def _place(songs: list[Member], folder: Path) -> list[str]:
    """Return each song's split. Public corpora are not compared with each other, as their splits are fixed."""
    name = songs[0].corpus
    settled = name in NAMES and all(song.split for song in songs)
    others = [x for x in store.prepared(folder) if x != name and not (settled and x in NAMES)]
    if settled and not others:
        return [str(song.split) for song in songs]
    if name in NAMES and not settled:
        unknown = sum(not song.split for song in songs)
        logger.warning("%d songs of %s are not in the fixed splits, and are placed like your own.", unknown, name)
    if others:
        logger.info("Looking for copies of its tunes and words in %s.", ", ".join(others))
    placed, clashes = splits.place(songs, _members(folder, others), [] if name in NAMES else _earlier(folder, name))
    clashes = [
        (song, duplicate)
        for song, duplicate in clashes
        if not (song.split and name in NAMES and duplicate.corpus in NAMES)
    ]
    if name not in NAMES and "validation" not in placed and len(songs) >= splits.FEWEST_GROUPS:
        logger.warning(
            "No song is held out for validation, which training needs: they are tied to each other or to prepared "
            "songs. Name some in the `split` column of `manifest=`, and prepare again with `force=True`."
        )
    if clashes:
        song, duplicate = clashes[0]
        logger.warning(
            "%d songs share a tune or words with a song in another split, such as %s with %s of %s (%s). "
            "Mend the manifest or remove one of the two, and prepare your own folder again with `force=True`.",
            *(len(clashes), song.id, duplicate.id, duplicate.corpus, duplicate.split),
        )
    return placed


def _members(folder: Path, names: list[str]) -> list[Member]:
    records = (x for name in names for x in store.load(folder, corpora=[name], accompaniment=name not in NAMES))
    return [Member(x.corpus, x.id, fingerprint(x.song), x.split) for x in records]


def _earlier(folder: Path, name: str) -> list[Member]:
    """Load the prepared copy that is being replaced. Return nothing if it is missing or unreadable."""
    try:
        return _members(folder, [name])
    except MmsongError:
        return []
