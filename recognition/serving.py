"""The SavedModel's graph: a crop in, its text out, by the rules of `reading.py`."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from common import serving
from common.layers import Tensor
from recognition import spelling
from recognition.config import MAX_WIDTH
from recognition.reading import DOUBT, SURE, TALL, TURNED, WIDER


def endpoint(network: Any, folder: Path) -> serving.Endpoint:
    config, table = network.config, tf.constant(spelling.load(folder))
    shapes = [i / 64 for i in range(1, 64 * MAX_WIDTH // 24)]  # width to height
    steps = {config.width_for(1, shape): shape for shape in reversed(shapes)}

    def scored(grey: Tensor, stretch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        shape = tf.cast(tf.shape(grey)[1] / tf.shape(grey)[0], tf.float32)
        width = tf.reduce_max(tf.where(stretch * shape >= list(steps.values()), list(steps), min(steps)))
        tf.debugging.Assert((width <= MAX_WIDTH) | (stretch > 1), ["the crop is too long for one line; split it"])
        image = tf.ensure_shape(
            serving.resized(grey, config.height, tf.minimum(width, MAX_WIDTH)), (config.height, config.width, 1)
        )
        output = network.infer(image[None], tf.ones(config.classes, tf.bool), table)
        text = tf.strings.reduce_join(tf.gather(["", *config.alphabet, "", ""], output["classes"][0]))
        return output["score"][0], tf.strings.strip(tf.strings.regex_replace(text, " +", " ")), output["confidence"][0]

    def read(image: Tensor) -> dict[str, Tensor]:
        grey = serving.grey(image)
        once = tf.function(scored, input_signature=[tf.TensorSpec((None, None, 1), tf.uint8), tf.TensorSpec(())])
        score, text, confidence = once(grey, 1.0)
        if not config.width and confidence < DOUBT:
            wider = once(grey, WIDER)
            if wider[1] != "" and wider[2] > confidence:
                score, text, confidence = wider
        tall, unsure = tf.shape(grey)[0] / tf.shape(grey)[1] > TALL, score < SURE
        for turn in (1, 2, 3) if config.orientation else ():
            if unsure if turn == 2 else tall:
                other, other_text, other_confidence = once(tf.image.rot90(grey, turn), 1.0)
                if other_text != "" and (text == "" or TURNED * other > score):
                    score, text, confidence = TURNED * other, other_text, other_confidence
        return {"text": text, "confidence": confidence}

    return read
