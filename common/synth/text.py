"""Drawing text: a line's coverage, its bend, and its paint (fill, outline, shadow, extrusion, glow)."""

import cv2
import numpy as np

from common.synth.assets import Assets, Font, Rng, log_uniform


def draw_line(font: Font, text: str, size: int, tracking: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The line's coverage, cut to its ink, and the x at which each character starts, with the end.

    `tracking` is extra space between characters, in ems.
    """
    glyphs = [font.glyph(character, size) for character in text]
    x, lefts = 0.0, []
    for character, glyph in zip(text, glyphs, strict=True):
        lefts.append(round(x) + glyph.left)
        x += glyph.advance + tracking * size * (2.5 if character == " " and tracking > 0 else 1)
    left, top = min(lefts), min(glyph.top for glyph in glyphs)
    width = max(x + glyph.coverage.shape[1] for x, glyph in zip(lefts, glyphs, strict=True)) - left
    line = np.zeros((max(glyph.top + glyph.coverage.shape[0] for glyph in glyphs) - top, width), np.uint8)
    for x, glyph in zip(lefts, glyphs, strict=True):
        rows, columns = glyph.coverage.shape
        window = line[glyph.top - top :, x - left :][:rows, :columns]
        np.maximum(window, glyph.coverage, out=window)
    return line, np.array([*lefts, left + width]) - left


def tracking(rng: Rng) -> float:
    return rng.uniform(-0.05, 0.08) if rng.random() < 0.85 else rng.uniform(0.08, 0.45)


def disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def pad(image: np.ndarray, margin: int) -> np.ndarray:
    return cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=0)


def bend(image: np.ndarray, angle: float) -> np.ndarray:
    """Lay a strip along a circular arc of `angle` radians. A positive angle makes an arch."""
    if angle < 0:
        return bend(image[::-1], -angle)[::-1]
    height, width = image.shape[:2]
    radius = max(width / angle, 0.8 * height)
    half, outer = width / radius / 2, radius + height / 2
    reach = outer * np.sin(min(half, np.pi / 2))
    x = np.arange(-reach, reach, dtype=np.float32)
    y = np.arange(outer, (radius - height / 2) * np.cos(half), -1, dtype=np.float32)
    distance, turn = cv2.cartToPolar(*np.meshgrid(y, x, indexing="ij"))
    turn[turn > np.pi] -= 2 * np.pi
    return cv2.remap(image, turn * np.float32(radius) + width / 2, np.float32(outer) - distance, cv2.INTER_LINEAR)


def shift(coverage: np.ndarray, dx: float, dy: float) -> np.ndarray:
    return cv2.warpAffine(coverage, np.array([[1, 0, dx], [0, 1, dy]], np.float32), coverage.shape[::-1])


def nearest_part(coverage: np.ndarray) -> np.ndarray:
    """For each pixel, the number of the nearest connected part, such as a letter."""
    return cv2.distanceTransformWithLabels(cv2.compare(coverage, 180, cv2.CMP_LT), cv2.DIST_L1, 3)[1]


def colour(rng: Rng, channels: int = 3) -> np.ndarray:
    """A colour as signs have them: often near white or black, else pale or saturated."""
    kind = rng.random()
    if kind < 0.4:
        value = (rng.uniform(200, 265) if kind < 0.22 else rng.uniform(-10, 60)) + rng.normal(0, 5, channels)
    elif kind < 0.7:
        value = rng.uniform(30, 230) + rng.normal(0, 30, channels)
    else:
        value = rng.uniform(-50, 305, channels)
    return np.minimum(np.maximum(value, 0), 255)


def contrasting(rng: Rng, other: np.ndarray, least: float) -> np.ndarray:
    while True:
        candidate = colour(rng, len(other))
        if np.abs(candidate - other).sum() >= least * len(other):
            return candidate


def flat(shape: tuple[int, ...], value: np.ndarray) -> np.ndarray:
    """An image of one colour. It has no channel axis if the colour has one channel."""
    canvas = np.empty((*shape[:2], len(value)) if len(value) > 1 else shape[:2], np.uint8)
    return cv2.rectangle(canvas, (0, 0), (shape[1], shape[0]), value.tolist(), -1)


def gradient(rng: Rng, shape: tuple[int, ...], value: np.ndarray, spread: float) -> np.ndarray:
    """A colour that drifts smoothly by about `spread`."""
    grid = rng.integers(1, 4, 2)
    knots = value + rng.normal(0, spread, (*grid, 1)) + rng.normal(0, spread / 3, (*grid, len(value)))
    return cv2.resize(np.minimum(np.maximum(knots, 0), 255).astype(np.uint8), (shape[1], shape[0]))


def photo_crop(rng: Rng, assets: Assets, shape: tuple[int, ...], zoom: float) -> np.ndarray:
    """A piece of a photo, enlarged `zoom` times or as much more as it takes to fill `shape`."""
    photo = assets.photo(rng)
    zoom = max(zoom, shape[0] / photo.shape[0], shape[1] / photo.shape[1])
    rows, columns = max(1, int(shape[0] / zoom)), max(1, int(shape[1] / zoom))
    y, x = rng.integers(photo.shape[0] - rows + 1), rng.integers(photo.shape[1] - columns + 1)
    crop = cv2.resize(photo[y : y + rows, x : x + columns], (shape[1], shape[0]))
    return crop if len(shape) == 3 else cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)


def over(canvas: np.ndarray, paint: np.ndarray, coverage: np.ndarray, opacity: float = 1.0) -> np.ndarray:
    alpha = coverage * np.float32(opacity / 255)
    return cv2.blendLinear(paint, canvas, alpha, 1 - alpha)


def paint_text(rng: Rng, canvas: np.ndarray, coverage: np.ndarray, height: float, effects: float) -> np.ndarray:
    """Paint text about `height` px high on an RGB or grey canvas. A share `effects` of all text is decorated."""
    shape = canvas.shape
    behind = np.array(cv2.mean(canvas, coverage)[: 3 if canvas.ndim == 3 else 1])
    ink = contrasting(rng, behind, 22 if rng.random() < 0.15 else 65)
    body = coverage
    effect = rng.random() / effects if height > 11 else 1.0
    if effect < 0.5:  # an outline; the letters inside it may have any colour, or none
        width = max(1, round(height * log_uniform(rng, 0.02, 0.16 if canvas.ndim == 3 else 0.07)))
        body = cv2.dilate(coverage, disc(width))
    if 0.35 < effect < 0.85:  # a drop shadow, or the side of raised letters
        dx, dy = rng.normal(0, 0.05 * height, 2).clip(-0.1 * height, 0.1 * height)
        shadow = shift(body, dx, dy)
        if rng.random() < 0.6:
            shadow = cv2.GaussianBlur(shadow, (0, 0), height * rng.uniform(0.01, 0.08))
        else:
            shadow = np.maximum(shadow, shift(body, dx / 2, dy / 2))
        tone = behind * rng.uniform(0, 0.5) if rng.random() < 0.6 else colour(rng, len(ink))
        ink = ink if np.abs(ink - tone).mean() > 45 else contrasting(rng, (behind + tone) / 2, 70)
        canvas = over(canvas, flat(shape, tone), shadow, rng.uniform(0.3, 1))
    elif 0.85 <= effect < 1:  # a glow
        glow = cv2.GaussianBlur(cv2.dilate(body, disc(1)), (0, 0), height * rng.uniform(0.04, 0.15))
        tone = ink if rng.random() < 0.5 else contrasting(rng, ink, 60)
        canvas = over(canvas, flat(shape, tone), glow, rng.uniform(0.4, 0.9))
    if effect < 0.5:
        if effect < 0.1:
            return over(canvas, flat(shape, ink), cv2.subtract(body, coverage), rng.uniform(0.5, 1))
        canvas = over(canvas, flat(shape, ink), body)
        ink = contrasting(rng, ink, 70)
    fill = gradient(rng, shape, ink, 22) if rng.random() < 0.25 else flat(shape, ink)
    return over(canvas, fill, coverage, 1.0 if rng.random() < 0.9 else rng.uniform(0.55, 1))
