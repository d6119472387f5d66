"""Layers and operations that more than one paper uses, written with `keras.ops` alone."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import keras
from keras import layers, ops

Tensor = Any
Shape = tuple[Any, ...]
Operation = Callable[..., Tensor]
_replacements: ContextVar[Mapping[Operation, Operation]] = ContextVar("replacements")


def replaceable(operation: Operation) -> Operation:
    """An operation that an export may compute in another way, which gives the same and suits its runtime."""

    @wraps(operation)
    def chosen(*args: Any) -> Tensor:
        return _replacements.get({}).get(chosen, operation)(*args)

    return chosen


@contextmanager
def replaced(operations: Mapping[Operation, Operation]) -> Iterator[None]:
    token = _replacements.set(operations)
    try:
        yield
    finally:
        _replacements.reset(token)


class Layer(layers.Layer):
    """A layer that a .keras file can name. Its output has the shape of its first input, unless it says otherwise."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        keras.saving.register_keras_serializable(cls.__module__)(cls)

    def compute_output_shape(self, shape: Shape) -> Any:
        return shape


class Float32Layer(Layer):
    """A layer that keeps full precision when the others compute in bfloat16."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})


def conv(width: int, kernel: Any = 3, stride: Any = 1, **kwargs: Any) -> layers.Layer:
    """A convolution that keeps the size, scaled for the ReLU that follows it."""
    return layers.Conv2D(width, kernel, stride, "same", **{"kernel_initializer": "he_normal", **kwargs})


def build_in_turn(stack: list[layers.Layer], shape: Shape) -> None:
    for layer in stack:
        layer.build(shape)
        shape = layer.compute_output_shape(shape)


class InvertedResidual(Layer):
    """MobileNetV2's block: 1×1 expansion to `hidden` channels, 3×3 depthwise, and a linear 1×1 projection.

    With `shortcut`, the input is added wherever it has the output's shape. With `normalize`, each has batch norm.
    """

    def __init__(
        self, width: int, hidden: int, stride: int = 1, normalize: bool = False, shortcut: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.hidden, self.stride, self.normalize, self.shortcut = width, hidden, stride, normalize, shortcut

    def build(self, shape: Shape) -> None:
        self.residual = self.shortcut and self.stride == 1 and shape[-1] == self.width
        # Without batch norm, a long stack keeps its scale only if each residual branch starts small.
        gain = keras.initializers.VarianceScaling(0.1 if self.residual else 1.0)
        depthwise = keras.initializers.RandomNormal(stddev=(2 / 9) ** 0.5)
        self.convolutions = [
            conv(self.hidden, 1, name="expand"),
            layers.DepthwiseConv2D(3, self.stride, "same", depthwise_initializer=depthwise, name="depthwise"),
            conv(self.width, 1, kernel_initializer=gain, name="project"),
        ]
        build_in_turn(self.convolutions, shape)
        self.norms = [layers.BatchNormalization(momentum=0.9, name=f"norm_{i}") for i in range(3 * self.normalize)]
        for norm, width in zip(self.norms, (self.hidden, self.hidden, self.width), strict=False):
            norm.build((None, None, None, width))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        y = x
        for i, layer in enumerate(self.convolutions):
            y = self.norms[i](layer(y), training=training) if self.normalize else layer(y)
            y = ops.relu6(y) if i < 2 else y
        return x + y if self.residual else y

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], *(length and -(-length // self.stride) for length in shape[1:3]), self.width


def upsample(x: Tensor, factor: int = 2, interpolation: str = "bilinear") -> Tensor:
    """Enlargement, also of a tensor whose size is unknown when traced."""
    with keras.name_scope(f"upsample{factor}"):  # common/models/convert.py looks for this name
        shape = ops.shape(x)
        return ops.cast(ops.image.resize(x, (shape[1] * factor, shape[2] * factor), interpolation), x.dtype)


def enlarged_shape(shape: Shape, factor: int, width: int) -> Shape:
    return shape[0], *(length and length * factor for length in shape[1:3]), width


class Upsample(Layer):
    """Bilinear."""

    def __init__(self, factor: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = factor

    def call(self, x: Tensor) -> Tensor:
        return upsample(x, self.factor)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return enlarged_shape(shape, self.factor, shape[-1])


class PixelShuffle(Float32Layer):
    """Each cell's channels become a square of `factor` px."""

    def __init__(self, factor: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = factor

    def call(self, x: Tensor) -> Tensor:
        return ops.depth_to_space(x, self.factor) if self.factor > 1 else x

    def compute_output_shape(self, shape: Shape) -> Shape:
        return enlarged_shape(shape, self.factor, shape[-1] // self.factor**2)


class Standardize(Float32Layer):
    """Each picture (0..255) less its mean colour, at unit contrast unless it is nearly blank."""

    def call(self, image: Tensor) -> Tensor:
        axes = (1, 2) if image.shape[-1] > 1 else (1, 2, 3)  # ONNX Runtime is far faster over all the last axes
        x = image - ops.mean(image, axes, keepdims=True)
        return x * ops.rsqrt(ops.mean(x * x, (1, 2, 3), keepdims=True) + 16)


def tokens(x: Tensor) -> Tensor:
    """(batch, rows, columns, width) as (batch, tokens, width)."""
    batch, rows, columns, width = ops.shape(x)
    return ops.reshape(x, (batch, rows * columns if x.shape[2] else -1, width))


def f32(x: Tensor) -> Tensor:
    return ops.cast(x, "float32")


def as_output(x: Tensor, name: str, activation: str = "linear") -> Tensor:
    """A named float32 tensor of a functional model."""
    return layers.Activation(activation, dtype="float32", name=name)(x)


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
    """softmax(QKᵀ/√d + bias)V for each head, on (batch, tokens, width). `bias` broadcasts to (batch, heads, q, k)."""
    width = query.shape[-1]

    def split(x: Tensor) -> Tensor:  # (batch, heads, tokens, d)
        return ops.transpose(ops.reshape(x, (ops.shape(x)[0], -1, heads, width // heads)), (0, 2, 1, 3))

    scores = ops.matmul(split(query * (width // heads) ** -0.5), ops.swapaxes(split(key), 2, 3))
    weights = ops.softmax(scores if bias is None else scores + ops.cast(bias, scores.dtype))
    return ops.reshape(ops.transpose(ops.matmul(weights, split(value)), (0, 2, 1, 3)), (ops.shape(query)[0], -1, width))


def gelu(x: Tensor) -> Tensor:
    """The tanh form: ONNX has no operator for the exact one's erfc."""
    return ops.gelu(x, approximate=True)


def argmax(x: Tensor) -> Tensor:
    """Over the last axis. On floats, Keras's own inspects the sign bit, which ONNX cannot."""
    return ops.argmax(ops.cast(ops.equal(x, ops.max(x, -1, keepdims=True)), "int32"), -1)


def cross_entropy(logits: Tensor, truth: Tensor, weight: Tensor = 1.0) -> Tensor:
    return ops.mean(weight * (ops.softplus(logits) - truth * logits))
