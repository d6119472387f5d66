"""The devices and processes that share a step: TensorFlow's MirroredStrategy, or keras.distribution on JAX."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import keras
import numpy as np

from common.errors import UsageError
from common.training.config import Options
from common.training.feed import Batch, Shard


class Devices:
    """One device, working alone."""

    shard = Shard()

    def scope(self) -> AbstractContextManager[Any]:
        """Variables are made in it."""
        return nullcontext()

    def keep(self, batch: Batch) -> Batch:
        """The batch as a pool holds it: on the device with JAX, whose arrays can be augmented as NumPy's are."""
        if keras.backend.backend() != "jax":
            return batch
        return {name: keras.ops.convert_to_tensor(array) for name, array in batch.items()}

    def step(self, network: keras.Model, inputs: Any, targets: Batch) -> dict[str, float]:
        return dict(network.train_on_batch(inputs, targets, return_dict=True))

    def gather(self, *values: float) -> np.ndarray:
        """A row of the values from each process, the first process's first."""
        return np.array([values])


class _Mirrored(Devices):
    def __init__(self, devices: list[str]) -> None:
        import tensorflow as tf

        self.strategy = tf.distribute.MirroredStrategy(devices)
        self.shard = Shard(devices=len(devices))

    def scope(self) -> AbstractContextManager[Any]:
        return self.strategy.scope()  # type: ignore[no-any-return]

    def step(self, network: keras.Model, inputs: Any, targets: Batch) -> dict[str, float]:
        """`train_on_batch` would give every replica the whole batch."""

        def part(context: Any) -> Any:
            index, count = context.replica_id_in_sync_group, self.shard.devices
            parts = keras.tree.map_structure(lambda x: np.split(x, count)[index], (inputs, targets))
            return keras.tree.map_structure(keras.ops.convert_to_tensor, parts)

        network.make_train_function()
        network.reset_metrics()
        network.train_function([(*self.strategy.experimental_distribute_values_from_function(part), None)])
        return {name: float(value) for name, value in network.get_metrics_result().items()}


class _DataParallel(Devices):
    def __init__(self, devices: list[Any], options: Options) -> None:
        self.distribution = keras.distribution.DataParallel(devices=devices)
        self.shard = Shard(options.process, options.processes, len(devices) // options.processes)

    def scope(self) -> AbstractContextManager[Any]:
        return self.distribution.scope()  # type: ignore[no-any-return]

    def step(self, network: keras.Model, inputs: Any, targets: Batch) -> dict[str, float]:
        with self.scope():
            return super().step(network, inputs, targets)

    def gather(self, *values: float) -> np.ndarray:
        from jax.experimental.multihost_utils import process_allgather

        return np.asarray(process_allgather(np.array(values, np.float32))).reshape(-1, len(values))


def _chosen(devices: list[Any], count: int | None) -> list[Any]:
    if len(devices) < (count or 0):
        raise UsageError(f"--devices {count}: this machine has {len(devices)}")
    return devices[:count]


def _on_tensorflow(options: Options) -> Devices:
    import tensorflow as tf

    if options.coordinator:
        raise UsageError("training across processes needs KERAS_BACKEND=jax")
    kind = "GPU" if tf.config.list_physical_devices("GPU") else "CPU"
    if kind == "CPU" and (options.devices or 1) > 1:
        parts = [tf.config.LogicalDeviceConfiguration()] * (options.devices or 1)
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
    devices = _chosen([device.name for device in tf.config.list_logical_devices(kind)], options.devices)
    return _Mirrored(devices) if len(devices) > 1 else Devices()


def _on_jax(options: Options) -> Devices:
    import jax

    if (options.devices or 1) > 1:
        jax.config.update("jax_num_cpu_devices", options.devices)
    if options.coordinator:  # it would otherwise listen on every interface
        jax.distributed.initialize(
            options.coordinator, options.processes, options.process, coordinator_bind_address=options.coordinator
        )
    devices = [
        device
        for process in range(options.processes)
        for device in _chosen(jax.local_devices(process), options.devices)
    ]
    return _DataParallel(devices, options) if len(devices) > 1 else Devices()


def connect(options: Options) -> Devices:
    """Call it before anything is computed."""
    return (_on_tensorflow if keras.backend.backend() == "tensorflow" else _on_jax)(options)
