"""The losses of our eraser: the paper's, less the adversarial ones, and four of our own."""

from keras import ops

from common.layers import Tensor, f32
from common.models.network import Tensors
from textremoval.losses import generator_terms, region_mask


def _visibility(picture: Tensor, truth: Tensor, levels: float) -> Tensor:
    """0 where every channel is within 3 levels of the truth, rising to 1 at `levels`. It passes no gradient."""
    error = 255 * ops.max(ops.abs(picture - truth), -1, keepdims=True)
    return ops.stop_gradient(ops.clip((error - 3) / (levels - 3), 0, 1))


def _gate_loss(logits: Tensor, to_open: Tensor, to_shut: Tensor) -> Tensor:
    """Cross-entropy with a weight for each answer."""
    return ops.mean((to_open + to_shut) * ops.softplus(logits) - to_open * logits)


def cover_loss(logits: Tensor, paint: Tensor, image: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy of the fill's gate. Covering clean ground costs only where the paint would show."""
    stained = _visibility(image, truth, 16)
    return _gate_loss(logits, 3 * stained, (1 - stained) * _visibility(paint, truth, 20))


def trust_loss(steps: list[Tensor], image: Tensor, truth: Tensor, region: Tensor, plain: Tensor) -> Tensor:
    """Cross-entropy of each step's trust. Unlike the δ rule, it sees shadows, and text as bright as its ground.

    Doubting clean ground costs most where the `plain` fill from outside the region misses it, as it does a sign.
    """
    stained, worth = _visibility(image, truth, 12), 0.25 * (1 + region) + region * _visibility(plain, truth, 60)
    return sum(_gate_loss(logits, worth * (1 - stained), 3 * stained) for logits in steps) / len(steps)


def decibel_loss(output: Tensor, truth: Tensor, region: Tensor) -> Tensor:
    """How far each sample's PSNR inside its regions is below 42 dB. It makes a faint ghost on a plain sign count."""
    error = ops.sum(ops.square(output - truth) * region, (1, 2, 3)) / (3 * ops.sum(region, (1, 2, 3)) + 1)
    return 10 * ops.mean(ops.log10(1 + error * 10**4.2))


def tint_loss(output: Tensor, truth: Tensor) -> Tensor:
    """Cauchy's loss at a scale of 3 levels. Squared error blends two likely colours; this chooses one of them."""
    return ops.mean(ops.log(1 + ops.mean(ops.square(output - truth), -1) * (255 / 3) ** 2))


def terms(inputs: Tensors, targets: Tensors, outputs: Tensors) -> Tensors:
    image, truth, result = (f32(x) / 255 for x in (inputs["image"], targets["clean"], outputs["image"]))
    region, trust = region_mask(inputs), outputs["trust_logits"]
    return generator_terms(targets, outputs) | {
        "cover": cover_loss(outputs["cover_logits"], outputs["paint"], image, truth),
        "trust": trust_loss(ops.split(trust, trust.shape[-1], -1), image, truth, region, outputs["outside_fill"]),
        "decibel": decibel_loss(result, truth, region),
        "tint": tint_loss(result, truth),
    }
