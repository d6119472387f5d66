"""The generator and the discriminator of Wang, Quan, Hou, Zhang and Yan (2022), in the paper's order."""

from collections.abc import Mapping
from typing import Any

import keras
from keras import layers, ops

from common.layers import InvertedResidual, Layer, Shape, Tensor, as_output, conv
from common.models.network import Network, Tensors
from textremoval import losses
from textremoval.config import LOSS_WEIGHTS, GeneratorConfig


def convolution(block: str, expansion: int, width: int, name: str, stride: int = 1, gate: bool = False) -> layers.Layer:
    """One of the paper's 3×3 layers: an inverted residual block, or for Table 4 a plain convolution.

    No layer has batch norm. In a `gate`, the layer is linear at its end and has no shortcut.
    """
    if block == "plain":
        return conv(width, 3, stride, activation=None if gate else "relu6", name=name)
    return InvertedResidual(width, expansion * width, stride, shortcut=not gate, name=name)


class ConvGRU(Layer):
    """One step of the convolutional gated recurrent unit. X and H have one width, since the candidate adds them."""

    def __init__(self, width: int, block: str = "inverted", expansion: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        names = "w_xu", "w_hu", "w_xr", "w_hr", "w"
        self.convolutions = [convolution(block, expansion, width, name, gate=True) for name in names]

    def build(self, shape: Shape) -> None:
        for layer in self.convolutions:
            layer.build(shape)

    def call(self, x: Tensor, state: Tensor | None = None) -> Tensor:
        """The next state H. The first state is zero. Each convolution holds its bias."""
        (w_xu, w_hu, w_xr, w_hr, w), h = self.convolutions, ops.zeros_like(x) if state is None else state
        u = ops.sigmoid(w_xu(x) + w_hu(h))  # u = σ(Wxu*X + Whu*H + bu)
        r = ops.sigmoid(w_xr(x) + w_hr(h))  # r = σ(Wxr*X + Whr*H + br)
        candidate = ops.tanh(w(x + r * h))  # h̃ = tanh(W*(X + r⊙H) + b)
        return (1 - u) * h + u * candidate


def stroke_stage(config: GeneratorConfig, image: Tensor, region: Tensor) -> list[Tensor]:
    """Text stroke mask generation: the mask O of each of the N steps, which share their weights."""
    kind, width = (config.block, config.expansion), config.stroke_width
    blocks = [convolution(*kind, width, f"stroke_block_{i + 1}") for i in range(config.stroke_blocks)]
    gru, to_mask = ConvGRU(width, *kind, name="conv_gru"), layers.Conv2D(1, 3, padding="same", name="stroke_logits")
    masks, state = [region], None
    for step in range(1, config.steps + 1):
        x = layers.Concatenate(name=f"stroke_input_{step}")([image, region, masks[-1]])
        for block in blocks:
            x = block(x)
        state = layers.Identity(name=f"state_{step}")(gru(x, state))
        masks.append(as_output(to_mask(state), f"stroke_mask_{step}", "sigmoid"))  # O = σ(Wo*H + bo)
    return masks[1:]


def erasing_stage(config: GeneratorConfig, x: Tensor) -> Tensor:
    """Text erasure: an encoder and a decoder with skips, from (It, Mr, Mt) to the picture less one half."""
    kind, skips = (config.block, config.expansion), []
    for level, width in enumerate(config.erase_widths):
        x = convolution(*kind, width, f"encoder_{level}_a", stride=2 if level else 1)(x)
        skips.append(x := convolution(*kind, width, f"encoder_{level}_b")(x))
    for i in range(config.middle_blocks):
        x = convolution(*kind, width, f"middle_{i + 1}")(x)
    for level, skip in reversed(list(enumerate(skips[:-1]))):
        x = layers.Conv2DTranspose(skip.shape[-1], 4, 2, "same", activation="relu6", name=f"decoder_{level}_up")(x)
        x = convolution(*kind, skip.shape[-1], f"decoder_{level}")(layers.Add(name=f"skip_{level}")([x, skip]))
    return conv(3, kernel_initializer=keras.initializers.VarianceScaling(0.01), name="to_rgb")(x)


class SpectralConv(Layer):
    """A 5×5 stride-2 convolution with W/σ(W). The raw kernel is kept, and the gradient passes through σ."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width

    def build(self, shape: Shape) -> None:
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

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], *(length and -(-length // 2) for length in shape[1:3]), self.width


def discriminator(widths: tuple[int, ...]) -> keras.Model:
    """SN-PatchGAN on (image, Mr, Mt). Every element of its output is a verdict."""
    x = inputs = keras.Input((None, None, 5))
    for i, width in enumerate(widths):
        x = SpectralConv(width, name=f"critic_{i + 1}")(ops.leaky_relu(x, 0.2) if i else x)
    return keras.Model(inputs, x, name="discriminator")


class Generator(Network):
    """`image` (It) in 0..255 and `region` (Mr), which is 0 outside the text, to:

    `image` (Iout) in 0..255, `strokes` (Mt) in 0..1, and `masks`, with a channel for each step's O.
    """

    config_class: Any = GeneratorConfig
    default_loss_weights = LOSS_WEIGHTS

    def __init__(self, config: GeneratorConfig) -> None:
        inputs = {name: keras.Input((None, None, n), name=name) for name, n in (("image", 3), ("region", 1))}
        image = layers.Rescaling(2 / 255, -1, dtype="float32", name="centred_image")(inputs["image"])
        region = layers.ReLU(max_value=1, name="region_mask")(inputs["region"])
        masks, painted = self.stages(config, image, region)
        outputs = {
            "image": layers.Rescaling(255, 127.5, dtype="float32", name="erased")(painted),
            "strokes": as_output(masks[-1], "strokes"),
            "masks": layers.Concatenate(dtype="float32", name="masks")(masks),
        }
        super().__init__(config, inputs, outputs, "text_removal_generator")

    @staticmethod
    def stages(config: Any, image: Tensor, region: Tensor) -> tuple[list[Tensor], Tensor]:
        masks = stroke_stage(config, image, region) or [region]  # Table 3's TE_GD has no stroke stage
        return masks, erasing_stage(config, layers.Concatenate(name="erasing_input")([image, region, masks[-1]]))

    def compile(
        self, optimizer: Any = "adam", loss: Any = None, loss_weights: Mapping[str, float] | None = None, **kwargs: Any
    ) -> None:
        """With the adversarial loss, the discriminator joins the model as `critic`, and `fit` trains both."""
        weights = {**self.default_loss_weights, **(loss_weights or {})}
        if loss is None and not weights["adversarial"]:
            loss_weights = weights | {"critic": 0}
        elif loss is None and not hasattr(self, "critic"):
            self.critic = discriminator(self.config.critic_widths)
        super().compile(optimizer, loss, loss_weights, **kwargs)

    def loss_terms(self, inputs: Tensors, targets: Tensors, outputs: Tensors, training: bool) -> Tensors:
        terms = losses.generator_terms(targets, outputs)
        if "adversarial" in self.term_weights:
            terms |= losses.adversarial_terms(self.critic, inputs, targets, outputs, training)
        return terms
