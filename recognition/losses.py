"""Cross-entropy over the slots, and CTC for Table 3's rival."""

from keras import ops

from common.layers import Tensor, f32


def slot_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """For each sample, the mean over its characters and its [S]. Labels are padded with 0, which is [S] too."""
    counted = f32(ops.cumsum(f32(ops.equal(labels, 0)), 1) <= 1)
    losses = ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)
    return ops.sum(losses * counted, 1) / ops.sum(counted, 1)


def ctc_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """For each sample, −log P(label), summed over every alignment."""
    lengths = ops.sum(ops.cast(labels > 0, "int32"), 1)
    return ops.ctc_loss(labels, logits, lengths, ops.zeros_like(lengths) + ops.shape(logits)[1])
