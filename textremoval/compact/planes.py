"""Filling and masking pictures held as (batch, channel, row, column).

ONNX Runtime multiplies such a picture by a mask far faster.
"""

from functools import reduce
from operator import add
from typing import Any

from keras import ops

from common.io.regions import REACH
from common.layers import Tensor, replaceable, upsample


def planar(x: Tensor) -> Tensor:
    return ops.transpose(x, (0, 3, 1, 2))


def interleaved(x: Tensor) -> Tensor:
    return ops.transpose(x, (0, 2, 3, 1))


@replaceable
def average_pool(x: Tensor, size: Any, stride: int = 1) -> Tensor:
    return planar(ops.average_pool(interleaved(x), size, stride, "same" if stride == 1 else "valid"))


def weighted_mean(x: Tensor, weight: Tensor) -> Tensor:
    return ops.sum(x * weight, (2, 3), keepdims=True) / (ops.sum(weight, (2, 3), keepdims=True) + 1e-3)


def max_norm(x: Tensor) -> Tensor:
    """Of the three colours' sizes. A reduction over that axis takes longer."""
    red, green, blue = ops.split(ops.abs(x), 3, 1)
    return ops.maximum(ops.maximum(red, green), blue)


@replaceable
def max_pool(region: Tensor, reach: int) -> Tensor:
    side = 2 * reach + 1
    return ops.max_pool(ops.max_pool(interleaved(region), (side, 1), 1, "same"), (1, side), 1, "same")


def dilate(region: Tensor, reach: int = REACH) -> Tensor:
    return planar(max_pool(region, reach))


def outside(region: Tensor, reach: int = REACH) -> Tensor:
    """1 − dilate(region). Written that way, LiteRT's converter swaps the two sides of the subtraction."""
    return planar(1 - max_pool(region, reach))


@replaceable
def double(x: Tensor) -> Tensor:
    return planar(upsample(interleaved(x)))


def _pull(colour: Tensor, weight: Tensor) -> Tensor:
    """The colours, given as multiplied by their weights, spread to where the weight is low."""
    pyramid = [(colour, weight)]
    for size, stride in ((2, 2), (2, 2), (2, 2), (3, 1)):
        pyramid.append((average_pool(pyramid[-1][0], size, stride), average_pool(pyramid[-1][1], size, stride)))
    colour, weight = (ops.mean(x, (2, 3), keepdims=True) for x in pyramid[-1])
    fill = (colour + 5e-7) / (weight + 1e-6)
    for level in reversed(range(5)):
        colour, weight = pyramid[level]
        doubt = (1 - weight) * (0.15 if level < 4 else 0.01)
        fill = (colour + doubt * (double(fill) if level < 3 else fill)) / (weight + doubt)
    return fill


def push_pull(image: Tensor, trust: Tensor) -> Tensor:
    """Fill a picture from its trusted pixels, near ones first. It has no parameters, and `trust` has a gradient."""
    return double(_pull(average_pool(image * trust, 2, 2), average_pool(trust, 2, 2)))


def fill_by_surface(image: Tensor, trust: Tensor, shares: list[Tensor]) -> Tensor:
    """Fill each surface from its own pixels, so that no colour crosses an edge. `shares` are at half size."""
    colour, weight = average_pool(image * trust, 2, 2), average_pool(trust, 2, 2)
    fills = _pull(*(ops.concatenate([x * share for share in shares], 0) for x in (colour, weight)))
    mixed = [fill * share for fill, share in zip(ops.split(fills, len(shares), 0), shares, strict=True)]
    return double(reduce(add, mixed) / reduce(add, shares))
