"""What model folders and checkpoints of format 1 hold. Imports no Keras."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from common.recipes import Architecture
from textremoval.compact.config import CompactConfig
from textremoval.config import EraserConfig

# Format 1 does not state the discriminator. Each recipe had its own first stroke width.
_CRITIC_WIDTHS = {4: (4, 4), 12: (8, 16, 16), 32: (64, 128, 256, 256, 256, 256)}


@dataclass(frozen=True)
class WideGeneratorConfig(EraserConfig):
    """The paper's generator as format 1 has it: blocks expand their input, and the GRU's convolutions are plain."""

    design = "wide"
    block: str
    expansion: int
    stride: int  # of each stage's first layer
    steps: int
    stroke_widths: tuple[int, ...]
    stroke_blocks: tuple[int, int]  # at the first level, and more at the last
    gate_kernel: int
    erase_widths: tuple[int, ...]
    erase_blocks: tuple[int, int]
    up_kernel: int

    @property
    def critic_widths(self) -> tuple[int, ...]:
        return _CRITIC_WIDTHS.get(self.stroke_widths[0], _CRITIC_WIDTHS[32])

    @property
    def variant(self) -> Hashable:
        return "paper", self.block, self.steps > 0

    @staticmethod
    def network_class() -> Any:
        from textremoval.format1_model import WideGenerator

        return WideGenerator


def config(fields: dict[str, Any]) -> Architecture:
    surfaces = fields.pop("surfaces", 0)
    if not fields.pop("fill"):
        return WideGeneratorConfig.from_json(fields)
    kept = {name: fields[name] for name in ("steps", "stroke_widths", "erase_widths", "up_kernel", "region_height")}
    blocks = {f"{stage}_middle_blocks": fields[f"{stage}_blocks"][1] for stage in ("stroke", "erase")}
    return CompactConfig.from_json(kept | blocks | {"surfaces": surfaces})


def layout(network: Any) -> dict[str, Any]:
    names = {
        **{"features": "stroke_features", "gru": "conv_gru", "to_strokes": "stroke_logits"},
        **{"eraser": "erasing_stage", "to_picture": "to_rgb", "to_surfaces": "surfaces"},
    }
    layers = {layer.name: layer for layer in network.layers}
    return {attribute: layers[name] for attribute, name in names.items() if name in layers}
