"""Erasing one window of a picture, at a scale that suits its text. `xp` is `common.arrays` or `common.tensors`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from common.io.regions import REACH
from textremoval.config import EraserConfig
from textremoval.inference import texture

Array = Any
Infer = Callable[..., dict[str, Array]]
CONTEXT = 8  # px around a region that the network sees, at its scale
TILE = 512  # longer regions are split, at that scale
_RESOLVED = 0.25  # the share of its edge energy that a region must keep when reduced
_WELL_RESOLVED = 0.87  # and over the last halving, unless it has the shape of one line:
_LINE = 6.0  # its area over its squared thickness
_LEAST_TEXTURED = 400  # px of fill, at that scale; a smaller one is not seen to be smooth
_LEAST_COVER = 64  # of 255; a pixel that the network covers less keeps its full resolution


class Window(NamedTuple):
    start: Array  # (y, x) of the part of the region that this window erases
    stop: Array
    factor: Array  # by which the picture is reduced
    draw: Callable[[Array, Array], Array]  # the region's own mask, from a start to a stop


class Patch(NamedTuple):
    """The network's work on a window, from `start` to `stop`."""

    start: Array
    stop: Array
    paint: Array
    opacity: Array
    strokes: Array


def _edge_energy(xp: Any, picture: Array, target: Array, factor: Array) -> Array:
    """At a reduction. It holds steady while strokes are resolved, and collapses once they are not."""
    stop = xp.size(target) // factor * factor
    small, inside = [xp.reduce(xp.crop(x, stop * 0, stop), factor) for x in (picture, target)]
    here, inside = small[1:, 1:], xp.binary(inside[1:, 1:] == 255)
    steps = xp.squared_distance(here, small[1:, :-1], inside) + xp.squared_distance(here, small[:-1, 1:], inside)
    return xp.f32(factor) * steps


def _coarsest_resolved(
    xp: Any, picture: Array, target: Array, finest: Array, coarsest: Array, growth: int, share: float
) -> Array:
    """Of the factors from `finest` up, the last that keeps `share` of the most edge energy that any has.

    Each is larger than the one before by 1 / `growth` of it.
    """
    factor, chosen, most, done = finest, finest, xp.f32(0), xp.asarray(False)
    while not done:
        energy = _edge_energy(xp, picture, target, factor)
        most, done = xp.maximum(most, energy), factor >= coarsest
        chosen = xp.where(energy >= share * most, factor, chosen)
        factor = xp.minimum(factor + xp.maximum(factor // growth, 1), coarsest)
    return chosen


def reduction(xp: Any, picture: Array, target: Array, height: int, is_line: bool = False) -> Array:
    """The factor that makes a region `height` px thick, or a smaller one if its text is much thinner than it is."""
    step = xp.maximum(xp.minimum(xp.size(target)[0], xp.size(target)[1]) // 256, 1)
    sample = target[::step, ::step]
    thickness = xp.inscribed_side(sample)
    coarsest = factor = xp.maximum(-(-step * thickness // height), 1)
    if is_line:
        return factor
    if coarsest > 2:  # it may be a paragraph of small print
        factor = _coarsest_resolved(xp, picture, target, xp.asarray(1), coarsest, 1, _RESOLVED)
    if factor > 2 and xp.total(xp.f32(sample > 0)) < _LINE * xp.f32(thickness) ** 2:  # or a few lines, or a tilted one
        factor = _coarsest_resolved(xp, picture, target, (factor + 1) // 2, factor, 4, _WELL_RESOLVED)
    return factor


def _frame(xp: Any, window: Window, limit: Array, margin: int, multiple: int) -> tuple[Array, Array]:
    """The window with a margin, within the picture if it can be, in whole multiples at the network's scale."""
    length, unit = window.stop - window.start, window.factor * multiple
    size = -(-xp.minimum(length + 2 * margin * window.factor, limit) // unit) * unit
    start = xp.maximum(xp.minimum(window.start - (size - length) // 2, limit - size), 0)
    return start, start + size


def predict(xp: Any, infer: Infer, config: EraserConfig, picture: Array, mask: Array, window: Window) -> Patch:
    """`mask` marks all text that is to go, so that none of it is taken for ground."""
    factor, limit = window.factor, xp.size(mask)
    first, last = _frame(xp, window, limit, CONTEXT, config.multiple)
    start, stop = xp.maximum(window.start - REACH, 0), xp.minimum(window.stop + REACH, limit)
    target = xp.mirror_crop(window.draw(first, xp.minimum(last, limit)), first * 0, last - first)
    region, small_target = [
        xp.planar(xp.binary(xp.reduce(x, factor) > 0)) for x in (xp.mirror_crop(mask, first, last), target)
    ]
    output = infer(
        image=xp.planar(xp.reduce(xp.mirror_crop(picture, first, last), factor)), region=region, target=small_target
    )
    small = xp.interleaved(output["erased"]), xp.binary(output["cover"][0, 0] > _LEAST_COVER), output["strokes"][0, 0]
    paint, cover, strokes = [xp.crop(xp.enlarge(x, factor), start - first, stop - first) for x in small]
    reach = xp.dilate(xp.crop(target, start - first, stop - first), REACH)
    return Patch(start, stop, paint, xp.minimum(cover, reach), xp.minimum(xp.binary(strokes > 127), reach))


def add_texture(
    xp: Any, infer: Infer | None, config: EraserConfig, erased: Array, holes: Array, window: Window
) -> Patch:
    """The same patch from the erased picture, with the ground's texture. `holes` is the opacity of all patches.

    `infer` finds the text that stays, which must not be copied. It is None where no text does.
    """
    factor, limit, cell = window.factor, xp.size(holes), texture.CELL * window.factor
    first, last = _frame(xp, window, limit, texture.FAR, config.multiple)
    start, stop = xp.maximum(window.start - REACH, 0), xp.minimum(window.stop + REACH, limit)
    near = xp.maximum(start - first - texture.NEAR * factor, 0) // cell * cell
    extent = -(-(xp.minimum(stop + texture.NEAR * factor, last) - first - near) // cell) * cell
    opacity = xp.minimum(xp.crop(holes, start, stop), xp.dilate(window.draw(start, stop), REACH))
    origin = first + near

    def find_text(small: Array) -> Array:
        if infer is None:
            return small[..., 0] * 0
        image = xp.planar(small)
        everywhere = image[:, :1] * 0 + 255
        strokes = infer(image=image, region=everywhere, target=everywhere)["strokes"][0, 0]
        return xp.dilate(xp.binary(strokes > 127), REACH)

    paint = xp.crop(erased, start, stop)
    if xp.total(xp.f32(opacity[::factor, ::factor] > 0)) > _LEAST_TEXTURED:
        wanted, picture = xp.place(opacity, start - origin, extent), xp.mirror_crop(erased, first, last)
        paint = texture.restore(xp, picture, xp.mirror_crop(holes, first, last), wanted, near, factor, find_text)
        paint = xp.crop(paint, start - origin, stop - origin)
    return Patch(start, stop, paint, opacity, opacity)
