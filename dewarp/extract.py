"""Labels for a user's own flat page: its foreground, text midlines and rules."""

import cv2
import numpy as np

from common.io import images
from common.ocr import paddle
from common.synth.pages import Page

SHARP = 0.35  # a crisp page scores about 0.6; blurred by 1 px at this size, about 0.15


def sharpness(rgb: np.ndarray) -> float:
    """The share of the spectrum's magnitude above half the highest frequency, at 448 px."""
    grey = images.resized(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (448, 448)).astype(np.float32)
    spectrum = np.abs(np.fft.rfft2(grey - grey.mean()))
    fine = np.hypot(np.fft.fftfreq(448)[:, None], np.fft.rfftfreq(448)) > 0.25
    return float(spectrum[fine].sum() / max(spectrum.sum(), 1e-6))


def _rules(grey: np.ndarray) -> list[np.ndarray]:
    """Canny's edges, then the line segment detector; long segments that are level or upright count."""
    found = cv2.createLineSegmentDetector().detect(cv2.Canny(grey, 50, 150))[0]
    segments = np.zeros((0, 2, 2)) if found is None else found.reshape(-1, 2, 2)
    extent = np.sort(np.abs(segments[:, 1] - segments[:, 0]), 1)
    return list(segments[(extent[:, 1] > min(grey.shape) / 10) & (extent[:, 0] < extent[:, 1] / 30)])


def labelled(rgb: np.ndarray) -> Page:
    """The strokes are found by a local threshold inside the detector's boxes, where the paper uses Hi-SAM."""
    grey, quads = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), paddle.detect(rgb)
    foreground, boxes = np.zeros((2, *grey.shape), np.uint8)
    for quad in quads:
        cv2.fillPoly(boxes, [quad.astype(np.int32)], 255)
    foreground[(cv2.absdiff(grey, cv2.medianBlur(grey, 31)) > 40) & (boxes > 0)] = 255
    rules = _rules(grey)
    cv2.polylines(foreground, [rule.astype(np.int32) for rule in rules], False, 255)
    midlines = [np.array([quad[0] + quad[3], quad[1] + quad[2]]) / 2 for quad in quads]
    return Page(rgb, foreground, np.array(midlines + rules, np.float32).reshape(-1, 2, 2))
