"""The paper's recipe and its ablations. Imports no Keras."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from common import recipes
from common.recipes import Architecture, Schedule, fast_schedule

DOCUMENT_SHARE = 0.8  # S = 0.8·S1 + 0.2·S2
LOSS_WEIGHTS = {"accuracy": 1.0, "appearance": 1.0}


@dataclass(frozen=True)
class DsiqaConfig(Architecture):
    """The defaults are the paper's DSIQA-NET, on ViT-B/16 and ResNet-50."""

    design = "paper"
    gives_reasons: ClassVar[bool] = False  # whether it says what is wrong with a page
    crop: int = 224
    patch: int = 16
    width: int = 768
    heads: int = 12
    mlp_ratio: int = 4
    taps: tuple[int, ...] = (6, 7, 8, 9)  # the ViT blocks whose outputs are joined; later ones are not built
    transposed: bool = True  # Table 1
    weighting: bool = True  # Table 1
    resnet_widths: tuple[int, ...] = (64, 128, 256, 512)
    resnet_blocks: tuple[int, ...] = (3, 4, 6, 3)
    bottleneck: bool = True  # as in ResNet-50; ResNet-18 and -34 have none

    @property
    def inputs(self) -> tuple[str, ...]:
        return ("crops",)

    @property
    def variant(self) -> Hashable:
        return self.design, self.transposed, self.weighting

    @staticmethod
    def network_class() -> Any:
        from quality.model import DsiqaNet

        return DsiqaNet


@dataclass(frozen=True)
class Recipe(recipes.Recipe[DsiqaConfig]):
    crops: int = 4  # of each page in a step


# The paper states no optimiser; this is MANIQA's.
PAPER = Recipe(DsiqaConfig(), Schedule(30_000, 8, "adam", 1e-5, weight_decay=1e-5, shape="one_cycle"), LOSS_WEIGHTS)
REDUCED = Recipe(  # every part of the paper, in the shapes of ViT-Ti/16 and ResNet-18, with a schedule for minutes
    DsiqaConfig(width=192, heads=3, resnet_blocks=(2, 2, 2, 2), bottleneck=False),
    Schedule(3000, 24, "adam", 2e-4, weight_decay=0.05, clip=1.0, shape="one_cycle", mixed=True),
    LOSS_WEIGHTS,
    crops=2,
)
_NARROW = DsiqaConfig(heads=2, mlp_ratio=2, taps=(0, 1), resnet_blocks=(1, 1, 1, 1), bottleneck=False)
SMALL = Recipe(  # the paper's design, small enough to compare its variants on a CPU
    replace(_NARROW, crop=128, width=64, resnet_widths=(8, 16, 32, 32)),
    fast_schedule(1000, 16, 3e-3, weight_decay=0.15, clip=1.0),
    LOSS_WEIGHTS,
    crops=2,
)
SMOKE = Recipe(
    replace(_NARROW, crop=32, width=8, resnet_widths=(4, 4, 4, 4)), Schedule(20, 2, "adam", 1e-3), LOSS_WEIGHTS, crops=2
)


def ablations(base: Recipe) -> dict[str, Recipe]:
    """Table 1."""
    parts = {"vit": (False, False), "weighting": (False, True), "transposed": (True, False), "both": (True, True)}
    return {"paper": base} | {
        name: replace(base, network=replace(base.network, transposed=transposed, weighting=weighting))
        for name, (transposed, weighting) in parts.items()
    }


RECIPES = {
    **ablations(PAPER),
    "smoke": SMOKE,
    **{f"reduced_{name}": recipe for name, recipe in ablations(REDUCED).items()},
    **{f"small_{name}": recipe for name, recipe in ablations(SMALL).items()},
}
