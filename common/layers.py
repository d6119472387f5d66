"""Layers that more than one paper uses, written with `keras.ops` alone."""

from dataclasses import asdict
from functools import cached_property
from typing import Any, ClassVar, Self

import keras
import numpy as np
from keras import layers, ops

from common import store

Tensor = Any


class ConfiguredModel(keras.Model):
    """A paper's network, built whole from a frozen dataclass.

    `call` is what training sees. `infer` is what the ONNX graph and the SavedModel are made from, and `signature`
    gives the shape and type of each of its arguments.
    """

    config_class: ClassVar[type]
    signature: dict[str, tuple[tuple[int | None, ...], str]]

    def __init__(self, config: Any, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)  # inputs stay float32 under mixed precision
        self.config = config

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "network": asdict(self.config)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(store.configured(cls.config_class, config["network"]), name=config["name"])

    def traced(self) -> Any:
        """`infer` as a TensorFlow function for every input that `signature` allows."""
        import tensorflow as tf

        specs = [tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in self.signature.items()]
        return tf.function(self.infer, input_signature=specs, autograph=False)

    @cached_property
    def _compiled(self) -> Any:
        if keras.backend.backend() == "tensorflow":
            return self.traced()
        import jax

        @jax.jit
        def stateless(values: list[Tensor], inputs: dict[str, Tensor]) -> Any:
            with keras.StatelessScope(list(zip(self.weights, values, strict=True))):
                return self.infer(**inputs)

        # One device's copy, so that a process of a larger run can predict without the others.
        return lambda **inputs: stateless([variable.value.addressable_data(0) for variable in self.weights], inputs)

    def run(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """`infer` with arrays in and out, as `common.runtime.Graph` has it."""
        outputs = self._compiled(**{name: ops.convert_to_tensor(array) for name, array in inputs.items()})
        return {name: ops.convert_to_numpy(tensor) for name, tensor in outputs.items()}


def conv(width: int, kernel: Any = 3, stride: Any = 1, **kwargs: Any) -> layers.Layer:
    """A convolution that keeps the size, scaled for the ReLU that follows it."""
    return layers.Conv2D(width, kernel, stride, "same", **{"kernel_initializer": "he_normal", **kwargs})


class InvertedResidual(layers.Layer):
    """MobileNetV2's block: 1×1 expansion, 3×3 depthwise, linear 1×1 projection, and a residual where shapes allow."""

    def __init__(self, width: int, stride: Any = 1, expansion: int = 4, normalize: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.stride, self.expansion, self.normalize = width, stride, expansion, normalize

    def build(self, shape: tuple[Any, ...]) -> None:
        self.residual = self.stride == 1 and shape[-1] == self.width
        # Without batch norm, a long stack keeps its scale only if each residual branch starts small.
        gain = keras.initializers.VarianceScaling(0.1 if self.residual else 1.0)
        depthwise = keras.initializers.RandomNormal(stddev=(2 / 9) ** 0.5)
        self.convolutions = [
            conv(shape[-1] * self.expansion, 1),
            layers.DepthwiseConv2D(3, self.stride, "same", depthwise_initializer=depthwise),
            conv(self.width, 1, kernel_initializer=gain),
        ]
        self.norms = [layers.BatchNormalization(momentum=0.9) for _ in range(3 if self.normalize else 0)]
        for i, layer in enumerate(self.convolutions):
            layer.build(shape)
            shape = layer.compute_output_shape(shape)
            if self.normalize:
                self.norms[i].build(shape)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        y = x
        for i, layer in enumerate(self.convolutions):
            y = self.norms[i](layer(y), training=training) if self.normalize else layer(y)
            y = ops.relu6(y) if i < 2 else y
        return x + y if self.residual else y

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*self.convolutions[1].compute_output_shape(shape)[:-1], self.width)


def upsample(x: Tensor, factor: int = 2, interpolation: str = "bilinear") -> Tensor:
    """Enlargement, also of a tensor whose size is unknown when traced."""
    with keras.name_scope(f"upsample{factor}"):  # common/convert.py looks for this name
        shape = ops.shape(x)
        return ops.cast(ops.image.resize(x, (shape[1] * factor, shape[2] * factor), interpolation), x.dtype)


def f32(x: Tensor) -> Tensor:
    return ops.cast(x, "float32")


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
    """softmax(QKᵀ/√d + bias)V for each head, on (batch, tokens, width). `bias` broadcasts to (batch, heads, q, k)."""
    width = query.shape[-1]

    def split(x: Tensor) -> Tensor:  # (batch, heads, tokens, d)
        return ops.transpose(ops.reshape(x, (ops.shape(x)[0], -1, heads, width // heads)), (0, 2, 1, 3))

    scores = ops.matmul(split(query * (width // heads) ** -0.5), ops.swapaxes(split(key), 2, 3))
    weights = ops.softmax(scores if bias is None else scores + ops.cast(bias, scores.dtype))
    return ops.reshape(ops.transpose(ops.matmul(weights, split(value)), (0, 2, 1, 3)), (ops.shape(query)[0], -1, width))


def tokens(x: Tensor) -> Tensor:
    """(batch, rows, columns, width) as (batch, tokens, width)."""
    batch, rows, columns, width = ops.shape(x)
    return ops.reshape(x, (batch, rows * columns if x.shape[2] else -1, width))


def gelu(x: Tensor) -> Tensor:
    """The tanh form: ONNX has no operator for the exact one's erfc."""
    return ops.gelu(x, approximate=True)


def argmax(x: Tensor) -> Tensor:
    """Over the last axis. On floats, Keras's own inspects the sign bit, which ONNX cannot."""
    return ops.argmax(ops.cast(ops.equal(x, ops.max(x, -1, keepdims=True)), "int32"), -1)


def standardized(image: Tensor) -> Tensor:
    """Each picture (0..255) less its mean colour, at unit contrast unless it is nearly blank."""
    axes = (1, 2) if image.shape[-1] > 1 else (1, 2, 3)  # ONNX Runtime is far faster over all the last axes
    x = f32(image) - ops.mean(f32(image), axes, keepdims=True)
    return x * ops.rsqrt(ops.mean(x * x, (1, 2, 3), keepdims=True) + 16)


def cross_entropy(logits: Tensor, truth: Tensor, weight: Tensor = 1.0) -> Tensor:
    return ops.mean(weight * (ops.softplus(logits) - truth * logits))
