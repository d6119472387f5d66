"""Our dewarper: a narrow ForCenNet that can correct its own earlier pass, and checks whether there is work to do."""

from typing import Any

import keras
from keras import layers, ops

from common import warp
from common.layers import Float32Layer, Layer, Shape, Standardize, Tensor, Upsample, as_output, build_in_turn, conv
from common.models.network import Network, Tensors
from dewarp import model
from dewarp.compact import losses
from dewarp.compact.config import LOSS_WEIGHTS, MARGIN, PATCH, CompactConfig

_CORRECTION_SCALE = 0.005  # as `model.OFFSET_SCALE`, for a later pass, whose offsets are smaller


def feature_extractor(config: CompactConfig, x: Tensor) -> Tensor:
    """The paper's, with one convolution in each residual layer and no batch norm."""
    for level, width in enumerate(config.stem_widths, 1):
        kernel, stride = (config.stem_kernel, config.stem_stride) if level == 1 else (3, 2)
        x = conv(width, kernel, stride, activation="relu", name=f"features_{level}")(x)
        for name in (f"features_{level}_residual_{i + 1}" for i in range(config.stem_blocks)):
            y = conv(width, kernel_initializer="glorot_uniform", name=f"{name}a")(x)
            x = layers.ReLU(name=name)(layers.Add(name=f"{name}_sum")([x, y]))
    return x


class ConvFeedForward(model.FeedForward):
    def expansion(self, width: int) -> layers.Layer:
        return conv(width, activation="relu", name="expand")


class BackwardMap(Float32Layer):
    """The offsets, added to where the page lies in the view if nothing needs correcting."""

    def call(self, offsets: Tensor, again: Tensor) -> Tensor:
        start = MARGIN * again + (1 - 2 * MARGIN * again) * warp.identity(offsets.shape[1], offsets.shape[2], (1, 1))
        return start + offsets * (model.OFFSET_SCALE + (_CORRECTION_SCALE - model.OFFSET_SCALE) * again)


class MaskLogits(Float32Layer):
    """Of the foreground, and from a third class of the sheet itself."""

    def call(self, classes: Tensor) -> Tensor:
        return ops.concatenate([model.MASK_SMOOTHING * (classes[..., 1:2] - classes[..., :1]), classes[..., 2:]], -1)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return *shape[:-1], 2


class OrientationVotes(Layer):
    """Logits, for each of a page's grey patches of print, of how many quarter turns it lies anticlockwise."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        shapes = enumerate(((16, 5), (32, 3), (48, 3), (48, 3)), 1)
        stack = [conv(width, kernel, 2, activation="relu", name=f"conv_{i}") for i, (width, kernel) in shapes]
        self.stack = [Standardize(), *stack, layers.GlobalAveragePooling2D(), layers.Dense(4, name="logits")]

    def build(self, shape: Shape) -> None:
        build_in_turn(self.stack, (None, *shape[2:]))

    def call(self, patches: Tensor) -> Tensor:
        x = ops.reshape(patches, (-1, *patches.shape[2:]))
        for layer in self.stack:
            x = layer(x)
        return ops.reshape(x, (ops.shape(patches)[0], -1, 4))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return *shape[:2], 4


class CompactDewarper(Network):
    """As `ForCenNet`, with two more inputs: `again` is 1 for an `image` that an earlier pass has cut, and `patches`.

    It also returns the logits of the page being `flat` already, and each patch's `votes`.
    """

    config_class = CompactConfig
    default_loss_weights = LOSS_WEIGHTS

    def __init__(self, config: CompactConfig) -> None:
        shapes = {"image": (config.size, config.size, 3), "again": (), "patches": (None, PATCH, PATCH, 1)}
        inputs = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
        again = layers.Reshape((1, 1, 1), dtype="float32", name="pass")(inputs["again"])
        mode = layers.Dense(config.stem_widths[-1], use_bias=False, name="pass_embedding")(again)
        positions = model.AddPositions(name="positions")

        def add_positions(x: Tensor, *skip: Tensor) -> Tensor:
            name = f"{'decoder' if skip else 'encoder'}_input_{x.shape[1]}"
            return layers.Add(name=name)([positions(x), mode, *skip])

        x = feature_extractor(config, Standardize(name="standardized")(inputs["image"]))
        encoded = model.encoder(config, x, add_positions, ConvFeedForward)
        classes = model.segmentation_head(config, encoded, classes=3)
        mask, x = model.SoftMask(name="mask")(classes), model.Queries(name="queries")(encoded[2])
        for i in (3, 2, 1):
            x = add_positions(x if i == 3 else Upsample(name=f"decoder_{i}_up")(x), encoded[i - 1])
            x = model.decoder_layer(config, i, x, encoded[i - 1], mask, config.pooling[i - 1], ConvFeedForward)
        flat = layers.Dense(1, name="flatness")(layers.GlobalAveragePooling2D(name="mean_E3")(encoded[2]))
        outputs = {
            "map": BackwardMap(name="map")(model.offset_head(config, x), again),
            "mask": mask,
            "mask_logits": MaskLogits(name="mask_logits")(classes),
            "flat": as_output(flat, "flat"),
            "votes": as_output(OrientationVotes(name="orientation")(inputs["patches"]), "votes"),
        }
        super().__init__(config, inputs, outputs, "compact_dewarper")

    def loss_terms(self, inputs: Tensors, targets: Tensors, outputs: Tensors, training: bool) -> Tensors:
        return losses.terms(targets, outputs, self.config.size)
