"""How well a flattened page lies on its scan: MS-SSIM, LD and AD as the DocUNet benchmark defines them."""

import cv2
import numpy as np

from common.metrics.fidelity import ssim

AREA = 598_400
WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def _pair(result: np.ndarray, scan: np.ndarray) -> list[np.ndarray]:
    scale = (AREA / (scan.shape[0] * scan.shape[1])) ** 0.5
    size = round(scan.shape[1] * scale), round(scan.shape[0] * scale)
    greys = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (result, scan))
    return [cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in greys]


def ms_ssim(result: np.ndarray, scan: np.ndarray) -> float:
    """The weighted sum of plain SSIM at five pyramid levels."""
    a, b = (grey.astype(np.float32) for grey in _pair(result, scan))
    total = 0.0
    for weight in WEIGHTS:
        total += weight * ssim(a, b)
        a, b = cv2.pyrDown(a), cv2.pyrDown(b)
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
