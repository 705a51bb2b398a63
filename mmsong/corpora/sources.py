"""Where a corpus's files come from: its repository at the pinned commit, a folder, or an archive."""

import logging
import lzma
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mmsong.corpora.base import Corpus
from mmsong.errors import MmsongError
from mmsong.files import data_home

logger = logging.getLogger(__name__)

_TERMS = ("LICEN*", "README*")
_FORBIDDEN = re.compile(r'[<>:"|?*\\\x00-\x1f]|(?<=[^./])[. ](?=/|$)|(?<=[^/]\.)\.(?=/|$)')


def clone_path(corpus: Corpus) -> Path:
    """Return the folder where `fetch` puts a corpus. It exists only once the fetch is complete."""
    return corpus.folder or data_home() / "sources" / f"{corpus.name}-{corpus.commit[:8]}"


def fetch(corpus: Corpus) -> Path:
    """Download a corpus's files at its pinned commit with git, unless they are there already. Return the folder."""
    target = clone_path(corpus)
    if not corpus.url and not corpus.folder:
        raise MmsongError(f"{corpus.name} cannot be fetched. Run `mmsong data prepare {corpus.name} --source FOLDER`.")
    if target.is_dir():
        return target
    cure = f"or give a copy: `mmsong data prepare {corpus.name} --source PATH`."
    if not shutil.which("git"):
        raise MmsongError(f"fetching {corpus.name} needs git. Install it, {cure}")
    logger.info("Fetching %s from %s (licence: %s; %s).", corpus.name, corpus.url, corpus.licence, corpus.copyright)
    pinned = [(name, f"{corpus.url}/{name}", commit) for name, commit in corpus.repositories]
    with scratch(target.parent) as folder:
        for number, (name, url, commit) in enumerate(pinned or [("", corpus.url, corpus.commit)]):
            try:
                _export(url, commit, corpus.needs, folder / f"{number}.git", folder / "clone" / name)
            except subprocess.CalledProcessError as error:
                cause = error.stderr.strip().partition("\n")[0]
                raise MmsongError(f"{url}: cannot be fetched ({cause}). Check the connection, {cure}") from error
        (folder / "clone").rename(target)
    return target


def _export(url: str, commit: str, patterns: Sequence[str], store: Path, target: Path) -> None:
    """Write a commit's files that match some pattern into `target`, under portable names. No others are downloaded."""
    target.mkdir(parents=True)
    environment = {name: value for name, value in os.environ.items() if name != "GIT_INDEX_FILE"}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_DIR": str(store.resolve()), "GIT_WORK_TREE": str(target.resolve())}

    def git(*arguments: str, given: str = "") -> str:
        command = ["git", "-c", "core.autocrlf=false", "-c", "core.longpaths=true", *arguments]
        options: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "capture_output": True}
        return str(subprocess.run(command, input=given, cwd=target, env=environment, check=True, **options).stdout)

    git("init", "--quiet")
    git("remote", "add", "origin", url)
    git("fetch", "--quiet", "--depth=1", *["--filter=blob:none"] * (patterns != ("*",)), "origin", commit)
    entries = (entry.partition("\t") for entry in git("ls-tree", "-r", "-z", commit).split("\0")[:-1])
    wanted = [(blob, path) for blob, _, path in entries if any(fnmatchcase(path, x) for x in (*patterns, *_TERMS))]
    git("update-index", "-z", "--index-info", given="".join(f"{blob}\t{portable(path)}\0" for blob, path in wanted))
    tree = git("write-tree", "--missing-ok").strip()
    git("read-tree", "--empty")
    git("read-tree", "--reset", "-u", tree)  # This downloads the missing files in one request.


def portable(path: str) -> str:
    """Percent-encode what Windows forbids in a path: `Am_I_Blue?` becomes `Am_I_Blue%3F`. `unquote` undoes it."""
    return _FORBIDDEN.sub(lambda match: f"%{ord(match[0]):02X}", path)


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
                tar.extractall(folder, (x.replace(name=portable(x.name), deep=False) for x in tar), filter="data")
        else:
            with zipfile.ZipFile(archive) as zipped:
                for member in zipped.infolist():
                    member.filename = portable(member.filename.replace("\\", "/"))
                zipped.extractall(folder, zipped.infolist())
    except (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise MmsongError(f"{archive}: cannot be unpacked ({error}). Give a folder, or a tar or zip file.") from error
