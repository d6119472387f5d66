"""Damage to a page, at strengths that run from harmless to fatal for text of a given size."""

from collections.abc import Callable

import cv2
import numpy as np

from common.io import images
from common.synth import camera, text
from common.synth.assets import Rng, log_uniform, pick

# Each takes the generator, the page, the text's size in px, and a strength in 0..1.
Harm = Callable[[Rng, np.ndarray, float, float], np.ndarray]


def _scaled(image: np.ndarray, gain: float, offset: float = 0.0) -> np.ndarray:
    return cv2.addWeighted(image, gain, image, 0, offset)


def _field(rng: Rng, shape: tuple[int, ...], knots: int = 3) -> np.ndarray:
    """A smooth field of about unit spread."""
    values = rng.standard_normal(rng.integers(2, knots + 1, 2), np.float32)
    return cv2.resize(values, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def _part(rng: Rng, shape: tuple[int, ...]) -> np.ndarray:
    field = _field(rng, shape)
    return cv2.convertScaleAbs(np.clip((field - field.mean()) * log_uniform(rng, 1, 8) + 0.5, 0, 1), alpha=255)


def _grain(rng: Rng, image: np.ndarray, sigma: float) -> np.ndarray:
    return camera.add(image, camera.noise(rng, image.shape, sigma))


def _defocus(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    sigma = max(0.3, em * 0.19 * strength * (1 if rng.random() < 0.85 else 3))
    if rng.random() < 0.7 or sigma < 1:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    disc = text.disc(round(1.5 * sigma))
    return cv2.filter2D(image, -1, disc / np.float32(disc.sum()))


def _motion(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    return cv2.filter2D(image, -1, camera.motion_kernel(rng, em * 0.8 * strength))


def _coarse(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    scale = min(1.0, (11 - 8 * strength) / em)
    small = images.resized(image, tuple(max(2, int(length * scale)) for length in image.shape[:2]))
    return cv2.resize(
        small, image.shape[1::-1], interpolation=pick(rng, (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST))
    )


def _dark(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    return _grain(rng, _scaled(image, 0.75 * 0.025**strength), rng.uniform(0, 4))


def _bright(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    softened = cv2.GaussianBlur(image, (0, 0), em * rng.uniform(0.02, 0.05))
    return _scaled(softened, 1 + 1.2 * strength * rng.random(), 170 * strength)


def _glare(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    spot = cv2.convertScaleAbs(_part(rng, image.shape), alpha=0.5 + 0.8 * strength)
    return text.over(_scaled(image, rng.uniform(0.7, 0.95)), np.full_like(image, 255), spot)


def _shadow(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    return text.over(image, _dark(rng, image, em, strength), _part(rng, image.shape))


def _faint(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    gain = 0.6 * 0.035**strength
    return _grain(rng, _scaled(image, gain, (1 - gain) * rng.uniform(120, 250)), rng.uniform(0, 4))


def _saturated(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    return cv2.transform(image, np.diag(1 - strength * rng.permutation([0, rng.random(), rng.uniform(0.5, 1)])))


def _aged(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    behind = cv2.GaussianBlur(text.shift(255 - image[:, ::-1, 1], 0, em * rng.random()), (0, 0), 0.5 + em / 25)
    stains = (
        1
        - 0.12 * strength * np.abs(_field(rng, image.shape, 9))
        - behind * np.float32(strength * rng.uniform(0, 0.0015))
    )
    paper = cv2.merge([stains * (1 - strength * share) for share in (0.08, 0.2, 0.42)])
    return _grain(rng, camera.relight(_scaled(image, 1 - 0.3 * strength, 75 * strength), paper), 5 * strength)


def _noisy(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    kind, sigma = rng.random(), (8 + 130 * strength**1.5) * (em / 20) ** 0.5
    grain = camera.noise(rng, image.shape[:2], 1.0)
    if kind < 0.2:  # salt and pepper
        return camera.add(image, cv2.merge([np.trunc(grain / (3 - 2.1 * strength)) * 255] * 3))
    if kind < 0.6:
        grain = cv2.GaussianBlur(grain, (0, 0), 0.9) * 2 if kind < 0.35 else grain
        return camera.add(image, cv2.merge([grain * sigma] * 3))
    return _grain(rng, image, 1.4 * sigma)


def _compressed(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    return camera.jpeg(image, round(40 * 0.03**strength))


def _binarised(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    """A threshold that drifts, so that strokes break up in one place and run into blots in another."""
    grey = cv2.GaussianBlur(
        cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0, 0), em * rng.uniform(0.015, 0.03 + 0.09 * strength)
    )
    low, high = float(grey.min()), float(grey.max())
    rough = cv2.GaussianBlur(camera.noise(rng, grey.shape, log_uniform(rng, 0.02, 0.3)), (0, 0), 1.2)
    level = 0.58 + strength * (rng.uniform(-0.35, 0.5) + 0.25 * _field(rng, grey.shape)) + rough
    return images.to_rgb(np.where(grey > low + (high - low) * level, 255, 0).astype(np.uint8))


def _blotted(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    """A threshold too high for dark paper: letters stay sharp, but blots grow along the lines and then join."""
    grey = cv2.normalize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None, 0, 1, cv2.NORM_MINMAX, cv2.CV_32F)
    inkiness = cv2.GaussianBlur(1 - grey, (0, 0), em * rng.uniform(0.3, 0.8), sigmaY=em * rng.uniform(0.15, 0.3))
    spots = _field(rng, grey.shape, max(3, int(max(grey.shape) / em)))
    darkness = (
        inkiness / (inkiness.std() + 1e-3) + rng.uniform(0.2, 0.9) * spots + rng.uniform(0, 3) * _field(rng, grey.shape)
    )
    clear = (grey > 0.55) & (darkness < np.quantile(darkness[::4, ::4], 1 - min(0.97, strength**1.3)))
    return images.to_rgb(clear * np.uint8(255))


def _worn(rng: Rng, image: np.ndarray, em: float, strength: float) -> np.ndarray:
    """A till's print: the head's dead dots leave pale streaks, and the ink fades in patches."""
    rows, columns = image.shape[:2]
    streaks = rng.random((1, int(columns / em * rng.uniform(3, 9)) + 1), np.float32) < 0.35 * strength
    patches = np.clip(
        strength * (0.6 + 0.5 * _field(rng, image.shape, 8)) + camera.noise(rng, (rows, columns), 0.15), 0, 1
    )
    lost = np.maximum(cv2.resize(streaks.astype(np.float32), (columns, rows)), patches)
    paper = text.flat((rows, columns), np.median(image[::7, ::7], (0, 1)))
    return text.over(image, paper, cv2.convertScaleAbs(lost, alpha=255))


# In the order in which they happen: the harm, how often it is drawn, and its reason once it is this strong.
HARMS: dict[str, tuple[Harm, int, str, float]] = {
    "wear": (_worn, 2, "faint", 0.5),
    "aged": (_aged, 2, "", 1),
    "saturation": (_saturated, 1, "", 1),
    "defocus": (_defocus, 5, "blurry", 0.35),
    "motion": (_motion, 3, "blurry", 0.3),
    "low_resolution": (_coarse, 2, "blurry", 0.45),
    "overexposure": (_bright, 2, "glare", 0.55),
    "glare": (_glare, 3, "glare", 0.3),
    "shadow": (_shadow, 1, "dark", 0.45),
    "darkness": (_dark, 2, "dark", 0.22),
    "contrast": (_faint, 2, "faint", 0.3),
    "noise": (_noisy, 3, "noisy", 0.25),
    "jpeg": (_compressed, 2, "noisy", 0.7),
    "binarisation": (_binarised, 4, "broken", 0.45),
    "blots": (_blotted, 4, "broken", 0.1),
}
SMALL = 7  # px to the em


def damage(rng: Rng, image: np.ndarray, em: float) -> tuple[np.ndarray, list[str], list[str]]:
    """The page with none to three harms, some on a part of it only; their names; and the reasons to give for them."""
    odds = np.array([harm[1] for harm in HARMS.values()], float)
    drawn = rng.choice(list(HARMS), pick(rng, (0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 3)), replace=False, p=odds / odds.sum())
    names, reasons = [name for name in HARMS if name in drawn], {"small"} if em < SMALL else set()
    for name in names:
        harm, _, reason, enough = HARMS[name]
        strength = rng.random() ** 0.8 * (0.95, 0.72, 0.58)[len(names) - 1]
        harmed = harm(rng, image, em, strength)
        image = text.over(image, harmed, _part(rng, image.shape)) if rng.random() < 0.12 else harmed
        reasons |= {reason} if strength > enough else set()
    return image, names, sorted(reasons)


def capture(rng: Rng, image: np.ndarray) -> np.ndarray:
    """What even a good scan or photo does to a page: a slight tilt, softness, grey paper, grain, or two levels."""
    kind = rng.random()
    if kind < 0.2:
        return image
    turn = cv2.getRotationMatrix2D((image.shape[1] / 2, image.shape[0] / 2), rng.normal(0, 300 / max(image.shape)), 1)
    image = cv2.warpAffine(image, turn, image.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if kind < 0.35:
        grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None, fx=1.4, fy=1.4, interpolation=cv2.INTER_CUBIC)
        return images.to_rgb(images.resized(cv2.threshold(grey, 0, 255, cv2.THRESH_OTSU)[1], image.shape))
    image = _scaled(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.8)), rng.uniform(0.7, 0.95), rng.uniform(0, 25))
    return camera.jpeg(_grain(rng, image, rng.uniform(0, 3)), int(rng.integers(70, 96)))
