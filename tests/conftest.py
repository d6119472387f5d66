import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from common.io import images
from inkwright import Redactor
from textremoval import TextRemover

ROOT = Path(__file__).parent.parent
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # in the commands that tests start; its idle threads spin
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # the tests compile far longer than they compute
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def eagerly():
    """For a few steps of training, which take far less time than tracing them."""
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


@pytest.fixture
def unoptimised():
    """TensorFlow would optimise a small network's graph for longer than it then runs it."""
    import tensorflow as tf

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    yield
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def remover():
    return TextRemover()


@pytest.fixture(scope="session")
def redactor():
    return Redactor()


@pytest.fixture
def sign(examples):
    return images.load(examples / "sign.jpg")


@pytest.fixture
def letter(examples):
    return images.load_rgb(examples / "letter.png")


@pytest.fixture(scope="session")
def addons():
    stored = json.loads((ROOT / "tests/reference/addons.json").read_text())
    return {name: np.array(value, np.float32) for name, value in stored.items()}


@pytest.fixture(scope="session")
def command():
    """Run `python -m ...` as a user would, and insist on its exit status and on no traceback."""

    def run(*arguments, status=0, **environment):
        line = [sys.executable, "-m", *map(str, arguments)]
        done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, env=os.environ | environment)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
