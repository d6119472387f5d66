"""Carrying the ground's lines, pattern and grain through the erased strokes, at the picture's full resolution.

The network's fill has the right colours, but is smooth. Level and upright rules are drawn through it. Where other
lines or a texture run into it, it is quilted from the ground around it. The rest gets that ground's grain.
`xp` is `common.arrays` or `common.tensors`. Lengths are in pixels of the network's scale, each of which is `factor` px
of the picture, and strengths are in grey levels.
The limits were set by eye, on the validation pairs and on seed 1 of the benchmarks.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from textremoval.inference import quilting, ridges

Array = Any
FAR = 64  # around a region, in which a pattern is looked for
NEAR = 16  # and grain
CELL = 4  # the side of the squares in which grain is measured and copied
_GRAIN_RADIUS = 2
_STRONG_LINES = 10.0  # brick and gravel are above this; the rims and creases of signs are below
_BOLD_LINES = 18.0  # from here on they are quilted even if they neither repeat nor form a texture
_LEAST_AREA = 1000  # of a fill that is quilted for its lines; in a smaller one, the network joins them
_OTHER_LINES = 5.0  # those that are no rules; a table has fewer
_ROUGH = 3.0  # the grain of a cell in a texture
_ROUGH_SHARE, _ALL_ROUGH = 0.75, 0.97  # of the cells beside the fill: for a texture, and for one without lines
_FLAT_SHARE = 0.5  # of the pixels beside the fill that have its very colour, on a ground without grain
_LEAST_GRAIN = 0.7  # a JPEG leaves less on a flat ground
_MOST_GRAIN = 6.0  # stronger detail looks wrong in the wrong place, and is toned down to this
_SAME_COLOUR = 20.0
_NEARBY = np.random.default_rng(0).integers(-7, 8, (251, 12, 2), np.int32)  # cells that may lend their grain


def _mean(xp: Any, x: Array, weights: Array) -> Array:
    return xp.total(x * weights) / (xp.total(weights) + 1e-3)


def _lenders(xp: Any, colours: Array, strength: Array, quiet: Array, cells: Array) -> tuple[Array, Array]:
    """For each cell, a quiet one near by that has its colour, and 0 to 1 for how many could have served.

    A small sign has few, and those hold the ringing of its rim.
    """
    index = xp.arange(xp.size(cells)[0])
    offsets = xp.take(_NEARBY, index % len(_NEARBY), axis=0)
    nearby = xp.clip(cells[:, None] + offsets, 0, xp.size(quiet) - 1)
    fit = xp.at(quiet, nearby) & (xp.max_norm(xp.at(colours, nearby) - xp.at(colours, cells)[:, None]) < _SAME_COLOUR)
    choices, order = xp.total(xp.where(fit, 1, 0), 1), xp.argsort(xp.where(fit, xp.at(strength, nearby), 1e3))
    chosen = xp.at(order, xp.stack([index, choices // 3], 1))  # the strongest may still hold a bit of an edge
    return xp.at(nearby, xp.stack([index, chosen], 1)), xp.clip(xp.f32(choices - 1) / 2, 0.0, 1.0)


class _Grain(NamedTuple):
    """The fine detail of a part of the picture, measured in cells."""

    grey: Array
    smooth: Array
    detail: Array  # the mean difference between those two
    strength: Array  # of the grain alone
    kept: Array  # 1 for a cell without a hole
    filled: Array
    typical: Array  # strength beside the fill
    roughness: Array  # the share of the cells there that are part of a texture


def _measure_grain(xp: Any, grey: Array, known: Array, filled: Array, factor: Array) -> _Grain:
    side, smooth = CELL * factor, xp.box_blur(grey, _GRAIN_RADIUS * factor)
    detail, variation = [
        xp.reduce(xp.f32(xp.reduce(xp.distance(grey, level), factor)), CELL)
        for level in (smooth, xp.repeat(xp.reduce(grey, side), side))
    ]
    strength = xp.minimum(detail, 1.25 * variation)  # the first is raised by an edge near by, the second by a slope
    kept, filled = xp.f32(xp.reduce(known, CELL) > 0.999), xp.f32(xp.reduce(filled, CELL) > 0)
    beside = kept * xp.dilate(filled, 3)
    typical = xp.exp(_mean(xp, xp.log(strength + 0.1), beside)) * xp.amax(beside)
    # An edge makes a thin row of cells rough, and the opening takes that away.
    rough = xp.dilate(xp.erode(xp.maximum(xp.f32(strength > _ROUGH), 1 - kept), 1), 1)
    return _Grain(grey, smooth, detail, strength, kept, filled, typical, _mean(xp, rough, beside))


def _add_grain(xp: Any, picture: Array, opacity: Array, grain: _Grain, side: Array) -> Array:
    cells, quiet = xp.nonzero(grain.filled), (grain.kept > 0) & (grain.strength < 2 * grain.typical)  # no edge or text
    sources, found = _lenders(xp, xp.f32(xp.reduce(picture, side)), grain.strength, quiet, cells)
    gains = found * xp.at(xp.minimum(grain.strength, _MOST_GRAIN) / (grain.detail + 1e-3), sources)
    lent = xp.blocks(grain.grey, sources * side, side) - xp.blocks(grain.smooth, sources * side, side)
    lent = gains[:, None, None, None] * xp.clip(lent, -3 * grain.typical, 3 * grain.typical)  # without scratches
    return xp.add(picture, opacity * xp.with_blocks(opacity * 0, cells * side, lent))


def _quilted(
    xp: Any, picture: Array, holes: Array, opacity: Array, origin: Array, factor: Array, text: Array, ground: Any
) -> tuple[Array, Array]:
    """The part that `opacity` covers from `origin` on, with blocks in its holes; and the opacity left."""
    end = origin + xp.size(opacity)
    area = xp.place(xp.f32(xp.reduce(opacity, factor) > 0), origin // factor, xp.size(text))
    plan = xp.crop(quilting.quilt(xp, picture, holes, area, text, ground, factor), origin // factor, end // factor)
    copy = xp.displace(picture, xp.repeat(plan[..., :2], factor), origin)
    copy, share = xp.add(copy, xp.repeat(plan[..., 2:5], factor)), xp.repeat(plan[..., 5], factor) * opacity
    return xp.blend(xp.crop(picture, origin, end), copy, share), opacity - share


def restore(
    xp: Any,
    picture: Array,
    holes: Array,
    wanted: Array,
    origin: Array,
    factor: Array,
    find_text: Callable[[Array], Array],
) -> Array:
    """The part of the erased picture that `wanted` covers from `origin` on, with texture.

    `holes` and `wanted` are the fill's opacity, 0 to 255: in all regions, and in the one to restore. Their sides and
    `origin` are multiples of CELL × `factor`. `find_text` marks the text that stays in the reduced picture.
    """
    result, near_holes = [xp.crop(x, origin, origin + xp.size(wanted)) for x in (picture, holes)]
    known, filled = xp.f32(xp.reduce(near_holes, factor) == 0), xp.f32(xp.reduce(wanted, factor) > 0)
    grey, opacity = xp.grey(result), xp.f32(wanted) / 255
    lines, grain = ridges.find(xp, xp.reduce(grey, factor)), _measure_grain(xp, grey, known, filled, factor)
    samples = xp.f32(grey[::factor, ::factor])
    exact = xp.f32(abs(samples - _mean(xp, samples, filled)) < 2)
    flat = xp.f32(_mean(xp, exact, known * xp.dilate(filled, CELL)) > _FLAT_SHARE)
    crossing, roughness = ridges.crossing(xp, lines, known, filled), grain.roughness * (1 - flat)
    rough, unruled = xp.f32(roughness > _ROUGH_SHARE), lines
    for axis in (0, 1):
        rules = ridges.ruled(xp, lines, known, filled, axis) * (1 - rough)
        unruled = unruled * (1 - xp.dilate(rules, 2))
        if xp.amax(rules * filled) > 0:
            result, opacity = ridges.draw_rules(xp, result, opacity, known, rules, axis, factor)

    lined = crossing > _STRONG_LINES and xp.total(filled) > _LEAST_AREA
    if (lined and ridges.crossing(xp, unruled, known, filled) > _OTHER_LINES) or roughness > _ALL_ROUGH:
        unfilled = xp.minimum(near_holes, xp.binary((opacity > 0) | (wanted == 0)))  # the rules now count as ground
        picture, holes = xp.with_crop(picture, origin, result), xp.with_crop(holes, origin, unfilled)
        small, shown = xp.reduce(picture, factor), xp.f32(xp.reduce(holes, factor) == 0)
        period = ridges.period(xp, small, shown, xp.place(filled, origin // factor, xp.size(small)))
        if rough > 0 or xp.amax(period) > 0 or crossing > _BOLD_LINES:
            ground = quilting.Ground(xp.maximum(crossing, _OTHER_LINES), rough, flat, period)
            result, opacity = _quilted(xp, picture, holes, opacity, origin, factor, find_text(small), ground)
    if grain.typical * (1 - flat) > _LEAST_GRAIN:
        result = _add_grain(xp, result, opacity, grain, CELL * factor)
    return result
