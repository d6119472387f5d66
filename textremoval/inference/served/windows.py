"""Erasing regions, given as runs, each in windows of its own."""

from functools import partial
from typing import Any

import tensorflow as tf

from common import runs, tensors
from common.layers import Tensor
from textremoval.inference import window
from textremoval.inference.served.planes import REPLACEMENTS
from textremoval.inference.window import TILE, Patch, Window

PICTURE, PLANE = tf.TensorSpec((None, None, 3), tf.uint8), tf.TensorSpec((None, None), tf.uint8)
_FLAG = tf.TensorSpec((), tf.bool)
_ROW = tf.TensorSpec((6,), tf.int32)  # a window's start, stop, factor and label


def _window(regions: Tensor, row: Tensor) -> Window:
    return Window(row[:2], row[2:4], row[4], partial(runs.draw, runs.select(regions, regions[:, 3] == row[5])))


class Eraser:
    """Its methods are each traced once."""

    def __init__(self, graph: Any) -> None:
        self._infer, self._config = graph.frozen(REPLACEMENTS), graph.config
        self._plan_any = tf.function(self._plan, input_signature=[PICTURE, runs.SPEC, _FLAG])
        self.plan_lines = tf.function(partial(self._plan, is_line=True), input_signature=[PICTURE, runs.SPEC])
        self.predict = tf.function(self._predict, input_signature=[PICTURE, PLANE, runs.SPEC, _ROW])
        self.erase = tf.function(self._erase, input_signature=[PICTURE, runs.SPEC, _FLAG])

    def _plan(self, picture: Tensor, regions: Tensor, is_line: Tensor) -> Tensor:
        """A row for each window, the coarsest first."""
        rows = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=_ROW.shape)
        for label in tf.unique(regions[:, 3])[0]:
            region = runs.select(regions, regions[:, 3] == label)
            start, stop = runs.bounds(region)
            part, target = tensors.crop(picture, start, stop), runs.draw(region, start, stop)
            factor = window.reduction(tensors, part, target, self._config.region_height, is_line)
            side = TILE * factor
            corners = tensors.grid_points(tf.range(start[0], stop[0], side), tf.range(start[1], stop[1], side))
            for corner in tf.reshape(corners, (-1, 2)):
                tile = runs.within(region, corner, corner + side)
                if tf.size(tile) > 0:
                    first, last = runs.bounds(tile)
                    rows = rows.write(rows.size(), tf.concat([corner + first, corner + last, [factor, label]], 0))
        planned = rows.stack()
        return tf.gather(planned, tf.argsort(-planned[:, 4], stable=True))

    def _predict(self, picture: Tensor, mask: Tensor, regions: Tensor, row: Tensor) -> Patch:
        return window.predict(tensors, self._infer, self._config, picture, mask, _window(regions, row))

    def _erase(self, picture: Tensor, regions: Tensor, detected: Tensor) -> Tensor:
        """The regions lie within the picture. If they were `detected`, each is one line, and no other text is in it."""

        def find_strokes(**inputs: Tensor) -> dict[str, Tensor]:
            return {"strokes": tf.zeros_like(inputs["region"]) if detected else self._infer(**inputs)["strokes"]}

        rows, mask = self._plan_any(picture, regions, detected), runs.draw(regions, [0, 0], tensors.size(picture))
        erased, holes = picture, tf.zeros_like(mask)
        for row in rows:
            start, stop, paint, opacity, _ = self.predict(picture, mask, regions, row)
            blended = tensors.blend(tensors.crop(erased, start, stop), paint, tensors.f32(opacity) / 255)
            erased = tensors.with_crop(erased, start, blended)
            holes = tensors.with_crop(holes, start, tf.maximum(tensors.crop(holes, start, stop), opacity))
        result = erased
        for row in rows:
            start, stop, paint, opacity, _ = window.add_texture(
                tensors, find_strokes, self._config, erased, holes, _window(regions, row)
            )
            below = tensors.crop(result, start, stop)
            merged = below + tf.cast(opacity > 0, tf.uint8)[..., None] * (paint - below)  # the bytes wrap around
            result = tensors.with_crop(result, start, merged)
        return result
