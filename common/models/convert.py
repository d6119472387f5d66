"""From Keras weights to the ONNX graph that prediction runs, and to LiteRT."""

import contextlib
import io
import logging
import re
import sys
from functools import partial
from itertools import permutations
from pathlib import Path

import h5py
import keras
import numpy as np
import onnx
import tf2onnx

from common.errors import InputError
from common.io.files import replacing
from common.models import runtime, store
from common.models.graph import InferenceGraph


def _large_weights(graph: onnx.GraphProto) -> list[tuple[onnx.TensorProto, np.ndarray]]:
    arrays = ((tensor, onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer)
    return [(tensor, values) for tensor, values in arrays if values.dtype == np.float32 and values.size > 100]


def _halve(graph: onnx.GraphProto) -> None:
    """Store as float16 the weights that lose nothing by it. ONNX Runtime widens them once, when it loads the graph."""
    for tensor, values in _large_weights(graph):
        if (values.astype(np.float16) == values).all():
            name = tensor.name
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}/half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def _refer_to(graph: onnx.GraphProto, weights: bytes) -> None:
    """Take the initialisers from where they lie in the Keras weights file, as ONNX's external data.

    The converter has reordered the axes of many. Nodes do that instead, and ONNX Runtime folds them when it loads.
    """
    stored: dict[bytes, tuple[np.ndarray, int]] = {}

    def note(_: str, item: h5py.Group | h5py.Dataset) -> None:
        if isinstance(item, h5py.Dataset) and item.id.get_offset():
            stored[np.sort(item[()].astype(np.float32), None).tobytes()] = item[()], item.id.get_offset()

    with h5py.File(io.BytesIO(weights)) as file:
        file.visititems(note)
    for tensor, values in _large_weights(graph):
        if (key := np.sort(values, None).tobytes()) not in stored:
            continue
        source, offset = stored[key]
        orders = permutations(range(source.ndim))
        matching = (axes for axes in orders if np.array_equal(source.transpose(axes).ravel(), values.ravel()))
        if not (order := next(matching, ())):
            continue
        name = tensor.name
        tensor.CopyFrom(onnx.numpy_helper.from_array(source, f"{name}/stored"))
        onnx.external_data_helper.set_external_data(tensor, store.WEIGHTS, offset, len(tensor.raw_data))
        tensor.ClearField("raw_data")
        graph.initializer.append(onnx.numpy_helper.from_array(np.array(values.shape, np.int64), f"{name}/shape"))
        for node in (  # last first
            onnx.helper.make_node("Reshape", [f"{name}/ordered", f"{name}/shape"], [name]),
            onnx.helper.make_node("Transpose", [f"{name}/float"], [f"{name}/ordered"], perm=order),
            onnx.helper.make_node("Cast", [tensor.name], [f"{name}/float"], to=onnx.TensorProto.FLOAT),
        ):
            graph.node.insert(0, node)


def _scale_by_constants(graph: onnx.GraphProto) -> None:
    """Give each `upsample` its factor. Working out its size takes fifteen nodes, a cost on small inputs."""
    makers = {output: node for node in graph.node for output in node.output}

    def factor(name: str, depth: int) -> int:
        if not depth or name not in makers:
            return 0
        found = re.search(r"upsample(\d+)", makers[name].name)
        return int(found[1]) if found else max((factor(x, depth - 1) for x in makers[name].input), default=0)

    for node in graph.node:
        if node.op_type == "Resize" and len(node.input) == 4 and (scale := factor(node.input[3], 3)):
            scales = np.array([1, 1, scale, scale], np.float32)
            graph.initializer.append(onnx.numpy_helper.from_array(scales, f"{node.name}/scales"))
            node.input[2:] = [f"{node.name}/scales"]
            for attribute in node.attribute:  # the same at a whole factor; ONNX Runtime has a fast path for the second
                if attribute.s == b"tf_half_pixel_for_nn":
                    attribute.s = b"asymmetric"


def _prune(graph: onnx.GraphProto) -> None:
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return  # a loop's body can use any earlier value
    needed = {output.name for output in graph.output}
    for node in list(reversed(graph.node)):
        if needed.isdisjoint(node.output):
            graph.node.remove(node)
        else:
            needed.update(node.input)
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in needed]:
        graph.initializer.remove(tensor)


def load(models: store.ModelStore, folder: Path) -> InferenceGraph:
    if keras.backend.backend() != "tensorflow":
        raise InputError(f"{folder}: converting it needs KERAS_BACKEND=tensorflow")
    return models.graph(models.load(folder))


def to_onnx(graph: InferenceGraph, weights: bytes | None = None) -> onnx.ModelProto:
    """With the content of the network's weights file, the result refers to that and holds no copy."""
    function = graph.traced()
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=18)
    _scale_by_constants(model.graph)
    _prune(model.graph)
    if weights:
        _refer_to(model.graph, weights)
    else:
        _halve(model.graph)
    return model


def onnx_runner(graph: bytes) -> runtime.Infer:
    return partial(runtime.call, runtime.session(graph, 1))


def to_litert(graph: InferenceGraph) -> bytes:
    """In LiteRT's built-in operations alone."""
    import tensorflow as tf

    function = graph.traced().get_concrete_function()
    holder = tf.Module()
    holder.weights = list(function.variables)
    with contextlib.redirect_stdout(sys.stderr):
        return bytes(tf.lite.TFLiteConverter.from_concrete_functions([function], holder).convert())


def litert_runner(graph: bytes) -> runtime.Infer:
    try:
        from ai_edge_litert.interpreter import Interpreter
    except ImportError as error:
        raise InputError("--format litert needs LiteRT, to check the file: pip install '.[litert]'") from error
    return Interpreter(model_content=graph).get_signature_runner()  # type: ignore[no-any-return]


def write_graph(models: store.ModelStore, folder: Path) -> bytes:
    """The graph that prediction runs. It is kept in the folder, unless that is read-only."""
    weights, fingerprint = models.read_weights(folder)
    model = to_onnx(load(models, folder), weights)
    model.metadata_props.add(key="source", value=fingerprint)
    graph: bytes = model.SerializeToString()
    with contextlib.suppress(OSError), replacing(folder / store.GRAPH) as temporary:
        temporary.write_bytes(graph)
    return graph
