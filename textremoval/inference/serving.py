"""The SavedModel's graph: a picture in, with a mask, boxes or neither, and the picture without its text out."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from common import runs, tensors
from common.layers import Tensor
from common.models import serving
from common.models.serving import Outputs
from textremoval.inference.served.finding import Finder
from textremoval.inference.served.windows import Eraser

MAX_BOXES = 10_000
_NUMBER = r"-?\d{1,6}(\.\d{1,20})?"
_SIGNATURES = {"serving_default": ["mask_bytes"], "detect": [], "options": ["mask_bytes", "boxes", "format"]}


def _marked(mask: Tensor) -> Tensor:
    return runs.components(mask > tf.reduce_max(mask) // 2)


def _mask_error(image: Tensor, mask: Tensor) -> Tensor:
    differs = tf.reduce_any(tensors.size(image) != tensors.size(mask))
    return serving.first_error((differs, "the mask and the image differ in size"))


def _parse_boxes(text: Tensor, size: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The starts and stops of boxes such as "x0,y0,x1,y1 x0,y0,x1,y1" or a JSON list of them, and the error."""
    words = tf.raw_ops.StringSplit(input=[text], delimiter=" \t\r\n,;[]").values
    readable = tf.reduce_all(tf.strings.regex_full_match(words, _NUMBER)) & (tf.size(words) % 4 == 0)
    numbers = tf.strings.to_number(words[: tf.size(words) * tensors.i32(readable)])
    starts, stops = tf.unstack(tensors.i32(tf.round(tf.reshape(numbers, (-1, 2, 2))))[..., ::-1], axis=1)
    error = serving.first_error(
        (~readable | tf.reduce_any(starts >= stops), "boxes: expected left,top,right,bottom in pixels for each"),
        (tf.shape(starts)[0] > MAX_BOXES, f"boxes: more than {MAX_BOXES}"),
        (tf.reduce_any((stops <= 0) | (starts >= size)), "boxes: one is off the image"),
    )
    return tf.maximum(starts, 0), tf.minimum(stops, size), error


def endpoint(graph: Any, folder: Path) -> serving.Endpoint:
    eraser = Eraser(graph)
    finder = Finder(eraser)

    def from_arrays(image: Tensor, mask: Tensor) -> Outputs:
        regions = runs.within(_marked(mask), tf.zeros(2, tf.int32), tensors.size(image))
        return {"image": eraser.erase(image, regions, tf.size(mask) == 0), "error": _mask_error(image, mask)}

    def from_strings(image: Tensor, mask_bytes: Tensor, boxes: Tensor) -> Outputs:
        starts, stops, error = _parse_boxes(boxes, tensors.size(image))
        masked, detected = tf.zeros((0, 4), tf.int32), (mask_bytes == "") & (boxes == "")
        if mask_bytes != "":
            mask, unreadable = serving.decode_mask(mask_bytes)
            error = serving.first_error(
                (error != "", error), (unreadable != "", "mask_bytes: " + unreadable), (True, _mask_error(image, mask))
            )
            masked = _marked(mask) + tf.stack([0, 0, 0, tf.shape(starts)[0]])  # its labels follow the boxes'

        def erase() -> Outputs:
            regions = finder.find(image) if detected else tf.concat([runs.of_boxes(starts, stops), masked], 0)
            return {"image": eraser.erase(image, regions, detected)}

        return serving.unless(error, erase)

    return serving.Endpoint(from_arrays, from_strings, _SIGNATURES, "image_bytes", finder.variables)
