"""The tables that score a network's raw output: its rows of Tables 1 and 2, and Tables 3 to 5."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from common.io import images
from common.metrics.fidelity import psnr, ssim
from common.reports import ablation, tables
from common.reports.ablation import Study, Variant
from textremoval.api import RECIPES
from textremoval.config import PAPER, GeneratorConfig
from textremoval.store import MODELS
from textremoval.train import train

Method = Callable[[np.ndarray, np.ndarray], np.ndarray]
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


def at_paper_size(image: np.ndarray, clean: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, ...]:
    image, clean, mask = (images.resized(x, (PAPER.size, PAPER.size)) for x in (image, clean, mask))
    return image, clean, np.where(mask > 127, 255, 0).astype(np.uint8)


def raw_output(network: Any, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The network's own picture: no windows, no blending with the input, no retouching and no texture."""
    output = network({"image": np.float32(image[None]), "region": np.float32(mask[None, ..., None])})["image"]
    return np.asarray(np.clip(np.round(output[0]), 0, 255), np.uint8)


def _scores(results: Sequence[np.ndarray], pairs: Sequence[Sequence[np.ndarray]]) -> ablation.Columns:
    each = [
        (psnr(x, clean, mask), psnr(x, clean), ssim(x, clean))
        for x, (_, clean, mask) in zip(results, pairs, strict=True)
    ]
    return dict(zip(("PSNR in mask", "PSNR", "SSIM"), np.transpose(each), strict=True))


def show_raw(
    title: str, methods: Mapping[str, Method], pairs: Sequence[Sequence[np.ndarray]], out: Path | None
) -> None:
    """A pair is a picture, the clean picture and the mask, at the paper's size."""
    rows: list[dict[str, Any]] = [
        {"method": name, **ablation.means(_scores([method(image, mask) for image, _, mask in pairs], pairs))}
        for name, method in methods.items()
    ]
    tables.show(f"{title} Raw output at {PAPER.size}×{PAPER.size}, {len(pairs)} pairs.", rows, out and out / "raw.csv")


def show(table: int, study: Study, pairs: Sequence[Sequence[np.ndarray]], source: str, out: Path | None) -> None:
    def measure(graph: Any) -> tuple[ablation.Columns, list[np.ndarray]]:
        results = [raw_output(graph.network, image, mask) for image, _, mask in pairs]
        return _scores(results, pairs), results[:5]

    subject, variants = _TABLES[table]
    title = f"Table {table}: {subject}. Data: {source}, {len(pairs)} pairs. Raw output and FLOPs at 256×256."
    ablation.show(_PAPER, title, study, variants, measure, out)
    if table == 4:
        _savings(out)
