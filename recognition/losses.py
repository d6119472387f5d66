"""Cross-entropy over the slots, as in the paper, and CTC."""

from keras import ops

from common.layers import Tensor, cross_entropy, f32
from common.training.loop import Objective
from recognition.config import NetworkConfig
from recognition.model import Network


def slot_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """For each sample, the mean over its characters and its [S]. Labels are padded with 0, which is [S] too."""
    counted = f32(ops.cumsum(f32(ops.equal(labels, 0)), 1) <= 1)
    losses = ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)
    return ops.sum(losses * counted, 1) / ops.sum(counted, 1)


def ctc_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """For each sample, −log P(label), summed over every alignment."""
    lengths = ops.sum(ops.cast(labels > 0, "int32"), 1)
    return ops.ctc_loss(labels, logits, lengths, ops.zeros_like(lengths) + ops.shape(logits)[1])


class RecognitionObjective(Objective):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(Network(config), {"text": 1.0, "upright": 3.0 * config.orientation})

    def terms(self, batch: dict[str, Tensor], training: bool) -> dict[str, Tensor]:
        config, labels, upright = self.network.config, batch["labels"], batch["upright"]
        output = self.network(batch["image"], labels, training=training)
        losses = (ctc_loss if config.ctc else slot_loss)(output["logits"], labels)
        terms = {"text": ops.mean(losses * upright)}
        if config.orientation:
            terms["upright"] = cross_entropy(output["upright"], upright)
        return terms
