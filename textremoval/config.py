"""The network's shape and the recipes. Imports no Keras."""

from dataclasses import dataclass, replace
from typing import Literal

from common.training.config import Schedule

GRAPH_VERSION = 5  # raise it when `infer` changes, so that stored graphs are made anew


@dataclass(frozen=True)
class NetworkConfig:
    """The defaults are the paper's generator."""

    block: Literal["inverted", "plain"] = "inverted"
    expansion: int = 4
    stride: int = 1  # of each stage's first layer; its last layer restores the size
    steps: int = 5  # N; 0 leaves the stroke stage out
    stroke_widths: tuple[int, ...] = (32,)  # one for each level of resolution
    stroke_blocks: tuple[int, int] = (5, 0)  # at the first level, and more at the last
    gate_kernel: int = 3
    erase_widths: tuple[int, ...] = (16, 32, 64, 128)
    erase_blocks: tuple[int, int] = (2, 4)
    up_kernel: int = 4  # of the transposed convolutions; with 1, each value is repeated
    fill: bool = False  # start from a push-pull fill of the strokes, and learn the residual
    surfaces: int = 0  # the erasing stage sorts the ground into this many, and fills each from its own pixels
    region_height: int = 128  # prediction reduces thicker regions to this many px

    @property
    def multiple(self) -> int:
        """Height and width must be multiples of this."""
        levels = max(len(self.stroke_widths), len(self.erase_widths))
        return max(self.stride << (levels - 1), 16)


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's training. A loss of weight 0 is left out."""

    network: NetworkConfig = NetworkConfig()
    schedule: Schedule = Schedule(steps=276_000, batch=4, optimizer="adam", rate=1e-4, betas=(0.5, 0.9))
    size: int = 256
    rows: int | None = None  # cut each square sample to its busiest band, which resembles prediction's windows
    text_heights: tuple[float, float] = (8, 200)
    mask_weight: float = 1.0  # Lm
    stroke_emphasis: float = 10.0  # the 10 in LT; 1 makes LT a plain L1 loss
    text_weight: float = 1.0  # LT
    luma_weight: float = 1.0  # LY
    adversarial_weight: float = 1e-3  # Lg; LD trains the critic whenever this is on
    critic_widths: tuple[int, ...] = (64, 128, 256, 256, 256, 256)
    cover_weight: float = 0.0  # not in the paper: cross-entropy on the fill's gate
    trust_weight: float = 0.0  # not in the paper: cross-entropy on the pixels that the fill draws on
    decibel_weight: float = 0.0  # not in the paper: PSNR inside the regions
    tint_weight: float = 0.0  # not in the paper: an error that prefers one surface's colour to a blend of two


PAPER = Recipe()
COMPACT = Recipe(
    NetworkConfig(
        block="plain",
        stride=2,
        steps=2,
        stroke_widths=(16, 32, 64, 128),
        stroke_blocks=(1, 2),
        gate_kernel=1,
        erase_widths=(16, 48, 80, 128),
        erase_blocks=(1, 2),
        up_kernel=1,
        fill=True,
        surfaces=3,
        region_height=40,
    ),
    Schedule(60_000, 32, "muon", 9e-4, (0.9, 0.99), weight_decay=0.12, clip=1.0, shape="trapezoid", mixed=True, echo=4),
    size=96,
    rows=64,
    text_heights=(6, 38),
    mask_weight=0.5,
    adversarial_weight=0.0,
    cover_weight=1.0,
    trust_weight=1.0,
    decibel_weight=0.07,
    tint_weight=0.3,
)
PAPER_CROPS = Recipe(  # the paper's networks and losses, on the crops and the schedule that learn in minutes
    replace(PAPER.network, region_height=COMPACT.network.region_height),
    replace(COMPACT.schedule, steps=20_000, batch=48, rate=1.5e-3, weight_decay=0.05),
    COMPACT.size,
    COMPACT.rows,
    COMPACT.text_heights,
)
SMALL = Recipe(  # the paper's design, small enough to compare its variants on a CPU
    NetworkConfig(
        expansion=2,
        stride=2,
        steps=2,
        stroke_widths=(12,),
        stroke_blocks=(2, 0),
        erase_widths=(12, 24),
        erase_blocks=(1, 1),
        up_kernel=2,
        region_height=32,
    ),
    Schedule(1000, 8, "muon", 4e-3, (0.9, 0.99), weight_decay=0.05, clip=1.0, shape="trapezoid"),
    size=48,
    text_heights=(6, 26),
    critic_widths=(8, 16, 16),
)


def _variants(base: Recipe) -> dict[str, Recipe]:
    return {
        "paper": base,
        "no_strokes": replace(base, network=replace(base.network, steps=0), mask_weight=0.0),  # Table 3: TE_GD
        "plain_convolutions": replace(base, network=replace(base.network, block="plain")),  # Table 4: TE_Conv
        "l1": replace(base, stroke_emphasis=1.0, luma_weight=0.0),  # Table 5: L1 + Lg
        "no_luma": replace(base, luma_weight=0.0),  # Table 5: + LT
    }


RECIPES = {
    "compact": COMPACT,
    "paper_crops": PAPER_CROPS,
    "smoke": Recipe(
        NetworkConfig(steps=2, stroke_widths=(4,), stroke_blocks=(1, 0), erase_widths=(4, 8), erase_blocks=(1, 0)),
        replace(PAPER.schedule, steps=20, batch=2, rate=3e-3),
        size=32,
        text_heights=(8, 20),
        critic_widths=(4, 4),
    ),
    **_variants(PAPER),
    **{f"small_{name}": recipe for name, recipe in _variants(SMALL).items()},
}
