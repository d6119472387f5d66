"""Checks on an erased window's planes. They are part of the graph, so the predictor and the SavedModel share them."""

from keras import ops

from common.layers import Tensor, f32
from textremoval.planes import averaged, blurred, largest, mean_in

ALIKE = 0.55  # the correlation above which letters can still be read
SURVIVING = 0.4  # of a region's edges


def _edges(image: Tensor) -> Tensor:
    """Steps between diagonal neighbours that stand out from noise."""
    steps = ops.maximum(
        ops.abs(image[:, :, 1:, 1:] - image[:, :, :-1, :-1]), ops.abs(image[:, :, 1:, :-1] - image[:, :, :-1, 1:])
    )
    return ops.relu(largest(steps) - 5 / 255)


def is_line(own: Tensor, core: Tensor) -> Tensor:
    """1 for a region under about 48 px thick, however it lies. `core` is the region less 2 px all round."""
    return f32(ops.sum(own) < 12 * ops.sum(own - core))


def missed(image: Tensor, erased: Tensor, own: Tensor, outside: Tensor) -> Tensor:
    """1 if much of the region's detail survived and it is busier than its surroundings: the strokes were missed."""
    own, outside, before = own[:, :, 1:, 1:], outside[:, :, 1:, 1:], _edges(image)
    left = mean_in(_edges(erased), own)
    return f32((left > SURVIVING * mean_in(before, own)) & (left > 2 * mean_in(before, outside) + 0.25 / 255))


def lingering(image: Tensor, erased: Tensor, strokes: Tensor, core: Tensor) -> Tensor:
    """1 if strokes were found, but the region's pattern is still there, be it blurred or faint."""
    before, after = (averaged(x, 2) - blurred(x) for x in (image, erased))
    both, first, second = (ops.sum(mean_in(x, core)) for x in (before * after, before * before, after * after))
    return f32((both > ALIKE * ops.sqrt(first * second) + 1e-8) & (mean_in(strokes, core) > 0.02))
