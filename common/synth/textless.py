"""Parts of a page, or of a photo, that hold no text."""

import cv2
import numpy as np

from common.io import images
from common.synth import camera, text
from common.synth.assets import Assets, Rng, log_uniform


def without_text(rng: Rng, assets: Assets, shape: tuple[int, int]) -> np.ndarray:
    """A picture, an engraving, an ornament, a desk, or paper with its edge, a rule or specks."""
    kind, photo = rng.random(), text.photo_crop(rng, assets, (*shape, 3), log_uniform(rng, 0.5, 4))
    if kind < 0.4:
        return photo
    if kind < 0.55:
        grey = camera.add(photo[..., 1], camera.noise(rng, shape, log_uniform(rng, 1, 40)))
        return images.to_rgb(cv2.compare(grey, float(np.quantile(grey, rng.uniform(0.02, 0.95))), cv2.CMP_GT))
    if kind < 0.67:
        plate, specks = np.full(shape, 255, np.uint8), rng.random() < 0.3
        for _ in range(rng.integers(5, 40)):
            centre, axes = rng.integers(shape[::-1]).tolist(), rng.integers(1, 3 if specks else 45, 2).tolist()
            width = int(rng.integers(1, 7)) if rng.random() < 0.8 else -1
            cv2.ellipse(plate, centre, axes, rng.uniform(0, 360), 0, rng.uniform(90, 360), 0, width, cv2.LINE_AA)
        return images.to_rgb(plate)
    canvas = text.gradient(rng, shape, np.full(3, rng.uniform(150, 280)) if rng.random() < 0.6 else text.colour(rng), 4)
    for _ in range(rng.integers(3)):
        x, y = rng.integers(shape[1]), rng.integers(shape[0])
        dx, dy = rng.permutation([2000, rng.normal(0, 60)])
        colour = text.colour(rng).tolist() if rng.random() < 0.6 else (0, 0, 0)
        cv2.line(
            canvas,
            (int(x - dx), int(y - dy)),
            (int(x + dx), int(y + dy)),
            colour,
            int(log_uniform(rng, 1, 200)),
            cv2.LINE_AA,
        )
    grain = camera.noise(rng, shape, log_uniform(rng, 0.5, 8))
    return camera.add(canvas, cv2.merge([grain] * 3))
