"""The table of mask guidance and curvature."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from common import ablation, images, warp
from common.ablation import Study, Variant
from dewarp import passes
from dewarp.config import PATCH

_VARIANTS = [
    Variant("neither", "neither", "0.530; 7.06; 0.198"),
    Variant("curvature only", "curvature_only", "0.558; 5.44; 0.173"),
    Variant("mask guidance only", "guidance_only", "0.565; 5.10; 0.169"),
    Variant("both", "both", "0.571; 4.95; 0.141"),
]
Method = Callable[[np.ndarray], np.ndarray]


def show(
    study: Study, score: Callable[[Method], tuple[Any, Iterable[np.ndarray]]], source: str, out: Path | None
) -> None:
    """`score` gives a method's row, and its first results."""

    def measure(network: Any) -> tuple[dict[str, float], list[np.ndarray]]:
        def flatten(photo: np.ndarray) -> np.ndarray:
            found = passes.find_map(network.run, network.config, photo)
            return warp.remap(photo, *found) if found else photo

        row, tiles = score(flatten)
        scores = {name: row[name] for name in ("MS-SSIM", "LD (DIS)", "CER") if name in row}
        return scores, [images.shrink(tile, 300) for tile in tiles][:6]

    def shapes(config: Any) -> list[tuple[int, ...]]:
        return [(1, config.size, config.size, 3), (1,), (1, PATCH, PATCH, 1)]

    title = f"Table 2: guidance and curvature. {source} The paper's are MS-SSIM, LD by SIFT flow and CER on DocUNet."
    ablation.show("dewarp", title, study, _VARIANTS, measure, shapes, out)
