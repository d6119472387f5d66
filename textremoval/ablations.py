"""Tables 3 to 5."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from common.io import images
from common.metrics.fidelity import psnr, ssim
from common.reports import ablation, tables
from common.reports.ablation import Study, Variant
from textremoval.api import RECIPES
from textremoval.config import GeneratorConfig
from textremoval.inference import windows
from textremoval.store import MODELS
from textremoval.train import train

_PAPER = ablation.Paper(MODELS, RECIPES, train)
_TABLES = {
    3: ("the stroke stage", [Variant("TE_GD: without", "no_strokes"), Variant("TE_GDM: with", "paper")]),
    4: ("the blocks", [Variant("TE_Conv: plain", "plain_convolutions"), Variant("inverted residuals", "paper")]),
    5: ("the losses", [Variant("L1 + Lg", "l1"), Variant("+ LT", "no_luma"), Variant("+ LY", "paper")]),
}


def _savings(out: Path | None) -> None:
    configs = {"plain": GeneratorConfig(block="plain")}
    configs |= {f"inverted, expansion {n}": GeneratorConfig(expansion=n) for n in (4, 2, 1)}
    rows: list[dict[str, Any]] = [{"blocks": name} | ablation.cost(config) for name, config in configs.items()]
    rows = [row | {"fewer FLOPs %": 100 * (1 - row["GFLOPs"] / rows[0]["GFLOPs"])} for row in rows]
    tables.show(
        "The generator at the paper's size. The paper reports 72.0% fewer FLOPs.", rows, out and out / "flops.csv"
    )


def show(table: int, study: Study, pairs: Sequence[Sequence[np.ndarray]], source: str, out: Path | None) -> None:
    """A pair is a picture, the clean picture and the mask."""

    def measure(graph: Any) -> tuple[dict[str, float], list[np.ndarray]]:
        scores, tiles = [], list[np.ndarray]()
        for image, clean, mask in pairs:
            erased = windows.erase(graph, graph.config, image, mask)[0]
            scores.append((psnr(erased, clean, mask), psnr(erased, clean), ssim(erased, clean)))
            tiles += [images.shrink(erased, 300)] if len(tiles) < 5 else []
        return dict(zip(("PSNR in mask", "PSNR", "SSIM"), np.mean(scores, 0).tolist(), strict=True)), tiles

    subject, variants = _TABLES[table]
    title = f"Table {table}: {subject}. Data: {source}, {len(pairs)} pairs. FLOPs are for 256×256."
    ablation.show(_PAPER, title, study, variants, measure, out)
    if table == 4:
        _savings(out)
