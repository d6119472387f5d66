"""The paper's equations. Norms are taken per pixel, so that a weight means the same at every picture size."""

import keras
from keras import ops

from common.layers import Tensor, f32
from common.models.network import Tensors


def mask_loss(masks: list[Tensor], truth: Tensor) -> Tensor:
    """Lm = Σt 0.7^(N−t) ‖Ot − M‖₂"""
    norms = [ops.mean(ops.sqrt(ops.mean(ops.square(mask - truth), (1, 2, 3)) + 1e-8)) for mask in masks]
    return sum(0.7**age * norm for age, norm in enumerate(reversed(norms)))


def text_loss(output: Tensor, truth: Tensor, strokes: Tensor) -> tuple[Tensor, Tensor]:
    """The two norms of LT = 10 ‖Mt⊙(Iout − Igt)‖₁ + ‖(1 − Mt)⊙(Iout − Igt)‖₁.

    A gradient into Mt would teach it to vanish.
    """
    error, strokes = ops.abs(output - truth), ops.stop_gradient(strokes)
    return ops.mean(strokes * error), ops.mean((1 - strokes) * error)


def luma_loss(output: Tensor, truth: Tensor) -> Tensor:
    """LY = ‖Yout − Ygt‖₁"""
    return ops.mean(ops.abs(ops.matmul(output - truth, ops.convert_to_tensor([[0.299], [0.587], [0.114]]))))


def critic_loss(real: Tensor, fake: Tensor) -> Tensor:
    """LD = E relu(1 − D(real)) + E relu(1 + D(fake))"""
    return ops.mean(ops.relu(1 - real)) + ops.mean(ops.relu(1 + fake))


def adversarial_loss(fake: Tensor) -> Tensor:
    """Lg = −E D(fake)"""
    return -ops.mean(fake)


def region_mask(inputs: Tensors) -> Tensor:
    """Mr, in 0..1."""
    return ops.minimum(f32(inputs["region"]), 1)


def generator_terms(targets: Tensors, outputs: Tensors) -> Tensors:
    """Lm, LT and LY of LG = Lm + LT + LY + Lg. The targets `clean` (Igt) and `strokes` (M) are in 0..255."""
    result, truth, true_strokes = (f32(x) / 255 for x in (outputs["image"], targets["clean"], targets["strokes"]))
    text, background = text_loss(result, truth, outputs["strokes"])
    masks = ops.split(outputs["masks"], outputs["masks"].shape[-1], -1)
    return {
        "mask": mask_loss(masks, true_strokes),
        "text": text,
        "background": background,
        "luma": luma_loss(result, truth),
    }


def adversarial_terms(
    critic: keras.Model, inputs: Tensors, targets: Tensors, outputs: Tensors, training: bool
) -> Tensors:
    """Lg and LD. Each gradient is stopped where it does not belong, so one step on their sum updates both networks."""
    masks = [region_mask(inputs), ops.stop_gradient(outputs["strokes"])]
    real, fake = (ops.concatenate([f32(x) / 127.5 - 1, *masks], -1) for x in (targets["clean"], outputs["image"]))
    frozen = [ops.stop_gradient(variable.value) for variable in critic.trainable_variables]
    state = [variable.value for variable in critic.non_trainable_variables]
    fooled = f32(critic.stateless_call(frozen, state, fake)[0])
    verdicts = f32(critic(ops.concatenate([real, ops.stop_gradient(fake)], 0), training=training))
    return {"adversarial": adversarial_loss(fooled), "critic": critic_loss(*ops.split(verdicts, 2))}
