"""What light, lens, sensor and codec do to a picture."""

from functools import cache

import cv2
import numpy as np

from common.synth.assets import Rng, log_uniform


@cache
def _noise_field() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(1 << 22, np.float32)


def noise(rng: Rng, shape: tuple[int, ...], sigma: float) -> np.ndarray:
    """Gaussian noise, cut from one stored field because drawing it anew costs more than the rest of a sample."""
    field, count = _noise_field(), int(np.prod(shape))
    start = rng.integers(max(1, len(field) - count))
    return np.resize(field[start : start + count], shape) * np.float32(sigma)


def add(image: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return cv2.add(image, offset, dtype=cv2.CV_8U)


def light(rng: Rng, shape: tuple[int, ...]) -> np.ndarray:
    """A gain for each pixel: uneven light, or a cast shadow with a soft edge."""
    knots = rng.random(rng.integers(2, 7, 2), np.float32)
    field = cv2.resize(knots, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.4:
        field = np.clip((field - 0.5) * log_uniform(rng, 2, 20) + 0.5, 0, 1)
    gain = 1.05 - np.float32(rng.uniform(0.05, 0.55)) * field
    return cv2.merge([gain] * 3) if len(shape) == 3 else gain


def relight(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return cv2.multiply(image, gain, dtype=cv2.CV_8U)


def motion_kernel(rng: Rng, length: float) -> np.ndarray:
    half, angle = max(1, round(length / 2)), rng.uniform(0, np.pi)
    dx, dy = round(half * np.cos(angle)), round(half * np.sin(angle))
    kernel = np.zeros((2 * half + 1, 2 * half + 1), np.uint8)
    cv2.line(kernel, (half - dx, half - dy), (half + dx, half + dy), 255, 1, cv2.LINE_AA)
    return kernel / np.float32(kernel.sum())


def sharpen(image: np.ndarray, amount: float) -> np.ndarray:
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), 1.2), -amount, 0)


def jpeg(image: np.ndarray, quality: int) -> np.ndarray:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
