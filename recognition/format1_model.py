"""The network of a `DenseHsatConfig`. No recipe makes one, but stored ones still open and train."""

from functools import partial

from recognition.compact.model import stages
from recognition.format1 import DenseHsatConfig
from recognition.model import Hsat


class DenseHsat(Hsat):
    config_class = DenseHsatConfig
    encoder = staticmethod(partial(stages, local=False))
