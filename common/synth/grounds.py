"""What lies behind the text of a scene: photos, painted surfaces, and patterns such as brick."""

import cv2
import numpy as np

from common.synth import camera, text
from common.synth.assets import Assets, Rng, log_uniform


def surface(rng: Rng, assets: Assets, size: int) -> np.ndarray:
    """Paint, paper or a screen: flat, graded, or faintly textured."""
    shape, kind = (size, size, 3), rng.random()
    if kind < 0.3:
        return text.flat(shape, text.colour(rng))
    paint = text.gradient(rng, shape, text.colour(rng), log_uniform(rng, 3, 35))
    if kind < 0.7:
        return paint
    share = rng.uniform(0.08, 0.45)
    return cv2.addWeighted(paint, 1 - share, text.photo_crop(rng, assets, shape, log_uniform(rng, 0.6, 3)), share, 0)


def _lines(position: np.ndarray, pitch: float, width: float) -> np.ndarray:
    """The coverage of parallel lines, `width` px wide, at every `pitch` px of `position`."""
    return np.clip((width + 1) / 2 - np.abs(position % pitch - pitch / 2), 0, min(1.0, width))


def pattern(rng: Rng, assets: Assets, size: int) -> np.ndarray:
    """Brick, table rules, stripes, dots or wood."""
    angle = rng.uniform(0, np.pi) if rng.random() < 0.35 else rng.normal(0, 0.03) * rng.integers(2)
    rows, columns = np.indices((size, size), np.float32) + rng.uniform(0, 99, (2, 1, 1)).astype(np.float32)
    cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    x, y = cos * columns + sin * rows, cos * rows - sin * columns
    ground, kind, width = surface(rng, assets, size), rng.random(), log_uniform(rng, 0.6, 3)
    if kind < 0.25:
        pitch = log_uniform(rng, 6, 40)
        length, course = pitch * rng.uniform(1, 3.2), (y + pitch / 2) // pitch
        x = x + course * (length / 2)
        coverage = np.maximum(_lines(y, pitch, width), _lines(x, length, width))
        shades = rng.normal(0, log_uniform(rng, 2, 22), 61).astype(np.float32)
        ground = camera.add(ground, cv2.merge([shades[((x / length + 0.5) // 1 + 17 * course).astype(int) % 61]] * 3))
    elif kind < 0.5:
        coverage = _lines(y, log_uniform(rng, 12, 60), width)
        if rng.random() < 0.7:
            coverage = np.maximum(coverage, _lines(x, log_uniform(rng, 15, 150), width))
    elif kind < 0.68:
        pitch = log_uniform(rng, 3, 40)
        coverage = _lines(x if rng.random() < 0.5 else y, pitch, pitch * rng.uniform(0.1, 0.6))
    elif kind < 0.86:
        pitch = log_uniform(rng, 3, 20)
        distance = np.hypot(x % pitch - pitch / 2, y % pitch - pitch / 2)
        coverage = np.clip(pitch * rng.uniform(0.12, 0.42) + 0.5 - distance, 0, 1)
    else:
        fibres = cv2.resize(camera.noise(rng, (int(size / log_uniform(rng, 1, 6)), 3), 0.25), (size, size))
        coverage = np.clip(0.4 + (fibres if rng.random() < 0.6 else fibres.T), 0, 1)
    ink = text.flat(ground.shape, text.colour(rng))
    return text.over(ground, ink, (255 * coverage).astype(np.uint8), log_uniform(rng, 0.2, 1))


def photo(rng: Rng, assets: Assets, size: int) -> np.ndarray:
    """A piece of a photo, from far off to close up, and sometimes dark."""
    if rng.random() < 0.3:
        doubled = text.photo_crop(rng, assets, (2 * size, 2 * size, 3), log_uniform(rng, 0.4, 1.2))
        piece = cv2.resize(doubled, (size, size), interpolation=cv2.INTER_AREA)
    else:
        piece = text.photo_crop(rng, assets, (size, size, 3), log_uniform(rng, 0.5, 4.5))
    return cv2.convertScaleAbs(piece, alpha=rng.uniform(0.15, 0.7)) if rng.random() < 0.12 else piece


def background(rng: Rng, assets: Assets, size: int) -> np.ndarray:
    kind = rng.random()
    if kind < 0.42:
        return photo(rng, assets, size)
    if kind < 0.55:
        return pattern(rng, assets, size)
    canvas = surface(rng, assets, size)
    for _ in range(rng.integers(1, 5) if rng.random() < 0.65 else 0):  # bands, discs and rules, which must stay
        shape = np.zeros((size, size), np.uint8)
        radius, angle = size * log_uniform(rng, 0.15, 20), rng.uniform(0, 2 * np.pi)
        angle = angle if rng.random() < 0.5 else np.pi / 2 * rng.integers(4)
        centre = rng.uniform(0, size, 2) + radius * np.array([np.cos(angle), np.sin(angle)])
        width = -1 if rng.random() < 0.5 else int(log_uniform(rng, 1, size / 2))
        cv2.circle(shape, centre.astype(int).tolist(), int(radius), 255, width, cv2.LINE_AA)
        if rng.random() < 0.2:
            shape = cv2.GaussianBlur(shape, (0, 0), log_uniform(rng, 1, 4))
        canvas = text.over(canvas, surface(rng, assets, size), shape, min(1.0, rng.uniform(0.1, 1.6)))
    return canvas
