"""This paper's model folders. Imports no Keras."""

from pathlib import Path
from typing import Any

from common.models.store import ModelStore
from dewarp import format1
from dewarp.compact.config import CompactConfig
from dewarp.config import ForCenNetConfig


def _graph(network: Any) -> Any:
    from dewarp.inference.graph import DewarperGraph

    return DewarperGraph(network)


MODELS = ModelStore(
    "dewarp",
    shipped=Path(__file__).parent / "weights",
    designs=(ForCenNetConfig, CompactConfig),
    graph=_graph,
    graph_version=4,
    format1_config=format1.config,
    format1_layout=format1.layout,
)
