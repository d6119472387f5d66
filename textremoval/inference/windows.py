"""Erasing a picture of any size: each region goes through the network in windows of its own."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any

import cv2
import numpy as np

from common import arrays
from common.io.regions import bounds, corners, outlines
from common.models.runtime import Infer
from textremoval.config import EraserConfig
from textremoval.inference.window import TILE, Window, add_texture, predict, reduction


def target_mask(outline: np.ndarray, mask: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """A crop of the mask without the other regions."""
    part = arrays.crop(mask, start, stop)
    return cv2.bitwise_and(part, cv2.fillPoly(np.zeros_like(part), [outline], 255, offset=(-start[::-1]).tolist()))


def plan(picture: np.ndarray, mask: np.ndarray, region: np.ndarray, height: int, is_line: bool) -> Iterator[Window]:
    """The windows of a region, at a scale of its own even where it touches another."""
    outline = corners(region)
    start, stop = np.clip(bounds(outline).reshape(2, 2)[:, ::-1], 0, mask.shape)
    if (start == stop).any():
        return
    draw = partial(target_mask, outline, mask)
    target = draw(start, stop)
    factor = int(reduction(arrays, arrays.crop(picture, start, stop), target, height, is_line))
    side = TILE * factor
    for top, left in product(range(0, target.shape[0], side), range(0, target.shape[1], side)):
        x, y, columns, rows = cv2.boundingRect(target[top : top + side, left : left + side])
        if columns:
            corner = start + np.array([top + y, left + x])
            yield Window(corner, corner + np.array([rows, columns]), factor, draw)


def erase(
    infer: Infer,
    config: EraserConfig,
    picture: np.ndarray,
    mask: np.ndarray,
    regions: Iterable[np.ndarray] | None = None,
    mapper: Callable[..., Any] = map,
    detected: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The RGB picture without the text in the mask, and the strokes. Pixels beyond REACH of the mask are kept.

    `regions` are the outlines that the mask is made of. By default they are those of its connected parts.
    If they were `detected`, each is one line, and no other text is in the picture.
    """
    regions = outlines(mask) if regions is None else regions
    windows = [window for region in regions for window in plan(picture, mask, region, config.region_height, detected)]
    windows.sort(key=lambda window: -window.factor)  # where two overlap, the finer has the last word
    result, holes, strokes = picture.copy(), np.zeros(mask.shape, np.uint8), np.zeros(mask.shape, np.uint8)
    for patch in mapper(partial(predict, arrays, infer, config, picture, mask), windows):
        erased, hole, found = (arrays.crop(x, patch.start, patch.stop) for x in (result, holes, strokes))
        erased[:] = arrays.blend(erased, patch.paint, patch.opacity * np.float32(1 / 255))
        np.maximum(hole, patch.opacity, out=hole)
        found |= patch.strokes
    for patch in list(
        mapper(partial(add_texture, arrays, None if detected else infer, config, result, holes), windows)
    ):
        cv2.copyTo(patch.paint, patch.opacity, arrays.crop(result, patch.start, patch.stop))
    return result, strokes
