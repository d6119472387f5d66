"""`python -m textremoval.train`"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from common import images, store
from common.cli import run
from common.metrics.fidelity import psnr
from common.sheets import sheet
from common.training import record
from common.training.config import Options
from textremoval import data
from textremoval.config import RECIPES, NetworkConfig, Recipe
from textremoval.inference import windows

VALIDATION_PAIRS = 32


def shaped(recipe: Recipe, options: Options) -> Recipe:
    """`compact` has the shape of the run that it resumes, or else of the model that it starts from."""
    network = recipe.network
    if (checkpoint := options.folder("textremoval") / record.CHECKPOINT).exists():
        network = store.configured(NetworkConfig, record.load_checkpoint(checkpoint)[0].settings["network"])
    elif options.init:
        network = store.read_config("textremoval", store.resolve("textremoval", options.init))
    return replace(recipe, network=network) if recipe.network.fill and network.fill else recipe


def train(options: Options) -> None:
    recipe = shaped(options.choose(RECIPES), options)
    examples = tuple(data.read(options.data, pairs_only=True)) if options.data else ()
    held_out = data.read(options.val, pairs_only=True) if options.val else []
    source = data.Scenes(options.assets, recipe.size, recipe.text_heights, examples, options.real_share, recipe.rows)

    @cache
    def pairs() -> list[Any]:
        if held_out:
            return [example.load() for example in held_out[:: -(-len(held_out) // VALIDATION_PAIRS)]]
        unseen = data.Scenes(options.assets, recipe.size, recipe.text_heights)
        return [unseen.sample(options.seed + 1, i)[:3] for i in range(min(VALIDATION_PAIRS, recipe.schedule.steps))]

    def validate(network: Any) -> tuple[dict[str, float], np.ndarray]:
        scores, tiles = [], []
        for image, clean, mask in (pair for pair in pairs() if pair[2].any()):
            erased, strokes = windows.erase(network.run, recipe.network, image, mask)
            scores.append(min(60.0, psnr(erased, clean, mask)))  # one flat, exact result must not decide
            tiles += [images.shrink(tile, 384) for tile in (image, strokes, erased, clean)]
        return {"psnr_in_mask": float(np.mean(scores))}, sheet(tiles[:64], 8)

    from common.training import loop
    from textremoval.losses import TextRemovalObjective

    job = loop.Job(
        "textremoval", recipe.schedule, recipe.network, lambda: TextRemovalObjective(recipe), source, validate
    )
    print(loop.train(job, options))


if __name__ == "__main__":
    run(train)
