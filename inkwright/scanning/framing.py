"""Which part of a photo is a page, which way up it is, and what size of paper it gets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from common.io import images, regions
from common.ocr import lines, paddle
from common.ocr.lines import Line

Paper = Literal["a4", "letter", "auto"]
INCHES = {"a4": (210 / 25.4, 297 / 25.4), "letter": (8.5, 11.0)}
_SHAPE_ERROR = 0.12  # by which the proportions of a flattened page may be off
_SIDE = 600  # px at which a page's outline and a book's spine are looked for


def _blank(rgb: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(images.shrink(rgb, _SIDE), cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)))


def sheet_corners(rgb: np.ndarray) -> np.ndarray | None:
    """Of a flat sheet with a strip of darker desk or scanner lid along at least three sides."""
    blank = _blank(rgb)
    bright = cv2.compare(blank, 0.72 * float(np.median(blank)), cv2.CMP_GT)
    if sum(np.mean(side) < 64 for side in (bright[0], bright[-1], bright[:, 0], bright[:, -1])) < 3:
        return None
    outline = cv2.convexHull(max(regions.outlines(bright), key=cv2.contourArea, default=np.zeros((1, 2), np.int32)))
    corners = cv2.approxPolyDP(outline, 0.02 * cv2.arcLength(outline, True), True)[:, 0]
    if len(corners) != 4 or cv2.contourArea(corners) < 0.65 * blank.size:
        return None
    quad = (paddle.clockwise(corners) + 0.5) * rgb.shape[0] / len(blank)
    return np.asarray(quad + 0.012 * (quad.mean(0) - quad))


def spine(rgb: np.ndarray) -> int | None:
    """The column where an open book's pages meet: a dark valley, between two blocks of level lines."""
    if rgb.shape[1] < 1.1 * len(rgb) or min(rgb.shape[:2]) < 100:
        return None
    blank = _blank(rgb)
    height, width = blank.shape
    profile = np.median(blank[height // 5 : -height // 5], 0)[None].astype(np.uint8)
    depth = cv2.morphologyEx(profile, cv2.MORPH_BLACKHAT, np.ones((1, width // 6), np.uint8))[0] / (profile[0] + 1.0)
    column = round(0.35 * width) + int(depth[round(0.35 * width) : round(0.65 * width)].argmax())
    if depth[column] < 0.08:
        return None
    spans = (
        np.array([(x[:, 0].min(), x[:, 0].max()) for x in paddle.detect(rgb, 500_000)]).reshape(-1, 2) / rgb.shape[1]
    )
    spans, place = spans[np.diff(spans)[:, 0] > 0.15], column / width
    left, right = (spans[:, 1] < place + 0.02).sum(), (spans[:, 0] > place - 0.02).sum()
    return round(place * rgb.shape[1]) if min(left, right) >= 5 and left + right > 0.92 * len(spans) else None


def is_page(rgb: np.ndarray, quads: Sequence[np.ndarray]) -> bool:
    """The more lines of text it has, the less of it need be smooth, bright paper."""
    blank = _blank(rgb)
    smooth = cv2.morphologyEx(blank, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < 12
    bright = blank > max(60, 0.6 * np.percentile(blank, 90))
    return len(quads) >= 20 or bool(np.mean(smooth & bright) > (0.25 if len(quads) >= 8 else 0.6 if quads else 0.9))


def quarter_turns(rgb: np.ndarray, quads: Sequence[np.ndarray]) -> int:
    """How often the page must be turned anticlockwise, by the way in which its longest lines are read."""
    x, y = lines.usual_axes(rgb, quads, paddle.spell)[0]
    return int(round(np.arctan2(y, x) / (np.pi / 2)) % 4)


def turned(quad: np.ndarray, turns: int, shape: tuple[int, ...]) -> np.ndarray:
    """The corners in `np.rot90(picture, turns)`."""
    for turn in range(turns):
        quad = np.column_stack([quad[:, 1], shape[1 - turn % 2] - 1 - quad[:, 0]])
    return paddle.clockwise(quad)


class Stationery:
    """Gives a document's pages one size. With `auto`, the first page that is shaped like A4 or Letter decides."""

    def __init__(self, paper: Paper) -> None:
        self._inches, self._chosen = INCHES.get(paper), paper != "auto"

    def fit(self, page: images.Page, text: Sequence[Line]) -> tuple[images.Page, list[Line]]:
        """With `auto`, a page with a dpi of its own keeps its size, and a receipt or a card its shape."""
        size = np.array(page.pixels.shape[1::-1])
        shape = size.max() / size.min()
        nearest = self._inches or min(INCHES.values(), key=lambda inches: abs(inches[1] / inches[0] - shape))
        fits = abs(np.log(shape * nearest[0] / nearest[1])) < _SHAPE_ERROR
        if not self._chosen and (page.dpi or not fits):
            return page, list(text)
        self._inches, inches = nearest, np.array(nearest[:: 1 if size[0] <= size[1] else -1])
        dpi = float((size / inches).max())
        whole = np.round(inches * dpi).astype(int)
        scale, margin = (whole / size, np.zeros(2, int)) if fits else (np.ones(2), (whole - size) // 2)
        pixels = cv2.resize(page.pixels, whole.tolist(), interpolation=cv2.INTER_CUBIC) if fits else page.pixels
        spare = whole - pixels.shape[1::-1] - margin
        pixels = cv2.copyMakeBorder(
            pixels, margin[1], spare[1], margin[0], spare[0], cv2.BORDER_CONSTANT, value=(255,) * 4
        )
        placed = [line._replace(quad=line.quad * scale + margin) for line in text]
        return replace(page.edited(pixels), dpi=(dpi, dpi)), placed
