"""Display lettering, as posters and shop signs have it: thick and double outlines, long shadows, metal and relief."""

import cv2
import numpy as np

from common.synth import text
from common.synth.assets import Assets, Rng, log_uniform


def _widened(rng: Rng, coverage: np.ndarray, width: float, height: float) -> np.ndarray:
    """Grown by `width` px, with a smooth edge. A thick outline with square corners would be a sign, and must stay."""
    corners = cv2.DIST_L2 if rng.random() < 0.7 or width > 0.08 * height else cv2.DIST_C
    distance = cv2.distanceTransform(cv2.compare(coverage, 100, cv2.CMP_LT), corners, 5)
    return cv2.max(coverage, (255 * np.clip(width + 1 - distance, 0, 1)).astype(np.uint8))


def _near(rng: Rng, colour: np.ndarray) -> np.ndarray:
    return np.clip(colour + rng.normal(0, 25) + rng.normal(0, 18, len(colour)), 0, 255)


def _shadow(rng: Rng, body: np.ndarray, height: float) -> np.ndarray:
    """A soft shadow, a hard one, or the side of raised letters."""
    angle, kind = rng.uniform(0, 2 * np.pi), rng.random()
    offset = height * rng.uniform(0.03, 0.2) * np.array([np.cos(angle), np.sin(angle)])
    if kind < 0.5:
        return cv2.GaussianBlur(text.shift(body, *offset * rng.random()), (0, 0), height * rng.uniform(0.02, 0.12))
    return np.max([text.shift(body, *offset * part) for part in ((1,) if kind < 0.75 else (0.25, 0.5, 0.75, 1))], 0)


def _face(rng: Rng, assets: Assets, shape: tuple[int, ...], ink: np.ndarray, height: float) -> np.ndarray:
    """One colour, bands of two as on polished metal, or a tinted photo."""
    kind, face = rng.random(), text.flat(shape, ink)
    if kind < 0.6:
        return face
    if kind < 0.87:
        wave = np.sin(np.arange(shape[0]) * rng.uniform(2, 8) / height + rng.uniform(0, 2 * np.pi))
        bands = np.repeat((127.5 + 127.5 * wave).astype(np.uint8)[:, None], shape[1], 1)
        return text.over(face, text.flat(shape, text.colour(rng, len(ink))), bands, rng.uniform(0.3, 1))
    return cv2.addWeighted(face, 0.5, text.photo_crop(rng, assets, shape, 0.5), 0.5, 0)


def paint(rng: Rng, assets: Assets, canvas: np.ndarray, coverage: np.ndarray, height: float) -> np.ndarray:
    """Paint lettering about `height` px high on an RGB or grey canvas."""
    shape, behind = canvas.shape, np.array(cv2.mean(canvas, coverage)[: 3 if canvas.ndim == 3 else 1])
    layers = [coverage]
    for _ in range(rng.choice(3, p=(0.3, 0.52, 0.18))):
        layers.append(
            _widened(rng, layers[-1], height * log_uniform(rng, 0.02, 0.2 if len(layers) == 1 else 0.1), height)
        )
    outlined = len(layers) > 1
    if rng.random() < (0.4 if outlined else 0.9):
        tone = behind * rng.uniform(0, 0.6) if rng.random() < 0.7 else text.colour(rng, len(behind))
        canvas = text.over(canvas, text.flat(shape, tone), _shadow(rng, layers[-1], height), rng.uniform(0.2, 1))
    ground, ink = canvas, behind
    for layer in layers[:0:-1]:
        ink = text.contrasting(rng, ink, 45) if rng.random() < 0.75 else _near(rng, ink)
        canvas = text.over(canvas, text.flat(shape, ink), layer)
    if outlined and rng.random() < 0.3 and cv2.countNonZero(layers[-1]) < 1.7 * cv2.countNonZero(coverage):  # hollow
        return text.over(canvas, ground, coverage, rng.uniform(0.7, 1))
    relief = rng.random() < 0.15
    ink = text.contrasting(rng, ink, 15 if relief else 55)
    canvas = text.over(canvas, _face(rng, assets, shape, ink, height), coverage)
    if relief:
        offset = rng.choice([-1, 1], 2) * max(0.7, height * rng.uniform(0.02, 0.05))
        for side, level in ((1, 255.0), (-1, 0.0)):
            edge = cv2.subtract(coverage, text.shift(coverage, *side * offset))
            canvas = text.over(canvas, text.flat(shape, np.full(len(ink), level)), edge, rng.uniform(0.3, 0.8))
    return canvas


def written(
    rng: Rng, assets: Assets, canvas: np.ndarray, coverage: np.ndarray, height: float, display: float, faint: float = 0
) -> np.ndarray:
    """The canvas with text on it, mostly in one style, else in two or with some letters dim.

    A share `display` is display lettering, and a share `faint` is barely there, as a watermark is.
    """

    def styled() -> np.ndarray:
        if height > 13 and rng.random() < display:
            return paint(rng, assets, canvas, coverage, height)
        return text.paint_text(rng, canvas, coverage, height, effects=0.35)

    image, kind = styled(), rng.random()
    if kind < faint:
        share = log_uniform(rng, 0.08, 0.5)
        return cv2.addWeighted(image, share, canvas, 1 - share, 0)
    if kind < 0.85:
        return image
    letters = text.nearest_part(coverage)
    chosen = np.where(rng.random(letters.max() + 1) < rng.uniform(0.15, 0.6), 255, 0).astype(np.uint8)[letters]
    other, opacity = (styled(), 1.0) if kind < 0.92 else (canvas, rng.uniform(0.35, 0.85))
    return text.over(image, other, cv2.blur(chosen, (3, 3)), opacity)
