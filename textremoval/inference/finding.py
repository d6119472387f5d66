"""Which of the detector's candidates are text, each taken once.

The limits were set on the training photos, the validation pairs, and seed 1 of `benchmarks.posters`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from common import arrays
from common.io import regions
from common.models import runtime
from common.ocr import paddle
from textremoval.inference import window, windows
from textremoval.inference.detection import Candidate, candidates

_LINE = 2.2  # length over thickness, from which on something has the shape of a word
_SURE, _SURE_BLOT = 0.915, 0.95  # the detector's likelihood at which that, and any shape, needs no other evidence
_LEAST_STROKES = 0.1  # of a core
_WELL_READ = 0.9  # the reader's confidence at which two characters need no strokes
_STROKELESS = 0.8  # and the likelihood from which they are tried: letters as bright as their ground show none
_LARGE = 0.01  # of the picture; a false alarm of this size may be a face, and spoils the photo
_SHAPES = "oO0QCc〇○口□ロ一二三ーlI1iXxVvYT十人"  # what a wheel, a window or a pole is read as
_NEAR = 2  # thicknesses
_SAMPLE = 4  # thicknesses of a line that are read
_GRID = 1500  # px along the picture, at which overlaps are measured


class _Evidence(NamedTuple):
    """Each of these is enough, together with strokes."""

    least: float  # likelihood, below which nothing is
    line: float  # likelihood of a word's shape; a script that the reader does not know passes so
    blot: float  # likelihood of a shorter shape
    readings: tuple[float, float, float]  # the reader's confidence in one character, in two, and in more


_FOR_SMALL = _Evidence(0.0, 0.86, 0.92, (0.9, 0.7, 0.55))
_FOR_LARGE = _Evidence(0.6, 0.905, 0.93, (0.97, 0.9, 0.75))


def _is_sure(line: Candidate) -> bool:
    return line.likelihood >= (_SURE if line.length >= _LINE * line.thickness else _SURE_BLOT)


def _stroke_share(graph: runtime.Graph, rgb: np.ndarray, line: Candidate) -> float:
    """How much of a candidate's core the eraser takes for strokes."""
    x0, y0, x1, y1 = np.maximum(regions.bounds(line.outline) + line.thickness * np.array([-1, -1, 1, 1]), 0).astype(int)
    part, outline, strokes = rgb[y0:y1, x0:x1], line.outline - (x0, y0), 0
    area, core = (regions.draw([points], part.shape) for points in (outline, line.core - (x0, y0)))
    for tile in windows.plan(part, area, outline, graph.config.region_height, True):
        patch = window.predict(arrays, graph, graph.config, part, area, tile)
        strokes += cv2.countNonZero(patch.strokes & arrays.crop(core, patch.start, patch.stop))
    return strokes / max(1, cv2.countNonZero(core))


def _is_beside(line: Candidate, sure: list[Candidate]) -> bool:
    """Whether text of its size stands near by, as it does for a page's number or the rest of a curled line."""
    alike = (other.core for other in sure if 0.5 < other.thickness / line.thickness < 2)
    return any(
        np.abs(core - line.core.mean(0)).max(1).min() < _NEAR * line.thickness + line.length / 2 for core in alike
    )


def _is_text(graph: runtime.Graph, rgb: np.ndarray, line: Candidate, sure: list[Candidate]) -> bool:
    large = cv2.contourArea(line.outline.astype(np.float32)) > _LARGE * rgb.shape[0] * rgb.shape[1]
    needed, long = _FOR_LARGE if large else _FOR_SMALL, line.length >= _LINE * line.thickness
    if line.likelihood < needed.least:
        return False
    has_strokes = _stroke_share(graph, rgb, line) >= _LEAST_STROKES
    if has_strokes and line.likelihood >= (needed.line if long else needed.blot):
        return True
    if has_strokes and (not large or line.length > 2 * _LINE * line.thickness) and _is_beside(line, sure):
        return True
    if not has_strokes and line.likelihood < _STROKELESS:
        return False
    text, confidence, _ = paddle.spell(regions.crop(rgb, line.quad(_SAMPLE * line.thickness)))
    letters = sum(character.isalnum() and character not in _SHAPES for character in text)
    if confidence >= _WELL_READ and letters and len(text) > 1:
        return True
    return has_strokes and letters > 0 and confidence >= needed.readings[min(letters, 3) - 1]


class _Taken:
    """For each place, the thickness of the thinnest line that is taken there."""

    def __init__(self, shape: tuple[int, ...], lines: Iterable[Candidate] = ()) -> None:
        self.scale = min(1.0, _GRID / max(shape))
        self.plane = np.full([int(length * self.scale) + 1 for length in shape[:2]], np.inf, np.float32)
        for line in sorted(lines, key=lambda line: -line.thickness):
            self.add(line)

    def add(self, line: Candidate) -> None:
        cv2.fillPoly(self.plane, [np.round(line.outline * self.scale).astype(np.int32)], line.thickness)

    def share(self, line: Candidate, thinner_than: float) -> float:
        """Of the line's core."""
        core = np.clip(line.core * self.scale, 0, np.array(self.plane.shape[::-1]) - 1).round().astype(np.int32)
        x, y, columns, rows = cv2.boundingRect(core)
        inside = cv2.fillPoly(np.zeros((rows, columns), np.uint8), [core], 1, offset=(-x, -y))
        return float(np.mean(self.plane[y : y + rows, x : x + columns][inside > 0] < thinner_than))

    def holds(self, line: Candidate) -> bool:
        """Small print inside a large line's outline is not held by it, but a fragment of its letters is."""
        return self.share(line, 2.5 * line.thickness if _is_sure(line) else np.inf) > 0.95


def _distinct(lines: list[Candidate], shape: tuple[int, ...]) -> list[Candidate]:
    """Each line as the scale shows it that has it longest and clearest."""
    taken, kept = _Taken(shape), []
    for line in sorted(lines, key=lambda x: -x.length * x.likelihood**2 * min(1, 0.5 + x.thickness * x.scale / 48)):
        if not taken.holds(line):
            taken.add(line)
            kept.append(line)
    return kept


def find_lines(graph: runtime.Graph, rgb: np.ndarray) -> list[Candidate]:
    """The picture's text. Where the detector is in doubt, the eraser's `graph` and a reader are asked."""
    found = candidates(rgb)
    # At a reduction, several small lines can pass for one large one. A finer scale shows them side by side.
    small = _Taken(rgb.shape, filter(_is_sure, found))
    found = [line for line in found if small.share(line, 0.55 * line.thickness) < 0.7]
    found = [line for line in found if small.share(line, 0.25 * line.thickness) < 0.2]  # and a page for one letter
    sure = _distinct([line for line in found if _is_sure(line)], rgb.shape)
    taken = _Taken(rgb.shape, sure)
    doubtful = [line for line in found if not _is_sure(line) and not taken.holds(line)]
    verdicts = runtime.ordered_map(lambda line: _is_text(graph, rgb, line, sure), doubtful, runtime.cores())
    return _distinct(sure + [line for line, is_text in zip(doubtful, verdicts, strict=True) if is_text], rgb.shape)
