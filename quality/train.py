"""`python -m quality.train`"""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from common.cli import run
from common.errors import InputError
from common.io import images
from common.metrics.agreement import agreement
from common.models.runtime import Infer
from common.reports.sheets import sheet
from common.training.config import Options
from quality import backbones, data, datasets
from quality.api import RECIPES
from quality.inference.assessment import assess
from quality.store import MODELS

VALIDATION_PAGES = 500


@dataclass(frozen=True)
class QualityOptions(Options):
    """Train a quality scorer. Without --data, a set is labelled first. The same command resumes an interrupted run."""

    vit: str | None = None
    """An ImageNet ViT to start from: a folder, or a name such as timm/vit_small_patch16_224.augreg_in21k_ft_in1k."""
    resnet: str | None = None
    """An ImageNet ResNet to start from: a folder, or a name such as timm/resnet18.a1_in1k."""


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
    recipe = options.resolve(RECIPES, MODELS)
    config = backbones.fitted(recipe.network, options.vit, options.resnet)
    recipe = replace(recipe, network=config)
    examples = data.labelled(options.data or data.generated(options, recipe))
    examples, held_out = (examples, data.labelled(options.val)) if options.val else split(examples)
    held_out = [example for example in held_out if example.accuracy is not None][:VALIDATION_PAGES]

    def validate(infer: Infer) -> tuple[dict[str, float], np.ndarray]:
        found = np.array([assess(infer, config, images.load_rgb(e.path)).ocr_accuracy for e in held_out])
        truth = np.array([example.accuracy for example in held_out])
        worst = np.argsort(-np.abs(found - truth))[:36]
        tiles = [images.shrink(images.load_rgb(held_out[i].path), 288) for i in worst]
        scores = agreement(found, truth)
        return {"closeness": 1 - scores.pop("MAE"), **scores}, sheet(
            tiles, 6, [f"{found[i]:.2f} | {truth[i]:.2f}" for i in worst]
        )

    from common.training import loop

    def initialize(network: Any) -> None:
        backbones.load(network, options.vit, options.resnet)
        if options.init:
            MODELS.load_weights(network, options.init)

    print(loop.train(loop.Job(MODELS, recipe, data.source(recipe, options, examples), validate, initialize), options))


if __name__ == "__main__":
    run(train)
