"""Our recogniser: HSAT's three stages on a strip of any length, with plain convolutions and a CTC head."""

from typing import Any

import keras
from keras import layers, ops

from common.layers import Standardize, Tensor, as_output, attend, conv, f32
from common.models.network import Network, Tensors
from recognition import model
from recognition.compact import losses
from recognition.compact.config import LOSS_WEIGHTS, CompactConfig
from recognition.rivals import Columns


def distance_bias(rows: int, columns: Tensor, key_stride: int, heads: int) -> Tensor:
    """A penalty that grows with the columns between two tokens, at another slope for each head (ALiBi)."""

    def centres(stride: int) -> Tensor:
        return ops.concatenate([(f32(ops.arange(columns // stride, dtype="int32")) + 0.5) * stride] * (rows // stride))

    distance = ops.abs(centres(1)[:, None] - centres(key_stride))
    return ops.convert_to_tensor([[[-(2 ** (-1 - 3 * i / max(1, heads - 1)))]] for i in range(heads)]) * distance


class EncoderBlock(model.EncoderBlock):
    """With dense projections. If `local`, attention fades with distance, so that long lines read like short ones."""

    def __init__(self, width: int, heads: int, mlp_ratio: int, local: bool = True, **kwargs: Any) -> None:
        super().__init__(width, heads, mlp_ratio, **kwargs)
        self.local = local

    def projection(self, width: int, name: str) -> layers.Layer:
        return layers.Dense(width, name=name)

    def call(self, grid: Tensor) -> Tensor:
        (batch, rows, columns, width), x = ops.shape(grid), ops.reshape(grid, (-1, grid.shape[-1]))
        y = context = self.norms[0](x)
        if rows > 2:  # pooling, in place of the paper's stride of 2 in K and V
            context = ops.reshape(ops.mean(ops.reshape(y, (-1, 2, columns // 2, 2, width)), (1, 3)), (-1, width))
        projected = (layer(z) for layer, z in zip(self.projections, (y, context, context), strict=True))
        query, key, value = (ops.reshape(z, (batch, -1, width)) for z in projected)
        bias = distance_bias(rows, columns, 2 if rows > 2 else 1, self.heads) if self.local else None
        x = x + self.merge(ops.reshape(attend(query, key, value, self.heads, bias), (-1, width)))
        return ops.reshape(x + self.reduce(ops.relu(self.expand(self.norms[1](x)))), (batch, rows, columns, width))


def stages(config: Any, x: Tensor, local: bool = True) -> Tensor:
    for stage, (width, depth) in enumerate(zip(config.widths, config.depths, strict=True), 1):
        x = conv(width, 3, (2, 1), activation="relu", name=f"stage_{stage}_reduction")(x)
        x = conv(width, 3 if width < config.widths[-1] else (1, 3), name=f"stage_{stage}_embedding")(x)
        x = model.TokenNorm(name=f"stage_{stage}_norm")(x)
        for i in range(1, depth + 1):
            name = f"stage_{stage}_block_{i}"
            x = EncoderBlock(width, width // config.head_width, config.mlp_ratio, local, name=name)(x)
    return x


class CompactReader(Network):
    """A grey `image` in 0..255, 32 px high, to the CTC `logits` of each 4 px column and the logit of `upright`."""

    config_class = CompactConfig
    default_loss_weights = LOSS_WEIGHTS

    def __init__(self, config: CompactConfig) -> None:
        image = keras.Input((config.height, config.width, 1), name="image")
        x = Standardize(name="standardized")(image)
        for i, (width, stride) in enumerate(zip(config.stem_widths, config.stem_strides, strict=True)):
            x = conv(width, 3 if i else 4, stride, activation="relu", name=f"stem_{i + 1}")(x)
        x = Columns(name="columns")(stages(config, x))
        upright = layers.Dense(1, name="orientation")(layers.GlobalAveragePooling1D(name="mean_column")(x))
        logits = layers.Dense(config.classes, name="classifier")(x)
        outputs = {"logits": as_output(logits, "logits"), "upright": as_output(upright, "upright")}
        super().__init__(config, image, outputs, "compact_reader")

    def loss_terms(self, inputs: Tensor, targets: Tensors, outputs: Tensors, training: bool) -> Tensors:
        return losses.terms(targets, outputs)
