"""Tables 3 to 5."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from common import ablation, images, tables
from common.ablation import Study, Variant
from common.metrics.fidelity import psnr, ssim
from textremoval.config import PAPER
from textremoval.inference import windows

_TABLES = {
    3: ("the stroke stage", [Variant("TE_GD: without", "no_strokes"), Variant("TE_GDM: with", "paper")]),
    4: ("the blocks", [Variant("TE_Conv: plain", "plain_convolutions"), Variant("inverted residuals", "paper")]),
    5: ("the losses", [Variant("L1 + Lg", "l1"), Variant("+ LT", "no_luma"), Variant("+ LY", "paper")]),
}


def _shapes(_: Any) -> list[tuple[int, ...]]:
    return [(1, 256, 256, 3), (1, 256, 256, 1)]


def _savings(out: Path | None) -> None:
    configs = {"plain": replace(PAPER.network, block="plain")}
    configs |= {f"inverted, expansion {n}": replace(PAPER.network, expansion=n) for n in (4, 2, 1)}
    rows: list[dict[str, Any]] = [
        {"blocks": name} | ablation.cost("textremoval", config, _shapes) for name, config in configs.items()
    ]
    rows = [row | {"fewer FLOPs %": 100 * (1 - row["GFLOPs"] / rows[0]["GFLOPs"])} for row in rows]
    tables.show(
        "The generator at the paper's size. The paper reports 72.0% fewer FLOPs.", rows, out and out / "flops.csv"
    )


def show(table: int, study: Study, pairs: Sequence[Sequence[np.ndarray]], source: str, out: Path | None) -> None:
    """A pair is a picture, the clean picture and the mask."""

    def measure(network: Any) -> tuple[dict[str, float], list[np.ndarray]]:
        scores, tiles = [], list[np.ndarray]()
        for image, clean, mask in pairs:
            erased = windows.erase(network.run, network.config, image, mask)[0]
            scores.append((psnr(erased, clean, mask), psnr(erased, clean), ssim(erased, clean)))
            tiles += [images.shrink(erased, 300)] if len(tiles) < 5 else []
        return dict(zip(("PSNR in mask", "PSNR", "SSIM"), np.mean(scores, 0).tolist(), strict=True)), tiles

    subject, variants = _TABLES[table]
    title = f"Table {table}: {subject}. Data: {source}, {len(pairs)} pairs. FLOPs are for 256×256."
    ablation.show("textremoval", title, study, variants, measure, _shapes, out)
    if table == 4:
        _savings(out)
