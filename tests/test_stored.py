"""What earlier releases stored, in format 1, still opens: an eraser of 0.3.0, and the rest of 0.1.0."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import close, models

from common.models import runtime
from common.training import record
from common.training.config import Options
from quality import datasets, label
from recognition.inference import spelling
from recognition.train import RecognitionOptions, train
from textremoval import train as erasing
from textremoval.api import RECIPES


@pytest.fixture
def stored(tmp_path):
    with zipfile.ZipFile(Path(__file__).parent / "reference/format1.zip") as file:
        file.extractall(tmp_path)
    return tmp_path


def test_its_model_answers_as_it_did(stored):
    image = np.random.default_rng(0).integers(256, size=(1, 32, 64, 1), dtype=np.uint8)
    output = runtime.Graph(models("recognition"), stored / "run")(
        image=image, allowed=np.ones(39, bool), spelling=spelling.NO_TABLE
    )
    assert output["classes"][0, :8].tolist() == [29, 21, 14, 37, 8, 30, 7, 29]
    close(output["score"], 0.08608581)


def test_its_run_resumes(stored):
    train(RecognitionOptions("smoke", steps=4, workers=0, out=stored / "run"))
    assert [row["step"] for row in record.load_checkpoint(stored / "run/checkpoint.npz")[0].log] == [1, 2, 3, 4]


def test_its_eraser_of_another_shape_answers_resumes_and_starts_a_run(stored):
    network = models("textremoval").load(stored / "eraser")
    image = np.random.default_rng(0).random((1, 16, 16, 3), np.float32)
    erased = network({"image": 255 * image, "region": np.ones_like(image[..., :1])})["image"]
    close(erased[0, 5, 7] / 255, [0.5613875, 0.6846865, 0.5290959])
    erasing.train(Options("compact", steps=4, batch=2, workers=0, out=stored / "eraser"))
    assert [row["step"] for row in record.load_checkpoint(stored / "eraser/checkpoint.npz")[0].log] == [1, 2, 3, 4]
    onward = Options("compact", init=stored / "eraser", out=stored / "new")
    assert onward.resolve(RECIPES, models("textremoval")).network == network.config != RECIPES["compact"].network


def test_its_labelled_set_is_extended(stored):
    before = datasets.read(stored / "labelled")
    label.fill(label.Settings(stored / "labelled", 3, (100, 100)))
    *kept, _ = datasets.read(stored / "labelled")
    assert kept == before
