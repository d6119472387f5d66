"""Regions of a picture as runs of pixels, in TensorFlow, which has neither contours nor connected components.

Runs are int32 (N, 4): the row, the first column, the column after the last, and the region's label.
Points and sizes are (y, x).
"""

import numpy as np
import tensorflow as tf

from common.layers import Tensor
from common.tensors import binary, clip, f32, i32

SPEC = tf.TensorSpec((None, 4), tf.int32)
_POINT = tf.TensorSpec((2,), tf.int32)
_BLOCK = 64  # px that are drawn together
_STEPS = np.triu(np.ones((_BLOCK, _BLOCK), np.int16))  # row i is 1 from i on


def select(x: Tensor, chosen: Tensor) -> Tensor:
    """The rows of `x` that are `chosen`."""
    return tf.gather(x, tf.where(chosen)[:, 0])


def _expand(counts: Tensor) -> tuple[Tensor, Tensor]:
    """For items that each have so many members: each member's item, and its place in that."""
    ends, members = tf.cumsum(counts), tf.range(tf.reduce_sum(counts))
    items = tf.searchsorted(ends, members, "right")
    return items, members - tf.gather(ends - counts, items)


def _connect(rows: Tensor, starts: Tensor, stops: Tensor) -> Tensor:
    """Labels from 0 up for runs in reading order, the same for those that touch, also at a corner."""
    pitch, count = tf.reduce_max(tf.pad(stops, [[0, 1]])) + 2, tf.size(rows)
    firsts, lasts = rows * pitch + starts, rows * pitch + stops
    above = tf.searchsorted(lasts, firsts - pitch)
    lower, offsets = _expand(tf.searchsorted(firsts, lasts - pitch, "right") - above)
    upper = tf.gather(above, lower) + offsets
    labels, changed = tf.range(count), count > 0
    while changed:  # each label points at the least that it touches, and then at what that points at
        a, b = tf.gather(labels, lower), tf.gather(labels, upper)
        merged = tf.minimum(labels, tf.math.unsorted_segment_min(tf.minimum(a, b), tf.maximum(a, b), count))
        for _ in range(4):
            merged = tf.gather(merged, merged)
        labels, changed = merged, tf.reduce_any(merged != labels)
    return tf.unique(labels)[1]


@tf.function(input_signature=[tf.TensorSpec((None, None), tf.bool)])
def components(mask: Tensor) -> Tensor:
    """The runs of a mask in reading order, labelled by connected part."""
    pitch = tf.shape(mask)[1] + 1
    edges = i32(tf.where(tf.reshape(tf.pad(mask, [[0, 0], [0, 1]]) != tf.pad(mask, [[0, 0], [1, 0]]), [-1])))
    starts, stops = tf.unstack(tf.reshape(edges, (-1, 2)), axis=1)
    rows, starts, stops = starts // pitch, starts % pitch, stops % pitch
    return tf.stack([rows, starts, stops, _connect(rows, starts, stops)], 1)


def pixels(runs: Tensor) -> tuple[Tensor, Tensor]:
    """Every point of the runs, and its label."""
    items, offsets = _expand(runs[:, 2] - runs[:, 1])
    rows, starts, _, labels = (tf.gather(column, items) for column in tf.unstack(runs, axis=1))
    return tf.stack([rows, starts + offsets], 1), labels


def within(runs: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    """What lies from `start` to `stop`, counted from `start`."""
    (rows, starts, stops, labels), (height, width) = tf.unstack(runs, axis=1), tf.unstack(stop - start)
    top, left = tf.unstack(start)
    rows, starts, stops = rows - top, clip(starts - left, 0, width), clip(stops - left, 0, width)
    return select(tf.stack([rows, starts, stops, labels], 1), (rows >= 0) & (rows < height) & (starts < stops))


def bounds(runs: Tensor) -> tuple[Tensor, Tensor]:
    """The start and the stop of the box around them."""
    low, high = tf.reduce_min(runs, 0), tf.reduce_max(runs, 0)
    return low[:2], tf.stack([high[0] + 1, high[2]])


@tf.function(input_signature=[SPEC, _POINT, _POINT])
def draw(runs: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    """The part of their mask from `start` to `stop`. Fewer than 65,536 may overlap."""
    (rows, starts, stops, _), (height, width) = tf.unstack(within(runs, start, stop), axis=1), tf.unstack(stop - start)
    edges = tf.concat([rows * width + starts, rows * width + stops], 0)
    signs = tf.concat([tf.ones_like(rows, tf.int16), -tf.ones_like(rows, tf.int16)], 0)
    blocks, count = edges // _BLOCK, height * width // _BLOCK + 1
    depths = tf.cumsum(tf.math.unsorted_segment_sum(signs, blocks, count), exclusive=True)
    steps = tf.gather(_STEPS, edges % _BLOCK) * signs[:, None]
    drawn = binary(tf.math.unsorted_segment_sum(steps, blocks, count) != -depths[:, None])
    return tf.reshape(tf.reshape(drawn, [-1])[: height * width], (height, width))


def of_boxes(starts: Tensor, stops: Tensor) -> Tensor:
    """Labelled by their place in the list."""
    labels, offsets = _expand(tf.maximum(stops[:, 0] - starts[:, 0], 0))
    first, last = tf.gather(starts, labels), tf.gather(stops, labels)
    return tf.stack([first[:, 0] + offsets, first[:, 1], last[:, 1], labels], 1)


def crossings(polygons: Tensor, heights: Tensor) -> Tensor:
    """The x at which each side of (..., corners, 2) polygons crosses a height; infinity where it does not."""
    (y0, x0), (y1, x1) = (tf.unstack(x, axis=-1) for x in (polygons, tf.roll(polygons, 1, -2)))
    heights = heights[..., None]
    return tf.where((y0 > heights) != (y1 > heights), x0 + (heights - y0) * (x1 - x0) / (y1 - y0), np.inf)


@tf.function(input_signature=[tf.TensorSpec((None, None, 2))])
def of_polygons(polygons: Tensor) -> Tensor:
    """Labelled by their place in the list. The corners are an even number. Pixels on a side count as inside."""
    polygons = tf.round(polygons)
    tops, bottoms = tf.reduce_min(polygons[..., 0], 1), tf.reduce_max(polygons[..., 0], 1)
    labels, offsets = _expand(i32(bottoms - tops) + 1)
    top, bottom, corners = tf.gather(tops, labels), tf.gather(bottoms, labels), tf.shape(polygons)[1]
    rows = top + f32(offsets)
    places = tf.sort(crossings(tf.gather(polygons, labels), tf.minimum(rows, bottom - 0.01)))
    starts, stops = tf.unstack(tf.round(tf.reshape(places, (-1, 2))), axis=1)
    row = tf.range(tf.size(starts)) // (corners // 2)
    found = tf.stack([tf.gather(rows, row), starts, stops + 1, f32(tf.gather(labels, row))], 1)
    return i32(select(found, stops < np.inf))
