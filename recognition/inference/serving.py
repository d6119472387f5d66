"""The SavedModel's graph: a crop in, its text out, by the rules of `reading.py`.

That module batches crops and votes on Python strings, which a graph cannot do. So this one reads a crop at a time,
with the same constants, and tests/test_serving.py holds it to the predictor.
"""

from pathlib import Path
from typing import Any

import tensorflow as tf

from common import tensors, warp
from common.layers import Tensor
from common.models import serving
from recognition.config import MAX_WIDTH
from recognition.inference import spelling
from recognition.inference.predictor import SHORT_SIDE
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
    config, infer, table = graph.config, graph.frozen(), spelling.load(folder)
    shapes = [i / 64 for i in range(1, 64 * MAX_WIDTH // 24)]  # width to height
    steps = {config.width_for(1, shape): shape for shape in reversed(shapes)}

    def width_for(rows: Tensor, columns: Tensor) -> Tensor:
        shape = tensors.f32(columns) / tensors.f32(rows)
        return tf.reduce_max(tf.where(shape >= list(steps.values()), list(steps), min(steps)))

    def fit(grey: Tensor, stretch: Tensor, height: int) -> Tensor:
        width = width_for(tf.shape(grey)[0], stretch * tensors.f32(tf.shape(grey)[1]))
        return tensors.resize(grey, [height, tf.minimum(width, MAX_WIDTH)])

    @tf.function(input_signature=[tf.TensorSpec((None, config.height, config.width, 1), tf.uint8)])
    def read_views(views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output = infer(image=views, allowed=tf.ones(config.classes, tf.bool), spelling=tf.constant(table))
        text = tf.strings.reduce_join(tf.gather(["", *config.alphabet, "", ""], output["classes"]), 1)
        return output["score"], tf.strings.strip(tf.strings.regex_replace(text, " +", " ")), output["confidence"]

    def view(grey: Tensor, stretch: Tensor) -> Tensor:
        # Not `ensure_shape`: TensorFlow's optimiser would take the crop to have that size already, and not resize it.
        return tf.reshape(fit(grey, stretch, config.height), (1, config.height, config.width or -1, 1))

    def bands(grey: Tensor) -> Tensor:
        tall = fit(grey, tf.constant(WIDEST), 3 * config.height // 2)
        grids = tf.raw_ops.ResizeBilinear(images=BANDS, size=[config.height, tf.shape(tall)[1]], align_corners=True)
        views = warp.sample(tall[None], grids[None] * tf.cast(tf.shape(tall)[1::-1] - 1, tf.float32))[0]
        return tf.ensure_shape(tf.saturate_cast(views + 0.5, tf.uint8), (None, config.height, None, 1))

    def read_with_retries(grey: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """In a loop, since the server makes a copy of the network for each place that calls it."""
        shape = tf.shape(grey)[1] / tf.shape(grey)[0]
        is_word = (shape > WORD_SHAPES[0]) & (shape < WORD_SHAPES[1])
        limits = tf.stack([DOUBT, tf.where(is_word, GUESS, 0.0), 0.0]) * (0.0 if config.width else 1.0)
        scores, texts, confidences = tf.zeros([0]), tf.zeros([0], tf.string), tf.zeros([0])
        for attempt in tf.range(3):
            tf.autograph.experimental.set_loop_options(
                shape_invariants=[(x, tf.TensorShape([None])) for x in (scores, texts, confidences)]
            )
            if not config.width and attempt == 2:
                views = bands(grey)
            else:
                views = view(grey if attempt == 0 else 255 - grey, tf.where(attempt == 0, 1.0, WIDER))
            more = read_views(views)
            kept = tf.where((more[1] != "") | (attempt == 0))[:, 0]
            scores, texts, confidences = [
                tf.concat([old, tf.gather(new, kept)], 0)
                for old, new in zip((scores, texts, confidences), more, strict=True)
            ]
            if not tf.reduce_max(confidences) < limits[attempt]:
                break
        votes = tf.reduce_sum(tf.where(texts[:, None] == texts, confidences, 0.0), 1)
        best = tf.argmax(tf.where(votes == tf.reduce_max(votes), confidences, -1.0))
        return (
            scores[best],
            texts[best],
            confidences[best] * tf.math.divide_no_nan(votes[best], tf.reduce_sum(confidences)),
        )

    def read_turns(grey: Tensor) -> dict[str, Tensor]:
        score, text, confidence = read_with_retries(grey)
        tall = tf.shape(grey)[0] / tf.shape(grey)[1] > TALL
        turns = tensors.i32(tf.where([False, tall, score < SURE, tall])[:, 0]) if config.orientation else ()
        for turn in turns:
            other, other_text, other_confidence = [x[0] for x in read_views(view(tensors.rot90(grey, turn), 1.0))]
            length = tf.minimum(tf.strings.length(other_text, unit="UTF8_CHAR"), CONVINCING)
            other *= TURNED * tf.where(turn == 2, 1.0, tensors.f32(length))
            if other_text != "" and (text == "" or other > score):
                score, text, confidence = other, other_text, other_confidence
        return {"text": text, "confidence": confidence}

    def read(image: Tensor) -> dict[str, Tensor]:
        size = tensors.size(image)
        short, long = tf.reduce_min(size), tf.reduce_max(size)
        scale = tf.minimum((long * max(SHORT_SIDE, config.height) // short) / long, 1)
        size = tf.maximum(tensors.i32(tf.round(tf.cast(size, tf.float64) * scale)), 1)
        error = serving.first_error((width_for(short, long) > MAX_WIDTH, "the crop is too long for one line; split it"))
        return serving.unless(error, lambda: read_turns(tensors.resize(tensors.grey(image), size)[..., None]))

    return serving.Endpoint(read)
