"""A page's scores, with the reasons for them and a heat map."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from common import arrays
from common.models.runtime import Infer
from quality.compact.config import REASONS
from quality.config import DsiqaConfig
from quality.inference.crops import VERDICTS, content_box, score_crops, score_page

SLIVER = 0.12  # of the best crop's weight; a crop with less holds only the tips of letters, and is not on the heat map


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


def assess(infer: Infer, config: DsiqaConfig, rgb: np.ndarray) -> Assessment:
    start, stop = content_box(arrays, rgb)
    output = score_page(arrays, partial(score_crops, arrays, infer, config.crop), arrays.crop(rgb, start, stop))
    verdict, heatmap = VERDICTS[output["verdict"]], np.full(-(-arrays.size(rgb) // 16), np.nan, np.float32)
    if verdict == "no_text":
        return Assessment(0.0, 0.0, 0.0, verdict, (), heatmap)
    cells = np.full(output["busy"].shape, np.nan, np.float32)
    cells[output["busy"]] = np.where(output["crop_weight"] > SLIVER * output["text"], output["crop_accuracy"], np.nan)
    area = arrays.crop(heatmap, start // 16, -(-stop // 16))
    area[:] = cv2.resize(cells, area.shape[::-1], interpolation=cv2.INTER_NEAREST)
    score, accuracy, appearance = (float(output[name]) for name in ("score", "ocr_accuracy", "appearance"))
    count = max(int((output["reasons"] > 0.5).sum()), verdict != "good") * config.gives_reasons
    reasons = tuple(REASONS[i] for i in np.argsort(-output["reasons"])[:count])
    return Assessment(score, accuracy, appearance, verdict, reasons, heatmap)
