"""The mean squared error of each stream, on scores that are pooled across a page's crops."""

from typing import Any

from keras import ops

from common.layers import Tensor, f32
from common.models.network import Tensors


def weighted_mean(scores: Tensor, weights: Tensor, axis: Any) -> Tensor:
    """Σ w·s / Σ w"""
    return ops.sum(scores * weights, axis) / (ops.sum(weights, axis) + 1e-6)


def page_mean(values: Tensor, weights: Tensor, pages: Tensor) -> Tensor:
    """For each crop, Σ w·s / Σ w over the crops of its page. `values` is (crops, n), and `weights` (crops, 1)."""
    same_page = f32(ops.equal(pages[:, None], pages))[..., None]
    return weighted_mean(values, same_page * weights, 1)


def squared_error(predicted: Tensor, truth: Tensor) -> Tensor:
    """Over the samples that have this label; the others hold −1."""
    return weighted_mean(ops.square(predicted - truth), f32(truth >= 0), 0)


def page_scores(targets: Tensors, outputs: Tensors) -> tuple[Tensor, Tensor]:
    """S1 and S2 of each crop's `page`. The weights learn from S1 alone."""
    weight, pages = outputs["weight"], targets["page"]
    appearance = page_mean(outputs["appearance"], ops.stop_gradient(weight), pages)
    return page_mean(outputs["accuracy"], weight, pages)[:, 0], appearance[:, 0]


def terms(targets: Tensors, outputs: Tensors) -> Tensors:
    accuracy, appearance = page_scores(targets, outputs)
    return {
        "accuracy": squared_error(accuracy, targets["accuracy"]),
        "appearance": squared_error(appearance, targets["appearance"]),
    }
