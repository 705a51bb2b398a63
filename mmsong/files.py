"""Where mmsong keeps data, and how it writes a file without ever leaving half of one."""

import os
import uuid
from pathlib import Path

from mmsong.errors import MmsongError


def data_home() -> Path:
    """The folder for fetched and prepared corpora: `$MMSONG_HOME`, else `~/.cache/mmsong`."""
    return Path(os.environ.get("MMSONG_HOME") or "~/.cache/mmsong").expanduser()


def check_writable(path: Path, *, force: bool) -> None:
    """Refuse, before any work is done, a path that `write_file` would refuse."""
    if path.is_dir():
        raise MmsongError(f"{path}: this is a folder. Give a file name.")
    if path.exists() and not force:
        raise MmsongError(f"{path}: the file exists. Choose another name, or replace it with `force=True`.")


def write_file(path: Path, data: bytes, *, force: bool = False) -> None:
    """Write `data` whole or not at all, making the folders on the way."""
    check_writable(path, force=force)
    target = path.resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise MmsongError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from error
