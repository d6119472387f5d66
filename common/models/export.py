"""The `export` command of every paper."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from common.cli import console
from common.errors import InputError
from common.io.files import replacing
from common.models import runtime, store

Sample = dict[str, np.ndarray]  # an `image`, and for the eraser its `mask`
Predict = Callable[..., object]  # the paper's prediction from (infer, config, *sample)


@dataclass(frozen=True)
class Exporter:
    """What a paper hands to the command."""

    models: store.ModelStore
    endpoint: Callable[[Any, Path], Any]  # the SavedModel's `Endpoint`, from the `InferenceGraph` and its folder
    predict: Predict
    sample: Callable[[np.random.Generator], Sample]


_TOLERANCE = 0.01  # of an output's range


def _check(converted: runtime.Infer, graph: Any, predict: Predict, sample: Sample, path: Path) -> None:
    """Hold the graph to the Keras network on every call that predicting the sample makes."""
    errors = []

    def both(**inputs: np.ndarray) -> dict[str, np.ndarray]:
        found, wanted = converted(**inputs), graph(**inputs)
        for name, value in wanted.items():
            scale = 255 if value.dtype == np.uint8 else max(1.0, float(np.abs(value).max()))
            errors.append(np.abs(found[name].astype(float) - value).max() / scale)
        return wanted

    predict(both, graph.config, *sample.values())
    if not np.max(errors) <= _TOLERANCE:
        raise InputError(
            f"{path}: not written, since it differs from Keras by {np.max(errors):.2g} of an output's range"
        )
    console.print(
        f"It differs from Keras by at most {np.max(errors):.2g} of an output's range, on a generated picture."
    )


def write(paper: Exporter, model: store.Folder, out: Path, kind: str) -> Path:
    folder, sample = paper.models.resolve(model), paper.sample(np.random.default_rng(0))
    paper.models.read_weights(folder)  # a wrong folder is refused before TensorFlow loads
    from common.models import convert, saved_model

    graph = convert.load(paper.models, folder)
    if kind == "savedmodel":
        return saved_model.write(paper.endpoint(graph, folder), sample, out)
    content = convert.to_onnx(graph).SerializeToString() if kind == "onnx" else convert.to_litert(graph)
    path = out / f"{paper.models.paper}.{'onnx' if kind == 'onnx' else 'tflite'}"
    converted = convert.onnx_runner(content) if kind == "onnx" else convert.litert_runner(content)
    _check(converted, graph, paper.predict, sample, path)
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path


def command(paper: Exporter) -> Callable[..., None]:
    def export(
        out: Path, model: Path | None = None, format: Literal["savedmodel", "onnx", "litert"] = "savedmodel"
    ) -> None:
        """Write a SavedModel for TF Serving to OUT/<version>, one above the highest there; or the network alone.

        Args:
            out: The folder that the server watches.
            model: A model folder. Default: the shipped model.
            format: onnx and litert write OUT/PAPER.onnx and OUT/PAPER.tflite.
        """
        print(write(paper, model, out, format))

    return export
