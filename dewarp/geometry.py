"""What prediction does with a map. It is part of the graph, so the predictor and the SavedModel share it."""

from keras import ops

from common import warp
from common.layers import Tensor, argmax, f32
from dewarp.config import MARGIN

_SPARE = 0.025  # of the page, added to a side that print reaches
_FOCAL = 1.1  # times the photo's longer side: a phone's main camera, a little cropped


def _at(grid: Tensor, places: Tensor) -> Tensor:
    """The grid at places that span it from 0 to 1. Beyond its edge, it goes on as its point reflection."""
    last, edge = grid.shape[1] - 1, ops.clip(places, 0, 1)
    return 2 * warp.sample(grid, edge * last) - warp.sample(grid, (2 * edge - places) * last)


def extended(grid: Tensor, margin: float) -> Tensor:
    """The grid of a view that shows the page with a margin."""
    unit = warp.identity(grid.shape[1], grid.shape[2], (1, 1))[None]
    return _at(grid, ops.convert_to_tensor((unit - margin) / (1 - 2 * margin)))


def composed(previous: Tensor, found: Tensor, again: Tensor) -> Tensor:
    """A map within a view, as a map within the photo."""
    return found + again * (_at(previous, (found - MARGIN) / (1 - 2 * MARGIN)) - found)


def sparing(grid: Tensor, mask: Tensor) -> Tensor:
    """The grid, moved outwards on each side whose edge runs through print, so that none is cut off."""
    sides = ops.stack([grid[:, :, 0], grid[:, 0], grid[:, :, -1], grid[:, -1]], 1)
    printed = ops.max(warp.sample(mask, sides * mask.shape[1] - 0.5), (2, 3))
    before, after = ops.split(_SPARE * ops.clip(5 * printed - 1.25, 0, 1)[:, None, None], 2, -1)
    return _at(grid, (1 + before + after) * warp.identity(grid.shape[1], grid.shape[2], (1, 1)) - before)


def page_size(grid: Tensor, size: Tensor) -> Tensor:
    """Width and height in pixels: the sheet's own proportions, and as many pixels as it has in the photo.

    The corners are lifted to a parallelogram in space (Zhang and He 2007), and each side is lengthened by its bend.
    """
    points = (grid[0] - 0.5) * size
    focal = _FOCAL * ops.max(size)
    a, b, c, d = points[0, 0], points[0, -1], points[-1, 0], points[-1, -1]

    def area(p: Tensor, q: Tensor, r: Tensor) -> Tensor:
        return ops.maximum(ops.abs((q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0])), 1e-3)

    def length(x: Tensor) -> Tensor:
        return ops.sqrt(ops.sum(x * x, -1) + 1e-9)

    def side(end: Tensor, other: Tensor, lines: Tensor) -> tuple[Tensor, Tensor]:
        depth = area(a, d, other) / area(end, d, other)
        arcs = ops.sum(length(lines[:, 1:] - lines[:, :-1]), 1)
        bend = ops.mean(arcs / length(lines[:, -1] - lines[:, 0]))
        return ops.sqrt(length(depth * end - a) ** 2 + (focal * (depth - 1)) ** 2) * bend, ops.mean(arcs)

    (width, across), (height, down) = side(b, c, points), side(c, b, ops.swapaxes(points, 0, 1))
    scale = ops.maximum(across / width, down / height)
    return ops.clip(ops.stack([width, height]) * scale, 2, 2 * ops.max(size))


def print_contrast(page: Tensor) -> Tensor:
    """Each 16 px cell's departure from its mean, at one contrast whatever the light; plain paper stays near 0."""
    cells = ops.space_to_depth(f32(page), 16)
    cells = cells - ops.mean(cells, -1, keepdims=True)
    return ops.depth_to_space(cells * ops.rsqrt(ops.mean(cells * cells, -1, keepdims=True) + 25), 16)


def turns(votes: Tensor) -> Tensor:
    """The quarter turns that the page's print votes for. It takes a clear lead to turn a page."""
    margins = ops.sum(ops.clip(votes - ops.mean(votes, -1, keepdims=True), -10, 10), (1, 2))
    doubt = 0.1 * ops.max(margins, -1, keepdims=True) + 50
    return argmax(margins + doubt * ops.convert_to_tensor([1.0, 0, 0, 0]))
