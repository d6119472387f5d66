"""HSAT (Chen, Chen and Lin 2022): a bottleneck stack, three stages of self-attention, and parallel decoding."""

import math
from typing import Any

from keras import layers, ops

from common.layers import (
    ConfiguredModel,
    InvertedResidual,
    Tensor,
    argmax,
    attend,
    conv,
    f32,
    gelu,
    standardized,
    tokens,
    upsample,
)
from recognition.config import NetworkConfig
from recognition.decoding import decode_slots, decode_spelled

# MobileNetV2's table: expansion, width, blocks, first stride.
_MOBILENET = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1))


def stem(config: NetworkConfig) -> list[layers.Layer]:
    shapes = list(zip(config.stem_widths, config.stem_strides, strict=True))
    if config.stem == "bottleneck":
        return [InvertedResidual(width, stride, 6, normalize=True) for width, stride in shapes]
    if config.stem == "plain":
        return [conv(width, 3 if i else 4, stride, activation="relu") for i, (width, stride) in enumerate(shapes)]
    if config.stem == "none":
        return [layers.AveragePooling2D(math.prod(config.stem_strides))]
    blocks = [
        InvertedResidual(width, 1 if i else stride, expansion, normalize=True)
        for expansion, width, count, stride in _MOBILENET
        for i in range(count)
    ]
    first = [conv(32, 3, 2), layers.BatchNormalization(momentum=0.9), layers.ReLU(6)]
    return [*first, *blocks, conv(config.stem_widths[-1], 1)]


def _distance_bias(rows: int, columns: Tensor, key_stride: int, heads: int) -> Tensor:
    """A penalty that grows with the columns between two tokens, at another slope for each head (ALiBi)."""

    def centres(stride: int) -> Tensor:
        return ops.concatenate([(f32(ops.arange(columns // stride, dtype="int32")) + 0.5) * stride] * (rows // stride))

    distance = ops.abs(centres(1)[:, None] - centres(key_stride))
    return ops.convert_to_tensor([[[-(2 ** (-1 - 3 * i / max(1, heads - 1)))]] for i in range(heads)]) * distance


class EncoderBlock(layers.Layer):
    """A pre-norm Transformer block on a 2-D token map, with depthwise-separable convolutions for Q, K and V."""

    def __init__(self, config: NetworkConfig, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config, self.heads = config, width // config.head_width
        self.norms = [layers.LayerNormalization(epsilon=1e-5) for _ in range(2)]
        self.projections = [
            layers.SeparableConv2D(width, 3, stride, "same") if config.separable else layers.Dense(width)
            for stride in (1, 2, 2)
        ]
        self.merge = layers.Dense(width)
        self.expand = layers.Dense(config.mlp_ratio * width, activation=gelu if config.separable else "relu")
        self.reduce = layers.Dense(width)

    def build(self, shape: tuple[Any, ...]) -> None:
        for layer in (*self.projections, self.merge, self.expand, *self.norms):
            layer.build(shape if isinstance(layer, layers.SeparableConv2D) else (None, shape[-1]))
        self.reduce.build((None, self.expand.units))

    def call(self, grid: Tensor) -> Tensor:
        (batch, rows, columns, width), x = ops.shape(grid), ops.reshape(grid, (-1, grid.shape[-1]))
        y = context = self.norms[0](x)
        pooled = self.config.separable or rows > 2
        if self.config.separable:
            y = context = ops.reshape(y, (batch, rows, columns, width))
        elif pooled:  # in place of the stride of 2 in K and V
            context = ops.mean(ops.reshape(y, (-1, 2, columns // 2, 2, width)), (1, 3))
            context = ops.reshape(context, (-1, width))
        projected = (layer(z) for layer, z in zip(self.projections, (y, context, context), strict=True))
        query, key, value = (ops.reshape(z, (batch, -1, width)) for z in projected)
        bias = _distance_bias(rows, columns, 2 if pooled else 1, self.heads) if self.config.local else None
        x = x + self.merge(ops.reshape(attend(query, key, value, self.heads, bias), (-1, width)))
        return ops.reshape(x + self.reduce(self.expand(self.norms[1](x))), (batch, rows, columns, width))


class TokenNorm(layers.LayerNormalization):
    """Layer norm on a flat list of the tokens, which the ONNX converter cannot mistake for a channels-first map."""

    def build(self, shape: tuple[Any, ...]) -> None:
        super().build((None, shape[-1]))

    def call(self, grid: Tensor) -> Tensor:
        return ops.reshape(super().call(ops.reshape(grid, (-1, grid.shape[-1]))), ops.shape(grid))


def stage(config: NetworkConfig, width: int, depth: int) -> list[layers.Layer]:
    stride = (2, config.column_stride)
    if not config.separable:
        embedding = [conv(width, 3, stride, activation="relu"), conv(width, 3 if width < config.widths[-1] else (1, 3))]
    elif config.column_stride == 2:
        embedding = [layers.SeparableConv2D(width, 3, stride, "same")]
    else:  # TensorFlow's depthwise convolution takes equal strides only
        embedding = [layers.SeparableConv2D(width, 3, 1, "same", activation="relu"), layers.MaxPooling2D(stride)]
    return [*embedding, TokenNorm(), *(EncoderBlock(config, width) for _ in range(depth))]


class AttentionDecoder(layers.Layer):
    """Table 3's rival: an LSTM that attends over the columns and writes one class a step."""

    def __init__(self, config: NetworkConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        width = config.widths[-1] // 2
        self.config, self.cell = config, layers.LSTMCell(width)
        self.keys, self.query, self.score = (layers.Dense(units) for units in (width, width, 1))
        self.classify = layers.Dense(config.classes)

    def call(self, x: Tensor, labels: Tensor | None = None) -> Tensor:
        """With `labels`, each step is told the true class before it; without, its own answer."""
        keys, outputs = self.keys(x), []
        state = [ops.zeros_like(keys[:, 0])] * 2
        previous = ops.full_like(keys[:, 0, 0], self.config.classes - 1, "int32")
        for step in range(self.config.slots - 1):
            weights = ops.softmax(self.score(ops.tanh(keys + self.query(state[0])[:, None])), 1)
            written = ops.one_hot(previous, self.config.classes, dtype=x.dtype)
            output, state = self.cell(ops.concatenate([ops.sum(weights * x, 1), written], -1), state)
            outputs.append(self.classify(output))
            previous = argmax(outputs[-1]) if labels is None else labels[:, step]
        return ops.stack(outputs, 1)


class Network(ConfiguredModel):
    """Grey crops in 0..255, to the logits of each slot after [GO], or of each column."""

    config_class = NetworkConfig

    def __init__(self, config: NetworkConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.signature = {
            "image": ((None, config.height, config.width, 1), "uint8"),
            "allowed": ((config.classes,), "bool"),
            "spelling": ((None,), "int32"),
        }
        self.stem = stem(config)
        self.stages = [
            layer for sizes in zip(config.widths, config.depths, strict=True) for layer in stage(config, *sizes)
        ]
        self.norm = layers.LayerNormalization(epsilon=1e-5)
        if config.head == "parallel":
            self.to_slots = layers.Dense(config.slots)
        count = 2 if config.head.startswith("bilstm") else 0
        self.lstms = [
            layers.Bidirectional(layers.LSTM(config.widths[-1] // 2, return_sequences=True)) for _ in range(count)
        ]
        self.classify = AttentionDecoder(config) if config.head == "bilstm_attention" else layers.Dense(config.classes)
        if config.orientation:
            self.to_upright = layers.Dense(1)
        self(ops.zeros((1, config.height, config.width or 32, 1)))

    def call(self, image: Tensor, labels: Tensor | None = None, training: bool = False) -> dict[str, Tensor]:
        x = standardized(image)
        for layer in self.stem:
            x = layer(x, training=training)
        if self.config.stem_upsampling > 1:
            x = upsample(x, self.config.stem_upsampling)
        for layer in self.stages:
            x = layer(x)
        rows, x = x.shape[1], self.norm(tokens(x))
        outputs = {"upright": f32(self.to_upright(ops.mean(x, 1)))[:, 0]} if self.config.orientation else {}
        if self.config.head == "parallel":  # a dense layer across the tokens; slot 0 is [GO], which nothing reads
            x = ops.swapaxes(self.to_slots(ops.swapaxes(x, 1, 2)), 1, 2)[:, 1:]
        else:
            x = ops.mean(ops.reshape(x, (ops.shape(x)[0], rows, -1, x.shape[-1])), 1)
        for layer in self.lstms:
            x = layer(x)
        logits = self.classify(x, labels) if self.config.head == "bilstm_attention" else self.classify(x)
        return {"logits": f32(logits), **outputs}

    def infer(self, image: Tensor, allowed: Tensor, spelling: Tensor) -> dict[str, Tensor]:
        """Decode with the allowed classes only. `classes` is 0 where no character is written."""
        output = self(image)
        probabilities = ops.softmax(output["logits"] - 1e4 * (1 - f32(allowed)))
        classes, certainty, score = (
            decode_spelled(probabilities, self.config.alphabet, spelling)
            if self.config.ctc
            else decode_slots(probabilities)
        )
        confidence = ops.minimum(ops.exp(score), 1.0)
        upright = ops.sigmoid(output["upright"]) if self.config.orientation else ops.ones_like(confidence)
        length = ops.maximum(ops.sum(f32(classes > 0), 1), 1.0)
        score = upright * ops.exp(score / length)  # by which the readings of a crop's turns are compared
        return {"classes": classes, "certainty": certainty, "confidence": confidence, "score": score}
