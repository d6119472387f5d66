"""The losses of our scorer."""

from keras import ops

from common.layers import Tensor, cross_entropy, f32
from common.models.network import Tensors
from quality.losses import page_mean, page_scores, squared_error, weighted_mean


def logistic_error(predicted: Tensor, truth: Tensor) -> Tensor:
    """Half the cross-entropy, so that 0.95 and 0.99 are far apart. Like the squared error, it is least at the mean."""
    p = 0.002 + 0.996 * predicted
    return weighted_mean(-truth * ops.log(p) - (1 - truth) * ops.log(1 - p), f32(truth >= 0), 0) / 2


def terms(targets: Tensors, outputs: Tensors) -> Tensors:
    accuracy, appearance = page_scores(targets, outputs)
    weight, pages, area, reasons = outputs["weight"], targets["page"], targets["text_area"], targets["reasons"]
    # The weights learn how much text there is. Between roots, a little text and none are far apart.
    root_weight = ops.sqrt(page_mean(weight, ops.ones_like(weight), pages)[:, 0] + 1e-4)
    pooled = page_mean(outputs["reasons"], ops.stop_gradient(weight), pages)
    return {
        "accuracy": logistic_error(accuracy, targets["accuracy"]),
        "appearance": squared_error(appearance, targets["appearance"]),
        "area": squared_error(root_weight, ops.where(area >= 0, ops.sqrt(ops.abs(area)), -1)),
        "reasons": cross_entropy(pooled, reasons, f32(reasons >= 0)),
    }
