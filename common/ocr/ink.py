"""Text that the detector overlooks because it is tiny, faint or as bright as its ground, found by its ink."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from common.io import images, regions
from common.ocr import paddle

_GROUND = 8  # the ground is the median of 5×5 cells of this many px
_FAINTEST = 5  # levels by which ink differs from its ground, at least
_RULE = 41  # px; a level or upright run of ink so long is no letter of small print
_BUDGET = 700_000  # px that the detector searches again in a picture
_SMALL = 14  # px; print that is lower than this is enlarged to about 22


def _strongest_channel(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(rgb)
    return np.asarray(cv2.max(cv2.max(red, green), blue))


def _contrast(rgb: np.ndarray) -> np.ndarray:
    """By how many levels each pixel differs from the ground around it, in the channel where it differs most."""
    cells = images.resized(rgb, tuple(max(1, length // _GROUND) for length in rgb.shape[:2]))
    return _strongest_channel(cv2.absdiff(rgb, cv2.resize(cv2.medianBlur(cells, 5), rgb.shape[1::-1])))


def without_rules(ink: np.ndarray) -> np.ndarray:
    level, upright = (cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(x, np.uint8)) for x in ((1, _RULE), (_RULE, 1)))
    return np.asarray(cv2.subtract(ink, regions.grow(level | upright, 1)))


def steps(rgb: np.ndarray) -> np.ndarray:
    """By how many levels each pixel differs from its neighbours."""
    return _strongest_channel(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)))


def _edges(rgb: np.ndarray) -> np.ndarray:
    """255 where a step is higher than the picture's noise."""
    found = steps(rgb)
    return np.asarray(cv2.compare(found, max(_FAINTEST, 3.5 * float(np.median(found[::7, ::7]))), cv2.CMP_GE))


def patches(rgb: np.ndarray, known: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, float]]:
    """The box of each cluster of marks outside the known lines, and how high its marks are; the likeliest first."""
    covered = np.zeros(rgb.shape[:2], np.uint8)
    for quad in known:
        cv2.fillPoly(covered, [regions.corners(quad)], 255)
    marks = cv2.subtract(without_rules(_edges(rgb)), regions.grow(covered, 3))
    if not cv2.countNonZero(marks):
        return
    cells = cv2.resize(marks, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) if min(marks.shape) > 1 else marks
    joined = cv2.dilate(cv2.compare(cells, 100, cv2.CMP_GT), np.ones((7, 7), np.uint8))
    found = []
    for outline in regions.outlines(joined):
        x, y, width, height = 2 * np.array(cv2.boundingRect(outline))
        thick, long = 2 * np.sort(cv2.minAreaRect(outline)[1]) - 10
        share = cv2.countNonZero(marks[y : y + height, x : x + width]) / max(1, thick * long)
        if thick >= 4 and long >= 18 and share > 0.06:
            found.append((min(long / thick, 8) * min(share, 0.3), np.array([x, y, x + width, y + height]), thick))
    yield from ((box, float(thick)) for _, box, thick in sorted(found, key=lambda patch: -patch[0]))


def _stretched(patch: np.ndarray) -> np.ndarray:
    """Dark on white, whatever the ink's colour. Each place is stretched by the strongest ink near it."""
    ink = _contrast(patch)
    strongest = cv2.blur(cv2.dilate(ink, np.ones((9, 25), np.uint8)), (9, 9))
    return cv2.cvtColor(255 - cv2.divide(ink, cv2.max(strongest, 2 * _FAINTEST), scale=255), cv2.COLOR_GRAY2RGB)


def _scale(thickness: float) -> float:
    return min(4.0, 22 / thickness) if thickness < _SMALL else 1.0


def _cost(box: np.ndarray, thickness: float) -> float:
    """The pixels that the detector takes for a patch."""
    return float(np.prod(_scale(thickness) * (box[2:] - box[:2] + 12) + (16, 48)))


def overlooked(rgb: np.ndarray, known: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The lines that the detector finds among the other marks, when those are enlarged and their contrast stretched."""
    found, budget = list[np.ndarray](), float(_BUDGET)
    for box, thickness in patches(rgb, known):
        if (cost := _cost(box, thickness)) > budget:
            continue
        budget -= cost
        x0, y0, x1, y1 = np.maximum(box + np.array([-6, -6, 6, 6]), 0)
        shown = _stretched(rgb[y0:y1, x0:x1])
        for quad in known:
            if (quad.max(0) > (x0, y0)).all() and (quad.min(0) < (x1, y1)).all():
                cv2.fillPoly(shown, [regions.corners(quad - (x0, y0))], (255, 255, 255))
        found += [x.quad + np.array([x0, y0]) for x in paddle.lines_at(shown, _scale(thickness), anchored=True)]
    return found


def is_sparse(rgb: np.ndarray, known: Sequence[np.ndarray]) -> bool:
    """Whether the marks outside the known lines are few enough for `overlooked` to search them all."""
    return sum(_cost(box, thickness) for box, thickness in patches(rgb, known)) < _BUDGET
