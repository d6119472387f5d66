"""The SavedModel's graph. It lays windows over regions as `windows.py` does, in TensorFlow's own operations."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from common import serving
from common.layers import Tensor
from textremoval.planes import interleaved, planar
from textremoval.windows import CONTEXT, REACH, RESOLVED, TILE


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


def _reduced(pixels: Tensor, factor: Tensor) -> Tensor:
    size = tf.maximum(tf.shape(pixels)[:2] // factor, 1)
    return tf.image.resize(pixels[: size[0] * factor, : size[1] * factor], size, "area")


def _factor(picture: Tensor, own: Tensor, height: int) -> Tensor:
    sums = tf.pad(tf.cumsum(tf.cumsum(tf.cast(own[..., 0], tf.int32), 0), 1), [[1, 0], [1, 0]])

    def holds_square(side: Tensor) -> Tensor:
        return tf.reduce_any(
            sums[side:, side:] - sums[side:, :-side] - sums[:-side, side:] + sums[:-side, :-side] == side**2
        )

    def detail(factor: Tensor) -> Tensor:
        small, inside = _reduced(picture, factor), tf.floor(_reduced(own, factor) + 1e-4)[1:, 1:]
        steps = tf.square(small[1:, 1:] - small[1:, :-1]) + tf.square(small[1:, 1:] - small[:-1, 1:])
        return tf.cast(factor, tf.float32) * tf.reduce_sum(steps * inside)

    factor = tf.constant(1)
    while holds_square(factor * height + 1):
        factor += 1
    if factor >= 3:
        factors = tf.unique(tf.minimum(2 ** tf.range(16), factor))[0]
        details = tf.map_fn(detail, factors, fn_output_signature=tf.float32)
        factor = tf.reduce_max(tf.where(details >= RESOLVED * tf.reduce_max(details), factors, 1))
    return factor


def _grown(mask: Tensor, reach: int) -> Tensor:
    return tf.nn.max_pool2d(mask, 2 * reach + 1, 1, "SAME")


def _cut(pixels: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    return pixels[start[0] : stop[0], start[1] : stop[1]]


def _painted(points: Tensor, start: Tensor, size: Tensor) -> Tensor:
    """A window's mask, from those of the points that lie in it."""
    inside = tf.boolean_mask(points, tf.reduce_all((points >= start) & (points < start + size), 1)) - start
    return tf.scatter_nd(inside, tf.ones_like(inside[:, 0], tf.float32), size)[..., None]


def _erase_window(
    network: Any, image: Tensor, mask: Tensor, result: Tensor, points: Tensor, tile: Tensor, factor: Tensor
) -> Tensor:
    limit, multiple = tf.shape(image)[:2], network.config.multiple
    low, high = tf.reduce_min(tile, 0), tf.reduce_max(tile, 0) + 1
    size = -(-tf.minimum(high - low + 2 * CONTEXT * factor, limit) // (factor * multiple)) * multiple
    start = tf.maximum(0, tf.minimum(low - (size * factor - (high - low)) // 2, limit - size * factor))
    stop = tf.minimum(start + size * factor, limit)
    own = _painted(points, start, stop - start)

    def prepared(cut: Tensor) -> Tensor:
        small = _reduced(cut, factor)
        for axis in (0, 1):  # mirrored out to the window's size
            length = tf.shape(small)[axis]
            index = tf.range(size[axis]) % (2 * length)
            small = tf.gather(small, tf.minimum(index, 2 * length - 1 - index), axis=axis)
        return small[None]

    region, small_own = (tf.cast(prepared(cut) > 1 / 510, tf.uint8) * 255 for cut in (_cut(mask, start, stop), own))
    window = tf.saturate_cast(prepared(_cut(image, start, stop)) + 0.5, tf.uint8)
    output = {name: interleaved(x) for name, x in network.infer(*map(planar, (window, region, small_own))).items()}
    cover = tf.where(factor > 1, _grown(tf.cast(output["cover"], tf.float32) / 255, 1), 1.0)
    paint = tf.image.resize(tf.concat([tf.cast(output["erased"], tf.float32), cover], -1)[0], size * factor)
    first, last = tf.maximum(low - REACH, start), tf.minimum(high + REACH, stop)
    paint, reach = (_cut(x, first - start, last - start) for x in (paint, _grown(own[None], REACH)[0]))
    below = tf.cast(_cut(result, first, last), tf.float32)
    blended = tf.saturate_cast(below + reach * paint[..., 3:] * (paint[..., :3] - below) + 0.5, tf.uint8)
    return tf.raw_ops.TensorStridedSliceUpdate(input=result, begin=first, end=last, strides=[1, 1], value=blended)


def endpoint(network: Any, folder: Path) -> serving.Endpoint:
    def erase(image: Tensor, mask: Tensor) -> dict[str, Tensor]:
        marks = mask > tf.reduce_max(mask) // 2
        tf.debugging.assert_equal(tf.shape(marks), tf.shape(image)[:2], "the mask and the image differ in size")
        points, labels = _components(marks)
        result, mask = image, tf.cast(marks, tf.uint8)[..., None]
        for label in tf.unique(labels)[0]:
            tf.autograph.experimental.set_loop_options(shape_invariants=[(result, tf.TensorShape([None, None, 3]))])
            own = tf.boolean_mask(points, labels == label)
            low, high = tf.reduce_min(own, 0), tf.reduce_max(own, 0) + 1
            factor = _factor(_cut(image, low, high), _painted(own, low, high - low), network.config.region_height)
            tiles = tf.reduce_sum((own - low) // (TILE * factor) * [1 << 15, 1], 1)
            for tile in tf.unique(tiles)[0]:
                tf.autograph.experimental.set_loop_options(shape_invariants=[(result, tf.TensorShape([None, None, 3]))])
                result = _erase_window(network, image, mask, result, own, tf.boolean_mask(own, tiles == tile), factor)
        return {"image": result}

    return erase
