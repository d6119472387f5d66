"""Taking the last traces out of an erased window's planes. It is part of the graph, and has no weights."""

import numpy as np
from keras import ops

from common.layers import Tensor, f32, upsample
from textremoval.planes import averaged, beyond, blurred, grow, interleaved, largest, mean_in, planar

_CELL = 4  # px
_AROUND = np.eye(49, dtype=np.float32).reshape(7, 7, 1, 49)  # as a kernel, it lists the cells around each
_ALIKE = 20 / 255  # the spread of colours that count as one surface


def snapped(image: Tensor, erased: Tensor, reach: Tensor) -> Tensor:
    """Draw the fill towards the like colours that were kept nearby, so that no tint leaks across an edge."""
    filled = reach * grow(f32(largest(erased - image) > 6 / 255), 1)
    cells = ops.swapaxes(averaged(ops.concatenate([erased, 1 - 0.9 * filled], 1), _CELL, _CELL), 0, 1)
    around = planar(ops.conv(interleaved(cells), ops.convert_to_tensor(_AROUND), padding="same"))
    steps = around[:3] - cells[:3]  # (3, 49, rows, columns)
    # Capped, since the processor is slow on numbers that nearly vanish.
    weights = around[3:] * ops.exp(-ops.relu6(ops.sum(steps * steps, 0, keepdims=True) / (6 * _ALIKE**2)) * 3)
    shift = ops.sum(weights * steps, 1, keepdims=True) / ops.sum(weights, 1, keepdims=True)
    return erased + filled * planar(upsample(ops.transpose(shift, (1, 2, 3, 0)), _CELL))


def _despeckled(image: Tensor, length: int = 7) -> Tensor:
    """Without the dark and light spots that are under `length` px both ways. Edges and level or upright rules stay."""

    def closed_and_negated(x: Tensor) -> Tensor:
        sizes = (1, length), (length, 1)
        return ops.maximum(*(ops.max_pool(-ops.max_pool(x, size, 1, "same"), size, 1, "same") for size in sizes))

    return planar(closed_and_negated(closed_and_negated(interleaved(image))))


def swept(erased: Tensor, strokes: Tensor, reach: Tensor) -> tuple[Tensor, Tensor]:
    """The picture without the specks that a shadow or an outline leaves beside strokes, and where they were."""
    specks = erased - _despeckled(erased)
    where = reach * grow(f32(strokes > 0.5), 3) * f32(largest(specks) > 3 / 255)
    return erased - where * specks, where


def smoothed(erased: Tensor, where: Tensor) -> tuple[Tensor, Tensor]:
    """The picture without its faintest detail, and where it was taken: grain between smooth strokes can be read."""
    detail = erased - blurred(erased)
    faint = where * beyond(f32(largest(detail) > 10 / 255), 1)
    return erased - faint * detail, faint


def levelled(image: Tensor, erased: Tensor, own: Tensor) -> Tensor:
    """On a ground of exactly one colour, as in a screenshot, an error of one level would still spell the text."""
    colour = mean_in(erased, own)
    for radius in (24, 4):  # towards the commonest colour
        colour = mean_in(erased, own * f32(largest(erased - colour) < radius / 255))
    colour = mean_in(image, own * f32(largest(image - colour) < 3 / 255))
    colour = ops.round(colour * 255) / 255
    distance = largest(image - colour)
    exact = mean_in(f32(distance < 0.5 / 255), own * f32(distance < 4 / 255))
    return erased + f32(exact > 0.7) * f32(largest(erased - colour) < 24 / 255) * (colour - erased)
