"""The SavedModel's graph: a page in, its scores out, by the rules of `crops.py`."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from common import serving
from common.layers import Tensor
from common.synth.damage import REASONS
from quality.crops import BLACK, BORDER, GOOD, GRAIN, PLAIN, RETAKE, SIDE, SOME_TEXT, UNLIT, WHITE


def _content(rgb: Tensor) -> Tensor:
    grey = serving.grey(rgb)[..., 0]
    low, high = [tf.constant(0)] * 2, tf.unstack(tf.shape(grey))
    for axis in (0, 1, 0, 1):
        part = grey[low[0] : high[0], low[1] : high[1]]
        busy = tf.reduce_max(part, 1 - axis) - tf.reduce_min(part, 1 - axis) > PLAIN
        low[axis] += tf.argmax(busy, output_type=tf.int32)
        high[axis] -= tf.argmax(busy[::-1], output_type=tf.int32)
    return rgb[tf.maximum(0, low[0] - BORDER) : high[0] + BORDER, tf.maximum(0, low[1] - BORDER) : high[1] + BORDER]


def endpoint(network: Any, folder: Path) -> serving.Endpoint:
    side = network.config.crop

    def look(page: Tensor, limit: Tensor) -> Any:
        size = tf.cast(tf.shape(page)[:2], tf.float64)
        size = tf.cast(
            tf.maximum(tf.round(size * tf.minimum(tf.cast(limit, tf.float64) / tf.reduce_max(size), 1)), 1), tf.int32
        )
        cells = serving.resized(page, size[0], size[1])
        for axis in (1, 0):  # to (rows, side, columns, side, 3)
            count = tf.maximum(1, tf.cast(tf.round(size[axis] / side), tf.int32))
            starts = tf.range(count) * tf.maximum(size[axis] - side, 0) // tf.maximum(count - 1, 1)
            cells = tf.gather(cells, (starts[:, None] + tf.range(side)) % size[axis], axis=axis)
        cells = tf.transpose(cells, (0, 2, 1, 3, 4))
        grey = tf.cast(serving.grey(tf.reshape(cells, (-1, side, side, 3))), tf.float32)
        grey = tf.round(tf.nn.avg_pool2d(grey, GRAIN, 1, "VALID"))
        low, high = (tf.reshape(f(grey, (1, 2, 3)), tf.shape(cells)[:2]) for f in (tf.reduce_min, tf.reduce_max))
        spread = high - low
        busy = (spread > PLAIN) | (spread == tf.reduce_max(spread))
        unlit = tf.reduce_mean(tf.cast(tf.boolean_mask(high, busy) < WHITE - PLAIN, tf.float32)) > UNLIT
        hidden = tf.cast(((high <= BLACK) | ((low >= WHITE) & unlit)) & ~busy, tf.float32)
        bordering = tf.nn.max_pool2d(hidden[None, ..., None], 3, 1, "SAME")[0, ..., 0]
        crops = tf.ensure_shape(tf.boolean_mask(cells, busy), (None, side, side, 3))
        output = network.infer(crops, tf.boolean_mask(bordering, busy), tf.reduce_sum(hidden))
        return output | {"text": tf.where(tf.reduce_max(spread) > PLAIN, output["text"], 0.0)}

    def score(image: Tensor) -> dict[str, Tensor]:
        once = tf.function(
            look, input_signature=[tf.TensorSpec((None, None, 3), tf.uint8), tf.TensorSpec((), tf.int32)]
        )
        page = _content(image)
        output, longest = once(page, SIDE), tf.reduce_max(tf.shape(page))
        if output["text"] >= SOME_TEXT and output["reasons"][REASONS.index("small")] > 0.5 and longest > SIDE:
            output = once(page, 2 * SIDE)
        elif output["text"] < SOME_TEXT or output["ocr_accuracy"] < RETAKE:
            afar = once(page, tf.minimum(SIDE, longest) // 4 + 1)
            if afar["text"] >= SOME_TEXT and afar["ocr_accuracy"] >= GOOD:
                output = afar
        has_text, accuracy = output["text"] >= SOME_TEXT, output["ocr_accuracy"]
        verdict = tf.where(accuracy >= GOOD, "good", tf.where(accuracy >= RETAKE, "doubtful", "retake"))
        scores = {name: tf.where(has_text, output[name], 0.0) for name in ("score", "ocr_accuracy", "appearance")}
        return scores | {"verdict": tf.where(has_text, verdict, "no_text")}

    return score
