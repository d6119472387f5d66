"""Which of the detector's candidates are text, each taken once. Overlaps are measured at points spread over a core."""

import numpy as np
import tensorflow as tf

from common import runs, tensors, warp
from common.layers import Tensor
from common.ocr.served import Detector, Reader
from common.tensors import f32, i32
from textremoval.inference import detection, evidence
from textremoval.inference.served.detection import KNOTS, SPEC, Candidates, candidates
from textremoval.inference.served.windows import Eraser

_DEPTHS = np.linspace(0.1, 0.9, 5, dtype=np.float32)[:, None, None]  # of those points, across the core
_RIBBON, _NUMBER = tf.TensorSpec((2 * KNOTS, 2)), tf.TensorSpec(())


def _sides(ribbon: Tensor) -> tuple[Tensor, Tensor]:
    return ribbon[:KNOTS], ribbon[: KNOTS - 1 : -1]


@tf.function(input_signature=[_RIBBON, SPEC.outline, tf.TensorSpec((None,), tf.bool)])
def _share(core: Tensor, outlines: Tensor, chosen: Tensor) -> Tensor:
    """How much of the core lies in the chosen outlines."""
    outlines = runs.select(outlines, chosen)
    near = (tf.reduce_min(outlines, 1) <= tf.reduce_max(core, 0)) & (
        tf.reduce_max(outlines, 1) >= tf.reduce_min(core, 0)
    )
    one, other = _sides(core)
    y, x = tf.unstack(tf.reshape(one + _DEPTHS * (other - one), (-1, 1, 2)), axis=2)
    before = runs.crossings(runs.select(outlines, tf.reduce_all(near, 1)), y) < x[..., None]
    return tf.reduce_mean(f32(tf.reduce_any(tf.reduce_sum(i32(before), 2) % 2 == 1, 1)))


def _is_held(lines: Candidates, i: Tensor, taken: Tensor) -> Tensor:
    limit = tf.where(evidence.is_sure(tensors, lines.at(i)), evidence.HOLDING * lines.thickness[i], np.inf)
    return _share(lines.core[i], lines.outline, taken & (lines.thickness < limit)) > evidence.HELD


def _without_paragraphs(lines: Candidates) -> Candidates:
    sure = evidence.is_sure(tensors, lines)

    def is_line(i: Tensor) -> Tensor:
        return tf.reduce_all(
            [
                _share(lines.core[i], lines.outline, sure & (lines.thickness < thinner * lines.thickness[i])) < share
                for thinner, share in evidence.PARAGRAPHS
            ]
        )

    return lines.select(tf.map_fn(is_line, tf.range(tf.size(sure)), fn_output_signature=tf.bool))


@tf.function(input_signature=[SPEC, tf.TensorSpec((None,), tf.bool)])
def _distinct(lines: Candidates, offered: Tensor) -> Tensor:
    """Which of the offered lines are not held by better ones."""
    taken, order = tf.zeros_like(offered), tf.argsort(-evidence.merit(tensors, lines), stable=True)
    for i in runs.select(order, tf.gather(offered, order)):
        taken = tf.tensor_scatter_nd_update(taken, [[i]], [~_is_held(lines, i, taken)])
    return taken


def _is_beside(line: Candidates, sure: Candidates) -> Tensor:
    ratio = sure.thickness / line.thickness
    corners = runs.select(sure.core, (ratio > 0.5) & (ratio < 2)) - tf.reduce_mean(line.core, 0)
    gap = tf.reduce_min(tf.reduce_max(tf.abs(corners), 2))
    return gap < evidence.NEAR * line.thickness + line.length / 2


def _sample(rgb: Tensor, line: Candidates) -> Tensor:
    """A piece from the line's middle, straightened."""
    one, other = _sides(line.core)
    spine, length = (one + other) / 2, tf.minimum(line.length, evidence.SAMPLE * line.thickness)
    reach = tensors.clip(i32(tf.round(KNOTS // 2 * length / line.length)), 1, KNOTS // 2)
    first, last = spine[KNOTS // 2 - reach], spine[KNOTS // 2 + reach]
    angle = tf.atan2(*tf.unstack(last - first))
    period = tf.where(line.length < detection.DIRECTED * line.thickness, np.pi / 2, np.pi)
    angle = (angle + period / 2) % period - period / 2
    width = tf.norm(one[KNOTS // 2] - other[KNOTS // 2])
    extent = tf.stack([length, tf.maximum(line.thickness, width + line.thickness / 2)])
    turn = tf.reshape([tf.cos(angle), tf.sin(angle), -tf.sin(angle), tf.cos(angle)], (2, 2))
    grid = ((first + last + spine[KNOTS // 2]) / 3)[::-1] + ((warp.identity(2, 2) - 0.5) * extent) @ turn
    start = tensors.clip(i32(tf.reduce_min(grid, (0, 1))[::-1]), 0, tensors.size(rgb) - 1)
    stop = tf.maximum(i32(tf.reduce_max(grid, (0, 1))[::-1]) + 2, start + 1)
    return tensors.remap(tensors.crop(rgb, start, stop), grid - f32(start[::-1]), i32(tf.round(extent[::-1])) + 1)


class Finder:
    def __init__(self, eraser: Eraser) -> None:
        self._eraser, self._detector, self._reader = eraser, Detector(), Reader()
        self._letters = [evidence.is_letter(character[:1]) for character in self._reader.alphabet]
        self.variables = [self._detector.network.variable, self._reader.network.variable]

    def _stroke_share(self, rgb: Tensor, line: Candidates, outline: Tensor) -> Tensor:
        """How much of a candidate's core the eraser takes for strokes."""
        first = tf.maximum(i32(tf.reduce_min(line.outline, 0) - line.thickness), 0)
        last = tf.minimum(i32(tf.reduce_max(line.outline, 0) + 1 + line.thickness), tensors.size(rgb))
        part, region = tensors.crop(rgb, first, last), runs.within(outline, first, last)
        area, core = runs.draw(outline, first, last), runs.draw(runs.of_polygons(line.core[None]), first, last)
        strokes = 0.0
        for row in self._eraser.plan_lines(part, region):
            patch = self._eraser.predict(part, area, region, row)
            strokes += tf.reduce_sum(f32(tf.minimum(patch.strokes, tensors.crop(core, patch.start, patch.stop)) > 0))
        return strokes / tf.maximum(tf.reduce_sum(f32(core > 0)), 1)

    def _is_text(self, rgb: Tensor, line: Candidates, sure: Candidates) -> Tensor:
        def read() -> tuple[Tensor, Tensor, Tensor]:
            classes, confidence = self._reader.spell(_sample(rgb, line))
            return tf.size(classes), tf.reduce_sum(i32(tf.gather(np.array(self._letters), classes))), confidence

        outline = runs.of_polygons(line.outline[None])
        large = f32(tf.reduce_sum(outline[:, 2] - outline[:, 1])) > evidence.LARGE * f32(tf.size(rgb) // 3)
        return evidence.is_text(
            tensors, line, large, lambda: self._stroke_share(rgb, line, outline), lambda: _is_beside(line, sure), read
        )

    def find(self, rgb: Tensor) -> Tensor:
        """The runs of the picture's text. Where the detector is in doubt, the eraser and a reader are asked."""
        lines = _without_paragraphs(candidates(self._detector, rgb))
        is_sure = evidence.is_sure(tensors, lines)
        taken = accepted = _distinct(lines, is_sure)
        sure = lines.select(taken)
        for i in i32(tf.where(~is_sure)[:, 0]):
            if not _is_held(lines, i, taken):
                accepted = tf.tensor_scatter_nd_update(accepted, [[i]], [self._is_text(rgb, lines.at(i), sure)])
        outlines = runs.select(lines.outline, _distinct(lines, accepted))
        return runs.within(runs.of_polygons(outlines), tf.zeros(2, tf.int32), tensors.size(rgb))
