"""From Keras weights to the ONNX graph that prediction runs."""

import contextlib
import logging
from pathlib import Path

import keras
import numpy as np
import onnx
import tf2onnx

from common import store
from common.errors import InputError
from common.files import replacing


def _halve(graph: onnx.GraphProto) -> None:
    """Store as float16 the weights that lose nothing by it. ONNX Runtime widens them once, when it loads the graph."""
    for tensor in graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size > 1000 and (values.astype(np.float16) == values).all():
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}/half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def write_graph(paper: str, folder: Path) -> bytes:
    """Convert the network's `infer` method. The graph is kept in the folder, unless that is read-only."""
    if keras.backend.backend() != "tensorflow":
        raise InputError(f"{folder}: making its {store.GRAPH} needs KERAS_BACKEND=tensorflow")
    fingerprint = store.fingerprint(paper, folder)
    function = store.load_network(paper, folder).traced()
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=18)
    _halve(model.graph)
    model.metadata_props.add(key="source", value=fingerprint)
    graph: bytes = model.SerializeToString()
    with contextlib.suppress(OSError), replacing(folder / store.GRAPH) as temporary:
        temporary.write_bytes(graph)
    return graph
