"""Real pages at many resolutions, harmed by code that the scorer never met: `python -m benchmarks.unseen_damage`.

`python -m quality.evaluate --data OUT` then has the reference OCR read them, and scores the scorer.
"""

import io
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageEnhance, ImageFilter, ImageOps

from common.cli import progress, run
from common.errors import InputError
from common.io import images
from common.synth.assets import Rng, log_uniform, pick
from quality import datasets

Harm = Callable[[Rng, Image.Image, float], Image.Image]  # with a strength in 0..1


def _encoded(page: Image.Image, kind: str, quality: int) -> Image.Image:
    page.save(file := io.BytesIO(), kind, quality=quality)
    return Image.open(file).convert("L")


def _shaken(rng: Rng, page: Image.Image, strength: float) -> Image.Image:
    """The mean along a hand's wandering path."""
    path = np.cumsum(rng.normal(0, strength * page.height / 700, (12, 2)), 0).round().astype(int).tolist()
    return Image.fromarray(np.mean([np.asarray(ImageChops.offset(page, *step)) for step in path], 0).astype(np.uint8))


def _grainy(rng: Rng, page: Image.Image, strength: float) -> Image.Image:
    """Few photons, brightened."""
    photons = 40 * 0.02**strength
    return Image.fromarray(
        (rng.poisson(photons * (np.asarray(page) / 255 + 0.1)) * 200 / photons).clip(0, 255).astype("B")
    )


def _faxed(rng: Rng, page: Image.Image, strength: float) -> Image.Image:
    rows = round(1100 - 850 * strength)
    return ImageEnhance.Contrast(page.resize((rows, rows))).enhance(0.8).convert("1").convert("L").resize(page.size)


def _vignetted(rng: Rng, page: Image.Image, strength: float) -> Image.Image:
    dark = Image.radial_gradient("L").resize(page.size).point(lambda x: min(255, x * (1 + 1.5 * strength)))
    return _encoded(ImageChops.multiply(page, ImageOps.invert(dark)), "JPEG", 40)


_HARMS: dict[str, Harm] = {
    "boxblur": lambda _, page, x: page.filter(ImageFilter.BoxBlur(x * page.height / 260)),
    "median": lambda _, page, x: page.filter(ImageFilter.MedianFilter(1 + 2 * round(0.5 + x * page.height / 700))),
    "webp": lambda _, page, x: _encoded(ImageEnhance.Contrast(page).enhance(0.5 * 0.08**x), "WEBP", 10),
    "shaken": _shaken,
    "grainy": _grainy,
    "faxed": _faxed,
    "vignetted": _vignetted,
}


def main(pages: Path, out: Path, count: int = 120, seed: int = 0) -> None:
    """A third of the pages are only resized.

    Args:
        pages: Clean pages, each with a text file of its name.
    """
    examples = datasets.read(pages)
    for index in progress(range(count), "Damaging", count):
        rng = np.random.default_rng([seed, index])
        if not (example := pick(rng, examples)).text:
            raise InputError(f"{pages}: needs images with text files")
        page = Image.fromarray(images.shrink(images.load_rgb(example.path), round(log_uniform(rng, 500, 1600))))
        name = pick(rng, list(_HARMS)) if index % 3 else "undamaged"
        page = _HARMS[name](rng, page.convert("L"), rng.random()) if index % 3 else page
        images.save(out / f"{index:04d}_{name}.png", np.asarray(page))
        shutil.copyfile(example.text, out / f"{index:04d}.txt")


if __name__ == "__main__":
    run(main)
