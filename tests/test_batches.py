"""Large folders: resuming, Ray, threads, kills and full disks."""

import csv
import json
import os
import pickle
import resource
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import printed

from common.io import cluster, images
from common.training import record
from dewarp import Dewarper
from quality import QualityScorer
from recognition import Recognizer
from textremoval import TextRemover

WORDS = "Harbour", "Parking", "=Total", "Museum", "Garden", "Station"


@pytest.fixture
def folder(tmp_path):
    for word in WORDS:
        images.save(tmp_path / f"in/{word}.png", printed(word, margin=20))
    return tmp_path / "in"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def start(*arguments, limit=resource.RLIM_INFINITY):
    """With a `limit`, a file cannot grow beyond it, as on a full disk."""
    return subprocess.Popen(
        [sys.executable, "-B", "-m", *map(str, arguments)],
        cwd=Path(__file__).parent.parent,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_batch_that_is_killed_again_and_again_ends_as_an_unbroken_one(tmp_path, command, sign, rng):
    for i in range(16):
        images.save(tmp_path / f"in/{i}.png", np.roll(sign, i, 0))
    line = "textremoval", tmp_path / "in", "--box", "205,322,695,390", "--skip-existing", "-o"
    command(*line, tmp_path / "whole")
    whole = contents(tmp_path / "whole")
    for wanted in (1, 4, 7):
        with start(*line, tmp_path / "out") as run:
            while len(contents(tmp_path / "out")) < wanted and run.poll() is None:
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.03))
            run.kill()
        assert contents(tmp_path / "out").items() <= whole.items()
    done = len(contents(tmp_path / "out"))
    assert len(command(*line, tmp_path / "out").stdout.splitlines()) == 16 - done
    assert contents(tmp_path / "out") == whole


def test_a_sheet_cut_at_any_byte_is_continued(folder, tmp_path, command, rng):
    sheet, line = tmp_path / "texts.csv", ("recognition", folder, "--csv")
    command(*line, sheet)
    whole = sheet.read_bytes()
    assert [row["text"] for row in rows(sheet)] == ["'=Total", "Garden", "Harbour", "Museum", "Parking", "Station"]
    assert not command(*line, sheet, "--skip-existing").stdout
    for cut in (2, *rng.integers(len(whole) // 2, len(whole), 2)):
        sheet.unlink()
        Path(f"{sheet}.part").write_bytes(whole[:cut])
        assert len(command(*line, sheet, "--skip-existing").stdout.splitlines()) == 6 - max(
            0, whole[:cut].count(b"\n") - 2
        )
        assert sheet.read_bytes() == whole
    assert "give --csv" in command("recognition", folder, "--skip-existing", status=2).stderr
    assert "cannot be continued" in command("quality", folder, "--csv", sheet, "--skip-existing", status=1).stderr
    assert sheet.read_bytes() == whole


def test_skipped_pages_still_count_for_the_least_score(tmp_path, command):
    images.save(tmp_path / "blank.png", np.zeros((200, 200), np.uint8))
    line = "quality", tmp_path / "blank.png", "--csv", tmp_path / "a.csv", "--min-score", 0.5, "--skip-existing"
    assert [bool(command(*line, status=1).stdout) for _ in range(2)] == [True, False]


def test_a_continued_report_lists_every_file_once(tmp_path, command):
    line = "inkwright", "redact", tmp_path / "in", "-o", tmp_path / "out", "--report", tmp_path / "r.jsonl"
    for name in "ab":
        images.save(tmp_path / f"in/{name}.png", printed("Write to ann@example.org", margin=20))
        assert command(*line, "--skip-existing").stdout.split() == [str(tmp_path / f"out/{name}.png")]
    report = [json.loads(row) for row in (tmp_path / "r.jsonl").read_text().splitlines()]
    assert [(Path(row["path"]).stem, row["findings"][0]["kind"]) for row in report] == [("a", "email"), ("b", "email")]


def test_a_full_disk_leaves_no_half_file_and_keeps_the_earlier_one(folder, tmp_path, sign):
    images.save(folder / "large.png", sign)
    images.save(tmp_path / "out/large.png", sign[:9])
    run = start("textremoval", folder, "--box", "9,9,60,40", "-o", tmp_path / "out", limit=30_000)
    assert run.communicate()[1] == f"error: {tmp_path / 'out/large.png'}: File too large\n"
    assert len(os.listdir(tmp_path / "out")) == 7
    assert images.load(tmp_path / "out/large.png").shape == sign[:9].shape


def test_training_outlives_a_full_disk_and_kills(tmp_path, command, rng):
    line = "tests.line", "--workers", 0, "--steps", 3000, "--out", tmp_path
    full = start(*line, limit=60_000)  # the checkpoint fits, and the model does not
    assert full.communicate()[1].endswith("model.weights.h5: File too large\n")
    assert not os.listdir(tmp_path / "model")
    with start(*line) as run:
        while not (tmp_path / "model/config.json").exists() and run.poll() is None:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 1))
        run.kill()
    assert record.load_checkpoint(tmp_path / "checkpoint.npz")[0].step >= 1000
    command(*line)
    assert record.load_checkpoint(tmp_path / "checkpoint.npz")[0].step == 3000


def test_ray_writes_the_same_files_and_reports_a_broken_one(folder, tmp_path, command):
    (folder / "broken.png").write_text("no picture")
    line = "textremoval", folder, "--box", "15,15,130,60", "-o", tmp_path / "out"
    alone, files = command(*line, status=1), contents(tmp_path / "out")
    (tmp_path / "out").rename(tmp_path / "alone")
    shared = command(*line, "--ray", status=1)
    assert (shared.stdout, contents(tmp_path / "out")) == (alone.stdout, files)
    assert alone.stderr in shared.stderr
    assert len(files) == 6


def test_a_cluster_that_is_not_there_is_named(folder, command):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"{address}: cannot join" in command("quality", folder, "--ray", address, status=1).stderr


def test_a_killed_ray_worker_loses_nothing_and_each_loads_once(tmp_path, monkeypatch):
    def load():
        with (tmp_path / "loads").open("a") as file:
            print(os.getpid(), file=file)
        return square

    def square(number):
        if number == 9 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    class Model:
        def __reduce__(self):
            return load, ()

    monkeypatch.setattr(cluster.runtime, "core_limit", 2)
    assert list(cluster.ordered_map(Model(), range(24))) == [number**2 for number in range(24)]
    loads = (tmp_path / "loads").read_text().split()
    assert (tmp_path / "killed").exists()
    assert 2 <= len(loads) == len(set(loads)) <= 3


def test_predictors_are_shared_between_threads_and_pickled(sign):
    remover, reader, dewarper, scorer = pickle.loads(
        pickle.dumps((TextRemover(), Recognizer(), Dewarper(), QualityScorer()))
    )

    def answers(shift):
        picture = sign[shift:, shift:]
        return (
            remover.erase(picture, regions=[(150, 280, 600, 380)]).image.tobytes(),
            reader.read(picture[280:380, 150:700]),
            dewarper.flatten(picture).image.tobytes(),
            scorer.score(picture).score,
        )

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(answers, [0, 9, 18] * 3)) == list(map(answers, [0, 9, 18])) * 3
