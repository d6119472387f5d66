"""The paper's recipe and its ablations. Imports no Keras."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from common import recipes
from common.recipes import Architecture, Schedule, fast_schedule

LOSS_WEIGHTS = {"map": 1.0, "mask": 1.0, "curvature": 10.0}  # ours to choose; the map's error is in pixels


@dataclass(frozen=True)
class ForCenNetConfig(Architecture):
    """The defaults are the paper's."""

    design = "paper"
    passes: ClassVar[int] = 1  # of the network over one photo
    checks: ClassVar[bool] = False  # whether it says that a page is flat already, and which way is up
    size: int = 288
    stem_kernel: int = 7
    stem_stride: int = 2
    stem_widths: tuple[int, ...] = (64, 128, 256)  # each after the first halves the size
    stem_blocks: int = 2  # residual layers at each width
    heads: int = 8
    pooling: tuple[int, int, int] = (4, 2, 1)  # of keys and values, in each encoder layer
    guidance: float = 0.005  # σ; 0 leaves the mask's guidance out
    upsampling: int = 8

    @property
    def tokens(self) -> int:
        """The side of the finest token map."""
        return self.size // self.stem_stride >> (len(self.stem_widths) - 1)

    @property
    def nodes(self) -> int:
        """The side of the map and of the mask."""
        return self.tokens * self.upsampling

    @property
    def variant(self) -> Hashable:
        return self.design, self.guidance > 0

    @staticmethod
    def network_class() -> Any:
        from dewarp.model import ForCenNet

        return ForCenNet


@dataclass(frozen=True)
class Recipe(recipes.Recipe[ForCenNetConfig]):
    page_pool: int = 20_000  # distinct typeset pages


# 30 epochs of 100,000 samples.
PAPER = Recipe(
    ForCenNetConfig(), Schedule(94_000, 32, "adam", 1e-4, weight_decay=0.01, shape="one_cycle"), LOSS_WEIGHTS
)
REDUCED = Recipe(  # every part of the paper at half its widths, with a schedule that learns in minutes
    ForCenNetConfig(stem_widths=(32, 64, 128), heads=4),
    fast_schedule(20_000, 32, 1.5e-3, weight_decay=0.05, clip=2.0, echo=4),
    LOSS_WEIGHTS,
    page_pool=1200,
)
SMALL = Recipe(  # the paper's design, small enough to compare its variants on a CPU
    ForCenNetConfig(size=96, stem_kernel=5, stem_widths=(8, 16, 32), stem_blocks=1, heads=2, pooling=(3, 2, 1)),
    replace(fast_schedule(1000, 8, 4e-3, weight_decay=0.05, clip=2.0, echo=2), mixed=False),
    LOSS_WEIGHTS,
    page_pool=100,
)
SMOKE = Recipe(
    ForCenNetConfig(size=64, stem_widths=(4, 8, 8), stem_blocks=1, heads=2),
    replace(PAPER.schedule, steps=20, batch=2, rate=1e-3),
    LOSS_WEIGHTS,
    page_pool=4,
)


def ablations(base: Recipe) -> dict[str, Recipe]:
    unguided = replace(base, network=replace(base.network, guidance=0.0)).weighing(mask=0)
    return {
        "paper": base,
        "neither": unguided.weighing(curvature=0),
        "curvature_only": unguided,
        "guidance_only": base.weighing(curvature=0),
        "both": base,
    }


RECIPES = {
    **ablations(PAPER),
    "smoke": SMOKE,
    **{f"reduced_{name}": recipe for name, recipe in ablations(REDUCED).items()},
    **{f"small_{name}": recipe for name, recipe in ablations(SMALL).items()},
}
