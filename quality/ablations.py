"""Table 1."""

from pathlib import Path
from typing import Any

import numpy as np

from common import ablation, images
from common.ablation import Study, Variant
from common.metrics.agreement import agreement
from common.sheets import sheet
from quality import crops
from quality.config import RECIPES
from quality.datasets import Example
from quality.train import QualityOptions, generated

_VARIANTS = [
    Variant("ViT", "vit"),
    Variant("+ weighting", "weighting"),
    Variant("+ transposed attention", "transposed"),
    Variant("+ both", "both"),
]


def show(study: Study, examples: list[Example], source: str, out: Path | None, **backbones: str | None) -> None:
    def measure(network: Any) -> tuple[dict[str, float], list[np.ndarray]]:
        found = [crops.assess(network.run, network.config, images.load_rgb(e.path)).ocr_accuracy for e in examples]
        scores = agreement(found, [example.accuracy or 0.0 for example in examples])
        tiles = [
            sheet([images.shrink(images.load_rgb(example.path), 240)], 1, [f"{value:.2f} | {example.accuracy:.2f}"])
            for example, value in zip(examples[:6], found, strict=False)
        ]
        return {name: scores[name] for name in ("SROCC", "PLCC", "MAE")}, tiles

    data = study.train_data
    if study.train and not data:  # one set for all the variants
        assets: dict[str, Any] = {"fonts": study.fonts, "photos": study.photos, "words": study.words}
        options = QualityOptions(out=study.runs / f"quality-{study.size}", steps=study.train, **assets)
        data = generated(options, RECIPES[study.recipe(_VARIANTS[-1])])
    title = f"Table 1: the document stream's parts. Data: {source}, {len(examples)} pages. FLOPs are for one crop."
    ablation.show(
        "quality", title, study, _VARIANTS, measure, lambda c: [(1, c.crop, c.crop, 3)], out, data=data, **backbones
    )
