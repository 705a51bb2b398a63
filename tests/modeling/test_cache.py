import os

import numpy as np
import pytest

from mmsong.files import data_home
from mmsong.modeling import cache


@pytest.fixture
def computed():
    """Ask the cache for some arrays, check them, and tell whether they had to be computed."""
    arrays = {"integers": np.arange(-100, 103, dtype=np.int8).reshape(7, 29), "scales": np.float32([0.5, 2])}

    def ask(*key):
        calls = []
        found = cache.cached(key, lambda: calls.append(1) or arrays)
        np.testing.assert_equal(found, arrays)
        return bool(calls)

    return ask


def files():
    return list((data_home() / "int8").iterdir())


def test_arrays_are_computed_once_for_each_key(computed):
    assert [computed(b"a", b"b"), computed(b"a", b"b"), computed(b"ab")] == [True, False, True]


@pytest.mark.parametrize(
    "damage",
    [
        lambda x: b"",
        lambda x: x[:-9],
        lambda x: x[:-1] + b"\0",
        lambda x: x[:-50] + b"\0" + x[-49:],
        lambda x: x.replace(b"[7,29]", b"[29,7]"),
        lambda x: x.replace(b"I8", b"U8"),
    ],
)
def test_a_damaged_file_is_made_again(damage, computed):
    computed(b"a")
    [path] = files()
    path.write_bytes(damage(path.read_bytes()))
    assert [computed(b"a"), computed(b"a")] == [True, False]


def test_a_folder_that_cannot_be_made_only_costs_time(computed):
    data_home().write_text("a file")
    assert [computed(b"a"), computed(b"a")] == [True, True]


def test_a_write_that_runs_out_of_room_leaves_nothing_behind(computed):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        assert computed(b"a")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not files()


def test_the_files_that_were_used_least_lately_go(computed, monkeypatch):
    monkeypatch.setattr(cache, "KEPT", 2)
    computed(b"a")
    computed(b"b")
    for path in files():
        os.utime(path, (0, 0))
    assert [computed(key) for key in (b"a", b"c", b"a", b"b")] == [False, True, False, True]
    assert len(files()) == 2
