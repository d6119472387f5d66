"""Text that the detector overlooks or cuts short because it is tiny, faint or as bright as its ground."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from common.io import images, regions
from common.ocr import lines, paddle

_GROUND = 8  # the ground is the median of 5×5 cells of this many px
_FAINTEST = 5  # levels by which ink differs from its ground, at least
_RULE = 41  # px; a level or upright run of ink so long is no letter of small print
_BUDGET = 700_000  # px that the detector searches again in a picture
_RIM, _WORD_GAP, _REACH = 0.12, 0.45, 12  # line heights: above and below print; between its words; that are searched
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


def _run_on(marks: np.ndarray, height: int) -> int:
    """For how many columns of a strip the print goes on. A texture or a picture leaves no quiet rim, and stops it."""
    rim = max(1, round(_RIM * height))
    inked = marks[2 * rim : len(marks) - 2 * rim].any(0)
    quiet = np.minimum(*(cv2.blur(np.float32(x), (height, 1)).min(0) for x in (marks[: 2 * rim], marks[-2 * rim :])))
    columns = np.r_[-1, np.flatnonzero(inked & (quiet < 0.15))]
    breaks = np.flatnonzero(np.diff(columns) > _WORD_GAP * height)
    return int(columns[breaks[0] if len(breaks) else -1]) + 1


def lengthened(rgb: np.ndarray, quads: Sequence[np.ndarray], usual: np.ndarray) -> list[np.ndarray]:
    """Each line, drawn out along the print that goes on beyond its ends, as far as the next line's box."""
    found, covered = steps(rgb), regions.draw(quads, rgb.shape)

    def lengthen(quad: np.ndarray) -> np.ndarray:
        line = lines.Line(lines.ways(quad, usual)[0], "", np.zeros(0))
        if line.length < 1.5 * line.height or not 5 < line.height < 200:
            return quad
        least, reach = max(_FAINTEST, 0.4 * np.percentile(regions.crop(found, line.quad), 95)), _REACH * line.height
        taller = line._replace(quad=line.quad + (line.quad[3] - line.quad[0]) * _RIM * np.array([[-1], [-1], [1], [1]]))
        ends = []
        for end, outwards in ((0, -1), (1, 1)):
            strip = taller.between(end, end + outwards * reach / line.length)
            marks, taken = regions.crop(found, strip) > least, regions.crop(covered, strip)
            others = np.flatnonzero(taken[len(taken) // 2, 3:])
            run = _run_on(marks[:, : others[0] + 3 if len(others) else None], round(line.height))
            ends.append(end + outwards * (run + 0.2 * line.height) * (run > 0.3 * line.height) / line.length)
        return paddle.clockwise(np.clip(line.between(*ends), 0, np.array(rgb.shape[1::-1]) - 1))

    return list(map(lengthen, quads))


def rows(rgb: np.ndarray, quad: np.ndarray, usual: np.ndarray) -> list[np.ndarray]:
    """The box of each row of marks in a shape that the detector took for one line, if there are two or three."""
    quad = max((np.roll(quad, turn, 0) for turn in range(4)), key=lambda x: (x[1] - x[0]) @ usual[0])
    marks = (found := steps(regions.crop(rgb, quad))) > 0.4 * found.max()
    edges = np.flatnonzero(np.diff(np.r_[False, marks.any(1), False])).reshape(-1, 2)
    edges, boxes = edges[edges[:, 1] - edges[:, 0] > 4], []
    for top, bottom in edges if 2 <= len(edges) <= 3 else ():
        columns, spare = np.flatnonzero(marks[top:bottom].any(0)), (bottom - top) / 4
        x0, y0, x1, y1 = np.array([columns[0] - spare, top - spare, columns[-1] + spare, bottom + spare])
        shares = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) / marks.shape[::-1]
        boxes.append(paddle.clockwise(quad[0] + shares @ (quad[[1, 3]] - quad[0])))
    return boxes


def is_sparse(rgb: np.ndarray, known: Sequence[np.ndarray]) -> bool:
    """Whether the marks outside the known lines are few enough for `overlooked` to search them all."""
    return sum(_cost(box, thickness) for box, thickness in patches(rgb, known)) < _BUDGET
