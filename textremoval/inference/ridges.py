"""The thin lines of a ground: where they run into a fill, which are rules, and how they repeat.

`xp` and the units are as in `texture.py`. `known` is 1 where the ground shows, and `filled` is 1 in the fill.
"""

from typing import Any

from textremoval.inference import quilting

Array = Any
_LINE_RADIUS = 3  # what is thinner than twice this is a line, and not a surface
_RULE, _RULE_SHARE, _RULE_LENGTH = 5.0, 0.9, 5  # its strength, in this share of a row, and so far on each side
_REPEATED, _LEAST_GAIN = 0.6, 1.0  # the correlation at a period, and the squared levels that a copy by it carries in
_SAME_GROUND = 60.0  # levels between a wall and the fill on it


def find(xp: Any, grey: Array) -> Array:
    """Thin lines of either sign, without the edges between surfaces: the white top-hat less the black."""
    opened = xp.dilate(xp.erode(grey, _LINE_RADIUS), _LINE_RADIUS)
    closed = xp.erode(xp.dilate(grey, _LINE_RADIUS), _LINE_RADIUS)
    return xp.f32(grey - opened) - xp.f32(closed - grey)


def crossing(xp: Any, lines: Array, known: Array, filled: Array) -> Array:
    """The strength of the lines that cross the fill's border. One that runs along it, as a sign's rim, adds nothing."""
    planes = lines * known, xp.box_blur(filled, 3)
    dy, dx, ny, nx = [x[1:, 1:] - before for x in planes for before in (x[:-1, 1:], x[1:, :-1])]
    border = known[1:, 1:]
    return (xp.total(border * (dy * nx - dx * ny) ** 2) / (xp.total(border * (ny * ny + nx * nx)) + 1e-3)) ** 0.5


def ruled(xp: Any, lines: Array, known: Array, filled: Array, axis: int) -> Array:
    """1 for each row (axis 1) or column (axis 0) that is a line wherever it is known, on both sides of the fill."""
    place = xp.f32(xp.arange(xp.size(known)[axis]))
    place = place[None] if axis else place[:, None]
    before = xp.f32(place < xp.total(place * filled) / (xp.total(filled) + 1e-3))
    visible = xp.total(known, axis, keepdims=True)
    found = visible * 0
    for sign in (-1.0, 1.0):
        on = known * xp.f32(sign * lines > _RULE)
        count, first = xp.total(on, axis, keepdims=True), xp.total(on * before, axis, keepdims=True)
        found += xp.f32((count >= _RULE_SHARE * visible) & (xp.minimum(first, count - first) >= _RULE_LENGTH))
    return found


def draw_rules(xp: Any, picture: Array, opacity: Array, known: Array, rules: Array, axis: int, factor: Array) -> Any:
    """The picture with the mean known colour of each ruled row or column in its holes, and the opacity left."""
    drawn, weights = opacity * xp.repeat(rules + 0 * known, factor), xp.repeat(known, factor)[..., None]
    samples, weights = [x[:, ::factor] if axis else x[::factor] for x in (picture, weights)]
    sums, counts = [xp.total(x, axis, keepdims=True) for x in (xp.f32(samples) * weights, weights)]
    return xp.blend(picture, xp.spread(sums / (counts + 1e-3), xp.size(picture)), drawn), opacity - drawn


def _repetition(xp: Any, lines: Array, known: Array, filled: Array) -> tuple[Array, Array]:
    """How well the lines correlate with each shifted copy, and how much of them that copy carries into the fill."""
    planes = [lines * known, lines * lines * known, known, filled]
    shared, energy, carried = xp.correlate(planes, [(0, 0), (2, 1), (3, 1)], quilting.SEARCH)
    # A shift whose ends hardly overlap must not correlate by chance.
    correlation = 2 * shared / (energy + energy[::-1, ::-1] + 0.02 * xp.total(planes[1]) + 1)
    return correlation, correlation * carried / (xp.total(filled) + 1)


def period(xp: Any, small: Array, known: Array, filled: Array) -> Array:
    """`Ground.repetition`, of the part of the picture that has the fill's colour; or zeros if nothing repeats."""
    colours = xp.box_blur(xp.f32(small), 4)
    colour = xp.total(colours * filled[..., None], (0, 1)) / (xp.total(filled) + 1e-3)
    alike = known * xp.erode(xp.f32(xp.max_norm(colours - colour) < _SAME_GROUND), 2)
    lines = find(xp, xp.grey(small))
    # A period holds for the upright lines and for the level ones, each by themselves.
    parts = [xp.box_blur(lines[1:, 1:] - before, 1) for before in (lines[:-1, 1:], lines[1:, :-1])]
    (first, gains), (second, more) = [_repetition(xp, x, xp.erode(alike, 1)[1:, 1:], filled[1:, 1:]) for x in parts]
    correlation = xp.minimum(first, second)
    correlation *= xp.f32(correlation >= xp.dilate(correlation, 2) - 0.01)  # peaks and ridges, not their flanks
    gains = (gains + more) * xp.f32(correlation > _REPEATED)
    best = xp.amax(correlation * xp.f32(gains > 0.7 * xp.amax(gains)))
    return xp.clip(correlation / xp.maximum(best, _REPEATED), 0.0, 1.0) * xp.f32(xp.amax(gains) > _LEAST_GAIN)
