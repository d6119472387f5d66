"""L1 on the map, L1 on the mask, and curvature."""

from keras import ops

from common import warp
from common.layers import Tensor, cross_entropy, f32
from common.training.loop import Objective
from dewarp.config import Recipe
from dewarp.model import Network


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


def relative_loss(error: Tensor) -> Tensor:
    """The log of each map's error, and of its slopes' error, so that a late pass's last pixel counts as well."""
    coarse = ops.average_pool(error, 2, 2)
    down, across = coarse[:, 2:] - coarse[:, :-2], coarse[:, :, 2:] - coarse[:, :, :-2]
    # Print is read along its lines: a row that rises or falls hurts more than one that is stretched.
    weighted = ((down, (1.0, 0.5)), (across, (0.5, 1.5)))
    slopes = sum(ops.mean(ops.abs(steps) * ops.convert_to_tensor(xy), (1, 2, 3)) for steps, xy in weighted)
    return ops.mean(ops.log1p(ops.mean(ops.abs(error), (1, 2, 3)) / 2) + ops.log1p(slopes))


class DewarpObjective(Objective):
    def __init__(self, recipe: Recipe) -> None:
        checks = float(recipe.network.checks)
        weights = {"map": 1.0, "mask": recipe.mask_weight, "curvature": recipe.curvature_weight}
        super().__init__(Network(recipe.network), weights | {"flat": checks, "turns": checks / 2})
        self.recipe = recipe

    def terms(self, batch: dict[str, Tensor], training: bool) -> dict[str, Tensor]:
        size, patches = self.recipe.network.size, ops.reshape(batch["patches"], (-1, *batch["patches"].shape[2:]))
        output = self.network(batch["image"], batch["again"], patches, training=training)
        predicted, truth, mask = output["map"] * size, batch["map"] * size, f32(batch["mask"]) / 255
        terms = {"curvature": curvature_loss(predicted, truth, batch["points"], batch["valid"])}
        if self.recipe.relative:
            terms |= {"map": relative_loss(predicted - truth), "mask": 2 * cross_entropy(output["mask_logits"], mask)}
        else:
            terms |= {
                "map": ops.mean(ops.abs(predicted - truth)),
                "mask": ops.mean(ops.abs(output["mask"] - mask[..., :1])),
            }
        if self.recipe.network.checks:
            votes, turns = output["votes"], ops.reshape(batch["turns"], (-1,))
            terms["flat"] = cross_entropy(output["flat"], batch["flat"])
            terms["turns"] = ops.mean(ops.sparse_categorical_crossentropy(turns, votes, from_logits=True))
        return terms
