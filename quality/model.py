"""DSIQA-NET (Jiao and Zhang 2025), in the paper's order: the document stream, the natural stream, and their fusion."""

from typing import Any

import keras
from keras import layers, ops

from common.layers import Float32Layer, Layer, Shape, Tensor, as_output, attend, conv, gelu, tokens
from common.models.network import Network, Tensors
from quality import losses
from quality.config import DOCUMENT_SHARE, LOSS_WEIGHTS, DsiqaConfig

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


class VitTokens(Layer):
    """A map of patches as tokens, after a class token, with learned positions."""

    def build(self, shape: Shape) -> None:
        self.class_token = self.add_weight((1, 1, shape[-1]), "zeros", name="class_token")
        self.positions = self.add_weight((1, *self.compute_output_shape(shape)[1:]), "random_normal", name="positions")

    def call(self, patches: Tensor) -> Tensor:
        x = tokens(patches)
        return ops.concatenate([self.class_token + ops.zeros_like(x[:, :1]), x], 1) + self.positions

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], 1 + shape[1] * shape[2], shape[3]


class VitBlock(Layer):
    activation = staticmethod(gelu)

    def __init__(self, width: int, heads: int, mlp_ratio: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.norm1, self.norm2 = (layers.LayerNormalization(epsilon=1e-6, name=name) for name in ("norm1", "norm2"))
        self.qkv, self.merge = layers.Dense(3 * width, name="qkv"), layers.Dense(width, name="merge")
        self.expand, self.reduce = layers.Dense(mlp_ratio * width, name="expand"), layers.Dense(width, name="reduce")

    def build(self, shape: Shape) -> None:
        for layer in (self.norm1, self.norm2, self.qkv, self.merge, self.expand):
            layer.build(shape)
        self.reduce.build((*shape[:-1], self.expand.units))

    def call(self, x: Tensor) -> Tensor:
        query, key, value = ops.split(self.qkv(self.norm1(x)), 3, -1)
        x = x + self.merge(attend(query, key, value, self.heads))
        return x + self.reduce(self.activation(self.expand(self.norm2(x))))


def patch_embedding(config: DsiqaConfig, crops: Tensor) -> Tensor:
    x = layers.Rescaling(1 / 127.5, -1, dtype="float32", name="vit_input")(crops)
    return layers.Conv2D(config.width, config.patch, config.patch, name="vit_patches")(x)


def vit(config: DsiqaConfig, patches: Tensor, block: type[VitBlock] = VitBlock) -> Tensor:
    """F: the patch tokens of four of a ViT's later blocks, joined along channels."""
    x, shape = VitTokens(name="vit_tokens")(patches), (config.width, config.heads, config.mlp_ratio)
    outputs = [x := block(*shape, name=f"vit_block_{i}")(x) for i in range(max(config.taps) + 1)]
    joined = layers.Concatenate(name="vit_taps")([outputs[tap] for tap in config.taps])
    return layers.LayerNormalization(epsilon=1e-6, name="F")(layers.Cropping1D((1, 0), name="vit_patch_tokens")(joined))


class TransposedAttention(Layer):
    """Attention across channels: F̂ = Wp·(V·softmax(KᵀQ/α)) + F, with α = √tokens."""

    def build(self, shape: Shape) -> None:
        self.query, self.key, self.value, self.project = (
            layers.Dense(shape[-1], name=name) for name in ("query", "key", "value", "project")
        )
        for layer in (self.query, self.key, self.value, self.project):
            layer.build(shape)

    def call(self, features: Tensor) -> Tensor:
        # Held as QᵀK, so that the softmax runs over the last axis: the channels of V that are mixed.
        scores = ops.matmul(ops.swapaxes(self.query(features), 1, 2), self.key(features)) / features.shape[1] ** 0.5
        return self.project(ops.matmul(self.value(features), ops.swapaxes(ops.softmax(scores), 1, 2))) + features


def mlp(x: Tensor, width: int, outputs: int, name: str) -> Tensor:
    return layers.Dense(outputs, name=f"{name}_logits")(layers.Dense(width, "relu", name=f"{name}_hidden")(x))


class ScoreWeighting(Float32Layer):
    """S1 = Σ w·s / Σ w over a crop's patches, and their mean weight. Without `weighting`, every w is 1."""

    def __init__(self, weighting: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.weighting = weighting

    def call(self, score_logits: Tensor, weight_logits: Tensor) -> tuple[Tensor, Tensor]:
        weights = ops.sigmoid(weight_logits) if self.weighting else ops.ones_like(weight_logits)
        return losses.weighted_mean(ops.sigmoid(score_logits), weights, 1), ops.mean(weights, 1)

    def compute_output_shape(self, shape: Shape) -> tuple[Shape, Shape]:
        return (shape[0], 1), (shape[0], 1)


def document_stream(config: DsiqaConfig, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """From F: F̂, the predicted OCR accuracy S1, and the crop's weight."""
    if config.transposed:
        features = TransposedAttention(name="transposed_attention")(features)
    heads = [mlp(features, config.width // 2, 1, name) for name in ("patch_score", "patch_weight")]
    return features, *ScoreWeighting(config.weighting, name="score_weighting")(*heads)


def resnet(config: DsiqaConfig, x: Tensor, stem: tuple[int, int] = (7, 2), batch_norm: bool = True) -> list[Tensor]:
    """The output of each of the four stages. Layers are named as in timm, so that its weights can be loaded."""

    def unit(x: Tensor, width: int, kernel: int, stride: int, name: str, norm: str, relu: bool = True) -> Tensor:
        x = layers.ZeroPadding2D(kernel // 2, name=f"{name}.padding")(x) if kernel > 1 else x
        start = "he_normal" if relu or batch_norm else "glorot_uniform"
        x = layers.Conv2D(width, kernel, stride, use_bias=not batch_norm, kernel_initializer=start, name=name)(x)
        x = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=norm)(x) if batch_norm else x
        return layers.ReLU(name=f"{name}.relu")(x) if relu else x

    x = layers.ZeroPadding2D(1, name="maxpool.padding")(unit(x, config.resnet_widths[0], *stem, "conv1", "bn1"))
    x, outputs = layers.MaxPooling2D(3, 2, name="maxpool")(x), []
    for stage, (width, count) in enumerate(zip(config.resnet_widths, config.resnet_blocks, strict=True), 1):
        for block in range(count):
            name, stride, y = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1, x
            basic, bottleneck = (
                [(width, 3, stride), (width, 3, 1)],
                [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)],
            )
            plan = bottleneck if config.bottleneck else basic
            for i, shape in enumerate(plan, 1):
                y = unit(y, *shape, f"{name}.conv{i}", f"{name}.bn{i}", relu=i < len(plan))
            if x.shape[1:] != y.shape[1:]:
                x = unit(x, y.shape[-1], 1, stride, f"{name}.downsample.0", f"{name}.downsample.1", relu=False)
            x = layers.ReLU(name=name)(layers.Add(name=f"{name}.sum")([x, y]))
        outputs.append(x)
    return outputs


def imagenet_input(crops: Tensor) -> Tensor:
    scale = [1 / deviation for deviation in _IMAGENET_DEVIATION]
    offset = [-mean / deviation for mean, deviation in zip(_IMAGENET_MEAN, _IMAGENET_DEVIATION, strict=True)]
    return layers.Rescaling(scale, offset, dtype="float32", name="resnet_input")(crops)


def natural_stream(stages: list[Tensor]) -> tuple[Tensor, Tensor]:
    """A ResNet's shallow, local features joined with its deep ones, and from them the appearance S2."""
    parts = []
    for i, x in enumerate(stages[:-1], 1):
        x = layers.GlobalAveragePooling2D(name=f"local_{i}_pooling")(conv(16, 1, name=f"local_{i}_conv")(x))
        parts.append(layers.Dense(16, name=f"local_{i}")(x))
    parts.append(layers.Dense(176, name="deep")(layers.GlobalAveragePooling2D(name="deep_pooling")(stages[-1])))
    features = layers.Concatenate(name="natural_features")(parts)
    return features, as_output(mlp(features, 112, 1, "appearance"), "S2", "sigmoid")


class Fusion(Float32Layer):
    """S = 0.8·S1 + 0.2·S2"""

    def call(self, accuracy: Tensor, appearance: Tensor) -> Tensor:
        return DOCUMENT_SHARE * accuracy + (1 - DOCUMENT_SHARE) * appearance


def scores(accuracy: Tensor, weight: Tensor, appearance: Tensor) -> Tensors:
    accuracy, weight = as_output(accuracy, "S1"), as_output(weight, "crop_weight")
    fused = Fusion(name="S")(accuracy, appearance)
    return {"score": fused, "accuracy": accuracy, "appearance": appearance, "weight": weight}


class DsiqaNet(Network):
    """`crops` in 0..255, to each one's `score` (S), `accuracy` (S1), `appearance` (S2), and `weight` in its page."""

    config_class = DsiqaConfig
    default_loss_weights = LOSS_WEIGHTS

    def __init__(self, config: DsiqaConfig) -> None:
        crops = keras.Input((config.crop, config.crop, 3), name="crops")
        _, accuracy, weight = document_stream(config, vit(config, patch_embedding(config, crops)))
        _, appearance = natural_stream(resnet(config, imagenet_input(crops)))
        super().__init__(config, crops, scores(accuracy, weight, appearance), "dsiqa_net")

    def loss_terms(self, inputs: Tensor, targets: Tensors, outputs: Tensors, training: bool) -> Tensors:
        return losses.terms(targets, outputs)
