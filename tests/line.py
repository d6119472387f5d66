"""A job that trains in a moment. As a script, it takes the options of a train command."""

import signal
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from common.cli import run
from common.models.network import Network
from common.models.store import ModelStore
from common.recipes import Architecture, Recipe, Schedule
from common.training import loop
from common.training.config import Options


@dataclass(frozen=True)
class Line:
    """Points on y = 3x."""

    poisoned: int = -1
    interrupted: int = -1

    def batch(self, seed, index, size, shard):
        if index == self.interrupted:
            signal.raise_signal(signal.SIGINT)
        x = np.random.default_rng([seed, index]).normal(size=(size, 8)).astype(np.float32)[shard.rows(size)]
        return {"image": x, "y": 3 * x * (np.nan if index == self.poisoned else 1)}


class Linear(Network):
    default_loss_weights = {"error": 1.0}

    def __init__(self, config):
        x = keras.Input((8,))
        super().__init__(config, x, {"y": keras.layers.Dense(8)(x)}, "linear")

    def loss_terms(self, inputs, targets, outputs, training):
        return {"error": keras.ops.mean((outputs["y"] - targets["y"]) ** 2)}


@dataclass(frozen=True)
class LinearConfig(Architecture):
    design = "linear"

    @staticmethod
    def network_class():
        return Linear


MODELS = ModelStore("line", Path(), (LinearConfig,), lambda network: network, 1, None, None)
RECIPES = {"paper": Recipe(LinearConfig(), Schedule(40, 16, "muon", 0.3, shape="trapezoid"), {})}


def train(options, source, scores):
    remaining = iter(scores)

    def validate(network):
        return {"score": next(remaining)}, np.zeros((2, 2), np.uint8)

    return loop.train(loop.Job(MODELS, options.resolve(RECIPES, MODELS), source, validate), options)


def fit(folder, source, scores=(1, 1, 1, 1), **options):
    return train(Options(out=folder, workers=0, **options), source, scores)


def main(options: Options):
    train(options, Line(), [1] * 12)


if __name__ == "__main__":
    run(main)
