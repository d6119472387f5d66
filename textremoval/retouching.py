"""Taking the last traces out of a screenshot's erased window. It is part of the graph, and has no weights."""

from keras import ops

from common.layers import Tensor, f32
from textremoval.planes import grow, largest, mean_in


def flatten_ground(image: Tensor, erased: Tensor, cover: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
    """On a ground of exactly one colour, as in a screenshot, an error of one level would still spell the text.

    Returns the picture with that colour where the fill is near it, and where that is.
    """
    near = own * grow(cover, 3)
    colour = mean_in(erased, near)
    for radius in (24, 4):  # towards the commonest colour
        colour = mean_in(erased, near * f32(largest(erased - colour) < radius / 255))
    colour = ops.round(255 * mean_in(image, near * f32(largest(image - colour) < 3 / 255))) / 255
    distance = largest(image - colour)
    exact = f32(distance < 0.5 / 255)
    flat = f32(mean_in(exact, near * f32(distance < 4 / 255)) > 0.7)
    # Beside a second pale surface, such as a table's shaded row, the fill may rightly have that colour.
    alone = f32(mean_in(exact, own * (1 - cover) * f32(distance < 24 / 255)) > 0.97)
    where = flat * grow(cover, 1) * f32(largest(erased - colour) < (3.5 + 20 * alone) / 255)
    return erased + where * (colour - erased), where
