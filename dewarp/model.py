"""ForCenNet (Cai et al. 2025), in the paper's order."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from common import warp
from common.layers import (
    Float32Layer,
    Layer,
    PixelShuffle,
    Shape,
    Standardize,
    Tensor,
    Upsample,
    as_output,
    attend,
    build_in_turn,
    conv,
    enlarged_shape,
    gelu,
    tokens,
)
from common.models.network import Network, Tensors
from dewarp import losses
from dewarp.config import LOSS_WEIGHTS, ForCenNetConfig

MASK_SMOOTHING = 0.8  # γ
OFFSET_SCALE = 0.02  # of the photo's side, for one unit of the offset layer's output


def feature_extractor(config: ForCenNetConfig, x: Tensor) -> Tensor:
    """Large-kernel convolutions and residual layers, from 288×288×3 to 36×36×256."""

    def unit(x: Tensor, name: str, *shape: int, **kwargs: Any) -> Tensor:
        return layers.BatchNormalization(momentum=0.9, name=f"{name}_norm")(conv(*shape, name=name, **kwargs)(x))

    for level, width in enumerate(config.stem_widths, 1):
        kernel, stride = (config.stem_kernel, config.stem_stride) if level == 1 else (3, 2)
        x = layers.ReLU(name=f"features_{level}_relu")(unit(x, f"features_{level}", width, kernel, stride))
        for name in (f"features_{level}_residual_{i + 1}" for i in range(config.stem_blocks)):
            y = layers.ReLU(name=f"{name}a_relu")(unit(x, f"{name}a", width))
            y = unit(y, f"{name}b", width, kernel_initializer="glorot_uniform")
            x = layers.ReLU(name=name)(layers.Add(name=f"{name}_sum")([x, y]))
    return x


class AddPositions(Layer):
    """Adds a learned mixture of each token's coordinates and their sines. One layer serves maps of every size."""

    def build(self, shape: Shape) -> None:
        self.mix = layers.Dense(shape[-1], name="mix")
        self.mix.build((None, None, None, 14))

    def call(self, x: Tensor) -> Tensor:
        xy = warp.identity(x.shape[1], x.shape[2], (2, 2)) - 1
        waves = [wave(xy * np.pi * octave / 2) for octave in (1, 2, 4) for wave in (np.sin, np.cos)]
        return x + self.mix(ops.convert_to_tensor(np.concatenate([2 * xy, *waves], -1, dtype=np.float32)[None]))


def _pool(x: Tensor, factor: int) -> Tensor:
    return ops.average_pool(x, factor, factor) if factor > 1 else x


def mask_guidance(mask: Tensor, side: int, pooling: int) -> Tensor:
    """mmᵀ, where a token's m is the vector of its patch's mask pixels."""
    m = ops.space_to_depth(mask, mask.shape[1] // side)
    return ops.matmul(tokens(m), ops.swapaxes(tokens(_pool(m, pooling)), 1, 2))[:, None]


class Attention(Layer):
    """A pre-norm residual attention on a token map, to itself or to `memory`. Keys and values may be pooled.

    With a `foreground` mask, it is the mask-guided self-attention softmax((QKᵀ + σ·mmᵀ)/√d)V.
    """

    def __init__(self, width: int, heads: int, pooling: int = 1, sigma: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.pooling, self.sigma = heads, pooling, sigma
        self.norm = layers.LayerNormalization(epsilon=1e-5, name="norm")
        self.query, self.key, self.value, self.merge = (
            layers.Dense(width, name=name) for name in ("query", "key", "value", "merge")
        )

    def build(self, shape: Shape) -> None:
        self.norm.build(shape)
        for layer in (self.query, self.key, self.value, self.merge):
            layer.build((None, None, shape[-1]))

    def call(self, x: Tensor, memory: Tensor | None = None, foreground: Tensor | None = None) -> Tensor:
        y, scale = self.norm(x), self.sigma / (x.shape[-1] // self.heads) ** 0.5
        source = tokens(_pool(y if memory is None else memory, self.pooling))
        bias = scale * mask_guidance(foreground, x.shape[1], self.pooling) if self.sigma else None
        attended = attend(self.query(tokens(y)), self.key(source), self.value(source), self.heads, bias)
        return x + ops.reshape(self.merge(attended), (-1, *x.shape[1:]))


class FeedForward(Layer):
    """A pre-norm residual MLP."""

    def expansion(self, width: int) -> layers.Layer:
        return layers.Dense(4 * width, activation=gelu, name="expand")

    def build(self, shape: Shape) -> None:
        norm = layers.LayerNormalization(epsilon=1e-5, name="norm")
        self.stack = [norm, self.expansion(shape[-1]), layers.Dense(shape[-1], name="reduce")]
        build_in_turn(self.stack, shape)

    def call(self, x: Tensor) -> Tensor:
        norm, expand, reduce = self.stack
        return x + reduce(expand(norm(x)))


def encoder(config: ForCenNetConfig, x: Tensor, add_positions: Any, mlp: type = FeedForward) -> list[Tensor]:
    """Three Transformer layers with overlapping patch embeddings and pooled keys and values: E1, E2 and E3."""
    width, encoded = x.shape[-1], []
    for i, pooling in enumerate(config.pooling, 1):
        x = conv(width, 3, 1 if i == 1 else 2, kernel_initializer="glorot_uniform", name=f"encoder_{i}_embedding")(x)
        x = Attention(width, config.heads, pooling, name=f"encoder_{i}_attention")(add_positions(x))
        x = mlp(name=f"encoder_{i}_mlp")(x)
        encoded.append(layers.LayerNormalization(epsilon=1e-5, name=f"E{i}")(x))
    return encoded


def segmentation_head(config: ForCenNetConfig, encoded: list[Tensor], classes: int = 2) -> Tensor:
    """1×1 convolutions equalise E1..E3, which are upsampled, merged and mapped to the classes M."""
    *finer, x = (conv(e.shape[-1] // 2, 1, name=f"segmentation_E{i}")(e) for i, e in enumerate(encoded, 1))
    for i in (2, 1):
        x = layers.Add(name=f"segmentation_merge_{i}")([finer[i - 1], Upsample(name=f"segmentation_up_{i}")(x)])
    to_classes = conv(classes * config.upsampling**2, 1, kernel_initializer="glorot_uniform", name="segmentation")
    return PixelShuffle(config.upsampling, name="M")(to_classes(layers.ReLU(name="segmentation_relu")(x)))


class SoftMask(Float32Layer):
    """m = softmax(γ·M)[1]"""

    def call(self, classes: Tensor) -> Tensor:
        return ops.sigmoid(MASK_SMOOTHING * (classes[..., 1:2] - classes[..., :1]))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return *shape[:-1], 1


class Queries(Layer):
    """The decoder's learned start, in the shape of its input."""

    def build(self, shape: Shape) -> None:
        self.queries = self.add_weight((1, *shape[1:]), "random_normal", name="queries")

    def call(self, like: Tensor) -> Tensor:
        return self.queries + ops.zeros_like(like)


def decoder_layer(
    config: ForCenNetConfig, i: int, x: Tensor, memory: Tensor, mask: Tensor, pooling: int = 1, mlp: type = FeedForward
) -> Tensor:
    """Mask-guided self-attention, then cross-attention to Ei."""
    shape = x.shape[-1], config.heads, pooling
    x = Attention(*shape, config.guidance, name=f"decoder_{i}_guided")(x, foreground=mask if config.guidance else None)
    return mlp(name=f"decoder_{i}_mlp")(Attention(*shape, name=f"decoder_{i}_cross")(x, memory))


class ConvexUpsampling(Float32Layer):
    """Each fine value is a softmax-weighted mean of its 3×3 coarse neighbours. Beyond the edge, the edge repeats.

    Logits of zero give linear interpolation.
    """

    def __init__(self, factor: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = factor

    def call(self, offsets: Tensor, logits: Tensor) -> Tensor:
        side, factor = offsets.shape[1], self.factor
        padded = ops.concatenate([offsets[:, :1], offsets, offsets[:, -1:]], 1)
        padded = ops.concatenate([padded[:, :, :1], padded, padded[:, :, -1:]], 2)
        around = ops.stack([padded[:, i : i + side, j : j + side] for i in range(3) for j in range(3)], 3)
        tent = np.maximum(1e-2, 1 - np.abs((np.arange(factor)[:, None] + 0.5) / factor - 0.5 - np.arange(-1, 2)))
        linear = np.log(np.einsum("ai,bj->abij", tent, tent)).astype(np.float32).ravel()
        weights = ops.softmax(ops.reshape(0.25 * logits + linear, (-1, side, side, factor**2, 9)))
        return ops.depth_to_space(ops.reshape(ops.matmul(weights, around), (-1, side, side, 2 * factor**2)), factor)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return enlarged_shape(shape, self.factor, 2)


def offset_head(config: ForCenNetConfig, x: Tensor) -> Tensor:
    """A 36×36 offset, raised ×8. It starts at zero."""
    offsets = conv(2, kernel_initializer="zeros", name="offsets")(x)
    logits = conv(9 * config.upsampling**2, 1, kernel_initializer="zeros", name="upsampling_weights")(x)
    return ConvexUpsampling(config.upsampling, name="convex_upsampling")(offsets, logits)


class BackwardMap(Float32Layer):
    """The identity map plus the offsets."""

    def call(self, offsets: Tensor) -> Tensor:
        return OFFSET_SCALE * offsets + warp.identity(offsets.shape[1], offsets.shape[2], (1, 1))


class ForCenNet(Network):
    """A square `image` in 0..255, to the backward `map`, which spans it from 0 to 1, and the foreground `mask`."""

    config_class = ForCenNetConfig
    default_loss_weights = LOSS_WEIGHTS

    def __init__(self, config: ForCenNetConfig) -> None:
        image, add_positions = keras.Input((config.size, config.size, 3), name="image"), AddPositions(name="positions")
        encoded = encoder(config, feature_extractor(config, Standardize(name="standardized")(image)), add_positions)
        mask = SoftMask(name="soft_mask")(segmentation_head(config, encoded))
        x = Queries(name="queries")(encoded[2])
        for i in (3, 2, 1):
            x = x if i == 3 else Upsample(name=f"decoder_{i}_up")(x)
            x = decoder_layer(config, i, add_positions(x), encoded[i - 1], mask)
        outputs = {"map": BackwardMap(name="map")(offset_head(config, x)), "mask": as_output(mask, "mask")}
        super().__init__(config, image, outputs, "forcennet")

    def loss_terms(self, inputs: Tensor, targets: Tensors, outputs: Tensors, training: bool) -> Tensors:
        return losses.terms(targets, outputs, self.config.size)
