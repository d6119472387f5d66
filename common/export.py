"""The `export` command of every paper."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from common import runtime, store
from common.cli import console
from common.errors import InputError
from common.files import replacing

Sample = dict[str, np.ndarray]  # an `image`, and for the eraser its `mask`
Predict = Callable[..., object]  # the paper's prediction from (infer, config, *sample)
_TOLERANCE = 0.01  # of an output's range


def _checked(graph: runtime.Infer, network: Any, predict: Predict, sample: Sample, path: Path) -> None:
    """Hold the graph to the Keras network on every call that predicting the sample makes."""
    errors = []

    def both(**inputs: np.ndarray) -> dict[str, np.ndarray]:
        found, wanted = graph(**inputs), network.run(**inputs)
        for name, value in wanted.items():
            scale = 255 if value.dtype == np.uint8 else max(1.0, float(np.abs(value).max()))
            errors.append(np.abs(found[name].astype(float) - value).max() / scale)
        return wanted

    predict(both, network.config, *sample.values())
    if not np.max(errors) <= _TOLERANCE:
        raise InputError(
            f"{path}: not written, since it differs from Keras by {np.max(errors):.2g} of an output's range"
        )
    console.print(
        f"It differs from Keras by at most {np.max(errors):.2g} of an output's range, on a generated picture."
    )


def write(paper: str, model: store.Folder, out: Path, kind: str, predict: Predict, sample: Sample) -> Path:
    folder = store.resolve(paper, model)
    store.fingerprint(paper, folder)  # a wrong folder is refused before TensorFlow loads
    from common import convert, saved_model

    network = convert.loaded(paper, folder)
    if kind == "savedmodel":
        endpoint = importlib.import_module(f"{paper}.serving").endpoint(network, folder)
        return saved_model.write(network, endpoint, sample, out)
    graph = convert.to_onnx(network).SerializeToString() if kind == "onnx" else convert.to_litert(network)
    path = out / f"{paper}.{'onnx' if kind == 'onnx' else 'tflite'}"
    _checked((convert.onnx_runner if kind == "onnx" else convert.litert_runner)(graph), network, predict, sample, path)
    with replacing(path) as temporary:
        temporary.write_bytes(graph)
    return path


def command(paper: str, predict: Predict, sample: Callable[[np.random.Generator], Sample]) -> Callable[..., None]:
    def export(
        out: Path, model: Path | None = None, format: Literal["savedmodel", "onnx", "litert"] = "savedmodel"
    ) -> None:
        """Write a SavedModel for TF Serving to OUT/<version>, one above the highest there; or the network alone.

        Args:
            out: The folder that the server watches.
            model: A model folder. Default: the shipped model.
            format: onnx and litert write OUT/PAPER.onnx and OUT/PAPER.tflite.
        """
        print(write(paper, model, out, format, predict, sample(np.random.default_rng(0))))

    return export
