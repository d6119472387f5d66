"""The SavedModel's graph. It finds the windows as `windows.py` does, and erases each with the same code."""

from functools import partial
from pathlib import Path
from typing import Any

import tensorflow as tf

from common import tensors
from common.layers import Tensor
from common.models import serving
from textremoval.inference.window import TILE, Window, add_texture, predict, reduction


def _components(mask: Tensor) -> tuple[Tensor, Tensor]:
    """The marked pixels, and a label that each shares with those it is joined to, spread along rows and columns."""
    points = tf.cast(tf.where(mask), tf.int32)
    runs = []
    for axis, before in ((1, tf.pad(mask, [[0, 0], [1, 0]])[:, :-1]), (0, tf.pad(mask, [[1, 0], [0, 0]])[:-1])):
        starts = tf.cast(mask & ~before, tf.int32)
        earlier = tf.cumsum(tf.reduce_sum(starts, axis, keepdims=True), 1 - axis, exclusive=True)
        runs.append(tf.gather_nd(tf.cumsum(starts, axis) + earlier, points))
    labels, changed = runs[0], tf.size(points) > 0
    while changed:
        previous = labels
        for run in runs[::-1]:
            labels = tf.gather(tf.math.unsorted_segment_max(labels, run, tf.reduce_max(run) + 1), run)
        changed = tf.reduce_any(labels != previous)
    return points, labels


def _draw(points: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    """A mask of those of the points that lie from `start` to `stop`."""
    inside = tf.boolean_mask(points, tf.reduce_all((points >= start) & (points < stop), 1)) - start
    return tensors.binary(tf.scatter_nd(inside, tf.ones_like(inside[:, 0]), stop - start) > 0)


def _plan(image: Tensor, points: Tensor, labels: Tensor, height: int) -> Tensor:
    """A row for each window, the coarsest first: its start, stop, factor and label."""
    rows = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[6])
    for label in tf.unique(labels)[0]:
        target = tf.boolean_mask(points, labels == label)
        start, stop = tf.reduce_min(target, 0), tf.reduce_max(target, 0) + 1
        factor = reduction(tensors, tensors.crop(image, start, stop), _draw(target, start, stop), height)
        tiles = tf.reduce_sum((target - start) // (TILE * factor) * [1 << 15, 1], 1)
        for tile in tf.unique(tiles)[0]:
            part = tf.boolean_mask(target, tiles == tile)
            row = tf.concat([tf.reduce_min(part, 0), tf.reduce_max(part, 0) + 1, [factor, label]], 0)
            rows = rows.write(rows.size(), row)
    return tf.gather(rows.stack(), tf.argsort(-rows.stack()[:, 4], stable=True))


def endpoint(graph: Any, folder: Path) -> serving.Endpoint:
    infer, config = graph.traced(), graph.config

    def erase(image: Tensor, mask: Tensor) -> dict[str, Tensor]:
        marks = mask > tf.reduce_max(mask) // 2
        tf.debugging.assert_equal(tf.shape(marks), tf.shape(image)[:2], "the mask and the image differ in size")
        points, labels = _components(marks)
        rows, mask = _plan(image, points, labels, config.region_height), tensors.binary(marks)

        def window(row: Tensor) -> Window:
            return Window(row[:2], row[2:4], row[4], partial(_draw, tf.boolean_mask(points, labels == row[5])))

        erased, holes = image, tf.zeros_like(mask)
        for row in rows:
            start, stop, paint, opacity, _ = predict(tensors, infer, config, image, mask, window(row))
            blended = tensors.blend(tensors.crop(erased, start, stop), paint, tensors.f32(opacity) / 255)
            erased = tensors.with_crop(erased, start, blended)
            holes = tensors.with_crop(holes, start, tf.maximum(tensors.crop(holes, start, stop), opacity))
        result = erased
        for row in rows:
            start, stop, paint, opacity, _ = add_texture(tensors, infer, config, erased, holes, window(row))
            merged = tf.where(opacity[..., None] > 0, paint, tensors.crop(result, start, stop))
            result = tensors.with_crop(result, start, merged)
        return {"image": result}

    return erase
