"""`textremoval.compact.planes` without its transposes, which ONNX Runtime cancels and TensorFlow carries out."""

from typing import Any

import tensorflow as tf

from common import tensors
from common.layers import Tensor
from textremoval.compact import planes


def _average_down(x: Tensor, side: int) -> Tensor:
    """The columns stand in for channels, along which TensorFlow's pooling is fast."""
    return tf.squeeze(tf.nn.avg_pool2d(tf.expand_dims(x, 2), (side, 1), 1, "SAME"), 2) if side > 1 else x


def _average_pool(x: Tensor, size: Any, stride: int = 1) -> Tensor:
    _, _, rows, columns = tf.unstack(tf.shape(x))
    if stride > 1:
        strips = tf.reduce_sum(tf.reshape(x, (-1, stride, columns)), 1)
        means = tf.reduce_sum(tf.reshape(strips, (-1, stride)), 1) * stride**-2
        return tf.reshape(means, (-1, x.shape[1], rows // stride, columns // stride))
    high, wide = (size, size) if isinstance(size, int) else size
    means = _average_down(tf.reshape(x, (-1, rows, columns)), high)
    if wide > 1:
        means = tf.transpose(_average_down(tf.transpose(means, (0, 2, 1)), wide), (0, 2, 1))
    return tf.reshape(means, (-1, x.shape[1], rows, columns))


def _max_pool(region: Tensor, reach: int) -> Tensor:
    return tensors.dilate(tf.squeeze(region, (0, 1)), reach)[None, ..., None]


def _double(x: Tensor) -> Tensor:
    _, _, rows, columns = tf.unstack(tf.shape(x))
    size = tf.stack([2 * rows, 2 * columns])
    doubled = tf.raw_ops.ResizeBilinear(
        images=tf.reshape(x, (-1, rows, columns, 1)), size=size, half_pixel_centers=True
    )
    return tf.reshape(doubled, (-1, x.shape[1], 2 * rows, 2 * columns))


REPLACEMENTS = {planes.average_pool: _average_pool, planes.max_pool: _max_pool, planes.double: _double}
