"""`python -m textremoval.train`"""

from functools import cache
from typing import Any

import numpy as np

from common.cli import run
from common.io import images
from common.metrics.fidelity import psnr
from common.models.runtime import Infer
from common.reports.sheets import sheet
from common.training.config import Options
from textremoval import data
from textremoval.api import RECIPES
from textremoval.inference import windows
from textremoval.store import MODELS

VALIDATION_PAIRS = 32


def train(options: Options) -> None:
    recipe = options.resolve(RECIPES, MODELS)
    source = data.source(recipe, options)
    held_out = data.read(options.val, pairs_only=True) if options.val else []

    @cache
    def pairs() -> list[Any]:
        if held_out:
            return [example.load() for example in held_out[:: -(-len(held_out) // VALIDATION_PAIRS)]]
        unseen = data.Scenes(options.assets, recipe.size, recipe.text_heights)
        return [unseen.sample(options.seed + 1, i)[:3] for i in range(min(VALIDATION_PAIRS, recipe.schedule.steps))]

    def validate(infer: Infer) -> tuple[dict[str, float], np.ndarray]:
        scores, tiles = [], []
        for image, clean, mask in (pair for pair in pairs() if pair[2].any()):
            erased, strokes = windows.erase(infer, recipe.network, image, mask)
            scores.append(min(60.0, psnr(erased, clean, mask)))  # one flat, exact result must not decide
            tiles += [images.shrink(tile, 384) for tile in (image, strokes, erased, clean)]
        return {"psnr_in_mask": float(np.mean(scores))}, sheet(tiles[:64], 8)

    from common.training import loop

    print(loop.train(loop.Job(MODELS, recipe, source, validate), options))


if __name__ == "__main__":
    run(train)
