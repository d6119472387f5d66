"""Where text may be: the searches of `textremoval.inference.detection`, with shapes measured on runs of pixels.

A shape is a ribbon: a polygon of `KNOTS` points (y, x) along one long side, and as many back along the other.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from common import runs, tensors
from common.layers import Tensor
from common.ocr.served import Detector
from common.tensors import f32, i32
from textremoval.inference import detection

KNOTS = 13
_ANGLES = np.radians(np.arange(0, 180, 5), dtype=np.float32)  # across which a core's width is measured
_gather, _max, _min = tf.gather, tf.math.unsorted_segment_max, tf.math.unsorted_segment_min
_sum, _mean = tf.math.unsorted_segment_sum, tf.math.unsorted_segment_mean


class Candidates(NamedTuple):
    """As `detection.Candidate`, with a row for each."""

    outline: Tensor
    core: Tensor
    thickness: Tensor
    length: Tensor
    likelihood: Tensor
    scale: Tensor

    def at(self, index: Tensor) -> "Candidates":
        return Candidates(*[_gather(x, index) for x in self])

    def select(self, chosen: Tensor) -> "Candidates":
        return self.at(tf.where(chosen)[:, 0])


SPEC = Candidates(*[tf.TensorSpec((None, 2 * KNOTS, 2))] * 2, *[tf.TensorSpec((None,))] * 4)


def _joined(first: Candidates, second: Candidates) -> Candidates:
    return Candidates(*[tf.concat(pair, 0) for pair in zip(first, second, strict=True)])


def _direction(angle: Tensor) -> Tensor:
    return tf.stack([tf.sin(angle), tf.cos(angle)], -1)


def _axes(found: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
    """The angle of the long side of each part's smallest rectangle, and half of its convex hull's perimeter."""
    rows, starts, stops, labels = tf.unstack(found, axis=1)
    ends = f32(tf.stack([tf.tile(rows, [2]), tf.concat([starts, stops - 1], 0)], 1))
    labels = tf.tile(labels, [2])
    y, x = tf.unstack(ends - _gather(_mean(ends, labels, count), labels), axis=1)
    principal = tf.atan2(_sum(2 * x * y, labels, count), _sum(x * x - y * y, labels, count))[:, None] / 2
    # The steps are too coarse for a long line, whose principal axis is exact.
    steps = tf.tile(_ANGLES[None], (count, 1))
    first, second = tf.split(steps, 2, 1)
    angles = tf.concat([first, principal, second, principal + np.pi / 2], 1)
    places = y[:, None] * _gather(tf.sin(angles), labels) + x[:, None] * _gather(tf.cos(angles), labels)
    widths = _max(places, labels, count) - _min(places, labels, count)
    one, other = tf.split(widths, 2, 1)
    best = tf.argmin(one * other, 1, tf.int32)
    upright = _gather(other - one, best, batch_dims=1) > 0
    half = (tf.reduce_sum(one[:, :-1] + other[:, :-1], 1) / len(_ANGLES)) * (np.pi / 2)  # Cauchy's formula
    return _gather(angles, best, batch_dims=1) + f32(upright) * (np.pi / 2), half


def _ribbon(angle: Tensor, first: Tensor, last: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """From `first` to `last` along the angle, and at each knot from `low` to `high` across it."""
    along = first[:, None] + (last - first)[:, None] * np.linspace(0, 1, KNOTS, dtype=np.float32)
    along, across = tf.concat([along, along[:, ::-1]], 1), tf.concat([low, high[:, ::-1]], 1)
    return along[..., None] * _direction(angle)[:, None] + across[..., None] * _direction(angle + np.pi / 2)[:, None]


@tf.function(input_signature=[tf.TensorSpec((None, None)), tf.TensorSpec((None, None), tf.bool)])
def _cores(likelihood: Tensor, marked: Tensor) -> tuple[Candidates, Tensor, Tensor]:
    """Each connected part at a scale of 1, its highest likelihood, and the runs of the parts that are a haze."""
    found = runs.components(marked)
    points, labels = runs.pixels(found)
    values, count = tf.gather_nd(likelihood, points), tf.maximum(tf.reduce_max(labels), -1) + 1
    highest = _max(values, labels, count)
    judged = f32(values >= _gather(tf.minimum(highest, detection.CORE), labels))
    mean, pixels = (
        _sum(values * judged, labels, count) / _sum(judged, labels, count),
        _sum(values * 0 + 1, labels, count),
    )

    angle, half = _axes(found, count)
    along, across = [tf.reduce_sum(f32(points) * _gather(_direction(angle + a), labels), 1) for a in (0, np.pi / 2)]
    first, last = _min(along, labels, count), _max(along, labels, count)
    step = tf.maximum(last - first, 1e-3) / (KNOTS - 1)
    knots = labels * KNOTS + i32((along - _gather(first, labels)) / _gather(step, labels) + 0.5)
    low, high, held = [
        tf.reshape(reduce(x, knots, count * KNOTS), (-1, KNOTS))
        for reduce, x in ((_min, across), (_max, across), (_sum, values * 0 + 1))
    ]
    lowest, topmost = tf.reduce_min(low, 1, keepdims=True), tf.reduce_max(high, 1, keepdims=True)
    low, high, height = tf.where(held > 0, low, lowest), tf.where(held > 0, high, topmost), (topmost - lowest)[:, 0]

    inner = pixels - half - 1  # Pick's theorem: the area within a contour through the outermost pixels
    straight = (inner >= detection.STRAIGHT * (last - first) * height) | (height < 4)
    inscribed = tf.minimum(tf.reduce_max(held, 1) / tf.maximum(step, 1), height + 1) / 2 + 0.3
    bends = tf.sqrt(tf.square(step)[:, None] + tf.square((low + high)[:, 1:] - (low + high)[:, :-1]) / 4)
    half = tf.maximum(half, tf.reduce_sum(bends, 1) + 0.8 * inner / tf.maximum(last - first, 1))
    reach, thickness, length = detection.line_size(tensors, tf.maximum(inner, 0), half, inscribed)
    distance, ends = detection.margins(reach, thickness, f32(mean < detection.WHOLE))
    sides = [
        tf.where(straight[:, None], extreme + sign * distance[:, None], side + 1.1 * sign * distance[:, None])
        for extreme, side, sign in ((lowest, low, -1), (topmost, high, 1))
    ]
    outline = _ribbon(angle, first - distance - ends, last + distance + ends, *sides)
    lines = Candidates(outline, _ribbon(angle, first, last, low, high), thickness, length, mean, tf.ones_like(mean))
    large = tf.where(last - first >= 2)[:, 0]
    hazy = (mean < detection.CLEAR) & (highest > detection.CLEAR)
    return lines.at(large), _gather(highest, large), runs.select(found, _gather(hazy, found[:, 3]))


def _search(detector: Detector, rgb: Tensor, box: Tensor, scale: Tensor) -> tuple[Candidates, Tensor]:
    """The lines from box[0] to box[1]; and of each trace that is too small to judge, the likelihood and the box."""
    shape = tf.maximum(i32(tf.round(f32(box[1] - box[0]) * scale)), 1)
    likelihood = detector.likelihood(tensors.resize(tensors.crop(rgb, box[0], box[1]), shape))
    lines, highest, haze = _cores(likelihood, likelihood > detection.TRACE)
    if tf.size(haze) > 0:  # a line may stand in it
        clear, peaks, _ = _cores(likelihood, (likelihood > detection.CLEAR) & (runs.draw(haze, [0, 0], shape) > 0))
        long = clear.length > detection.IN_HAZE * clear.thickness
        lines, highest = _joined(lines, clear.select(long)), tf.concat([highest, runs.select(peaks, long)], 0)

    def placed(points: Tensor) -> Tensor:
        return (points + 0.5) * f32(box[1] - box[0]) / f32(shape) - 0.5 + f32(box[0])

    around = tf.reduce_min(lines.core, 1) - detection.CELL, tf.reduce_max(lines.core, 1) + detection.CELL
    traces = tf.concat([highest[:, None], placed(around[0]), placed(around[1])], 1)
    outline, core, thickness, length, mean, ones = lines
    found = Candidates(placed(outline), placed(core), thickness / scale, length / scale, mean, ones * scale)
    return found.select(mean >= detection.LEAST_LIKELIHOOD), runs.select(traces, detection.is_trace(thickness, mean))


def _closer(traces: Tensor, scale: Tensor, size: Tensor) -> Tensor:
    """The boxes to search at `scale`, which cover the sure traces and the likeliest of the others."""
    traces, cell = _gather(traces, tf.argsort(-traces[:, 0], stable=True)), detection.CELL / scale
    spent = tf.cumsum(tf.reduce_prod(traces[:, 3:] - traces[:, 1:3], 1)) * scale**2
    cells = i32(runs.select(traces, (spent < detection.TRACE_BUDGET) | (traces[:, 0] >= detection.SURE_TRACE)) / cell)
    wanted = runs.draw(runs.of_boxes(cells[:, 1:3], cells[:, 3:] + 1), [0, 0], i32(f32(size) / cell) + 1)
    parts = runs.components(wanted > 0)
    count = tf.maximum(tf.reduce_max(parts[:, 3]), -1) + 1
    starts, stops = _min(parts[:, :2], parts[:, 3], count), _max(parts[:, :3:2] + [1, 0], parts[:, 3], count)
    boxes = tf.minimum(i32(f32(tf.stack([starts, stops], 1)) * cell), size)
    return runs.select(boxes, tf.reduce_all(boxes[:, 1] > boxes[:, 0], 1))


def candidates(detector: Detector, rgb: Tensor) -> Candidates:
    """Every line at every scale, in no order. Some are not text, and most are seen more than once."""
    size = tensors.size(rgb)
    scale = detection.first_scale(tensors, f32(tf.reduce_prod(size)))
    scales = scale / float(detection.STEP) ** tf.range(10.0)
    scales = runs.select(scales, (scales == scale) | (f32(tf.reduce_min(size)) * scales >= detection.SHORTEST_SIDE))
    boxes, coarsest = tf.tile(tf.stack([size * 0, size])[None], (tf.size(scales), 1, 1)), scales[-1]
    lines, traces = Candidates(*[tf.zeros((0, *spec.shape[1:])) for spec in SPEC]), tf.zeros((0, 5))
    shapes = Candidates(*[spec.shape for spec in SPEC])
    while tf.size(scales) > 0:  # a queue of searches, which the traces at its finest scale fill again
        tf.autograph.experimental.set_loop_options(
            shape_invariants=[
                (lines, shapes),
                (traces, tf.TensorShape([None, 5])),
                (boxes, tf.TensorShape([None, 2, 2])),
                (scales, tf.TensorShape([None])),
            ]
        )
        found, more = _search(detector, rgb, boxes[0], scales[0])
        lines, traces = (
            _joined(lines, found),
            tf.concat([traces, more[: tf.shape(more)[0] * i32(scales[0] == scale)]], 0),
        )
        boxes, scales = boxes[1:], scales[1:]
        if tf.size(scales) == 0 and scale < detection.LAST_SCALE:
            scale = tf.minimum(detection.MOST_SCALE, detection.STEP * scale)
            boxes, traces = _closer(traces, scale, size), traces[:0]
            scales = tf.fill(tf.shape(boxes)[:1], scale)
    return lines.select((lines.scale == coarsest) | (lines.thickness * lines.scale < detection.LARGE))
