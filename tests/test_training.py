import csv
import importlib
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import PAPERS, close, models
from line import MODELS, Line, fit

from common.errors import InputError
from common.recipes import Schedule
from common.training import loop, record
from common.training.feed import Feed, Workers, share_of, shuffled
from common.training.optimizers import orthogonalize
from dewarp.compact.losses import relative_loss


def log(folder):
    return list(csv.DictReader((folder / "log.csv").read_text().splitlines()))


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path):
    fit(tmp_path / "whole", Line())
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "broken", Line(interrupted=17))
    assert record.load_checkpoint(tmp_path / "broken/checkpoint.npz")[0].step == 18
    fit(tmp_path / "broken", Line())
    whole, broken = (record.load_checkpoint(tmp_path / name / "checkpoint.npz")[1] for name in ("whole", "broken"))
    assert all(map(np.array_equal, whole, broken))
    assert float(log(tmp_path / "broken")[-1]["loss"]) < float(log(tmp_path / "broken")[0]["loss"]) / 10
    with pytest.raises(InputError, match="another seed"):
        fit(tmp_path / "broken", Line(), seed=1)


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint_and_the_best_model(tmp_path, monkeypatch):
    monkeypatch.setattr(loop._Run, "validations", 4)
    with pytest.raises(InputError, match="not finite at step 25"):
        fit(tmp_path / "a", Line(poisoned=25), scores=(2, 1))
    state, values = record.load_checkpoint(tmp_path / "a/checkpoint.npz")
    assert (state.step, state.best) == (20, 2)
    assert all(np.isfinite(value).all() for value in values)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "b", Line(interrupted=9))
    close(MODELS.load(tmp_path / "a").get_weights()[0], record.load_checkpoint(tmp_path / "b/checkpoint.npz")[1][0])


def test_a_fine_tune_that_only_gets_worse_returns_its_start(tmp_path):
    start = fit(tmp_path / "start", Line(), steps=3)
    tuned = fit(tmp_path / "tuned", Line(), scores=(2, 1), init=start)
    close(MODELS.load(tuned).get_weights()[0], MODELS.load(start).get_weights()[0])
    assert [(row["step"], row["val_score"]) for row in log(tmp_path / "tuned") if row["val_score"]] == [
        ("0", "2"),
        ("40", "1"),
    ]


def test_without_validation_the_last_weights_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(loop._Run, "validations", 4)
    network = MODELS.load(fit(tmp_path, Line(), scores=(), validate=False))
    close(network.get_weights()[0], record.load_checkpoint(tmp_path / "checkpoint.npz")[1][0])


def test_minutes_fit_the_whole_schedule_into_the_time(tmp_path, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": staticmethod(lambda: next(ticks) / 4)}))
    fit(tmp_path, Line(), minutes=1)
    last = log(tmp_path)[-1]
    assert float(last["seconds"]) == pytest.approx(60, abs=1)
    assert float(last["rate"]) < 0.3 / 20


def test_a_steps_batch_does_not_depend_on_where_the_run_began():
    from_start = Feed(Workers(Line(), 0, 2, 0), 3)
    batches = [from_start[step]["image"] for step in range(400)]
    assert np.array_equal(Feed(Workers(Line(), 0, 2, 0), 3)[399]["image"], batches[399])
    assert len(from_start.made) < 140
    assert sorted(shuffled(0, position, 7) for position in range(7, 14)) == list(range(7))
    assert [n for position in range(12) if (n := share_of(position, 0.25)) is not None] == [0, 1, 2]


def test_muon_evens_out_the_singular_values(rng):
    values = np.linalg.svd(orthogonalize((rng.normal(size=(30, 8)) * np.arange(1, 9)).astype(np.float32)))[1]
    assert 0.6 < values.min() < values.max() < 1.25


def test_the_rate_follows_its_shape():
    schedule = Schedule(1, 1, "adam", 2.0, shape="one_cycle")
    close([schedule.rate_at(done) for done in (0.05, 0.1, 0.55)], [1, 2, 1])
    assert replace(schedule, shape="constant").rate_at(0.99) == 2


@pytest.mark.parametrize("paper", PAPERS)
def test_every_paper_trains_on_jax_without_tensorflow(paper, tmp_path, command, examples):
    (tmp_path / "tensorflow.py").write_text(
        "raise ModuleNotFoundError('No module named tensorflow', name='tensorflow')"
    )
    feeding = ("--pool", 2, "--workers", 1, "--no-validate") if paper == "dewarp" else ("--workers", 0)
    options = "--recipe", "smoke", "--steps", 2, *feeding, "--out", tmp_path / "run"
    command(f"{paper}.train", *options, KERAS_BACKEND="jax", PYTHONPATH=str(tmp_path))
    trained, state = models(paper).load(tmp_path / "run"), log(tmp_path / "run")
    assert keras.backend.backend() == "tensorflow"
    assert all(np.isfinite(weight).all() for weight in trained.get_weights())
    assert [row["step"] for row in state] == ["1", "2"]


def test_the_compact_dewarpers_loss_is_the_same_on_jax():
    error = np.arange(128, dtype=np.float32).reshape(1, 8, 8, 2)
    script = f"from dewarp.compact.losses import *; print(float(relative_loss(ops.array({error.tolist()}))))"
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"KERAS_BACKEND": "jax"})
    close(float(printed), relative_loss(error))


@pytest.mark.parametrize(("paper", "kind"), [("dewarp", "DewarpOptions"), ("quality", "QualityOptions")])
def test_the_compact_recipe_starts_from_the_shipped_weights(paper, kind, tmp_path, eagerly):
    module, short = importlib.import_module(f"{paper}.train"), {"steps": 2, "batch": 2, "rate": 1e-9, "workers": 0}
    module.train(getattr(module, kind)("compact", init=Path("shipped"), out=tmp_path, validate=False, **short))
    shipped, tuned = (models(paper).load(folder) for folder in (None, tmp_path))
    for a, b in zip(shipped.get_weights(), tuned.get_weights(), strict=True):
        close(a, b)


def test_the_same_command_resumes_after_a_kill(tmp_path, command, examples):
    arguments = ["textremoval.train", "--recipe", "smoke", "--steps", "1000", "--batch", "1", "--out", str(tmp_path)]
    arguments += ["--workers", "0", "--set", "loss_weights.adversarial=0", "network.steps=1", "schedule.echo=8"]
    with subprocess.Popen([sys.executable, "-m", *arguments], cwd=examples.parent, stderr=subprocess.DEVNULL) as run:
        while not (tmp_path / "checkpoint.npz").exists() and run.poll() is None:
            time.sleep(0.05)
        run.kill()
    assert "at step 500" in command(*arguments).stderr
    rows = log(tmp_path)
    assert [int(row["step"]) // 10 for row in rows] == list(range(1, 101))  # no row is lost or doubled
    assert np.mean([float(row["loss"]) for row in rows[-10:]]) < 0.8 * float(rows[0]["loss"])
    events = [
        tf.compat.v1.Event.FromString(x.numpy())
        for x in tf.data.TFRecordDataset(sorted((tmp_path / "tensorboard").iterdir())).ignore_errors()
    ]
    last = {value.tag: value for event in events if event.step == 1000 for value in event.summary.value}
    assert last["training/loss"].simple_value == pytest.approx(float(rows[-1]["loss"]))
    assert last["validation/samples"].image.width > 32
    assert (tmp_path / "curves.png").exists()
    assert list((tmp_path / "samples").iterdir())
