"""Image quilting (Efros and Freeman, 2001): a fill is covered with blocks from the ground around it.

A block is taken from where the surroundings are most like its own, and only if they are like enough. The search runs
at the network's scale, and yields the offset to copy each pixel from. `xp` and the units are as in `texture.py`.
"""

from typing import Any, NamedTuple

import numpy as np

Array = Any
SEARCH = 32  # the longest shift
_BLOCK = 12
_CONTEXT = 10  # around a block, which its source must resemble
_SIDE = _BLOCK + 2 * _CONTEXT
_PADDING = SEARCH + _SIDE  # so that no search leaves the arrays
_CORE = np.s_[:, _CONTEXT:-_CONTEXT, _CONTEXT:-_CONTEXT]
_PASSES = 3  # a source may be partly erased itself, and the middle of a thick line has no surroundings at first
_DETAIL_RADIUS = 8  # of the blur that parts a texture from the colour below it
_NOISE = 4.0  # squared levels, added to each block's own detail so that flat ground matches flat ground
_GUIDANCE = 0.05  # the weight of the network's fill in the likeness, against 1 for a kept pixel
_LEAST_SURROUNDINGS = 0.25  # the known share of a block with its context, from which on it is matched
_MOST_MISSING = 0.75  # of what a source has to cover
_REPETITION_WEIGHT = 3.0  # of a shift's correlation over the whole window, against that around the block
# A block's opacity goes from 0 to 1 between the two values of each pair. A mismatch is the squared difference of the
# surroundings over their squared detail: 0 for the same ground, and about 2 for unrelated ground.
_MISMATCH, _MISMATCH_IN_PATTERN, _MISMATCH_IN_TEXTURE = (0.8, 0.5), (2.0, 1.2), (4.0, 2.5)
_LINE_MISMATCH = 1.3, 0.9
_REPETITION = 0.8, 0.9
_NEW_DETAIL = 6.0, 4.0  # what a block adds, over the detail of its surroundings, if they are all that it goes by
_REPAINTED = 0.65, 0.5  # the share of a block that takes another colour than the network gave it
_CHANGE = 6.0, 4.5  # the root mean square of that change, over the strength of the lines around
_TINT = 45.0, 30.0  # levels between a source's colour and its block's


class Ground(NamedTuple):
    """What is known of the ground beside a fill."""

    lines: Array  # the strength of the lines that run into the fill
    rough: Array  # 1 for a texture such as gravel, of which any like piece will do; else 0
    flat: Array  # 1 for a ground of one colour between its lines, as in a table; else 0
    repetition: Array  # for each shift, how well the ground correlates with its copy: 1 at its period, if it has one


def _fade(xp: Any, x: Array, limits: tuple[float, float]) -> Array:
    return xp.clip((x - limits[0]) / (limits[1] - limits[0]), 0.0, 1.0)


def _average(xp: Any, blocks: Array, weights: Array) -> Array:
    return xp.total(blocks * weights, (1, 2), keepdims=True) / (xp.total(weights, (1, 2), keepdims=True) + 1e-3)


def _costs(xp: Any, detail: Array, weights: Array, targets: Array, starts: Array, side: Array, reach: Array) -> Array:
    """Each target square against those within `reach` of its start: −1 for the same detail, 1 for unrelated detail."""
    areas = xp.blocks(detail, starts - reach, side + 2 * reach)
    ours, weights = xp.blocks(detail, targets, side), xp.blocks(weights, targets, side)
    products = xp.match(xp.concatenate([areas, areas * areas], 3), xp.concatenate([-2 * weights * ours, weights], 3))
    return products / (xp.total(weights * (ours * ours + _NOISE), (1, 2), keepdims=True)[..., 0] + 1)


def _cheapest(xp: Any, costs: Array, reach: Array) -> Array:
    """The (y, x) of each map's lowest cost, from its middle."""
    side = 2 * reach + 1
    best = xp.argmin(xp.reshape(costs, (-1, side * side)), 1)
    return xp.stack([best // side, best % side], 1) - reach


def _alignment(xp: Any, costs: Array, shifts: Array, reach: Array) -> Array:
    """The best small move of each shift. Blocks with one shift decide together, and with nothing to go by it stays."""
    same = xp.f32(xp.amax(abs(shifts[:, None] - shifts), 2) == 0)
    moves = xp.f32(xp.arange(-reach, reach + 1)) ** 2 / xp.f32(reach * reach)
    pooled = xp.reshape(same @ xp.reshape(costs, (xp.size(costs)[0], -1)), (-1, 2 * reach + 1, 2 * reach + 1))
    return _cheapest(xp, pooled + 0.02 * (moves[:, None] + moves), reach)


def _continues(xp: Any, ours: Array, difference: Array, shown: Array, copied: Array) -> Array:
    """1 if a block's upright lines, and also its level ones, go on in its surroundings.

    Taken together, a table's level rules would vouch for an upright one in any place.
    """
    verdict = 1.0
    for before in (np.s_[:, :-1, 1:], np.s_[:, 1:, :-1]):
        steps, errors = [xp.mean(x[:, 1:, 1:] - x[before], 3, keepdims=True) ** 2 for x in (ours, difference)]
        known = shown[:, 1:, 1:] * shown[before]
        energy, core = _average(xp, steps, known) + _NOISE, errors[:, _CONTEXT:-_CONTEXT, _CONTEXT:-_CONTEXT]
        verdict *= _fade(xp, _average(xp, errors, known) / energy, _LINE_MISMATCH)
        verdict *= _fade(xp, _average(xp, core, copied[:, 1:, 1:]) / energy, _NEW_DETAIL)
    return verdict


def _opacity(
    xp: Any, ground: Ground, repeats: Array, detail: Array, ours: Array, difference: Array, masks: Any
) -> Array:
    """How far each block is used. `masks`: where its context is known, its source is usable, and it copies."""
    shown, usable, copied = masks
    errors, both = xp.mean(difference**2, 3, keepdims=True), shown * usable
    mismatch = _average(xp, errors, both) / (_average(xp, detail**2, shown) + _NOISE)
    matches = _fade(xp, mismatch, _MISMATCH) * xp.f32(xp.mean(both, (1, 2), keepdims=True) > 0.1)
    fits = xp.maximum(
        matches * _continues(xp, ours, difference, shown, copied),
        _fade(xp, repeats, _REPETITION) * _fade(xp, mismatch, _MISMATCH_IN_PATTERN),
    )
    fits = xp.maximum(fits, ground.rough * _fade(xp, mismatch, _MISMATCH_IN_TEXTURE))
    # A block may add lines, as strong as those around, but not another surface, such as a sign's rim.
    repainted = _average(xp, xp.f32(errors[_CORE] > xp.maximum(1.5 * ground.lines, 24.0) ** 2), copied)
    change = _average(xp, errors[_CORE], copied) ** 0.5 / ground.lines
    return fits * _fade(xp, repainted, _REPAINTED) * _fade(xp, change, _CHANGE)


def quilt(xp: Any, picture: Array, holes: Array, wanted: Array, text: Array, ground: Ground, factor: Array) -> Array:
    """For each pixel of the network's scale: the offset (y, x) to copy it from, a tint (3) to add, and an opacity.

    `wanted` and `text` are at that scale too: where to cover the `holes`, and what must not be copied.
    """
    kept = xp.f32(xp.reduce(holes, factor) == 0)
    inside, source = xp.pad(kept * 0 + 1, _PADDING), xp.pad(kept * xp.f32(text == 0), _PADDING)
    kept, needed = xp.pad(kept, _PADDING), xp.pad(wanted, _PADDING)
    original = xp.pad(xp.f32(xp.reduce(picture, factor)), _PADDING)
    base = xp.box_blur(xp.grey(original), _DETAIL_RADIUS) / (xp.box_blur(inside, _DETAIL_RADIUS) + 1e-6)
    # A pattern can be finer than the network's pixels, so each shift is aligned again in steps of 1, 2 or 4 px.
    step = xp.where(factor < 4, 1, xp.where(factor < 8, 2, 4))
    fine, visible = xp.f32(xp.reduce(xp.grey(picture), step)), xp.f32(xp.reduce(holes, step) == 0)
    fine = xp.pad((fine - xp.box_blur(fine, 2 * factor // step)) * visible, _PADDING * factor // step)
    visible, reach = xp.pad(visible, _PADDING * factor // step), factor // step

    grid = xp.nonzero(xp.dilate(needed, _BLOCK // 2)[_BLOCK // 2 :: _BLOCK, _BLOCK // 2 :: _BLOCK])
    corners, parity = grid * _BLOCK, (grid[:, 0] + grid[:, 1]) % 2
    quilted, plan = original, xp.stack([kept * 0] * 6, 2)
    for turn in xp.arange(2 * _PASSES):  # like a chessboard's squares, so that half of the blocks can match the others
        known = xp.maximum(kept, plan[..., 5])
        surrounded = xp.mean(xp.blocks(known, corners - _CONTEXT, _SIDE), (1, 2, 3)) > _LEAST_SURROUNDINGS
        ready = (parity == turn % 2) & surrounded & (xp.total(xp.blocks(needed, corners, _BLOCK), (1, 2, 3)) > 4)
        if xp.amax(xp.f32(ready)) > 0:
            here = corners[ready]
            targets, need = here - _CONTEXT, xp.blocks(needed, here, _BLOCK)
            offered = xp.match(xp.blocks(source, here - SEARCH, _BLOCK + 2 * SEARCH), need)
            missing = 1 - offered / xp.total(need, (1, 2), keepdims=True)[..., 0]
            detail, weights = inside * (xp.grey(quilted) - base), xp.maximum(known, _GUIDANCE * inside)
            costs = _costs(xp, detail, weights, targets, targets, _SIDE, SEARCH)
            costs += missing + 99 * xp.f32(missing > _MOST_MISSING) - _REPETITION_WEIGHT * ground.repetition
            shifts = _cheapest(xp, costs, SEARCH)
            sources, offsets = targets + shifts, shifts * factor
            if factor > 1:
                places = targets * factor // step, sources * factor // step, _SIDE * factor // step
                offsets += step * _alignment(xp, _costs(xp, fine, visible, *places, reach), shifts, reach)

            ours, shown = xp.blocks(quilted, targets, _SIDE), xp.blocks(known, targets, _SIDE)
            difference, usable = xp.blocks(original, sources, _SIDE) - ours, xp.blocks(source, sources, _SIDE)
            tint, copied = -_average(xp, difference, xp.blocks(weights, targets, _SIDE) * usable), need * usable[_CORE]
            repeats, existing = xp.at(ground.repetition, shifts + SEARCH), xp.blocks(detail, targets, _SIDE)
            alike, tint = _fade(xp, xp.amax(abs(tint), 3, keepdims=True), _TINT), tint * (1 - ground.flat)
            masks = shown, usable, copied
            opacity = alike * _opacity(
                xp, ground, repeats[:, None, None, None], existing, ours, difference + tint, masks
            )

            choice = xp.concatenate([xp.f32(offsets)[:, None, None], tint, opacity], 3)
            plan = xp.with_blocks(plan, here, xp.where(copied > 0, choice, xp.blocks(plan, here, _BLOCK)))
            quilted = xp.with_blocks(quilted, here, ours[_CORE] + opacity * copied * (difference + tint)[_CORE])
            needed = xp.with_blocks(needed, here, (need - copied) * xp.f32(opacity > 0))
    # The tints are blended, to hide the seams. Without a pattern to go by, the network's colours are the better guess.
    opacity = plan[..., 5:]
    tint = xp.box_blur(plan[..., 2:5] * opacity, 3) / (xp.box_blur(plan[..., 5], 3)[..., None] + 1e-4)
    tint += ground.rough * xp.f32(xp.amax(ground.repetition) == 0) * xp.box_blur(xp.box_blur(original - quilted, 4), 3)
    return xp.concatenate([plan[..., :2], tint, opacity], 2)[_PADDING:-_PADDING, _PADDING:-_PADDING]
