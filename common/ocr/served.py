"""`paddle.likelihood` and `paddle.spell` in TensorFlow, for a SavedModel."""

import tensorflow as tf

from common import runs, tensors
from common.layers import Tensor
from common.models.onnx_import import Network
from common.ocr import paddle


def _scaled(rgb: Tensor) -> Tensor:
    return tensors.f32(rgb[None, ..., ::-1]) * (1 / 127.5) - 1


class Detector:
    def __init__(self) -> None:
        self.network = Network(paddle._model("PP-OCRv6_det_small.onnx"))

    def _tile(self, rgb: Tensor) -> Tensor:
        grey, anchor = tensors.grey(rgb), tf.constant(paddle._anchor(2 * paddle._TILE)[..., 0])
        likelihood = tf.zeros(tensors.size(rgb))
        if tf.reduce_max(grey) - tf.reduce_min(grey) > 2:
            strip = tf.tile(anchor[:, : tf.shape(rgb)[1], None], (1, 1, 3))
            likelihood = self.network(_scaled(tf.concat([rgb, strip], 0)))[0, : tf.shape(rgb)[0], :, 0]
        return likelihood

    def likelihood(self, rgb: Tensor) -> Tensor:
        """Always `anchored`."""
        size, overlap = tensors.size(rgb), paddle._OVERLAP
        padded = -(-size // 32) * 32
        for axis in (0, 1):
            rgb = tf.gather(rgb, tf.minimum(tf.range(padded[axis]), size[axis] - 1), axis=axis)
        counts, core = tf.maximum(-(-(padded - 2 * overlap) // paddle._TILE), 1), tf.zeros(padded)
        for tile in tf.reshape(tensors.grid_points(tf.range(counts[0]), tf.range(counts[1])), (-1, 2)):
            start, stop = padded * tile // counts // 32 * 32, padded * (tile + 1) // counts // 32 * 32
            first = tf.maximum(start - overlap, 0)
            seen = self._tile(tensors.crop(rgb, first, stop + overlap))
            core = tensors.with_crop(core, start, tensors.crop(seen, start - first, stop - first))
        return tensors.crop(core, size * 0, size)


class Reader:
    def __init__(self) -> None:
        self.network, self.alphabet = Network(paddle._model("PP-OCRv6_rec_small.onnx")), paddle.alphabet()

    def spell(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """The characters of an upright crop, as places in the `alphabet`, and the confidence."""
        width = tensors.clip(tensors.i32(tf.round(48 * tf.shape(rgb)[1] / tf.shape(rgb)[0])), 8, 8000)
        batch = tf.pad(_scaled(tensors.resize(rgb, [48, width])), [[0, 0], [0, 0], [0, 16 - width % 8], [0, 0]])
        probabilities = self.network(tf.ensure_shape(batch, (1, 48, None, 3)))[0]
        best = tf.argmax(probabilities, 1, tf.int32)
        written = (best > 0) & (best != tf.pad(best, [[1, 0]])[:-1])
        chances = runs.select(tf.reduce_max(probabilities, 1), written)
        return runs.select(best, written), tf.math.divide_no_nan(tf.reduce_sum(chances), tensors.f32(tf.size(chances)))
