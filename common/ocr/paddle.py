"""RapidOCR's PaddleOCR models: the text detector, and the reader that serves as a reference."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from common.io import images, regions
from common.models import runtime

# The detector weighs its whole input, and overlooks a small line that is alone in a larger tile.
_TILE = 608
_OVERLAP = 32
_COARSEST = 800  # px; a larger picture is searched at its own size and again at each third of it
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


def _lines_at(rgb: np.ndarray, scale: float) -> list[np.ndarray]:
    from rapidocr.ch_ppocr_det.utils import DBPostProcess

    shape = [max(1, round(length * scale)) for length in rgb.shape[:2]]
    scaled = rgb if scale == 1 else images.resized(rgb, tuple(shape))
    extract = DBPostProcess(thresh=0.3, box_thresh=0.5, max_candidates=100_000, unclip_ratio=1.6, use_dilation=True)
    boxes, _ = extract(likelihood(scaled)[None, None], (shape[0], shape[1]))
    return [
        np.minimum(box * (rgb.shape[1::-1] / np.array(shape[::-1])), np.array(rgb.shape[1::-1]) - 1) for box in boxes
    ]


def thickness(quad: np.ndarray) -> float:
    return float(min(np.linalg.norm(quad[0] - quad[1]), np.linalg.norm(quad[1] - quad[2])))


def _without_paragraphs(found: list[tuple[float, np.ndarray]]) -> list[tuple[float, np.ndarray]]:
    """At a reduction, several small lines can pass for one large one. A finer scale shows them side by side."""
    scales, centres = np.array([scale for scale, _ in found]), np.array([quad.mean(0) for _, quad in found])
    sides = np.array([sorted(np.linalg.norm(np.diff(quad[:3], axis=0), axis=1)) for _, quad in found])

    def is_paragraph(i: int) -> bool:
        quad, (thick, long) = found[i][1], sides[i]
        thin = (scales > scales[i]) & (sides[:, 0] < 0.6 * thick) & (sides[:, 1] > 2 * sides[:, 0])
        near = np.flatnonzero(thin & (np.abs(centres - centres[i]).max(1) < long))
        inside = [j for j in near if cv2.pointPolygonTest(quad.astype(np.float32), centres[j].tolist(), False) > 0]
        return any(sides[inside, 1][scales[inside] == scale].sum() > 0.8 * long for scale in set(scales[inside]))

    return [line for i, line in enumerate(found) if not is_paragraph(i)]


def detect(rgb: np.ndarray) -> list[np.ndarray]:
    """The corners of each line of text, clockwise from its top left, in reading order."""
    short, long = sorted(rgb.shape[:2])
    scales = [max(1.0, min(736 / short, 1600 / long, 2.0))]
    while long * scales[0] > _COARSEST and short * scales[0] > 200:
        scales.insert(0, scales[0] / 3)
    found = [(scale, quad) for scale in scales for quad in _lines_at(rgb, scale)]
    if len(scales) == 1:
        return reading_order([quad for _, quad in found])
    found = _without_paragraphs(found)
    # Large lines come whole from a reduction, and small ones from the finest scale that shows them.
    found.sort(key=lambda line: line[0] if thickness(line[1]) * line[0] >= _CLEAR else 10 - line[0])
    taken, lines = np.zeros((rgb.shape[0] // 4 + 1, rgb.shape[1] // 4 + 1), np.uint8), []
    for _, quad in found:
        # Boxes from a reduction are looser, so a line is judged by how much of its middle is taken already.
        ends = np.roll(quad, int(np.linalg.norm(quad[0] - quad[3]) > np.linalg.norm(quad[0] - quad[1])), 0)
        x, y = (np.linspace(ends[0] + ends[3], ends[1] + ends[2], 50)[3:-3] // 8).astype(int).T
        if taken[y, x].mean() < 0.7:
            cv2.fillPoly(taken, [(quad // 4).astype(np.int32)], 1)
            lines.append(quad)
    return reading_order(lines)


def reading_order(quads: list[np.ndarray]) -> list[np.ndarray]:
    """Row by row and left to right, along the tilt that the lines share."""
    if not quads:
        return []
    along = sum(quad[1] - quad[0] for quad in quads) + np.array([1e-6, 0])
    x, y = along / np.linalg.norm(along)
    places = [(quad.mean(0) @ (-y, x), quad.mean(0) @ (x, y), thickness(quad)) for quad in quads]
    rows: list[list[int]] = []
    for i in sorted(range(len(quads)), key=places.__getitem__):
        if rows and places[i][0] - places[rows[-1][0]][0] < min(places[i][2], places[rows[-1][0]][2]) / 2:
            rows[-1].append(i)
        else:
            rows.append([i])
    return [quads[i] for row in rows for i in sorted(row, key=lambda i: places[i][1])]


class Spelling(NamedTuple):
    text: str
    confidence: float
    positions: np.ndarray  # each character's share of the way along the crop


@cache
def _reader() -> tuple[Any, list[str]]:
    session = runtime.session(_model("PP-OCRv6_rec_small.onnx"), 1)
    return session, ["", *session.get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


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
