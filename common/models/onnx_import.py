"""An ONNX network as TensorFlow operations, so that a SavedModel can hold it. It knows those that PP-OCR uses."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import tensorflow as tf

from common.layers import Tensor

_ALIGNMENT = 16  # floats; TensorFlow splits a tensor at multiples of this without copying it
_KERNELS = "Conv", "ConvTranspose", "MatMul"


class _Picture(NamedTuple):
    """What ONNX has as (batch, channel, row, column), held with its channels last, as TensorFlow's CPU kernels need."""

    values: Tensor


def _as_in_onnx(x: Any) -> Any:
    return tf.transpose(x.values, (0, 3, 1, 2)) if isinstance(x, _Picture) else x


def _channels_last(x: Any) -> Any:
    if isinstance(x, _Picture):
        return x.values
    if isinstance(x, np.ndarray):
        return x.transpose(0, 2, 3, 1) if x.ndim == 4 else x
    return tf.transpose(x, (0, 2, 3, 1))


def _arranged(node: onnx.NodeProto, kernel: np.ndarray) -> np.ndarray:
    """A kernel in TensorFlow's order of axes."""
    if node.op_type == "MatMul":
        return kernel
    return kernel.transpose((2, 3, 0, 1) if _attributes(node).get("group", 1) > 1 else (2, 3, 1, 0))


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


def _conv(x: Tensor, kernel: Tensor, strides: list[int], group: int, pads: Any = None, **_: Any) -> Tensor:
    padding = "SAME"
    if pads and max(strides) > 1:  # "SAME" pads only the end; and explicit padding crashes a fused depthwise kernel
        x, padding = tf.pad(x, [[0, 0], pads[::2], pads[1::2], [0, 0]]), "VALID"
    if group > 1 and strides[0] != strides[1]:  # which that kernel does not take
        return tf.nn.depthwise_conv2d(x, kernel, [1] * 4, padding)[:, :: strides[0], :: strides[1]]
    return (tf.nn.depthwise_conv2d if group > 1 else tf.nn.conv2d)(x, kernel, [1, *strides, 1], padding)


def _conv_transpose(x: Tensor, kernel: Tensor, strides: list[int], **_: Any) -> Tensor:
    """Of a kernel as large as its stride."""
    kernel = tf.transpose(tf.reshape(kernel, (1, 1, -1, kernel.shape[3])), (0, 1, 3, 2))
    return tf.nn.depth_to_space(tf.nn.conv2d(x, kernel, 1, "VALID"), strides[0])


def _add(a: Tensor, b: Any) -> Tensor:
    is_bias = isinstance(b, np.ndarray) and b.ndim == 4 and b.size == a.shape[-1]
    return tf.nn.bias_add(a, b.ravel()) if is_bias else a + b  # which TensorFlow joins to the convolution before it


def _batch_norm(x: Tensor, gain: Any, bias: Any, mean: Any, variance: Any, epsilon: float, **_: Any) -> Tensor:
    return (x - mean) * (gain / np.sqrt(variance + np.float32(epsilon))) + bias


def _slice(x: Tensor, *limits: np.ndarray) -> Tensor:
    """Along one axis."""
    start, stop, axis = (int(limit[0]) for limit in limits[:3])
    return x[(*[slice(None)] * axis, slice(start, stop))]


def _reshape(x: Tensor, shape: Any) -> Tensor:
    """A length of 0 stays as it is."""
    kept = tf.unstack(tf.shape(x, tf.int64))
    lengths = tf.unstack(tf.cast(shape, tf.int64))
    return tf.reshape(x, [tf.where(n == 0, kept[i], n) if i < len(kept) else n for i, n in enumerate(lengths)])


_ELEMENTWISE: dict[str, Callable[..., Tensor]] = {
    "Add": _add,
    "Sub": tf.subtract,
    "Mul": tf.multiply,
    "Div": tf.truediv,
    "Pow": tf.pow,
    "Sqrt": tf.sqrt,
    "Erf": tf.math.erf,
    "Relu": tf.nn.relu,
    "Sigmoid": tf.sigmoid,
    "HardSigmoid": lambda x, alpha, beta: tf.nn.relu6(6 * (alpha * x + beta)) / 6,
}
_ON_PICTURES: dict[str, Callable[..., Tensor]] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "BatchNormalization": _batch_norm,
    "MaxPool": lambda x, kernel_shape, strides, **_: tf.nn.max_pool2d(x, kernel_shape, strides, "SAME"),
    "AveragePool": lambda x, kernel_shape, strides, **_: tf.nn.avg_pool2d(x, kernel_shape, strides, "VALID"),
    "GlobalAveragePool": lambda x, **_: tf.reduce_mean(x, (1, 2), keepdims=True),
    "Resize": lambda x, area, scales, **_: tf.image.resize(x, tf.shape(x)[1:3] * int(scales[2]), "nearest"),
}
_OTHERS: dict[str, Callable[..., Tensor]] = {
    "Concat": lambda *parts, axis: tf.concat(parts, axis),
    "MatMul": tf.matmul,
    "ReduceMean": lambda x, axes, keepdims=1: tf.reduce_mean(x, axes, bool(keepdims)),
    "Reshape": _reshape,
    "Shape": lambda x: tf.shape(x, tf.int64),
    "Slice": _slice,
    "Softmax": tf.nn.softmax,
    "Squeeze": lambda x, axes: tf.squeeze(x, axes),
    "Transpose": tf.transpose,
    "Unsqueeze": lambda x, axes: tf.expand_dims(x, axes[0]),
}


def _compute(kind: str, inputs: list[Any], attributes: dict[str, Any]) -> Any:
    has_picture = any(isinstance(x, _Picture) for x in inputs)
    if kind == "Identity":
        return inputs[0]
    if kind == "ReduceMean" and attributes["axes"] == [2, 3]:
        kind = "GlobalAveragePool"
    if kind in _ON_PICTURES:
        return _Picture(_ON_PICTURES[kind](_channels_last(inputs[0]), *inputs[1:], **attributes))
    if has_picture and kind in _ELEMENTWISE:
        return _Picture(_ELEMENTWISE[kind](*map(_channels_last, inputs), **attributes))
    if has_picture and kind == "Concat" and attributes["axis"] == 1:
        return _Picture(tf.concat([*map(_channels_last, inputs)], 3))
    return (_ELEMENTWISE | _OTHERS)[kind](*map(_as_in_onnx, inputs), **attributes)


class Network:
    """From one batch of pictures to one output; each with its channels last, if it has any.

    The kernels are one `variable`: as constants, they would be copied at each step of saving and loading.
    """

    def __init__(self, path: Path) -> None:
        self._graph = onnx.load(path).graph
        self._constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in self._graph.initializer}
        kernels = {
            node.input[1]: _arranged(node, self._constants[node.input[1]])
            for node in self._graph.node
            if node.op_type in _KERNELS and node.input[1] in self._constants
        }
        self._shapes = {name: kernel.shape for name, kernel in kernels.items()}
        parts = [np.pad(kernel.ravel(), (0, -kernel.size % _ALIGNMENT)) for kernel in kernels.values()]
        self._lengths = [len(part) // _ALIGNMENT for part in parts]
        self.variable = tf.Variable(np.concatenate(parts).reshape(-1, _ALIGNMENT), trainable=False)

    @tf.autograph.experimental.do_not_convert
    def __call__(self, pictures: Tensor) -> Tensor:
        values: dict[str, Any] = self._constants | {self._graph.input[0].name: _Picture(pictures)}
        for (name, shape), part in zip(self._shapes.items(), tf.split(self.variable, self._lengths), strict=True):
            size = int(np.prod(shape))
            values[name] = tf.reshape(tf.reshape(part, [-1])[:size] if size % _ALIGNMENT else part, shape)
        for node in self._graph.node:
            values[node.output[0]] = _compute(node.op_type, [values[name] for name in node.input], _attributes(node))
        result = values[self._graph.output[0].name]
        return result.values if isinstance(result, _Picture) else result
