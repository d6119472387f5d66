"""The shape and the recipe of our dewarper. Imports no Keras."""

from dataclasses import dataclass
from typing import Any

from common.recipes import fast_schedule
from dewarp.config import ForCenNetConfig, Recipe

MARGIN = 0.08  # of a later pass's view, on each side of the page as the pass before saw it
PATCH = 64  # px; the side of the cuts of print that vote on which way is up
LOSS_WEIGHTS = {"map": 1.0, "mask": 1.0, "curvature": 10.0, "flat": 1.0, "turns": 0.5}


@dataclass(frozen=True)
class CompactConfig(ForCenNetConfig):
    design = "compact"
    passes = 3  # each further pass sees the page as the one before flattened it, and corrects that
    checks = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return "image", "again", "patches"

    @staticmethod
    def network_class() -> Any:
        from dewarp.compact.model import CompactDewarper

        return CompactDewarper


COMPACT = Recipe(
    CompactConfig(
        size=256,
        stem_kernel=6,
        stem_stride=4,
        stem_widths=(16, 48, 96),
        stem_blocks=1,
        heads=3,
        pooling=(2, 1, 1),
        upsampling=4,
    ),
    fast_schedule(60_000, 16, 1.5e-3, weight_decay=0.1, clip=2.0, echo=4),
    LOSS_WEIGHTS,
    page_pool=1200,
)
