"""Training on two devices, and in two processes, against one device at the same global batch."""

import csv
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from common.synth.assets import Assets
from common.training import record
from common.training.feed import Shard
from dewarp.config import RECIPES as DEWARPING
from dewarp.data import Photos
from recognition.compact.config import COMPACT
from recognition.data import Words
from textremoval.data import Scenes

RUN = "textremoval.train", "--recipe", "smoke", "--steps", "8", "--batch", "4", "--workers", "0"


def losses(folder):
    return [float(row["loss"]) for row in csv.DictReader((folder / "log.csv").read_text().splitlines())]


def assert_alike(one, many):
    np.testing.assert_allclose(losses(many), losses(one), rtol=2e-3)
    a, b = (record.load_checkpoint(folder / "checkpoint.npz")[1] for folder in (one, many))
    assert np.mean(np.abs(a[0] - b[0])) < 1e-3


@pytest.mark.parametrize("source", [Scenes(Assets(), 32, (8, 20)), Photos(DEWARPING["smoke"].network, Assets(), 2)])
def test_the_shards_are_the_batch(source):
    parts = [source.batch(0, 3, 4, Shard(process, 2))["image"] for process in range(2)]
    assert np.array_equal(np.concatenate(parts), source.batch(0, 3, 4)["image"])
    assert len({image.tobytes() for part in parts for image in part}) == 4


def test_shards_of_words_differ_and_have_one_shape():
    source = Words(COMPACT, Assets())
    for index in range(8):
        first, second = (source.batch(0, index, 12, Shard(process, 2, 3)) for process in range(2))
        assert {name: x.shape for name, x in first.items()} == {name: x.shape for name, x in second.items()}
        assert len(first["image"]) % 3 == 0
        assert not {x.tobytes() for x in first["image"]} & {x.tobytes() for x in second["image"]}


def test_two_mirrored_devices_follow_one(tmp_path, command):
    for devices in (1, 2):
        command(*RUN, "--devices", devices, "--out", tmp_path / str(devices))
    assert_alike(tmp_path / "1", tmp_path / "2")


def test_two_jax_processes_follow_one_and_the_first_writes(tmp_path, command, examples):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        cluster = "--coordinator", f"127.0.0.1:{probe.getsockname()[1]}", "--processes", "2"
    line = "tests.line", "--workers", "0"
    runs = [
        subprocess.Popen(
            [sys.executable, "-m", *line, *cluster, "--process", str(process), "--out", tmp_path / str(process)],
            cwd=examples.parent,
            env=os.environ | {"KERAS_BACKEND": "jax"},
        )
        for process in range(2)
    ]
    try:
        command(*line, "--out", tmp_path / "alone", KERAS_BACKEND="jax")
        assert [run.wait(240) for run in runs] == [0, 0]
    finally:
        for run in runs:
            run.kill()
    assert_alike(tmp_path / "alone", tmp_path / "0")
    assert not (tmp_path / "1").exists()
