"""HSAT (Chen, Chen and Lin 2022), in the paper's order. The rivals of its Tables 2 and 3 are in `rivals.py`."""

from typing import Any

import keras
from keras import layers, ops

from common.layers import InvertedResidual, Layer, Shape, Standardize, Tensor, Upsample, as_output, attend, gelu
from common.models.network import Network, Tensors
from recognition import losses, rivals
from recognition.config import LOSS_WEIGHTS, HsatConfig


def feature_extractor(config: HsatConfig, x: Tensor) -> Tensor:
    """Four bottleneck residual blocks (BRB), and upsampling to 112×112×128."""
    if config.stem == "bottleneck":
        for i, (width, stride) in enumerate(zip(config.stem_widths, config.stem_strides, strict=True), 1):
            x = InvertedResidual(width, 6 * x.shape[-1], stride, normalize=True, name=f"stem_bottleneck_{i}")(x)
    else:
        x = rivals.stem(config, x)
    return Upsample(config.stem_upsampling, name="upsampling")(x) if config.stem_upsampling > 1 else x


class TokenNorm(layers.LayerNormalization, Layer):
    """Layer norm on a flat list of the tokens, which the ONNX converter cannot mistake for a channels-first map."""

    def build(self, shape: Shape) -> None:
        super().build((None, shape[-1]))

    def call(self, grid: Tensor) -> Tensor:
        return ops.reshape(super().call(ops.reshape(grid, (-1, grid.shape[-1]))), ops.shape(grid))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape


class EncoderBlock(Layer):
    """A pre-norm Transformer block on a 2-D token map, with no position embedding.

    Depthwise-separable convolutions replace the matrix projections: of stride 1 for Q, and 2 for K and V.
    """

    def __init__(self, width: int, heads: int, mlp_ratio: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.norms = [layers.LayerNormalization(epsilon=1e-5, name=name) for name in ("attention_norm", "mlp_norm")]
        self.projections = [self.projection(width, name) for name in ("query", "key", "value")]
        self.merge = layers.Dense(width, name="merge")
        self.expand = layers.Dense(mlp_ratio * width, name="expand")
        self.reduce = layers.Dense(width, name="reduce")

    def projection(self, width: int, name: str) -> layers.Layer:
        return layers.SeparableConv2D(width, 3, 1 if name == "query" else 2, "same", name=name)

    def build(self, shape: Shape) -> None:
        for layer in (*self.projections, self.merge, self.expand, *self.norms):
            layer.build(shape if isinstance(layer, layers.SeparableConv2D) else (None, shape[-1]))
        self.reduce.build((None, self.expand.units))

    def call(self, grid: Tensor) -> Tensor:
        (batch, *_, width), x = ops.shape(grid), ops.reshape(grid, (-1, grid.shape[-1]))
        y = ops.reshape(self.norms[0](x), ops.shape(grid))
        query, key, value = (ops.reshape(layer(y), (batch, -1, width)) for layer in self.projections)
        x = x + self.merge(ops.reshape(attend(query, key, value, self.heads), (-1, width)))
        return ops.reshape(x + self.reduce(gelu(self.expand(self.norms[1](x)))), ops.shape(grid))


def hierarchical_attention(config: HsatConfig, x: Tensor) -> Tensor:
    """Three stages of two blocks, on maps of 56×56×128, 28×28×256 and 14×14×512."""
    for stage, (width, depth) in enumerate(zip(config.widths, config.depths, strict=True), 1):
        if config.head == "parallel":
            x = layers.SeparableConv2D(width, 3, 2, "same", name=f"stage_{stage}_embedding")(x)
        else:
            x = rivals.column_embedding(width, f"stage_{stage}", x)
        x = TokenNorm(name=f"stage_{stage}_norm")(x)
        for i in range(1, depth + 1):
            x = EncoderBlock(width, width // config.head_width, config.mlp_ratio, name=f"stage_{stage}_block_{i}")(x)
    return x


def parallel_decoder(config: HsatConfig, x: Tensor) -> Tensor:
    """A dense layer across the tokens brings 196 to 36 positions, each classified at once."""
    x = layers.LayerNormalization(epsilon=1e-5, name="norm")(layers.Reshape((-1, x.shape[-1]), name="tokens")(x))
    x = layers.Dense(config.slots, name="to_slots")(layers.Permute((2, 1), name="channels_first")(x))
    x = layers.Cropping1D((1, 0), name="without_go")(layers.Permute((2, 1), name="slots")(x))  # nothing reads [GO]
    return layers.Dense(config.classes, name="classifier")(x)


class Hsat(Network):
    """A grey `image` in 0..255, to the `logits` of each slot after [GO]."""

    config_class: Any = HsatConfig
    default_loss_weights = LOSS_WEIGHTS

    def __init__(self, config: HsatConfig) -> None:
        inputs = image = keras.Input((config.height, config.width, 1), name="image")
        x = self.encoder(config, feature_extractor(config, Standardize(name="standardized")(image)))
        if config.head == "parallel":
            logits = parallel_decoder(config, x)
        else:
            inputs, logits = rivals.recurrent_head(config, image, x)
        super().__init__(config, inputs, {"logits": as_output(logits, "logits")}, "hsat")

    encoder = staticmethod(hierarchical_attention)

    def loss_terms(self, inputs: Any, targets: Tensors, outputs: Tensors, training: bool) -> Tensors:
        loss = losses.ctc_loss if self.config.ctc else losses.slot_loss
        return {"text": ops.mean(loss(outputs["logits"], targets["labels"]))}
