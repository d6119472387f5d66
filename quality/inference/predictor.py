"""A page in, its scores out."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from common.io import images
from common.models import runtime, store
from quality.inference.assessment import Assessment, assess
from quality.store import MODELS

ADVICE = {
    "blurry": "blurry: hold still, and tap to focus",
    "dark": "dark: add daylight or a lamp from the side, not the flash, and keep shadows off the page",
    "glare": "overexposed or glare: turn the flash off, or tilt the page away from the light",
    "faint": "faint: raise the contrast, or use a better original",
    "noisy": "noisy: add daylight or a lamp, and save with less compression",
    "small": "text too small: move closer, or scan at a higher resolution",
    "broken": "broken or blotted letters: scan in grey, not in black and white",
}


class QualityScorer:
    """Scores pages. One instance can be shared between threads."""

    def __init__(self, model: store.Folder = None) -> None:
        self._graph = runtime.Graph(MODELS, model, 4)

    def score(self, image: images.Source) -> Assessment:
        return assess(self._graph, self._graph.config, np.ascontiguousarray(images.load_rgb(image)))

    def score_many(self, images: Iterable[images.Source]) -> Iterator[Assessment]:
        """`score` for each page; several at a time, in order."""
        return runtime.ordered_map(self.score, images, runtime.cores())


def advice(reasons: Iterable[str]) -> str:
    return "; ".join(ADVICE[reason] for reason in reasons)


def overlay(rgb: np.ndarray, heatmap: np.ndarray) -> np.ndarray:
    """The page, tinted from red where OCR will fail to blue where it will not."""
    page = images.shrink(rgb, 1600)
    tint = np.where(np.isnan(heatmap)[..., None], 255, (255, 40, 0) + heatmap[..., None] * (-195, 130, 255))
    return cv2.addWeighted(page, 0.6, cv2.resize(tint.astype(np.uint8), page.shape[1::-1]), 0.4, 0)
