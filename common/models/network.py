"""The base of every paper's network: a functional Keras model that knows its losses."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import keras

from common.layers import Tensor

Tensors = dict[str, Tensor]


class Network(keras.Model):
    """Built whole from an `Architecture`. Compiled without a `loss`, it minimises the weighted sum of `loss_terms`."""

    config_class: Any  # a subclass of `Architecture`
    term_means: list[keras.metrics.Mean]
    default_loss_weights: Mapping[str, float]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        keras.saving.register_keras_serializable(cls.__module__)(cls)

    def __init__(self, config: Any, inputs: Any, outputs: Tensors, name: str) -> None:
        super().__init__(inputs=inputs, outputs=outputs, name=name)
        self.config = config

    def get_config(self) -> dict[str, Any]:
        return asdict(self.config)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Network":
        return cls.config_class.from_json(config).build()  # type: ignore[no-any-return]

    def loss_terms(self, inputs: Any, targets: Tensors, outputs: Tensors, training: bool) -> Tensors:
        raise NotImplementedError

    def compile(
        self, optimizer: Any = "adam", loss: Any = None, loss_weights: Mapping[str, float] | None = None, **kwargs: Any
    ) -> None:
        """As in Keras. Without `loss`, `loss_weights` changes the weights of the network's own; 0 leaves one out."""
        if loss is None:
            if unknown := set(loss_weights or ()) - set(self.default_loss_weights):
                raise ValueError(f"no loss named {unknown.pop()!r}; choose from {', '.join(self.default_loss_weights)}")
            loss_weights = {**self.default_loss_weights, **(loss_weights or {})}
        if hasattr(self, "term_means"):
            for mean in self.term_means:
                self._tracker.untrack(mean)
        self.term_weights = {name: w for name, w in (loss_weights or {}).items() if w} if loss is None else {}
        self.term_means = [keras.metrics.Mean(name=f"{name}_loss") for name in self.term_weights]
        super().compile(optimizer, loss, loss_weights, **kwargs)

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None, training: bool = True
    ) -> Tensor:
        if not self.term_weights:
            return super().compute_loss(x, y, y_pred, sample_weight, training)
        if sample_weight is not None:
            raise ValueError("the network's own losses take no sample_weight")
        terms = self.loss_terms(x, y, y_pred, training)
        weighted = [weight * terms[name] for name, weight in self.term_weights.items()]
        for mean, term in zip(self.term_means, weighted, strict=True):
            mean.update_state(term)
        return sum(weighted) / self.replicas

    @property
    def replicas(self) -> int:
        """The devices whose gradients TensorFlow adds up."""
        return int(strategy.num_replicas_in_sync) if (strategy := getattr(self, "distribute_strategy", None)) else 1

    def without_training_state(self) -> keras.Model:
        """The same layers, less the optimiser and any critic."""
        return keras.Model(self.input, self.output)
