"""A paper's batches as `fit` takes them."""

from typing import Any

import keras

from common.training.feed import Batch, Source


def split(batch: Batch, inputs: tuple[str, ...]) -> tuple[Any, Batch]:
    """The network's inputs, or its one input, and the targets."""
    given = {name: batch[name] for name in inputs}
    return given if len(inputs) > 1 else given[inputs[0]], {name: x for name, x in batch.items() if name not in given}


class Batches(keras.utils.PyDataset):
    """`count` batches of (inputs, targets) an epoch. A batch depends on the seed, the epoch and its place alone."""

    def __init__(self, source: Source, inputs: tuple[str, ...], count: int, size: int, seed: int, repeat: bool) -> None:
        """With `repeat`, every epoch has the first one's batches, as validation needs."""
        super().__init__()
        self.source, self.inputs, self.count, self.size, self.seed = source, inputs, count, size, seed
        self.first, self.repeat = 0, repeat

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Any, Batch]:
        if not 0 <= index < self.count:
            raise IndexError(index)
        return split(self.source.batch(self.seed, self.first + index, self.size), self.inputs)

    def on_epoch_end(self) -> None:
        self.first += 0 if self.repeat else self.count
