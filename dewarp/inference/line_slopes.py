"""Straightening lines of print, by their slopes measured on the page itself, at four times the network's resolution."""

import numpy as np
from keras import ops

from common.layers import Tensor, f32

_REACH = 1 / 8, 1 / 20, 1 / 28  # of the page: how far a slope is spread, in each round
_DOUBT = 0.03  # evidence of less weight than this leaves the network's answer as it is


def _close_lines(x: Tensor) -> Tensor:
    """Paper without its lines. A shadow's edge stays."""
    return -ops.max_pool(-ops.max_pool(x, (11, 1), 1, "same"), (11, 1), 1, "same")


def slopes(strips: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
    """At each node, the rise per pixel of the lines around it, and a weight in 0..1. A strip's cell is 2×8 px."""
    strips = ops.average_pool(strips, (1, 3), 1, "same")
    paper = _close_lines(strips)
    ink = ops.average_pool(ops.relu((paper - strips) / (paper + 16) - 0.015), (2, 1), 1, "same")
    across, down = (ink[:, 1:-1, 2:] - ink[:, 1:-1, :-2]) / 16, (ink[:, 2:, 1:-1] - ink[:, :-2, 1:-1]) / 4
    products = [ops.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]) for x in (across * across, across * down, down * down)]
    cells = ops.concatenate([ops.average_pool(x, (16, 4), (16, 4)) for x in products], -1)
    xx, xy, yy = ops.unstack(ops.image.resize(cells, (nodes, nodes))[0], axis=-1)
    slope = -xy / (yy + 1e-9)
    scatter = ops.relu(xx / (yy + 1e-9) - slope * slope)  # pictures and creases have no one direction
    return slope, yy / (yy + 3e-5) / (1 + ops.square(scatter / 0.12**2)) / (1 + ops.square(ops.square(slope / 0.3)))


def _shift(heights: Tensor, slope: Tensor, weight: Tensor) -> Tensor:
    """What to add to the heights along each row, so that they rise by `slope` where it has weight."""
    nodes = heights.shape[0]
    steps = np.arange(nodes)
    wanted = slope / (nodes - 1) - heights @ np.gradient(np.eye(nodes, dtype=np.float32), axis=1)
    rise = ops.zeros_like(wanted)
    for reach in _REACH:
        bell = np.exp(-0.5 * ((steps[:, None] - steps) / (reach * nodes)) ** 2) / (2.5 * reach * nodes)
        bell = ops.convert_to_tensor(bell, "float32")
        rise = rise + bell @ (weight * (wanted - rise)) @ bell / (bell @ weight @ bell + _DOUBT)
    shift = ops.cumsum(rise, 1) - rise / 2
    return shift - ops.mean(shift, 1, keepdims=True)


def correction(grid: Tensor, page: Tensor) -> Tensor:
    """What to add to a grid that spans a grey page from 0 to 1. Lines may run across the page, or down it."""
    nodes, aspect = grid.shape[1], f32(ops.shape(page)[2]) / f32(ops.shape(page)[1])
    half = ops.average_pool(f32(page), 2, 2)
    (across, rows), (down, columns) = (
        slopes(strips, nodes)
        for strips in (
            ops.average_pool(half, (1, 4), (1, 4)),
            ops.swapaxes(ops.average_pool(half, (4, 1), (4, 1)), 1, 2),
        )
    )
    upright = f32(ops.sum(rows) >= ops.sum(columns))
    dx = ops.transpose(_shift(ops.transpose(grid[0, ..., 0]), down / aspect, (1 - upright) * columns))
    return ops.stack([dx, _shift(grid[0, ..., 1], across * aspect, upright * rows)], -1)[None]
