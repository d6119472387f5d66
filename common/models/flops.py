"""Counting a built network's floating-point operations."""

import math
from typing import Any

import tensorflow as tf


def _multiplications(operation: Any) -> int:
    first, second, result = (x.shape for x in (*operation.inputs[-2:], operation.outputs[0]))
    if operation.type == "Conv2D":
        return math.prod(result) * math.prod(second[:-1])
    if operation.type == "DepthwiseConv2dNative":
        return math.prod(result) * math.prod(second[:2])
    if operation.type == "Conv2DBackpropInput":  # a transposed convolution: the kernel, then the input
        return math.prod(second) * math.prod(first[:-1])
    transposed = operation.get_attr("transpose_a" if operation.type == "MatMul" else "adj_x")
    return int(math.prod(result) * first[-2 if transposed else -1])


def count(network: Any, side: int = 256) -> int | None:
    """Two for each multiply-add in the convolutions and matrix products for one picture. None if there is a loop.

    `side` stands for each length that the network leaves open.
    """
    specs = [tf.TensorSpec((1, *(length or side for length in x.shape[1:])), x.dtype) for x in network.inputs]
    function = tf.function(lambda *x: network(tf.nest.pack_sequence_as(network.input, x)), autograph=False)
    operations = function.get_concrete_function(*specs).graph.get_operations()
    if any("While" in operation.type for operation in operations):
        return None
    kinds = "Conv2D", "DepthwiseConv2dNative", "Conv2DBackpropInput", "MatMul", "BatchMatMulV2", "BatchMatMulV3"
    return 2 * sum(_multiplications(operation) for operation in operations if operation.type in kinds)
