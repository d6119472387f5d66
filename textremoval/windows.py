"""Erasing a picture of any size: each region goes through the network in its own window, at a scale that suits it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from common.regions import outlines
from common.runtime import Infer
from common.synth.scenes import REACH, grow
from textremoval.config import NetworkConfig

CONTEXT = 8  # px around a region that the network sees, at its scale
TILE = 512  # longer regions are split, at that scale
RESOLVED = 0.25  # the share of its edge energy that a region must keep when reduced
_BAND = 1 << 21  # pixels enlarged at a time


class Window(NamedTuple):
    outline: np.ndarray
    box: tuple[int, int, int, int]  # x, y, width, height of the part of the region that this window erases
    factor: int  # by which the picture is reduced


def _filled(outline: np.ndarray, mask: np.ndarray, x: int, y: int, width: int, height: int) -> np.ndarray:
    """A cut of the mask without the other regions."""
    cut = mask[y : y + height, x : x + width]
    return cv2.bitwise_and(cut, cv2.fillPoly(np.zeros_like(cut), [outline], 255, offset=(-x, -y)))


def _reduced(pixels: np.ndarray, factor: int) -> np.ndarray:
    if factor == 1:
        return pixels
    if min(pixels.shape[:2]) < factor:
        pixels = cv2.copyMakeBorder(pixels, 0, factor, 0, factor, cv2.BORDER_REPLICATE)
    return cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _detail(picture: np.ndarray, own: np.ndarray, factor: int) -> float:
    """Edge energy at a reduction. It holds steady while strokes are resolved, and collapses once they are not."""
    small, inside = _reduced(picture, factor), cv2.compare(_reduced(own, factor), 255, cv2.CMP_EQ)[1:, 1:]
    pairs = ((small[1:, 1:], small[1:, :-1]), (small[1:, 1:], small[:-1, 1:]))
    return factor * sum(cv2.norm(a, b, cv2.NORM_L2SQR, inside) for a, b in pairs)


def _factor(picture: np.ndarray, own: np.ndarray, height: int) -> int:
    """Enough to make the region `height` px thick, but less for a large region of small print."""
    step = max(1, min(own.shape) // 256)
    sample = cv2.copyMakeBorder(own[::step, ::step], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    thickness = step * (2 * int(cv2.distanceTransform(sample, cv2.DIST_C, 3).max()) - 1)
    coarsest = max(1, -(-thickness // height))
    if coarsest < 3:
        return coarsest
    factors = [*(1 << power for power in range((coarsest - 1).bit_length())), coarsest]
    details = [_detail(picture, own, factor) for factor in factors]
    return max(factor for factor, detail in zip(factors, details, strict=True) if detail >= RESOLVED * max(details))


def plan(picture: np.ndarray, mask: np.ndarray, config: NetworkConfig) -> Iterator[Window]:
    for outline in outlines(mask):
        x, y, width, height = cv2.boundingRect(outline)
        own = _filled(outline, mask, x, y, width, height)
        factor = _factor(picture[y : y + height, x : x + width], own, config.region_height)
        side = TILE * factor
        for top in range(0, height, side):
            for left in range(0, width, side):
                dx, dy, across, down = cv2.boundingRect(own[top : top + side, left : left + side])
                if across:
                    yield Window(outline, (x + left + dx, y + top + dy, across, down), factor)


def _span(start: int, length: int, limit: int, factor: int, multiple: int) -> tuple[int, int]:
    """Where a window starts on one axis, and its reduced length."""
    size = -(-min(length + 2 * CONTEXT * factor, limit) // (factor * multiple)) * multiple
    return max(0, min(start - (size * factor - length) // 2, limit - size * factor)), size


def erase(
    infer: Infer, config: NetworkConfig, picture: np.ndarray, mask: np.ndarray, mapper: Callable[..., Any] = map
) -> tuple[np.ndarray, np.ndarray]:
    """The RGB picture without the text in the mask, and the strokes. Pixels beyond REACH of the mask are kept."""

    def predict(window: Window) -> tuple[Window, int, int, np.ndarray, np.ndarray]:
        (x, y, width, height), factor = window.box, window.factor
        left, columns = _span(x, width, picture.shape[1], factor, config.multiple)
        top, rows = _span(y, height, picture.shape[0], factor, config.multiple)

        def prepared(cut: np.ndarray) -> np.ndarray:
            small = _reduced(cut, factor)[:rows, :columns]
            return cv2.copyMakeBorder(small, 0, rows - small.shape[0], 0, columns - small.shape[1], cv2.BORDER_REFLECT)

        area = np.s_[top : top + rows * factor, left : left + columns * factor]
        masks = mask[area], _filled(window.outline, mask, left, top, columns * factor, rows * factor)
        region, own = (cv2.compare(prepared(cut), 0, cv2.CMP_GT)[None, None] for cut in masks)
        output = infer(image=np.stack(cv2.split(prepared(picture[area])))[None], region=region, own=own)
        erased, cover, strokes = output["erased"][0], output["cover"][0, 0], output["strokes"][0, 0]
        # Pixels that the network left alone keep their full resolution.
        cover = cv2.dilate(cover, np.ones((3, 3), np.uint8)) if factor > 1 else np.full_like(cover, 255)
        return window, left, top, cv2.merge([*erased, cover]), strokes

    result, all_strokes = picture.copy(), np.zeros_like(mask)
    for window, left, top, erased, strokes in mapper(predict, plan(picture, mask, config)):
        (x, y, width, height), factor = window.box, window.factor
        x0, x1 = max(0, x - REACH), min(picture.shape[1], x + width + REACH)
        y0, y1 = max(0, y - REACH), min(picture.shape[0], y + height + REACH)
        reach = grow(_filled(window.outline, mask, x0, y0, x1 - x0, y1 - y0))
        for start in range(y0, y1, rows := max(1, _BAND // (x1 - x0))):
            inside = reach[start - y0 :][:rows]
            band = np.s_[start : start + len(inside), x0:x1]
            place = np.array([[1, 0, x0 - left + 0.5 - factor / 2], [0, 1, start - top + 0.5 - factor / 2]]) / factor
            flags = {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}
            paint, found = (cv2.warpAffine(x, place, inside.shape[::-1], **flags) for x in (erased, strokes))
            alpha = np.minimum(paint[..., 3], inside) / np.float32(255)
            result[band] = cv2.blendLinear(cv2.cvtColor(paint, cv2.COLOR_RGBA2RGB), result[band], alpha, 1 - alpha)
            all_strokes[band] |= inside * (found > 127)
    return result, all_strokes
