"""The shape and the recipe of our scorer. Imports no Keras."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from common.recipes import fast_schedule
from quality.config import DsiqaConfig, Recipe

REASONS = ("blurry", "dark", "glare", "faint", "noisy", "small", "broken")  # the order of the network's output
LOSS_WEIGHTS = {"accuracy": 1.0, "appearance": 1.0, "area": 1.0, "reasons": 0.1}


@dataclass(frozen=True)
class CompactConfig(DsiqaConfig):
    """With --vit or --resnet, that stream starts as the paper's does."""

    design = "compact"
    gives_reasons = True
    stem_widths: tuple[int, ...] = (24, 48, 48)  # convolutions before the ViT's patches; or none
    imagenet_resnet: bool = False  # else it starts with a stride of 4, and has no batch norm

    @property
    def variant(self) -> Hashable:
        is_papers = self.imagenet_resnet and not self.stem_widths
        return DsiqaConfig.design if is_papers else self.design, self.transposed, self.weighting

    @staticmethod
    def network_class() -> Any:
        from quality.compact.model import CompactScorer

        return CompactScorer


COMPACT = Recipe(
    CompactConfig(
        crop=128,
        patch=2,
        width=64,
        heads=2,
        mlp_ratio=2,
        taps=(0, 1),
        resnet_widths=(16, 16, 32, 32),
        resnet_blocks=(1, 1, 1, 1),
        bottleneck=False,
    ),
    fast_schedule(15_000, 32, 1.5e-3, weight_decay=0.15, clip=1.0),
    LOSS_WEIGHTS,
)
