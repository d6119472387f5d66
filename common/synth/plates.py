"""What stands around the text of a scene, and must stay when it is erased: signs, buttons, frames and figures."""

import cv2
import numpy as np

from common.synth import grounds, text
from common.synth.assets import Assets, Rng, log_uniform


def _outline(rng: Rng, box: np.ndarray) -> np.ndarray:
    """A rectangle, a button, an oval, an arrow, a ribbon or a starburst that holds the box."""
    centre, half, kind = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) / 2, rng.random()
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False) + np.pi / 48
    circle = np.stack([np.cos(turn), np.sin(turn)], 1)
    if kind < 0.68:
        radius = 0 if kind < 0.35 else half.min() * min(1.0, rng.uniform(0.2, 1.5))
        return centre + np.sign(circle) * (half - [radius / 3, radius]) + radius * circle
    if kind < 0.85:
        power = rng.uniform(0.55, 1)
        spikes = 1 + np.arange(48)[:, None] % 2 * rng.uniform(0.1, 0.3) * (rng.random() < 0.15)
        return centre + np.sign(circle) * np.abs(circle) ** power * half * (1 + 0.3 * power) * spikes
    slant = rng.normal(0, 0.35) * (rng.random() < 0.4)
    left, right = half[1] * rng.choice([-0.5, 0, 0.7], 2)
    x, y = half + np.array([half[1] * max(0.4, abs(slant)), 0])
    corners = np.array([[-x, -y], [x, -y], [x + right, 0], [x, y], [-x, y], [-x - left, 0]])
    return centre + corners @ [[1, 0], [slant, 1]]


def draw_plate(rng: Rng, plane: np.ndarray, box: np.ndarray, height: float) -> None:
    """Draw a sign, a frame or an underline around `box`, which holds text `height` px high."""
    margins = height * np.array([log_uniform(rng, 0.07, 0.8), log_uniform(rng, 0.06, 0.5)])
    box = box + np.concatenate([-margins, margins])
    kind, width = rng.random(), max(2, int(height * rng.uniform(0.03, 0.14)))
    if kind < 0.1:
        x0, _, x1, y1 = box.astype(int).tolist()
        cv2.line(plane, (x0, y1), (x1, y1), 255, width)
    elif kind < 0.22:
        cv2.polylines(plane, [_outline(rng, box).astype(np.int32)], True, 255, width)
    else:
        cv2.fillPoly(plane, [_outline(rng, box).astype(np.int32)], 255)


def draw_figure(rng: Rng, plane: np.ndarray, box: np.ndarray, height: float) -> None:
    """Draw a star, a disc or a solid polygon beside `box`, or a bar above or below it."""
    if rng.random() < 0.35:
        gap, thickness = height * rng.uniform(0.15, 0.5), height * log_uniform(rng, 0.05, 0.4)
        top = box[3] + gap if rng.random() < 0.5 else box[1] - gap - thickness
        spare = height * rng.uniform(-0.3, 0.8)
        cv2.rectangle(plane, (int(box[0] - spare), int(top)), (int(box[2] + spare), int(top + thickness)), 255, -1)
        return
    radius, corners = height * rng.uniform(0.35, 0.7), int(rng.choice([3, 4, 6, 10, 12, 32]))
    away = radius + height * rng.uniform(0.15, 0.5)
    centre = np.array([box[0] - away if rng.random() < 0.5 else box[2] + away, rng.uniform(box[1], box[3])])
    turn = np.linspace(0, 2 * np.pi, corners, endpoint=False) + rng.uniform(0, np.pi)
    radii = radius * (1 - np.arange(corners) % 2 * 0.55 * (corners in (10, 12)))
    cv2.fillPoly(plane, [(centre + (radii * [np.cos(turn), np.sin(turn)]).T).astype(np.int32)], 255)


def paint(rng: Rng, assets: Assets, pictures: list[np.ndarray], plate: np.ndarray, height: float) -> list[np.ndarray]:
    """Each picture with the same plates on it, some with a rim or a shadow."""
    size, layers = len(plate), []
    if rng.random() < 0.15:
        shadow = text.shift(plate, *rng.normal(0, 0.1 * height, 2))
        layers.append((text.flat((size, size), np.zeros(3)), cv2.GaussianBlur(shadow, (0, 0), 0.06 * height) // 2))
    if rng.random() < 0.35:
        rim = cv2.dilate(plate, text.disc(max(1, round(height * log_uniform(rng, 0.03, 0.2)))))
        layers.append((text.flat((size, size), text.colour(rng)), rim))
    parts = text.nearest_part(plate) % 3
    layers += [(grounds.surface(rng, assets, size), plate * (parts == n)) for n in range(parts.min(), parts.max() + 1)]
    for colours, coverage in layers:
        pictures = [text.over(picture, colours, coverage) for picture in pictures]
    return pictures
