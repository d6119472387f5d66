"""Scoring a page of any size: crops by rule, where there is anything to see."""

from dataclasses import dataclass

import cv2
import numpy as np

from common import images
from common.runtime import Infer
from common.synth.damage import REASONS
from quality.config import NetworkConfig

SIDE = 2000  # px; RapidOCR reduces a page to this too
PLAIN = 6  # grey levels within which a row, a column or a crop is blank
GRAIN = 4  # px over which noise is averaged before a crop is judged blank
BLACK, WHITE = 3, 250
UNLIT = 0.3  # if this share of the crops has no white, a white crop is glare, not paper
BORDER = 8  # px of a blank margin that are kept
SOME_TEXT = 0.04  # the weight, in its best crop, of a page that has text
SLIVER = 0.12  # of the best crop's weight; a crop with less holds only the tips of letters, and is not on the heat map
GOOD, RETAKE = 0.9, 0.7  # on the predicted OCR accuracy


@dataclass(frozen=True, eq=False)
class Assessment:
    score: float
    """0.8 × ocr_accuracy + 0.2 × appearance, in 0..1."""
    ocr_accuracy: float
    appearance: float
    verdict: str
    """good, doubtful, retake or no_text."""
    reasons: tuple[str, ...]
    """What is wrong, the surest first: blurry, dark, glare, faint, noisy, small or broken."""
    heatmap: np.ndarray
    """float32: the expected OCR accuracy over the page, one value for each 16×16 px; NaN where there is no text."""


def _content(grey: np.ndarray) -> tuple[int, int, int, int]:
    """Top, bottom, left and right of the page without its blank margins."""
    box = [0, grey.shape[0], 0, grey.shape[1]]
    for axis in (0, 1, 0, 1):  # twice, since a frame of another colour hides the paper's own margin
        part = grey[box[0] : box[1], box[2] : box[3]]
        busy = np.flatnonzero(part.max(1 - axis) - part.min(1 - axis) > PLAIN)
        if len(busy):
            box[2 * axis : 2 * axis + 2] = box[2 * axis] + int(busy[0]), box[2 * axis] + int(busy[-1]) + 1
    return (
        max(0, box[0] - BORDER),
        min(grey.shape[0], box[1] + BORDER),
        max(0, box[2] - BORDER),
        min(grey.shape[1], box[3] + BORDER),
    )


def _look(infer: Infer, side: int, page: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The pooled outputs, and each cell's accuracy."""
    if min(page.shape[:2]) < side:
        page = cv2.copyMakeBorder(
            page, 0, max(0, side - page.shape[0]), 0, max(0, side - page.shape[1]), cv2.BORDER_WRAP
        )
    ys, xs = (np.linspace(0, length - side, max(1, round(length / side))).astype(int) for length in page.shape[:2])
    grey = cv2.blur(cv2.cvtColor(page, cv2.COLOR_RGB2GRAY), (GRAIN, GRAIN))
    extremes = [[cv2.minMaxLoc(grey[y : y + side, x : x + side])[:2] for x in xs] for y in ys]
    low, high = np.array(extremes).transpose(2, 0, 1)
    busy = high - low > PLAIN
    if not busy.any():
        return {"text": np.zeros(()), "ocr_accuracy": np.zeros(())}, np.full(busy.shape, np.nan, np.float32)
    hidden = ((high <= BLACK) | ((low >= WHITE) & (np.mean(high[busy] < WHITE - PLAIN) > UNLIT))) & ~busy
    bordering = cv2.dilate(hidden.astype(np.float32), np.ones((3, 3), np.uint8))[busy]
    crops = np.stack([page[ys[i] : ys[i] + side, xs[j] : xs[j] + side] for i, j in np.argwhere(busy)])
    output = infer(crops=crops, bordering=bordering, hidden=np.array(hidden.sum(), np.float32))
    cells = np.full(busy.shape, np.nan, np.float32)
    cells[busy] = np.where(output["crop_weight"] > SLIVER * output["text"], output["crop_accuracy"], np.nan)
    return output, cells


def assess(infer: Infer, config: NetworkConfig, rgb: np.ndarray) -> Assessment:
    top, bottom, left, right = _content(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    page = rgb[top:bottom, left:right]
    output, cells = _look(infer, config.crop, images.shrink(page, SIDE))
    if output["text"] >= SOME_TEXT and output["reasons"][REASONS.index("small")] > 0.5 and max(page.shape) > SIDE:
        output, cells = _look(infer, config.crop, images.shrink(page, 2 * SIDE))
    elif output["text"] < SOME_TEXT or output["ocr_accuracy"] < RETAKE:  # letters may be larger than a crop
        afar = _look(infer, config.crop, images.shrink(page, min(SIDE, max(page.shape)) // 4 + 1))
        if afar[0]["text"] >= SOME_TEXT and afar[0]["ocr_accuracy"] >= GOOD:
            output, cells = afar
    heatmap = np.full((-(-rgb.shape[0] // 16), -(-rgb.shape[1] // 16)), np.nan, np.float32)
    if output["text"] < SOME_TEXT:
        return Assessment(0.0, 0.0, 0.0, "no_text", (), heatmap)
    area = heatmap[top // 16 : -(-bottom // 16), left // 16 : -(-right // 16)]
    area[:] = cv2.resize(cells, area.shape[::-1], interpolation=cv2.INTER_NEAREST)
    score, accuracy, appearance = (float(output[name]) for name in ("score", "ocr_accuracy", "appearance"))
    verdict = "good" if accuracy >= GOOD else "doubtful" if accuracy >= RETAKE else "retake"
    ranked = np.argsort(-output["reasons"])
    count = max(int((output["reasons"] > 0.5).sum()), verdict != "good")
    return Assessment(score, accuracy, appearance, verdict, tuple(REASONS[i] for i in ranked[:count]), heatmap)
