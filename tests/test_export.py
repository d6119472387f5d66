"""The export command, and its ONNX and LiteRT files. tests/test_serving.py has the SavedModels."""

import importlib

import numpy as np
import pytest
from helpers import PAPERS

from common.errors import InputError
from common.models import convert, export


def exported(paper, folder, kind):
    return export.write(importlib.import_module(f"{paper}.export").EXPORTER, None, folder, kind)


@pytest.mark.parametrize("paper", PAPERS)
def test_litert_files_match_keras(paper, tmp_path):
    assert exported(paper, tmp_path, "litert").read_bytes()[4:8] == b"TFL3"


def test_a_graph_that_differs_from_keras_is_not_written(tmp_path, monkeypatch):
    assert exported("quality", tmp_path / "good", "onnx").name == "quality.onnx"
    good = convert.onnx_runner((tmp_path / "good/quality.onnx").read_bytes())
    monkeypatch.setattr(convert, "to_litert", lambda network: b"")
    monkeypatch.setattr(
        convert, "litert_runner", lambda graph: lambda **inputs: good(**inputs) | {"score": np.zeros(())}
    )
    with pytest.raises(InputError, match="differs from Keras"):
        exported("quality", tmp_path / "bad", "litert")
    assert not (tmp_path / "bad").exists()


def test_the_command_names_a_missing_model(tmp_path, command):
    assert "not a model folder" in command("dewarp.export", "--model", tmp_path, "--out", tmp_path, status=1).stderr
