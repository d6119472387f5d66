"""The losses of our recogniser."""

from keras import ops

from common.layers import cross_entropy
from common.models.network import Tensors
from recognition.losses import ctc_loss


def terms(targets: Tensors, outputs: Tensors) -> Tensors:
    """A crop that was turned over teaches the orientation alone."""
    upright = targets["upright"]
    text = ops.mean(ctc_loss(outputs["logits"], targets["labels"]) * upright)
    return {"text": text, "upright": cross_entropy(outputs["upright"][:, 0], upright)}
