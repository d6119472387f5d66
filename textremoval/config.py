"""The paper's recipe and its ablations. Imports no Keras."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal

from common import recipes
from common.recipes import Architecture, Schedule, fast_schedule

LOSS_WEIGHTS = {
    "mask": 1.0,  # Lm
    "text": 10.0,  # LT, inside the strokes
    "background": 1.0,  # LT, outside them
    "luma": 1.0,  # LY
    "adversarial": 1e-3,  # Lg; the paper gives no weight
    "critic": 1.0,  # LD
}


@dataclass(frozen=True, kw_only=True)
class EraserConfig(Architecture):
    """What prediction needs to know of any eraser."""

    region_height: int = 128  # prediction reduces thicker regions to this many px

    @property
    def inputs(self) -> tuple[str, ...]:
        return "image", "region"

    @property
    def multiple(self) -> int:
        """Height and width must be multiples of this."""
        return 16


@dataclass(frozen=True)
class GeneratorConfig(EraserConfig):
    """The defaults are the paper's. With this expansion, the inverted residuals save what the paper reports."""

    design = "paper"
    block: Literal["inverted", "plain"] = "inverted"  # Table 4
    expansion: int = 1  # a block's inner width over its output's
    steps: int = 5  # N; 0 leaves the stroke stage out, for Table 3
    stroke_width: int = 32
    stroke_blocks: int = 5
    erase_widths: tuple[int, ...] = (16, 32, 64, 128)  # at each level of resolution
    middle_blocks: int = 4
    critic_widths: tuple[int, ...] = (64, 128, 256, 256, 256, 256)

    @property
    def multiple(self) -> int:
        return max(16, 1 << (len(self.erase_widths) - 1))

    @property
    def variant(self) -> Hashable:
        return "paper", self.block, self.steps > 0

    @staticmethod
    def network_class() -> Any:
        from textremoval.model import Generator

        return Generator


@dataclass(frozen=True)
class Recipe(recipes.Recipe[EraserConfig]):
    size: int = 256  # the side of a sample
    rows: int | None = None  # cut each square sample to its busiest band, which resembles prediction's windows
    text_heights: tuple[float, float] = (8, 200)


PAPER = Recipe(GeneratorConfig(), Schedule(276_000, 4, "adam", 1e-4, betas=(0.5, 0.9)), LOSS_WEIGHTS)
REDUCED = Recipe(  # the paper's networks and losses, on small crops and with a schedule that learns in minutes
    GeneratorConfig(region_height=40),
    fast_schedule(20_000, 48, 1.5e-3, weight_decay=0.05, clip=1.0, echo=4),
    LOSS_WEIGHTS,
    size=96,
    rows=64,
    text_heights=(5, 38),
)
_SMALL_NETWORK = GeneratorConfig(
    steps=2, stroke_width=12, stroke_blocks=2, erase_widths=(12, 24), middle_blocks=1, critic_widths=(8, 16, 16)
)
SMALL = Recipe(  # the paper's design, small enough to compare its variants on a CPU
    replace(_SMALL_NETWORK, region_height=32),
    replace(fast_schedule(1000, 8, 4e-3, weight_decay=0.05, clip=1.0), mixed=False),
    LOSS_WEIGHTS,
    size=48,
    text_heights=(6, 26),
)
SMOKE = Recipe(
    replace(_SMALL_NETWORK, stroke_width=4, stroke_blocks=1, erase_widths=(4, 8), critic_widths=(4, 4)),
    replace(PAPER.schedule, steps=20, batch=2, rate=3e-3),
    LOSS_WEIGHTS,
    size=32,
    text_heights=(8, 20),
)


def ablations(base: Recipe) -> dict[str, Recipe]:
    network: Any = base.network
    return {
        "paper": base,
        "no_strokes": replace(base, network=replace(network, steps=0)).weighing(mask=0),  # Table 3: TE_GD
        "plain_convolutions": replace(base, network=replace(network, block="plain")),  # Table 4: TE_Conv
        "l1": base.weighing(text=1, luma=0),  # Table 5: L1 + Lg
        "no_luma": base.weighing(luma=0),  # Table 5: + LT
    }


RECIPES = {
    **ablations(PAPER),
    "smoke": SMOKE,
    **{f"reduced_{name}": recipe for name, recipe in ablations(REDUCED).items()},
    **{f"small_{name}": recipe for name, recipe in ablations(SMALL).items()},
}
