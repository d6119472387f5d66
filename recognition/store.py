"""This paper's model folders. Imports no Keras."""

from pathlib import Path
from typing import Any

from common.models.store import ModelStore
from recognition import format1
from recognition.compact.config import CompactConfig
from recognition.config import HsatConfig


def _graph(network: Any) -> Any:
    from recognition.inference.graph import ReaderGraph

    return ReaderGraph(network)


MODELS = ModelStore(
    "recognition",
    shipped=Path(__file__).parent / "weights",
    designs=(HsatConfig, CompactConfig, format1.DenseHsatConfig),
    graph=_graph,
    graph_version=5,
    format1_config=format1.config,
    format1_layout=format1.layout,
)
