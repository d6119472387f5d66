"""The table of mask guidance and curvature."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from common.io import images
from common.reports import ablation
from common.reports.ablation import Study, Variant
from dewarp.api import RECIPES
from dewarp.inference import passes
from dewarp.store import MODELS
from dewarp.train import train

_PAPER = ablation.Paper(MODELS, RECIPES, train)
_VARIANTS = [
    Variant("neither", "neither", "0.530; 7.06; 0.198"),
    Variant("curvature only", "curvature_only", "0.558; 5.44; 0.173"),
    Variant("mask guidance only", "guidance_only", "0.565; 5.10; 0.169"),
    Variant("both", "both", "0.571; 4.95; 0.141"),
]
Method = Callable[[np.ndarray], np.ndarray]


def show(
    study: Study,
    score: Callable[[Method], tuple[ablation.Columns, Iterable[np.ndarray]]],
    source: str,
    out: Path | None,
) -> None:
    """`score` gives a method's scores for each photo, and its first results."""

    def measure(graph: Any) -> tuple[ablation.Columns, list[np.ndarray]]:
        columns, tiles = score(partial(passes.one_pass, graph, graph.config))
        count = len(columns["MS-SSIM"])  # a set may have its text scored in some photos only
        scores = {name: columns[name] for name in ("MS-SSIM", "LD (DIS)", "CER") if len(columns.get(name, ())) == count}
        return scores, [images.shrink(tile, 300) for tile in tiles][:6]

    title = f"Table 2: guidance and curvature. {source} The paper's are MS-SSIM, LD by SIFT flow and CER on DocUNet."
    ablation.show(_PAPER, title, study, _VARIANTS, measure, out)
