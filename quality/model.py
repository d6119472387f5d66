"""DSIQA-NET (Jiao and Zhang 2025): a document stream for OCR accuracy, and a natural stream for appearance."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from common.layers import ConfiguredModel, Tensor, attend, conv, f32, gelu, standardized, tokens
from common.synth.damage import REASONS
from quality.config import DOCUMENT_SHARE, NetworkConfig

_STEM = (6, 4), (3, 2), (3, 1)  # kernel and stride of the first, the second and any further convolution
_LUMA = np.kron(np.eye(16), [[0.299], [0.587], [0.114]]).astype(np.float32)  # 16 pixels at a time is faster than one
_BITE = 6  # most crops around a hidden area lose little, or lie along the margin
NO_TEXT = 0.04  # a crop of no more weight than this is paper, desk or picture


class VitBlock(layers.Layer):
    def __init__(self, config: NetworkConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads, activation = config.heads, "relu" if config.stem_widths else gelu
        self.norm1, self.norm2 = (layers.LayerNormalization(epsilon=1e-6) for _ in range(2))
        self.qkv, self.merge = layers.Dense(3 * config.width), layers.Dense(config.width)
        self.expand, self.reduce = layers.Dense(config.mlp_ratio * config.width, activation), layers.Dense(config.width)

    def call(self, x: Tensor) -> Tensor:
        query, key, value = ops.split(self.qkv(self.norm1(x)), 3, -1)
        x = x + self.merge(attend(query, key, value, self.heads))
        return x + self.reduce(self.expand(self.norm2(x)))


class Vit(layers.Layer):
    """Crops in 0..255, to the patch tokens of the tapped blocks, joined along channels."""

    def __init__(self, config: NetworkConfig, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config, side = (
            config,
            config.crop // config.patch // (8 if config.stem_widths else 1),
        )
        self.stem = [conv(w, *_STEM[min(i, 2)], activation="relu") for i, w in enumerate(config.stem_widths)]
        if config.stem_widths:
            self.exposure = layers.Dense(config.width)
        self.patches = layers.Conv2D(config.width, config.patch, config.patch)
        self.first = self.add_weight((1, 1, config.width), "zeros", name="first")
        self.places = self.add_weight((1, 1 + side**2, config.width), "random_normal", name="places")
        self.blocks = [VitBlock(config) for _ in range(max(config.taps) + 1)]

    def call(self, crops: Tensor) -> Tensor:
        if self.stem:
            grey = ops.matmul(ops.reshape(crops, (-1, len(_LUMA))), ops.convert_to_tensor(_LUMA))
            x = standardized(grey := ops.reshape(grey, (-1, *crops.shape[1:3], 1)))
            for layer in self.stem:
                x = layer(x)
            level = ops.mean(grey, (1, 2, 3), keepdims=True)  # what unit contrast hides
            level, spread = level[:, 0, 0], ops.mean((grey - level) * (grey - level), (1, 2, 3), keepdims=True)[:, 0, 0]
            x = tokens(self.patches(x)) + self.exposure(ops.stack([level / 64 - 2, ops.log(1 + spread) / 2 - 3], -1))
        else:
            x = tokens(self.patches(crops / 127.5 - 1))
        x = ops.concatenate([ops.cast(self.first, x.dtype) + ops.zeros_like(x[:, :1]), x], 1) + ops.cast(
            self.places, x.dtype
        )
        outputs = [x := block(x) for block in self.blocks]
        return ops.concatenate([outputs[tap] for tap in self.config.taps], -1)[:, 1:]


class TransposedAttention(layers.Layer):
    """Attention across channels: F̂ = Wp·(V·softmax(KᵀQ/α)) + F, with α = √tokens."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.query, self.key, self.value, self.project = (layers.Dense(width) for _ in range(4))

    def call(self, features: Tensor) -> Tensor:
        # Held as QᵀK, so that the softmax runs over the last axis: the channels of V that are mixed.
        scores = ops.matmul(ops.swapaxes(self.query(features), 1, 2), self.key(features)) / features.shape[1] ** 0.5
        return self.project(ops.matmul(self.value(features), ops.swapaxes(ops.softmax(scores), 1, 2))) + features


def resnet(config: NetworkConfig) -> keras.Model:
    """The output of each of the four stages. Layers are named as in timm, so that its weights can be loaded."""

    def unit(x: Tensor, width: int, kernel: int, stride: int, names: tuple[str, str], relu: bool = True) -> Tensor:
        x = layers.ZeroPadding2D(kernel // 2)(x) if kernel > 1 else x
        start = "he_normal" if relu or config.normalize else "glorot_uniform"
        x = layers.Conv2D(
            width, kernel, stride, use_bias=not config.normalize, kernel_initializer=start, name=names[0]
        )(x)
        x = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=names[1])(x) if config.normalize else x
        return layers.ReLU()(x) if relu else x

    inputs = keras.Input((config.crop, config.crop, 3))
    x = unit(
        inputs, config.resnet_widths[0], 7 if config.resnet_stride == 2 else 5, config.resnet_stride, ("conv1", "bn1")
    )
    x, outputs = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x)), []
    for stage, (width, count) in enumerate(zip(config.resnet_widths, config.resnet_blocks, strict=True), 1):
        for block in range(count):
            name, stride, y = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1, x
            plan = (
                [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
                if config.bottleneck
                else [(width, 3, stride), (width, 3, 1)]
            )
            for i, shape in enumerate(plan, 1):
                y = unit(y, *shape, (f"{name}.conv{i}", f"{name}.bn{i}"), relu=i < len(plan))
            if x.shape[1:] != y.shape[1:]:
                x = unit(x, y.shape[-1], 1, stride, (f"{name}.downsample.0", f"{name}.downsample.1"), relu=False)
            x = layers.ReLU()(layers.Add()([x, y]))
        outputs.append(x)
    return keras.Model(inputs, outputs)


def weighted(scores: Tensor, weights: Tensor, axis: Any) -> Tensor:
    """Σ w·s / Σ w"""
    return ops.sum(scores * weights, axis) / (ops.sum(weights, axis) + 1e-6)


def _head(width: int, outputs: int) -> keras.Model:
    return keras.Sequential([layers.Dense(width, "relu"), layers.Dense(outputs)])


class Network(ConfiguredModel):
    """Crops (N, crop, crop, 3) in 0..255, to scores for each."""

    config_class = NetworkConfig

    def __init__(self, config: NetworkConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.signature = {
            "crops": ((None, config.crop, config.crop, 3), "uint8"),
            "bordering": ((None,), "float32"),
            "hidden": ((), "float32"),
        }
        self.vit, self.norm = Vit(config), layers.LayerNormalization(epsilon=1e-6)
        if config.transposed:
            self.transposed = TransposedAttention(config.width * len(config.taps))
        self.to_score, self.to_weight = _head(config.width // 2, 1), _head(config.width // 2, 1)
        self.to_reasons = _head(64, len(REASONS))
        self.resnet = resnet(config)
        self.shallow = [
            keras.Sequential([conv(16, 1), layers.GlobalAveragePooling2D(), layers.Dense(16)]) for _ in range(3)
        ]
        self.deep, self.to_appearance = layers.Dense(176), _head(112, 1)
        self(ops.zeros((1, config.crop, config.crop, 3)))

    def call(self, crops: Tensor, training: bool = False) -> dict[str, Tensor]:
        """For each crop: its accuracy, its patches' mean weight, its appearance and its reasons' logits."""
        config, crops = self.config, f32(crops)
        features = self.norm(self.vit(crops))
        features = self.transposed(features) if config.transposed else features
        scores, area = (ops.sigmoid(f32(head(features)[..., 0])) for head in (self.to_score, self.to_weight))
        weights = area if config.weighting else ops.ones_like(area)

        if config.normalize:
            scaled = (crops - ops.convert_to_tensor([123.675, 116.28, 103.53])) / ops.convert_to_tensor(
                [58.395, 57.12, 57.375]
            )
        else:
            scaled = crops * (1 / 64) - 3
        *early, last = self.resnet(scaled, training=training)
        local = [layer(x) for layer, x in zip(self.shallow, early, strict=True)]
        natural = ops.concatenate([*local, self.deep(ops.mean(last, (1, 2)))], -1)
        return {
            "accuracy": weighted(scores, weights, 1),
            "weight": ops.mean(weights, 1),
            "appearance": ops.sigmoid(f32(self.to_appearance(natural)[:, 0])),
            "reasons": f32(self.to_reasons(ops.concatenate([ops.mean(features, 1), natural], -1))),
        }

    def infer(self, crops: Tensor, bordering: Tensor, hidden: Tensor) -> dict[str, Tensor]:
        """Pool one page's crops. `hidden` more are solid black or burnt out, and `bordering` marks those next to them.

        A margin costs nothing. What eats into text is taken to hide text, the more surely the more is lost at its edge.
        """
        output = self(crops)
        accuracy, weight = output["accuracy"], ops.relu(output["weight"] - NO_TEXT)
        lost = hidden * ops.minimum(_BITE * weighted(weight * ops.relu(0.95 - accuracy), bordering, 0), ops.max(weight))
        total = ops.sum(weight) + lost + 1e-6
        page_accuracy, appearance = (ops.sum(weight * x) / total for x in (accuracy, output["appearance"]))
        blame = (weight * (1.05 - accuracy))[:, None]
        return {
            "score": DOCUMENT_SHARE * page_accuracy + (1 - DOCUMENT_SHARE) * appearance,
            "ocr_accuracy": page_accuracy,
            "appearance": appearance,
            "reasons": weighted(ops.sigmoid(output["reasons"]), blame, 0),
            "text": ops.max(weight),
            "crop_accuracy": accuracy,
            "crop_weight": weight,
        }
