"""Table 1."""

from pathlib import Path
from typing import Any

import numpy as np

from common.io import images
from common.metrics.agreement import agreement
from common.reports import ablation
from common.reports.ablation import Study, Variant
from common.reports.sheets import sheet
from quality.api import RECIPES
from quality.data import generated
from quality.datasets import Example
from quality.inference.assessment import assess
from quality.store import MODELS
from quality.train import QualityOptions, train

_PAPER = ablation.Paper(MODELS, RECIPES, train)
_VARIANTS = [
    Variant("ViT", "vit"),
    Variant("+ weighting", "weighting"),
    Variant("+ transposed attention", "transposed"),
    Variant("+ both", "both"),
]


def show(study: Study, examples: list[Example], source: str, out: Path | None, **backbones: str | None) -> None:
    def measure(graph: Any) -> tuple[ablation.Columns, list[np.ndarray]]:
        found = [assess(graph, graph.config, images.load_rgb(e.path)).ocr_accuracy for e in examples]
        tiles = [
            sheet([images.shrink(images.load_rgb(example.path), 240)], 1, [f"{value:.2f} | {example.accuracy:.2f}"])
            for example, value in zip(examples[:6], found, strict=False)
        ]
        return {"found": np.array(found), "truth": np.array([example.accuracy for example in examples])}, tiles

    def summary(pages: ablation.Columns) -> dict[str, float]:
        scores = agreement(pages["found"], pages["truth"])
        return {name: scores[name] for name in ("SROCC", "PLCC", "MAE")}

    data = study.train_data
    if study.train and not data:  # one set for all the variants
        assets: dict[str, Any] = {"fonts": study.fonts, "photos": study.photos, "words": study.words}
        options = QualityOptions(out=study.runs / f"quality-{study.size}", steps=study.train, **assets)
        data = generated(options, RECIPES[study.recipe(_VARIANTS[-1])])
    title = f"Table 1: the document stream's parts. Data: {source}, {len(examples)} pages. FLOPs are for one crop."
    ablation.show(_PAPER, title, study, _VARIANTS, measure, out, summary, data=data, **backbones)
