"""Where text may be in a picture of any size: the outlines of the lines that PP-OCRv6's detector sees.

The picture is searched at about one megapixel and at each third of that. Where the detector sees something too small
to be sure of, that place alone is searched again, enlarged.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from common import arrays
from common.io import images
from common.models import runtime
from common.ocr import paddle

_PIXELS = 925_000  # of the finest search of the whole picture, in which letters of 4 px still leave a trace
_LEAST_PIXELS = 200_000  # a smaller picture is enlarged towards this
MOST_SCALE = 2.0
LAST_SCALE = MOST_SCALE / 1.5  # from which on no trace is searched again
SHORTEST_SIDE = 64  # px; no coarser search is made
STEP = 3  # between scales
TRACE, CORE = 0.08, 0.25  # likelihoods: that bound a core, and of the pixels that it is judged by
CLEAR = 0.75  # above which a line is told from a haze around it
IN_HAZE = 3  # if it is so many times longer than thick
CELL = 16  # px around a trace that are searched again, and the grid on which such places are joined
SURE_TRACE = 0.5  # a trace that reaches this is always searched again
TRACE_BUDGET = 200_000  # px searched for the fainter ones
LEAST_LIKELIHOOD = 0.45  # of a core on average
_SMALL, _FAINT = 10, 24  # px of thickness below which a line, and one that is not clear, is searched again
LARGE = 170  # and above which it is left to a coarser scale
_UNCLIP = 1.6  # the detector marks a line's core; PaddleOCR grows that by this times its area over its perimeter
_MARGIN = 0.06  # of a line's thickness, for the accents, outlines and shadows beyond that
WHOLE, _ENDS = 0.92, 0.5  # a line below this likelihood may have faded out, and is lengthened by so many thicknesses
STRAIGHT = 0.7  # the share of its rectangle that a straight line's core fills
DIRECTED = 1.6  # length over thickness; a shorter line does not show its direction


class Candidate(NamedTuple):
    outline: np.ndarray  # (N, 2), with the margin
    core: np.ndarray  # the outline of what the detector marked
    thickness: float
    length: float
    likelihood: float  # the mean in the core
    scale: float  # at which it was seen

    def quad(self, longest: float = np.inf) -> np.ndarray:
        """The corners of the line, or of a piece from its middle, clockwise from the top left if it is upright."""
        piece, length = self.core, min(self.length, longest)
        if length < self.length:
            centre = piece[np.linalg.norm(piece - piece.mean(0), axis=1).argmin()]
            piece = piece[np.linalg.norm(piece - centre, axis=1) < length / 2]
        middle, (width, height), angle = cv2.minAreaRect(piece.astype(np.float32))
        if self.length < DIRECTED * self.thickness:
            angle = (angle + 45) % 90 - 45
        else:
            angle = (angle - 90 * (width < height) + 90) % 180 - 90
        thickness = max(self.thickness, min(width, height) + self.thickness / 2)  # more, if it is curved
        return np.roll(cv2.boxPoints((middle, (length, thickness), angle)), -1, 0)


def _grown(core: np.ndarray, distance: float, ends: float) -> np.ndarray:
    """The outline `distance` px outside a core's, and `ends` px more at its ends. A straight line keeps its corners."""
    centre, (width, height), angle = cv2.minAreaRect(core)
    if cv2.contourArea(core) >= STRAIGHT * width * height or min(width, height) < 4:
        size = np.array([width, height]) + 2 * distance + 2 * ends * np.array([width >= height, width < height])
        return np.asarray(cv2.boxPoints((centre, size.tolist(), angle)))
    pen, spare = 2 * round(distance * 1.1) + 1, round(2 * distance + ends) + 2
    x, y, columns, rows = cv2.boundingRect(core)
    corner, canvas = np.array([x - spare, y - spare], np.int32), np.zeros((rows + 2 * spare, columns + 2 * spare), "u1")
    cv2.polylines(canvas, [core - corner], True, 255, pen)
    along = np.array([np.cos(turn := np.radians(angle + 90 * (width < height))), np.sin(turn)])
    for direction in (along, -along):
        tip = core[(core @ direction).argmax()] - corner
        cv2.line(canvas, tip.tolist(), np.round(tip + ends * direction).astype(int).tolist(), 255, pen)
    outline = cv2.findContours(canvas, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    return np.asarray(cv2.approxPolyDP(outline, 0.7, True)[:, 0] + corner)


def _cores(likelihood: np.ndarray, least: float = TRACE) -> Iterator[tuple[np.ndarray, float, float]]:
    """The outline of each part that the detector marks, with its mean and its highest likelihood."""
    for core in cv2.findContours(cv2.compare(likelihood, least, cv2.CMP_GT), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        x, y, columns, rows = cv2.boundingRect(core)
        if max(columns, rows) >= 3 and cv2.contourArea(core, True) <= 0:  # not a hole
            inside = cv2.fillPoly(np.zeros((rows, columns), np.uint8), [core], 1, offset=(-x, -y))
            values = likelihood[y : y + rows, x : x + columns] * inside
            mean, highest = float(values[values >= min(CORE, values.max())].mean()), float(values.max())
            yield core[:, 0], mean, highest
            if least < CLEAR and mean < CLEAR < highest:  # a line may stand in a haze
                corner = np.array([x, y], np.int32)
                yield from (
                    (part + corner, a, b)
                    for part, a, b in _cores(values, CLEAR)
                    if _measured(part)[2] > IN_HAZE * _measured(part)[1]
                )


def line_size(xp: Any, area: Any, half: Any, inscribed: Any) -> tuple[Any, Any, Any]:
    """How far a line reaches beyond its core, its thickness, and its length; also if it is curved.

    Its core's contour has that area and `half` a perimeter, and holds a circle of the radius `inscribed`.
    """
    half = half + 4  # a contour runs through the middle of the outermost pixels
    area = area + 2 * half - 4
    width = (half - xp.maximum(0.0, half * half - 4 * area) ** 0.5) / 2  # of a rectangle with that area and perimeter
    width = xp.maximum(width, 1.6 * inscribed)  # a ragged blot is no line
    reach = _UNCLIP * area / (2 * (width + area / width))
    return reach + 0.5, width + 2 * reach, area / width + 2 * reach


def margins(reach: Any, thickness: Any, faded: Any) -> tuple[Any, Any]:
    """How far a line's outline lies from its core, and how much farther at its ends."""
    return reach + _MARGIN * thickness, _ENDS * thickness * faded


def is_trace(thickness: Any, likelihood: Any) -> Any:
    """Whether a line is too small to judge at its scale."""
    return (thickness < _SMALL) | ((thickness < _FAINT) & (likelihood < CLEAR))


def first_scale(xp: Any, pixels: Any) -> Any:
    """Of the finest search of a whole picture."""
    enlarged = xp.maximum((_LEAST_PIXELS / pixels) ** 0.5, 1.0)
    return xp.minimum(xp.minimum(enlarged, (_PIXELS / pixels) ** 0.5), MOST_SCALE)


def _measured(core: np.ndarray) -> tuple[float, ...]:
    x, y, columns, rows = cv2.boundingRect(core)
    inside = cv2.fillPoly(np.zeros((rows + 2, columns + 2), np.uint8), [core], 1, offset=(1 - x, 1 - y))
    half = cv2.arcLength(cv2.approxPolyDP(core, 1.0, True), True) / 2
    inscribed = float(cv2.distanceTransform(inside, cv2.DIST_L2, 3).max())
    return tuple(map(float, line_size(arrays, cv2.contourArea(core), half, inscribed)))


class _Search(NamedTuple):
    box: tuple[int, int, int, int]  # of the picture: left, top, right, bottom
    scale: float


def _search(rgb: np.ndarray, search: _Search) -> tuple[list[Candidate], list[tuple[float, np.ndarray]]]:
    """The lines, and the likelihood and box of each trace that is too small to judge at this scale."""
    (x0, y0, x1, y1), scale = search
    shape = max(1, round((y1 - y0) * scale)), max(1, round((x1 - x0) * scale))
    likelihood = paddle.likelihood(images.resized(rgb[y0:y1, x0:x1], shape), anchored=True)
    step = np.array([(x1 - x0) / shape[1], (y1 - y0) / shape[0]])

    def placed(points: np.ndarray) -> np.ndarray:
        return np.asarray((points + 0.5) * step - 0.5 + (x0, y0))

    lines, traces = [], []
    for core, mean, highest in _cores(likelihood):
        reach, thickness, length = _measured(core)
        if mean >= LEAST_LIKELIHOOD:
            outline = placed(_grown(core, *margins(reach, thickness, mean < WHOLE)))
            lines.append(Candidate(outline, placed(core), thickness / scale, length / scale, mean, scale))
        if is_trace(thickness, mean):
            traces.append((highest, placed(np.array([core.min(0) - CELL, core.max(0) + CELL]))))
    return lines, traces


def _closer(traces: list[tuple[float, np.ndarray]], scale: float, shape: tuple[int, ...]) -> list[_Search]:
    """Searches at `scale` that cover the sure traces, and the likeliest of the others."""
    cell, budget = CELL / scale, float(TRACE_BUDGET)
    wanted = np.zeros([int(length / cell) + 1 for length in shape[:2]], np.uint8)
    for likelihood, box in sorted(traces, key=lambda trace: -trace[0]):
        budget -= np.prod(box[1] - box[0]) * scale**2
        if budget > 0 or likelihood >= SURE_TRACE:
            cv2.rectangle(wanted, *(box / cell).astype(int).tolist(), 255, -1)
    parts = [cv2.boundingRect(part) for part in cv2.findContours(wanted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]
    boxes = [np.minimum(np.array([x, y, x + w, y + h]) * cell, shape[1::-1] * 2).astype(int) for x, y, w, h in parts]
    return [_Search(tuple(box.tolist()), scale) for box in boxes if (box[2:] > box[:2]).all()]


def candidates(rgb: np.ndarray) -> list[Candidate]:
    """Every line at every scale, in no order. Some are not text, and most are seen more than once."""
    rows, columns = rgb.shape[:2]
    scale = float(first_scale(arrays, rows * columns))
    searches = [_Search((0, 0, columns, rows), scale)]
    while min(rows, columns) * searches[-1].scale >= STEP * SHORTEST_SIDE:
        searches.append(searches[-1]._replace(scale=searches[-1].scale / STEP))
    coarsest, lines = searches[-1].scale, []
    while searches:
        results = list(runtime.ordered_map(lambda search: _search(rgb, search), searches, runtime.cores()))
        lines += [line for found, _ in results for line in found]
        finest = [found for search, (_, found) in zip(searches, results, strict=True) if search.scale == scale]
        again = scale < LAST_SCALE
        scale = min(MOST_SCALE, STEP * scale)
        searches = _closer([trace for found in finest for trace in found], scale, rgb.shape) if again else []
    return [line for line in lines if line.scale == coarsest or line.thickness * line.scale < LARGE]
