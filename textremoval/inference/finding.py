"""Which of the detector's candidates are text, each taken once."""

from collections.abc import Iterable
from functools import partial

import cv2
import numpy as np

from common import arrays
from common.io import regions
from common.models import runtime
from common.ocr import paddle
from textremoval.inference import evidence, window, windows
from textremoval.inference.detection import Candidate, candidates

_GRID = 1500  # px along the picture, at which overlaps are measured


def _is_sure(line: Candidate) -> bool:
    return bool(evidence.is_sure(arrays, line))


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
        np.abs(core - line.core.mean(0)).max(1).min() < evidence.NEAR * line.thickness + line.length / 2
        for core in alike
    )


def _is_text(graph: runtime.Graph, rgb: np.ndarray, line: Candidate, sure: list[Candidate]) -> bool:
    def read() -> tuple[int, int, float]:
        text, confidence, _ = paddle.spell(regions.crop(rgb, line.quad(evidence.SAMPLE * line.thickness)))
        return len(text), sum(map(evidence.is_letter, text)), confidence

    large = cv2.contourArea(line.outline.astype(np.float32)) > evidence.LARGE * rgb.shape[0] * rgb.shape[1]
    strokes, beside = partial(_stroke_share, graph, rgb, line), partial(_is_beside, line, sure)
    return bool(evidence.is_text(arrays, line, large, strokes, beside, read))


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
        return self.share(line, evidence.HOLDING * line.thickness if _is_sure(line) else np.inf) > evidence.HELD


def _distinct(lines: list[Candidate], shape: tuple[int, ...]) -> list[Candidate]:
    """Each line as the scale shows it that has it longest and clearest."""
    taken, kept = _Taken(shape), []
    for line in sorted(lines, key=lambda line: -evidence.merit(arrays, line)):
        if not taken.holds(line):
            taken.add(line)
            kept.append(line)
    return kept


def find_lines(graph: runtime.Graph, rgb: np.ndarray) -> list[Candidate]:
    """The picture's text. Where the detector is in doubt, the eraser's `graph` and a reader are asked."""
    found = candidates(rgb)
    small = _Taken(rgb.shape, filter(_is_sure, found))
    for thinner, share in evidence.PARAGRAPHS:
        found = [line for line in found if small.share(line, thinner * line.thickness) < share]
    sure = _distinct([line for line in found if _is_sure(line)], rgb.shape)
    taken = _Taken(rgb.shape, sure)
    doubtful = [line for line in found if not _is_sure(line) and not taken.holds(line)]
    verdicts = runtime.ordered_map(lambda line: _is_text(graph, rgb, line, sure), doubtful, runtime.cores())
    return _distinct(sure + [line for line, is_text in zip(doubtful, verdicts, strict=True) if is_text], rgb.shape)
