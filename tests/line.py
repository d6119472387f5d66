"""A job that trains in a moment. As a script, it takes the options of a train command."""

import signal
from dataclasses import dataclass

import keras
import numpy as np

from common.cli import run
from common.training import loop
from common.training.config import Options, Schedule


@dataclass(frozen=True)
class Line:
    """Points on y = 3x, and the config of the network that fits them."""

    poisoned: int = -1
    interrupted: int = -1

    def batch(self, seed, index, size, shard):
        if index == self.interrupted:
            signal.raise_signal(signal.SIGINT)
        x = np.random.default_rng([seed, index]).normal(size=(size, 8)).astype(np.float32)[shard.rows(size)]
        return {"x": x, "y": 3 * x * (np.nan if index == self.poisoned else 1)}

    def augment(self, batch, rng):
        return batch


class Fit(loop.Objective):
    def __init__(self):
        super().__init__(keras.Sequential([keras.Input((8,)), keras.layers.Dense(8)]), {"error": 1.0})

    def terms(self, batch, training):
        return {"error": keras.ops.mean((self.network(batch["x"]) - batch["y"]) ** 2)}


def job(source, scores=(1, 1, 1, 1)):
    remaining = iter(scores)

    def validate(network):
        return {"score": next(remaining)}, np.zeros((2, 2), np.uint8)

    return loop.Job("line", Schedule(40, 16, "muon", 0.3, shape="trapezoid"), Line(), Fit, source, validate)


def fit(folder, source, scores=(1, 1, 1, 1), **options):
    return loop.train(job(source, scores), Options(out=folder, workers=0, **options))


def main(options: Options):
    loop.train(job(Line(), [1] * 12), options)


if __name__ == "__main__":
    run(main)
