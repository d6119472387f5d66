"""What the paper compares HSAT's parts with: other stems (Table 2), and recurrent heads (Table 3)."""

import math
from typing import Any

import keras
from keras import layers, ops

from common.layers import InvertedResidual, Layer, Shape, Tensor, argmax, conv, tokens
from recognition.config import HsatConfig

# MobileNetV2's table: expansion, width, blocks, first stride.
_MOBILENET = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1))


def stem(config: HsatConfig, x: Tensor) -> Tensor:
    """Table 2: nothing but a reduction, or a whole MobileNetV2."""
    if config.stem == "none":
        return layers.AveragePooling2D(math.prod(config.stem_strides), name="stem_pooling")(x)
    x = layers.BatchNormalization(momentum=0.9, name="stem_norm")(conv(32, 3, 2, name="stem_first")(x))
    x = layers.ReLU(6, name="stem_relu")(x)
    for group, (expansion, width, count, stride) in enumerate(_MOBILENET, 1):
        for i in range(count):
            name = f"stem_block_{group}_{i + 1}"
            x = InvertedResidual(width, expansion * x.shape[-1], 1 if i else stride, normalize=True, name=name)(x)
    return conv(config.stem_widths[-1], 1, name="stem_last")(x)


def column_embedding(width: int, name: str, x: Tensor) -> Tensor:
    """Halve the rows and keep the columns. TensorFlow's depthwise convolution takes equal strides only."""
    x = layers.SeparableConv2D(width, 3, 1, "same", activation="relu", name=f"{name}_embedding")(x)
    return layers.MaxPooling2D((2, 1), name=f"{name}_pooling")(x)


class Columns(Layer):
    """The mean token of each column, after layer norm."""

    def build(self, shape: Shape) -> None:
        self.norm = layers.LayerNormalization(epsilon=1e-5, name="norm")
        self.norm.build((None, None, shape[-1]))

    def call(self, grid: Tensor) -> Tensor:
        batch, rows, _, width = ops.shape(grid)
        return ops.mean(ops.reshape(self.norm(tokens(grid)), (batch, rows, -1, width)), 1)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], *shape[2:]


class AttentionDecoder(Layer):
    """An LSTM that attends over the columns and writes one class a step."""

    def __init__(self, width: int, classes: int, steps: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.classes, self.steps, self.cell = classes, steps, layers.LSTMCell(width, name="cell")
        self.keys, self.query = layers.Dense(width, name="keys"), layers.Dense(width, name="query")
        self.score, self.classify = layers.Dense(1, name="score"), layers.Dense(classes, name="classify")

    def build(self, shape: Shape) -> None:
        self.cell.build((None, shape[-1] + self.classes))
        self.keys.build(shape)
        for layer in (self.query, self.score, self.classify):
            layer.build((None, None, self.cell.units) if layer is self.score else (None, self.cell.units))

    def call(self, x: Tensor, labels: Tensor | None = None) -> Tensor:
        """With `labels`, each step is told the true class before it; without, its own answer."""
        keys, outputs = self.keys(x), []
        state = [ops.zeros_like(keys[:, 0])] * 2
        previous = ops.full_like(keys[:, 0, 0], self.classes - 1, "int32")
        for step in range(self.steps):
            weights = ops.softmax(self.score(ops.tanh(keys + self.query(state[0])[:, None])), 1)
            written = ops.one_hot(previous, self.classes, dtype=x.dtype)
            output, state = self.cell(ops.concatenate([ops.sum(weights * x, 1), written], -1), state)
            outputs.append(self.classify(output))
            previous = argmax(outputs[-1]) if labels is None else labels[:, step]
        return ops.stack(outputs, 1)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], self.steps, self.classes


def recurrent_head(config: HsatConfig, image: Tensor, x: Tensor) -> tuple[Any, Tensor]:
    """Table 3: two BiLSTM layers under CTC or an attention decoder. Returns the model's inputs and the logits.

    The decoder's optional input `previous` holds the true labels, for teacher forcing.
    """
    x, width = Columns(name="columns")(x), config.widths[-1] // 2
    for i in (1, 2) if config.head.startswith("bilstm") else ():
        x = layers.Bidirectional(layers.LSTM(width, return_sequences=True), name=f"bilstm_{i}")(x)
    if config.label_slots is None:
        return image, layers.Dense(config.classes, name="classifier")(x)
    previous = keras.Input((config.label_slots,), dtype="int32", optional=True, name="previous")
    decoder = AttentionDecoder(width, config.classes, config.label_slots, name="classifier")
    return {"image": image, "previous": previous}, decoder(x, previous)
