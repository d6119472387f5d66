"""A Keras user's habits, on each paper's network."""

import importlib
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import PAPERS, close

import textremoval
from common.errors import UsageError
from common.io import images
from recognition import Recognizer

STAGES = {"textremoval": "stroke_mask_1", "recognition": "stage_1_block_1", "dewarp": "E2", "quality": "F"}


@pytest.mark.parametrize("paper", PAPERS)
def test_a_network_fits_predicts_saves_and_shows_its_stages(paper, tmp_path, monkeypatch, unoptimised):
    monkeypatch.chdir(tmp_path)
    package = importlib.import_module(paper)
    keras.utils.set_random_seed(0)
    network, batches = package.build_model("smoke"), package.dataset("smoke", batches=1, repeat=True)
    network.compile(keras.optimizers.Adam(2e-3))
    network.optimizer.build(network.trainable_variables)  # or the step is traced twice
    history = network.fit(batches, epochs=12, verbose=0, callbacks=[keras.callbacks.CSVLogger("log.csv")]).history
    assert history["loss"][-1] < history["loss"][0]
    close(sum(history[name][0] for name in history if name != "loss"), history["loss"][0], 1e-3)

    given = batches[0][0]
    wanted = network.predict(given, verbose=0)
    network.save("network.keras")
    package.save_model(network, "folder")
    for again in (keras.saving.load_model("network.keras"), package.load_model("folder")):
        for name, value in again(given).items():
            close(value, wanted[name])
    assert np.std(keras.Model(network.input, network.get_layer(STAGES[paper]).output)(given)) > 0


def test_a_tf_dataset_trains_with_the_users_own_loss():
    network = textremoval.build_model("smoke")
    inputs, targets = textremoval.dataset("smoke")[0]
    network.compile("adam", loss={"image": "mae"})
    batches = tf.data.Dataset.from_tensors((inputs, {"image": np.float32(targets["clean"])}))
    before = np.abs(network(inputs)["image"] - targets["clean"]).mean()
    assert network.fit(batches, verbose=0).history["loss"] == [pytest.approx(before, rel=1e-4)]


def test_the_shipped_network_erases_as_plain_keras(examples):
    word = images.load_rgb(examples / "word.png")
    word = np.pad(images.resized(word, (32, 208)), ((16, 16), (8, 8), (0, 0)), "edge")[None]
    region = np.pad(np.ones((1, 32, 208, 1)), ((0, 0), (16, 16), (8, 8), (0, 0)))
    erased = textremoval.load_model().predict({"image": word, "region": region}, verbose=0)["image"]
    assert erased.std((1, 2)).max() < word.std((1, 2)).max() / 5


def test_overrides_change_a_recipe_and_a_wrong_one_lists_the_names():
    network = textremoval.build_model("smoke", "network.erase_widths=6,10", "loss_weights.luma=0")
    network.compile()
    assert network.get_layer("encoder_1_b").output.shape[-1] == 10
    assert "luma" not in network.term_weights
    with pytest.raises(UsageError, match="erase_widths"):
        textremoval.build_model("smoke", "network.width=3")
    with pytest.raises(UsageError, match="expected int"):
        textremoval.build_model("smoke", "network.steps=many")


def test_the_example_builds_fits_saves_exports_and_gets_an_answer(tmp_path, examples):
    done = subprocess.run(
        [sys.executable, examples / "keras_workflow.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    wanted = Recognizer(tmp_path / "out/model").read(examples / "word.png").text
    assert done.stdout.splitlines()[-1] == f"It reads: {wanted}"
