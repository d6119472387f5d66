"""Taking the last traces out of a screenshot's erased window. It is part of the graph, and has no weights."""

from keras import ops

from common.layers import Tensor, f32
from textremoval.compact.planes import average_pool, dilate, max_norm, weighted_mean

_SPECK = 15  # px; marks of fewer pixels than a rule has in a square of this side are what is left of a letter


def flatten_ground(image: Tensor, erased: Tensor, cover: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """On a ground of exactly one colour, as in a screenshot, an error of one level would still spell the text.

    Returns the picture with that colour where the fill is near it or a speck is left, and where that is.
    """
    near = target * dilate(cover, 3)
    colour = weighted_mean(erased, near)
    for radius in (24, 4):  # towards the commonest colour
        colour = weighted_mean(erased, near * f32(max_norm(erased - colour) < radius / 255))
    colour = ops.round(255 * weighted_mean(image, near * f32(max_norm(image - colour) < 3 / 255))) / 255
    distance = max_norm(image - colour)
    exact = f32(distance < 0.5 / 255)
    flat = f32(weighted_mean(exact, near * f32(distance < 4 / 255)) > 0.7)
    # Beside a second pale surface, such as a table's shaded row, the fill may rightly have that colour.
    alone = f32(weighted_mean(exact, target * (1 - cover) * f32(distance < 24 / 255)) > 0.97)
    near_ground = f32(max_norm(erased - colour) < (3.5 + 20 * alone) / 255)
    marks = average_pool(average_pool(1 - near_ground, (_SPECK, 1)), (1, _SPECK)) * _SPECK**2
    where = flat * ops.maximum(dilate(cover, 1) * near_ground, near * f32(marks < _SPECK - 1))
    return erased + where * (colour - erased), where
