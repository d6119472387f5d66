"""`python -m quality.train`"""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from common import images
from common.cli import run
from common.errors import InputError, UsageError
from common.metrics.agreement import agreement
from common.sheets import sheet
from common.training.config import Options
from quality import backbones, crops, datasets, label
from quality.config import RECIPES, Recipe
from quality.data import Crops

VALIDATION_PAGES = 500


@dataclass(frozen=True)
class QualityOptions(Options):
    """Train a quality scorer. Without --data, a set is labelled first. The same command resumes an interrupted run."""

    vit: str | None = None
    """An ImageNet ViT to start from: a folder, or a name such as timm/vit_small_patch16_224.augreg_in21k_ft_in1k."""
    resnet: str | None = None
    """An ImageNet ResNet to start from: a folder, or a name such as timm/resnet18.a1_in1k."""


def _labelled(folder: Path) -> list[datasets.Example]:
    examples = datasets.read(folder)
    if examples[0].text:
        raise InputError(f"{folder}: has texts but no scores; label it with python -m quality.label --pages")
    return examples


def generated(options: Options, recipe: Recipe) -> Path:
    if options.coordinator:
        raise UsageError("a run across machines needs --data; make a set with python -m quality.label")
    folder = options.folder("quality") / "labelled"
    count = min(12_000, (options.steps or recipe.schedule.steps) * (options.batch or recipe.schedule.batch) // 4 + 2)
    if options.minutes:
        count = min(count, round(600 * options.minutes) + 2)
    side = max(128, recipe.network.crop)
    size = 2 * side + 32, side + 32
    label.fill(
        label.Settings(
            folder, count, size, seed=options.seed, fonts=options.fonts, photos=options.photos, words=options.words
        )
    )
    return folder


def split(examples: list[datasets.Example]) -> tuple[list[datasets.Example], list[datasets.Example]]:
    """Hold out a twentieth of the documents, with all their pages."""
    documents = sorted(
        {e.document for e in examples if e.accuracy is not None}, key=lambda name: zlib.crc32(name.encode())
    )
    if len(documents) < 2:
        raise InputError(
            f"{examples[0].path.parent}: has fewer than two documents, so none can be held out; give --val"
        )
    held = set(documents[: max(1, len(documents) // 20)])
    return [e for e in examples if e.document not in held], [e for e in examples if e.document in held]


def train(options: QualityOptions) -> None:
    recipe = options.choose(RECIPES)
    config = backbones.fitted(recipe.network, options.vit, options.resnet)
    recipe = replace(recipe, network=config)
    examples = _labelled(options.data or generated(options, recipe))
    examples, held_out = (examples, _labelled(options.val)) if options.val else split(examples)
    held_out = [example for example in held_out if example.accuracy is not None][:VALIDATION_PAGES]

    def validate(network: Any) -> tuple[dict[str, float], np.ndarray]:
        found = np.array([crops.assess(network.run, config, images.load_rgb(e.path)).ocr_accuracy for e in held_out])
        truth = np.array([example.accuracy for example in held_out])
        worst = np.argsort(-np.abs(found - truth))[:36]
        tiles = [images.shrink(images.load_rgb(held_out[i].path), 288) for i in worst]
        scores = agreement(found, truth)
        return {"closeness": 1 - scores.pop("MAE"), **scores}, sheet(
            tiles, 6, [f"{found[i]:.2f} | {truth[i]:.2f}" for i in worst]
        )

    from common.training import loop
    from quality.losses import QualityObjective

    def build() -> QualityObjective:
        objective = QualityObjective(recipe)
        backbones.load(objective.network, options.vit, options.resnet)
        return objective

    source = Crops(tuple(examples), config.crop, recipe.crops, options.assets, 0.15 * bool(recipe.area_weight))
    print(loop.train(loop.Job("quality", recipe.schedule, config, build, source, validate), options))


if __name__ == "__main__":
    run(train)
