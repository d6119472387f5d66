"""The paper's equations. Norms are taken per pixel, so that a weight means the same at every picture size."""

from keras import ops

from common.layers import Tensor, f32
from common.training.loop import Objective
from textremoval.config import Recipe
from textremoval.model import Network, critic


def mask_loss(masks: list[Tensor], truth: Tensor) -> Tensor:
    """Lm = Σt 0.7^(N−t) ‖Ot − M‖₂"""
    norms = [ops.mean(ops.sqrt(ops.mean(ops.square(mask - truth), (1, 2, 3)) + 1e-8)) for mask in masks]
    return sum(0.7**age * norm for age, norm in enumerate(reversed(norms)))


def text_loss(output: Tensor, truth: Tensor, strokes: Tensor, emphasis: float = 10.0) -> Tensor:
    """LT = 10 ‖Mt⊙(Iout − Igt)‖₁ + ‖(1 − Mt)⊙(Iout − Igt)‖₁. A gradient into Mt would teach it to vanish."""
    return ops.mean((1 + (emphasis - 1) * ops.stop_gradient(strokes)) * ops.abs(output - truth))


def luma_loss(output: Tensor, truth: Tensor) -> Tensor:
    """LY = ‖Yout − Ygt‖₁"""
    return ops.mean(ops.abs(ops.matmul(output - truth, ops.convert_to_tensor([[0.299], [0.587], [0.114]]))))


def critic_loss(real: Tensor, fake: Tensor) -> Tensor:
    """LD = E relu(1 − D(real)) + E relu(1 + D(fake))"""
    return ops.mean(ops.relu(1 - real)) + ops.mean(ops.relu(1 + fake))


def adversarial_loss(fake: Tensor) -> Tensor:
    """Lg = −E D(fake)"""
    return -ops.mean(fake)


def _visible(picture: Tensor, truth: Tensor, levels: float) -> Tensor:
    """0 where every channel is within 3 levels of the truth, rising to 1 at `levels`. It passes no gradient."""
    error = 255 * ops.max(ops.abs(picture - truth), -1, keepdims=True)
    return ops.stop_gradient(ops.clip((error - 3) / (levels - 3), 0, 1))


def _gate_loss(logits: Tensor, to_open: Tensor, to_shut: Tensor) -> Tensor:
    """Cross-entropy with a weight for each answer."""
    return ops.mean((to_open + to_shut) * ops.softplus(logits) - to_open * logits)


def cover_loss(logits: Tensor, paint: Tensor, image: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy of the fill's gate. Covering clean ground costs only where the paint would show."""
    stained = _visible(image, truth, 16)
    return _gate_loss(logits, 3 * stained, (1 - stained) * _visible(paint, truth, 20))


def trust_loss(steps: list[Tensor], image: Tensor, truth: Tensor, region: Tensor, plain: Tensor) -> Tensor:
    """Cross-entropy of each step's trust. Unlike the δ rule, it sees shadows, and text as bright as its ground.

    Doubting clean ground costs most where the `plain` fill from outside the region misses it, as it does a sign.
    """
    stained, worth = _visible(image, truth, 12), 0.25 * (1 + region) + region * _visible(plain, truth, 60)
    return sum(_gate_loss(logits, worth * (1 - stained), 3 * stained) for logits in steps) / len(steps)


def decibel_loss(output: Tensor, truth: Tensor, region: Tensor) -> Tensor:
    """How far each sample's PSNR inside its regions is below 42 dB. It makes a faint ghost on a plain sign count."""
    error = ops.sum(ops.square(output - truth) * region, (1, 2, 3)) / (3 * ops.sum(region, (1, 2, 3)) + 1)
    return 10 * ops.mean(ops.log10(1 + error * 10**4.2))


def tint_loss(output: Tensor, truth: Tensor) -> Tensor:
    """Cauchy's loss at a scale of 3 levels. Squared error blends two likely colours; this chooses one of them."""
    return ops.mean(ops.log(1 + ops.mean(ops.square(output - truth), -1) * (255 / 3) ** 2))


class TextRemovalObjective(Objective):
    """LG and LD in one sum, with each gradient stopped where it does not belong, so one step updates both networks."""

    def __init__(self, recipe: Recipe) -> None:
        weights = {
            "mask": recipe.mask_weight,
            "text": recipe.text_weight,
            "luma": recipe.luma_weight,
            "adversarial": recipe.adversarial_weight,
            "critic": float(recipe.adversarial_weight > 0),
            "cover": recipe.cover_weight,
            "trust": recipe.trust_weight,
            "decibel": recipe.decibel_weight,
            "tint": recipe.tint_weight,
        }
        super().__init__(Network(recipe.network), weights)
        self.recipe = recipe
        self.critic = critic(recipe.critic_widths) if recipe.adversarial_weight else None

    def terms(self, batch: dict[str, Tensor], training: bool) -> dict[str, Tensor]:
        image, truth, region, true_strokes = (f32(batch[key]) / 255 for key in ("image", "clean", "region", "strokes"))
        output = self.network(image, region)
        result, strokes = output["image"], ops.stop_gradient(output["masks"][-1] if output["masks"] else region)
        terms = {
            "mask": mask_loss(output["masks"], true_strokes),
            "text": text_loss(result, truth, strokes, self.recipe.stroke_emphasis),
            "luma": luma_loss(result, truth),
            "decibel": decibel_loss(result, truth, region),
            "tint": tint_loss(result, truth),
        }
        if "cover" in output:
            terms["cover"] = cover_loss(output["cover_logit"], output["paint"], image, truth)
            terms["trust"] = trust_loss(output["trust_logits"], image, truth, region, output["plain"])
        if self.critic:
            real, fake = (ops.concatenate([2 * picture - 1, region, strokes], -1) for picture in (truth, result))
            frozen = [ops.stop_gradient(variable.value) for variable in self.critic.trainable_variables]
            state = [variable.value for variable in self.critic.non_trainable_variables]
            terms["adversarial"] = adversarial_loss(f32(self.critic.stateless_call(frozen, state, fake)[0]))
            verdicts = f32(self.critic(ops.concatenate([real, ops.stop_gradient(fake)], 0), training=training))
            terms["critic"] = critic_loss(*ops.split(verdicts, 2))
        return terms
