"""Pictures as (batch, channel, row, column). ONNX Runtime multiplies such a picture by a mask far faster."""

from typing import Any

from keras import ops

from common.layers import Tensor, upsample
from common.synth.scenes import REACH


def planar(x: Tensor) -> Tensor:
    return ops.transpose(x, (0, 3, 1, 2))


def interleaved(x: Tensor) -> Tensor:
    return ops.transpose(x, (0, 2, 3, 1))


def averaged(x: Tensor, size: Any, stride: int = 1) -> Tensor:
    return planar(ops.average_pool(interleaved(x), size, stride, "same" if stride == 1 else "valid"))


def despeckled(image: Tensor, length: int = 7) -> Tensor:
    """Without the dark and light spots that are under `length` px both ways. Edges and level or upright rules stay."""

    def closed(x: Tensor) -> Tensor:
        across, down = (
            -ops.max_pool(-ops.max_pool(x, size, 1, "same"), size, 1, "same") for size in ((1, length), (length, 1))
        )
        return ops.minimum(across, down)

    return planar(-closed(-closed(interleaved(image))))


def _spread(region: Tensor, reach: int) -> Tensor:
    side = 2 * reach + 1
    return ops.max_pool(ops.max_pool(interleaved(region), (side, 1), 1, "same"), (1, side), 1, "same")


def grow(region: Tensor, reach: int = REACH) -> Tensor:
    return planar(_spread(region, reach))


def beyond(region: Tensor, reach: int = REACH) -> Tensor:
    """1 − grow(region). Written that way, LiteRT's converter swaps the two sides of the subtraction."""
    return planar(1 - _spread(region, reach))


def push_pull(image: Tensor, trust: Tensor) -> Tensor:
    """Fill a picture from its trusted pixels, near ones first. It has no parameters, and `trust` has a gradient."""
    pyramid = [(averaged(image * trust, 2, 2), averaged(trust, 2, 2))]
    for size, stride in ((2, 2), (2, 2), (2, 2), (3, 1)):
        pyramid.append((averaged(pyramid[-1][0], size, stride), averaged(pyramid[-1][1], size, stride)))
    colour, weight = (ops.mean(x, (2, 3), keepdims=True) for x in pyramid[-1])
    fill = (colour + 5e-7) / (weight + 1e-6)
    for level in reversed(range(5)):
        colour, weight = pyramid[level]
        doubt = (1 - weight) * (0.15 if level < 4 else 0.01)
        fill = (colour + doubt * fill) / (weight + doubt)
        fill = planar(upsample(interleaved(fill))) if level < 4 else fill
    return fill
