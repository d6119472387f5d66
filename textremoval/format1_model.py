"""The network of a `WideGeneratorConfig`. No recipe makes one, but stored ones still open and train."""

from typing import Any

from keras import layers

from common.layers import InvertedResidual, PixelShuffle, Tensor, as_output, conv
from textremoval.compact.layers import ConvGRU
from textremoval.compact.model import plain_block, u_net
from textremoval.format1 import WideGeneratorConfig
from textremoval.model import Generator


class WideGenerator(Generator):
    config_class = WideGeneratorConfig

    @staticmethod
    def stages(config: WideGeneratorConfig, image: Tensor, region: Tensor) -> tuple[list[Tensor], Tensor]:
        def inverted_block(x: Tensor, width: int, stride: int, name: str) -> Tensor:
            return InvertedResidual(width, config.expansion * x.shape[-1], stride, name=name)(x)

        def stage(name: str, widths: tuple[int, ...], blocks: tuple[int, int]) -> Any:
            block = inverted_block if config.block == "inverted" else plain_block
            return u_net(name, widths, blocks[1], config.up_kernel, 5, config.stride, blocks[0], block)

        cell, masks, state = config.stride**2, [region], None
        features = stage("stroke_features", config.stroke_widths, config.stroke_blocks)
        gru = ConvGRU(config.stroke_widths[0], config.gate_kernel, name="conv_gru")
        to_mask = layers.Conv2D(cell, 3, padding="same", name="stroke_logits")
        for step in range(1, config.steps + 1):
            state = gru(features(layers.Concatenate()([image, region, masks[-1]])), state)
            masks.append(as_output(PixelShuffle(config.stride)(to_mask(state)), f"stroke_mask_{step}", "sigmoid"))
        eraser = stage("erasing_stage", config.erase_widths, config.erase_blocks)
        painted = conv(3 * cell, name="to_rgb")(eraser(layers.Concatenate()([image, region, masks[-1]])))
        return masks[1:] or masks, PixelShuffle(config.stride)(painted)
