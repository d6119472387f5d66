"""Pairs for `textremoval.evaluate`, from whole photos: `python -m benchmarks.posters --photos DIR --out PAIRS`.

Chromium letters each photo with one to three lines: large and small, tilted and curved, on signs, in twelve scripts.
"""

import html
from pathlib import Path

import cv2
import numpy as np

from benchmarks import browser
from common.cli import progress, run
from common.io import images
from common.synth import strings, text
from common.synth.assets import Assets, Rng, log_uniform, pick

BANDS = 3  # of a photo's height; each holds a line at most
_PIXELS_A_PAGE = 12_000_000


def _words(rng: Rng, assets: Assets, length: int) -> str:
    kind = rng.random()
    if kind < 0.25:
        return strings.foreign(rng, pick(rng, strings.ALPHABETS), length)
    return strings.chinese(rng, length // 2 + 1) if kind < 0.35 else strings.phrase(rng, assets, length)[:length]


def _line(rng: Rng, assets: Assets, ground: np.ndarray, band: int) -> str:
    rows, columns = ground.shape[:2]
    size = log_uniform(rng, max(14, rows / 120), rows / 5)
    words = _words(rng, assets, int(np.clip(columns / size * rng.uniform(0.3, 1), 3, 20)))
    x, y, length = columns * rng.uniform(0.4, 0.6), rows * (band + 0.5) / BANDS, 0.65 * size * len(words)
    room = min(0.4, (rows / BANDS - 1.5 * size) / length)  # the slope that keeps the line in its band
    behind = ground[int(y - size / 2) : int(y + size / 2), max(0, int(x - length / 2)) : int(x + length / 2)]
    colour, markup, kind, plate = behind.mean((0, 1)), html.escape(words), rng.random(), ""
    if kind < 0.15 and words.isascii():  # an arch, letter by letter
        markup = "".join(
            f'<span style="display: inline-block; white-space: pre; rotate: {3 * room * t}rad;'
            f'translate: 0 {room * length * (t * t - 1 / 4) * 0.75}px">{html.escape(letter)}</span>'
            for letter, t in zip(words, np.linspace(-0.5, 0.5, len(words)), strict=True)
        )
    elif kind > 0.65:
        colour = text.colour(rng)
        plate = (
            f"background: {browser.rgb(colour)}; padding: 0 {size * rng.uniform(0.2, 0.8)}px;"
            f"border: {size * pick(rng, (0, 0, 0.06))}px solid {browser.rgb(text.colour(rng))};"
            f"border-radius: {size * pick(rng, (0, 0.2, 1))}px"
        )
    style = pick(rng, list(browser.STYLES)[:-1]) if rng.random() < 0.5 else "plain"
    tilt = room * rng.uniform(-0.8, 0.8) * (kind > 0.15 and rng.random() < 0.4)
    place = f"position: absolute; left: {x}px; top: {y}px; translate: -50% -50%; rotate: {tilt}rad"
    span = browser.lettering(rng, markup, assets.font(rng, words), size, colour, style)
    return f'<div style="{place}; {plate}">{span}</div>'


def _boxes(image: np.ndarray, clean: np.ndarray) -> list[np.ndarray]:
    """The tightest rectangle around what the browser drew in each band."""
    points = np.argwhere(cv2.absdiff(image, clean).max(2) > 8)[:, ::-1].astype(np.float32)
    bands = (points[points[:, 1] * BANDS // len(image) == band] for band in range(BANDS))
    return [cv2.boxPoints(cv2.minAreaRect(drawn)) for drawn in bands if len(drawn) > 40]


def main(assets: Assets, out: Path, count: int = 200, width: int = 960, seed: int = 0) -> None:
    """Write `count` pairs, `width` px wide at 3:2, in SCUT-EnsText's layout."""
    rng, shape = np.random.default_rng(seed), (width * 2 // 3, width, 3)
    each = max(1, _PIXELS_A_PAGE // (shape[0] * shape[1]))
    for first in progress(range(0, count, each), "Drawing"):
        grounds = [text.photo_crop(rng, assets, shape, 0) for _ in range(min(each, count - first))]
        lines = [
            "".join(_line(rng, assets, ground, band) for band in rng.permutation(BANDS)[: rng.integers(1, BANDS + 1)])
            for ground in grounds
        ]
        hidden = [f"<style>span {{visibility: hidden}}</style>{markup}" for markup in lines]
        pairs = zip(browser.screenshots(grounds, lines), browser.screenshots(grounds, hidden), strict=True)
        for index, (image, clean) in enumerate(pairs, first):
            images.save(out / f"all_images/{index}.jpg", image)
            images.save(out / f"all_labels/{index}.jpg", clean)
            rows = (",".join(f"{value:.0f}" for value in box.ravel()) + "\n" for box in _boxes(image, clean))
            (out / "all_gts").mkdir(exist_ok=True)
            (out / f"all_gts/{index}.txt").write_text("".join(rows))


if __name__ == "__main__":
    run(main)
