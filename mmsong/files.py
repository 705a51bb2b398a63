"""Says where mmsong keeps data, and writes files whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mmsong.errors import MmsongError

_LONGEST_NAME = 255
"""In bytes, on the usual file systems."""


def data_home() -> Path:
    """Return the folder for corpora and cached weights: `$MMSONG_HOME`, else `~/.cache/mmsong`."""
    return expanded(os.environ.get("MMSONG_HOME") or "~/.cache/mmsong")


def expanded(path: str | os.PathLike[str]) -> Path:
    """Expand `~` in a path. A name such as `~old` that is no user's stays as it is, where pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_writable(path: Path, *, force: bool) -> Path:
    """Refuse, before any work is done, a path that cannot be written. Return the file that it leads to."""
    with _explained(path):
        target = Path(os.path.realpath(path))
        with suppress(FileNotFoundError, NotADirectoryError):
            target.stat()  # This raises for a loop of links, a name that is too long or a folder that is locked.
        folder = next(parent for parent in (*target.parents, target) if parent.exists())
        if target.is_dir():
            raise MmsongError(f"{path}: this is a folder. Give a file name.")
        if target.exists() and not target.is_file():
            raise MmsongError(f"{path}: this is not an ordinary file. Choose another name.")
        if target.exists() and not force:
            raise MmsongError(f"{path}: the file exists. Choose another name, or replace it with `force=True`.")
        if not folder.is_dir():
            raise MmsongError(f"{path}: cannot be written, since {folder.name} is not a folder. Choose another place.")
        if any(len(os.fsencode(name)) > _LONGEST_NAME for name in target.relative_to(folder).parts):
            raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        if not os.access(folder, os.W_OK | os.X_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return target


def write_file(path: Path, data: bytes, *, force: bool = False) -> None:
    """Write `data` whole or not at all, making the folders on the way."""
    write_files([(path, data)], force=force)


def write_files(files: Iterable[tuple[Path, bytes]], *, force: bool = False) -> None:
    """Write all the files or none. After any error, the old files and folders are as they were.

    Each is first written under a hidden name beside its target. `files` may be a generator that raises.
    """
    with ExitStack() as scratch, ExitStack() as undo:

        def beside(target: Path) -> Path:
            hidden = target.with_name(f".{uuid.uuid4().hex}.partial")
            undo.callback(_tidy, hidden)
            scratch.callback(_tidy, hidden)
            return hidden

        staged = []
        for path, data in files:
            target = check_writable(path, force=force)
            with _explained(path):
                for folder in [folder for folder in reversed(target.parents) if not folder.exists()]:
                    folder.mkdir(exist_ok=True)
                    undo.callback(_tidy, folder)
                partial = beside(target)
                partial.write_bytes(data)
                staged.append((path, partial, target))
        for path, partial, target in staged:
            with _explained(path):
                if not target.is_file():
                    undo.callback(_tidy, partial.replace(target))
                    continue
                shutil.copymode(target, partial)
                backup = shutil.copy2(target, beside(target)) if len(staged) > 1 else None
                partial.replace(target)
                if backup:
                    undo.callback(os.replace, backup, target)
        undo.pop_all()


def _tidy(path: Path) -> None:
    """Remove a file or an empty folder, if it is there."""
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn the system's refusal of a path into a message that names it."""
    try:
        yield
    except MmsongError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise MmsongError(f"{path}: cannot be written ({cause}). Choose another name or place.") from error
