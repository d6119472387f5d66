"""A bent page in its surroundings: background, facing page, fingers, shadows and coloured light."""

import cv2
import numpy as np

from common import warp
from common.io import images
from common.synth import bending, camera, pages, text
from common.synth.assets import Assets, Rng, log_uniform


def _wrinkles(rng: Rng, shape: tuple[int, ...], cells: int) -> np.ndarray:
    """The shading of crumpled cloth."""
    relief = bending.relief(rng, 128, cells)
    if rng.random() < 0.5:  # in long, soft folds
        relief = cv2.GaussianBlur(relief + 8 * bending.ridges(rng, 128, cells), (0, 0), rng.uniform(0.6, 2))
    slope = (relief[1:, 1:] - relief[:-1, :-1]) * (rng.choice([-256, 256]) * log_uniform(rng, 0.004, 0.04))
    return cv2.resize(np.clip(1 + slope, 0.5, 1.1).astype(np.float32), (shape[1], shape[0]))


def _background(rng: Rng, assets: Assets, side: int, paper: np.ndarray) -> np.ndarray:
    shape, kind = (side, side, 3), rng.random()
    if kind < 0.22:
        return text.photo_crop(rng, assets, shape, log_uniform(rng, 0.5, 3))
    if kind < 0.58:  # cloth, or more paper, of nearly the page's colour
        cloth = text.gradient(rng, shape, paper * (1.05 - log_uniform(rng, 0.03, 0.35)) + rng.normal(0, 4, 3), 8)
        return camera.relight(cloth, cv2.merge([_wrinkles(rng, shape, int(rng.integers(3, 14)))] * 3))
    wood = np.array([1, 0.65, 0.35]) * rng.uniform(60, 220)
    desk = text.gradient(rng, shape, wood if rng.random() < 0.35 else text.colour(rng), 12)
    if rng.random() < 0.15:  # a mat of one colour
        return text.flat(shape, desk[0, 0])
    share = rng.uniform(0, 0.4)
    desk = cv2.addWeighted(desk, 1 - share, text.photo_crop(rng, assets, shape, 0.5), share, 0)
    for _ in range(rng.integers(1, 7) if rng.random() < 0.5 else 0):  # joints, cables and the desk's edge
        ends = rng.integers(-side, 2 * side, (2, 2)).tolist()
        cv2.line(desk, *ends, text.colour(rng).tolist(), int(log_uniform(rng, 1, 3 if rng.random() < 0.8 else 30)))
    return desk


def _light(rng: Rng, side: int) -> np.ndarray:
    """A gain for each pixel and channel: the colour of the lamps, and shadows cast across page and desk alike."""
    if rng.random() < 0.12:  # even light too, or that alone would mark a scan
        return np.ones((side, side, 3), np.float32)
    tint = 0.07 if rng.random() < 0.7 else 0.5
    knots = np.exp(
        tint * (rng.standard_normal(3) + 0.5 * rng.standard_normal((2, 2, 3))) + rng.normal(0, 0.12, (2, 2, 1))
    )
    gain = cv2.resize((knots / knots.max()).astype(np.float32), (side // 2,) * 2)
    if rng.random() < 0.45:
        field = cv2.resize(
            rng.standard_normal(rng.integers(2, 7, 2), np.float32), (side // 2,) * 2, interpolation=cv2.INTER_CUBIC
        )
        if rng.random() < 0.35:  # of a straight edge, such as a window's
            field = np.abs(
                (warp.identity(side // 2, side // 2, (2, 2)) - 2 * rng.random(2, np.float32))
                @ rng.standard_normal(2, np.float32)
            )
            field = (field - rng.uniform(0.1, 0.9)) * (4 if rng.random() < 0.5 else -4)
        shadow, depth = np.clip(field * log_uniform(rng, 1, 25) + 0.5, 0, 1), rng.uniform(0.15, 0.75)
        gain *= cv2.merge([1 - shadow * (depth * share) for share in (1.0, rng.uniform(0.88, 1), rng.uniform(0.75, 1))])
    return cv2.resize(gain, (side, side))


def lookup(pixels: np.ndarray, places: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """A picture's values at places that span it from 0 to 1."""
    scale = np.array([[pixels.shape[1], 0, -0.5], [0, pixels.shape[0], -0.5]])
    return cv2.remap(pixels, cv2.transform(places, scale), None, cv2.INTER_LINEAR, borderMode=border)


def photograph(rng: Rng, assets: Assets, page: np.ndarray, shape: bending.Shape, places: np.ndarray) -> np.ndarray:
    """`places` is the forward map: for each pixel of a square photo, where it is on the page, which spans 0..1."""
    side = len(places)
    sheet = cv2.cvtColor(camera.relight(page, cv2.resize(shape.shade, page.shape[1::-1])), cv2.COLOR_RGB2RGBA)
    paper = np.median(page[:: len(page) // 6, 2], 0) * cv2.mean(shape.shade)[:3]
    if shape.spine and rng.random() < 0.8:
        facing = cv2.multiply(sheet[::-1, ::-1], (*[rng.uniform(0.75, 1)] * 3, 1))
        sheet = np.hstack([sheet, facing][:: shape.spine])
        places = cv2.transform(places, np.array([[0.5, 0, 0.5 * (shape.spine < 0)], [0, 1, 0]]))
    sheet = lookup(sheet, places)  # premultiplied, since it is 0 beyond the page
    cover = cv2.extractChannel(sheet, 3)
    dx, dy = rng.normal(0, side / 100, 2)
    shadow = cv2.blur(text.shift(cover, dx, dy), (int(rng.integers(2, side // 24 + 3)),) * 2)
    clear = cv2.multiply(255 - cover, cv2.addWeighted(shadow, -rng.uniform(0, 0.55), shadow, 0, 255), scale=1 / 255)
    ground = cv2.multiply(_background(rng, assets, side, paper), cv2.merge([clear] * 3), scale=1 / 255)
    photo = cv2.add(ground, cv2.cvtColor(sheet, cv2.COLOR_RGBA2RGB))
    if rng.random() < 0.12 and len(edge := np.argwhere((cover > 40) & (cover < 215))):  # a finger on the edge
        tip = edge[rng.integers(len(edge))][::-1]
        outwards = (tip - side / 2) + rng.normal(0, side / 6, 2)
        skin = np.array([1, 0.75, 0.62]) * rng.uniform(90, 240)
        ends = ((tip + share * outwards).astype(int).tolist() for share in (-0.1, 1))
        cv2.line(photo, *ends, skin.tolist(), int(side * rng.uniform(0.04, 0.09)) + 1, cv2.LINE_AA)
    gain = _light(rng, side)
    exposure = rng.uniform(170, 285) / max(float((photo[::8, ::8] * gain[::8, ::8]).max()), 60)
    photo = cv2.multiply(photo, gain, scale=exposure, dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        photo = images.resized(images.resized(photo, (int(side * rng.uniform(0.6, 0.95)),) * 2), photo.shape)
    return camera.add(photo, camera.noise(rng, photo.shape, rng.uniform(0.3, 2.5))) if rng.random() < 0.5 else photo


def thresholded(rng: Rng, image: np.ndarray) -> np.ndarray:
    """A square picture in black and white, often with the black patches or borders that a bad threshold leaves."""
    side, grey = len(image), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    black, white = np.percentile(grey[::4, ::4], 85) * rng.uniform((0, 0.7), (0.5, 1)) + (0, 1)
    patches, ragged = (
        cv2.resize(rng.standard_normal((knots, knots), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
        for knots in (int(rng.integers(2, 7)), side // 2)
    )
    outwards = np.abs(warp.identity(side, side, (1, 1)) - rng.uniform(0.42, 0.58, 2)).max(-1) / rng.uniform(0.38, 0.6)
    dark = patches - rng.uniform(0.3, 2.5) if rng.random() < 0.6 else 40 * (outwards - 1) + patches * rng.random()
    clear = np.clip(0.5 - 2 * dark + ragged * rng.uniform(0, 0.5), 0, 1)
    shown = 255 * clear * np.clip((grey - black) / (white - black), 0, 1)
    return cv2.cvtColor(shown.astype(np.uint8), cv2.COLOR_GRAY2RGB)


def whole_page(rng: Rng, assets: Assets, page: np.ndarray, side: int) -> np.ndarray:
    """A square photo in which the page lies wholly in the frame."""
    shape = bending.bent(rng, page.shape[1] / page.shape[0], square=True)
    places = warp.to_page(shape.grid, warp.identity(128, 128, (1, 1))) / (bending.NODES - 1)
    return photograph(rng, assets, page, shape, warp.enlarge(places, (side, side)))


def photographed_page(rng: Rng, assets: Assets, side: int) -> tuple[np.ndarray, np.ndarray]:
    """A photo of a typeset page, and the flat page."""
    page = pages.typeset(rng, assets, side * 4 // 5).image
    return whole_page(rng, assets, page, side), page
