"""What prediction does with a map. It is part of the graph, so the predictor and the SavedModel share it."""

from keras import ops

from common import warp
from common.layers import Tensor, argmax, f32
from dewarp.compact.config import MARGIN, PATCH

_SPARE = 0.025  # of the page, added to a side that print reaches
_UPRIGHT_LEAD = 6.0  # in log odds
_FOCAL = 1.1  # times the photo's longer side: a phone's main camera, a little cropped


def _at(grid: Tensor, places: Tensor) -> Tensor:
    """The grid at places that span it from 0 to 1. Beyond its edge, it goes on as its point reflection."""
    last, edge = grid.shape[1] - 1, ops.clip(places, 0, 1)
    return 2 * warp.sample(grid, edge * last) - warp.sample(grid, (2 * edge - places) * last)


def extend(grid: Tensor, margin: float) -> Tensor:
    """The grid of a view that shows the page with a margin."""
    unit = warp.identity(grid.shape[1], grid.shape[2], (1, 1))[None]
    return _at(grid, ops.convert_to_tensor((unit - margin) / (1 - 2 * margin)))


def compose(previous: Tensor, found: Tensor, again: Tensor) -> Tensor:
    """A map within a view, as a map within the photo."""
    return found + again * (_at(previous, (found - MARGIN) / (1 - 2 * MARGIN)) - found)


def trim_blank_sides(grid: Tensor, mask: Tensor, in_photo: Tensor, trim: float) -> Tensor:
    """The grid, less `trim` on each blank side. A side that runs through print moves outwards, if the photo goes on."""

    def sides(x: Tensor) -> Tensor:
        return ops.stack([x[:, :, 0], x[:, 0], x[:, :, -1], x[:, -1]], 1)

    near = ops.concatenate([sides(grid), sides(extend(grid, -trim))], 2)
    printed = ops.clip(5 * ops.max(warp.sample(mask, near * mask.shape[1] - 0.5), (2, 3)) - 1.25, 0, 1)
    room = ops.mean(ops.clip((0.5 - ops.max(ops.abs(sides(in_photo) - 0.5), -1)) / _SPARE + 0.5, 0, 1), 2)
    before, after = ops.split((printed * (_SPARE * room + trim) - trim)[:, None, None], 2, -1)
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


def print_patches(page: Tensor) -> Tensor:
    """The sixth of a page's patches that are most like print: detail both ways, unlike a rule or a shadow.

    Each comes twice, the second time turned over, which cancels any leaning that the network has.
    """
    rows = ops.reshape(f32(page), (ops.shape(page)[1] // PATCH, PATCH, -1, PATCH))
    patches = ops.reshape(ops.transpose(rows, (0, 2, 1, 3)), (-1, PATCH, PATCH))
    down, across = patches[:, 2:, ::3] - patches[:, :-2, ::3], patches[:, ::3, 2:] - patches[:, ::3, :-2]
    twists = down[:, :, 1:] - down[:, :, :-1], across[:, 1:] - across[:, :-1]
    detail = ops.minimum(*(ops.mean(ops.abs(twist), (1, 2)) for twist in twists)) / (ops.mean(patches, (1, 2)) + 40)
    chosen = ops.take(patches, ops.top_k(detail, (ops.shape(patches)[0] + 5) // 6)[1], 0)[..., None]
    return ops.concatenate([chosen, chosen[:, ::-1, ::-1]])


def quarter_turns(votes: Tensor) -> Tensor:
    """The quarter turns that the patches vote for. Most photos are upright, so it takes a clear lead to turn one."""
    straight, turned = ops.unstack(ops.reshape(votes, (2, -1, 4)))
    votes = (straight + ops.concatenate([turned[:, 2:], turned[:, :2]], -1)) / 2
    evidence = ops.sum(ops.log(ops.softmax(votes) + 0.02), 0, keepdims=True)
    return argmax(evidence + ops.convert_to_tensor([_UPRIGHT_LEAD, 0, 0, 0]))
