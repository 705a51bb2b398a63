"""Where a corpus's files come from: its repository at the pinned commit, a folder, or an archive."""

import logging
import lzma
import os
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmsong.corpora.base import Corpus
from mmsong.errors import MmsongError
from mmsong.files import data_home

logger = logging.getLogger(__name__)


def clone_path(corpus: Corpus) -> Path:
    """Return the folder where `fetch` puts a corpus. It exists only once the fetch is complete."""
    return data_home() / "sources" / f"{corpus.name}-{corpus.commit[:8]}"


def fetch(corpus: Corpus) -> Path:
    """Get a corpus's pinned commit with git, unless it is there already, and give its folder."""
    target = clone_path(corpus)
    if not corpus.url:
        raise MmsongError(f"{corpus.name} cannot be fetched. Run `mmsong data prepare {corpus.name} --source FOLDER`.")
    if target.is_dir():
        return target
    cure = f"or give a copy: `mmsong data prepare {corpus.name} --source PATH`."
    if not shutil.which("git"):
        raise MmsongError(f"fetching {corpus.name} needs git. Install it, {cure}")
    logger.info("Fetching %s from %s (licence: %s; %s).", corpus.name, corpus.url, corpus.licence, corpus.copyright)
    with scratch(target.parent) as folder:
        clone = folder / "clone"
        clone.mkdir()
        try:
            _git(clone, "init")
            _git(clone, "fetch", "--depth=1", corpus.url, corpus.commit)
            _git(clone, "checkout", "--detach", corpus.commit)
        except subprocess.CalledProcessError as error:
            cause = error.stderr.strip().partition("\n")[0]
            raise MmsongError(f"{corpus.url}: cannot be fetched ({cause}). Check the connection, {cure}") from error
        clone.rename(target)
    return target


def _git(clone: Path, command: str, *arguments: str) -> None:
    subprocess.run(
        ["git", "--git-dir=.git", "--work-tree=.", "-c", "core.autocrlf=false", command, "--quiet", *arguments],
        cwd=clone,
        env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
        check=True,
        capture_output=True,
        text=True,
        errors="replace",
    )


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """Make a hidden temporary folder inside `parent`, from which finished work can be renamed into place."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise MmsongError(f"{parent}: cannot be written ({error.strerror or error}). Choose another place.") from error


@contextmanager
def opened(source: Path) -> Iterator[Path]:
    """Yield a folder as it is, or an archive unpacked temporarily, without the folder that wraps it."""
    if source.is_dir():
        yield source
        return
    if not source.exists():
        raise MmsongError(f"{source}: there is no such folder or archive. Check the path.")
    with tempfile.TemporaryDirectory(prefix="mmsong-") as folder:
        _unpack(source, folder)
        top = [path for path in Path(folder).iterdir() if path.name != "__MACOSX" and path.name[0] != "."]
        yield top[0] if len(top) == 1 and top[0].is_dir() else Path(folder)


def _unpack(archive: Path, folder: str) -> None:
    try:
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar:
                tar.extractall(folder, filter="data")
        else:
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(folder)
    except (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise MmsongError(f"{archive}: cannot be unpacked ({error}). Give a folder, or a tar or zip file.") from error
