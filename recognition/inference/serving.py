"""The SavedModel's graph: a crop in, its text out, by the rules of `reading.py`.

That module batches crops and votes on Python strings, which a graph cannot do. So this one reads a crop at a time,
with the same constants, and tests/test_export.py holds it to the predictor.
"""

from pathlib import Path
from typing import Any

import tensorflow as tf

from common import tensors, warp
from common.layers import Tensor
from common.models import serving
from recognition.config import MAX_WIDTH
from recognition.inference import spelling
from recognition.inference.reading import (
    BANDS,
    CONVINCING,
    DOUBT,
    GUESS,
    SURE,
    TALL,
    TURNED,
    WIDER,
    WIDEST,
    WORD_SHAPES,
)


def endpoint(graph: Any, folder: Path) -> serving.Endpoint:
    config, table = graph.config, tf.constant(spelling.load(folder))
    shapes = [i / 64 for i in range(1, 64 * MAX_WIDTH // 24)]  # width to height
    steps = {config.width_for(1, shape): shape for shape in reversed(shapes)}

    def fit(grey: Tensor, stretch: Tensor, height: int) -> Tensor:
        shape = tf.cast(tf.shape(grey)[1] / tf.shape(grey)[0], tf.float32)
        width = tf.reduce_max(tf.where(stretch * shape >= list(steps.values()), list(steps), min(steps)))
        tf.debugging.Assert((width <= MAX_WIDTH) | (stretch > 1), ["the crop is too long for one line; split it"])
        return tensors.resize(grey, [height, tf.minimum(width, MAX_WIDTH)])

    @tf.function(input_signature=[tf.TensorSpec((None, config.height, config.width, 1), tf.uint8)])
    def read_views(views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output = graph.infer(views, tf.ones(config.classes, tf.bool), table)
        text = tf.strings.reduce_join(tf.gather(["", *config.alphabet, "", ""], output["classes"]), 1)
        return output["score"], tf.strings.strip(tf.strings.regex_replace(text, " +", " ")), output["confidence"]

    @tf.function(input_signature=[tf.TensorSpec((None, None, 1), tf.uint8), tf.TensorSpec(())])
    def once(grey: Tensor, stretch: Tensor) -> Any:
        return read_views(tf.ensure_shape(fit(grey, stretch, config.height), (config.height, config.width, 1))[None])

    def bands(grey: Tensor) -> Tensor:
        tall = fit(grey, tf.constant(WIDEST), 3 * config.height // 2)
        grids = tf.raw_ops.ResizeBilinear(images=BANDS, size=[config.height, tf.shape(tall)[1]], align_corners=True)
        views = warp.sample(tall[None], grids[None] * tf.cast(tf.shape(tall)[1::-1] - 1, tf.float32))[0]
        return tf.ensure_shape(tf.saturate_cast(views + 0.5, tf.uint8), (None, config.height, None, 1))

    def join(attempts: Any, more: Any) -> Any:
        return tuple(
            tf.concat([old, tf.boolean_mask(new, more[1] != "")], 0) for old, new in zip(attempts, more, strict=True)
        )

    def read_with_retries(grey: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        attempts, shape = once(grey, 1.0), tf.shape(grey)[1] / tf.shape(grey)[0]
        if not config.width and tf.reduce_max(attempts[2]) < DOUBT:
            attempts = join(attempts, once(255 - grey, WIDER))
            if tf.reduce_max(attempts[2]) < GUESS and WORD_SHAPES[0] < shape and shape < WORD_SHAPES[1]:
                attempts = join(attempts, read_views(bands(grey)))
        scores, texts, confidences = attempts
        votes = tf.reduce_sum(tf.where(texts[:, None] == texts, confidences, 0.0), 1)
        best = tf.argmax(tf.where(votes == tf.reduce_max(votes), confidences, -1.0))
        return (
            scores[best],
            texts[best],
            confidences[best] * tf.math.divide_no_nan(votes[best], tf.reduce_sum(confidences)),
        )

    def read(image: Tensor) -> dict[str, Tensor]:
        grey = tensors.grey(image)[..., None]
        score, text, confidence = read_with_retries(grey)
        tall, unsure = tf.shape(grey)[0] / tf.shape(grey)[1] > TALL, score < SURE
        for turn in (1, 2, 3) if config.orientation else ():
            if unsure if turn == 2 else tall:
                other, other_text, other_confidence = [x[0] for x in once(tf.image.rot90(grey, turn), 1.0)]
                length = tf.minimum(tf.strings.length(other_text, unit="UTF8_CHAR"), CONVINCING)
                other *= TURNED * (1.0 if turn == 2 else tf.cast(length, tf.float32))
                if other_text != "" and (text == "" or other > score):
                    score, text, confidence = other, other_text, other_confidence
        return {"text": text, "confidence": confidence}

    return read
