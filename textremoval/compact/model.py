"""Our eraser. It finds the strokes as the paper does, fills them from the pixels that it trusts, and corrects that."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
from keras import layers

from common.layers import PixelShuffle, Tensor, conv
from common.models.network import Network, Tensors
from textremoval.compact import layers as ours
from textremoval.compact import losses
from textremoval.compact.config import LOSS_WEIGHTS, CompactConfig

Block = Callable[[Tensor, int, int, str], Tensor]  # from its input, width, stride and name


def plain_block(x: Tensor, width: int, stride: int, name: str) -> Tensor:
    return conv(width, 3, stride, activation="relu6", name=name)(x)


def u_net(
    name: str,
    widths: tuple[int, ...],
    middle_blocks: int,
    up_kernel: int,
    channels: int = 8,
    stride: int = 2,
    first_blocks: int = 1,
    block: Block = plain_block,
) -> keras.Model:
    """Blocks at the first width, (stride 2, stride 1) down to the last, more blocks, and back up with skips."""
    x = inputs = keras.Input((None, None, channels))
    skips = []
    for i in range(first_blocks):
        x = block(x, widths[0], 1 if i else stride, f"{name}_first_{i + 1}")
    for level, width in enumerate(widths[1:], 1):
        skips.append(x)
        x = block(block(x, width, 2, f"{name}_down_{level}"), width, 1, f"{name}_encoder_{level}")
    for i in range(middle_blocks):
        x = block(x, widths[-1], 1, f"{name}_middle_{i + 1}")
    for level, skip in reversed(list(enumerate(skips))):
        x = ours.Conv2DTranspose(skip.shape[-1], up_kernel, 2, "same", activation="relu6", name=f"{name}_up_{level}")(x)
        x = block(layers.Add(name=f"{name}_skip_{level}")([x, skip]), skip.shape[-1], 1, f"{name}_decoder_{level}")
    return keras.Model(inputs, x, name=name)


def _full_size(x: Tensor, name: str) -> Tensor:
    return ours.Planar(name=f"{name}_planes")(PixelShuffle(2, name=f"{name}_full_size")(x))


class CompactEraser(Network):
    """The inputs and outputs of the paper's `Generator`, and `cover`: how much of each pixel was replaced.

    The other outputs serve the losses.
    """

    config_class = CompactConfig
    default_loss_weights = LOSS_WEIGHTS

    def __init__(self, config: CompactConfig) -> None:
        inputs = {name: keras.Input((None, None, n), name=name) for name, n in (("image", 3), ("region", 1))}
        image, region = (ours.Planar(name=f"{name}_planes")(x) for name, x in inputs.items())
        image = layers.Rescaling(1 / 255, dtype="float32", name="scaled_image")(image)
        mask = region = layers.ReLU(max_value=1, dtype="float32", name="region_mask")(region)
        fill = outside_fill = ours.OutsideFill(name="outside_fill_planes")(image, region)

        features = u_net("stroke_features", config.stroke_widths, config.stroke_middle_blocks, config.up_kernel)
        gru = ours.ConvGRU(config.stroke_widths[0], name="conv_gru")
        to_logits = layers.Conv2D(8, 3, padding="same", name="stroke_logits")
        state, masks, trust_logits = None, [], []
        for step in range(1, config.steps + 1):
            x = features(ours.StrokeInput(name=f"stroke_input_{step}")(image, region, mask, fill))
            state = layers.Identity(name=f"state_{step}")(gru(x, state))
            logits = _full_size(to_logits(state), f"logits_{step}")
            mask, trust, trust_logit, fill = ours.TrustedFill(name=f"fill_{step}")(image, logits)
            masks.append(ours.Interleaved(name=f"stroke_mask_{step}")(mask))
            trust_logits.append(ours.Interleaved(name=f"trust_logit_{step}")(trust_logit))

        if config.surfaces:
            x = ours.GroundInput(name="erasing_input")(image, region, trust, fill)
        else:
            x, trust_logit = ours.StrokeInput(name="erasing_input")(image, region, mask, fill), None
        x = u_net("erasing_stage", config.erase_widths, config.erase_middle_blocks, config.up_kernel)(x)
        x = layers.Identity(name="erasing_features")(x)
        head = conv(16, kernel_initializer=keras.initializers.VarianceScaling(0.01), name="to_rgb")(x)
        if config.surfaces:
            fill = ours.SurfaceFill(name="surface_fill")(image, trust, conv(config.surfaces, 1, name="surfaces")(x))
        result, paint, cover, logit = ours.Composite(name="composite")(
            image, fill, _full_size(head, "residual"), trust_logit
        )

        planes = {"paint": paint, "cover": cover, "cover_logits": logit, "outside_fill": outside_fill, "strokes": mask}
        outputs: dict[str, Any] = {name: ours.Interleaved(name=name)(x) for name, x in planes.items()}
        result = layers.Rescaling(255, dtype="float32", name="erased_planes")(result)
        join = partial(layers.Concatenate, dtype="float32")
        outputs["image"] = ours.Interleaved(name="erased")(result)
        outputs |= {"masks": join(name="masks")(masks), "trust_logits": join(name="trust_logits")(trust_logits)}
        super().__init__(config, inputs, outputs, "compact_eraser")

    def loss_terms(self, inputs: Tensors, targets: Tensors, outputs: Tensors, training: bool) -> Tensors:
        return losses.terms(inputs, targets, outputs)
