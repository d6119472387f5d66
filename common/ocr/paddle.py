"""RapidOCR's PaddleOCR models: the text detector, and the reader that serves as a reference."""

import math
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from common import warp
from common.io import images, regions
from common.models import runtime

# The detector weighs its whole input, and overlooks a small line that is alone in a larger tile.
_TILE = 608
_OVERLAP = 32
_COARSEST = 800  # px; a larger picture is searched at its own size and again at each third of it
_UNCLIP = 1.6
_CLEAR = 24  # px; a line that is at least this thick at a reduction is taken from there


def _model(name: str) -> Path:
    return Path(str(files("rapidocr") / "models" / name))


@cache
def _detector() -> Any:
    return runtime.session(_model("PP-OCRv6_det_small.onnx"), runtime.cores())


def _spans(length: int) -> Iterator[tuple[slice, slice, slice]]:
    """Along one axis: what each tile sees, what it answers for, and where that lies in the tile."""
    count = max(1, -(-(length - 2 * _OVERLAP) // _TILE))
    cuts = [length * i // count // 32 * 32 for i in range(count + 1)]
    for start, stop in pairwise(cuts):
        first = max(0, start - _OVERLAP)
        yield slice(first, stop + _OVERLAP), slice(start, stop), slice(start - first, stop - first)


def _anchor(width: int) -> np.ndarray:
    strip = np.full((32, width, 3), 128, np.uint8)
    return cv2.putText(strip, "Sample text 123", (8, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,) * 3, 2, cv2.LINE_AA)


def likelihood(rgb: np.ndarray, anchored: bool = False) -> np.ndarray:
    """For each pixel, how likely the detector holds it to lie on the core of a line of text.

    In a tile without text, the detector invents some. `anchored` prevents that, with a printed line below each tile.
    """
    padded = [-(-length // 32) * 32 for length in rgb.shape[:2]]
    core, session = np.zeros(padded, np.float32), _detector()

    def search(spans: tuple[tuple[slice, ...], ...]) -> None:
        seen, kept, within = zip(*spans, strict=True)
        if np.ptp(cv2.cvtColor(tile := rgb[seen], cv2.COLOR_RGB2GRAY)) > 2:
            tile = cv2.copyMakeBorder(tile, 0, -tile.shape[0] % 32, 0, -tile.shape[1] % 32, cv2.BORDER_REPLICATE)
            tile = np.vstack([tile, _anchor(tile.shape[1])]) if anchored else tile
            batch = cv2.dnn.blobFromImage(tile, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
            core[kept] = session.run(None, {"x": batch})[0][0, 0][within]

    list(runtime.ordered_map(search, product(*map(_spans, padded)), runtime.cores()))
    return core[: rgb.shape[0], : rgb.shape[1]]


class Detection(NamedTuple):
    quad: np.ndarray  # clockwise from the top left
    ribbon: np.ndarray | None  # of a curved line: (2, N, 2) points along its top and its bottom
    scale: float  # at which it was seen

    def crop(self, rgb: np.ndarray) -> np.ndarray:
        """The line, straightened."""
        if self.ribbon is None:
            return regions.crop(rgb, self.quad)
        height, width = math.dist(*self.ribbon[:, 0]), np.linalg.norm(np.diff(self.ribbon[0], axis=0), axis=1).sum()
        return warp.remap(rgb, self.ribbon.astype(np.float32), (max(2, round(height)), max(2, round(width))))


def clockwise(corners: np.ndarray) -> np.ndarray:
    """From the top left."""
    left, right = np.split(corners[corners[:, 0].argsort()], 2)
    (a, d), (b, c) = left[left[:, 1].argsort()], right[right[:, 1].argsort()]
    return np.array([a, b, c, d], np.float64)


def _ribbon(core: np.ndarray, quad: np.ndarray, margin: float) -> np.ndarray | None:
    """Around the curve that fits the core's pixels, unless that is nearly straight."""
    along = (quad[1] - quad[0]) / math.dist(quad[1], quad[0])
    axes = np.array([along, [-along[1], along[0]]])
    x, y = (core @ axes.T).T
    thick = len(core) / (np.ptp(x) + 1)
    if np.ptp(x) < 6 * thick or np.ptp(y) < 1.7 * thick + 3:
        return None
    curve = np.polynomial.Polynomial.fit(x, y, int(np.clip(np.ptp(x) / thick / 8, 2, 6)))
    steps = np.linspace(x.min() - margin, x.max() + margin, 24)
    middle = np.column_stack([steps, curve(np.clip(steps, x.min(), x.max()))]) @ axes
    down = np.gradient(middle, axis=0)[:, ::-1] * (-1, 1)
    down *= (thick / 2 + margin) / np.linalg.norm(down, axis=1, keepdims=True)
    return np.array([middle - down, middle + down])


def lines_at(rgb: np.ndarray, scale: float, anchored: bool = False) -> list[Detection]:
    """The detector marks a line's core. As in PaddleOCR, that is grown by 1.6 times its area over its perimeter."""
    size = np.array(rgb.shape[1::-1])
    scaled = rgb if scale == 1 else images.resized(rgb, tuple(max(1, round(length * scale)) for length in size[::-1]))
    chances, step, found = likelihood(scaled, anchored), size / scaled.shape[1::-1], []
    for outline in regions.outlines(cv2.dilate(cv2.compare(chances, 0.3, cv2.CMP_GT), np.ones((2, 2), np.uint8))):
        centre, (width, height), angle = cv2.minAreaRect(outline)
        x, y, columns, rows = cv2.boundingRect(outline)
        inside = cv2.fillPoly(np.zeros((rows, columns), np.uint8), [outline - np.array([x, y], np.int32)], 1)
        if min(width, height) < 3 or cv2.mean(chances[y : y + rows, x : x + columns], inside)[0] < 0.55:
            continue
        margin = _UNCLIP * min(width * height, 1.3 * cv2.countNonZero(inside)) / (2 * (width + height))
        quad = clockwise(cv2.boxPoints((centre, (width + 2 * margin, height + 2 * margin), angle)))
        ribbon = _ribbon(np.argwhere(inside)[:, ::-1] + (x, y), quad, margin)
        found.append(Detection(np.clip(quad * step, 0, size - 1), None if ribbon is None else ribbon * step, scale))
    return found


def thickness(quad: np.ndarray) -> float:
    return float(min(np.linalg.norm(quad[0] - quad[1]), np.linalg.norm(quad[1] - quad[2])))


def _without_paragraphs(found: list[Detection]) -> list[Detection]:
    """At a reduction, several small lines can pass for one large one. A finer scale shows them side by side."""
    scales, centres = np.array([x.scale for x in found]), np.array([x.quad.mean(0) for x in found])
    sides = np.array([sorted(np.linalg.norm(np.diff(x.quad[:3], axis=0), axis=1)) for x in found])

    def is_paragraph(i: int) -> bool:
        quad, (thick, long) = found[i].quad, sides[i]
        thin = (scales > scales[i]) & (sides[:, 0] < 0.6 * thick) & (sides[:, 1] > 2 * sides[:, 0])
        near = np.flatnonzero(thin & (np.abs(centres - centres[i]).max(1) < long))
        inside = [j for j in near if cv2.pointPolygonTest(quad.astype(np.float32), centres[j].tolist(), False) > 0]
        return any(sides[inside, 1][scales[inside] == scale].sum() > 0.8 * long for scale in set(scales[inside]))

    return [line for i, line in enumerate(found) if not is_paragraph(i)]


def detections(rgb: np.ndarray, most_pixels: float = np.inf, anchored: bool = True) -> list[Detection]:
    """Each line of text, in no order. `most_pixels` limits the finest search."""
    short, long = sorted(rgb.shape[:2])
    scales = [min(max(1.0, min(600 / short, 1200 / long, 2.0)), (most_pixels / short / long) ** 0.5)]
    while long * scales[0] > _COARSEST and short * scales[0] > 200:
        scales.insert(0, scales[0] / 3)
    found = [line for scale in scales for line in lines_at(rgb, scale, anchored)]
    if len(scales) == 1:
        return found
    found = _without_paragraphs(found)
    # Large lines come whole from a reduction, and small ones from the finest scale that shows them.
    found.sort(key=lambda line: line.scale if thickness(line.quad) * line.scale >= _CLEAR else 10 - line.scale)
    taken, lines = np.zeros((rgb.shape[0] // 4 + 1, rgb.shape[1] // 4 + 1), np.uint8), []
    for line in found:
        quad = line.quad
        # Boxes from a reduction are looser, so a line is judged by how much of its middle is taken already.
        ends = np.roll(quad, int(np.linalg.norm(quad[0] - quad[3]) > np.linalg.norm(quad[0] - quad[1])), 0)
        x, y = (np.linspace(ends[0] + ends[3], ends[1] + ends[2], 50)[3:-3] // 8).astype(int).T
        if taken[y, x].mean() < 0.7:
            outline = quad if line.ribbon is None else np.concatenate([line.ribbon[0], line.ribbon[1, ::-1]])
            cv2.fillPoly(taken, [(outline // 4).astype(np.int32)], 1)
            lines.append(line)
    return lines


def detect(rgb: np.ndarray, most_pixels: float = np.inf, anchored: bool = True) -> list[np.ndarray]:
    """The corners of each line of text, clockwise from its top left."""
    return [line.quad for line in detections(rgb, most_pixels, anchored)]


class Spelling(NamedTuple):
    text: str
    confidence: float
    positions: np.ndarray  # each character's share of the way along the crop


@cache
def _reader() -> tuple[Any, list[str]]:
    session = runtime.session(_model("PP-OCRv6_rec_small.onnx"), 1)
    return session, ["", *session.get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


def alphabet() -> list[str]:
    return _reader()[1]


def spell(rgb: np.ndarray) -> Spelling:
    """Read an upright crop with PaddleOCR's network, and say where each character is. Safe between threads."""
    session, characters = _reader()
    width = int(np.clip(round(48 * rgb.shape[1] / rgb.shape[0]), 8, 8000))
    batch = cv2.dnn.blobFromImage(images.resized(rgb, (48, width)), 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
    [[probabilities]] = session.run(None, {"x": np.pad(batch, ((0, 0), (0, 0), (0, 0), (0, 16 - width % 8)))})
    best = probabilities.argmax(1)
    columns = np.flatnonzero((best > 0) & (best != np.r_[0, best[:-1]]))
    confidence = float(probabilities[columns, best[columns]].mean()) if len(columns) else 0.0
    return Spelling("".join(characters[i][0] for i in best[columns]), confidence, (columns + 0.5) * 8 / width)


@cache
def engine(**settings: int) -> Any:
    """RapidOCR keeps a call's options in the engine, so each use has an engine of its own."""
    from rapidocr import RapidOCR

    params: dict[str, Any] = {
        "Global.log_level": "error",
        "EngineConfig.onnxruntime.intra_op_num_threads": runtime.cores(),
    }
    return RapidOCR(params=params | settings)


def read_line(rgb: np.ndarray) -> tuple[str, float]:
    """The reference reader's text for one crop, and its confidence."""
    result = engine(**{"Global.use_det": False, "Global.use_cls": False})(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    return (result.txts[0], float(result.scores[0])) if result.txts else ("", 0.0)


def read_page(rgb: np.ndarray, enlarge: bool = True) -> list[regions.Region]:
    """The lines that RapidOCR's own pipeline reads. Without `enlarge`, a block is seen as it would be in its page."""
    settings = {} if enlarge else {"Det.limit_side_len": 32, "Rec.rec_batch_num": 1}
    result = engine(**settings)(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    if not getattr(result, "txts", None):
        return []
    return [regions.Region(np.asarray(box), text) for box, text in zip(result.boxes, result.txts, strict=True)]


def read_text(rgb: np.ndarray, enlarge: bool = True) -> str:
    return " ".join(line.text for line in read_page(rgb, enlarge))
