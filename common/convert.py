"""From Keras weights to the ONNX graph that prediction runs."""

import contextlib
import logging
from pathlib import Path

import keras
import tf2onnx

from common import store
from common.errors import InputError
from common.files import replacing


def write_graph(paper: str, folder: Path) -> bytes:
    """Convert the network's `infer` method. The graph is kept in the folder, unless that is read-only."""
    if keras.backend.backend() != "tensorflow":
        raise InputError(f"{folder}: making its {store.GRAPH} needs KERAS_BACKEND=tensorflow")
    fingerprint = store.fingerprint(paper, folder)
    function = store.load_network(paper, folder).traced()
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=18)
    model.metadata_props.add(key="source", value=fingerprint)
    graph: bytes = model.SerializeToString()
    with contextlib.suppress(OSError), replacing(folder / store.GRAPH) as temporary:
        temporary.write_bytes(graph)
    return graph
