"""How well a flattened page lies on its scan: MS-SSIM, LD and AD as the DocUNet benchmark defines them."""

import math

import cv2
import numpy as np
from PIL import Image

AREA = 598_400
WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def _pair(result: np.ndarray, scan: np.ndarray) -> list[np.ndarray]:
    """Grey, at the scan's shape and the benchmark's area. Pillow's bicubic filter is MATLAB's, antialiased too."""
    scale = (AREA / (scan.shape[0] * scan.shape[1])) ** 0.5
    size = math.ceil(scan.shape[1] * scale), math.ceil(scan.shape[0] * scale)
    return [np.asarray(Image.fromarray(x).convert("L").resize(size, Image.Resampling.BICUBIC)) for x in (result, scan)]


def matlab_ssim(a: np.ndarray, b: np.ndarray) -> float:
    """With a Gaussian window and a replicated border, over every pixel."""

    def local_mean(x: np.ndarray) -> np.ndarray:
        return np.asarray(cv2.GaussianBlur(x, (11, 11), 1.5, borderType=cv2.BORDER_REPLICATE))

    a, b, c1, c2 = a.astype(np.float64), b.astype(np.float64), 2.55**2, 7.65**2
    mean_a, mean_b = local_mean(a), local_mean(b)
    squares, product = mean_a**2 + mean_b**2, mean_a * mean_b
    structure = (2 * (local_mean(a * b) - product) + c2) / (local_mean(a * a + b * b) - squares + c2)
    return float(np.mean((2 * product + c1) / (squares + c1) * structure))


def ms_ssim(result: np.ndarray, scan: np.ndarray) -> float:
    """The weighted sum of plain SSIM at five pyramid levels."""
    (a, b), total = _pair(result, scan), 0.0
    for weight in WEIGHTS:
        total += weight * matlab_ssim(a, b)
        a, b = (cv2.pyrDown(x, borderType=cv2.BORDER_REFLECT) for x in (a, b))
    return total


def distortion(result: np.ndarray, scan: np.ndarray) -> tuple[float, float]:
    """LD and AD, with OpenCV's DIS optical flow in place of SIFT flow. They do not compare with published values."""
    moved, still = (cv2.resize(cv2.GaussianBlur(grey, (7, 7), 1), None, fx=0.5, fy=0.5) for grey in _pair(result, scan))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(still, moved, None)
    gradient = cv2.magnitude(cv2.Sobel(still, cv2.CV_32F, 1, 0), cv2.Sobel(still, cv2.CV_32F, 0, 1))
    return float(np.linalg.norm(flow, axis=-1).mean()), aligned_distortion(flow, gradient / max(gradient.max(), 1e-6))


def aligned_distortion(flow: np.ndarray, weight: np.ndarray) -> float:
    """The weighted mean length of what is left of a flow after its best scale and shift."""
    left = []
    for axis, position in enumerate(np.mgrid[: flow.shape[0], : flow.shape[1]][::-1]):
        line = np.polyfit(position.ravel(), flow[..., axis].ravel(), 1, w=np.sqrt(weight.ravel() + 1e-12))
        left.append(flow[..., axis] - np.polyval(line, position))
    return float((np.hypot(*left) * weight).mean())
