"""Word and line crops for text recognition."""

import cv2
import numpy as np

from common.io.images import resized
from common.synth import camera, lettering, strings, text
from common.synth.assets import Assets, Font, Rng, log_uniform, pick

_EM = 36


def _content(rng: Rng, assets: Assets, length: int) -> str:
    """About `length` characters: mostly one token if that is short, else a phrase."""
    if length < 13 and rng.random() < (0.9 if length < 10 else 0.6):
        for _ in range(12):
            if abs(len(token := strings.phrase(rng, assets)) - length) <= (length > 3):
                return token
    return strings.phrase(rng, assets, length)[:length].strip()


def _stacked(rng: Rng, font: Font, content: str) -> np.ndarray:
    """Upright letters one below the other, turned to lie along a line."""
    gap = int(_EM * rng.uniform(0.05, 0.35))
    glyphs = [np.rot90(font.glyph(character, _EM).coverage) for character in content]
    height = max(glyph.shape[0] for glyph in glyphs)
    spare = [height - glyph.shape[0] for glyph in glyphs]
    rows = [np.pad(glyph, ((n // 2, n - n // 2), (0, gap))) for glyph, n in zip(glyphs, spare, strict=True)]
    return np.hstack(rows)[:, :-gap]


def _lettered(rng: Rng, font: Font, content: str) -> np.ndarray:
    """A line as a sign painter sets it: a large initial, or letters that each have their own size and height."""
    restless, spacing = rng.random() < 0.5, _EM * rng.uniform(-0.04, 0.15)
    canvas, x = np.zeros((4 * _EM, 3 * _EM * (len(content) + 1)), np.uint8), float(_EM)
    for i, character in enumerate(content):
        glyph = font.glyph(character, _EM)
        scale = rng.uniform(0.85, 1.2) if restless else rng.uniform(1.15, 1.6) if i == 0 else 1.0
        rows, columns = (max(1, round(length * scale)) for length in glyph.coverage.shape)
        top = 5 * _EM // 2 + round(scale * glyph.top + restless * rng.normal(0, 0.05 * _EM))
        window = canvas[max(0, top) :, max(0, round(x + scale * glyph.left)) :][:rows, :columns]
        np.maximum(window, cv2.resize(glyph.coverage, (columns, rows))[: len(window), : window.shape[1]], out=window)
        x += scale * glyph.advance + spacing
    left, top, width, height = cv2.boundingRect(canvas)
    return canvas[top : top + height, left : left + width]


def _weathered(rng: Rng, line: np.ndarray) -> np.ndarray:
    """Strokes made heavier or lighter, worn in patches, or built of dots or slats."""
    kind = rng.random()
    if kind < 0.1:
        return cv2.dilate(text.pad(line, 1), np.ones(rng.integers(1, 4, 2), np.uint8))
    if kind < 0.16:
        thinner = cv2.erode(line, np.ones(rng.integers(1, 4, 2), np.uint8))
        return cv2.addWeighted(thinner, 0.75, line, 0.25, 0)
    if kind < 0.21:
        wear = cv2.resize(rng.random(np.array(line.shape) // rng.integers(2, 7) + 1, np.float32), line.shape[::-1])
        return cv2.multiply(line, np.clip(5 * wear - rng.uniform(0, 1.2), 0.1, 1), dtype=cv2.CV_8U)
    if kind < 0.235:
        gaps = np.ones(line.shape, np.float32)
        gaps[:: rng.integers(3, 6)] = 0.1
        gaps[:, :: rng.integers(3, 6)] = 0.1 if rng.random() < 0.6 else 1
        return cv2.multiply(line, gaps, dtype=cv2.CV_8U)
    return line


def _crossed(rng: Rng, image: np.ndarray) -> np.ndarray:
    """Wires, joints or branches in front of the text."""
    marked, (height, width) = image.copy(), image.shape
    for _ in range(rng.integers(1, 4)):
        x, y = rng.random(2) * (width, height)
        dx, dy = rng.permutation([400, rng.normal(0, 90)])
        cv2.line(marked, (int(x - dx), int(y - dy)), (int(x + dx), int(y + dy)), int(rng.integers(256)), 1, cv2.LINE_AA)
    return cv2.addWeighted(marked, share := rng.uniform(0.4, 1), image, 1 - share, 0)


def _with_neighbours(rng: Rng, font: Font, line: np.ndarray) -> np.ndarray:
    """Two planes with a margin: the line, and around it stray text or the edges of a sign."""
    height, width = line.shape
    letters = text.pad(line, _EM)
    stray = np.zeros_like(letters)
    kind = rng.random()
    if kind < 0.35:
        other = text.draw_line(font, strings.random_string(rng, "ABDEGHNORSTaeghnoprsty", 12), _EM)[0]
        gap = int(_EM * rng.uniform(0.08, 0.4))
        above, below = stray[: _EM - gap][::-1], stray[_EM + height + gap :]
        left, right = stray[_EM:, : _EM * 3 // 4][:, ::-1], stray[_EM:, width + _EM * 5 // 4 :]
        for area, piece in ((above, other[::-1]), (below, other), (left, other[:, ::-1]), (right, other)):
            if rng.random() < 0.45:
                rows, columns = min(area.shape[0], piece.shape[0]), min(area.shape[1], piece.shape[1])
                area[:rows, :columns] = piece[:rows, :columns]
    elif kind < 0.5:
        x0, y0, x1, y1 = (_EM * rng.uniform((0.1, 0.05, 0.1, 0.05), (1.2, 0.6, 1.2, 0.6))).astype(int).tolist()
        cv2.rectangle(stray, (_EM - x0, _EM - y0), (_EM + width + x1, _EM + height + y1), 255, int(rng.integers(1, 5)))
    return cv2.merge([letters, stray])


def _framed(rng: Rng, planes: np.ndarray, tall: int, shape: tuple[int, int]) -> tuple[np.ndarray, float]:
    """The planes as a camera and a detector's box would show them, and how high the text then is."""
    rows, columns = planes.shape[:2]
    calm = min(1.0, 5 * tall / max(columns - 2 * _EM, 1)) * (0.0 if rng.random() < 0.25 else 1.0)
    turn = rng.normal(0, 0.06 if rng.random() < 0.65 else 0.24) * calm
    lean = rng.normal(0, 0.2) * (calm > 0)
    depth = rng.normal(0, 0.26) * (calm > 0) / columns
    view = np.array([[np.cos(turn), lean - np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [depth, 0, 1]])
    view = view @ [[1, 0, -columns / 2], [0, 1, -rows / 2], [0, 0, 1]]
    ink = cv2.convexHull(cv2.findNonZero(cv2.extractChannel(planes, 0))).astype(np.float32).reshape(1, -1, 2)
    corners = cv2.perspectiveTransform(ink, view)[0]
    slack = pick(rng, ((-0.08, 0.04), (-0.03, 0.12), (-0.03, 0.12), (-0.03, 0.3), (0, 0.3), (0, 0.3), (0, 0.55)))
    margins = max(tall, _EM / 2) * rng.uniform(*slack, 4)
    low, high = corners.min(0) - margins[:2], corners.max(0) + 1 + margins[2:]
    sx, sy = np.array(shape[::-1]) / np.maximum(high - low, 4)
    place = np.array([[sx, 0, -sx * low[0]], [0, sy, -sy * low[1]], [0, 0, 1]]) @ view
    if min(sx, sy) < 0.6:  # linear sampling alone would skip thin strokes
        planes = cv2.blur(planes, (1 + int(sx < 0.6), 1 + int(sy < 0.6)))
    return cv2.warpPerspective(planes, place, shape[::-1]), tall * sy


def _background(rng: Rng, assets: Assets, shape: tuple[int, int]) -> np.ndarray:
    ground = text.gradient(rng, shape, text.colour(rng, 1), log_uniform(rng, 1, 25))
    if rng.random() < 0.5:
        return ground
    share = rng.uniform(0.1, 0.75)
    return cv2.addWeighted(ground, 1 - share, text.photo_crop(rng, assets, shape, log_uniform(rng, 0.5, 2)), share, 0)


def degrade(rng: Rng, image: np.ndarray, text_height: float) -> np.ndarray:
    """Uneven light, and the blur, low resolution, noise and compression that text of this height survives."""
    size = image.shape[1], image.shape[0]
    if rng.random() < 0.3:
        image = camera.relight(image, camera.light(rng, image.shape))
    kind = rng.random()
    if kind < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), max(0.3, text_height * rng.uniform(0.015, 0.065)))
    elif kind < 0.38:
        image = cv2.filter2D(image, -1, camera.motion_kernel(rng, text_height * rng.uniform(0.08, 0.22)))
    if rng.random() < 0.45:
        scale = min(1.0, rng.uniform(8, 20) / text_height)
        image = cv2.resize(
            image, (max(2, int(size[0] * scale)), max(2, int(size[1] * scale))), interpolation=cv2.INTER_AREA
        )
    if rng.random() < 0.6:
        image = camera.add(image, camera.noise(rng, image.shape, float(image.std()) * log_uniform(rng, 0.02, 0.25)))
    if rng.random() < 0.1:
        image = camera.sharpen(image, rng.uniform(0.5, 2))
    if rng.random() < 0.4:
        image = camera.jpeg(image, int(rng.integers(25, 90)))
    return cv2.resize(image, size)


def word(rng: Rng, assets: Assets, shape: tuple[int, int], length: int) -> tuple[np.ndarray, str]:
    """A grey crop of `shape` with about `length` characters, and its text. A length of 0 gives a blank crop."""
    canvas = _background(rng, assets, shape)
    content = _content(rng, assets, length) if length else ""
    font = assets.font(rng, content) if content else None
    if font is None:
        return degrade(rng, canvas, shape[0]), ""
    content = content.upper() if font.capitals_only else content
    if 2 < len(content) < 11 and content.isalnum() and content.isupper() and rng.random() < 0.05:
        line = _stacked(rng, font, content)
    elif len(content) < 16 and rng.random() < 0.13:
        line = _lettered(rng, font, content)
    else:
        line = text.draw_line(font, content, _EM, text.tracking(rng) - 0.04 * (rng.random() < 0.15))[0]
    if not line.any():
        return degrade(rng, canvas, shape[0]), ""
    planes = _with_neighbours(rng, font, _weathered(rng, line))
    if 2 < len(content) < 16 and rng.random() < 0.2:
        planes = text.bend(
            planes, rng.uniform(0.3, 2.0) * min(1.0, len(content) / 6) * (1 if rng.random() < 0.7 else -1)
        )
    planes, height = _framed(rng, planes, line.shape[0], shape)
    coverage = cv2.max(*cv2.split(planes))
    if rng.random() < 0.3:
        image = lettering.written(rng, assets, canvas, coverage, height, display=0.4)
    else:
        image = text.paint_text(rng, canvas, coverage, height, effects=0.3)
    return degrade(rng, _crossed(rng, image) if rng.random() < 0.06 else image, height), content


def jitter(rng: Rng, image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A real crop at `shape`, with a random scale, rotation and perspective."""
    image = resized(image, shape)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * np.array(shape[::-1], np.float32)
    moved = corners + rng.normal(0, (0.06 * min(shape), 0.06 * shape[0]), (4, 2)).astype(np.float32)
    view = cv2.getPerspectiveTransform(corners, moved)
    image = cv2.warpPerspective(image, view, shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return degrade(rng, image, shape[0]) if rng.random() < 0.5 else image
