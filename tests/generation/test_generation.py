import subprocess
import sys
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from mmsong import MmsongError, Song
from mmsong.generation import Progress, Writer, checked, hub, load_once
from mmsong.generation.registry import find_model
from mmsong.generation.sampling import choose, sample


def test_it_imports_no_torch():
    code = "import sys, mmsong.generation.sampling; print({'torch', 'transformers'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_nucleus_keeps_the_id_that_crosses_it():
    logits, uniform = np.tile([-2.3026, -0.6931, -np.inf, -1.204, -2.3026], (4000, 1)), np.random.default_rng(0).random
    shares = np.bincount(sample(logits, 1.0, 0.6, uniform), minlength=5) / 4000
    assert shares.tolist() == pytest.approx([0, 0.625, 0, 0.375, 0], abs=0.02)
    assert set(sample(logits, 50.0, 1.0, uniform).tolist()) == {0, 1, 3, 4}
    assert set(sample(logits, 0.0, 1.0, uniform).tolist()) == {1}


@checked
def write(song: Song, *, tempo: float = 1, lines: Collection[int] | None = None, progress: Progress | None = None):
    return tempo


def test_arguments_of_a_fitting_type_pass():
    assert write(Song(), tempo=np.int64(3), lines=range(2), progress=print) == 3


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (["tune.mid"], {}, r"`song=` must be of type Song, not 'tune.mid' \(str\)"),
        ([Song()], {"tempo": "90"}, "`tempo=` must be of type float"),
        ([Song()], {"tempo": True}, "`tempo=` must be of type float"),
        ([Song()], {"lines": "1,2"}, r"Collection\[int\]"),
        ([Song()], {"lines": [1.5]}, r"Collection\[int\]"),
        ([Song()], {"progress": True}, "Callable"),
        ([Song()], {"temp": 1}, "has no keyword temp. Did you mean tempo?"),
        ([], {}, "missing a required argument: 'song'"),
    ],
)
def test_a_wrong_argument_is_named(arguments, keywords, message):
    with pytest.raises(MmsongError, match=message) as caught:
        write(*arguments, **keywords)
    assert isinstance(caught.value, TypeError)


def test_seeds_count_up_and_progress_counts_all_takes():
    calls = []
    with Writer.reporting(lambda *numbers: calls.append(numbers), 2) as line_done:
        line_done(3)
        line_done(3)
    assert (Writer.seeds(7, 3), calls) == ([7, 8, 9], [(1, 6), (2, 6)])


def test_threads_share_one_load():
    load = load_once(lambda name: time.sleep(0.02) or object())
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(load, "aaaabbbb"))) == 2


def cache(folder, name, commit, *files):
    repository = folder / f"models--{name.replace('/', '--')}"
    for file in (f"snapshots/{commit}/{file}" for file in files):
        (repository / file).parent.mkdir(parents=True, exist_ok=True)
        (repository / file).touch()
    return repository / "snapshots" / commit


@pytest.fixture
def downloads(monkeypatch):
    """The calls that would have gone to the hub. Each fails, as if offline."""
    asked, real = [], huggingface_hub.snapshot_download

    def download(name, **options):
        if not options.get("local_files_only"):
            asked.append((name, options["revision"]))
        return real(name, **options | {"local_files_only": True, "force_download": False})

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return asked


def test_the_cache_serves_a_pinned_or_given_revision_without_the_hub(tmp_path, downloads):
    name = "openai-community/gpt2"
    pinned = cache(tmp_path, name, hub.PINNED_REVISIONS[name], "config.json")
    other = cache(tmp_path, name, "1" * 40, "inner/config.json")
    assert hub.find(name, ["config.json"], cache_dir=tmp_path) == pinned
    assert hub.find(name, ["config.json"], cache_dir=tmp_path, revision="1" * 40, subfolder="inner") == other / "inner"
    assert downloads == []
    hub.find(name, ["config.json", "*.safetensors"], cache_dir=tmp_path)
    assert downloads == [(name, hub.PINNED_REVISIONS[name])]


def test_a_hub_id_is_asked_for_and_a_mistyped_folder_is_not(tmp_path, monkeypatch, downloads):
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    for source in ("runs/modle", "modle", "./a/b", Path("someone/tunes"), "someone/tunes"):
        with pytest.raises(MmsongError, match="no such model folder"):
            find_model(source, cache_dir=tmp_path)
    assert downloads == [("someone/tunes", None)]


def test_a_gated_model_gets_advice_on_logging_in(monkeypatch):
    class Gated(huggingface_hub.errors.GatedRepoError):
        __init__ = Exception.__init__

    def refuse(*_, **__):
        raise Gated

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    with pytest.raises(MmsongError, match=r"gated\. Accept its terms .* HF_TOKEN"):
        hub.find("someone/large", ["config.json"])


@pytest.mark.parametrize(("temperature", "top_p"), [(1.0, 1.0), (0.7, 0.8), (0.0, 0.9)])
def test_choosing_among_allowed_ids_is_sampling_with_the_rest_masked(temperature, top_p):
    rng, allowed = np.random.default_rng(0), [1, 4, 5, 8]
    scores, points = np.log(rng.dirichlet(np.ones(10), 1)), rng.random(200)
    [(penalty, drawn)] = choose(scores, [(0, allowed, 200)], points, temperature, top_p)
    masked = np.where(np.isin(range(10), allowed), scores, -np.inf).repeat(200, 0)
    assert drawn == sample(masked, temperature, top_p, lambda _: points).tolist()
    assert penalty == pytest.approx(-np.log(np.exp(scores[0, allowed]).sum()))
