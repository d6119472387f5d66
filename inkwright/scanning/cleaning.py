"""Even, white paper: the page divided by the light that fell on it."""

from typing import Literal

import cv2
import numpy as np

from common.io import images, regions

Look = Literal["colour", "grey", "bw", "original"]
_SIDE = 360  # px at which the light is estimated
_STROKE = 7  # px at that size; narrower dark marks are print
_EDGE = 0.11  # a step in log brightness that bounds a picture or a coloured area
_TINT = 0.2  # in log ratios of the channels: how far a shadow's colour is from the paper's, at most
_DEEPEST = 0.25  # of the paper's brightness; what is darker is no shadow
_WHITE = 0.94  # of the light: brighter than this becomes white, so that the paper's grain goes
_PALEST = 90  # the darkest ink becomes black, unless it is paler than this
_INK = 0.74  # of the white: darker than this is black in a black-and-white page
_BW_SIDE = 2339  # px, as A4 at 200 dpi; a smaller page is enlarged before its threshold


def _spread(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known values, and elsewhere the mean of the nearest."""
    if known.all() or min(known.shape) < 2:
        return values
    size = [-(-length // 2) for length in known.shape[::-1]]
    weight = cv2.resize(known.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(values * known[..., None], size, interpolation=cv2.INTER_AREA) / (weight[..., None] + 1e-6)
    return np.where(known[..., None], values, cv2.resize(_spread(coarse, weight > 0), known.shape[::-1]))


def light(rgb: np.ndarray) -> np.ndarray:
    """What blank paper would look like at each place, at a reduced size.

    A shadow is soft, or reaches the page's edge in about the paper's colour. Other dark areas are the page's content.
    """
    pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_STROKE, _STROKE))
    blank = cv2.medianBlur(cv2.morphologyEx(images.shrink(rgb, _SIDE), cv2.MORPH_CLOSE, pen), 3).astype(np.float32) + 1
    logs = np.log(blank)
    smooth = cv2.morphologyEx(logs, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2) < _EDGE
    count, parts = cv2.connectedComponents(smooth.astype(np.uint8), connectivity=4)
    if count == 1:
        return np.full_like(blank, 255)
    sizes = np.bincount(parts.ravel())
    means = np.stack([np.bincount(parts.ravel(), plane.ravel()) for plane in cv2.split(logs)], 1) / (
        sizes[:, None] + 1e-9
    )
    main = 1 + int((sizes * np.exp(2 * means.mean(1)))[1:].argmax())
    relative = means - means[main]
    paper_coloured = (np.ptp(relative, axis=1) < 2 * _TINT) & (relative.mean(1) > np.log(_DEEPEST))
    at_edge = np.isin(np.arange(count), np.r_[parts[[0, -1]].ravel(), parts[:, [0, -1]].ravel()])
    paper = (paper_coloured & at_edge & (sizes > parts.size / 500))[parts] & smooth | (parts == main)
    paper &= np.ptp(logs - means[main], axis=2) < 2.5 * _TINT
    if not paper.any():
        return np.full_like(blank, 255)
    paper |= (blank > 0.92 * _spread(blank, paper)).all(2)
    content = cv2.morphologyEx((~paper).astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    return _spread(blank, paper | (regions.grow(content, 3) == 0))  # a narrow band is a shadow's edge, or a crease


def clean(pixels: np.ndarray, look: Look) -> np.ndarray:
    """RGB for `colour`, unless the page was grey; else one channel, which for `bw` holds 0 and 255 alone."""
    if look == "original":
        return pixels
    rgb = images.to_rgb(pixels)
    if np.median(paper := light(rgb)) > 70:  # darker than this, it is no paper but a dark screen or slide
        white = cv2.resize(np.clip(_WHITE * paper, 1, 255).astype(np.uint8), rgb.shape[1::-1])
        rgb = cv2.divide(rgb, white, scale=255)
        black = min(_PALEST, float(np.percentile(rgb[::3, ::3].max(2), 0.3)))
        rgb = cv2.LUT(rgb, np.clip((np.arange(256) - black) * 255 / (255 - black) + 0.5, 0, 255).astype(np.uint8))
    if look == "colour" and pixels.ndim == 3:
        return rgb
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if look != "bw":
        return np.asarray(grey)
    if (scale := min(3, _BW_SIDE / max(grey.shape))) > 1:
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    # Beside dark ink the threshold falls, so that blurred letters do not grow fat.
    darkest = cv2.erode(grey, np.ones((7, 7), np.uint8))
    return np.asarray(
        cv2.compare(grey, cv2.min(cv2.addWeighted(darkest, 0.42, darkest, 0, 148), 255 * _INK), cv2.CMP_GT)
    )
