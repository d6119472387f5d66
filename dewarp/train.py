"""`python -m dewarp.train`"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from common import images, warp
from common.cli import console, run
from common.errors import InputError
from common.files import find
from common.metrics.geometry import ms_ssim
from common.sheets import sheet
from common.synth.desk import photographed_page
from common.training.config import Options
from dewarp import datasets, extract, passes
from dewarp.config import RECIPES
from dewarp.data import Photos

VALIDATION_PHOTOS = 30


@dataclass(frozen=True)
class DewarpOptions(Options):
    """Train a dewarper. --data takes Doc3D or UVDoc, whose maps bend the pages. The same command resumes."""

    pages: Path | None = None
    """A folder of flat page images, to use beside the typeset ones."""


def _sharp_pages(folder: Path) -> tuple[Path, ...]:
    paths = find(folder, images.SUFFIXES)
    sharp = tuple(path for path in paths if extract.sharpness(images.load_rgb(path)) >= extract.SHARP)
    console.print(f"{folder}: {len(sharp)} pages; {len(paths) - len(sharp)} left out as blurred")
    if not sharp:
        raise InputError(f"{folder}: holds no sharp page")
    return sharp


def train(options: DewarpOptions) -> None:
    recipe = options.choose(RECIPES)
    maps = tuple(datasets.read(options.data)) if options.data else ()
    if maps and not maps[0].map:
        raise InputError(f"{options.data}: has no backward maps, as Doc3D and UVDoc do; for flat pages use --pages")
    held_out = datasets.read(options.val) if options.val else []
    datasets.require_truth(options.val, held_out)
    own = _sharp_pages(options.pages) if options.pages else ()
    source = Photos(recipe.network, options.assets, recipe.page_pool, own, maps, options.real_share)

    @cache
    def pairs() -> list[Any]:
        if held_out:
            chosen = np.random.default_rng(0).permutation(len(held_out))[:VALIDATION_PHOTOS]
            return [[images.shrink(x, 1200) for x in held_out[i].load() if x is not None] for i in chosen]
        count = min(VALIDATION_PHOTOS, recipe.page_pool)
        return [
            photographed_page(np.random.default_rng([options.seed, 1, i]), options.assets, 768) for i in range(count)
        ]

    def validate(network: Any) -> tuple[dict[str, float], np.ndarray]:
        scores, tiles = [], []
        for photo, scan in pairs():
            found = passes.find_map(network.run, recipe.network, photo)
            page = warp.remap(photo, *found) if found else photo
            scores.append(ms_ssim(page, scan))
            tiles += [images.shrink(photo, 256), images.shrink(page, 256)]
        return {"ms_ssim": float(np.mean(scores))}, sheet(tiles, 10)

    from common.training import loop
    from dewarp.losses import DewarpObjective

    job = loop.Job("dewarp", recipe.schedule, recipe.network, lambda: DewarpObjective(recipe), source, validate)
    print(loop.train(job, options))


if __name__ == "__main__":
    run(train)
