"""Scenes for text removal: a picture with text, the same without, the regions, and the strokes."""

from typing import NamedTuple

import cv2
import numpy as np

from common.io.regions import grow
from common.synth import camera, grounds, lettering, plates, strings, text
from common.synth.assets import Assets, Rng, log_uniform, pick

DELTA = 27
TEXTLESS_SHARE = 0.08  # of scenes
LOOSE_SHARE = 0.5  # of the others, whose regions take in signs and figures beside the text


class Scene(NamedTuple):
    image: np.ndarray
    clean: np.ndarray  # text outside the regions is still there
    region: np.ndarray  # 255 where text is to go
    strokes: np.ndarray


def stroke_mask(image: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """The paper's rule: 255 where the grey values differ by more than δ = 27."""
    difference = cv2.absdiff(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.cvtColor(clean, cv2.COLOR_RGB2GRAY))
    return cv2.threshold(difference, DELTA, 255, cv2.THRESH_BINARY)[1]


def _barred(rng: Rng, content: str, bars: str) -> str:
    """Sometimes with a character that is no more than a bar or a dot, which is easily taken for the ground."""
    place = rng.integers(len(content)) if content else 0
    return content[:place] + pick(rng, bars) + content[place + 1 :] if rng.random() < 0.25 else content


def _lines(rng: Rng, assets: Assets, em: int, count: int, length: int) -> list[np.ndarray]:
    kind, contents = rng.random(), []
    if kind < 0.24:
        contents = [_barred(rng, strings.chinese(rng, max(2, length // 2)), "一一一二三") for _ in range(count)]
    elif kind < 0.38:
        alphabet = pick(rng, strings.ALPHABETS)
        contents = [strings.foreign(rng, alphabet, length) for _ in range(count)]
    font = assets.font(rng, "".join(contents)) if contents else None
    if font is None:
        phrases = [strings.phrase(rng, assets, length)[: length + 3].strip() for _ in range(count)]
        contents = [_barred(rng, _barred(rng, phrase, "-_|I/=1l"), "....,,:;'i") for phrase in phrases]
        font = assets.font(rng, "".join(contents))
    if font is None:
        return []
    spacing = text.tracking(rng)
    lines = [text.draw_line(font, content, em, spacing)[0] for content in contents]
    if rng.random() < 0.35:
        weight = em // 40 * int(rng.choice([1, 1, 2]))
        lines = [cv2.dilate(text.pad(line, weight), text.disc(weight)) for line in lines]
    return lines


def _mark(rng: Rng, plane: np.ndarray, box: np.ndarray, height: float, loose: bool) -> None:
    """Mark `box` as a user or a detector would: tightly, loosely, in part, or with a brush."""
    kind = rng.random()
    margins = log_uniform(rng, 0.2, 0.8) * rng.uniform(0.6, 1.4, 4) if loose else rng.uniform(-0.02, 0.22, 4)
    x0, y0, x1, y1 = (box + height * margins * [-1, -1, 1, 1]).astype(int).tolist()
    if rng.random() < 0.08:
        x0, x1 = (x0, (x0 + x1) // 2) if rng.random() < 0.5 else ((x0 + x1) // 2, x1)
    if kind < 0.88:
        cv2.rectangle(plane, (x0, y0), (x1, y1), 255, -1)
    else:
        path = np.stack([np.linspace(x0, x1, 8), rng.normal((y0 + y1) / 2, 0.08 * height, 8)], 1)
        cv2.polylines(plane, [path.astype(np.int32)], False, 255, max(1, y1 - y0))


def _block(rng: Rng, assets: Assets, size: int, height: float, loose: bool) -> np.ndarray | None:
    """Lines of text about `height` px high, somewhere in the scene: three planes for ink, plate and region."""
    em = 40 if height < 48 else 120
    count = 1 if rng.random() < 0.6 else int(rng.integers(2, 3 + min(6, int(0.6 * size / height))))
    lines = _lines(rng, assets, em, count, int(np.clip(size / height * rng.uniform(0.5, 1.5 if loose else 2.2), 2, 24)))
    if not lines:
        return None
    tall = max(em // 2, *(line.shape[0] for line in lines))
    pitch, margin = int(tall * rng.uniform(1.08, 1.8)), int(1.7 * tall)
    shape = (pitch * (count - 1) + tall + 2 * margin, max(line.shape[1] for line in lines) + 2 * margin)
    ink, plate, region = np.zeros((3, *shape), np.uint8)
    whole = np.array([margin, margin, shape[1] - margin, shape[0] - margin])
    together = count > 1 and rng.random() < 0.35
    for i, line in enumerate(lines):
        y, (rows, columns) = margin + i * pitch, line.shape
        ink[y : y + rows, margin : margin + columns] = line
        if not together and rng.random() < (0.85 if count > 1 else 0.97):
            _mark(rng, region, np.array([margin, y, margin + columns, y + rows]), tall, loose)
    if together:
        _mark(rng, region, whole, tall, loose)
    if (kind := rng.random()) < (0.62 if loose else 0.35):
        plates.draw_plate(rng, plate, whole, tall)
        if loose and rng.random() < 0.5:  # all of the sign lies in the region
            x, y, columns, rows = cv2.boundingRect(plate)
            _mark(rng, region, np.array([x, y, x + columns, y + rows]) + np.array([-2, -2, 2, 2]), tall, False)
    elif kind > 0.86:
        plates.draw_figure(rng, plate, whole, tall)
    elif kind > 0.76:  # each line on its own ribbon
        end = int(margin * rng.uniform(0.1, 0.9))
        for i in range(count):
            above, below = rng.uniform(0.2, 0.9, 2) * ((pitch - tall) / 2 if count > 1 else tall / 2)
            plate[round(margin + i * pitch - above) : round(margin + i * pitch + tall + below), end:-end] = 255
    scale = height / tall
    stretch = log_uniform(rng, 0.7, 1.3)
    planes = cv2.merge([ink, plate, region])
    if scale < 0.5:  # linear sampling alone would skip thin strokes
        planes, scale = cv2.resize(planes, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2 * scale
    planes = cv2.resize(planes, None, fx=scale * stretch, fy=scale)
    if rng.random() < 0.16:
        planes = text.bend(planes, rng.uniform(0.3, 1.6) * rng.choice([-1, 1]))
    kind = rng.random()
    angle = 0.0 if kind < 0.45 else rng.normal(0, 10) if kind < 0.88 else rng.uniform(-90, 90)
    centre = np.array(planes.shape[1::-1]) / 2
    place = np.vstack([cv2.getRotationMatrix2D((0, 0), angle, 1), [0, 0, 1]])
    if angle:
        place[0, 1] += rng.normal(0, 0.12)
        place[2, :2] = rng.normal(0, 0.12, 2) / max(size, *planes.shape)
    x, y = rng.uniform(0.2, 0.8, 2) * size
    place = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ place @ [[1, 0, -centre[0]], [0, 1, -centre[1]], [0, 0, 1]]
    return cv2.warpPerspective(planes, place, (size, size))


def _photograph(rng: Rng, pair: list[np.ndarray], height: float) -> list[np.ndarray]:
    """The same light, blur, noise and compression on both pictures."""
    if rng.random() < 0.2:  # a screenshot or a poster
        return pair
    shape = pair[0].shape
    if rng.random() < 0.4:
        gain = camera.light(rng, shape)
        pair = [camera.relight(image, gain) for image in pair]
    kind = rng.random()
    if kind < 0.4:
        sigma = log_uniform(rng, 0.4, float(np.clip(height / 10, 0.8, 2.2)))
        pair = [cv2.GaussianBlur(image, (0, 0), sigma) for image in pair]
    elif kind < 0.47:
        kernel = camera.motion_kernel(rng, min(9, height * rng.uniform(0.1, 0.3)))
        pair = [cv2.filter2D(image, -1, kernel) for image in pair]
    if rng.random() < 0.2:
        amount = rng.uniform(0.3, 1.2)
        pair = [camera.sharpen(image, amount) for image in pair]
    if rng.random() < 0.5:
        grain = camera.noise(rng, shape, log_uniform(rng, 0.7, 5))
        pair = [camera.add(image, grain) for image in pair]
    if rng.random() < 0.5:
        quality = int(rng.integers(40, 96))
        pair = [camera.jpeg(image, quality) for image in pair]
    return pair


def _spill(image: np.ndarray, before: np.ndarray, ink: np.ndarray) -> int:
    """How many px an outline or a shadow reaches beyond the letters."""
    distance = cv2.distanceTransform(cv2.compare(ink, 60, cv2.CMP_LT), cv2.DIST_C, 3)
    return int(cv2.minMaxLoc(distance, stroke_mask(image, before))[1])


def _textless(rng: Rng, assets: Assets, size: int) -> Scene:
    """A region that holds no text, as a false alarm or a careless box does."""
    ground = grounds.photo(rng, assets, size) if rng.random() < 0.7 else grounds.background(rng, assets, size)
    [image] = _photograph(rng, [ground], size / 8)
    extent = size * log_uniform(rng, 0.4, 2), size * log_uniform(rng, 0.2, 0.8)
    corners = cv2.boxPoints((rng.uniform(0.35, 0.65, 2) * size, extent, rng.normal(0, 25) * rng.integers(2)))
    region = cv2.fillPoly(np.zeros((size, size), np.uint8), [corners.astype(np.int32)], 255)
    return Scene(image, image, region, np.zeros_like(region))


def scene(rng: Rng, assets: Assets, size: int = 256, heights: tuple[float, float] = (8, 200)) -> Scene:
    """A square scene whose text is between `heights` px high."""
    if rng.random() < TEXTLESS_SHARE:
        return _textless(rng, assets, size)
    image = clean = grounds.background(rng, assets, size)
    region, taken = np.zeros((2, size, size), np.uint8)
    smallest, loose = heights[1], rng.random() < LOOSE_SHARE
    for _ in range(rng.integers(2, 5)):
        height = max(log_uniform(rng, *heights), log_uniform(rng, *heights) * (rng.random() < 0.6))
        planes = _block(rng, assets, size, height, loose)
        if planes is None:
            continue
        ink, plate, marked = cv2.split(planes)
        footprint = cv2.max(cv2.max(grow(ink), plate), marked)
        if cv2.countNonZero(cv2.min(footprint, taken)):
            continue
        taken, smallest = cv2.max(taken, footprint), min(smallest, height)
        ground, on_plate = image, cv2.countNonZero(cv2.min(plate, ink)) > 0.9 * cv2.countNonZero(ink)
        if cv2.countNonZero(plate):
            image, clean = plates.paint(rng, assets, [image, clean], plate, height)
        before = image
        if on_plate and rng.random() < 0.4:  # in the colour around the sign, as if cut out of it
            image = text.over(image, text.flat(image.shape, np.array(cv2.mean(ground, plate)[:3])), ink)
        elif rng.random() < 0.97:  # else a blank sign
            image = lettering.written(rng, assets, image, ink, height, display=0.48, faint=0.06)
        if rng.random() < 0.75 and (spill := min(_spill(image, before, ink) - 1, int(0.3 * height))) > 0:
            marked = grow(marked, int(rng.integers(spill // 2, spill + 1)))
        if cv2.countNonZero(marked) and rng.random() < (0.4 if loose else 0.05):  # an upright box around tilted text
            cv2.rectangle(marked, cv2.boundingRect(marked), 255, -1)
        region[marked > 127] = 255
        if cv2.countNonZero(taken) > 0.35 * size * size:
            break
    if loose and rng.random() < 0.15:  # a window inside a far larger region
        region = grow(region, int(size * rng.uniform(0.1, 0.4)))
    image, clean = _photograph(rng, [image, clean], smallest)
    clean = cv2.copyTo(clean, grow(region), image.copy())
    return Scene(image, clean, region, stroke_mask(image, clean))
