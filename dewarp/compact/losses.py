"""The losses of our dewarper."""

from keras import ops

from common.layers import Tensor, cross_entropy, f32
from common.models.network import Tensors
from dewarp.losses import curvature_loss


def relative_loss(error: Tensor) -> Tensor:
    """The log of each map's error, and of its slopes' error, so that a late pass's last pixel counts as well."""
    coarse = ops.average_pool(error, 2, 2)
    down, across = coarse[:, 2:] - coarse[:, :-2], coarse[:, :, 2:] - coarse[:, :, :-2]
    # Print is read along its lines: a row that rises or falls hurts more than one that is stretched.
    weighted = ((down, (1.0, 0.5)), (across, (0.5, 1.5)))
    slopes = sum(ops.mean(ops.abs(steps) * ops.convert_to_tensor(xy), (1, 2, 3)) for steps, xy in weighted)
    return ops.mean(ops.log1p(ops.mean(ops.abs(error), (1, 2, 3)) / 2) + ops.log1p(slopes))


def terms(targets: Tensors, outputs: Tensors, size: int) -> Tensors:
    predicted, truth = outputs["map"] * size, targets["map"] * size
    return {
        "map": relative_loss(predicted - truth),
        "mask": 2 * cross_entropy(outputs["mask_logits"], f32(targets["mask"]) / 255),
        "curvature": curvature_loss(predicted, truth, targets["points"], targets["valid"]),
        "flat": cross_entropy(outputs["flat"][:, 0], targets["flat"]),
        "turns": ops.mean(ops.sparse_categorical_crossentropy(targets["turns"], outputs["votes"], from_logits=True)),
    }
