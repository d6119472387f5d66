"""A network with its decoding: what the ONNX graph and the SavedModel are both made from."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import keras
import numpy as np
from keras import ops

from common.layers import Operation, Tensor, replaced
from common.models.network import Network

Signature = dict[str, tuple[tuple[int | None, ...], str]]


class InferenceGraph:
    """A paper supplies `infer`, and in `signature` the shape and type of each of its arguments."""

    signature: Signature
    infer: Any

    def __init__(self, network: Network) -> None:
        self.network, self.config = network, network.config

    def forward(self, **inputs: Tensor) -> dict[str, Tensor]:
        """The network's outputs. It is given those of the inputs that it has, and None for optional ones."""
        given = {name: inputs.get(name) for name in self.config.inputs}
        return dict(self.network(given if len(given) > 1 else given.popitem()[1]))

    def traced(self) -> Any:
        """`infer` as a TensorFlow function for every input that `signature` allows."""
        import tensorflow as tf

        specs = [tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in self.signature.items()]
        return tf.function(self.infer, input_signature=specs, autograph=False)

    def frozen(self, replacements: Mapping[Operation, Operation] | None = None) -> Any:
        """`traced`, with the weights as constants: TensorFlow then prepares them once, and not at every call."""
        import tensorflow as tf

        values = [(weight, weight.numpy()) for weight in self.network.weights]

        def infer(*inputs: Tensor) -> Any:
            constants = [(weight, tf.constant(value)) for weight, value in values]
            with keras.StatelessScope(constants), replaced(replacements or {}):
                return self.infer(*inputs)

        # Inlined into its caller's loops, it runs no faster, and TensorFlow takes four times as long to optimise it.
        apart = {"experimental_attributes": {"_noinline": True}}
        function = tf.function(infer, input_signature=self.traced().input_signature, autograph=False, **apart)
        return lambda **inputs: function(*(inputs[name] for name in self.signature))

    @cached_property
    def _compiled(self) -> Any:
        if keras.backend.backend() == "tensorflow":
            return self.traced()
        import jax

        weights = self.network.weights

        @jax.jit
        def stateless(values: list[Tensor], inputs: dict[str, Tensor]) -> Any:
            with keras.StatelessScope(list(zip(weights, values, strict=True))):
                return self.infer(**inputs)

        # One device's copy, so that a process of a larger run can predict without the others.
        return lambda **inputs: stateless([variable.value.addressable_data(0) for variable in weights], inputs)

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """`infer` with arrays in and out, as `runtime.Graph` has it."""
        outputs = self._compiled(**{name: ops.convert_to_tensor(array) for name, array in inputs.items()})
        return {name: ops.convert_to_numpy(tensor) for name, tensor in outputs.items()}
