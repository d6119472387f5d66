"""`python -m dewarp.train`"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from common.cli import run
from common.io import images
from common.metrics.geometry import ms_ssim
from common.models.runtime import Infer
from common.reports.sheets import sheet
from common.synth.desk import photographed_page
from common.training.config import Options
from dewarp import data, datasets
from dewarp.api import RECIPES
from dewarp.inference import passes
from dewarp.store import MODELS

VALIDATION_PHOTOS = 30


@dataclass(frozen=True)
class DewarpOptions(Options):
    """Train a dewarper. --data takes Doc3D or UVDoc, whose maps bend the pages. The same command resumes."""

    pages: Path | None = None
    """A folder of flat page images, to use beside the typeset ones."""


def train(options: DewarpOptions) -> None:
    recipe = options.resolve(RECIPES, MODELS)
    held_out = datasets.read(options.val) if options.val else []
    datasets.require_truth(options.val, held_out)
    source = data.source(recipe, options, options.pages)

    @cache
    def pairs() -> list[Any]:
        if held_out:
            chosen = np.random.default_rng(0).permutation(len(held_out))[:VALIDATION_PHOTOS]
            return [[images.shrink(x, 1200) for x in held_out[i].load() if x is not None] for i in chosen]
        count = min(VALIDATION_PHOTOS, recipe.page_pool)
        return [
            photographed_page(np.random.default_rng([options.seed, 1, i]), options.assets, 768) for i in range(count)
        ]

    def validate(infer: Infer) -> tuple[dict[str, float], np.ndarray]:
        scores, tiles = [], []
        for photo, scan in pairs():
            page = passes.flatten(infer, recipe.network, photo)
            scores.append(ms_ssim(page, scan))
            tiles += [images.shrink(photo, 256), images.shrink(page, 256)]
        return {"ms_ssim": float(np.mean(scores))}, sheet(tiles, 10)

    from common.training import loop

    print(loop.train(loop.Job(MODELS, recipe, source, validate), options))


if __name__ == "__main__":
    run(train)
