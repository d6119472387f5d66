"""The generator (stroke stage, then erasing stage) and the SN-PatchGAN critic of Wang et al. (2022)."""

from typing import Any

import keras
from keras import layers, ops

from common.layers import ConfiguredModel, InvertedResidual, Tensor, conv, f32, upsample
from textremoval import retouching
from textremoval.config import NetworkConfig
from textremoval.planes import beyond, by_surface, grow, interleaved, planar, push_pull


class Conv2DTranspose(layers.Conv2DTranspose):
    """Keras's layer, under its name in weight files. A 2×2 kernel converts to 3 ONNX nodes this way, instead of 35."""

    def call(self, x: Tensor) -> Tensor:
        if self.kernel_size == (1, 1):
            return upsample(self.activation(ops.conv(x, ops.swapaxes(self.kernel, 2, 3)) + self.bias), 2, "nearest")
        if self.kernel_size != self.strides:
            return super().call(x)
        kernel = ops.transpose(ops.reshape(self.kernel, (1, 1, -1, x.shape[-1])), (0, 1, 3, 2))
        return ops.depth_to_space(self.activation(ops.conv(x, kernel) + ops.tile(self.bias, [4])), 2)


def encoder_decoder(
    config: NetworkConfig, channels: int, widths: tuple[int, ...], depth: tuple[int, int]
) -> keras.Model:
    """Blocks at the first width, (stride 2, stride 1) down to the last, more blocks, and back up with skips."""

    def block(x: Tensor, width: int, stride: int = 1) -> Tensor:
        if config.block == "inverted":
            return InvertedResidual(width, stride, config.expansion)(x)
        return conv(width, 3, stride, activation="relu6")(x)

    inputs = keras.Input((None, None, channels))
    x, skips = block(inputs, widths[0], config.stride), []
    for _ in range(depth[0] - 1):
        x = block(x, widths[0])
    for width in widths[1:]:
        skips.append(x)
        x = block(block(x, width, 2), width)
    for _ in range(depth[1]):
        x = block(x, widths[-1])
    for skip in reversed(skips):
        x = Conv2DTranspose(skip.shape[-1], config.up_kernel, 2, "same", activation="relu6")(x)
        x = block(x + skip, skip.shape[-1])
    return keras.Model(inputs, x)


class ConvGRU(layers.Layer):
    """One step of the paper's cell. Input and state have one width, since the candidate adds them."""

    def __init__(self, width: int, kernel: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # Wx*X + Wh*H is one convolution of the two joined.
        self.update_gate = layers.Conv2D(width, kernel, padding="same", activation="sigmoid")
        self.reset_gate = layers.Conv2D(width, kernel, padding="same", activation="sigmoid")
        self.candidate = layers.Conv2D(width, kernel, padding="same", activation="tanh")

    def build(self, shape: tuple[Any, ...]) -> None:
        self.update_gate.build((*shape[:-1], 2 * shape[-1]))
        self.reset_gate.build((*shape[:-1], 2 * shape[-1]))
        self.candidate.build(shape)

    def call(self, x: Tensor, state: Tensor | None = None) -> Tensor:
        """The next state. The first state is zero."""
        if state is None:
            return self.update_gate(ops.concatenate([x, ops.zeros_like(x)], -1)) * self.candidate(x)
        joined = ops.concatenate([x, state], -1)
        candidate = self.candidate(x + self.reset_gate(joined) * state)
        return state + self.update_gate(joined) * (candidate - state)


class Network(ConfiguredModel):
    """The generator. Pictures are in 0..1, and masks are 1 on text."""

    config_class = NetworkConfig

    def __init__(self, config: NetworkConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.signature = {name: ((1, n, None, None), "uint8") for name, n in (("image", 3), ("region", 1), ("own", 1))}
        channels, cell = 8 if config.fill else 5, config.stride**2
        if config.steps:
            self.features = encoder_decoder(config, channels, config.stroke_widths, config.stroke_blocks)
            self.gru = ConvGRU(config.stroke_widths[0], config.gate_kernel)
            self.to_strokes = layers.Conv2D(cell * (2 if config.fill else 1), 3, padding="same")
        self.eraser = encoder_decoder(config, channels, config.erase_widths, config.erase_blocks)
        small = keras.initializers.VarianceScaling(0.01)
        self.to_picture = conv(cell * (4 if config.fill else 3), kernel_initializer=small)
        if config.surfaces:
            self.to_surfaces = conv(config.surfaces, 1)
        self(ops.zeros((1, config.multiple, config.multiple, 3)), ops.zeros((1, config.multiple, config.multiple, 1)))

    def _full_size(self, x: Tensor) -> Tensor:
        return planar(f32(ops.depth_to_space(x, self.config.stride) if self.config.stride > 1 else x))

    def call(self, image: Tensor, region: Tensor) -> dict[str, Any]:
        """`masks` has O of each step, and its last is Mt. With a fill, `cover` is its opacity, `plain` its start."""
        return dict(keras.tree.map_structure(interleaved, self._on_planes(planar(image), planar(region))))

    def _on_planes(self, image: Tensor, region: Tensor) -> dict[str, Any]:
        def joined(mask: Tensor, fill: Tensor | None) -> Tensor:
            # Beside a fill, a gradient through the inputs costs a tenth of a step and makes the masks worse.
            hints = [mask] if fill is None else [ops.stop_gradient(x) for x in (mask, 2 * (image - fill))]
            return interleaved(ops.concatenate([2 * image - 1, region, *hints], 1))

        mask, state, masks, trusts = region, None, [], []
        fill = plain = push_pull(image, beyond(region)) if self.config.fill else None
        for _ in range(self.config.steps):
            state = self.gru(self.features(joined(mask, fill)), state)
            logits = self._full_size(self.to_strokes(state))
            mask = ops.sigmoid(logits)
            if self.config.fill:  # a second output says which pixels a fill should draw on
                mask, trust = ops.split(mask, 2, 1)
                trusts.append(logits[:, 1:])
                trust = ops.square((1 - mask) * trust)
                fill = push_pull(image, trust)
            masks.append(mask)
        if self.config.surfaces:  # it is shown the ground alone, so that no letter can leave its shape in the paint
            kept = trust * (image - fill)
            ground = ops.concatenate([2 * (fill + kept) - 1, region, 1 - trust, 4 * kept], 1)
            features = self.eraser(interleaved(ops.stop_gradient(ground)))
        else:
            features = self.eraser(joined(mask, fill))
        painted = self._full_size(self.to_picture(features))
        if self.config.surfaces:
            shares = ops.square(ops.sigmoid(planar(f32(self.to_surfaces(features))))) + 1e-5
            fill = by_surface(image, trust, ops.split(shares, self.config.surfaces, 1))
        if fill is None:
            return {"masks": masks, "image": 0.5 + painted}
        residual, logit = ops.split(painted, [3], 1)
        logit = 4 * logit - trusts[-1] if self.config.surfaces else 4 * logit
        cover = ops.clip(1.1 * ops.sigmoid(logit) - 0.05, 0, 1)  # it reaches 1, so no trace of a stroke remains
        paint = fill + 0.25 * residual
        parts = {"paint": paint, "cover": cover, "cover_logit": logit, "trust_logits": trusts, "plain": plain}
        return {"masks": masks, "image": image + cover * (paint - image), **parts}

    def infer(self, image: Tensor, region: Tensor, own: Tensor) -> dict[str, Tensor]:
        """Erase a window's planes, whose `region` marks all text to go, and `own` the one region that it is for.

        Returns bytes: the erased picture, the strokes, and how much of each pixel was replaced.
        """
        image, region, own = (f32(x) / 255 for x in (image, region, own))
        output = self._on_planes(image, region)
        cover = output["cover"] if self.config.fill else grow(region)
        erased, flat = retouching.flatten_ground(image, output["image"], cover, own)
        strokes = output["masks"][-1] if output["masks"] else region
        results = {"erased": erased, "strokes": strokes, "cover": ops.maximum(cover, flat)}
        return {name: ops.cast(ops.relu6(6 * x) * (255 / 6) + 0.5, "uint8") for name, x in results.items()}


class SpectralConv(layers.Layer):
    """A 5×5 stride-2 convolution with W/σ(W). The raw kernel is kept, and the gradient passes through σ."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width

    def build(self, shape: tuple[Any, ...]) -> None:
        self.kernel = self.add_weight((5, 5, shape[-1], self.width), "glorot_uniform", name="kernel", autocast=False)
        self.bias = self.add_weight((self.width,), "zeros", name="bias")
        self.u = self.add_weight((1, self.width), "random_normal", trainable=False, name="u", autocast=False)

    def normalized_kernel(self, training: bool = False) -> Tensor:
        """One power iteration from the stored `u`, which only training moves."""
        matrix = ops.reshape(self.kernel, (-1, self.width))
        v = ops.stop_gradient(ops.normalize(ops.matmul(self.u, ops.transpose(matrix))))
        u = ops.stop_gradient(ops.normalize(v @ matrix))
        if training:
            self.u.assign(u)
        return self.kernel / ops.sum((v @ matrix) * u)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        return ops.conv(x, ops.cast(self.normalized_kernel(training), x.dtype), 2, "same") + self.bias


def critic(widths: tuple[int, ...]) -> keras.Model:
    """SN-PatchGAN on (image, Mr, Mt). Every element of its output is a verdict."""
    x = inputs = keras.Input((None, None, 5))
    for i, width in enumerate(widths):
        x = SpectralConv(width)(ops.leaky_relu(x, 0.2) if i else x)
    return keras.Model(inputs, x)
