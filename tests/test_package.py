import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from safetensors import safe_open

import mmsong

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_imports_point_one_way():
    assert "0 broken" in run(Path(sys.executable).with_name("lint-imports"), "--no-cache", cwd=ROOT)


def test_the_package_and_the_command_load_without_torch():
    assert run(sys.executable, "-c", "import sys, mmsong.cli; print('torch' in sys.modules)") == "False\n"


@pytest.mark.parametrize("name", ["encoder", "melody", "lyrics", "lyrics-gpt2", "lyrics-zh", "lyrics-de", "lyrics-es"])
def test_a_shipped_model_is_fp16_and_has_its_recipe_and_card(name):
    folder = ROOT / "mmsong" / "pretrained" / name
    assert {"recipe.yaml", "report.json", "README.md"} <= {path.name for path in folder.iterdir()}
    with safe_open(folder / "model.safetensors", "np") as weights:
        assert {weights.get_slice(key).get_dtype() for key in weights.keys()} <= {"F16", "I64"}  # noqa: SIM118


def test_the_shipped_weights_keep_to_their_sizes():
    def size(*patterns):
        return sum(path.stat().st_size for x in patterns for path in (ROOT / "mmsong" / "pretrained").glob(f"{x}/*"))

    assert size("encoder", "lyrics*", "melody", "adapters/*") <= 60e6


def test_the_wheel_is_small_and_runs_both_directions_away_from_the_checkout(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 60e6
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    (tmp_path / "words.txt").write_text("The river keeps the moon")
    away = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path / "site")}}
    assert run(sys.executable, "-c", "import mmsong; print(mmsong.__file__)", **away).startswith(str(tmp_path))
    assert "melody" in run(sys.executable, "-m", "mmsong", "train", **away)
    run(sys.executable, "-m", "mmsong", "melody", "words.txt", "-o", "a.mid", **away)
    run(sys.executable, "-m", "mmsong", "lyrics", "a.mid", "-o", "b.mid", "--no-melisma", "--model", "gpt2", **away)
    first, second = mmsong.read(tmp_path / "a.mid"), mmsong.read(tmp_path / "b.mid")
    assert first.notes == second.notes
    assert first.text != second.text


def test_links_in_the_docs_lead_somewhere():
    pages = [
        *ROOT.glob("*.md"),
        *(page for top in ("docs", "benchmarks", "mmsong") for page in ROOT.glob(f"{top}/**/*.md")),
    ]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text("utf-8"))
    ]
    assert len(links) > 50
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
