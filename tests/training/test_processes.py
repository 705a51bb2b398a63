import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from mmsong import MmsongError
from mmsong.training.folder import claim
from mmsong.training.recipe import load_recipe
from mmsong.training.run import train

pytestmark = [pytest.mark.usefixtures("plain"), pytest.mark.skipif(sys.platform != "linux", reason="fork and gloo")]
NOISY = ("model.dropout=0.1", "task.feature_share=0.6")


def run(*command, **variables):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", **variables}
    result = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


def last_weights(folder, step):
    return load_file(folder / "checkpoints" / f"checkpoint-{step}" / "model.safetensors")


def test_a_run_that_is_killed_at_every_change_to_its_folder_ends_with_the_same_weights(words, tmp_path):
    short = words("", *NOISY, "data.songs=2", "train.steps=3", "train.evaluations=3")
    # After a fork, threads that load weights at once race for torch's thread pool.
    kills = run(Path(__file__).with_name("killing.py"), tmp_path, *short, HF_DEACTIVATE_ASYNC_LOAD="1").splitlines()
    assert {
        "os.rename /broken/recipe.yaml",
        "open /broken/checkpoints/checkpoint-2/trainer_state.json",
        "os.remove optimizer.pt",
        "os.rename /broken/model/report.json",
    } <= set(kills)
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    torch.testing.assert_close(last_weights(broken, 3), last_weights(whole, 3), atol=0, rtol=0)
    for name in ("model.safetensors", "lyrics.model"):
        assert (broken / "model" / name).read_bytes() == (whole / "model" / name).read_bytes()


def test_two_processes_give_the_weights_and_codebook_of_one(words, tmp_path):
    settings = (*NOISY, "train.steps=4", "train.evaluations=2", "train.batches=4", "train.precision=fp32")
    settings += ("task.feature_share=0.95",)  # So that every step shows the codebook some lines.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ("-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}")
    printed = run(*launch, "-m", "mmsong", "train", "melody", *words("two", *settings), GLOO_SOCKET_IFNAME="lo")
    report = train(load_recipe("melody", words("one", *settings)))
    one, two = last_weights(tmp_path / "one", 4), last_weights(tmp_path / "two", 4)
    assert one["feature_encoder.quantizer.steps"] == 4
    torch.testing.assert_close(two, one, atol=1e-4, rtol=0)
    assert json.loads(printed)["test"]["loss"] == pytest.approx(report["test"]["loss"], abs=1e-3)
    assert (tmp_path / "two" / "samples" / "melody-1.mid").exists()


def test_a_live_runs_folder_is_refused_until_it_ends(words, tmp_path):
    recipe = load_recipe("melody", words("run", "train.steps=1"))
    with claim(tmp_path / "run", recipe, 1), pytest.raises(MmsongError, match="another run is training"):
        train(recipe)
    assert train(recipe)["steps"] == 1


def test_a_run_keeps_its_batches_on_another_number_of_processes(words, tmp_path):
    train(load_recipe("melody", words("run", "train.steps=1", "train.batches=2")))
    recipe = load_recipe("melody", words("run"))
    with claim(tmp_path / "run", recipe, 1) as settled:
        assert settled.train.batches == 2
    with pytest.raises(MmsongError, match="3 processes cannot share"), claim(tmp_path / "run", recipe, 3):
        pass
