"""L1 on the map, L1 on the mask, and curvature."""

from keras import ops

from common import warp
from common.layers import Tensor, f32
from common.models.network import Tensors


def derivative(values: Tensor, valid: Tensor) -> Tensor:
    """Along (..., points, 2): central differences within each line, and one-sided ones at its ends."""
    joined = (valid[..., 1:] * valid[..., :-1])[..., None]
    steps = (values[..., 1:, :] - values[..., :-1, :]) * joined

    def both_sides(x: Tensor) -> Tensor:
        edge = ops.zeros_like(x[..., :1, :])
        return ops.concatenate([edge, x], -2) + ops.concatenate([x, edge], -2)

    return both_sides(steps) / ops.maximum(both_sides(joined), 1)


def curvature(points: Tensor, valid: Tensor) -> Tensor:
    """κ = |x′y″ − y′x″| / ((x′² + y′²)^1.5 + 1e-4), for points in pixels."""
    first = derivative(points, valid)
    (dx, dy), (ddx, ddy) = (ops.unstack(d, axis=-1) for d in (first, derivative(first, valid)))
    return ops.abs(dx * ddy - dy * ddx) / (ops.power(dx * dx + dy * dy + 1e-12, 1.5) + 1e-4)


def curvature_loss(predicted: Tensor, truth: Tensor, points: Tensor, valid: Tensor) -> Tensor:
    """Lκ = mean |κ̂ − κ|. The maps are in pixels, and the points span the page from 0 to 1."""
    found, wanted = (curvature(warp.sample(grid, points * (grid.shape[1] - 1)), valid) for grid in (predicted, truth))
    return ops.sum(ops.abs(found - wanted) * valid) / ops.maximum(ops.sum(valid), 1)


def terms(targets: Tensors, outputs: Tensors, size: int) -> Tensors:
    """The maps are compared in pixels of the network's input. The target `mask` is in 0..255."""
    predicted, truth = outputs["map"] * size, targets["map"] * size
    return {
        "map": ops.mean(ops.abs(predicted - truth)),
        "mask": ops.mean(ops.abs(outputs["mask"] - f32(targets["mask"][..., :1]) / 255)),
        "curvature": curvature_loss(predicted, truth, targets["points"], targets["valid"]),
    }
