"""Painting over boxes so that the result depends on the pixels outside them alone."""

from collections.abc import Iterable
from typing import Literal

import cv2
import numpy as np

from common.io import regions

Style = Literal["fill", "box"]
_RIM = 0.4  # of a box's thickness: how far around it the ground is sampled, so that a rule is a small part of that
_RULE_CONTRAST = 40  # levels


def _ground(window: np.ndarray, rim: np.ndarray, cell: int) -> np.ndarray:
    """Local medians of the rim. They follow the paper's shading, and ignore rules and the lines above and below."""
    knots = np.empty((-(-len(window) // cell), -(-window.shape[1] // cell), window.shape[2]), np.uint8)
    knots[:] = np.median(window[rim], 0)
    down, across = len(window) / len(knots), window.shape[1] / knots.shape[1]
    for i, j in np.ndindex(knots.shape[:2]):
        near = np.s_[
            max(0, int((i - 1) * down)) : int((i + 2) * down), max(0, int((j - 0.5) * across)) : int((j + 1.5) * across)
        ]
        if rim[near].sum() > cell * cell / 4:
            knots[i, j] = np.median(window[near][rim[near]], 0)
    return np.atleast_3d(cv2.resize(knots, rim.shape[::-1]))


def _continue_rules(window: np.ndarray, ground: np.ndarray, known: np.ndarray, reach: int) -> np.ndarray:
    """The ground, with each level rule that comes into the window from both sides."""
    sides = np.concatenate([window[:, :reach], window[:, -reach:]], 1).astype(int)
    colour = np.median(sides, 1)
    even = np.abs(sides - colour[:, None]).max((1, 2)) < _RULE_CONTRAST
    seen = known[:, :reach].all(1) & known[:, -reach:].all(1)
    rules = even & seen & (np.abs(colour - ground[:, 0]).max(1) > _RULE_CONTRAST)
    return np.where(rules[:, None, None], colour[:, None], ground).astype(np.uint8)


def cover(pixels: np.ndarray, boxes: Iterable[np.ndarray], style: Style = "fill") -> np.ndarray:
    """With `fill`, each box gets the colour of the ground around it. With `box`, it is black."""
    boxes = list(boxes)
    mask, result = regions.draw(boxes, pixels.shape), np.atleast_3d(pixels).copy()
    result[mask > 0] = (0, 0, 0, 255)[: result.shape[2]]
    for box in boxes if style == "fill" else ():
        cell = max(4, round(min(cv2.minAreaRect(box.astype(np.float32))[1])))
        reach = int(np.clip(_RIM * cell, 3, 24))
        x0, y0, x1, y1 = np.maximum(regions.bounds(box) + np.array([-1, -1, 1, 1]) * reach, 0).astype(int)
        window, known = result[y0:y1, x0:x1], mask[y0:y1, x0:x1] == 0
        inside = regions.draw([box - (x0, y0)], window.shape)
        if (rim := (regions.grow(inside, reach) > 0) & known).any():
            ground = _continue_rules(window, _ground(window, rim, cell), known, reach - 1)
            ground = _continue_rules(window.swapaxes(0, 1), ground.swapaxes(0, 1), known.T, reach - 1).swapaxes(0, 1)
            np.copyto(window, ground, where=((inside > 0) & ~known)[..., None])
    return result.reshape(pixels.shape)
