"""The migration of model folders and checkpoints of format 1.

Keras files a weight under the attributes and classes that lead to it, and those have changed since. So each paper's
`format1.layout` arranges today's layers as they were then, and Keras loads the old file into that arrangement.
A layout is a dict from attribute names, in the order of their making, to layers, variables, lists and `Group`s.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np


class Group(NamedTuple):
    """What was one layer of this class: a layer with these attributes, or a model with this list of layers."""

    class_name: str
    members: dict[str, Any] | list[Any]


def _assembled(part: Any) -> Any:
    if isinstance(part, list):
        return [_assembled(member) for member in part]
    if not isinstance(part, Group):
        return part
    is_model = isinstance(part.members, list) or part.class_name == "Network"
    holder = type(part.class_name, (keras.Model if is_model else keras.Layer,), {})()
    # Keras walks attributes by the alphabet, so it meets these members first in `layers`, as a model's were.
    for name, member in ({"members": part.members} if isinstance(part.members, list) else part.members).items():
        setattr(holder, name, _assembled(member))
    holder.built = True
    return holder


def skeleton(layout: dict[str, Any]) -> keras.Model:
    return _assembled(Group("Network", layout))


def checkpoint_values(
    network: keras.Model, layout: dict[str, Any], stored: list[np.ndarray], optimizer: Callable[[], keras.Optimizer]
) -> list[np.ndarray]:
    """A checkpoint's values, in the order of the compiled network's weights and then its optimiser's variables."""
    critic = {"critic": network.critic} if hasattr(network, "critic") else {}
    objective, earlier = skeleton({"network": skeleton(layout), **critic}), optimizer()
    earlier.build(objective.trainable_variables)
    weights = dict(zip(map(id, objective.weights), stored, strict=False))
    slots = dict(zip((variable.name for variable in earlier.variables), stored[len(weights) :], strict=True))
    return [*(weights[id(x)] for x in network.weights), *(slots[x.name] for x in network.optimizer.variables)]
