"""Checks on an erased window's planes. They are part of the graph, so the predictor and the SavedModel share them."""

from keras import ops

from common.layers import Tensor, f32
from textremoval.planes import averaged, beyond, despeckled, grow

ALIKE = 0.55  # the correlation above which letters can still be read
SURVIVING = 0.4  # of a region's edges


def _mean(x: Tensor, weight: Tensor) -> Tensor:
    return ops.sum(x * weight, (2, 3), keepdims=True) / (ops.sum(weight, (2, 3), keepdims=True) + 1e-3)


def _largest(x: Tensor) -> Tensor:
    return ops.max(ops.abs(x), 1, keepdims=True)


def _edges(image: Tensor) -> Tensor:
    """Steps between diagonal neighbours that stand out from noise."""
    steps = ops.maximum(
        ops.abs(image[:, :, 1:, 1:] - image[:, :, :-1, :-1]), ops.abs(image[:, :, 1:, :-1] - image[:, :, :-1, 1:])
    )
    return ops.relu(_largest(steps) - 5 / 255)


def _blurred(x: Tensor) -> Tensor:
    return averaged(averaged(x, (9, 1)), (1, 9))


def is_line(own: Tensor, core: Tensor) -> Tensor:
    """1 for a region under about 48 px thick, however it lies. `core` is the region less 2 px all round."""
    return f32(ops.sum(own) < 12 * ops.sum(own - core))


def missed(image: Tensor, erased: Tensor, own: Tensor, outside: Tensor) -> Tensor:
    """1 if much of the region's detail survived and it is busier than its surroundings: the strokes were missed."""
    own, outside, before = own[:, :, 1:, 1:], outside[:, :, 1:, 1:], _edges(image)
    left = _mean(_edges(erased), own)
    return f32((left > SURVIVING * _mean(before, own)) & (left > 2 * _mean(before, outside) + 0.25 / 255))


def lingering(image: Tensor, erased: Tensor, strokes: Tensor, core: Tensor) -> Tensor:
    """1 if strokes were found, but the region's pattern is still there, be it blurred or faint."""
    before, after = (averaged(x, 2) - _blurred(x) for x in (image, erased))
    both, first, second = (ops.sum(_mean(x, core)) for x in (before * after, before * before, after * after))
    return f32((both > ALIKE * ops.sqrt(first * second) + 1e-8) & (_mean(strokes, core) > 0.02))


def calm(image: Tensor, erased: Tensor, plain: Tensor, own: Tensor, rim: Tensor) -> Tensor:
    """1 on a smooth ground, where the plain fill nearly agrees: what differs is a shadow's ghost."""
    rim = rim[:, :, 1:, 1:]
    smooth = (_mean(ops.square(_edges(image)), rim) < (1.5 / 255) ** 2) & (ops.mean(rim) > 0.002)
    return f32(smooth & (_mean(_largest(erased - plain), own) < 15 / 255))


def swept(erased: Tensor, strokes: Tensor, reach: Tensor) -> tuple[Tensor, Tensor]:
    """The picture without the specks that a shadow or an outline leaves beside strokes, and where they were."""
    specks = erased - despeckled(erased)
    where = reach * grow(f32(strokes > 0.5), 3) * f32(_largest(specks) > 3 / 255)
    return erased - where * specks, where


def smoothed(erased: Tensor, where: Tensor) -> tuple[Tensor, Tensor]:
    """The picture without its faintest detail, and where it was taken: grain between smooth strokes can be read."""
    detail = erased - _blurred(erased)
    faint = where * beyond(f32(_largest(detail) > 10 / 255), 1)
    return erased - faint * detail, faint


def levelled(image: Tensor, erased: Tensor, own: Tensor) -> Tensor:
    """On a ground of exactly one colour, as in a screenshot, an error of one level would still spell the text."""
    colour = _mean(erased, own)
    for radius in (24, 4):  # towards the commonest colour
        colour = _mean(erased, own * f32(_largest(erased - colour) < radius / 255))
    colour = _mean(image, own * f32(_largest(image - colour) < 3 / 255))
    colour = ops.round(colour * 255) / 255
    distance = _largest(image - colour)
    exact = _mean(f32(distance < 0.5 / 255), own * f32(distance < 4 / 255))
    return erased + f32(exact > 0.7) * f32(_largest(erased - colour) < 24 / 255) * (colour - erased)
