"""From Keras weights to the ONNX graph that prediction runs, and to LiteRT."""

import contextlib
import logging
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import tf2onnx

from common import runtime, store
from common.errors import InputError
from common.files import replacing


def _halve(graph: onnx.GraphProto) -> None:
    """Store as float16 the weights that lose nothing by it. ONNX Runtime widens them once, when it loads the graph."""
    for tensor in graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size > 1000 and (values.astype(np.float16) == values).all():
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}/half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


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


def loaded(paper: str, folder: Path) -> Any:
    if keras.backend.backend() != "tensorflow":
        raise InputError(f"{folder}: converting it needs KERAS_BACKEND=tensorflow")
    return store.load_network(paper, folder)


def to_onnx(network: Any) -> onnx.ModelProto:
    """The network's `infer` method."""
    function = network.traced()
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=18)
    _scale_by_constants(model.graph)
    _prune(model.graph)
    _halve(model.graph)
    return model


def onnx_runner(graph: bytes) -> runtime.Infer:
    return partial(runtime.call, runtime.session(graph, 1))


def to_litert(network: Any) -> bytes:
    """The network's `infer` method, in LiteRT's built-in operations alone."""
    import tensorflow as tf

    function = network.traced().get_concrete_function()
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


def write_graph(paper: str, folder: Path) -> bytes:
    """The graph that prediction runs. It is kept in the folder, unless that is read-only."""
    fingerprint = store.fingerprint(paper, folder)
    model = to_onnx(loaded(paper, folder))
    model.metadata_props.add(key="source", value=fingerprint)
    graph: bytes = model.SerializeToString()
    with contextlib.suppress(OSError), replacing(folder / store.GRAPH) as temporary:
        temporary.write_bytes(graph)
    return graph
