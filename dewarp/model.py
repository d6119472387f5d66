"""ForCenNet (Cai et al. 2025): features, encoder, foreground head, mask-guided decoder and convex upsampling."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from common import warp
from common.layers import ConfiguredModel, Tensor, attend, conv, f32, gelu, standardized, tokens, upsample
from dewarp import geometry, levelling
from dewarp.config import MARGIN, PATCH, TRIM, NetworkConfig


def feature_extractor(config: NetworkConfig) -> keras.Model:
    def layer(x: Tensor, width: int, kernel: int, stride: int = 1, **kwargs: Any) -> Tensor:
        x = conv(width, kernel, stride, **kwargs)(x)
        return layers.BatchNormalization(momentum=0.9)(x) if config.normalize else x

    x = inputs = keras.Input((config.size, config.size, 3))
    for i, width in enumerate(config.stem_widths):
        x = layers.ReLU()(layer(x, width, *((3, 2) if i else (config.stem_kernel, config.stem_stride))))
        for _ in range(config.stem_blocks):
            y = x if config.local else layers.ReLU()(layer(x, width, 3))
            x = layers.ReLU()(layers.Add()([x, layer(y, width, 3, kernel_initializer="glorot_uniform")]))
    return keras.Model(inputs, x)


def _pooled(x: Tensor, factor: int) -> Tensor:
    return ops.average_pool(x, factor, factor) if factor > 1 else x


class Attention(layers.Layer):
    """A pre-norm residual attention on a token map: to itself, or to `memory`; keys and values may be pooled."""

    def __init__(self, width: int, heads: int, pooling: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, self.pooling, self.norm = heads, pooling, layers.LayerNormalization(epsilon=1e-5)
        self.query, self.key, self.value, self.merge = (layers.Dense(width) for _ in range(4))

    def call(self, x: Tensor, memory: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
        y = self.norm(x)
        source = tokens(_pooled(y if memory is None else memory, self.pooling))
        attended = attend(self.query(tokens(y)), self.key(source), self.value(source), self.heads, bias)
        return x + ops.reshape(self.merge(attended), (-1, *x.shape[1:]))


def feed_forward(config: NetworkConfig, side: int) -> keras.Model:
    width = config.stem_widths[-1]
    inputs = keras.Input((side, side, width))
    x = layers.LayerNormalization(epsilon=1e-5)(inputs)
    x = conv(width, activation="relu")(x) if config.local else layers.Dense(4 * width, activation=gelu)(x)
    return keras.Model(inputs, layers.Add()([inputs, layers.Dense(width)(x)]))


def guidance(mask: Tensor, side: int, pooling: int, sigma: float, head_width: int) -> Tensor:
    """σ·mmᵀ/√d, where a token's m is the vector of its patch's mask pixels."""
    m = ops.space_to_depth(mask, mask.shape[1] // side)
    return (sigma / head_width**0.5) * ops.matmul(tokens(m), ops.swapaxes(tokens(_pooled(m, pooling)), 1, 2))[:, None]


def convex_upsample(offsets: Tensor, logits: Tensor, factor: int) -> Tensor:
    """Each fine value is a softmax-weighted mean of its 3×3 coarse neighbours. Beyond the edge, the edge repeats."""
    side = offsets.shape[1]
    padded = ops.concatenate([offsets[:, :1], offsets, offsets[:, -1:]], 1)
    padded = ops.concatenate([padded[:, :, :1], padded, padded[:, :, -1:]], 2)
    around = ops.stack(
        [padded[:, i : i + side, j : j + side] for i in range(3) for j in range(3)], 3
    )  # (B, s, s, 9, 2)
    weights = ops.softmax(ops.reshape(logits, (-1, side, side, factor**2, 9)))
    return ops.depth_to_space(ops.reshape(ops.matmul(weights, around), (-1, side, side, 2 * factor**2)), factor)


def _bilinear_logits(factor: int) -> np.ndarray:
    """Logits under which convex upsampling starts as linear interpolation."""
    tent = np.maximum(1e-2, 1 - np.abs((np.arange(factor)[:, None] + 0.5) / factor - 0.5 - np.arange(-1, 2)))
    return np.log(np.einsum("ai,bj->abij", tent, tent)).astype(np.float32).ravel()


def print_reader() -> keras.Model:
    """Logits, for a grey patch of print, of how many quarter turns it lies anticlockwise."""
    x = inputs = keras.Input((PATCH, PATCH, 1))
    for width, kernel in ((16, 5), (32, 3), (48, 3), (48, 3)):
        x = conv(width, kernel, 2, activation="relu")(x)
    return keras.Model(inputs, layers.Dense(4)(layers.GlobalAveragePooling2D()(x)))


class Network(ConfiguredModel):
    """A square view in 0..255, to the map of its page. Maps span the view, and the photo, from 0 to 1."""

    config_class = NetworkConfig

    def __init__(self, config: NetworkConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        width, cell = config.stem_widths[-1], config.upsampling**2
        self.sides = [config.tokens >> level for level in range(3)]
        self.signature = {
            "view": ((1, config.size, config.size, 3), "uint8"),
            "page": ((1, None, None, 1), "uint8"),
            "previous": ((1, config.nodes, config.nodes, 2), "float32"),
            "again": ((1,), "float32"),
            "size": ((2,), "float32"),
        }
        self.features = feature_extractor(config)
        self.embeddings = [conv(width, 3, 2 if i else 1, kernel_initializer="glorot_uniform") for i in range(3)]
        self.place, self.mode = layers.Dense(width), layers.Dense(width, use_bias=False)
        self.encoder = [Attention(width, config.heads, pooling) for pooling in config.pooling]
        self.encoder_mlps = [feed_forward(config, side) for side in self.sides]
        self.encoder_norms = [layers.LayerNormalization(epsilon=1e-5) for _ in range(3)]
        self.equalizers = [conv(width // 2, 1) for _ in range(3)]
        self.to_mask = conv((3 if config.local else 2) * cell, 1, kernel_initializer="glorot_uniform")
        self.queries = self.add_weight((1, self.sides[2], self.sides[2], width), "random_normal", name="queries")
        self.poolings = config.pooling if config.local else (1, 1, 1)
        self.guided = [Attention(width, config.heads, pooling) for pooling in self.poolings]
        self.crossing = [Attention(width, config.heads, pooling) for pooling in self.poolings]
        self.decoder_mlps = [feed_forward(config, side) for side in self.sides]
        self.to_offsets = conv(2, kernel_initializer="zeros")
        self.to_weights = conv(9 * cell, 1, kernel_initializer="zeros")
        if config.checks:
            self.to_flat, self.print_reader = layers.Dense(1), print_reader()
        self(ops.zeros((1, config.size, config.size, 3)), ops.zeros((1,)), ops.zeros((1, PATCH, PATCH, 1)))

    def _places(self, side: int) -> Tensor:
        xy = warp.identity(side, side, (2, 2)) - 1
        waves = [wave(xy * np.pi * octave / 2) for octave in (1, 2, 4) for wave in (np.sin, np.cos)]
        return self.place(ops.convert_to_tensor(np.concatenate([2 * xy, *waves], -1, dtype=np.float32)[None]))

    def call(self, view: Tensor, again: Tensor, patches: Tensor, training: bool = False) -> dict[str, Tensor]:
        """`again` is 1 for a view that an earlier pass has cut. `patches` of print vote on which way is up."""
        config, again = self.config, again[:, None, None, None]
        x, encoded = self.features(standardized(view), training=training), []
        places = [self._places(side) + self.mode(again) for side in self.sides]
        for i in range(3):
            x = self.encoder_mlps[i](self.encoder[i](self.embeddings[i](x) + places[i]))
            encoded.append(self.encoder_norms[i](x))

        merged = [layer(e) for layer, e in zip(self.equalizers, encoded, strict=True)]
        merged = ops.relu(merged[0] + upsample(merged[1] + upsample(merged[2])))
        # The two classes M. A compact network has a third output, for the sheet itself.
        classes = ops.split(
            f32(ops.depth_to_space(self.to_mask(merged), config.upsampling)), 3 if config.local else 2, -1
        )
        mask_logits = ops.concatenate([0.8 * (classes[1] - classes[0]), *classes[2:]], -1)
        mask = ops.sigmoid(0.8 * (classes[1] - classes[0]))  # softmax(0.8·M)[1]

        x = ops.cast(self.queries, encoded[2].dtype) + ops.zeros_like(encoded[2])
        for i in (2, 1, 0):
            x = (x if i == 2 else upsample(x)) + places[i] + (encoded[i] if config.local else 0)
            head_width = x.shape[-1] // config.heads
            bias = (
                guidance(mask, self.sides[i], self.poolings[i], config.guidance, head_width)
                if config.guidance
                else None
            )
            x = self.decoder_mlps[i](self.crossing[i](self.guided[i](x, bias=bias), encoded[i]))

        offsets = f32(self.to_offsets(x)) * (0.02 - 0.015 * again)
        logits = 0.25 * f32(self.to_weights(x)) + _bilinear_logits(config.upsampling)
        start = MARGIN * again + (1 - 2 * MARGIN * again) * warp.identity(config.nodes, config.nodes, (1, 1))
        outputs = {
            "map": start + convex_upsample(offsets, logits, config.upsampling),
            "mask": mask,
            "mask_logits": mask_logits,
        }
        if config.checks:
            outputs["flat"] = f32(self.to_flat(ops.mean(encoded[2], (1, 2))))[:, 0]
            outputs["votes"] = f32(self.print_reader(standardized(patches)))
        return outputs

    def infer(self, view: Tensor, page: Tensor, previous: Tensor, again: Tensor, size: Tensor) -> dict[str, Tensor]:
        """One pass. `previous` is the map along which view and page were cut, `size` the photo's (x, y)."""
        output = self(view, again, geometry.printed_patches(page))
        grid, checks, span = output["map"], self.config.checks, 1 - 2 * MARGIN
        if checks:
            grid = grid + span * levelling.correction((grid - MARGIN) / span, page)
        found = geometry.composed(previous, grid, again)
        spared = geometry.sparing(grid, output["mask"], found, TRIM * checks)
        return {
            "map": found,
            "next_view": geometry.extended(found, MARGIN),
            "spared": geometry.composed(previous, spared, again),
            "page_size": geometry.page_size(found, size),
            "flat": output["flat"] > 0 if checks else ops.zeros_like(again, "bool"),
            "turns": geometry.turns(output["votes"]) if checks else ops.zeros_like(again, "int32"),
        }
