"""Outputs are checked before any work, and then all are written or none."""

import os
from pathlib import Path

import pytest

from mmsong import MmsongError
from mmsong.cli.outputs import plan_takes
from mmsong.files import check_writable, write_files


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("file/song.mid", "file is not a folder"),
        ("file/deeper/song.mid", "file is not a folder"),
        ("x" * 300 + ".mid", "too long"),
        ("new/" + "é" * 200 + "/song.mid", "too long"),
        ("nul\0.mid", "null"),
        ("loop", "cannot be written"),
        ("pipe", "not an ordinary file"),
        (".", "this is a folder"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_path_that_cannot_be_written_is_refused_early(tmp_path, name, message):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(MmsongError, match=message):
        check_writable(tmp_path / name, force=True)


def test_one_output_cannot_be_the_folder_of_another(tmp_path):
    with pytest.raises(MmsongError, match="folder of another"):
        plan_takes([tmp_path / "a.mid", tmp_path / "a.mid" / "b.mid"], 1, force=False)


def test_a_file_that_fails_to_render_leaves_no_trace_of_the_others(tmp_path):
    def files():
        yield tmp_path / "new" / "deep" / "a.mid", b"a"
        raise MmsongError("b cannot be rendered")

    with pytest.raises(MmsongError, match="rendered"):
        write_files(files())
    assert contents(tmp_path) == {}


def test_a_failure_at_the_last_file_puts_the_old_ones_back(tmp_path, monkeypatch):
    def replace(self, target, real=Path.replace):
        if target.name == "last":
            raise PermissionError(13, "It is open in another program")
        return real(self, target)

    (tmp_path / "old").write_bytes(b"old")
    files = [(tmp_path / name, b"new") for name in ("old", "new/a", "last")]
    with monkeypatch.context() as patch, pytest.raises(MmsongError, match="last: cannot be written"):
        patch.setattr(Path, "replace", replace)
        write_files(files, force=True)
    assert contents(tmp_path) == {tmp_path / "old": b"old"}
    write_files(files, force=True)
    assert contents(tmp_path) == dict(files) | {tmp_path / "new": False}
