"""The shape and the recipe of our eraser. Imports no Keras."""

from dataclasses import dataclass
from typing import Any

from common.recipes import fast_schedule
from textremoval.config import EraserConfig, Recipe

LOSS_WEIGHTS = {
    **{"mask": 0.5, "text": 10.0, "background": 1.0, "luma": 1.0},  # the paper's
    **{"cover": 1.0, "trust": 1.0, "decibel": 0.07, "tint": 0.3},
}


@dataclass(frozen=True)
class CompactConfig(EraserConfig):
    design = "compact"
    steps: int = 2
    stroke_widths: tuple[int, ...] = (16, 32, 64, 128)  # at each level of resolution, from half size down
    stroke_middle_blocks: int = 2
    erase_widths: tuple[int, ...] = (16, 48, 80, 128)
    erase_middle_blocks: int = 2
    up_kernel: int = 1  # of the transposed convolutions; with 1, each value is repeated
    surfaces: int = 3  # the ground is sorted into this many, and each is filled from its own pixels; or 0

    @property
    def multiple(self) -> int:
        return max(16, 1 << max(len(self.stroke_widths), len(self.erase_widths)))

    @staticmethod
    def network_class() -> Any:
        from textremoval.compact.model import CompactEraser

        return CompactEraser


COMPACT = Recipe(
    CompactConfig(region_height=40),
    fast_schedule(60_000, 32, 9e-4, weight_decay=0.12, clip=1.0, echo=4),
    LOSS_WEIGHTS,
    size=96,
    rows=64,
    text_heights=(6, 38),
)
