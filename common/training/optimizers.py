"""The recipes' optimisers."""

from typing import Any

import keras
from keras import ops

from common.layers import Tensor
from common.recipes import Schedule


def orthogonalize(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1 by the quintic Newton-Schulz iteration of Jordan et al. (2024)."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = ops.transpose(matrix) if tall else matrix
    x = ops.cast(x / (ops.sqrt(ops.sum(x * x)) + 1e-12), keras.config.dtype_policy().compute_dtype)
    for _ in range(5):
        gram = x @ ops.transpose(x)
        x = 3.4445 * x + (2.0315 * (gram @ gram) - 4.775 * gram) @ x
    return ops.cast(ops.transpose(x) if tall else x, matrix.dtype)


class Muon(keras.optimizers.Adam):
    """Orthogonalised momentum for hidden kernels, Adam for the rest. Keras's own Muon leaves convolutions to Adam."""

    def build(self, variables: list[Any]) -> None:
        if not self.built:
            super().build(variables)
            self.directions = self.add_optimizer_variables(variables, "direction")

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        if len(variable.shape) < 2 or min(variable.shape[-2:]) < 8:
            super().update_step(gradient, variable, learning_rate)
            return
        direction = self.directions[self._get_variable_index(variable)]
        momentum = 0.95 * direction + gradient
        self.assign(direction, momentum)
        update = orthogonalize(ops.reshape(gradient + 0.95 * momentum, (-1, variable.shape[-1])))
        size = 0.2 * max(update.shape) ** 0.5  # as large as Adam's steps, so that one rate serves both
        self.assign_sub(variable, ops.reshape(update, variable.shape) * (size * learning_rate))


def optimizer(schedule: Schedule) -> keras.Optimizer:
    shared = {"global_clipnorm": schedule.clip, "weight_decay": schedule.weight_decay or None}
    if schedule.optimizer == "adadelta":
        return keras.optimizers.Adadelta(schedule.rate, rho=0.95, epsilon=1e-8, **shared)
    kind = Muon if schedule.optimizer == "muon" else keras.optimizers.Adam  # Keras decouples Adam's weight decay
    made = kind(schedule.rate, *schedule.betas, **shared)
    made.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return made
