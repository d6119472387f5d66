"""The layers of our eraser. Those without weights work on planes, (batch, channel, row, column), in 0..1."""

from typing import Any

from keras import layers, ops

from common.layers import Float32Layer, Layer, Shape, Tensor, upsample
from textremoval.compact.planes import fill_by_surface, interleaved, outside, planar, push_pull


def _with_channels(planes: Shape, count: int) -> Shape:
    return planes[0], count, *planes[2:]


def _interleaved_shape(planes: Shape, channels: int) -> Shape:
    return planes[0], *planes[2:], channels


class Conv2DTranspose(layers.Conv2DTranspose, Layer):
    """Keras's layer. A 2×2 kernel converts to 3 ONNX nodes this way, instead of 35."""

    def call(self, x: Tensor) -> Tensor:
        if self.kernel_size == (1, 1):
            return upsample(self.activation(ops.conv(x, ops.swapaxes(self.kernel, 2, 3)) + self.bias), 2, "nearest")
        if self.kernel_size != self.strides:
            return super().call(x)
        kernel = ops.transpose(ops.reshape(self.kernel, (1, 1, -1, x.shape[-1])), (0, 1, 3, 2))
        return ops.depth_to_space(self.activation(ops.conv(x, kernel) + ops.tile(self.bias, [4])), 2)


class ConvGRU(Layer):
    """The paper's cell with plain convolutions, so that Wx*X + Wh*H is one convolution of the two joined."""

    def __init__(self, width: int, kernel: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.update_gate = layers.Conv2D(width, kernel, padding="same", activation="sigmoid", name="update_gate")
        self.reset_gate = layers.Conv2D(width, kernel, padding="same", activation="sigmoid", name="reset_gate")
        self.candidate = layers.Conv2D(width, kernel, padding="same", activation="tanh", name="candidate")

    def build(self, shape: Shape) -> None:
        self.update_gate.build((*shape[:-1], 2 * shape[-1]))
        self.reset_gate.build((*shape[:-1], 2 * shape[-1]))
        self.candidate.build(shape)

    def call(self, x: Tensor, state: Tensor | None = None) -> Tensor:
        if state is None:
            return self.update_gate(ops.concatenate([x, ops.zeros_like(x)], -1)) * self.candidate(x)
        joined = ops.concatenate([x, state], -1)
        candidate = self.candidate(x + self.reset_gate(joined) * state)
        return state + self.update_gate(joined) * (candidate - state)


class Planar(Float32Layer):
    def call(self, x: Tensor) -> Tensor:
        return planar(x)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], shape[3], *shape[1:3]


class Interleaved(Float32Layer):
    def call(self, x: Tensor) -> Tensor:
        return interleaved(x)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return _interleaved_shape(shape, shape[1])


class OutsideFill(Float32Layer):
    """The regions, filled from the pixels outside them."""

    def call(self, image: Tensor, region: Tensor) -> Tensor:
        return push_pull(image, outside(region))


class StrokeInput(Float32Layer):
    """The picture and the regions, with the last mask and how the picture differs from the last fill."""

    def call(self, image: Tensor, region: Tensor, mask: Tensor, fill: Tensor) -> Tensor:
        # A gradient through these hints costs a tenth of a step and makes the masks worse.
        hints = [ops.stop_gradient(x) for x in (mask, 2 * (image - fill))]
        return interleaved(ops.concatenate([2 * image - 1, region, *hints], 1))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return _interleaved_shape(shape, 8)


class TrustedFill(Float32Layer):
    """From two planes of logits: the strokes, the trust in each pixel, its logit, and a fill from trusted pixels."""

    def call(self, image: Tensor, logits: Tensor) -> tuple[Tensor, ...]:
        mask, trust = ops.split(ops.sigmoid(logits), 2, 1)
        trust = ops.square((1 - mask) * trust)
        return mask, trust, logits[:, 1:], push_pull(image, trust)

    def compute_output_shape(self, shape: Shape) -> tuple[Shape, ...]:
        return *[_with_channels(shape, 1)] * 3, shape


class GroundInput(Float32Layer):
    """The ground alone, so that no letter can leave its shape in the paint."""

    def call(self, image: Tensor, region: Tensor, trust: Tensor, fill: Tensor) -> Tensor:
        kept = trust * (image - fill)
        return interleaved(ops.stop_gradient(ops.concatenate([2 * (fill + kept) - 1, region, 1 - trust, 4 * kept], 1)))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return _interleaved_shape(shape, 8)


class SurfaceFill(Float32Layer):
    """A fill in which no colour crosses an edge. `logits` has a channel for each surface, at half size."""

    def call(self, image: Tensor, trust: Tensor, logits: Tensor) -> Tensor:
        shares = ops.square(ops.sigmoid(planar(logits))) + 1e-5
        return fill_by_surface(image, trust, ops.split(shares, logits.shape[-1], 1))


class Composite(Float32Layer):
    """The corrected fill over the picture. Returns the result, that paint, its opacity, and the opacity's logit."""

    def call(self, image: Tensor, fill: Tensor, head: Tensor, trust_logit: Tensor | None = None) -> tuple[Tensor, ...]:
        residual, logit = ops.split(head, [3], 1)
        logit = 4 * logit if trust_logit is None else 4 * logit - trust_logit
        cover = ops.clip(1.1 * ops.sigmoid(logit) - 0.05, 0, 1)  # it reaches 1, so no trace of a stroke remains
        paint = fill + 0.25 * residual
        return image + cover * (paint - image), paint, cover, logit

    def compute_output_shape(self, shape: Shape) -> tuple[Shape, ...]:
        return shape, shape, *[_with_channels(shape, 1)] * 2
